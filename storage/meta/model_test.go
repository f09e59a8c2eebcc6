package meta

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/storage/blob"
)

// model is what a store should hold, kept in the plainest way.
type model struct {
	last    CommitNumber
	nextID  catalog.ID
	tables  []*catalog.Table
	tablets map[catalog.TabletID]Tablet
	dropped map[catalog.TabletID]CommitNumber
	// counters and positions are each under the id of a table.
	counters  map[catalog.ID]catalog.Progress
	positions map[catalog.ID]catalog.Position
}

func (m model) clone() model {
	m.tables, m.tablets, m.dropped = slices.Clone(m.tables), maps.Clone(m.tablets), maps.Clone(m.dropped)
	m.counters, m.positions = maps.Clone(m.counters), maps.Clone(m.positions)
	for id, t := range m.tablets {
		m.tablets[id] = Tablet{t.Revision, slices.Clone(t.Rowsets), slices.Clone(t.Marks)}
	}
	return m
}

func (m *model) files() map[blob.ID]struct{} {
	files := map[blob.ID]struct{}{}
	for _, t := range m.tablets {
		for _, s := range segmentsOf(t) {
			if s.Inline == nil {
				files[s.ID] = struct{}{}
			}
		}
	}
	return files
}

func segmentsOf(t Tablet) (segments []Segment) {
	for _, r := range t.Rowsets {
		segments = append(segments, r.Segments...)
	}
	return segments
}

func (m *model) reclaimable() CommitNumber {
	numbers := slices.Collect(maps.Values(m.dropped))
	for _, t := range m.tablets {
		for _, r := range t.Rowsets {
			if r.Retired != 0 {
				numbers = append(numbers, r.Retired)
			}
		}
	}
	if len(numbers) == 0 {
		return 0
	}
	return slices.Min(numbers)
}

func (m *model) reclaim(horizon CommitNumber) {
	for id, t := range m.tablets {
		unread := func(r StoredRowset) bool { return r.Retired != 0 && r.Retired <= horizon }
		if !slices.ContainsFunc(t.Rowsets, unread) {
			continue
		}
		t.Marks = folded(t, horizon)
		t.Rowsets = slices.DeleteFunc(t.Rowsets, unread)
		t.Marks = slices.DeleteFunc(t.Marks, func(marks Marks) bool {
			return !slices.ContainsFunc(segmentsOf(t), func(s Segment) bool { return s.ID == marks.Segment })
		})
		m.tablets[id] = t
	}
	for id, number := range m.dropped {
		if number <= horizon {
			delete(m.tablets, id)
			delete(m.dropped, id)
		}
	}
}

// folded moves the marks that a snapshot at horizon sees to the last such of their segment.
func folded(t Tablet, horizon CommitNumber) (all []Marks) {
	for _, marks := range t.Marks {
		seen := slices.ContainsFunc(t.Rowsets, func(r StoredRowset) bool { return r.Added <= horizon && r.End >= marks.Version })
		if i := slices.IndexFunc(all, func(earlier Marks) bool { return earlier.Segment == marks.Segment }); seen && i >= 0 {
			marks.Rows = roaring.Or(marks.Rows, all[i].Rows)
			all = slices.Delete(all, i, i+1)
		}
		all = append(all, marks)
	}
	return all
}

// commit makes up a commit and applies it.
func (m *model) commit(r *rand.Rand) Commit {
	m.last++
	c := Commit{Number: m.last, Txn: TxnID(r.IntN(2)) * TxnID(m.last+1000)}
	for range r.IntN(4) * min(len(m.tables), 1) {
		tablets := m.tables[r.IntN(len(m.tables))].Tablets()
		c.Changes = append(c.Changes, m.change(r, tablets[r.IntN(len(tablets))]))
	}
	for range r.IntN(3) * min(len(m.tables), 1) {
		id := m.tables[r.IntN(len(m.tables))].ID
		counter := Counter{id, catalog.Progress{Last: int64(r.Uint64()) >> r.IntN(64), Called: r.IntN(2) == 0, Moves: max(m.counters[id].Moves+r.Int64N(9)-3, 1)}}
		if c.Counters = append(c.Counters, counter); counter.Moves > m.counters[id].Moves {
			m.counters[id] = counter.Progress
		}
	}
	if len(m.tables) > 0 && r.IntN(3) == 0 {
		id := m.tables[r.IntN(len(m.tables))].ID
		offsets := map[int32]int64{r.Int32N(3): r.Int64N(3), r.Int32(): r.Int64()}
		c.Advance = &catalog.Advance{Job: id, Generation: r.Uint64N(3), Serial: m.positions[id].Serial, Offsets: offsets, Stream: "topic"[r.IntN(6):]}
		m.positions[id] = c.Advance.Position()
	}
	if len(m.tables) > 0 && r.IntN(8) > 0 {
		return c
	}
	table := &catalog.Table{
		ID: m.nextID, Name: "t", Comment: "\x00<\u2028>\"\\ \ufffd 😀",
		Columns:    []catalog.Column{{ID: 16, Name: "é", Type: types.DecimalOf(9, 2), Default: catalog.Text{SQL: "'\t&'"}}},
		Partitions: []catalog.Partition{{FirstTablet: catalog.TabletID(m.nextID + 1), Buckets: 2}},
	}
	m.nextID, m.tables = m.nextID+3, append(m.tables, table)
	c.Catalog = &catalog.Diff{Added: catalog.Objects{NextID: m.nextID, Tables: []*catalog.Table{table}}}
	if i := r.IntN(4); i < len(m.tables) {
		victim := m.tables[i]
		c.Catalog.Removed, c.Catalog.DroppedTablets = []catalog.ID{victim.ID}, victim.Partitions
		m.tables = slices.Delete(m.tables, i, i+1)
		delete(m.counters, victim.ID)
		delete(m.positions, victim.ID)
		for _, id := range victim.Tablets() {
			m.dropped[id] = m.last
		}
	} else if i := r.IntN(len(m.tables)); m.tables[i] != table {
		altered := *m.tables[i]
		altered.Version++
		m.tables[i], c.Catalog.Added.Tables = &altered, append(c.Catalog.Added.Tables, &altered)
	}
	return c
}

func (m *model) change(r *rand.Rand, id catalog.TabletID) Change {
	t := m.tablets[id]
	c := Change{Tablet: id, Base: t.Revision, Add: Rowset{ID: t.Revision + 1, Start: Version(r.IntN(9)), End: Version(t.Revision + 2), SchemaVersion: r.Uint32()}}
	c.Add.Level, c.Add.Created = uint8(r.IntN(3)), r.Int64N(1<<33)
	if r.IntN(5) == 0 {
		c.Add.Predicate = bytes.Repeat([]byte{byte(r.Uint32())}, 1+r.IntN(200))
	}
	for range r.IntN(3) {
		s := Segment{ID: blob.ID{Writer: r.Uint64(), Seq: r.Uint32N(2)}, Rows: r.Uint32(), Bytes: r.Int64(), Indexed: r.Uint32N(3), Checksum: r.Uint64()}
		shared := segmentsOf(m.tablets[id-catalog.TabletID(r.IntN(2))])
		switch kind := r.IntN(4); {
		case kind == 0 && len(shared) > 0:
			s = shared[r.IntN(len(shared))]
		case kind == 1:
			s.MinKey, s.MaxKey = []byte{0}, []byte{1, byte(r.Uint32())}
		default:
			s.Inline = bytes.Repeat([]byte{byte(r.Uint32())}, 1<<r.IntN(14))
		}
		c.Add.Segments = append(c.Add.Segments, s)
	}
	swap := r.IntN(3) == 0
	for i, old := range slices.Backward(t.Rowsets) {
		if swap && old.Retired == 0 && r.IntN(4) > 0 {
			c.Retire, t.Rowsets[i].Retired = append(c.Retire, old.ID), m.last
		}
	}
	t.Revision, t.Rowsets = t.Revision+1, append(t.Rowsets, StoredRowset{Rowset: c.Add, Added: m.last})
	for _, s := range segmentsOf(t) {
		if r.IntN(4) == 0 && !slices.ContainsFunc(c.Marks, func(m Marks) bool { return m.Segment == s.ID }) {
			c.Marks = append(c.Marks, Marks{s.ID, c.Add.End, roaring.BitmapOf(r.Uint32N(9), r.Uint32N(1<<20))})
		}
	}
	t.Marks = append(t.Marks, c.Marks...)
	m.tablets[id] = t
	return c
}

func byID(a, b blob.ID) int {
	return cmp.Or(cmp.Compare(a.Writer, b.Writer), cmp.Compare(a.Seq, b.Seq))
}

func (m *model) compare(t *testing.T, s *Store) {
	t.Helper()
	for id := catalog.TabletID(100); id < catalog.TabletID(m.nextID); id++ {
		got, want := must(s.Tablet(id)), m.tablets[id]
		wantMarks := slices.SortedStableFunc(slices.Values(want.Marks), func(a, b Marks) int { return byID(a.Segment, b.Segment) })
		if got.Revision != want.Revision || !reflect.DeepEqual(got.Rowsets, want.Rowsets) || fmt.Sprint(got.Marks) != fmt.Sprint(wantMarks) {
			t.Fatalf("tablet %d:\n got %v\nwant %v", id, got, want)
		}
	}
	if got := must(s.Files()); !maps.Equal(got, m.files()) {
		t.Fatalf("files:\n got %v\nwant %v", got, m.files())
	}
	if got := s.Counters(); !maps.Equal(got, m.counters) {
		t.Fatalf("counters:\n got %v\nwant %v", got, m.counters)
	}
	if got, want := s.Written(), slices.Sorted(maps.Keys(m.tablets)); !slices.Equal(got, want) {
		t.Fatalf("written:\n got %v\nwant %v", got, want)
	}
	if s.Reclaimable() != m.reclaimable() {
		t.Fatalf("reclaimable at %d, want %d", s.Reclaimable(), m.reclaimable())
	}
}

// wantLiveBytes checks the running sum by which Shrink judges waste, in a store whose log is applied.
func wantLiveBytes(t *testing.T, s *Store) {
	t.Helper()
	var want int64
	check(s.kv.Scan(nil, func(e Entry) error {
		switch kindOf(e.Key) {
		case kindObject, kindPosition:
			want += int64(len(e.Value))
		case kindRowset, kindMarks:
			want += e.sizeBytes()
		}
		return nil
	}))
	if s.state.liveBytes != want {
		t.Fatalf("%d live bytes, want %d", s.state.liveBytes, want)
	}
}

// runModel takes random steps. restart crashes or closes a store and opens its successor;
// kept says whether an append of unknown outcome reached the disk.
func runModel(t *testing.T, r *rand.Rand, steps int, restart func(*Store) *Store, kept func() bool) {
	m := model{nextID: 100, tablets: map[catalog.TabletID]Tablet{}, dropped: map[catalog.TabletID]CommitNumber{}, counters: map[catalog.ID]catalog.Progress{},
		positions: map[catalog.ID]catalog.Position{},
	}
	s := restart(nil)
	defer func() { s.Close() }()
	w, head := takeover(s)
	var recent []Outcome
	recentFrom := head.RecentFrom
	reopen := func() {
		// A log that is stuck behind failed checkpoints may not have taken this epoch's first record.
		epoch, isStuck := s.Epoch(), s.unappliedBytes.Load() >= 4*s.logBytes
		if s = restart(s); s.Epoch() != epoch+1 && !(isStuck && s.Epoch() == epoch) {
			t.Fatalf("epoch %d follows %d", s.Epoch(), epoch)
		}
		w, _ = takeover(s)
		recent, recentFrom = nil, m.last+1
	}
	// settle moves the model to next if the store did.
	settle := func(next model, err error) bool {
		switch {
		case err == nil:
			m = next
		case sqlerr.Is(err, sqlerr.CompletionUnknown):
			m.compare(t, s)
			wantError(t, w.Append([]Commit{{Number: m.last + 1}}), sqlerr.IOError, "writes are refused")
			if kept() {
				m = next
			}
			reopen()
		default:
			wantError(t, err, sqlerr.DiskFull, "no space")
		}
		return err == nil
	}
	for range steps {
		next := m.clone()
		switch step := r.IntN(20); {
		case step < 12:
			var commits []Commit
			for range 1 + r.IntN(3) {
				commits = append(commits, next.commit(r))
			}
			if last := commits[len(commits)-1].Changes; step == 0 && len(last) > 0 {
				last[len(last)-1].Base++
				wantError(t, w.Append(commits), sqlerr.InternalError, "was built on")
			} else if settle(next, w.Append(commits)) {
				for _, c := range commits {
					if c.Txn != 0 {
						recent = append(recent, Outcome{c.Txn, c.Number})
					}
				}
			}
		case step < 15:
			horizon := m.last - CommitNumber(r.IntN(min(int(m.last), 8)+1))
			next.reclaim(horizon)
			want := m.files()
			for id := range next.files() {
				delete(want, id)
			}
			got, err := w.Reclaim(Held{horizon})
			if slices.SortFunc(got, byID); settle(next, err) && !slices.Equal(got, slices.SortedFunc(maps.Keys(want), byID)) {
				t.Fatalf("reclaimed %v, want %v", got, want)
			}
		case step < 16:
			if settle(next, s.Shrink()) {
				wantLiveBytes(t, s)
			}
		case step < 17:
			if err := s.Checkpoint(); settle(next, err) && s.CheckpointDue() {
				t.Fatal("a checkpoint is due right after one")
			}
		case step < 18:
			reopen()
		default:
			fenced := w
			w, head = takeover(s)
			wantError(t, fenced.Append([]Commit{next.commit(r)}), sqlerr.InternalError, "taken over")
			want := Head{Last: m.last, Positions: m.positions, Recent: recent, RecentFrom: recentFrom}
			if m.last > 0 {
				want.Catalog = catalog.Objects{NextID: m.nextID, Tables: append([]*catalog.Table(nil), m.tables...)}
			}
			if !reflect.DeepEqual(head, want) {
				t.Fatalf("head:\n got %+v\nwant %+v", head, want)
			}
		}
		m.compare(t, s)
	}
}

func TestModelUnderFaults(t *testing.T) {
	for seed := range uint64(25) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, log, kv := rand.New(rand.NewPCG(seed, 0)), newMemLog(), newMemKV()
			kv.Rand = r
			crash := func(*Store) *Store {
				log.Rand = nil
				s := must(Open(log, kv, 16<<10))
				log.Rand = r
				return s
			}
			runModel(t, r, 150, crash, func() bool { return log.kept })
		})
	}
}

func TestModelOnDisk(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, dir := rand.New(rand.NewPCG(seed, 1)), t.TempDir()
			restart := func(s *Store) *Store {
				if s != nil {
					if r.IntN(3) > 0 {
						dir = crashCopy(t, s, dir)
					}
					check(s.Close())
				}
				return must(openDir(dir, 16<<10))
			}
			runModel(t, r, 200, restart, nil)
		})
	}
}
