// Package encoding turns some rows of a column into a page, in an encoding chosen from
// the data, and reads and filters them there. It is a part of the engine and may change.
//
// A page does not hold its row count. It is a header byte and some streams of
// integers, which stream.go draws, each with a value for every row.
//
//	+-----------+-------------------------------+--------+
//	| header(1) | stream of 1 for NULL, else 0  | values |
//	+-----------+-------------------------------+--------+
//
// The header's low four bits name the form of the values. Its bit 0x10 says that
// the stream of NULLs is there, 0x20 that of high halves, and 0x40 that of scales.
//
//	0 all NULL    nothing
//	1 integers    | stream of the low 64 bits | stream of the high 64 | stream of scales |
//	2 doubles     | stream of IEEE binary64 bits |
//	3 singles     | stream of IEEE binary32 bits |
//	4 plain text  | stream of lengths | bytes |
//	5 coded text  | entries(varint) | stream of codes | stream of the entries' lengths | their bytes |
package encoding

import (
	"unsafe"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

type form byte

const (
	allNull form = iota
	integers
	doubles
	singles
	plainText
	codedText
)

const (
	formBits  = 0x0f
	hasNulls  = 0x10
	hasHigh   = 0x20
	hasScales = 0x40
)

// Padding is the spare capacity past its end with which a page is read fastest.
const Padding = 16

// Page is a parsed page. Unless it is parsed again it never changes, and whatever is asked of its rows is safe.
type Page struct {
	form form
	// values holds integers, the bits of floats, the lengths of plain text, or codes.
	values, nulls, high, scales stream

	text []byte
	// offsets divide text into rows, or into the entries of dict. They are worked out once, as adding up
	// lengths would be most of the cost of each scan that wants a few rows.
	offsets []uint32
	dict    *vector.Vector
	// entryLengths serves only to parse dict.
	entryLengths stream

	dataBytes int
}

// Nulls is a page of any number of NULLs.
var Nulls = &Page{}

// Parse validates the page of that many rows of type t. It keeps data, and may read up to its capacity.
func Parse(data []byte, t types.Type, rows int) (*Page, error) {
	p := new(Page)
	parsed, err := p.Reparse(data, t, rows)
	p.entryLengths = stream{}
	return parsed, err
}

// Reparse is Parse in the buffers of p, which nothing may use any more, nor what was decoded from it.
func (p *Page) Reparse(data []byte, t types.Type, rows int) (*Page, error) {
	f := ReadFields(data)
	header := f.Byte()
	p.form, p.dataBytes, p.text, p.offsets, p.dict = form(header&formBits), cap(data), nil, p.offsets[:0], nil
	for _, s := range p.streams() {
		s.clear()
	}
	if header == byte(allNull) || !f.Require(fits(header, t), "a page does not hold its column's type") {
		return Nulls, f.Finish()
	}
	if header&hasNulls != 0 {
		p.nulls.parse(&f, rows, runLength)
		f.Require(f.fault == nil && p.nulls.isBelow(2), "a NULL flag is neither 0 nor 1")
	}
	switch p.form {
	case plainText:
		p.parseStrings(&f, &p.values, rows)
	case codedText:
		p.parseCodedText(&f, t, rows)
	default:
		p.values.parse(&f, rows, dictionary)
	}
	if header&hasHigh != 0 {
		p.high.parse(&f, rows, dictionary)
	}
	if header&hasScales != 0 {
		p.scales.parse(&f, rows, runLength)
		f.Require(f.fault == nil && p.scales.isBelow(types.MaxDigits+1), "a scale is out of range")
	}
	return p, f.Finish()
}

func (p *Page) streams() [4]*stream { return [...]*stream{&p.values, &p.nulls, &p.high, &p.scales} }

func fits(header byte, t types.Type) bool {
	switch bare := form(header &^ hasNulls); {
	case t.Class() == types.Floating:
		return bare == doubles || bare == singles
	case t.Class() == types.Textual:
		return bare == plainText || bare == codedText
	case t.Kind == types.Numeric:
		return bare&^hasHigh == integers|hasScales
	default:
		return bare&^hasHigh == integers
	}
}

func (p *Page) parseStrings(f *Fields, stored *stream, count int) {
	stored.parse(f, count, runLength)
	if !f.Require(f.fault == nil && stored.isBelow(len(f.rest)+1), "text runs past the end") {
		return
	}
	var buffer [frameRows]int64
	var size int64
	p.offsets = resized(p.offsets, count+1)
	p.offsets[0] = 0
	for from := 0; from < count; from += frameRows {
		lengths := buffer[:min(frameRows, count-from)]
		stored.decode(lengths, from)
		ends := p.offsets[from+1:][:len(lengths)]
		for i, length := range lengths {
			size += length
			ends[i] = uint32(size)
		}
	}
	text := f.Bytes(int(size))
	p.text = text[:len(text):len(text)]
}

func (p *Page) parseCodedText(f *Fields, t types.Type, rows int) {
	count := f.Count(rows)
	p.values.parse(f, rows, runLength)
	f.Require(f.fault == nil && p.values.isBelow(count), "a code has no entry")
	if p.parseStrings(f, &p.entryLengths, count); f.fault == nil {
		p.dict, p.text = &vector.Vector{Type: t, Offsets: p.offsets, Bytes: p.text}, nil
	}
}

// SizeBytes returns the memory that p holds on to.
func (p *Page) SizeBytes() int64 {
	size := int(unsafe.Sizeof(*p)) + p.dataBytes + 4*cap(p.offsets)
	for _, s := range p.streams() {
		size += s.sizeBytes()
	}
	if p.dict != nil {
		size += int(unsafe.Sizeof(*p.dict))
	}
	return int64(size)
}

// Decode replaces v's rows by n rows from `from` on. If rows is not nil, only those
// (ascending, and counted from `from`) are sure to be right; the rest are safe to
// read. v keeps its type and its buffers, but its Bytes and Dict are the page's own.
func (p *Page) Decode(v *vector.Vector, from, n int, rows []int32) {
	v.Reset()
	v.Bytes, v.Dict = p.text, p.dict
	switch p.form {
	case allNull:
		decodeAllNull(v, n)
	case plainText:
		v.Offsets = append(v.Offsets, p.offsets[from:from+n+1]...)
	case doubles, singles:
		v.Floats = resized(v.Floats, n)
		if p.values.gather(asInts(v.Floats), from, rows); p.form == singles {
			widenSingles(v.Floats)
		}
	default:
		v.Ints = resized(v.Ints, n)
		p.values.gather(v.Ints, from, rows)
	}
	if p.nulls.scheme != 0 {
		v.Nulls = resized(v.Nulls, n)
		p.nulls.decodeBytes(asBytes(v.Nulls), from)
	}
	if p.high.scheme != 0 {
		v.High = resized(v.High, n)
		p.high.gather(v.High, from, rows)
	}
	if p.scales.scheme != 0 {
		v.Scales = resized(v.Scales, n)
		p.scales.decodeBytes(v.Scales, from)
	}
}

func decodeAllNull(v *vector.Vector, n int) {
	v.Nulls = resized(v.Nulls, n)
	kernel.Fill(v.Nulls, true)
	switch v.Type.Class() {
	case types.Floating:
		v.Floats = zeros(v.Floats, n)
	case types.Textual:
		v.Offsets = zeros(v.Offsets, n+1)
	default:
		v.Ints = zeros(v.Ints, n)
	}
	if v.Type.Kind == types.Numeric {
		v.Scales = zeros(v.Scales, n)
	}
}

func zeros[T any](s []T, n int) []T {
	s = resized(s, n)
	clear(s)
	return s
}

func (s *stream) decodeBytes(dst []byte, from int) {
	var buffer [chunkRows]int64
	for len(dst) > 0 {
		values := buffer[:min(chunkRows, len(dst))]
		s.decode(values, from)
		for i, v := range values {
			dst[i] = byte(v)
		}
		dst, from = dst[len(values):], from+len(values)
	}
}
