package parquet

import (
	"encoding/binary"
	"math"
	"slices"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

// values are the stored values of a page that has no dictionary.
type values interface {
	// read puts the next n into an empty vector, as a conversion takes them.
	read(v *vector.Vector, n int) error
}

// newValues starts on a page of at most count values. It also returns the bytes that one of them may be expected to take.
func newValues(l *leaf, encoding spec.Encoding, data []byte, count int) (_ values, valueBytes int, err error) {
	switch {
	case encoding == spec.Plain && l.physical == spec.Boolean:
		return &booleans{bits: &hybrid{data: data, width: 1, groups: uint64(len(data))}}, 1, nil
	case encoding == spec.RLE && l.physical == spec.Boolean:
		data, _, err = cutPrefixed(data)
		return &booleans{bits: &hybrid{data: data, width: 1}}, 1, err
	case encoding == spec.Plain && l.physical == spec.ByteArray:
		return &plainBytes{data}, len(data) / max(count, 1), nil
	case encoding == spec.Plain:
		return &plainFixed{l, data}, l.width, nil
	case encoding == spec.ByteStreamSplit && l.width > 0:
		return &splitStreams{leaf: l, data: data}, l.width, nil
	case encoding == spec.DeltaBinaryPacked && l.isInteger():
		d, err := newDeltas(data)
		return &deltaInts{d, l.physical == spec.Int32}, l.width, err
	case (encoding == spec.DeltaLengthByteArray || encoding == spec.DeltaByteArray) && l.isBytes():
		return newDeltaBytes(data, count, l.width, encoding == spec.DeltaByteArray)
	default:
		return nil, 0, sqlerr.Unsupported("the Parquet encoding %s (%d) of %s", encoding, int32(encoding), l.physical)
	}
}

// cutPrefixed cuts off bytes that start with their length.
func cutPrefixed(data []byte) (head, rest []byte, err error) {
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
		return nil, nil, errShortPage
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}

type booleans struct {
	bits   *hybrid
	buffer []int32
}

func (b *booleans) read(v *vector.Vector, n int) error {
	b.buffer, v.Ints = resized(b.buffer, n), resized(v.Ints, n)
	err := b.bits.read(b.buffer)
	for i, bit := range b.buffer {
		v.Ints[i] = int64(bit & 1)
	}
	return err
}

type plainBytes struct{ data []byte }

func (p *plainBytes) read(v *vector.Vector, n int) error {
	data, bytes := p.data, v.Bytes
	v.Offsets = append(slices.Grow(v.Offsets, n+1), 0)
	for range n {
		value, rest, err := cutPrefixed(data)
		if err != nil {
			return err
		}
		data, bytes = rest, append(bytes, value...)
		v.Offsets = append(v.Offsets, uint32(len(bytes)))
	}
	p.data, v.Bytes = data, bytes
	return nil
}

type plainFixed struct {
	*leaf
	data []byte
}

func (p *plainFixed) read(v *vector.Vector, n int) error {
	if n*p.width > len(p.data) {
		return errShortPage
	}
	data := p.data[:n*p.width]
	switch p.data = p.data[len(data):]; p.physical {
	case spec.Int32:
		v.Ints = resized(v.Ints, n)
		for i := range v.Ints {
			v.Ints[i] = int64(int32(binary.LittleEndian.Uint32(data[4*i:])))
		}
	case spec.Int64:
		v.Ints = resized(v.Ints, n)
		for i := range v.Ints {
			v.Ints[i] = int64(binary.LittleEndian.Uint64(data[8*i:]))
		}
	case spec.Float:
		v.Floats = resized(v.Floats, n)
		for i := range v.Floats {
			v.Floats[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
		}
	case spec.Double:
		v.Floats = resized(v.Floats, n)
		for i := range v.Floats {
			v.Floats[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
		}
	default:
		v.Bytes, v.Offsets = append(v.Bytes, data...), resized(v.Offsets, n+1)
		for i := range v.Offsets {
			v.Offsets[i] = uint32(i * p.width)
		}
	}
	return nil
}

// splitStreams has the first byte of every value, then the second, and so on.
type splitStreams struct {
	*leaf
	data, joined []byte
	next         int
}

func (s *splitStreams) read(v *vector.Vector, n int) error {
	count := len(s.data) / s.width
	if s.next+n > count {
		return errShortPage
	}
	s.joined = resized(s.joined, n*s.width)
	for stream := 0; n > 0 && stream < s.width; stream++ {
		for i, b := range s.data[stream*count+s.next:][:n] {
			s.joined[i*s.width+stream] = b
		}
	}
	s.next += n
	return (&plainFixed{s.leaf, s.joined}).read(v, n)
}

type deltaInts struct {
	deltas *deltas
	// The deltas of 32-bit integers wrap around at 32 bits.
	wraps bool
}

func (d *deltaInts) read(v *vector.Vector, n int) error {
	v.Ints = resized(v.Ints, n)
	err := d.deltas.read(v.Ints)
	for i := 0; d.wraps && i < n; i++ {
		v.Ints[i] = int64(int32(v.Ints[i]))
	}
	return err
}

// deltaBytes has the values' lengths and then their bytes. Before those it may have the lengths
// of the prefixes that they share with the value before, which are then left out.
type deltaBytes struct {
	prefixes, suffixes *deltas
	data, last         []byte
	// width is what every value must have, or 0.
	width                        int
	prefixLengths, suffixLengths []int64
}

func newDeltaBytes(data []byte, count, width int, hasPrefixes bool) (_ values, valueBytes int, err error) {
	d := &deltaBytes{data: data, width: width}
	var longestPrefix int64
	if hasPrefixes {
		if d.prefixes, longestPrefix, err = d.cutLengths(count); err != nil {
			return nil, 0, err
		}
	}
	d.suffixes, _, err = d.cutLengths(count)
	return d, int(longestPrefix) + len(d.data)/max(count, 1), err
}

// cutLengths takes at most count lengths off the data. Only reading them shows where they end.
func (d *deltaBytes) cutLengths(count int) (lengths *deltas, longest int64, err error) {
	if lengths, err = newDeltas(d.data); err != nil {
		return nil, 0, err
	}
	if lengths.left > uint64(count) {
		return nil, 0, damaged("a page has more values than it declares")
	}
	ahead := *lengths
	for !ahead.isDone() {
		some, err := ahead.next(maxDeltaBlock)
		if err != nil {
			return nil, 0, err
		}
		longest = max(longest, slices.Max(some))
	}
	d.data = ahead.data
	return lengths, min(longest, maxPageBytes), nil
}

func (d *deltaBytes) read(v *vector.Vector, n int) error {
	d.prefixLengths, d.suffixLengths = resized(d.prefixLengths, n), resized(d.suffixLengths, n)
	err := d.suffixes.read(d.suffixLengths)
	if d.prefixes == nil {
		clear(d.prefixLengths)
	} else if err == nil {
		err = d.prefixes.read(d.prefixLengths)
	}
	if err != nil {
		return err
	}
	last := d.last
	v.Offsets = append(v.Offsets, 0)
	for i, suffix := range d.suffixLengths {
		prefix, start := d.prefixLengths[i], len(v.Bytes)
		if uint64(prefix) > uint64(len(last)) || uint64(suffix) > uint64(len(d.data)) || d.width > 0 && int(prefix+suffix) != d.width {
			return damaged("a value has a bad length")
		}
		v.Bytes = append(append(v.Bytes, last[:prefix]...), d.data[:suffix]...)
		last, d.data, v.Offsets = v.Bytes[start:], d.data[suffix:], append(v.Offsets, uint32(len(v.Bytes)))
	}
	d.last = append(d.last[:0], last...)
	return nil
}
