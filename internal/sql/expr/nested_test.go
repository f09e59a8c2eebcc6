package expr

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"math/rand/v2"
	"testing"

	"github.com/troupe-db/troupe/internal/types"
)

// ascendingElements has values in PostgreSQL's order. Those of one inner list are equal.
var ascendingElements = []struct {
	kind  types.Kind
	ranks [][]string
}{
	{types.BigInt, [][]string{{"-9223372036854775808"}, {"-129"}, {"-128"}, {"0"}, {"127"}, {"128"}, {"9223372036854775807"}}},
	{types.LargeInt, [][]string{{"-170141183460469231731687303715884105727"}, {"-1"}, {"9223372036854775808"}, {"18446744073709551616"}}},
	{types.Numeric, [][]string{{"-10"}, {"-1.55"}, {"-1.5", "-1.50"}, {"0", "0.00"}, {"0.001"}, {"1", "1.0"}, {"1e30"}}},
	{types.Double, [][]string{{"-Infinity"}, {"-1"}, {"-0", "0"}, {"5e-324"}, {"Infinity"}, {"NaN"}}},
	{types.Interval, [][]string{{"-1 sec"}, {"1 day", "24 hours"}, {"1 mon", "30 days"}, {"31 days"}}},
	{types.Text, [][]string{{""}, {" "}, {`"\`}, {"NULL"}, {"a"}, {"a,b"}, {"{}"}}},
	{types.Char, [][]string{{"", " "}, {"a", "a  "}, {"a\t"}}},
	{types.Bytea, [][]string{{`\x`}, {`\x00`}, {`\x0000`}, {`\x0001`}, {`\x01`}}},
	{types.JSONB, [][]string{{"[]"}, {"null"}, {`"a"`}, {"1", "1.0"}, {"false"}, {"[2]"}, {"[1,1]"}, {"{}"}}},
}

func TestArraysRoundTripAndKeysKeepOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, family := range ascendingElements {
		element := types.Of(family.kind)
		array := types.ArrayOf(element)
		random := func() (key, ranks []byte) {
			var b types.ArrayBuilder
			for range r.IntN(4) {
				rank, value := r.IntN(len(family.ranks)+1), types.Null
				if rank < len(family.ranks) {
					value, _ = types.ParseText(element, []byte(family.ranks[rank][r.IntN(len(family.ranks[rank]))]))
				}
				b.Add(element, value)
				ranks = append(ranks, byte(rank))
			}
			held, err := b.AppendTo(nil)
			text := types.AppendText(nil, array, types.Borrowed(held))
			if again, parseErr := types.ParseText(array, text); cmp.Or(err, parseErr) != nil || again.Text != string(held) {
				t.Fatalf("%s %s changes when printed and read: %v", array, text, cmp.Or(err, parseErr))
			}
			return appendOrderKey(nil, array, types.Borrowed(held)), ranks
		}
		for range 1000 {
			xKey, x := random()
			yKey, y := random()
			if bytes.Compare(xKey, yKey) != bytes.Compare(x, y) {
				t.Fatalf("%s: the keys of ranks %v and %v compare wrongly", array, x, y)
			}
		}
	}
}

func TestStoredFormOfArrays(t *testing.T) {
	const want = "12" + "0102" + "0401" + "00010206" + "ff" + "8000"
	v, err := types.ParseText(types.ArrayOf(types.Of(types.Int)), []byte("[1:1][-1:2]={{0,NULL,-1,128}}"))
	if got := hex.EncodeToString(v.Bytes()); err != nil || got != want {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}
