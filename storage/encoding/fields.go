package encoding

import (
	"encoding/binary"
	"errors"
	"math"
)

// Fields reads the fields of a stored structure in turn. After a fault it
// yields zeros, so a parser need check only before it relies on what it read.
type Fields struct {
	rest  []byte
	fault error
}

// ReadFields starts on data.
func ReadFields(data []byte) Fields { return Fields{rest: data} }

// AppendSized appends a field that Fields.Sized reads.
func AppendSized[T string | []byte](dst []byte, field T) []byte {
	return append(AppendCount(dst, len(field)), field...)
}

// AppendCount appends a field that Fields.Count reads.
func AppendCount(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// Require notes a fault unless ok, and reports whether all is still well.
func (f *Fields) Require(ok bool, fault string) bool {
	if !ok && f.fault == nil {
		f.rest, f.fault = nil, errors.New(fault)
	}
	return f.fault == nil
}

// More reports whether there is more to read.
func (f *Fields) More() bool { return len(f.rest) > 0 }

// Left returns the number of bytes not yet read.
func (f *Fields) Left() int { return len(f.rest) }

// Finish returns the first fault. Bytes left unread are one.
func (f *Fields) Finish() error {
	f.Require(!f.More(), "bytes follow the last field")
	return f.fault
}

// Bytes reads n bytes, without copying them.
func (f *Fields) Bytes(n int) []byte {
	if !f.Require(n >= 0 && n <= len(f.rest), "a field runs past the end") {
		return nil
	}
	field := f.rest[:n]
	f.rest = f.rest[n:]
	return field
}

// Byte reads one byte.
func (f *Fields) Byte() byte {
	if b := f.Bytes(1); b != nil {
		return b[0]
	}
	return 0
}

// Sized reads a length and that many bytes.
func (f *Fields) Sized() []byte { return f.Bytes(f.Count(math.MaxInt)) }

// Count reads an unsigned varint that is at most limit.
func (f *Fields) Count(limit int) int {
	n, size := binary.Uvarint(f.rest)
	if !f.Require(size > 0 && limit >= 0 && n <= uint64(limit), "a number is out of range") {
		return 0
	}
	f.rest = f.rest[size:]
	return int(n)
}

// Signed reads a zigzag varint.
func (f *Fields) Signed() int64 {
	n, size := binary.Varint(f.rest)
	if !f.Require(size > 0, "a number is out of range") {
		return 0
	}
	f.rest = f.rest[size:]
	return n
}
