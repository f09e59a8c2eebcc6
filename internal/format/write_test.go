package format

import (
	"testing"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func TestWrite(t *testing.T) {
	batch := vector.NewBatch([]types.Type{integer, text})
	batch.AppendValues(types.IntValue(-1), types.TextValue(""))
	batch.AppendValues(types.Null, types.TextValue("a\t\"\\\n"))
	f := func(o Options, want string) {
		t.Helper()
		w := NewWriter([]string{"a", "b,c"}, o)
		if got := w.AppendRow(w.AppendRow(w.AppendHeader(nil), batch, 0), batch, 1); string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	f(Defaults(Text), "-1\t\n\\N\ta\\t\"\\\\\\n\n")
	f(Options{Delimiter: '-', Null: "?"}, "\\-1-\n?-a\\t\"\\\\\\n\n")
	f(Defaults(CSV), "-1,\"\"\n,\"a\t\"\"\\\n\"\n")
	f(csvWith(func(o *Options) {
		o.Header, o.Escape, o.Null, o.ForceQuote = SkipHeader, '\\', "NA", []bool{true, false}
	}),
		"a,\"b,c\"\n\"-1\",\nNA,\"a\t\\\"\\\\\n\"\n")
}

func TestAppendTextDoesNotAllocate(t *testing.T) {
	buffer := make([]byte, 0, 64)
	for _, typ := range everyType {
		v := vector.New(typ)
		v.Append(types.Value{Int: types.Int128Of(1), Float: 1e23, Text: "text"})
		if n := testing.AllocsPerRun(10, func() { AppendText(buffer, v, 0) }); n != 0 {
			t.Errorf("%s: %v allocations", typ, n)
		}
	}
}
