package rowset

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

const (
	// birthVersion ends the empty rowset [0-1] that every tablet is born with.
	birthVersion meta.Version = 1
	// latest is above every commit.
	latest meta.CommitNumber = math.MaxUint64
)

// History is one tablet's rowsets and marks, at every version that a snapshot
// may still read. Only its owner touches it; what it hands out never changes.
type History struct {
	store *Store
	id    catalog.TabletID
	// table is the newest committed definition that the tablet knows.
	table *catalog.Table

	revision   meta.Revision
	version    meta.Version
	lastCommit meta.CommitNumber
	// lastDelete is the last revision that may have left a key that had a row with none.
	lastDelete meta.Revision
	// lastRemoval is the last version that may have marked or deleted a row.
	lastRemoval meta.Version

	// rowsets are in path order: by start version, and the longest first.
	rowsets []*entry
	// liveFiles are the live rowsets that are not small writes, newest first.
	liveFiles []*entry
	segments  map[blob.ID]*segmentState
	// present, unless nil, is what livePieces returns.
	present []piece
	// oldestRetired is the first commit that retired one of the rowsets, or 0.
	oldestRetired meta.CommitNumber
	// conversions are those of the latest swaps, oldest first.
	conversions []conversion

	// tails are oldest first. The last takes small writes unless it is sealed.
	tails  []*tail
	sealed bool
}

// entry is a rowset, and for a small write its place in a tail.
type entry struct {
	meta.StoredRowset
	predicate *deletion
	// sortedRuns is how many inputs it gives a merge.
	sortedRuns int

	tail     *tail
	from, to int32
}

func (e *entry) live() bool { return e.Retired == 0 }

type segmentState struct {
	// rowset is the newest that lists the segment.
	rowset *entry
	// entered is a revision by which all its rows had reached the tablet.
	entered meta.Revision
	// dead is for a file. A tail keeps its own.
	dead deleteBitmap
}

// Restore rebuilds a tablet's history from what is stored of it.
func (s *Store) Restore(id catalog.TabletID, table *catalog.Table, stored meta.Tablet) (*History, error) {
	h := &History{
		store: s, id: id, table: table, revision: stored.Revision, version: birthVersion,
		segments: map[blob.ID]*segmentState{}, sealed: true,
	}
	var tailRetired meta.CommitNumber
	for _, rowset := range stored.Rowsets {
		if meta.IsSmall(rowset.Segments) && rowset.Retired != tailRetired {
			h.sealed, tailRetired = true, rowset.Retired
		}
		if err := h.add(rowset, nil); err != nil {
			return nil, err
		}
	}
	h.sealed = h.sealed || tailRetired != 0
	h.lastRemoval = h.version
	h.mark(stored.Marks)
	h.reindex()
	return h, nil
}

// Revision returns the revision that the next change must be built on.
func (h *History) Revision() meta.Revision { return h.revision }

// Version returns the version of the last write.
func (h *History) Version() meta.Version { return h.version }

// LastCommit returns a commit number that is below that of any change to come.
func (h *History) LastCommit() meta.CommitNumber { return h.lastCommit }

// Backlog counts the runs of ascending keys and the predicates past the cumulative point.
func (h *History) Backlog() (runs int) {
	for _, e := range h.liveFiles {
		if e.Level > 0 {
			break
		}
		runs += max(e.sortedRuns, 1)
	}
	return runs
}

// apply takes the rows of a small write in the history's table, or nil if they are yet to be decoded.
func (h *History) apply(change meta.Change, commit meta.CommitNumber, rows *vector.Batch) error {
	if change.Base != h.revision || change.Add.ID != h.revision+1 {
		panic(fmt.Sprintf("rowset: a change from revision %d applied at %d", change.Base, h.revision))
	}
	h.present = nil
	if err := h.add(meta.StoredRowset{Rowset: change.Add, Added: commit}, rows); err != nil {
		return err
	}
	h.revision++
	h.mark(change.Marks)
	if len(change.Retire) > 0 {
		retire := slices.Sorted(slices.Values(change.Retire))
		for _, e := range h.rowsets {
			if _, found := slices.BinarySearch(retire, e.ID); found {
				if e.Retired = commit; e.tail != nil {
					e.tail.retired = commit
				}
			}
		}
	}
	if !meta.IsSmall(change.Add.Segments) {
		h.reindex()
	}
	return nil
}

func (h *History) add(rowset meta.StoredRowset, rows *vector.Batch) (err error) {
	e := &entry{StoredRowset: rowset}
	if e.predicate, err = decodePredicate(h.table, rowset.Predicate); err != nil {
		return err
	}
	if meta.IsSmall(rowset.Segments) {
		if err := h.addToTail(e, rows); err != nil {
			return err
		}
	} else {
		e.sortedRuns = countRuns(h.table, rowset.Segments)
	}
	// Of rowsets that start together, the later one replaced the earlier and so is no shorter.
	at, _ := slices.BinarySearchFunc(h.rowsets, rowset.Start, func(e *entry, start meta.Version) int {
		return cmp.Compare(e.Start, start)
	})
	h.rowsets = slices.Insert(h.rowsets, at, e)
	for _, seg := range rowset.Segments {
		if linked := h.segments[seg.ID]; linked != nil {
			linked.rowset = e
		} else {
			h.segments[seg.ID] = &segmentState{rowset: e, entered: e.ID}
		}
	}
	h.version, h.lastCommit = max(h.version, rowset.End), max(h.lastCommit, rowset.Added)
	return nil
}

func (h *History) addToTail(e *entry, rows *vector.Batch) (err error) {
	table, fits := h.storedIn(e.Segments[0].Inline), false
	if !h.sealed {
		open := h.tails[len(h.tails)-1]
		if table.HasLayoutOf(open.table) {
			open.table = table // Its readers will have the newer one, and then need not match columns.
		}
		if fits = covering(open.table, table) == open.table; fits {
			table = open.table
		}
	}
	if rows == nil || table != h.table {
		if rows, err = segment.DecodeInline(table, e.Segments[0].Inline); err != nil {
			return err
		}
	}
	if !fits {
		next := newTail(table)
		next.added, next.retired = e.Added, e.Retired
		next.earlierBytes, next.earlierWrites = h.TailSize()
		h.tails, h.sealed = append(h.tails, next), false
	}
	e.tail = h.tails[len(h.tails)-1]
	e.from, e.to = int32(e.tail.rows.Len), int32(e.tail.rows.Len+rows.Len)
	e.tail.add(e.Segments[0], rows)
	return nil
}

func (h *History) mark(all []meta.Marks) {
	for _, marks := range all {
		state := h.segments[marks.Segment]
		if state == nil {
			panic(fmt.Sprintf("rowset: tablet %d has marks on %v, which it does not list", h.id, marks.Segment))
		}
		e := state.rowset
		if e.tail == nil {
			state.dead.recent = append(state.dead.recent, marks)
			continue
		}
		marks.Rows.Iterate(func(row uint32) bool {
			e.tail.mark(e.from+int32(row), marks.Version)
			return true
		})
	}
}

// reindex rebuilds what is derived from the list of rowsets.
func (h *History) reindex() {
	h.liveFiles, h.oldestRetired = nil, 0
	for _, e := range slices.Backward(h.rowsets) {
		if !e.live() {
			h.oldestRetired = min(cmp.Or(h.oldestRetired, e.Retired), e.Retired)
		} else if e.tail == nil {
			h.liveFiles = append(h.liveFiles, e)
		}
	}
}

// versionAt returns the tablet's version at a commit that a snapshot holds.
func (h *History) versionAt(commit meta.CommitNumber) meta.Version {
	for _, e := range slices.Backward(h.rowsets) {
		if e.Added <= commit && (e.live() || e.Retired > commit) {
			return e.End
		}
	}
	return birthVersion
}

// path returns the fewest rowsets that cover the versions up to a commit,
// oldest first. Version ranges nest, so taking the longest step each time is shortest.
// It is not whole if a version is missing, as one may be at a commit that the horizon has passed.
func (h *History) path(commit meta.CommitNumber) (path []*entry, whole bool) {
	var next meta.Version
	for _, e := range h.rowsets {
		if e.Added > commit || e.End < next {
			continue
		}
		if e.Start > max(next, birthVersion+1) {
			return nil, false
		}
		path, next = append(path, e), e.End+1
	}
	return path, true
}

func (h *History) livePath() []*entry {
	path, whole := h.path(latest)
	if !whole {
		panic(fmt.Sprintf("rowset: tablet %d lacks a version", h.id))
	}
	return path
}

// TailSize returns the memory and the number of writes of the tail that takes small writes.
func (h *History) TailSize() (bytes int64, writes int) {
	if h.sealed {
		return 0, 0
	}
	open := h.tails[len(h.tails)-1]
	return open.earlierBytes + open.sizeBytes(), open.earlierWrites + len(open.writes)
}

// MemoryBytes returns what the tails and the maps of row ids take.
func (h *History) MemoryBytes() (bytes int64) {
	for _, t := range h.tails {
		bytes += t.sizeBytes()
	}
	for _, c := range h.conversions {
		bytes += c.bytes
	}
	return bytes
}
