package meta

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

// Records and values are tagged fields in the wire format of Protocol Buffers.
// A zero or empty field is left out, and a reader passes over a tag that it does not know.

var errMalformed = errors.New("its fields are malformed")

func appendNumber[T ~uint8 | ~uint32 | ~uint64 | ~int64](dst []byte, tag protowire.Number, n T) []byte {
	if n == 0 {
		return dst
	}
	return protowire.AppendVarint(protowire.AppendTag(dst, tag, protowire.VarintType), uint64(n))
}

func appendBytes(dst []byte, tag protowire.Number, b []byte) []byte {
	if len(b) == 0 {
		return dst
	}
	return protowire.AppendBytes(protowire.AppendTag(dst, tag, protowire.BytesType), b)
}

// fields reads a message. After next, tag and either number or bytes describe a field.
type fields struct {
	rest   []byte
	tag    protowire.Number
	number uint64
	bytes  []byte
	err    error
}

func (f *fields) next() bool {
	if len(f.rest) == 0 || f.err != nil {
		return false
	}
	tag, kind, size := protowire.ConsumeTag(f.rest)
	if size > 0 {
		f.rest, f.tag, f.number, f.bytes = f.rest[size:], tag, 0, nil
		switch kind {
		case protowire.VarintType:
			f.number, size = protowire.ConsumeVarint(f.rest)
		case protowire.Fixed64Type:
			f.number, size = protowire.ConsumeFixed64(f.rest)
		case protowire.BytesType:
			f.bytes, size = protowire.ConsumeBytes(f.rest)
		default:
			size = protowire.ConsumeFieldValue(tag, kind, f.rest)
		}
	}
	if size < 0 {
		f.err = errMalformed
		return false
	}
	f.rest = f.rest[size:]
	return true
}
