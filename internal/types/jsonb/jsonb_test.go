package jsonb

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

func parse(t *testing.T, text string) Value {
	t.Helper()
	v, err := Parse(nil, []byte(text))
	if err != nil {
		t.Fatalf("%.80s: %v", text, err)
	}
	return v
}

func randomNumber(r *rand.Rand) string {
	return []string{"", "-"}[r.IntN(2)] + fmt.Sprint(r.IntN(12)) +
		[]string{"", ".0", ".05", ".50"}[r.IntN(4)] + []string{"", "", "e1", "E-2", "e+40"}[r.IntN(5)]
}

func randomText(r *rand.Rand, depth int) string {
	if depth == 0 || r.IntN(4) == 0 {
		long := `"` + strings.Repeat("x", []int{100, 250, 70000}[r.IntN(3)]) + `"`
		return []string{"null", "true", "false", `""`, `"a\n\u00e9"`, long, randomNumber(r), randomNumber(r)}[r.IntN(8)]
	}
	members, keyed := make([]string, r.IntN(4)), r.IntN(2) == 0
	for i := range members {
		if members[i] = randomText(r, depth-1); keyed {
			members[i] = []string{`"b":`, `"aa" : `, `"":`, `"\u0061":`, `"a":`}[r.IntN(5)] + members[i]
		}
	}
	if keyed {
		return "{" + strings.Join(members, ",") + "}"
	}
	return "[" + strings.Join(members, " , ") + "]"
}

func TestStoredForm(t *testing.T) {
	const want = "16" + "62" + "15" + "00" + "04" + "02312e3530" + "01020703" + "6161" + "0178" + "010d0f1104"
	if got := hex.EncodeToString(parse(t, `{"aa": false, "b": [null, true, 15.0e-1], "aa": "x"}`)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStringsEndAtTheirOwnQuote(t *testing.T) {
	const text, want = `{"\\" :"\"","\\\":"	:["\\\\",":",""],"n":[-0,1E+2,true,false,null]} `, `{"\\": "\"", "n": [0, 100, true, false, null], "\\\":": ["\\\\", ":", ""]}`
	if got := string(parse(t, text).AppendText(nil)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTextAndOutlineAgreeWithValue(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var outline Outline
	for range 300 {
		text := randomText(r, 3)
		v := parse(t, text)
		pretty, _ := v.AppendPretty(nil)
		if !bytes.Equal(parse(t, string(v.AppendText(nil))), v) || !bytes.Equal(parse(t, string(pretty)), v) {
			t.Fatalf("%.200s changes when printed and read", text)
		}
		node, err := outline.Read([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		for i, key := range []string{"", "a", "b", "aa", "c"} {
			written, inText := node.Field([]byte(key))
			part, found := v.Field([]byte(key))
			if v.Kind() == Array {
				written, inText = node.Element(i - 2)
				part, found = v.Element(i - 2)
			}
			if found != inText || found && !bytes.Equal(parse(t, string(written.Bytes())), part) {
				t.Fatalf("%.200s: the forms differ at %q or %d", text, key, i-2)
			}
		}
	}
}

func TestNumberKeysCompareAsNumbers(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		a, b := randomNumber(r), randomNumber(r)
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		if got := bytes.Compare(parse(t, a).AppendKey(nil), parse(t, b).AppendKey(nil)); got != x.Cmp(y) {
			t.Fatalf("%s against %s: %d", a, b, got)
		}
	}
}

func TestIndexedContainmentIsThatOfEachElement(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	verdicts := map[bool]int{}
	for range 100 {
		var elements []string
		for len(elements) < 3*fewElements {
			if text := randomText(r, 2); len(text) < 100 {
				elements = append(elements, text)
			}
		}
		array := parse(t, "["+strings.Join(elements[1:], ",")+"]")
		wanted := elements[:2*fewElements]
		want := !slices.ContainsFunc(wanted, func(text string) bool { return !array.hasElement(parse(t, text)) })
		if verdicts[want]++; array.Contains(parse(t, "["+strings.Join(wanted, ",")+"]")) != want {
			t.Fatalf("%s contains %v: want %v", array.AppendText(nil), wanted, want)
		}
	}
	if len(verdicts) != 2 {
		t.Errorf("only %v were tried", verdicts)
	}
}

func TestDepthIsLimitedWhenReadAndWhenBuilt(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	if err := Validate([]byte(nested(MaxDepth + 1))); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
		t.Errorf("reading: %v", err)
	}
	var b Builder
	for _, levels := range []int{MaxDepth, MaxDepth - 1} {
		b.Begin(Array)
		b.Value(parse(t, nested(levels)))
		b.End()
		if _, err := b.Finish(nil); sqlerr.Is(err, sqlerr.StatementTooComplex) != (levels == MaxDepth) {
			t.Errorf("wrapping %d levels: %v", levels, err)
		}
	}
}
