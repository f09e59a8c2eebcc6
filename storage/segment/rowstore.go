package segment

import (
	"encoding/binary"
	"math"
	"sort"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
)

// A row store has a second copy of the rows, each with its values together. The columns' pages
// stay whole, so a reader takes from those whatever it lacks. s is a length(n) and so many bytes.
//
//	row index  | columns(n) | for each: id(n) | for each page: rows(n) | extent |
//	row page   | for each row: its fields(s) |
//	field      | 0 for NULL, 1 for a value that is left out, or else 2 more than its length(n) | value |
const rowStore partKind = 15

const (
	nullField = iota
	omittedField
	emptyField
)

// maxFieldBytes leaves out the values that would fill a page of their column anyway, and bounds the memory that a row takes.
const maxFieldBytes = 64 << 10

// appendField appends one row of a vector. Text is its bytes, and a float its IEEE bits. An integer is its
// low half(z), and then, unless they are both 0, its high half xor the sign of the low(z) and a Numeric's scale(1).
func appendField(dst []byte, v *vector.Vector, row int) []byte {
	var room [2*binary.MaxVarintLen64 + 1]byte
	value := room[:0]
	switch class := v.Type.Class(); {
	case v.IsNull(row):
		return append(dst, nullField)
	case class == types.Textual:
		if value = v.Text(row); len(value) > maxFieldBytes {
			return append(dst, omittedField)
		}
	case class == types.Floating:
		value = binary.LittleEndian.AppendUint64(value, math.Float64bits(v.Floats[row]))
	default:
		n := v.Value(row)
		low := int64(n.Int.Low)
		if value = binary.AppendVarint(value, low); n.Int.High != low>>63 || n.Scale != 0 {
			value = append(binary.AppendVarint(value, n.Int.High^low>>63), n.Scale)
		}
	}
	return append(encoding.AppendCount(dst, emptyField+len(value)), value...)
}

func readFieldValue(data []byte, class types.Class) (v types.Value, _ error) {
	if class == types.Textual {
		return types.Borrowed(data), nil
	}
	f := encoding.ReadFields(data)
	if class == types.Floating {
		if bits := f.Bytes(8); bits != nil {
			v.Float = math.Float64frombits(binary.LittleEndian.Uint64(bits))
		}
	} else if v = types.IntValue(f.Signed()); f.More() {
		v.Int.High ^= f.Signed()
		v.Scale = f.Byte()
		f.Require(v.Scale <= types.MaxDigits, "a scale is out of range")
	}
	return v, f.Finish()
}

type rowIndex struct {
	// fields has each column's place in a row.
	fields map[catalog.ColumnID]int
	pages  []rowPageRef
}

// rowPageRef describes the page of the rows [from, to).
type rowPageRef struct {
	from, to int
	at       index.Extent
}

func parseRowIndex(data []byte, rows int) (*rowIndex, error) {
	f, x, from := encoding.ReadFields(data), &rowIndex{fields: map[catalog.ColumnID]int{}}, 0
	for i := range f.Count(len(data)) {
		x.fields[catalog.ColumnID(f.Count(math.MaxUint32))] = i
		f.Require(len(x.fields) > i, "a row store has a column twice")
	}
	for f.More() {
		page := rowPageRef{from, from + f.Count(math.MaxInt32), index.ReadExtent(&f)}
		x.pages, from = append(x.pages, page), page.to
	}
	f.Require(from == rows, "the row store does not cover the segment")
	return x, f.Finish()
}

func (x *rowIndex) SizeBytes() int64 {
	const entryBytes = 32
	return entryBytes * int64(len(x.fields)+cap(x.pages))
}

type rowPage struct {
	data []byte
	// starts has the offset of each row.
	starts []uint32
}

func parseRowPage(data []byte, rows int) (*rowPage, error) {
	f, p := encoding.ReadFields(data), &rowPage{data: data, starts: make([]uint32, 0, min(rows, len(data)))}
	for f.More() {
		p.starts = append(p.starts, uint32(len(data)-f.Left()))
		f.Sized()
	}
	f.Require(len(p.starts) == rows, "a page of the row store has other rows than its index says")
	return p, f.Finish()
}

func (p *rowPage) SizeBytes() int64 { return int64(cap(p.data) + 4*cap(p.starts)) }

// storedRow is a row of a row store. The zero storedRow has no column.
type storedRow struct {
	index *rowIndex
	// offset is its page's in the file, and starts has that of each field in data.
	offset int
	data   []byte
	starts []uint32
}

func (s opened) storedRow(row int) (stored storedRow, _ error) {
	at, found, err := s.find(0, rowStore)
	if !found {
		return stored, err
	}
	x, err := load(s.Reader, at, func(data []byte) (*rowIndex, error) { return parseRowIndex(data, s.rows) })
	if err != nil {
		return stored, err
	}
	ref := &x.pages[sort.Search(len(x.pages), func(i int) bool { return x.pages[i].to > row })]
	page, err := load(s.Reader, ref.at, func(data []byte) (*rowPage, error) { return parseRowPage(data, ref.to-ref.from) })
	if err != nil {
		return stored, err
	}
	f := encoding.ReadFields(page.data[page.starts[row-ref.from]:])
	stored = storedRow{x, ref.at.Offset, f.Sized(), make([]uint32, len(x.fields))}
	f = encoding.ReadFields(stored.data)
	for i := range stored.starts {
		stored.starts[i] = uint32(len(stored.data) - f.Left())
		f.Bytes(max(f.Count(math.MaxInt32)-emptyField, 0))
	}
	if err := f.Finish(); err != nil {
		return stored, s.damaged(stored.offset, err.Error())
	}
	return stored, nil
}

// value returns a column's, if the row has it.
func (r *storedRow) value(column *catalog.Column) (_ types.Value, isThere bool, _ error) {
	if r.index == nil {
		return types.Null, false, nil
	}
	place, isListed := r.index.fields[column.ID]
	if !isListed {
		return types.Null, false, nil
	}
	f := encoding.ReadFields(r.data[r.starts[place]:])
	header := f.Count(math.MaxInt32)
	if header < emptyField {
		return types.Null, header == nullField, nil
	}
	v, err := readFieldValue(f.Bytes(header-emptyField), column.Type.Class())
	return v, true, err
}

// StoresRows reports whether a table's new segments get a row store. Only lookups read one, and none reads a rollup.
func StoresRows(table *catalog.Table) bool {
	return table.RowStore && table.MergeOnWrite && (table.Rollup == nil || table.Rollup.Purpose == catalog.ForRewrite)
}

// HasRowStore reports whether the segment has one.
func (r Reader) HasRowStore() (bool, error) {
	s, err := r.open()
	if err != nil {
		return false, err
	}
	_, found, err := s.find(0, rowStore)
	return found, err
}
