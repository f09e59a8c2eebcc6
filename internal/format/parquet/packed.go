package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/bitpack"
)

// paddingBytes is how far past its input bitpack may read. Every page's buffer has that much more room.
const paddingBytes = bitpack.PaddingInt64

var errShortPage = damaged("a page has fewer values than it declares")

// resized returns s with n entries, which are unset.
func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// smallInts are levels, booleans or a dictionary's codes.
type smallInts interface {
	// read fills dst with the next ones.
	read(dst []int32) error
}

// hybrid reads the RLE encoding, in which runs of one value alternate with runs of bit-packed groups of eight.
type hybrid struct {
	data  []byte
	width int
	// The current run has repeats more of value, or the values in rest and then the groups.
	repeats, groups uint64
	value           int32
	group           [8]int32
	rest            []int32
}

func (h *hybrid) read(dst []int32) error {
	for len(dst) > 0 {
		n := 0
		switch {
		case len(h.rest) > 0:
			n = copy(dst, h.rest)
			h.rest = h.rest[n:]
		case h.repeats > 0:
			n = int(min(h.repeats, uint64(len(dst))))
			for i := range dst[:n] {
				dst[i] = h.value
			}
			h.repeats -= uint64(n)
		case h.groups > 0 && len(dst) >= len(h.group) && len(h.data) >= h.width:
			n = len(h.group) * int(min(h.groups, uint64(len(dst)/len(h.group)), uint64(len(h.data)/h.width)))
			h.unpack(dst[:n])
		case h.groups > 0:
			// Some writers do not pad the last group.
			if h.rest = h.group[:min(len(h.group), 8*len(h.data)/h.width)]; len(h.rest) == 0 {
				return errShortPage
			}
			h.unpack(h.rest)
		default:
			if err := h.startRun(); err != nil {
				return err
			}
		}
		dst = dst[n:]
	}
	return nil
}

// skipRun passes n values if the current run has that many more of a value, and reports whether it did.
func (h *hybrid) skipRun(value int32, n int) bool {
	has := h.value == value && h.repeats >= uint64(n)
	if has {
		h.repeats -= uint64(n)
	}
	return has
}

func (h *hybrid) unpack(dst []int32) {
	bitpack.Unpack(dst, h.data, uint(h.width))
	h.data = h.data[(len(dst)*h.width+7)/8:]
	h.groups -= uint64((len(dst) + 7) / 8)
}

func (h *hybrid) startRun() error {
	header, n := binary.Uvarint(h.data)
	if n <= 0 {
		return errShortPage
	}
	count, isPacked, valueBytes := header>>1, header&1 == 1, (h.width+7)/8
	switch h.data = h.data[n:]; {
	case isPacked && h.width == 0:
		h.repeats, h.value = 8*count, 0
	case isPacked:
		h.groups = count
	case len(h.data) < valueBytes:
		return errShortPage
	default:
		var value [4]byte
		copy(value[:], h.data[:valueBytes])
		h.repeats, h.value, h.data = count, int32(binary.LittleEndian.Uint32(value[:])), h.data[valueBytes:]
	}
	return nil
}

// bitPacked reads the deprecated BIT_PACKED encoding, in which the high bit comes first.
type bitPacked struct {
	data       []byte
	width, bit int
}

func (b *bitPacked) read(dst []int32) error {
	if b.bit+len(dst)*b.width > 8*len(b.data) {
		return errShortPage
	}
	for i := range dst {
		dst[i] = 0
		for end := b.bit + b.width; b.bit < end; b.bit++ {
			dst[i] = dst[i]<<1 | int32(b.data[b.bit/8]>>(7-b.bit%8)&1)
		}
	}
	return nil
}

// maxDeltaBlock is far more values than any writer puts in a block.
const maxDeltaBlock = 1 << 16

// deltas reads the DELTA_BINARY_PACKED encoding: a first value, and then blocks, each
// of a least delta, the widths of its miniblocks, and what their deltas have above the least.
type deltas struct {
	data                        []byte
	miniblocks, miniblockValues int
	// left counts the values that are still packed.
	left         uint64
	least, last  int64
	widths       []byte
	buffer, rest []int64
}

func newDeltas(data []byte) (*deltas, error) {
	var header [3]uint64
	for i := range header {
		var n int
		if header[i], n = binary.Uvarint(data); n <= 0 {
			return nil, errShortPage
		}
		data = data[n:]
	}
	first, n := binary.Varint(data)
	block, miniblocks, count := header[0], header[1], header[2]
	if n <= 0 || block == 0 || block > maxDeltaBlock || miniblocks == 0 || miniblocks > block || block%(8*miniblocks) != 0 {
		return nil, damaged("a page of deltas has a bad header")
	}
	d := &deltas{data: data[n:], miniblocks: int(miniblocks), miniblockValues: int(block / miniblocks), last: first}
	if count > 0 {
		d.left, d.rest = count-1, []int64{first}
	}
	return d, nil
}

func (d *deltas) isDone() bool { return d.left == 0 && len(d.rest) == 0 }

// next returns between one and limit values, which are valid until the next call.
func (d *deltas) next(limit int) (values []int64, err error) {
	if len(d.rest) == 0 {
		if err := d.unpack(); err != nil {
			return nil, err
		}
	}
	values = d.rest[:min(limit, len(d.rest))]
	d.rest = d.rest[len(values):]
	return values, nil
}

func (d *deltas) read(dst []int64) error {
	for len(dst) > 0 {
		values, err := d.next(len(dst))
		if err != nil {
			return err
		}
		dst = dst[copy(dst, values):]
	}
	return nil
}

func (d *deltas) unpack() error {
	if len(d.widths) == 0 {
		var n int
		if d.least, n = binary.Varint(d.data); n <= 0 || len(d.data) < n+d.miniblocks {
			return errShortPage
		}
		d.widths, d.data = d.data[n:n+d.miniblocks], d.data[n+d.miniblocks:]
	}
	width, count := int(d.widths[0]), int(min(d.left, uint64(d.miniblockValues)))
	if count == 0 || width > 64 || count*width > 8*len(d.data) {
		return errShortPage
	}
	if d.buffer = resized(d.buffer, count); width == 0 {
		clear(d.buffer)
	} else {
		bitpack.Unpack(d.buffer, d.data, uint(width))
	}
	for i, delta := range d.buffer {
		d.last += d.least + delta
		d.buffer[i] = d.last
	}
	d.widths, d.data = d.widths[1:], d.data[min(len(d.data), d.miniblockValues*width/8):]
	d.left, d.rest = d.left-uint64(count), d.buffer
	return nil
}
