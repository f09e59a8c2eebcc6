package sketch

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// HLL is a stored summary of a set of 64-bit hashes. Its first byte tells its form and version:
//
//	1  up to 8,192 hashes, ascending, in 8 little-endian bytes each
//	2  for more, the 65,536 registers of a HyperLogLog, a byte each
//
// A hash's top 16 bits pick a register, which keeps the greatest rank: one more than the zeros that follow those bits.
type HLL []byte

const (
	listedForm   = 1
	registerForm = 2
	// registerBits gives a standard error of 0.41%, so one estimate in a million is off by 2%.
	registerBits  = 16
	registerCount = 1 << registerBits
	maxRank       = 64 - registerBits + 1
	// listedHashes take as much room as the registers.
	listedHashes = registerCount / 8
)

// EmptyHLL is the one of no hashes.
const EmptyHLL = "\x01"

// AppendHash appends the HLL of one hash.
func AppendHash(dst []byte, hash uint64) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, listedForm), hash)
}

func (h HLL) hasRegisters() bool { return len(h) > 0 && h[0] == registerForm }

// IsHLL reports whether any bytes are an HLL.
func IsHLL(held []byte) bool {
	if HLL(held).hasRegisters() {
		return len(held) == 1+registerCount && slices.Max(held[1:]) <= maxRank && Estimate(held[1:]) > listedHashes/2
	}
	if len(held)%8 != 1 || held[0] != listedForm || len(held)/8 > listedHashes {
		return false
	}
	for rest := held[1:]; len(rest) > 8; rest = rest[8:] {
		if binary.LittleEndian.Uint64(rest) >= binary.LittleEndian.Uint64(rest[8:]) {
			return false
		}
	}
	return true
}

// Count returns the number of different hashes, which is exact while they are listed.
func (h HLL) Count() int64 {
	if h.hasRegisters() {
		return countRegisters(h[1:])
	}
	return int64(len(h) / 8)
}

func countRegisters(registers []uint8) int64 {
	return int64(min(max(Estimate(registers), listedHashes+1), 1<<62))
}

// Estimate counts the hashes behind 4 or more registers, a power of two, by Ertl's method, which has no bias at any size.
func Estimate(registers []uint8) float64 {
	// Most ranks are equal, and one tally would make each register wait for the one before it.
	var tallies [4][256]int32
	for rest := registers; len(rest) >= 4; rest = rest[4:] {
		tallies[0][rest[0]]++
		tallies[1][rest[1]]++
		tallies[2][rest[2]]++
		tallies[3][rest[3]]++
	}
	var counts [65]int32
	for rank := range counts {
		counts[rank] = tallies[0][rank] + tallies[1][rank] + tallies[2][rank] + tallies[3][rank]
	}
	if int(counts[0]) == len(registers) {
		return 0
	}
	var sum float64
	for rank := 64; rank > 0; rank-- {
		sum = (sum + float64(counts[rank])) / 2
	}
	size := float64(len(registers))
	empty := float64(counts[0]) / size
	correction := empty
	for weight := 1.0; empty > 0x1p-60; weight *= 2 {
		empty *= empty
		correction += empty * weight
	}
	return math.Round(size * size / (2 * math.Ln2) / (sum + size*correction))
}

// Counter is the Union of HLLs.
type Counter struct {
	// Either hashes or registers is empty.
	hashes    numbering
	registers []uint8
}

// Insert adds one hash.
func (c *Counter) Insert(hash uint64) {
	if len(c.registers) > 0 {
		register := &c.registers[hash>>(64-registerBits)]
		*register = max(*register, uint8(maxRank-bits.Len64(hash<<registerBits>>registerBits)))
	} else if c.hashes.place(hash) == listedHashes {
		c.useRegisters()
	}
}

func (c *Counter) useRegisters() {
	listed := c.hashes.keys
	c.hashes, c.registers = numbering{}, append(c.registers, make([]uint8, registerCount)...)
	for _, hash := range listed {
		c.Insert(hash)
	}
}

// raise takes the greater of each pair of registers, eight at a time.
func (c *Counter) raise(others []uint8) {
	if len(c.registers) == 0 {
		c.useRegisters()
	}
	const topBits = 0x8080808080808080
	own, others := c.registers[:registerCount], others[:registerCount]
	for at := 0; at <= registerCount-8; at += 8 {
		a, b := binary.LittleEndian.Uint64(own[at:at+8]), binary.LittleEndian.Uint64(others[at:at+8])
		// No rank has its top bit set, so that bit outlasts the subtraction where a's is not less.
		keepsA := ((a | topBits) - b) & topBits >> 7 * 0xff
		binary.LittleEndian.PutUint64(own[at:at+8], a&keepsA|b&^keepsA)
	}
}

// Add adds the hashes of an HLL.
func (c *Counter) Add(held []byte) {
	if HLL(held).hasRegisters() {
		c.raise(held[1:])
		return
	}
	for at := 1; at < len(held); at += 8 {
		c.Insert(binary.LittleEndian.Uint64(held[at:]))
	}
}

// Merge adds the hashes of another counter.
func (c *Counter) Merge(other *Counter) {
	switch {
	case len(c.registers) == 0 && len(c.hashes.keys) == 0:
		c.hashes.copyFrom(&other.hashes)
		c.registers = append(c.registers, other.registers...)
	case len(other.registers) > 0:
		c.raise(other.registers)
	default:
		for _, hash := range other.hashes.keys {
			c.Insert(hash)
		}
	}
}

// Count is that of the counter's HLL.
func (c *Counter) Count() int64 {
	if len(c.registers) > 0 {
		return countRegisters(c.registers)
	}
	return int64(len(c.hashes.keys))
}

// AppendTo appends the counter's HLL.
func (c *Counter) AppendTo(dst []byte) []byte {
	if len(c.registers) > 0 {
		return append(append(dst, registerForm), c.registers...)
	}
	var few [4 * scannedKeys]uint64
	hashes := append(few[:0], c.hashes.keys...)
	slices.Sort(hashes)
	dst = append(dst, listedForm)
	for _, hash := range hashes {
		dst = binary.LittleEndian.AppendUint64(dst, hash)
	}
	return dst
}

// Reset empties the counter.
func (c *Counter) Reset() {
	c.hashes.reset()
	c.registers = c.registers[:0]
}

// SizeBytes returns the memory that its buffers take.
func (c *Counter) SizeBytes() int { return c.hashes.sizeBytes() + cap(c.registers) }
