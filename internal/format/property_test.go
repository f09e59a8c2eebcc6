package format

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/zone"
	"github.com/troupe-db/troupe/internal/vector"
)

var everyType = []types.Type{
	types.Of(types.Bool), types.Of(types.TinyInt), types.Of(types.SmallInt), integer, types.Of(types.BigInt),
	types.Of(types.LargeInt), types.Of(types.Real), types.Of(types.Double), types.DecimalOf(15, 2), types.DecimalOf(3, 3),
	types.DecimalOf(19, 0), types.DecimalOf(38, 20), types.Of(types.Numeric), text, {Kind: types.Varchar, Length: 3},
	types.Of(types.Date), types.Of(types.Timestamp), {Kind: types.Timestamp, Precision: 2}, types.Of(types.TimestampTZ),
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomText(r *rand.Rand, length int, pieces ...string) (s string) {
	for range length {
		s += pick(r, pieces...)
	}
	return s
}

// randomField is mostly a good value of the type, and otherwise a near miss.
func randomField(r *rand.Rand, t types.Type) string {
	digits := func(most int) string { return randomText(r, r.IntN(most+1), "0", "1", "2", "5", "7", "9", "9") }
	var s string
	switch {
	case t.Kind == types.Bool:
		s = pick(r, "t", "f", "true", "False", "TRUE", "0", "1", "on", "no")
	case t.IsInteger():
		s = pick(r, "", "-") + pick(r, digits(3), digits(10), digits(21), "128", "2147483648", "9223372036854775807", "9223372036854775808")
	case t.IsNumber():
		s = pick(r, "", "-") + digits(pick(r, 1, 5, 20)) + pick(r, "", "."+digits(3), "."+digits(19))
	case t.Class() == types.Textual:
		return randomText(r, r.IntN(pick(r, 5, 50)), "a", "é", " ", ",", "\t", "\n", "\r", `"`, "'", `\`, ".", "N", "\v")
	default:
		s = fmt.Sprintf("%04d-%02d-%02d", pick(r, 0, 1, 1900, 2000, r.IntN(10000)), r.IntN(14), r.IntN(33))
		if t.Kind != types.Date {
			s += fmt.Sprintf("%s%02d:%02d:%02d", pick(r, " ", "T"), r.IntN(26), r.IntN(62), r.IntN(62)) + pick(r, "", "."+digits(8)) + pick(r, "", "Z", "+01", "-03:30", "+15:60", "-16")
		}
	}
	if r.IntN(4) == 0 && s != "" {
		i := r.IntN(len(s))
		s = s[:i] + pick(r, ".", "-", "+", " ", "/", ":", ";", "e", "(", "\xb5", "\xff", "0") + s[i+1:]
	}
	return s
}

func TestFastPathsEqualParseText(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, typ := range everyType {
		if typ.Class() == types.Textual {
			continue
		}
		options := Defaults(Text)
		options.Clock.Zone = zone.Named("America/New_York")
		parser := NewParser("t", columnsOf(typ, text), options)
		for range 10_000 {
			field := randomField(r, typ)
			value, wantErr := options.Clock.ParseText(typ, []byte(field))
			parsed, err := parser.Parse(Block{Data: []byte(field + pick(r, "\t", "\t12345678\n")), FirstLine: 1})
			batch := parsed.Batch
			if wantErr != nil && sqlerr.Is(err, sqlerr.From(wantErr).State) {
				continue
			}
			if err != nil || wantErr != nil || string(AppendText(nil, batch.Columns[0], 0)) != string(types.AppendText(nil, typ, value)) {
				t.Fatalf("%s %q: got %v, %v; want %v, %v", typ, field, batch, err, value, wantErr)
			}
		}
	}
}

func randomOptions(r *rand.Rand) Options {
	o := Defaults(pick(r, Text, CSV, CSV))
	o.Header = pick(r, NoHeader, SkipHeader, MatchHeader)
	o.Delimiter = pick(r, o.Delimiter, o.Delimiter, '-', ' ')
	if o.Kind == CSV {
		o.Quote, o.Null = pick[byte](r, '"', '\''), pick(r, "", "", "N", "1")
		o.Escape = pick(r, o.Quote, '\\')
	}
	return o
}

func TestWriteThenRead(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		o, list := randomOptions(r), make([]types.Type, 1+r.IntN(8))
		for i := range list {
			list[i] = pick(r, text, pick(r, everyType...))
		}
		batch, columns, names := vector.NewBatch(list), columnsOf(list...), strings.Split("abcdefgh"[:len(list)], "")
		w := NewWriter(names, o)
		data := w.AppendHeader(nil)
		for row := range r.IntN(pick(r, 20, 2500)) {
			values := make([]types.Value, len(list))
			for i, typ := range list {
				var err error
				if values[i], err = types.ParseText(typ, []byte(randomField(r, typ))); err != nil || r.IntN(20) == 0 {
					values[i] = types.Null
				}
			}
			batch.AppendValues(values...)
			if data = w.AppendRow(data, batch, row); r.IntN(5) == 0 {
				data = append(data[:len(data)-1], "\r\n"...)
			}
		}
		got, err := load(o, columns, string(data), 1+r.IntN(pick(r, 100, 4*headBytes, 1<<20)))
		if err != nil || !slices.Equal(got, printed(batch)) {
			t.Fatalf("seed %d: the rows differ: %s", seed, describe(err))
		}
	}
}

func TestChunkingChangesNothing(t *testing.T) {
	for seed := range uint64(10_000) {
		r := rand.New(rand.NewPCG(seed, 2))
		o, columns := randomOptions(r), columnsOf(text, text)[:1+r.IntN(2)]
		o.Header = min(o.Header, SkipHeader)
		data, chunkBytes := "", 1+r.IntN(9)
		if seed%20 == 0 { // Long enough for blocks to have heads.
			data = strings.Repeat(strings.Repeat("x"+string(o.Delimiter), len(columns)-1)+"row\n", headBytes)
			chunkBytes = len(data)/2 + r.IntN(20)
		}
		data += randomText(r, r.IntN(20), "a", "a", "é", "\n", "\n", "\r\n", `\`, "\\.\n", "\uFEFF", string(o.Delimiter), string(o.opener()), pick(r, "a", "\r", "\xff"))
		want, wantErr := load(o, columns, data, len(data)+1)
		got, err := load(o, columns, data, chunkBytes)
		// A Splitter's errors lack the table's name.
		if !slices.Equal(got, want) || strings.Replace(describe(err), "COPY,", "COPY t,", 1) != strings.Replace(describe(wantErr), "COPY,", "COPY t,", 1) {
			t.Fatalf("seed %d: got %d rows, %q; want %d rows, %q", seed, len(got), describe(err), len(want), describe(wantErr))
		}
	}
}
