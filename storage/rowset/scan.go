package rowset

import (
	"slices"
	"sort"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/segment"
)

// partRows is the rows of one part of a scan: few enough that threads finish
// together, and enough that opening the part costs little.
const partRows = 128 << 10

// Scan reads the given columns, in their declared types, of the rows that meet the conditions. Unless the
// table merges on read, the columns may be of its RowID. Rows with the delete sign count only if showDeleted.
func (v *View) Scan(table *catalog.Table, columns []int, conditions []filter.Condition, showDeleted bool) vector.Scan {
	spec := segment.Spec{Table: table, Columns: columns, Conditions: conditions}
	return vector.Sized{Scan: v.checkedScan(spec, table.Model == catalog.Unique && !showDeleted), MaxRows: v.storedRows()}
}

func (v *View) scan(spec segment.Spec, hideSigns bool) vector.Scan {
	v.prefetchFooters()
	merging := spec.Table.MergesOnRead() && !spec.Table.HasParts && overlap(v.pieces)
	if hideSigns && !merging {
		spec.Conditions = append(slices.Clip(spec.Conditions), filter.Condition{Column: spec.Table.Position(catalog.DeleteSignID), Test: filter.IsNull})
	}
	if !spec.Table.MergesOnRead() {
		return newDirectScan(v, spec)
	}
	stored, rest := splitSpec(spec, merging)
	if merging {
		return finishedScan{newMergeScan(v, stored, hideSigns), rest}
	}
	return finishedScan{newDirectScan(v, stored), rest}
}

// prefetchFooters spares a scan of remote files a wait for each in turn.
func (v *View) prefetchFooters() {
	for i := range v.pieces {
		if p := &v.pieces[i]; p.span == nil && v.store.files.HasDistant() {
			v.store.reader(p.file).PrefetchFooter()
		}
	}
}

// directScan reads each piece by itself, less its dead rows.
type directScan struct {
	view *View
	// spec has those of columns that are stored.
	spec    segment.Spec
	columns []int
	// ends[i] counts the parts of the pieces up to and including i.
	ends []int
	dead []sharedMarks
}

// sharedMarks keeps a file's united marks until all its parts have them. They are not
// charged to the query, so it must hold only those of the files that its threads are at.
type sharedMarks struct {
	united atomic.Pointer[unitedMarks]
	opened atomic.Uint32
}

// take is for one of so many parts of the file.
func (m *sharedMarks) take(p *piece, parts int) *unitedMarks {
	dead := m.united.Load()
	if dead == nil {
		if dead = (&unitedMarks{mask: p.dead.mask(p.file.Rows)}); dead.mask == nil {
			dead.bitmap = p.dead.rows()
		}
		m.united.Store(dead)
	}
	if int(m.opened.Add(1))%parts == 0 {
		m.united.Store(nil)
	}
	return dead
}

func (p *piece) parts() int { return max((int(p.file.Rows)+partRows-1)/partRows, 1) }

// unitedMarks has a file's dead rows in one of two forms, or in neither if there are none.
type unitedMarks struct {
	bitmap *roaring.Bitmap
	mask   []uint64
}

func newDirectScan(v *View, spec segment.Spec) *directScan {
	s := &directScan{view: v, spec: spec, columns: spec.Columns, dead: make([]sharedMarks, len(v.pieces))}
	if isRowID := func(column int) bool { return column >= len(spec.Table.Columns) }; slices.ContainsFunc(s.columns, isRowID) {
		s.spec.Columns, s.spec.Positional = slices.DeleteFunc(slices.Clone(s.columns), isRowID), true
	}
	s.spec.ClosesUp = !s.spec.Positional
	parts := 0
	for i := range v.pieces {
		parts += v.partCount(i)
		s.ends = append(s.ends, parts)
	}
	return s
}

func (s *directScan) Parts() int {
	if len(s.ends) == 0 {
		return 0
	}
	return s.ends[len(s.ends)-1]
}

func (s *directScan) Open(part int) vector.Source {
	i := sort.SearchInts(s.ends, part+1)
	p := &s.view.pieces[i]
	if p.span != nil {
		return s.withRowIDs(p, newSpanSource(p, s.spec))
	}
	if i > 0 {
		part -= s.ends[i-1]
	}
	dead, rows := s.dead[i].take(p, s.view.partCount(i)), s.view.part(i, part)
	source := s.view.store.reader(p.file).Scan(p.narrow(s.spec), rows.from, rows.to, dead.bitmap)
	source.Without(dead.mask)
	return s.withRowIDs(p, source)
}

func (s *directScan) withRowIDs(p *piece, stored numberedSource) vector.Source {
	if len(s.columns) == len(s.spec.Columns) {
		return stored
	}
	return &rowIDSource{numberedSource: stored, scan: s, piece: p}
}

// narrow returns a spec that leaves out the rows of the piece that later predicates deleted.
func (p *piece) narrow(spec segment.Spec) segment.Spec {
	spec.Deletes = make([]*filter.Predicate, len(p.predicates))
	for i, d := range p.predicates {
		spec.Deletes[i], spec.Table = d.on(spec.Table)
	}
	return spec
}
