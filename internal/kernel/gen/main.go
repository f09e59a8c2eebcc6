// Command gen writes package kernel's AVX2 assembly. Run it by `go generate`
// there. Every loop that it writes runs at least once, and checks no bounds.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	matchRange()
	matchBitmap()
	matchPacked()
	appendMask()
	unpack()
	sum()
	bounds()
	fillRuns()
	findProbes()
	build.Generate()
}

func function(name, signature, doc string) {
	build.TEXT(name, build.NOSPLIT, signature)
	build.Doc(name + " " + doc)
	build.Pragma("noescape")
}

func param(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

func pointer(name string) operand.Mem { return operand.Mem{Base: param(name)} }

func load(from operand.Mem) reg.VecVirtual {
	y := build.YMM()
	build.VMOVDQU(from, y)
	return y
}

func zero() reg.VecVirtual {
	y := build.YMM()
	build.VPXOR(y, y, y)
	return y
}

func constant(n uint64) reg.Register {
	r := build.GP64()
	build.MOVQ(operand.U64(n), r)
	return r
}

// broadcast copies r to each lane, by VPBROADCASTD or VPBROADCASTQ.
func broadcast(instruction func(...operand.Op), r reg.Register) reg.VecVirtual {
	y := build.YMM()
	build.VMOVQ(r, y.AsX())
	instruction(y.AsX(), y)
	return y
}

func repeat(count reg.Register, body func()) {
	build.Label("loop")
	body()
	build.DECQ(count)
	build.JNZ(operand.LabelRef("loop"))
}

func advance(m operand.Mem, bytes uint32) { build.ADDQ(operand.U32(bytes), m.Base) }

func finish() {
	build.VZEROUPPER()
	build.RET()
}

// windows loads each half of a register from an address of its own.
func windows(lower, upper operand.Mem) reg.VecVirtual {
	y := build.YMM()
	build.VMOVDQU(lower, y.AsX())
	build.VINSERTI128(operand.U8(1), upper, y, y)
	return y
}

// collect shifts the sign bits of y's lanes into word, by VMOVMSKPD or VMOVMSKPS.
func collect(instruction func(y, r operand.Op), y, word reg.Register, position int) {
	signs := build.GP64()
	instruction(y, signs.As32())
	if position == 0 {
		build.MOVQ(signs, word)
		return
	}
	build.SHLQ(operand.U8(position), signs)
	build.ORQ(signs, word)
}

func matchRange() {
	function("matchRangeAVX2", "func(mask *uint64, values *int64, words int, low, span int64)",
		"clears the bit of each value for which value-low > span.")
	mask, values := pointer("mask"), pointer("values")
	low, span := broadcast(build.VPBROADCASTQ, param("low")), broadcast(build.VPBROADCASTQ, param("span"))
	repeat(param("words"), func() {
		outside := build.GP64()
		for i := range 16 {
			y := load(values.Offset(32 * i))
			build.VPSUBQ(low, y, y)
			build.VPCMPGTQ(span, y, y)
			collect(build.VMOVMSKPD, y, outside, 4*i)
		}
		build.NOTQ(outside)
		build.ANDQ(outside, mask)
		advance(values, 512)
		advance(mask, 8)
	})
	finish()
}

func matchBitmap() {
	function("matchBitmapAVX2", "func(mask *uint64, values *int64, words int, bitmap *uint64, low, span int64)",
		"clears the bit of each value for which value-low is not below span, or is not in the bitmap.")
	mask, values, bitmap := pointer("mask"), pointer("values"), pointer("bitmap")
	low, span := broadcast(build.VPBROADCASTQ, param("low")), broadcast(build.VPBROADCASTQ, param("span"))
	sign, lastBit := broadcast(build.VPBROADCASTQ, constant(1<<63)), broadcast(build.VPBROADCASTQ, constant(63))
	repeat(param("words"), func() {
		inside := build.GP64()
		for i := range 16 {
			bit, within, at, word := load(values.Offset(32*i)), build.YMM(), build.YMM(), zero()
			build.VPSUBQ(low, bit, bit)
			build.VPXOR(sign, bit, within)
			build.VPCMPGTQ(within, span, within)
			build.VPSRLQ(operand.U8(6), bit, at)
			build.VPGATHERQQ(within, bitmap.Idx(at, 8), word)
			build.VPANDN(lastBit, bit, at)
			build.VPSLLVQ(at, word, word)
			collect(build.VMOVMSKPD, word, inside, 4*i)
		}
		build.ANDQ(inside, mask)
		advance(values, 512)
		advance(mask, 8)
	})
	finish()
}

func matchPacked() {
	function("matchPackedAVX2",
		"func(mask *uint64, packed *byte, words, width int, shuffle, shifts *[64]byte, window int64, ones, low, span uint64)",
		"clears the bit of each packed value for which value-low > span, in 32-bit lanes.")
	mask, packed, width, window := pointer("mask"), pointer("packed"), param("width"), param("window")
	shuffle, shifts := load(pointer("shuffle")), load(pointer("shifts"))
	ones := broadcast(build.VPBROADCASTD, param("ones"))
	low, span := broadcast(build.VPBROADCASTD, param("low")), broadcast(build.VPBROADCASTD, param("span"))
	repeat(param("words"), func() {
		inside := build.GP64()
		for i := range 8 {
			y, clamped := windows(packed, packed.Idx(window, 1)), build.YMM()
			build.VPSHUFB(shuffle, y, y)
			build.VPSRLVD(shifts, y, y)
			build.VPAND(ones, y, y)
			build.VPSUBD(low, y, y)
			build.VPMINUD(span, y, clamped)
			build.VPCMPEQD(clamped, y, y)
			collect(build.VMOVMSKPS, y, inside, 8*i)
			build.ADDQ(width, packed.Base)
		}
		build.ANDQ(inside, mask)
		advance(mask, 8)
	})
	finish()
}

func appendMask() {
	function("appendMaskAVX2", "func(out *int32, mask *uint64, words int, first int64, setBits *[256][8]uint8)",
		"lists the rows of mask. It stores eight rows for each byte, and keeps as many as the byte has ones.")
	out, mask, setBits := pointer("out"), pointer("mask"), pointer("setBits")
	first, eight := broadcast(build.VPBROADCASTD, param("first")), broadcast(build.VPBROADCASTD, constant(8))
	repeat(param("words"), func() {
		for i := range 8 {
			b, rows := build.GP64(), build.YMM()
			build.MOVBQZX(mask.Offset(i), b)
			build.VPMOVZXBD(setBits.Idx(b, 8), rows)
			build.VPADDD(first, rows, rows)
			build.VMOVDQU(rows, out)
			build.VPADDD(eight, first, first)
			build.POPCNTQ(b, b)
			build.LEAQ(out.Idx(b, 4), out.Base)
		}
		advance(mask, 8)
	})
	finish()
}

func unpack() {
	function("unpackAVX2",
		"func(dst *int64, packed *byte, groups, width int, shuffle, shifts *[64]byte, windows *[4]int64, ones uint64, base int64)",
		"unpacks groups of eight values.")
	dst, packed, width := pointer("dst"), pointer("packed"), param("width")
	shuffleTable, shiftTable, windowTable := pointer("shuffle"), pointer("shifts"), pointer("windows")
	var window [4]operand.Mem
	for i := range window {
		offset := build.GP64()
		build.MOVQ(windowTable.Offset(8*i), offset)
		window[i] = packed.Idx(offset, 1)
	}
	shuffle := [2]reg.VecVirtual{load(shuffleTable), load(shuffleTable.Offset(32))}
	shifts := [2]reg.VecVirtual{load(shiftTable), load(shiftTable.Offset(32))}
	ones, base := broadcast(build.VPBROADCASTQ, param("ones")), broadcast(build.VPBROADCASTQ, param("base"))
	repeat(param("groups"), func() {
		for i := range 2 {
			y := windows(window[2*i], window[2*i+1])
			build.VPSHUFB(shuffle[i], y, y)
			build.VPSRLVQ(shifts[i], y, y)
			build.VPAND(ones, y, y)
			build.VPADDQ(base, y, y)
			build.VMOVDQU(y, dst.Offset(32*i))
		}
		build.ADDQ(width, packed.Base)
		advance(dst, 64)
	})
	finish()
}

func sum() {
	function("sumAVX2", "func(values *int64, groups int, lanes *[8]int64)",
		"sums groups of 16 values into four lanes, and their upper halves, each plus 2^31, into four more.")
	values, lanes := pointer("values"), pointer("lanes")
	sign := broadcast(build.VPBROADCASTQ, constant(1<<63))
	wrapped := [4]reg.VecVirtual{zero(), zero(), zero(), zero()}
	upper := [4]reg.VecVirtual{zero(), zero(), zero(), zero()}
	repeat(param("groups"), func() {
		for i := range 4 {
			y := load(values.Offset(32 * i))
			build.VPADDQ(y, wrapped[i], wrapped[i])
			build.VPXOR(sign, y, y)
			build.VPSRLQ(operand.U8(32), y, y)
			build.VPADDQ(y, upper[i], upper[i])
		}
		advance(values, 128)
	})
	for i := 1; i < 4; i++ {
		build.VPADDQ(wrapped[i], wrapped[0], wrapped[0])
		build.VPADDQ(upper[i], upper[0], upper[0])
	}
	build.VMOVDQU(wrapped[0], lanes)
	build.VMOVDQU(upper[0], lanes.Offset(32))
	finish()
}

func bounds() {
	function("boundsAVX2", "func(values *int64, groups int, lanes *[8]int64)",
		"leaves the least of groups of 16 values in four lanes, and the greatest in four more.")
	values, lanes := pointer("values"), pointer("lanes")
	// replace sets the lanes of kept to those of y wherever a > b.
	replace := func(kept, y, a, b reg.VecVirtual) {
		greater := build.YMM()
		build.VPCMPGTQ(b, a, greater)
		build.VBLENDVPD(greater, y, kept, kept)
	}
	var low, high [4]reg.VecVirtual
	for i := range 4 {
		low[i], high[i] = load(values), load(values)
	}
	repeat(param("groups"), func() {
		for i := range 4 {
			y := load(values.Offset(32 * i))
			replace(low[i], y, low[i], y)
			replace(high[i], y, y, high[i])
		}
		advance(values, 128)
	})
	for i := 1; i < 4; i++ {
		replace(low[0], low[i], low[0], low[i])
		replace(high[0], high[i], high[i], high[0])
	}
	build.VMOVDQU(low[0], lanes)
	build.VMOVDQU(high[0], lanes.Offset(32))
	finish()
}

func fillRuns() {
	function("fillRunsAVX2", "func(dst, values, ends *int64, runs int, first int64)",
		"stores each value up to its end less first, 16 at a time. It may write 15 past the last end.")
	dst, values, ends, first := pointer("dst"), pointer("values"), pointer("ends"), param("first")
	at := constant(0)
	repeat(param("runs"), func() {
		y, end := build.YMM(), build.GP64()
		build.VPBROADCASTQ(values, y)
		build.MOVQ(ends, end)
		build.SUBQ(first, end)
		build.Label("store")
		for i := range 4 {
			build.VMOVDQU(y, dst.Idx(at, 8).Offset(32*i))
		}
		build.ADDQ(operand.U8(16), at)
		build.CMPQ(at, end)
		build.JLT(operand.LabelRef("store"))
		build.MOVQ(end, at)
		advance(values, 8)
		advance(ends, 8)
	})
	finish()
}

func findProbes() {
	function("findProbesAVX2", "func(text *byte, groups int, needle *byte, probes *[4]int) int",
		"returns the first of 32*groups places at which the needle's bytes at the probes match, or else their count.")
	text, needle, probes := pointer("text"), pointer("needle"), pointer("probes")
	var wanted [4]reg.VecVirtual
	var places [4]operand.Mem
	for i := range wanted {
		probe := build.GP64()
		build.MOVQ(probes.Offset(8*i), probe)
		wanted[i], places[i] = build.YMM(), text.Idx(probe, 1)
		build.VPBROADCASTB(needle.Idx(probe, 1), wanted[i])
	}
	hits := build.GP64()
	repeat(param("groups"), func() {
		// The processor's own prefetching stops at the end of each page of memory.
		build.PREFETCHT0(text.Offset(2048))
		all := build.YMM()
		build.VPCMPEQB(places[0], wanted[0], all)
		for i := 1; i < len(wanted); i++ {
			same := build.YMM()
			build.VPCMPEQB(places[i], wanted[i], same)
			build.VPAND(same, all, all)
		}
		build.VPMOVMSKB(all, hits.As32())
		build.TESTQ(hits, hits)
		build.JNZ(operand.LabelRef("found"))
		advance(text, 32)
	})
	build.JMP(operand.LabelRef("done"))
	build.Label("found")
	build.BSFQ(hits, hits)
	build.ADDQ(hits, text.Base)
	build.Label("done")
	build.SUBQ(param("text"), text.Base)
	build.Store(text.Base, build.ReturnIndex(0))
	finish()
}
