package types

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/types/sketch"
)

// storedStates has one of each form.
var storedStates = []struct {
	function string
	args     [2]Kind
	rows     [][]Value
	want     string
}{
	{"count", [2]Kind{Text}, [][]Value{{TextValue("a")}, {Null}, {TextValue("b")}}, "01010000 02"},
	{"sum", [2]Kind{Int}, [][]Value{{Null}}, "01020600 00"},
	{"sum", [2]Kind{Int}, [][]Value{{IntValue(7)}}, "01020600 01 0207"},
	{"avg", [2]Kind{BigInt}, [][]Value{{IntValue(7)}, {IntValue(-300)}}, "01030600 02 0200 06010125"},
	{"var_pop", [2]Kind{Numeric}, [][]Value{{{Int: Int128Of(15), Scale: 1}}, {IntValue(2)}}, "01040a00 02 0201 040023 06000271"},
	{"stddev_samp", [2]Kind{Double}, [][]Value{{FloatValue(1)}, {FloatValue(3)}}, "01070800 02 100000000000001040 100000000000000040"},
	{"min", [2]Kind{Date}, [][]Value{{IntValue(9)}, {IntValue(4)}}, "01080d00 02 0204"},
	{"max_by", [2]Kind{Text, Int}, [][]Value{{TextValue("a"), IntValue(1)}, {Null, IntValue(2)}}, "010b0b06 02 01 0202"},
	{"any_value", [2]Kind{Text}, [][]Value{{TextValue("a")}, {TextValue("b")}}, "010c0b00 02 0261"},
	{"bit_xor", [2]Kind{Int}, [][]Value{{IntValue(6)}, {IntValue(3)}}, "01110600 02 0205"},
	{"string_agg", [2]Kind{Text, Text}, [][]Value{{TextValue("a"), Null}, {TextValue("b"), TextValue(",")}}, "01120b0b 02 0261 01 0262 022c"},
	{"hll_union", [2]Kind{HLL}, [][]Value{{Borrowed(sketch.AppendHash(nil, 5))}}, "01152b00 01 12010500000000000000"},
	{"bitmap_union", [2]Kind{Bitmap}, [][]Value{{TextValue("\x01\x00\x01")}, {TextValue("\x01\x00\x02")}}, "01162a00 02 0801004102"},
}

func stateOf(function string, args [2]Kind, rows [][]Value) (Type, []byte) {
	t := Type{Kind: AggState, Signature: Signature{StateFuncNamed(function), args}}
	var s State
	for _, row := range rows {
		s.Add(t.Signature.AppendState(nil, row))
	}
	return t, s.AppendTo(nil)
}

func TestStoredStatesNeverChange(t *testing.T) {
	for _, c := range storedStates {
		want, _ := hex.DecodeString(strings.ReplaceAll(c.want, " ", ""))
		if kind, held := stateOf(c.function, c.args, c.rows); !bytes.Equal(held, want) || !kind.Admits(held) {
			t.Errorf("%s is %x, want %x; admitted: %v", kind, held, want, kind.Admits(held))
		}
	}
}

// Compaction unites whatever a load admitted, and cannot refuse it.
func TestAnAdmittedStateCanBeUnited(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for _, c := range storedStates {
		kind, sound := stateOf(c.function, c.args, c.rows)
		for range 5000 {
			held := append(bytes.Clone(sound), 0, 0)[:len(sound)+r.IntN(2)*(r.IntN(5)-2)]
			for range 1 + r.IntN(2) {
				held[r.IntN(len(held))] = byte(r.IntN(1 << r.IntN(9)))
			}
			if !kind.Admits(held) {
				continue
			}
			var s State
			for _, part := range [][]byte{held, sound, held} {
				s.Add(part)
			}
			if united := s.AppendTo(nil); !kind.Admits(united) {
				t.Fatalf("%s: %x is admitted, but not its union %x", kind, held, united)
			}
		}
	}
}
