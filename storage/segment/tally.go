package segment

import (
	"unsafe"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/stats"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
)

// columnStatistics is what a column's zone maps do not tell. A column that fills no page
// stores none, since they would be much of its size and its rows are as quick to read.
//
//	| NULLs(n) | a page of the sketch's registers, as integers |
type columnStatistics struct {
	nulls  int
	sketch stats.Sketch
}

var registerType = types.Of(types.TinyInt)

func (s *columnStatistics) SizeBytes() int64 { return int64(unsafe.Sizeof(*s)) }

// add takes a page's rows. distinct has the same set of values.
func (s *columnStatistics) add(rows, distinct *vector.Vector) {
	s.nulls += rows.CountNulls()
	s.sketch.Add(distinct)
}

func (s *columnStatistics) append(dst []byte, encoder *encoding.Encoder, registers *vector.Vector) []byte {
	registers.Reset()
	registers.Type = registerType
	for _, rank := range &s.sketch {
		registers.Ints = append(registers.Ints, int64(rank))
	}
	dst, _ = encoder.Encode(encoding.AppendCount(dst, s.nulls), registers)
	return dst
}

func parseStatistics(data []byte, rows int) (*columnStatistics, error) {
	f := encoding.ReadFields(data)
	s, registers := &columnStatistics{nulls: f.Count(rows)}, vector.New(registerType)
	if err := decodeWhole(registers, new(encoding.Page), f.Bytes(f.Left()), len(s.sketch)); err != nil {
		return nil, err
	}
	for i, rank := range registers.Ints {
		f.Require(rank >= 0 && rank <= stats.MaxRank, "a sketch's register is out of range")
		s.sketch[i] = uint8(rank)
	}
	return s, f.Finish()
}

// Tally adds a column of the segment to a tally, dead rows and all.
func (r Reader) Tally(column *catalog.Column, into *stats.ColumnTally) error {
	s, err := r.open()
	if err != nil {
		return err
	}
	ordinal, err := s.ordinal(column)
	if err != nil {
		return err
	}
	found, err := s.statistics(column, ordinal)
	if err == nil {
		into.Add(column.StoredType(), &stats.ColumnTally{Rows: int64(s.rows), Nulls: int64(found.nulls), Zone: ordinal.Zone, Sketch: found.sketch})
	}
	return err
}

func (s opened) statistics(column *catalog.Column, ordinal *index.Ordinal) (*columnStatistics, error) {
	if !ordinal.Zone.HasValue {
		return &columnStatistics{nulls: s.rows}, nil
	}
	if ordinal.IsMissing {
		found := new(columnStatistics)
		found.sketch.Add(MissingValues(column, 1))
		return found, nil
	}
	at, isStored, err := s.find(column.ID, statistics)
	if err != nil {
		return nil, err
	} else if isStored {
		return load(s.Reader, at, func(data []byte) (*columnStatistics, error) { return parseStatistics(data, s.rows) })
	}
	found, c := new(columnStatistics), cursor{ordinal: ordinal, vector: vector.Vector{Type: column.StoredType()}, decodedFrom: -1}
	s.uncached = false
	for row := 0; row < s.rows; row = c.ref.To {
		c.seek(row)
		if err := c.decode(s.Reader, row, c.ref.To-row, nil); err != nil {
			return nil, err
		}
		found.add(&c.vector, &c.vector)
	}
	return found, nil
}
