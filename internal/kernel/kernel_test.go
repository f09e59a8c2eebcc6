package kernel

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// onEachPath runs a test with the same seed on the Go kernels and, where there are any, on the AVX2 ones.
// Both must agree with the test's own naive loop, and so with each other.
func onEachPath(t *testing.T, test func(*testing.T, *rand.Rand)) {
	detected := useAVX2
	defer func() { useAVX2 = detected }()
	for _, useAVX2 = range slices.Compact([]bool{false, detected}) {
		t.Run(Path(), func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

var lengths = []int{0, 1, 7, 8, 9, 15, 16, 17, 63, 64, 65, 127, 200, 1023, 1024, 2049, 4100}

func randomValue(r *rand.Rand) int64 {
	if r.IntN(4) == 0 {
		return []int64{math.MinInt64, math.MinInt64 + 1, -1, 0, 1, math.MaxInt64 - 1, math.MaxInt64}[r.IntN(7)]
	}
	return int64(r.Uint64()) >> r.IntN(64)
}

func randomValues(t *testing.T, r *rand.Rand, n int) []int64 {
	values := fenced[int64](t, n)
	extreme := r.IntN(4) == 0
	for i := range values {
		if values[i] = randomValue(r); extreme {
			values[i] = values[0]
		}
	}
	return values
}

func TestSelectAndRefine(t *testing.T) {
	onEachPath(t, func(t *testing.T, r *rand.Rand) {
		for _, n := range slices.Repeat(lengths, 20) {
			values, low, high := randomValues(t, r, n), randomValue(r), randomValue(r)
			var all, sel, refined []int32
			for i, v := range values {
				inside, picked := low <= v && v <= high, r.IntN(3) > 0
				if inside {
					all = append(all, int32(i))
				}
				if picked {
					sel = append(sel, int32(i))
				}
				if inside && picked {
					refined = append(refined, int32(i))
				}
			}
			if got := SelectRange(values, low, high, fenced[int32](t, len(all)+Slack)); !slices.Equal(got, all) {
				t.Fatalf("SelectRange of %d in [%d, %d] = %v, want %v", n, low, high, got, all)
			}
			if got := RefineRange(values, sel, low, high, sel); !slices.Equal(got, refined) {
				t.Fatalf("RefineRange of %d in [%d, %d] = %v, want %v", n, low, high, got, refined)
			}
		}
	})
}

func TestMatchBitmap(t *testing.T) {
	onEachPath(t, func(t *testing.T, r *rand.Rand) {
		for _, n := range slices.Repeat(lengths, 20) {
			values, low, span := randomValues(t, r, n), randomValue(r), r.Uint64N(500)
			bitmap, held := fenced[uint64](t, int(span/64+1)), map[int64]bool{}
			for bit := range span {
				if r.IntN(2) == 0 {
					bitmap[bit/64], held[low+int64(bit)] = bitmap[bit/64]|1<<(bit%64), true
				}
			}
			var want []int32
			for i := range values {
				if r.IntN(4) > 0 {
					values[i] = low + r.Int64N(600) - 50
				}
				if held[values[i]] {
					want = append(want, int32(i))
				}
			}
			mask := FillMask(fenced[uint64](t, MaskWords(n)), n)
			if MatchBitmap(mask, values, bitmap, low, span); !slices.Equal(AppendMask(nil, mask, 0), want) {
				t.Fatalf("%d values against %d bits from %d: got %v, want %v", n, span, low, AppendMask(nil, mask, 0), want)
			}
		}
	})
}

func TestSumAndBounds(t *testing.T) {
	onEachPath(t, func(t *testing.T, r *rand.Rand) {
		for _, n := range slices.Repeat(lengths, 20) {
			values := randomValues(t, r, n)
			want, wantLow, wantHigh := new(big.Int), int64(math.MaxInt64), int64(math.MinInt64)
			for _, v := range values {
				want.Add(want, big.NewInt(v))
				wantLow, wantHigh = min(wantLow, v), max(wantHigh, v)
			}
			sum := Sum(values)
			got := big.NewInt(sum.High)
			if got.Lsh(got, 64).Add(got, new(big.Int).SetUint64(sum.Low)); got.Cmp(want) != 0 {
				t.Fatalf("Sum of %d = %v, want %v", n, got, want)
			}
			if low, high := Bounds(values); low != wantLow || high != wantHigh {
				t.Fatalf("Bounds of %d = %d, %d, want %d, %d", n, low, high, wantLow, wantHigh)
			}
		}
	})
}

func TestPacking(t *testing.T) {
	onEachPath(t, func(t *testing.T, r *rand.Rand) {
		for width := range 65 {
			for _, n := range lengths {
				checkPacking(t, r, width, n)
			}
		}
	})
}

func checkPacking(t *testing.T, r *rand.Rand, width, n int) {
	base, values, naive := randomValue(r), make([]int64, n), make([]byte, PackedBytes(n, width))
	for i := range values {
		delta := uint64(randomValue(r)) & lowBits(width)
		values[i] = base + int64(delta)
		for j := range width {
			naive[(i*width+j)/8] |= byte(delta>>j&1) << ((i*width + j) % 8)
		}
	}
	if got := Pack([]byte{7}, values, width, base); got[0] != 7 || !slices.Equal(got[1:], naive) {
		t.Fatalf("Pack of %d values of %d bits differs", n, width)
	}
	packed := fenced[byte](t, len(naive)+r.IntN(2)*r.IntN(40))
	copy(packed, naive)

	for _, first := range []int{0, r.IntN(n + 1)} {
		got := fenced[int64](t, n-first)
		if Unpack(got, packed, first, width, base); !slices.Equal(got, values[first:]) {
			t.Fatalf("Unpack of %d values of %d bits from %d differs", n, width, first)
		}
		clear(got)
		rows := AppendMask(nil, FillMask(make([]uint64, MaskWords(n)), n-first), 0)
		if UnpackRows(got, rows, packed, first, width, base); !slices.Equal(got, values[first:]) {
			t.Fatalf("UnpackRows of %d values of %d bits from %d differs", n, width, first)
		}
	}

	for range 4 {
		low, high := uint64(randomValue(r))&lowBits(width), uint64(randomValue(r))&lowBits(width+r.IntN(2))
		mask := fenced[uint64](t, MaskWords(n))
		for i := range mask {
			mask[i] = r.Uint64()
		}
		want := slices.Clone(mask)
		for i, v := range values {
			if delta := uint64(v - base); delta < low || delta > high {
				want[i/64] &^= 1 << (i % 64)
			}
		}
		if MatchPacked(mask, packed, n, width, low, high); !slices.Equal(mask, want) {
			t.Fatalf("MatchPacked of %d values of %d bits in [%d, %d] differs", n, width, low, high)
		}
	}
}

func BenchmarkKernels(b *testing.B) {
	const rows, width = 2048, 12
	r, values := rand.New(rand.NewPCG(1, 2)), make([]int64, rows)
	for i := range values {
		values[i] = r.Int64N(1 << width)
	}
	packed := append(Pack(nil, values, width, 0), make([]byte, 16)...)
	out, mask := make([]int32, rows+Slack), make([]uint64, MaskWords(rows))
	kernels := []struct {
		name string
		run  func()
	}{
		{"select", func() { SelectRange(values, 1000, 3000, out) }},
		{"match-packed", func() { MatchPacked(mask, packed, rows, width, 1000, 3000) }},
		{"unpack", func() { Unpack(values, packed, 0, width, 0) }},
		{"pack", func() { Pack(packed[:0], values, width, 0) }},
		{"sum", func() { Sum(values) }},
		{"bounds", func() { Bounds(values) }},
	}
	detected := useAVX2
	defer func() { useAVX2 = detected }()
	for _, kernel := range kernels {
		for _, useAVX2 = range slices.Compact([]bool{false, detected}) {
			b.Run(kernel.name+"/"+Path(), func(b *testing.B) {
				for b.Loop() {
					kernel.run()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
			})
		}
	}
}

func TestIndexAndIsASCII(t *testing.T) {
	onEachPath(t, func(t *testing.T, r *rand.Rand) {
		for _, n := range slices.Repeat(lengths, 40) {
			text, needle, letters := fenced[byte](t, n), make([]byte, r.IntN(1<<r.IntN(7)+1)), 1+r.IntN(6)
			for _, some := range [][]byte{text, needle} {
				for i := range some {
					some[i] = byte('a' + r.IntN(letters))
				}
			}
			if len(needle) <= n && r.IntN(2) == 0 {
				copy(text[n-len(needle)-r.IntN(min(n-len(needle), 40)+1):], needle)
			}
			isASCII := n == 0 || r.IntN(2) == 0
			if !isASCII {
				text[r.IntN(n)] = 0x80
			}
			if got, want := Index(text, needle), bytes.Index(text, needle); got != want || IsASCII(text) != isASCII {
				t.Fatalf("Index(%q, %q) = %d, want %d; IsASCII = %t", text, needle, got, want, IsASCII(text))
			}
		}
	})
}

func TestFillRuns(t *testing.T) {
	onEachPath(t, func(t *testing.T, r *rand.Rand) {
		for _, n := range slices.Repeat(lengths, 20) {
			values, first, longest := randomValues(t, r, r.IntN(100)), r.IntN(1000), 1<<r.IntN(8)
			var ends, want []int64
			for _, value := range values {
				want = append(want, slices.Repeat([]int64{value}, 1+r.IntN(longest))...)
				ends = append(ends, int64(first+len(want)))
			}
			dst := fenced[int64](t, n)
			if got := dst[:FillRuns(dst, values, ends, first)]; !slices.Equal(got, want[:min(n, len(want))]) {
				t.Fatalf("FillRuns of %v to %v from %d = %v", values, ends, first, got)
			}
		}
	})
}
