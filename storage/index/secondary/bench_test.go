package secondary

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/index"
)

const benchRows = 4 * runRows

func logLines() *vector.Vector {
	r := rand.New(rand.NewPCG(1, 1))
	ranks := rand.NewZipf(r, 1.05, 1, 100_000)
	word := func() string { return strconv.FormatUint(50_000+ranks.Uint64(), 36) }
	return texts(benchRows, func(row int) string {
		switch n := r.IntN(4 << r.IntN(15)); r.IntN(8) {
		case 0:
			return fmt.Sprintf("connection reset by peer 10.0.%d.%d while reading %s", r.IntN(256), r.IntN(256), word())
		case 1, 2, 3:
			return fmt.Sprintf("acquired connection %d from pool %s after %d ms", r.IntN(100), word(), n)
		default:
			return fmt.Sprintf("GET /api/%s/%s completed in %d ms for request %x", word(), word(), n, uint64(row/8)*0x9E3779B97F4A7C15)
		}
	})
}

func perRow(b *testing.B) { b.ReportMetric(float64(b.Elapsed())/float64(b.N*benchRows), "ns/row") }

func BenchmarkBuild(b *testing.B) {
	lines, numbers := logLines(), vector.New(types.Of(types.BigInt))
	for row := range int64(benchRows) {
		numbers.Ints = append(numbers.Ints, row*7919%1_000_003)
	}
	run := func(name string, s catalog.Structure, v *vector.Vector) {
		b.Run(name, func(b *testing.B) {
			size := 0
			for b.Loop() {
				builder := NewBuilder(&s, v.Type, func(data []byte, _ bool) index.Extent { size += len(data); return index.Extent{} }, 8<<20)
				for from := 0; from < benchRows; from += 1024 {
					builder.Add(v, from, from+1024)
					builder.EndPage()
				}
				builder.Finish()
			}
			perRow(b)
			b.ReportMetric(float64(size)/float64(b.N*benchRows), "bytes/row")
		})
	}
	run("words", english, lines)
	run("numbers", catalog.Structure{Kind: catalog.Inverted}, numbers)
	run("bloom", catalog.Structure{Kind: catalog.Bloom, FalsePositives: 0.05}, numbers)
	run("ngram", catalog.Structure{Kind: catalog.NGram, GramSize: 3, FilterBytes: 4096}, lines)
}

func BenchmarkLookup(b *testing.B) {
	s := build(english, logLines(), plenty)
	run := func(name string, kind search.Kind, text string) {
		leaf := match(b, kind, text)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				l := NewLookup(&s.structure, s.t, &catalog.Column{Type: s.t}, leaf)
				err := l.Open(s, s.root, s.rows)
				for row, isReady := 0, false; row < s.rows && err == nil; {
					if isReady, err = l.Seek(row, s.rows, 1, new(Work)); isReady {
						row = l.End()
					}
				}
				if err != nil {
					b.Fatal(err)
				}
			}
			perRow(b)
		})
	}
	run("rare", search.Any, "9e3779b97f4a7c15")
	run("common", search.Any, "request")
	run("phrase", search.Phrase, "connection reset")
	run("slop", search.Phrase, "connection peer ~2")
	run("prefix", search.PhrasePrefix, "request 9e")
	run("pattern", search.Regexp, "^conn.*n$")
}
