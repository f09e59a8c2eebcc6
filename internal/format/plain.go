package format

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// The loops of this file fill out from an index on, and return the index of
// the first cell that is not in their type's usual form. They refuse nothing:
// such a cell goes to types.ParseText, whose result they must equal.

// plainDigits is the most digits that always fit in an int64.
const plainDigits = 18

var powersOfTen = func() (powers [plainDigits + 1]uint64) {
	for n := range powers {
		powers[n] = types.Pow10(n).Low
	}
	return powers
}()

// digitWord returns the values of the n bytes at start, from 1 to 8, as digits with zeros before them.
func digitWord(data []byte, start int32, n int) uint64 {
	return (binary.LittleEndian.Uint64(data[start:]) ^ '0'*eachByte) << ((64 - 8*uint(n)) & 63)
}

// nonDigits returns the high bit of each byte of word that is over 9, and perhaps of the byte after it.
func nonDigits(word uint64) uint64 { return (word + (0x7f-9)*eachByte | word) & highBits }

// digitsValue returns the number whose eight digits word has, the first in its low byte.
func digitsValue(word uint64) uint64 {
	word = (word * (10<<8 + 1)) >> 8 & 0x00ff00ff00ff00ff
	word = (word * (100<<16 + 1)) >> 16 & 0x0000ffff0000ffff
	return (word * (10000<<32 + 1)) >> 32
}

// noPoint is the number of digits after a point that is not there.
const noPoint = -1

// plainNumber reads a minus sign if any, and up to plainDigits digits with at most one point among them.
func plainNumber(data []byte, f field) (digits uint64, fraction int, negative, ok bool) {
	if f.length() > 0 && data[f.start] == '-' {
		negative = true
		f.start++
	}
	n := f.length()
	if uint(n-1) < 8 && int(f.start)+8 <= len(data) {
		word := digitWord(data, f.start, n)
		others := nonDigits(word)
		if others == 0 {
			return digitsValue(word), noPoint, negative, true
		}
		// The digits before the point move up into its place.
		point := uint(bits.TrailingZeros64(others)) & 56
		before := uint64(1)<<point - 1
		ok = byte(word>>point) == '.'^'0' && others&(others-1) == 0 && n > 1
		return digitsValue(word&before<<8 | word&(^before<<8)), 7 - int(point/8), negative, ok
	}
	if n < 1 || n > plainDigits+1 {
		return 0, 0, false, false
	}
	fraction = noPoint
	for i, c := range data[f.start:f.end] {
		switch {
		case c-'0' <= 9:
			digits = digits*10 + uint64(c-'0')
		case c == '.' && fraction == noPoint && n > 1:
			fraction = n - 1 - i
		default:
			return 0, 0, false, false
		}
	}
	return digits, fraction, negative, digits <= math.MaxInt64
}

func signed(magnitude uint64, negative bool) int64 {
	if negative {
		return -int64(magnitude)
	}
	return int64(magnitude)
}

// narrowLimit returns the greatest value of t that an int64 holds.
func narrowLimit(t types.Type) uint64 {
	if _, high := t.IntRange(); high.IsInt64() {
		return high.Low
	}
	return math.MaxInt64
}

func (c cells) integers(t types.Type, out []int64, from int) int {
	limit := narrowLimit(t)
	for i := from; i < len(out); i++ {
		f := c.fields[i*c.stride]
		if n := f.length(); uint(n-1) < 8 && int(f.start)+8 <= len(c.data) {
			word := digitWord(c.data, f.start, n)
			if value := digitsValue(word); nonDigits(word) == 0 && value <= limit {
				out[i] = int64(value)
				continue
			}
		}
		digits, fraction, negative, ok := plainNumber(c.data, f)
		if !ok || fraction != noPoint || digits > limit {
			return i
		}
		out[i] = signed(digits, negative)
	}
	return len(out)
}

func (c cells) decimals(t types.Type, out []int64, from int) int {
	limit, scale := narrowLimit(t), int(t.Scale)
	for i := from; i < len(out); i++ {
		digits, fraction, negative, ok := plainNumber(c.data, c.fields[i*c.stride])
		missing := scale - max(fraction, 0)
		if !ok || uint(missing) > plainDigits {
			return i
		}
		excess, value := bits.Mul64(digits, powersOfTen[missing])
		if excess != 0 || value > limit {
			return i
		}
		out[i] = signed(value, negative)
	}
	return len(out)
}

func (c cells) floats(t types.Type, out []float64, from int) int {
	size := 64
	if t.Kind == types.Real {
		size = 32
	}
	for i := from; i < len(out); i++ {
		f := c.fields[i*c.stride]
		digits, fraction, negative, ok := plainNumber(c.data, f)
		if !ok {
			return i
		}
		// If both operands are exact, a division rounds once.
		switch fraction = max(fraction, 0); {
		case size == 64 && digits <= 1<<53:
			out[i] = float64(int64(digits)) / float64(int64(powersOfTen[fraction]))
		case size == 32 && digits <= 1<<24 && fraction <= 10:
			out[i] = float64(float32(int64(digits)) / float32(int64(powersOfTen[fraction])))
		default:
			out[i], _ = strconv.ParseFloat(string(c.data[f.start:f.end]), size) // Well formed and in range.
		}
		if negative {
			out[i] = math.Copysign(out[i], -1)
		}
	}
	return len(out)
}

func (c cells) booleans(out []int64, from int) int {
	for i := from; i < len(out); i++ {
		f := c.fields[i*c.stride]
		if f.length() <= 0 {
			return i
		}
		switch string(c.data[f.start:f.end]) {
		case "t", "true", "True", "TRUE", "1":
			out[i] = 1
		case "f", "false", "False", "FALSE", "0":
			out[i] = 0
		default:
			return i
		}
	}
	return len(out)
}

const (
	dateBytes      = len("2001-02-03")
	timestampBytes = len("2001-02-03 04:05:06")
)

// digitPairs returns a word in whose every byte is the number of the two digits that start there.
func digitPairs(word uint64) uint64 { return word*10 + word>>8 }

func plainDate(text *[dateBytes]byte) (days int64, ok bool) {
	const pattern, dashes = 0x2d30302d30303030, 0xff0000ff00000000 // "0000-00-", backwards
	word := binary.LittleEndian.Uint64(text[:]) ^ pattern
	pairs := digitPairs(word)
	year, month := int(pairs&0xff)*100+int(pairs>>16&0xff), int(pairs>>40&0xff)
	tens, ones := int(text[8]-'0'), int(text[9]-'0')
	day := 10*tens + ones
	if nonDigits(word)|word&dashes != 0 || ones > 9 || year == 0 || uint(month-1) >= 12 || day == 0 ||
		day > 28 && day > types.DaysInMonth(year, month) {
		return 0, false
	}
	return types.DateOf(year, month, day), true
}

func (c cells) dates(out []int64, from int) int {
	for i := from; i < len(out); i++ {
		f := c.fields[i*c.stride]
		if f.length() != dateBytes {
			return i
		}
		days, ok := plainDate((*[dateBytes]byte)(c.data[f.start:]))
		if !ok {
			return i
		}
		out[i] = days
	}
	return len(out)
}

// timestamps takes both kinds. A TimestampTZ without an offset is in the zone of offsets.
func (c cells) timestamps(t types.Type, offsets *types.Offsets, out []int64, from int) int {
	const pattern, colons = 0x30303a30303a3030, 0x0000ff0000ff0000 // "00:00:00"
	for i := from; i < len(out); i++ {
		f := c.fields[i*c.stride]
		if f.length() < timestampBytes {
			return i
		}
		text := c.data[f.start:f.end]
		days, dateOK := plainDate((*[dateBytes]byte)(text))
		fraction, east, hasOffset := cutPlainOffset(text[timestampBytes:])
		micros, fractionOK := plainFraction(fraction, int(t.Precision))
		word := binary.LittleEndian.Uint64(text[dateBytes+1:]) ^ pattern
		pairs := digitPairs(word)
		hour, minute, second := int64(pairs&0xff), int64(pairs>>24&0xff), int64(pairs>>48&0xff)
		if !dateOK || !fractionOK || text[dateBytes] != ' ' && text[dateBytes] != 'T' ||
			nonDigits(word)|word&colons != 0 || hour > 23 || minute > 59 || second > 59 {
			return i
		}
		out[i] = days*types.MicrosPerDay + ((hour*60+minute)*60+second)*1e6 + micros
		switch {
		case t.Kind == types.Timestamp:
		case hasOffset:
			out[i] -= east
		default:
			out[i] = offsets.UTC(out[i])
		}
	}
	return len(out)
}

// cutPlainOffset removes a final Z, +hh or +hh:mm, and returns its microseconds east of UTC.
func cutPlainOffset(text []byte) (rest []byte, east int64, found bool) {
	n, minutes := len(text), 0
	if n > 0 && text[n-1] == 'Z' {
		return text[:n-1], 0, true
	}
	if n >= len("+00:00") && text[n-3] == ':' && text[n-2]-'0' <= 5 && text[n-1]-'0' <= 9 {
		n, minutes = n-3, int(text[n-2]-'0')*10+int(text[n-1]-'0')
	}
	if n < len("+00") || text[n-3] != '+' && text[n-3] != '-' || text[n-1]-'0' > 9 {
		return text, 0, false
	}
	hours := int(text[n-2]-'0')*10 + int(text[n-1]-'0')
	if hours > 15 {
		return text, 0, false
	}
	return text[:n-3], signed(uint64(hours*60+minutes)*types.MicrosPerMinute, text[n-3] == '-'), true
}

// plainFraction reads what follows the seconds: perhaps a fraction that needs no rounding.
func plainFraction(text []byte, precision int) (micros int64, ok bool) {
	if len(text) == 0 {
		return 0, true
	}
	digits := text[1:]
	if text[0] != '.' || len(digits) > precision {
		return 0, false
	}
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, false
		}
		micros = micros*10 + int64(c-'0')
	}
	return micros * int64(powersOfTen[types.MaxTimestampPrecision-len(digits)]), true
}

// texts appends to v.Bytes, and fills ends with the offsets after each row.
func (c cells) texts(v *vector.Vector, ends []uint32, from int) int {
	const short = 32
	limit := uint(math.MaxInt32)
	if v.Type.Length > 0 {
		limit = uint(v.Type.Length)
	}
	text, i := v.Bytes, from
	for ; i < len(ends); i++ {
		f := c.fields[i*c.stride]
		n := f.length()
		if uint(n) > limit {
			break
		}
		// A move of a fixed size needs neither a call nor a branch on the length.
		if source, room := c.data[f.start:], text[len(text):cap(text)]; n <= short && len(source) >= short && len(room) >= short {
			moved := [short]byte(source)
			*(*[short]byte)(room) = moved
			text = text[:len(text)+n]
		} else {
			text = append(text, source[:n]...)
		}
		ends[i] = uint32(len(text))
	}
	v.Bytes = text
	return i
}
