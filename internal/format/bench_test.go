package format

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/troupe-db/troupe/internal/types"
)

// lineitemBlock returns a MiB of rows that are shaped like TPC-H's lineitem.
func lineitemBlock(o Options) (Parser, Block) {
	bigint, money, date := types.Of(types.BigInt), types.DecimalOf(15, 2), types.Of(types.Date)
	columns := columnsOf(bigint, bigint, bigint, bigint, money, money, money, money, text, text, date, date, date, text, text, text)
	r := rand.New(rand.NewPCG(1, 3))
	day := func() []byte { return types.AppendText(nil, date, types.IntValue(-400-r.Int64N(2500))) }
	var data []byte
	for row := 0; len(data) < 1<<20; row++ {
		data = fmt.Appendf(data, "%d,%d,%d,%d,%d.00,%d.%02d,0.%02d,0.%02d,%s,%s,%s,%s,%s,%s,%s,\"%s\"\n",
			3_000_000+row, r.IntN(200_000), r.IntN(10_000), 1+r.IntN(7), 1+r.IntN(50), r.IntN(105_000), r.IntN(100), r.IntN(11), r.IntN(9),
			pick(r, "A", "N", "R"), pick(r, "F", "O"), day(), day(), day(),
			pick(r, "NONE", "COLLECT COD", "DELIVER IN PERSON", "TAKE BACK RETURN"), pick(r, "AIR", "REG AIR", "TRUCK", "SHIP"),
			randomText(r, 2+r.IntN(5), "slyly ", "final ", "deposits ", "even, ", "the "))
	}
	return NewParser("lineitem", columns, o), Block{Data: bytes.ReplaceAll(data, []byte(","), []byte(o.settled().separator)), FirstLine: 1}
}

func TestParseAllocatesByColumn(t *testing.T) {
	parser, block := lineitemBlock(Defaults(CSV))
	n := testing.AllocsPerRun(2, func() {
		if _, err := parser.Parse(block); err != nil {
			t.Fatal(err)
		}
	})
	if n > 4*float64(len(parser.(*textParser).columns)) {
		t.Errorf("%v allocations", n)
	}
}

func benchmarkFormats(b *testing.B, run func(b *testing.B, o Options)) {
	b.Run("csv", func(b *testing.B) { run(b, Defaults(CSV)) })
	b.Run("delimited", func(b *testing.B) { run(b, mustOptions(b, comma, enclose)) })
	b.Run("wide", func(b *testing.B) { run(b, mustOptions(b, "column_separator:||", enclose)) })
}

func BenchmarkParse(b *testing.B) {
	benchmarkFormats(b, func(b *testing.B, o Options) {
		parser, block := lineitemBlock(o)
		b.SetBytes(int64(len(block.Data)))
		b.ReportAllocs()
		for b.Loop() {
			if parsed, err := parser.Parse(block); err != nil || parsed.Count > 0 {
				b.Fatal(err, parsed.Count)
			}
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(countLines(block.Data)), "ns/row")
	})
}

func BenchmarkSplit(b *testing.B) {
	benchmarkFormats(b, func(b *testing.B, o Options) {
		_, block := lineitemBlock(o)
		splitter := NewSplitter(o)
		b.SetBytes(int64(len(block.Data)))
		for b.Loop() {
			if _, err := splitter.Split(block.Data); err != nil {
				b.Fatal(err)
			}
		}
	})
}
