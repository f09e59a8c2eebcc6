package join

import (
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

const tailPartRows = 32 * vector.BatchRows

// tail is the build rows that a join yields once the probe has ended, as a vector.Scan.
type tail struct{ *table }

func (t tail) Parts() int { return (t.rows + tailPartRows - 1) / tailPartRows }

func (t tail) Open(part int) vector.Source {
	return t.openTail(part*tailPartRows, min((part+1)*tailPartRows, t.rows))
}

func (t *table) openTail(from, to int) *tailSource {
	s := &tailSource{table: t, from: from, to: to, nulls: t.probe.newVectors(t.probe.yielded), rows: []int32{}}
	for _, v := range s.nulls {
		for range min(to-from, vector.BatchRows) {
			v.AppendNull()
		}
	}
	return s
}

type tailSource struct {
	table    *table
	from, to int
	// nulls stand for the probe side's columns.
	nulls []*vector.Vector
	rows  []int32
}

func (s *tailSource) Next() (*vector.Batch, error) {
	t, count := s.table, min(s.to-s.from, vector.BatchRows)
	if count == 0 {
		return nil, nil
	}
	s.rows = s.rows[:0]
	for row := range int32(count) {
		if t.isMarked(int32(s.from)+row) == (t.kind == plan.RightSemi) {
			s.rows = append(s.rows, row)
		}
	}
	out := &vector.Batch{Len: count, Sel: s.rows}
	for _, v := range s.nulls {
		out.Columns = append(out.Columns, v.Slice(0, count))
	}
	for _, column := range t.build.yielded {
		out.Columns = append(out.Columns, t.columns[column].Slice(s.from, s.from+count))
	}
	s.from += count
	return out, nil
}

func (s *tailSource) Close() {}
