package expr

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
)

var nestedKeyForm = &function{name: "order_key", total: true, body: func(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		return appendOrderKey(dst, s.args[0].Type, s.args[0].borrow(row)), nil
	})
}}

// nestedKey is OrderKey for a nested type.
func nestedKey(e Expr) Expr { return newCall(nestedKeyForm, types.Of(types.Bytea), e) }

// One of these starts each key, or ends a list of them.
const (
	keyEnds = iota
	keyOfValue
	keyOfNull
)

// appendOrderKey appends bytes that compare as values of t do, with NULL last, and of which none begins with another's.
func appendOrderKey(dst []byte, t types.Type, v types.Value) []byte {
	if v.Null {
		return append(dst, keyOfNull)
	}
	dst = append(dst, keyOfValue)
	switch t = t.AsArray(); t.Kind {
	case types.Array:
		return appendArrayKey(dst, t.Element(), types.ReadArray(v.Bytes()))
	case types.Record:
		return appendRecordKey(dst, types.ReadRecord(v.Bytes()))
	case types.JSONB:
		return jsonb.Value(v.Bytes()).AppendKey(dst)
	case types.Decimal, types.Numeric:
		start := len(dst)
		dst = types.AppendText(dst, t, v)
		end := len(dst)
		dst = jsonb.AppendNumberKey(dst, dst[start:end])
		return append(dst[:start], dst[end:]...)
	case types.Real, types.Double:
		return appendSignedKey(dst, floatRank(v.Float))
	case types.Interval:
		return appendWideKey(dst, types.SpanOf(v.Int).Length())
	case types.LargeInt:
		return appendWideKey(dst, v.Int)
	case types.Char:
		return appendBytesKey(dst, bytes.TrimRight(v.Bytes(), " "))
	}
	if t.Class() == types.Textual {
		return appendBytesKey(dst, v.Bytes())
	}
	return appendSignedKey(dst, v.Int.Int64())
}

func appendArrayKey(dst []byte, element types.Type, a types.ArrayView) []byte {
	for i := range a.Len() {
		dst = appendOrderKey(dst, element, a.Value(element, i))
	}
	dst = append(dst, keyEnds, byte(len(a.Dims())))
	for _, dim := range a.Dims() {
		dst = binary.BigEndian.AppendUint32(dst, uint32(dim.Length))
	}
	for _, dim := range a.Dims() {
		dst = binary.BigEndian.AppendUint32(dst, uint32(dim.Lower)^1<<31)
	}
	return dst
}

func appendRecordKey(dst []byte, r types.RecordView) []byte {
	for i := range r.Len() {
		t, v := r.Field(i)
		if t.IsInteger() {
			t = types.Of(types.Numeric) // No cast brings the fields of two records to one type.
		}
		dst = appendOrderKey(dst, t, v)
	}
	return append(dst, keyEnds)
}

func appendSignedKey(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

func appendWideKey(dst []byte, n types.Int128) []byte {
	return binary.BigEndian.AppendUint64(appendSignedKey(dst, n.High), n.Low)
}

// floatRank ascends with floats. NaN is last, and the zeros are equal.
func floatRank(f float64) int64 {
	switch {
	case math.IsNaN(f):
		return math.MaxInt64
	case f < 0:
		return -int64(math.Float64bits(-f))
	default:
		return int64(math.Float64bits(math.Abs(f)))
	}
}

// appendBytesKey ends with two zeros, and follows each zero within by a one.
func appendBytesKey(dst, text []byte) []byte {
	for {
		before, after, found := bytes.Cut(text, []byte{0})
		if dst = append(dst, before...); !found {
			return append(dst, 0, 0)
		}
		dst, text = append(dst, 0, 1), after
	}
}

// keyList holds byte strings to sort or to search.
type keyList struct {
	bytes []byte
	spans []keySpan
	// ascending is set if the keys are sorted that way.
	ascending bool
}

// keySpan is where a key is, and its place among those added.
type keySpan struct{ start, end, place uint32 }

func (l *keyList) reset() { *l = keyList{bytes: l.bytes[:0], spans: l.spans[:0]} }

// endKey makes a key of the bytes appended since the last.
func (l *keyList) endKey() {
	span := keySpan{end: uint32(len(l.bytes)), place: uint32(len(l.spans))}
	if span.place > 0 {
		span.start = l.spans[span.place-1].end
	}
	l.spans = append(l.spans, span)
}

func (l *keyList) add(key []byte) {
	l.bytes = append(l.bytes, key...)
	l.endKey()
}

func (l *keyList) compare(span keySpan, key []byte) int {
	return bytes.Compare(l.bytes[span.start:span.end], key)
}

// sort orders the keys, ascending if direction is 1 and descending if it is -1. Equal ones keep their places.
func (l *keyList) sort(direction int) {
	l.ascending = direction > 0
	slices.SortFunc(l.spans, func(a, b keySpan) int {
		if order := l.compare(a, l.bytes[b.start:b.end]); order != 0 {
			return order * direction
		}
		return int(a.place) - int(b.place)
	})
}

// expect sorts the keys if that pays for so many searches.
func (l *keyList) expect(searches int) {
	if !l.ascending && searches > bits.Len(uint(len(l.spans))) {
		l.sort(1)
	}
}

func (l *keyList) has(key []byte) bool {
	if !l.ascending {
		return slices.ContainsFunc(l.spans, func(span keySpan) bool { return l.compare(span, key) == 0 })
	}
	_, found := slices.BinarySearchFunc(l.spans, key, l.compare)
	return found
}
