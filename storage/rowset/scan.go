package rowset

import (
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

// Scan reads the given columns, in their declared types, of the rows that meet the conditions.
func (v *View) Scan(table *catalog.Table, columns []int, conditions []filter.Condition) vector.Scan {
	rows := 0
	for _, e := range v.rowsets {
		for _, seg := range e.Segments {
			rows += int(seg.Rows)
		}
	}
	return vector.Sized{Scan: v.scan(segment.Spec{Table: table, Columns: columns, Conditions: conditions}), MaxRows: rows}
}

func (v *View) scan(spec segment.Spec) vector.Scan {
	if !spec.Table.MergesOnRead() {
		return newDirectScan(v, spec)
	}
	merging := overlap(v.pieces)
	stored, rest := splitSpec(spec, merging)
	if merging {
		return finishedScan{newMergeScan(v, stored), rest}
	}
	return finishedScan{newDirectScan(v, stored), rest}
}

// directScan reads each piece by itself, less its dead rows.
type directScan struct {
	view *View
	spec segment.Spec
	// ends[i] counts the parts of the pieces up to and including i.
	ends []int
	// dead keeps each file's united marks for its other parts.
	dead []atomic.Pointer[roaring.Bitmap]
}

func newDirectScan(v *View, spec segment.Spec) *directScan {
	s := &directScan{view: v, spec: spec, dead: make([]atomic.Pointer[roaring.Bitmap], len(v.pieces))}
	parts := 0
	for _, p := range v.pieces {
		parts += max((int(p.file.Rows)+partRows-1)/partRows, 1)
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
	p := s.view.pieces[i]
	if p.span != nil {
		return newSpanSource(p.span, s.spec)
	}
	if i > 0 {
		part -= s.ends[i-1]
	}
	dead := s.dead[i].Load()
	if dead == nil {
		dead = p.dead.rows()
		s.dead[i].Store(dead)
	}
	from := uint32(part) * partRows
	return s.view.store.reader(p.file).Scan(s.spec, from, min(from+partRows, p.file.Rows), dead)
}

// spanSource reads the rows of a span that are alive and meet the conditions.
type spanSource struct {
	rows *vector.Batch
	spec segment.Spec
	// left are the live rows still to be read.
	left         []int32
	sel, scratch []int32
}

func newSpanSource(s *span, spec segment.Spec) *spanSource {
	return &spanSource{rows: s.rows, spec: spec, left: s.liveRows()}
}

func (s *spanSource) Next() (*vector.Batch, error) {
	if len(s.left) == 0 {
		return nil, nil
	}
	from := int(s.left[0])
	to := min(from+vector.BatchRows, s.rows.Len)
	for s.sel = s.sel[:0]; len(s.left) > 0 && int(s.left[0]) < to; s.left = s.left[1:] {
		s.sel = append(s.sel, s.left[0]-int32(from))
	}
	for i := range s.spec.Conditions {
		c := &s.spec.Conditions[i]
		s.sel, s.scratch = c.Select(s.rows.Columns[c.Column].Slice(from, to), s.sel, s.scratch), s.sel
	}
	batch := &vector.Batch{Len: to - from}
	if len(s.sel) < batch.Len {
		batch.Sel = s.sel
	}
	for _, column := range s.spec.Columns {
		batch.Columns = append(batch.Columns, s.rows.Columns[column].Slice(from, to))
	}
	return batch, nil
}

func (s *spanSource) Close() {}
