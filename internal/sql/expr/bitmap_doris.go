package expr

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/twmb/murmur3"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types/sketch"
)

// The hashes and the base64 form of bitmaps are Doris's, so that bitmaps can move between the two.

func dorisHash32(text []byte) uint64 {
	const seed = 104729
	return uint64(murmur3.SeedSum32(seed, text))
}

// dorisHash64 is MurmurHash3's 128-bit function cut down to its first lane, which no library has.
func dorisHash64(text []byte) (hash uint64) {
	scramble := func(block uint64) uint64 { return bits.RotateLeft64(block*0x87c37b91114253d5, 31) * 0x4cf5ad432745937f }
	rest := text
	for ; len(rest) >= 8; rest = rest[8:] {
		hash = bits.RotateLeft64(hash^scramble(binary.LittleEndian.Uint64(rest)), 27)*5 + 0x52dce729
	}
	var tail [8]byte
	copy(tail[:], rest)
	hash ^= scramble(binary.LittleEndian.Uint64(tail[:])) ^ uint64(len(text))
	hash = (hash ^ hash>>33) * 0xff51afd7ed558ccd
	hash = (hash ^ hash>>33) * 0xc4ceb9fe1a85ec53
	return hash ^ hash>>33
}

// One of these starts a bitmap. Integers are little-endian.
const (
	dorisEmpty     = 0
	dorisSingle32  = 1
	dorisRoaring32 = 2 // Roaring's portable format
	dorisSingle64  = 3
	dorisRoaring64 = 4  // a uvarint count, and for each the high 32 bits and a portable bitmap of the low ones
	dorisShortList = 5  // a byte of count, and members of 64 bits
	dorisLongList  = 10 // the same with a count of 32 bits
)

// maxImportedMembers bounds the work that a few bytes of runs can ask for.
const maxImportedMembers = 1 << 28

func bitmapToBase64(s *step) error {
	// Members that share no high bits are a Roaring bitmap each, of 22 bytes.
	const scratchFactor = 16
	return s.eachText(func(dst []byte, row int32) (_ []byte, err error) {
		bitmap := s.args[0].textAt(row)
		if err := s.pay(len(dst), scratchFactor*len(bitmap)); err != nil {
			return nil, err
		}
		s.text, err = appendDorisBitmap(s.text[:0], bitmap)
		return base64.StdEncoding.AppendEncode(dst, s.text), err
	})
}

func appendDorisBitmap(dst []byte, b sketch.Bitmap) ([]byte, error) {
	var parts []byte
	var last, count, partCount uint64
	lows := roaring.New()
	endPart := func() {
		// Writing to memory cannot fail.
		portable, _ := lows.ToBytes()
		parts, partCount = append(binary.LittleEndian.AppendUint32(parts, uint32(last>>32)), portable...), partCount+1
		lows.Clear()
	}
	for member := range b.Members {
		if member.IsNegative() {
			return nil, sqlerr.New(sqlerr.NumericOutOfRange, "the base64 form of a bitmap cannot hold the negative member %d", int64(member.Bits()))
		}
		if count > 0 && member.Bits()>>32 != last>>32 {
			endPart()
		}
		last, count = member.Bits(), count+1
		lows.Add(uint32(last))
	}
	switch isNarrow := last <= math.MaxUint32; {
	case count == 0:
		return append(dst, dorisEmpty), nil
	case count == 1 && isNarrow:
		return binary.LittleEndian.AppendUint32(append(dst, dorisSingle32), uint32(last)), nil
	case count == 1:
		return binary.LittleEndian.AppendUint64(append(dst, dorisSingle64), last), nil
	case isNarrow:
		endPart()
		return append(append(dst, dorisRoaring32), parts[4:]...), nil
	default:
		endPart()
		return append(binary.AppendUvarint(append(dst, dorisRoaring64), partCount), parts...), nil
	}
}

func bitmapFromBase64(s *step) error {
	return s.gatherBitmaps(func(text []byte, insert func(sketch.Member) error) (err error) {
		if s.text, err = decodeBytes(s.text[:0], text, "base64"); err != nil {
			return err
		}
		r := dorisReader{rest: s.text, insert: insert}
		if r.readBitmap(); len(r.rest) > 0 {
			r.fail()
		}
		return r.err
	})
}

// dorisReader reads bytes from a user. Roaring's own reader trusts them, and its test of them takes quadratic time.
type dorisReader struct {
	rest    []byte
	insert  func(sketch.Member) error
	members int
	// After an error, all that is read is zero.
	err error
}

func (r *dorisReader) fail() {
	if r.err == nil {
		r.err = sqlerr.New(sqlerr.InvalidBinaryRepresentation, "the base64 text is not that of a bitmap").
			WithHint("Give what bitmap_to_base64 returns, in Troupe or in Doris with bitmap_serialize_version = 1.")
	}
}

func (r *dorisReader) take(size uint64) (taken []byte) {
	if r.err != nil || size > uint64(len(r.rest)) {
		r.fail()
		return nil
	}
	taken, r.rest = r.rest[:size], r.rest[size:]
	return taken
}

func (r *dorisReader) number(size uint64) uint64 {
	var word [8]byte
	copy(word[:], r.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (r *dorisReader) add(member uint64) {
	switch r.members++; {
	case r.err != nil:
	case r.members > maxImportedMembers:
		r.err = sqlerr.New(sqlerr.ProgramLimitExceeded, "a bitmap in base64 can have at most %d members", maxImportedMembers)
	default:
		r.err = r.insert(sketch.Unsigned(member))
	}
}

func (r *dorisReader) repeat(count uint64, read func()) {
	for ; count > 0 && r.err == nil; count-- {
		read()
	}
}

func (r *dorisReader) readBitmap() {
	readWide := func() { r.add(r.number(8)) }
	switch r.number(1) {
	case dorisEmpty:
	case dorisSingle32:
		r.add(r.number(4))
	case dorisSingle64:
		readWide()
	case dorisShortList:
		r.repeat(r.number(1), readWide)
	case dorisLongList:
		r.repeat(r.number(4), readWide)
	case dorisRoaring32:
		r.readRoaring(0)
	case dorisRoaring64:
		count, size := binary.Uvarint(r.rest)
		if r.take(uint64(size)); size == 0 {
			r.fail()
		}
		r.repeat(count, func() { r.readRoaring(r.number(4) << 32) })
	default:
		r.fail()
	}
}

// readRoaring follows RoaringFormatSpec.
func (r *dorisReader) readRoaring(high uint64) {
	const plainCookie, runsCookie, fewestWithOffsets, mostInArray = 12346, 12347, 4, 4096
	var containers uint64
	var runFlags []byte
	switch cookie := r.number(4); {
	case cookie == plainCookie:
		containers = r.number(4)
	case uint16(cookie) == runsCookie:
		containers = cookie>>16 + 1
		runFlags = r.take((containers + 7) / 8)
	default:
		r.fail()
	}
	headers := dorisReader{rest: r.take(4 * containers)}
	if runFlags == nil || containers >= fewestWithOffsets {
		r.take(4 * containers)
	}
	for i := uint64(0); i < containers && r.err == nil; i++ {
		base, count, before := high|headers.number(2)<<16, headers.number(2)+1, r.members
		switch {
		case runFlags != nil && runFlags[i/8]>>(i%8)&1 != 0:
			r.repeat(r.number(2), func() { r.readRun(base) })
		case count <= mostInArray:
			r.repeat(count, func() { r.add(base | r.number(2)) })
		default:
			for first := base; first-base <= math.MaxUint16; first += 64 {
				for left := r.number(8); left != 0; left &= left - 1 {
					r.add(first + uint64(bits.TrailingZeros64(left)))
				}
			}
		}
		if uint64(r.members-before) != count {
			r.fail()
		}
	}
}

func (r *dorisReader) readRun(base uint64) {
	low, more := r.number(2), r.number(2)
	if low+more > math.MaxUint16 {
		r.fail()
	}
	r.repeat(more+1, func() {
		r.add(base | low)
		low++
	})
}
