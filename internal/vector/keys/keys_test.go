package keys

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func numeric(n int64, scale uint8) types.Value {
	return types.Value{Int: types.Int128Of(n), Scale: scale}
}

// The bytes were worked out from the package's comment. They are stored, so they never change.
func TestStoredEncoding(t *testing.T) {
	for _, c := range []struct {
		kind  types.Kind
		value types.Value
		want  string
	}{
		{types.Int, types.Null, "00"},
		{types.Bool, types.BoolValue(true), "12"},
		{types.Int, types.IntValue(0), "11"},
		{types.Int, types.IntValue(221), "ee"},
		{types.Int, types.IntValue(222), "efde"},
		{types.Date, types.IntValue(256), "f00100"},
		{types.Int, types.IntValue(-1), "10ff"},
		{types.Int, types.IntValue(-256), "1000"},
		{types.Decimal, types.IntValue(-257), "0ffeff"},
		{types.BigInt, types.IntValue(math.MaxInt64), "f67fffffffffffffff"},
		{types.Timestamp, types.IntValue(math.MinInt64), "098000000000000000"},
		{types.LargeInt, types.Value{Int: types.Int128{Low: 1 << 63}}, "f68000000000000000"},
		{types.LargeInt, types.Value{Int: types.Int128{High: 1}}, "f7010000000000000000"},
		{types.LargeInt, types.Value{Int: types.Int128{Low: 1, High: math.MinInt64}}, "0180000000000000000000000000000001"},
		{types.Double, types.Null, "0000"},
		{types.Double, types.FloatValue(math.Inf(-1)), "000fffffffffffff"},
		{types.Real, types.FloatValue(math.Copysign(0, -1)), "8000000000000000"},
		{types.Double, types.FloatValue(1), "bff0000000000000"},
		{types.Double, types.FloatValue(-math.NaN()), "fff8000000000000"},
		{types.Text, types.Null, "00"},
		{types.Text, types.TextValue(""), "01"},
		{types.Varchar, types.TextValue("aé"), "61c3a901"},
		{types.Text, types.TextValue("\x00\x02\x03\xfd\xfe\xff"), "0200020203fdfefefeff01"},
		{types.Numeric, numeric(0, 5), "80"},
		{types.Numeric, numeric(12300, 3), "8153193c"},
		{types.Numeric, numeric(-5, 2), "7faf9b"},
	} {
		typ := types.Of(c.kind)
		if got := hex.EncodeToString(AppendValue(nil, typ, c.value)); got != c.want {
			t.Errorf("%v %+v is %s, want %s", typ, c.value, got, c.want)
		}
	}
}

// The hashes are those of the reference implementation of XXH3.
func TestStoredHash(t *testing.T) {
	for key, want := range map[string]uint64{"": 0x2d06800538d394c2, "a": 0xe6c632b61e964e1f, "abc": 0x78af5f94892f3950} {
		if got := Hash([]byte(key)); got != want {
			t.Errorf("Hash(%q) = %#x, want %#x", key, got, want)
		}
	}
}

func randomValue(r *rand.Rand, t types.Type, wide bool) types.Value {
	switch t.Class() {
	case types.Floating:
		special := []float64{0, math.Copysign(0, -1), math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), -math.MaxFloat64, 5e-324}
		if r.IntN(2) == 0 {
			return types.FloatValue(special[r.IntN(len(special))])
		}
		return types.FloatValue(math.Float64frombits(r.Uint64()))
	case types.Textual:
		alphabet := "ab\x03\xfd"
		if wide {
			alphabet += "\x00\x01\x02\xfe\xff"
		}
		text := strings.Repeat("a", 7*r.IntN(4))
		for range r.IntN(4) {
			text += alphabet[r.IntN(len(alphabet)):][:1]
		}
		return types.TextValue(text)
	}
	v := types.IntValue(int64(r.Uint64()) >> r.IntN(64))
	if wide && r.IntN(2) == 0 {
		v.Int = types.Int128{Low: r.Uint64(), High: int64(r.Uint64()) >> (2 + r.IntN(62))}
	}
	if t.Kind == types.Numeric {
		if r.IntN(2) == 0 {
			v = types.IntValue(int64(r.IntN(21)-10) * types.Pow10(r.IntN(4)).Int64())
		}
		v.Scale = uint8(r.IntN(1 + []int{3, 38}[r.IntN(2)]))
	}
	return v
}

func randomColumn(r *rand.Rand, rows int) *vector.Vector {
	v := vector.New(types.Of(types.Kind(1 + r.IntN(int(types.Timestamp)))))
	wide, nullable := r.IntN(2) == 0, r.IntN(2) == 0
	for range rows + 1 {
		v.Append(randomValue(r, v.Type, wide))
	}
	if v.Type.Class() == types.Textual && r.IntN(2) == 0 {
		v = &vector.Vector{Type: v.Type, Dict: v}
		for range rows + 1 {
			v.Ints = append(v.Ints, r.Int64N(int64(rows+1)))
		}
	}
	for i := 0; nullable && i <= rows; i++ {
		v.Nulls = append(v.Nulls, r.IntN(4) == 0)
	}
	return v.Slice(1, rows+1)
}

func compareRows(columns []*vector.Vector, orders []Order, i, j int) int {
	for c, v := range columns {
		a, b := v.Value(i), v.Value(j)
		var order int
		var reversed bool
		switch {
		case a.Null && b.Null:
		case a.Null:
			order, reversed = -1, orders[c].NullsLast
		case b.Null:
			order, reversed = 1, orders[c].NullsLast
		default:
			order, reversed = cmp.Compare(types.Compare(v.Type, a, b), 0), orders[c].Descending
		}
		if reversed {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

func TestKeysSortAsValuesDo(t *testing.T) {
	var block Block
	var sorter Sorter
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 1))
		rows := r.IntN([]int{5, 100, 1500}[seed%3])
		var columns []*vector.Vector
		var orders []Order
		for range 1 + r.IntN(3) {
			columns = append(columns, randomColumn(r, rows))
			orders = append(orders, Order{Descending: r.IntN(2) == 0, NullsLast: r.IntN(2) == 0})
		}

		block.Encode(columns, nil, rows)
		if block.Len() != rows {
			t.Fatalf("seed %d: %d keys of %d rows", seed, block.Len(), rows)
		}
		for row := range rows {
			var want []byte
			for _, v := range columns {
				want = AppendValue(want, v.Type, v.Value(row))
			}
			if !bytes.Equal(block.At(row), want) {
				t.Fatalf("seed %d: row %d is %x by column and %x by value", seed, row, block.At(row), want)
			}
		}

		block.Encode(columns, orders, rows)
		var want []int32
		for _, row := range r.Perm(rows)[r.IntN(1+rows/4):] {
			want = append(want, int32(row))
		}
		got := slices.Clone(want)
		slices.SortStableFunc(want, func(i, j int32) int { return compareRows(columns, orders, int(i), int(j)) })
		for range 2 {
			if sorter.Sort(&block, got); !slices.Equal(got, want) {
				t.Fatalf("seed %d: sorted as %v, want %v", seed, got, want)
			}
		}
		for i := 1; i < len(want); i++ {
			a, b := block.At(int(want[i-1])), block.At(int(want[i]))
			if equal := compareRows(columns, orders, int(want[i-1]), int(want[i])) == 0; equal != bytes.HasPrefix(b, a) || equal != bytes.Equal(a, b) {
				t.Fatalf("seed %d: keys %x and %x, of values whose equality is %v", seed, a, b, equal)
			}
		}
	}
}

func TestPrefix(t *testing.T) {
	for key, want := range map[string]uint64{"": 0, "\x01\x02": 0x0102 << 48, "\x01\x02\x03\x04\x05\x06\x07\x08\x09": 0x0102030405060708} {
		if got := Prefix([]byte(key)); got != want {
			t.Errorf("Prefix(%q) = %#x, want %#x", key, got, want)
		}
	}
}

func randomInts(rows int) *vector.Vector {
	r := rand.New(rand.NewPCG(1, 1))
	v := vector.New(types.Of(types.BigInt))
	for range rows {
		v.Ints = append(v.Ints, r.Int64N(10_000_000))
	}
	return v
}

func BenchmarkEncodeTwoColumns(b *testing.B) {
	columns := []*vector.Vector{randomInts(vector.BatchRows), randomInts(vector.BatchRows)}
	var block Block
	for b.Loop() {
		block.Encode(columns, nil, vector.BatchRows)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*vector.BatchRows), "ns/row")
}

func BenchmarkSort(b *testing.B) {
	rows := make([]int32, 100_000)
	var block Block
	block.Encode([]*vector.Vector{randomInts(len(rows))}, nil, len(rows))
	var sorter Sorter
	for b.Loop() {
		for i := range rows {
			rows[i] = int32(i)
		}
		sorter.Sort(&block, rows)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(rows)), "ns/row")
}
