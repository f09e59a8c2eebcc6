package rowset

import (
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

// Round works out a tablet's next writes, each on top of those before, a step at
// a time on any one thread. It is tentative: the history changes only when it is installed.
type Round struct {
	history *History
	*world
	first    meta.Change
	searches []*Search
	changes  []meta.Change

	// files, small and doomed are the rows and the marks of the writes that are worked out.
	files  []piece
	small  *tail
	doomed Losers
	// smallAt has the first row in small of each of its segments.
	smallAt map[blob.ID]int32
	// unexposed are writes of a few rows that are not yet in small, and hashes has their keys'. Most rounds have no key twice.
	unexposed []*Search
	hashes    map[uint64]bool
	// deletes says that some write marks rows by id. added has the segments so far, if a later write needs them.
	deletes bool
	added   map[blob.ID]bool
}

// NewRound starts a round, after which the table will be as given. The history must not change until the round is dropped or installed.
func (h *History) NewRound(table *catalog.Table, now time.Time) *Round {
	world := h.world()
	world.table = table
	return &Round{history: h, world: world, doomed: Losers{}, first: meta.Change{
		Tablet: h.id, Base: h.revision,
		Add: meta.Rowset{Start: h.version + 1, SchemaVersion: table.Version, Created: now.Unix()},
	}}
}

// Add appends a write, with what has been found out for it so far. All are added before the first Step.
func (r *Round) Add(w Write, p Pending) {
	if w.Given != nil && r.deletes {
		p = Pending{}
	}
	s := r.world.newSearch(w, r.history.stillGood(w, p), true)
	pieces, columns := r.untested(w)
	for i := 0; i < len(columns) && len(pieces) > 0; i++ {
		s.tasks = append(s.tasks, r.refuseNulls(pieces, columns[i]))
	}
	s.strays = r.history.strays(w.Deletes, w)
	r.searches, r.deletes = append(r.searches, s), r.deletes || w.marksRows()
	if len(s.strays) > 0 && r.added == nil {
		r.added = map[blob.ID]bool{}
	}
}

// InMemory reports whether the round is so little work, and with no I/O, that it needs no job.
func (r *Round) InMemory() bool {
	const fewRows, fewWrites = 64, 256
	if slices.ContainsFunc(r.pieces, func(p piece) bool { return p.span == nil }) {
		return false
	}
	return len(r.searches) <= fewWrites && !slices.ContainsFunc(r.searches, func(s *Search) bool {
		w := s.write
		return w.Deletes.Count() > fewRows || len(s.tasks) > 0 ||
			r.table.MergeOnWrite && (!meta.IsSmall(w.Segments) || w.Segments[0].Rows > fewRows || w.Given != nil)
	})
}

// Step works on the next write. An error refuses that write.
func (r *Round) Step() (done bool, refused meta.TxnID, err error) {
	s := r.searches[len(r.changes)]
	if !s.begun {
		if slices.ContainsFunc(s.strays, func(id blob.ID) bool { return !r.added[id] }) {
			return false, s.write.Txn, errRowsMoved
		}
		if err := r.decodeIfFew(s); err != nil {
			return false, s.write.Txn, err
		}
		if !r.isApart(s) {
			for _, earlier := range r.unexposed {
				r.exposeRows(earlier.few.segment, earlier.few.rows)
			}
			r.unexposed, r.hashes = nil, nil
		}
		s.earlier, s.doomed = r.files, r.doomed
		if r.small != nil {
			s.earlier = append(slices.Clip(r.files), piece{span: r.small.span(0, int32(r.small.rows.Len), outdone)})
		}
	}
	finished, err := s.Step()
	if finished && err == nil {
		err = r.conclude(s)
	}
	return len(r.changes) == len(r.searches), s.write.Txn, err
}

// decodeIfFew decodes a write of a few whole rows, once for its search, for those of later writes, and for the tail.
func (r *Round) decodeIfFew(s *Search) (err error) {
	const fewRows = 16
	if w := &s.write; r.table.MergeOnWrite && s.table == r.table && meta.IsSmall(w.Segments) && w.Segments[0].Rows <= fewRows && w.Given == nil && !w.Flexible {
		s.few, err = s.decodeSmall()
	}
	return err
}

// isApart reports whether a write is sure to have none of the keys of those that are unexposed.
func (r *Round) isApart(s *Search) bool {
	if s.few.rows == nil {
		return false
	}
	for i := range s.few.keys.Len() {
		if r.hashes[keys.Hash(s.few.keys.At(i))] {
			return false
		}
	}
	return true
}

func (r *Round) conclude(s *Search) (err error) {
	// The round keeps every search. Their lists together would grow with the square of the writes.
	s.earlier = nil
	losers := s.next.losers
	losers.include(s.deletes)
	change, n := r.first, len(r.changes)
	change.Base += meta.Revision(n)
	change.Add.Start += meta.Version(n)
	change.Add.ID, change.Add.End = change.Base+1, change.Add.Start
	if s.write.Oldest && !r.table.MergeOnWrite {
		// It takes the place of the empty first rowset. Between marked rows, order means nothing.
		change.Add.Start, change.Add.End = 0, birthVersion
	}
	change.Add.Segments, change.Marks = slices.Concat(s.write.Segments, s.next.rebuilt), losers.marks(change.Add.End)
	if change.Add.Predicate, err = encodePredicate(s.table, s.write.Predicate); err != nil {
		return err
	}
	if n+1 < len(r.searches) && r.table.MergeOnWrite {
		r.doomed.include(losers)
		if err := r.expose(s, change.Add.Segments); err != nil {
			return err
		}
		r.markSmall(losers)
	}
	if r.added != nil {
		for _, seg := range change.Add.Segments {
			r.added[seg.ID] = true
		}
	}
	r.changes = append(r.changes, change)
	return nil
}

// expose lets the later writes of the round find a write's rows.
func (r *Round) expose(s *Search, segments []meta.Segment) error {
	if s.few.rows != nil {
		if r.unexposed = append(r.unexposed, s); r.hashes == nil {
			r.hashes = map[uint64]bool{}
		}
		for i := range s.few.keys.Len() {
			r.hashes[keys.Hash(s.few.keys.At(i))] = true
		}
		return nil
	}
	if !meta.IsSmall(segments) {
		for _, file := range segments {
			r.files = append(r.files, piece{file: file})
		}
		return nil
	}
	rows, err := segment.DecodeInline(r.table, segments[0].Inline)
	if err == nil {
		r.exposeRows(segments[0], rows)
	}
	return err
}

func (r *Round) exposeRows(seg meta.Segment, rows *vector.Batch) {
	if r.small == nil {
		r.small, r.smallAt = newTail(r.table), map[blob.ID]int32{}
	}
	r.smallAt[seg.ID] = int32(r.small.rows.Len)
	r.small.add(seg, rows)
}

// outdone is the version from which a row of small is dead.
const outdone meta.Version = 1

// markSmall spares later searches a look into doomed for each earlier row of a key that is written many times.
func (r *Round) markSmall(losers Losers) {
	for id, rows := range losers {
		if first, isSmall := r.smallAt[id]; isSmall {
			for row := range roaring.Values(rows) {
				r.small.mark(first+int32(row), outdone)
			}
		}
	}
}

// NeedsSync reports whether the round has rebuilt rows into files.
func (r *Round) NeedsSync() bool { return slices.ContainsFunc(r.searches, (*Search).NeedsSync) }

// Sync waits until those files are durable. An error refuses the write whose file it was.
func (r *Round) Sync() (refused meta.TxnID, err error) {
	for _, s := range r.searches {
		if err := s.Sync(); err != nil {
			return s.write.Txn, err
		}
	}
	return 0, nil
}

// Discard removes the files of a round that will not be proposed.
func (r *Round) Discard() {
	for _, s := range r.searches {
		s.Discard()
	}
}

// Changes returns a change for each write, once the round is done.
func (r *Round) Changes() []meta.Change { return r.changes }

// Install applies the round's changes, which have committed under the given numbers.
func (r *Round) Install(commits []meta.CommitNumber, held meta.Held) error {
	h := r.history
	h.table = r.table
	for i, change := range r.changes {
		if err := h.apply(change, commits[i], r.searches[i].few.rows); err != nil {
			return err
		}
		if r.searches[i].write.marksRows() {
			h.lastDelete = h.revision
		}
		if len(change.Marks) > 0 || change.Add.Predicate != nil {
			h.lastRemoval = h.version
		}
	}
	h.fold(held, r.changes)
	return nil
}
