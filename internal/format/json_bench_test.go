package format

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
)

// jsonSample is about a MiB of lines.
type jsonSample struct {
	name    string
	columns []catalog.Column
	data    []byte
}

func lineitemJSON() jsonSample {
	parser, block := lineitemBlock(Defaults(CSV))
	rows, _ := parser.Parse(block)
	names := strings.Fields(`l_orderkey l_partkey l_suppkey l_linenumber l_quantity l_extendedprice l_discount l_tax
		l_returnflag l_linestatus l_shipdate l_commitdate l_receiptdate l_shipinstruct l_shipmode l_comment`)
	s, w := jsonSample{name: "lineitem"}, NewWriter(names, Defaults(JSON))
	for i, name := range names {
		s.columns = append(s.columns, catalog.Column{Name: name, Type: rows.Columns[i].Type})
	}
	for row := 0; len(s.data) < 1<<20; row++ {
		s.data = w.AppendRow(s.data, rows.Batch, row)
	}
	return s
}

// logJSON has escapes, an array, keys that come and go, and an object that no column takes.
func logJSON() jsonSample {
	s := jsonSample{name: "log", columns: columnsOf(types.Of(types.TimestampTZ), text, text, integer, types.Of(types.Double), text, types.ArrayOf(text), text)}
	for i, name := range strings.Fields("timestamp host level status seconds error tags message") {
		s.columns[i].Name = name
	}
	for r := rand.New(rand.NewPCG(1, 7)); len(s.data) < 1<<20; {
		s.data = fmt.Appendf(s.data, `{"timestamp":"2026-03-01T10:%02d:%02d.%06dZ","host":"web-%d.example.com","level":"%s","status":%d,"seconds":%.3f,%s`+
			`"tags":["prod","%s"],"kubernetes":{"namespace":"shop","pod":"cart-%x","restarts":0},"message":"%s"}`+"\n",
			r.IntN(60), r.IntN(60), r.IntN(1e6), r.IntN(50), pick(r, "info", "warn"), pick(r, 200, 404), r.Float64(), pick(r, "", "", "", `"error":"timed out",`),
			pick(r, "eu", "us"), r.Uint32(), randomText(r, 5+r.IntN(10), "request ", "served for ", "/cart/items?id=17 ", "upstream ", "in time ", pick(r, "a ", "a ", `\"GET\" `)))
	}
	return s
}

func TestJSONAllocatesByColumn(t *testing.T) {
	for _, s := range []jsonSample{lineitemJSON(), logJSON()} {
		parser := NewParser("t", s.columns, jsonOptions(t, "tolerant"))
		n := testing.AllocsPerRun(2, func() {
			if rows, err := parser.Parse(Block{Data: s.data, FirstLine: 1}); err != nil || rows.Count > 0 {
				t.Fatal(err, rows.First)
			}
		})
		if n > 6*float64(len(s.columns)) {
			t.Errorf("%s: %v allocations", s.name, n)
		}
	}
}

func BenchmarkJSONParse(b *testing.B) {
	documents := jsonSample{name: "documents", columns: columnsOf(types.Of(types.JSONB)), data: logJSON().data}
	for _, s := range []jsonSample{lineitemJSON(), logJSON(), documents} {
		b.Run(s.name, func(b *testing.B) {
			parser := NewParser("t", s.columns, jsonOptions(b, "tolerant"))
			if s.name == documents.name {
				parser = NewParser("t", s.columns, jsonOptions(b, "tolerant", `jsonpaths=["$"]`))
			}
			b.SetBytes(int64(len(s.data)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := parser.Parse(Block{Data: s.data, FirstLine: 1}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkJSONSplitArray(b *testing.B) {
	elements := bytes.ReplaceAll(lineitemJSON().data, []byte("\n"), []byte(","))
	splitter := NewSplitter(Defaults(JSON))
	b.SetBytes(int64(len(elements)))
	for chunk := append([]byte("["), elements...); b.Loop(); chunk = elements {
		if _, err := splitter.Split(chunk); err != nil {
			b.Fatal(err)
		}
	}
}
