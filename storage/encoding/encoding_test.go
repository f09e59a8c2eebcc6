package encoding

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter/filtertest"
)

func column(kind types.Kind, rows int, value func(row int) types.Value) *vector.Vector {
	v := vector.New(types.Of(kind))
	for row := range rows {
		v.Append(value(row))
	}
	return v
}

func ints(rows int, value func(row int) int) *vector.Vector {
	return column(types.BigInt, rows, func(row int) types.Value { return types.IntValue(int64(value(row))) })
}

func listed(kind types.Kind, values ...types.Value) *vector.Vector {
	return column(kind, len(values), func(row int) types.Value { return values[row] })
}

func roundTrip(t *testing.T, e *Encoder, v *vector.Vector) (*Page, []byte) {
	t.Helper()
	data, _ := e.Encode(nil, v)
	page, err := Parse(slices.Clip(data), v.Type, v.Len())
	if err != nil {
		t.Fatal(err)
	}
	checkRows(t, page, v, 0, v.Len(), nil)
	return page, data
}

func checkRows(t *testing.T, page *Page, v *vector.Vector, from, n int, rows []int32) {
	t.Helper()
	got := vector.New(v.Type)
	if page.Decode(got, from, n, rows); got.Len() != n {
		t.Fatalf("decoded %d rows, want %d", got.Len(), n)
	}
	for row := range n {
		_, wanted := slices.BinarySearch(rows, int32(row))
		if value := got.Value(row); (rows == nil || wanted) && !filtertest.Same(value, v.Value(from+row)) {
			t.Fatalf("row %d of %v is %+v, want %+v", from+row, v.Type, value, v.Value(from+row))
		}
	}
	picked := vector.New(v.Type)
	if page.Pick(picked, from, rows); picked.Len() != len(rows) {
		t.Fatalf("picked %d rows, want %d", picked.Len(), len(rows))
	}
	for i, row := range rows {
		if want := v.Value(from + int(row)); !filtertest.Same(picked.Value(i), want) {
			t.Fatalf("picked row %d of %v is %+v, want %+v", from+int(row), v.Type, picked.Value(i), want)
		}
	}
}

func TestEachEncodingIsChosen(t *testing.T) {
	const rows = 8192
	r := rand.New(rand.NewPCG(1, 1))
	text := func(distinct int) *vector.Vector {
		return column(types.Text, rows, func(int) types.Value { return types.TextValue(fmt.Sprintf("%09d", r.IntN(distinct))) })
	}
	floats := func(kind types.Kind, value func() float64) *vector.Vector {
		return column(kind, rows, func(int) types.Value { return types.FloatValue(value()) })
	}
	for _, c := range []struct {
		name     string
		v        *vector.Vector
		form     form
		scheme   scheme
		maxBytes int
	}{
		{"null", column(types.Int, rows, func(int) types.Value { return types.Null }), allNull, 0, 1},
		{"constant", ints(rows, func(int) int { return 1000 }), integers, bitPacked, 5},
		{"random", ints(rows, func(int) int { return int(r.Uint64()) }), integers, plain, 8*rows + 2},
		{"narrow", ints(rows, func(int) int { return 5000 + r.IntN(4096) }), integers, bitPacked, 12*rows/8 + 5},
		{"sorted", ints(rows, func(row int) int { return 1<<40 + row }), integers, framed, 10*rows/8 + 40},
		{"runs", ints(rows, func(row int) int { return row / 100 * 12345 }), integers, runLength, 400},
		{"few numbers", ints(rows, func(int) int { return r.IntN(16) * 1000 }), integers, dictionary, rows/2 + 50},
		{"reals", floats(types.Real, func() float64 { return float64(float32(r.NormFloat64())) }), singles, bitPacked, 4*rows + 10},
		{"doubles", floats(types.Double, r.NormFloat64), doubles, plain, 8*rows + 2},
		{"few doubles", floats(types.Double, func() float64 { return float64(r.IntN(8)) / 10 }), doubles, dictionary, 3*rows/8 + 80},
		{"unique text", text(1e9), plainText, bitPacked, 9*rows + 5},
		{"few texts", text(4), codedText, bitPacked, rows/4 + 50},
		{"constant text", text(1), codedText, bitPacked, 20},
	} {
		page, data := roundTrip(t, new(Encoder), c.v)
		if page.form != c.form || page.values.scheme != c.scheme || len(data) > c.maxBytes {
			t.Errorf("%s: form %d, scheme %d, %d bytes; want %d, %d, at most %d", c.name, page.form, page.values.scheme, len(data), c.form, c.scheme, c.maxBytes)
		}
	}
}

// The bytes were worked out from the comments that draw the format. They are stored, so they never change.
func TestStoredPages(t *testing.T) {
	a, bc := types.TextValue("a"), types.TextValue("bc")
	for _, c := range []struct {
		v    *vector.Vector
		want string
	}{
		{listed(types.Text, types.Null), "00"},
		{ints(4, func(row int) int { return 5 + row }), "01 02 0a 02 e4"},
		{ints(2, func(row int) int { return row << 62 }), "01 01 0000000000000000 0000000000000040"},
		{ints(1025, func(row int) int { return 3 + row/1024 }), "01 03 06 00 02 00"},
		{ints(200, func(row int) int { return row / 100 * 3 }), "01 04 02 02 00 02 0c 02 c801 07 0032"},
		{ints(16, func(row int) int { return row % 2 * 255 }), "01 05 02 02 00 08 00ff 02 00 01 aaaa"},
		{listed(types.Int, types.Null, types.IntValue(-1)), "11 02 00 01 01 02 01 00"},
		{listed(types.Numeric, types.Value{Int: types.Int128{Low: 1, High: 2}, Scale: 3}), "61 02 02 00 02 04 00 02 06 00"},
		{listed(types.Real, types.FloatValue(2)), "03 02 8080808008 00"},
		{listed(types.Double, types.FloatValue(5e-324)), "02 02 02 00"},
		{listed(types.Text, a, bc), "04 02 02 01 02 616263"},
		{listed(types.Text, a, bc, bc, a), "05 02 02 00 01 06 02 02 01 02 616263"},
	} {
		if _, data := roundTrip(t, new(Encoder), c.v); hex.EncodeToString(data) != strings.ReplaceAll(c.want, " ", "") {
			t.Errorf("page is %x, want %s", data, c.want)
		}
	}
}

func TestPagesRoundTripAndMatch(t *testing.T) {
	var encoder Encoder
	var matcher Matcher
	methods := map[method]bool{}
	for seed := range uint64(900) {
		r := rand.New(rand.NewPCG(seed, 0))
		rows := 1 + r.IntN([]int{5, 300, 4000}[seed%3])
		v := filtertest.Column(r, filtertest.Types[r.IntN(len(filtertest.Types))], rows+1).Slice(1, rows+1)
		page, _ := roundTrip(t, &encoder, v)
		for range 4 {
			from := r.IntN(rows) &^ []int{0, 63}[r.IntN(2)]
			n, sparse := 1+r.IntN(rows-from), []int32{}
			for row := r.IntN(100); row < n; row += 1 + r.IntN(100) {
				sparse = append(sparse, int32(row))
			}
			checkRows(t, page, v, from, n, sparse)

			c := filtertest.Condition(r, v)
			canMatch := matcher.Prepare(page, &c)
			if methods[matcher.method] = true; !canMatch {
				continue
			}
			mask := kernel.FillMask(make([]uint64, kernel.MaskWords(n)), n)
			matcher.Match(mask, from, n)
			for row := range n {
				if got := mask[row/64]>>(row%64)&1 != 0; got != filtertest.Meets(&c, v, from+row) {
					t.Fatalf("seed %d: row %d meets %+v: %v", seed, from+row, c, got)
				}
			}
		}
	}
	if len(methods) != int(byCode)+1 {
		t.Errorf("methods tried: %v", methods)
	}
}

func TestDamagedPagesNeverPanic(t *testing.T) {
	refused := 0
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		v := filtertest.Column(r, filtertest.Types[r.IntN(len(filtertest.Types))], 1+r.IntN(1500))
		clean, _ := new(Encoder).Encode(nil, v)
		if _, err := Parse(clean[:r.IntN(len(clean))], v.Type, v.Len()); err == nil {
			t.Fatalf("seed %d: a truncated page parses", seed)
		}
		for range 40 {
			data := bytes.Clone(clean)
			data[r.IntN(1+r.IntN(len(data)))>>r.IntN(8)] ^= 1 << r.IntN(8)
			page, err := Parse(data, v.Type, v.Len())
			if err != nil {
				refused++
				continue
			}
			got := vector.New(v.Type)
			page.Decode(got, 0, v.Len(), nil)
			c := filtertest.Condition(r, got.Slice(0, 1))
			c.Select(got.Slice(max(v.Len()-50, 0), v.Len()), nil, nil)
			if m := new(Matcher); m.Prepare(page, &c) {
				m.Match(make([]uint64, kernel.MaskWords(v.Len())), 0, v.Len())
			}
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestCodecs(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, name := range []catalog.Compression{catalog.LZ4, catalog.Zstd, catalog.Snappy, catalog.Zlib} {
		codec := CodecOf(name)
		for _, size := range []int{2000, 70_000, 600_000} {
			for _, zeroPercent := range []int{0, 5, 50, 100} {
				src := make([]byte, size)
				for i := size * zeroPercent / 100; i < size; i++ {
					src[i] = byte(r.Uint32())
				}
				out, used := codec.Compress([]byte{7}, src)
				if out[0] != 7 || (used == Raw) != (zeroPercent < 10) {
					t.Fatalf("%s on %d bytes, %d%% zeros: used codec %d", name, size, zeroPercent, used)
				}
				back, err := out[1:], error(nil)
				if used != Raw {
					back, err = used.Decompress(nil, out[1:], size)
					if _, err := used.Decompress(nil, out[1:len(out)/2], size); err == nil {
						t.Errorf("%s decompresses half its bytes", name)
					}
				}
				if err != nil || !bytes.Equal(back, src) {
					t.Fatalf("%s on %d bytes, %d%% zeros: no round trip: %v", name, size, zeroPercent, err)
				}
			}
		}
	}
}
