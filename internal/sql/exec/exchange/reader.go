package exchange

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Reader turns an exchange's parcels back into its rows.
type Reader struct {
	types   []types.Type
	columns []int
}

// NewReader returns the reader of an exchange.
func NewReader(node *plan.Exchange) Reader { return Reader{node.Types(), node.Columns} }

// Scan has a part for each parcel, which the lane that takes it decodes.
func (r Reader) Scan(parcels []Parcel) vector.Scan {
	rows := 0
	for _, p := range parcels {
		rows += p.Rows
	}
	return vector.Sized{Scan: wave{r, parcels}, MaxRows: rows}
}

type wave struct {
	Reader
	parcels []Parcel
}

func (w wave) Parts() int { return len(w.parcels) }

func (w wave) Open(part int) vector.Source {
	p := w.parcels[part]
	return &source{Reader: w.Reader, parcel: p, decoder: decoder{data: p.Data}, out: vector.NewBatch(w.types)}
}

type source struct {
	Reader
	decoder
	parcel Parcel
	read   int
	out    *vector.Batch
}

func (s *source) Next() (*vector.Batch, error) {
	rows := min(s.parcel.Rows-s.read, vector.BatchRows)
	if rows == 0 {
		return nil, nil
	}
	for i, v := range s.out.Columns {
		switch at, travels := slices.BinarySearch(s.columns, i); {
		case !travels:
			s.out.Columns[i] = nulls(v.Type, rows)
		case s.parcel.Batch != nil:
			s.out.Columns[i] = s.parcel.Batch.Columns[at].Slice(s.read, s.read+rows)
		default:
			s.readColumn(v, rows)
		}
	}
	s.out.Len, s.read = rows, s.read+rows
	return s.out, nil
}

func (s *source) Close() {}

// allNull has the slices of every class, for any type to take its own.
var allNull = vector.Vector{
	Nulls: slices.Repeat([]bool{true}, vector.BatchRows), Ints: make([]int64, vector.BatchRows), Scales: make([]uint8, vector.BatchRows),
	Floats: make([]float64, vector.BatchRows), Offsets: make([]uint32, vector.BatchRows+1),
}

func nulls(t types.Type, rows int) *vector.Vector {
	v := vector.Vector{Type: t, Nulls: allNull.Nulls}
	switch {
	case t.Class() == types.Floating:
		v.Floats = allNull.Floats
	case t.Class() == types.Textual:
		v.Offsets = allNull.Offsets
	case t.Kind == types.Numeric:
		v.Ints, v.Scales = allNull.Ints, allNull.Scales
	default:
		v.Ints = allNull.Ints
	}
	return v.Slice(0, rows)
}
