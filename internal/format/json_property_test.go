package format

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// jsonMaker writes random JSON, with some of its spaces between tokens.
type jsonMaker struct {
	*rand.Rand
	spaces []string
}

func (m jsonMaker) space() string { return pick(m.Rand, m.spaces...) }

func (m jsonMaker) list(brackets string, most int, item func() string) string {
	items := make([]string, m.IntN(most+1))
	for i := range items {
		items[i] = m.space() + item() + m.space()
	}
	return brackets[:1] + strings.Join(items, ",") + m.space() + brackets[1:]
}

func (m jsonMaker) object(depth int) string {
	return m.list("{}", 5, func() string {
		key := pick(m.Rand, "a", "a", "b", "b", `\u0061`, "z", "}", "a key that is longer than a few words", strings.Repeat("k", m.IntN(300)))
		return `"` + key + `"` + m.space() + ":" + m.space() + m.value(depth+1)
	})
}

func (m jsonMaker) value(depth int) string {
	switch n := m.IntN(8); {
	case n == 0 && depth < 3:
		return m.object(depth)
	case n == 1 && depth < 3:
		return m.list("[]", 3, func() string { return m.value(depth + 1) })
	case n < 5:
		return `"` + randomText(m.Rand, m.IntN(12), "x", "word ", "é", "!#", `\"`, `\\`, `\n`, `\ud83d\ude00`, "{", "}", "[", "]", "|~\x7f") + `"`
	default:
		return pick(m.Rand, "true", "false", "null", "0", "-0.5", "12345678", "1234567890123.000000001E+5", "7e0")
	}
}

// libraryRow prints what the JSON library finds under the keys a and b, or "" if the text is no such object.
func libraryRow(text string) string {
	value := jsontext.Value(text)
	if !value.IsValid(jsontext.AllowDuplicateNames(true)) || value.Kind() != '{' {
		return ""
	}
	d := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	found := map[string]string{"a": "-", "b": "-"}
	for d.ReadToken(); d.PeekKind() != '}'; {
		token, _ := d.ReadToken()
		key := token.String()
		switch value, _ := d.ReadValue(); value.Kind() {
		case 'n':
			found[key] = "NULL"
		case '"':
			characters, _ := jsontext.AppendUnquote(nil, value)
			found[key] = string(characters)
		default:
			found[key] = string(value)
		}
	}
	if row := found["a"] + "|" + found["b"]; row != "-|-" {
		return row
	}
	return ""
}

func (m jsonMaker) damaged(text string) string {
	i := m.IntN(len(text))
	return text[:i] + pick(m.Rand, "", `"`, `\`, ",", ":", "{", "}", "[", "]", "0", "-", ".", "e", " ", "\x01", "\xff") + text[i+m.IntN(2):]
}

func TestJSONSyntaxIsTheLibrarys(t *testing.T) {
	m := jsonMaker{rand.New(rand.NewPCG(1, 4)), []string{"", "", "", " "}}
	matcher, targets := jsonMatcher{}, targetsByPath(jsonPath{{"a", byKey}, {index: 1}}, jsonPath{{"b", byKey}}, jsonPath{{"a", byKey}, {"b", byKey}})
	for range 20_000 {
		matcher.data = []byte(m.damaged(m.object(0)))
		start := matcher.space(0)
		end := matcher.match(targets, make([]field, 3), start)
		want := jsontext.Value(matcher.data).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		if got := end >= 0 && matcher.space(end) == len(matcher.data); got != want || end != matcher.skip(start, 0) {
			t.Fatalf("%q: ends at %d, and is valid: %v", matcher.data, end, want)
		}
	}
}

func TestJSONRowsAreTheLibrarysInAnyChunks(t *testing.T) {
	for seed := range uint64(15) {
		m := jsonMaker{rand.New(rand.NewPCG(seed, 5)), []string{"", "", "", " "}}
		opener, separator, closer := "", "\n", ""
		isLines := seed%3 == 0
		if !isLines {
			m.spaces, separator = append(m.spaces, pick(m.Rand, "", "\n\t")), ""
		}
		if seed%3 == 1 {
			opener, separator, closer = "[", pick(m.Rand, ",", ",\n", "]\n["), "]"
		}
		data, line := []byte(opener), 1
		var want []string
		for row := 0; len(data) < 5*framingBytes; row++ {
			object := m.object(0)
			// The library would refuse half a surrogate pair that no field takes, and a line of two objects.
			if damaged := m.damaged(object); isLines && m.IntN(10) == 0 && !strings.Contains(object, `\ud8`) && strings.Count(damaged, "{") == 1 && len(damaged) > 2 {
				object = damaged
			}
			if row > 0 {
				data, line = append(data, separator...), line+strings.Count(separator, "\n")
			}
			if printed := libraryRow(object); printed != "" {
				want = append(want, fmt.Sprint(line, ":", printed))
			}
			data, line = append(data, object...), line+strings.Count(object, "\n")
		}
		whole, chunkBytes := string(data)+closer, 1+m.IntN(pick(m.Rand, 20, 3*headBytes, 3*headBytes))
		got, _, _ := strings.Cut(loadJSON(jsonOptions(t, "tolerant"), columnsOf(text, text), whole, chunkBytes), "; bad ")
		if want := strings.Join(want, "; "); got != want {
			same := 0
			for same < min(len(got), len(want)) && got[same] == want[same] {
				same++
			}
			t.Fatalf("seed %d: at byte %d, got %.80q, want %.80q", seed, same, got[same:], want[same:])
		}
		if isLines {
			continue
		}
		cut := whole[:bytes.LastIndexByte(data, '}')+len(closer)]
		if got := loadJSON(jsonOptions(t, "tolerant"), columnsOf(text, text), cut, chunkBytes); !strings.HasPrefix(got, "invalid JSON: the input ends") {
			t.Fatalf("seed %d, cut short: %.200s", seed, got)
		}
	}
}

func TestJSONWriteThenRead(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 6))
		o, list := Defaults(JSON), make([]types.Type, 1+r.IntN(8))
		for i := range list {
			list[i] = pick(r, everyType...)
		}
		o.JSON.ForceArray = seed%2 == 0
		batch, w := vector.NewBatch(list), NewWriter(strings.Split("abcdefgh"[:len(list)], ""), o)
		data := w.AppendHeader(nil)
		for row := range r.IntN(pick(r, 20, 2500)) {
			values := make([]types.Value, len(list))
			for i, typ := range list {
				var err error
				if values[i], err = types.ParseText(typ, []byte(randomField(r, typ))); err != nil {
					values[i] = types.Null
				}
			}
			batch.AppendValues(values...)
			data = w.AppendRow(data, batch, row)
		}
		if got := loadJSON(o, columnsOf(list...), string(w.AppendTrailer(data)), 1+r.IntN(1<<18)); got != strings.Join(printed(batch), "; ") {
			t.Fatalf("seed %d: the rows differ: %.200s", seed, got)
		}
	}
}
