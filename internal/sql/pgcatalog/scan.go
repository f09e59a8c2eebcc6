package pgcatalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// rows is the contents of a relation. No value is computed until a query reads it.
type rows struct {
	count   int
	columns map[string]func(row int) value
}

// columns computes each from the item that a row stands for.
type columns[T any] map[string]func(T) value

func rowsOf[T any](items []T, sets ...columns[T]) rows {
	made := rows{len(items), map[string]func(int) value{}}
	for _, set := range sets {
		for name, compute := range set {
			made.columns[name] = func(row int) value { return compute(items[row]) }
		}
	}
	return made
}

// Table returns a relation as the statement sees it.
func (r *Reader) Table(relation *Relation) plan.VirtualTable {
	return table{reader: r, Relation: relation}
}

type table struct {
	reader *Reader
	*Relation
	isNarrow bool
	// Unless kindColumn is empty, only the rows with one of kinds there are wanted.
	kindColumn string
	kinds      []value
}

func (t table) rows() rows {
	listed, ok := t.reader.listed[t.Relation]
	if list := contents[t.Name]; !ok && list != nil {
		listed = list(t.reader)
		t.reader.listed[t.Relation] = listed
	}
	return listed.where(t.kindColumn, t.kinds)
}

func (t table) Rows() int { return t.rows().count }

func (t table) Scan(positions []int) *plan.VirtualScan {
	listed, all := t.rows(), slices.Concat(t.Columns, t.Unlisted)
	scan, s := &plan.VirtualScan{Name: t.reader.schemaName(t.Schema) + "." + t.Name}, &virtualScan{reader: t.reader, count: listed.count}
	for _, position := range positions {
		column, fixed := all[position], t.fixed[position]
		if measuredColumns[column.Name] {
			t.reader.WantSizes(0)
		}
		compute := listed.columns[column.Name]
		if compute == nil {
			compute = func(int) value { return fixed }
		}
		scan.Columns, s.columns = append(scan.Columns, column), append(s.columns, compute)
	}
	s.types, scan.Rows = scan.Types(), vector.Sized{Scan: s, MaxRows: s.count}
	return scan
}

// virtualScan has one part, so that rows keep their order.
type virtualScan struct {
	reader  *Reader
	count   int
	types   []types.Type
	columns []func(row int) value
}

func (s *virtualScan) Parts() int { return 1 }

func (s *virtualScan) Open(int) vector.Source {
	return &source{virtualScan: s, batch: vector.NewBatch(s.types)}
}

type source struct {
	*virtualScan
	batch *vector.Batch
	next  int
}

func (s *source) Next() (*vector.Batch, error) {
	from := s.next
	if s.next = min(from+vector.BatchRows, s.count); from == s.next {
		return nil, nil
	}
	s.batch.Reset()
	for i, compute := range s.columns {
		for row := from; row < s.next; row++ {
			s.batch.Columns[i].Append(compute(row))
			if err := s.reader.failure.Load(); err != nil {
				return nil, *err
			}
		}
	}
	s.batch.Len = s.next - from
	return s.batch, nil
}

func (s *source) Close() {}
