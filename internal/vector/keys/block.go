// Package keys turns rows into byte strings that sort as the rows do.
//
// Keys are equal exactly if their values are, and among keys of the same
// columns none is a prefix of another. The encoding and the hash are stored
// formats, so they never change.
//
// A key is one part for each column. Numbers below are hexadecimal, and
// payloads are big-endian.
//
// An integer's part depends only on its value. Booleans, dates, timestamps and
// a Decimal's scaled integer are integers. n is the fewest bytes, from 1 to 16,
// that hold the value, or its complement if it is negative.
//
//	negative   | 11-n | the low n bytes of the two's complement |
//	0 to DD    | 11+value |
//	above DD   | EE+n | the low n bytes |
//
// A float is its eight IEEE bytes with the sign bit flipped, or with every bit
// flipped if it is negative. -0 is written as 0, and any NaN as 7FF8000000000000.
//
// Text is its bytes and a terminator. UTF-8 without control characters needs no escape.
//
//	| bytes | 01 |     00, 01 and 02 follow an escape 02; FE and FF follow an escape FE
//
// A Numeric is written as 0.digits * 10^exponent, with no zero at either end
// of the digits, so its scale leaves no trace. Each pair of digits p is the byte
// 2p+1, but the last is 2p; a lone last digit is paired with a zero.
//
//	negative   | 7F | the same as for its magnitude, with every bit flipped |
//	zero       | 80 |
//	positive   | 81 | the integer exponent+40 | pairs |
//
// A descending part has every bit flipped. NULL is 00 if it sorts first and FF
// if it sorts last, in either direction, as no other part starts with those. A
// float may, so a NULL float is that byte twice.
package keys

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/internal/vector"
)

// Order is how one column sorts. The zero Order is storage's: ascending, NULL first.
type Order struct{ Descending, NullsLast bool }

// Block is a list of keys. Key i is Bytes[Offsets[i]:Offsets[i+1]], so callers
// keep a block under 4 GiB. The zero Block is empty.
type Block struct {
	Offsets []uint32
	Bytes   []byte

	// parts is Encode's scratch: a stride of each column's parts.
	parts []Block
}

const (
	// strideRows is how many rows' parts are joined at once, while they are in the CPU's cache.
	strideRows = 512
	// overrun is how far a store of whole words may write past a part's end.
	overrun = 16
)

// Len returns the number of keys.
func (b *Block) Len() int { return max(len(b.Offsets)-1, 0) }

// At returns key i. The bytes are the block's own.
func (b *Block) At(i int) []byte { return b.Bytes[b.Offsets[i]:b.Offsets[i+1]] }

// Append adds a copy of key.
func (b *Block) Append(key []byte) {
	if len(b.Offsets) == 0 {
		b.Offsets = append(b.Offsets, uint32(len(b.Bytes)))
	}
	b.Bytes = append(b.Bytes, key...)
	b.Offsets = append(b.Offsets, uint32(len(b.Bytes)))
	b.checkSize()
}

// Reset empties b and keeps its buffers, which must be its own.
func (b *Block) Reset() { b.Offsets, b.Bytes = b.Offsets[:0], b.Bytes[:0] }

// SizeBytes returns the memory that b's buffers take.
func (b *Block) SizeBytes() int64 {
	size := int64(4*cap(b.Offsets) + cap(b.Bytes))
	for i := range b.parts {
		size += b.parts[i].SizeBytes()
	}
	return size
}

// Encode replaces b's keys by those of the first rows of columns. Orders may be nil.
func (b *Block) Encode(columns []*vector.Vector, orders []Order, rows int) {
	order := func(column int) Order {
		if orders == nil {
			return Order{}
		}
		return orders[column]
	}
	if len(columns) == 1 {
		b.encodeColumn(columns[0], order(0), 0, rows)
		return
	}
	b.start(rows)
	for len(b.parts) < len(columns) {
		b.parts = append(b.parts, Block{})
	}
	parts := b.parts[:len(columns)]
	for from := 0; from < rows; from += strideRows {
		to := min(from+strideRows, rows)
		for i, column := range columns {
			parts[i].encodeColumn(column, order(i), from, to)
		}
		b.Bytes = join(b.Bytes, parts, b.Offsets[from+1:to+1])
	}
	b.checkSize()
}

// start empties b, and returns the ends of its next keys for the caller to set.
func (b *Block) start(rows int) (ends []uint32) {
	b.Bytes = b.Bytes[:0]
	b.Offsets = slices.Grow(b.Offsets[:0], rows+1)[:rows+1]
	b.Offsets[0] = 0
	return b.Offsets[1:]
}

func (b *Block) checkSize() {
	if len(b.Bytes) > math.MaxUint32 {
		panic("keys: a block passed 4 GiB")
	}
}

// join appends each row's parts to dst, and notes where the rows end.
func join(dst []byte, parts []Block, ends []uint32) []byte {
	at, size := len(dst), overrun
	for i := range parts {
		size += len(parts[i].Bytes)
		parts[i].Bytes = slices.Grow(parts[i].Bytes, overrun)
	}
	dst = slices.Grow(dst, size)[:at+size]
	for row := range ends {
		for i := range parts {
			part := &parts[i]
			from, to := int(part.Offsets[row]), int(part.Offsets[row+1])
			if to-from <= overrun {
				word := [overrun]byte(part.Bytes[from : from+overrun])
				*(*[overrun]byte)(dst[at:]) = word
			} else {
				copy(dst[at:], part.Bytes[from:to])
			}
			at += to - from
		}
		ends[row] = uint32(at)
	}
	return dst[:at]
}

// Prefix returns a key's first 8 bytes, big-endian and padded with zeros.
func Prefix(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	if n := len(key); n >= 4 {
		return uint64(binary.BigEndian.Uint32(key))<<32 | uint64(binary.BigEndian.Uint32(key[n-4:]))<<(uint(64-8*n)&63)
	}
	var prefix uint64
	for i, c := range key {
		prefix |= uint64(c) << (uint(56-8*i) & 63)
	}
	return prefix
}

// Hash returns a key's 64-bit XXH3, with no seed.
func Hash(key []byte) uint64 { return xxh3.Hash(key) }
