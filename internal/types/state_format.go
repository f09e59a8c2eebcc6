package types

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
)

// An AggState is stored as
//
//	+--------------+---------------+--------------+----------------+-------+
//	| version (1B) | function (1B) | kinds (2×1B) | rows (uvarint) | items |
//	+--------------+---------------+--------------+----------------+-------+
//
// An item is a uvarint, which is twice its length or 1 for NULL, and then its bytes. The items are the
// arguments of the rows that the function keeps, each as an array holds an element. That of a bitwise
// function or of a sketch is what its rows make together. A sum of two rows or more has its totals instead:
//
//	exact   the scale (1B); the sum; for a variance, the sum of the squares. These are a byte of sign and a big-endian magnitude
//	floats  the sum; for a variance, the sum of the squared distances from the mean

const (
	stateVersion     = 1
	stateHeaderBytes = 4
	nullItem         = 1
	// maxSumBits holds 2^63 values of 127 bits, each brought to the greatest scale.
	maxSumBits = 320
)

func (s Signature) appendHeader(dst []byte, rows int64) []byte {
	s = s.stored()
	return binary.AppendUvarint(append(dst, stateVersion, byte(s.Func), byte(s.Args[0]), byte(s.Args[1])), uint64(rows))
}

func readStateHeader(held []byte) (stored Signature, rows int64, rest items) {
	count, size := binary.Uvarint(held[stateHeaderBytes:])
	return Signature{StateFunc(held[1]), [2]Kind{Kind(held[2]), Kind(held[3])}}, int64(count), held[stateHeaderBytes+max(size, 0):]
}

// AppendState appends the state of one row's arguments, or of no rows if the function ignores that one.
// approx_count_distinct is given the HLL of its argument.
func (s Signature) AppendState(dst []byte, args []Value) []byte {
	for i, arg := range args {
		if arg.Null && i+1 != stateFuncs[s.Func].nullable {
			return s.appendHeader(dst, 0)
		}
	}
	dst = s.appendHeader(dst, 1)
	for i, arg := range args[:s.width()] {
		dst = appendValueItem(dst, Of(s.stored().Args[i]), arg)
	}
	return dst
}

// AppendEmptyState appends the state of no rows.
func (s Signature) AppendEmptyState(dst []byte) []byte { return s.appendHeader(dst, 0) }

func appendItem(dst, item []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(item))<<1), item...)
}

func appendValueItem(dst []byte, t Type, v Value) []byte {
	var buffer [maxNumberBytes]byte
	switch {
	case v.Null:
		return append(dst, nullItem)
	case t.Class() == Textual:
		return appendItem(dst, v.Bytes())
	default:
		return appendItem(dst, appendHeldNumber(buffer[:0], t, v))
	}
}

func appendBigItem(dst []byte, n *big.Int) []byte {
	size := (n.BitLen() + 7) / 8
	dst = append(binary.AppendUvarint(dst, uint64(1+size)<<1), byte(max(-n.Sign(), 0)))
	dst = append(dst, make([]byte, size)...)
	n.FillBytes(dst[len(dst)-size:])
	return dst
}

// items are those of a state that are yet to be read.
type items []byte

// next returns nil for a NULL.
func (r *items) next() []byte {
	tag, size := binary.Uvarint(*r)
	item := (*r)[size:][:tag>>1]
	if *r = (*r)[size+len(item):]; tag == nullItem {
		return nil
	}
	return item
}

// value returns one that is Borrowed.
func (r *items) value(t Type) Value {
	if item := r.next(); item != nil {
		return heldValue(t, item)
	}
	return Null
}

func (r *items) readBig(into *big.Int) {
	item := r.next()
	if into.SetBytes(item[1:]); item[0] != 0 {
		into.Neg(into)
	}
}

// count returns -1 unless any bytes are whole items.
func (r items) count() (count int64) {
	for ; len(r) > 0; count++ {
		tag, size := binary.Uvarint(r)
		if size <= 0 || tag&1 != 0 && tag != nullItem || tag>>1 > uint64(len(r)-size) {
			return -1
		}
		r.next()
	}
	return count
}

func (s Signature) hasTotals(rows int64) bool {
	return rows > 1 && (s.form() == keepsSum || s.form() == keepsSpread)
}

// admits reports whether any bytes are a state of this signature. Without one it admits what a cast to one will test.
func (s Signature) admits(held []byte) bool {
	if len(held) <= stateHeaderBytes || held[0] != stateVersion {
		return false
	}
	if s == (Signature{}) {
		return true
	}
	_, rows, rest := readStateHeader(held)
	if rows < 0 || !bytes.HasPrefix(held, s.appendHeader(nil, rows)) {
		return false
	}
	if s.hasTotals(rows) {
		return s.admitsTotals(rows, rest)
	}
	kept, width, count := min(rows, 1), int64(s.width()), rest.count()
	if s.form() == keepsAll {
		kept = rows
	}
	if count != kept*width || width > 0 && kept > count {
		return false
	}
	for i := range count {
		t, item := Of(s.Args[i%width]), rest.next()
		if s.form() == keepsHLL {
			t = Of(HLL)
		}
		if item == nil && int(i%width)+1 != stateFuncs[s.Func].nullable || item != nil && !t.admitsItem(item) {
			return false
		}
	}
	return true
}

func (t Type) admitsItem(item []byte) bool {
	switch {
	case t.IsSketch():
		return t.Admits(item)
	case t.Kind == UUID:
		return len(item) == UUIDBytes
	case t.Class() == Textual:
		return t.Kind == Bytea || CheckEncoding(item) == nil
	case t.Class() == Floating && len(item) != 8, t.Kind == Numeric && len(item) == 0:
		return false
	}
	v := heldValue(t, item)
	if t.Class() == Floating {
		return t.Kind == Double || math.IsNaN(v.Float) || float64(float32(v.Float)) == v.Float
	}
	isInfinite := t.IsTemporal() && t.Kind != Time && v.Int.IsInt64() && IsInfinite(v.Int.Int64())
	return (t.holds(v.Int) || isInfinite) && v.Scale <= MaxDigits && bytes.Equal(item, appendHeldNumber(nil, t, v))
}

func (s Signature) admitsTotals(rows int64, rest items) bool {
	totals := int64(1)
	if s.form() == keepsSpread {
		totals++
	}
	if Of(s.Args[0]).Class() == Floating {
		return rest.count() == totals && len(rest.next()) == 8 && (totals == 1 || isSpread(rest.next()))
	}
	if rest.count() != 1+totals {
		return false
	}
	if scale := rest.next(); len(scale) != 1 || scale[0] > MaxDigits || scale[0] > 0 && s.Args[0] != Numeric {
		return false
	}
	var sums [2]big.Int
	for i := range totals {
		if ahead := rest; len(ahead.next()) == 0 {
			return false
		}
		if rest.readBig(&sums[i]); sums[i].BitLen() > maxSumBits*int(i+1) {
			return false
		}
	}
	// No values have a variance below zero.
	return totals == 1 || sums[1].Mul(&sums[1], big.NewInt(rows)).Cmp(sums[0].Mul(&sums[0], &sums[0])) >= 0
}

func isSpread(item []byte) bool { return len(item) == 8 && !(heldValue(Of(Double), item).Float < 0) }
