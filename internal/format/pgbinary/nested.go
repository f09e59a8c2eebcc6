package pgbinary

import (
	"encoding/binary"

	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// An array is its number of dimensions, whether it has a NULL, the OID of its elements, the length
// and lower bound of each dimension, and the elements, each after its length. All of these take 4 bytes.

const nullLength = -1

func appendInt32(dst []byte, n int32) []byte { return binary.BigEndian.AppendUint32(dst, uint32(n)) }

// AppendSized appends a value, perhaps NULL, after its length.
func AppendSized(dst []byte, t types.Type, v types.Value) []byte {
	if dst = appendInt32(dst, nullLength); v.Null {
		return dst
	}
	start := len(dst)
	dst = Append(dst, t, v)
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

func appendArray(dst []byte, element types.Type, a types.ArrayView) []byte {
	var hasNull int32
	for i := range a.Len() {
		if a.IsNull(i) {
			hasNull = 1
		}
	}
	dst = appendInt32(appendInt32(appendInt32(dst, int32(len(a.Dims()))), hasNull), int32(pgtype.OID(element)))
	for _, dim := range a.Dims() {
		dst = appendInt32(appendInt32(dst, dim.Length), dim.Lower)
	}
	for i := range a.Len() {
		dst = AppendSized(dst, element, a.Value(element, i))
	}
	return dst
}

// appendVector appends an int2vector or an oidvector, which has one dimension even when it is empty.
func appendVector(dst []byte, element types.Type, a types.ArrayView) []byte {
	if a.Len() > 0 {
		return appendArray(dst, element, a)
	}
	for _, word := range [...]int32{1, 0, int32(pgtype.OID(element)), 0, 0} {
		dst = appendInt32(dst, word)
	}
	return dst
}

func decodeVector(element types.Type, data []byte) (types.Value, error) {
	v, err := decodeArray(element, data)
	if err != nil {
		return v, err
	}
	a := types.ReadArray(v.Bytes())
	for i := range a.Len() {
		if a.IsNull(i) || len(a.Dims()) != 1 || a.Dims()[0].Lower != 0 {
			return types.Null, ErrFormat
		}
	}
	return v, nil
}

// appendRecord appends the number of fields, and for each its OID, its length and its value.
func appendRecord(dst []byte, r types.RecordView) []byte {
	dst = appendInt32(dst, int32(r.Len()))
	for i := range r.Len() {
		t, v := r.Field(i)
		dst = AppendSized(appendInt32(dst, int32(pgtype.OID(t))), t, v)
	}
	return dst
}

// arrayReader takes an array apart. Past the end of its data it yields zeros, and is short.
type arrayReader struct {
	data  []byte
	short bool
}

func (r *arrayReader) int32() int32 {
	if len(r.data) < 4 {
		r.short = true
		return 0
	}
	n := int32(binary.BigEndian.Uint32(r.data))
	r.data = r.data[4:]
	return n
}

func decodeArray(element types.Type, data []byte) (types.Value, error) {
	r := arrayReader{data: data}
	dims, count, err := r.header(element)
	if err != nil {
		return types.Null, err
	}
	var b types.ArrayBuilder
	for range count {
		switch length := int(r.int32()); {
		case r.short:
			return types.Null, errShort
		case length == nullLength:
			b.AddNull()
		case length < 0 || length > len(r.data):
			return types.Null, ErrFormat
		default:
			v, err := Decode(element, r.data[:length])
			if err != nil {
				return types.Null, err
			}
			b.Add(element, v)
			r.data = r.data[length:]
		}
	}
	if len(r.data) > 0 {
		return types.Null, ErrFormat
	}
	held, err := b.AppendShaped(nil, dims)
	return types.Borrowed(held), err
}

func (r *arrayReader) header(element types.Type) (dims []types.Dim, count int, err error) {
	rank, flags, oid := r.int32(), r.int32(), uint32(r.int32())
	switch {
	case r.short:
		return nil, 0, errShort
	case rank < 0 || uint32(flags) > 1:
		return nil, 0, ErrFormat
	case rank > types.MaxArrayDims:
		return nil, 0, types.TooManyDims()
	case oid != pgtype.OID(element):
		return nil, 0, sqlerr.New(sqlerr.DatatypeMismatch, "binary data has array element type %d instead of expected %d (%s)",
			oid, pgtype.OID(element), element.Name())
	}
	count = int(min(rank, 1))
	for range rank {
		dim := types.Dim{Length: r.int32(), Lower: r.int32()}
		count *= int(dim.Length)
		switch {
		case r.short:
			return nil, 0, errShort
		case dim.Length < 0 || count > types.MaxArrayElements:
			return nil, 0, types.ArrayTooLarge()
		}
		dims = append(dims, dim)
	}
	return dims, count, nil
}
