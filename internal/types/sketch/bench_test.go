package sketch

import (
	"math/rand/v2"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// BenchmarkUnion counts the union of stored bitmaps, beside Roaring's portable form read in place.
func BenchmarkUnion(b *testing.B) {
	for _, shape := range []struct {
		name           string
		bitmaps, draws int
		bound          uint64
	}{
		{"single", 1e6, 1, 1e7}, {"short", 1e4, 100, 1e7}, {"hashes", 1e3, 100, 1<<64 - 1}, {"long", 30, 1e5, 1e7}, {"dense", 10, 1e6, 2e6},
	} {
		r := rand.New(rand.NewPCG(1, 2))
		var own, portable [][]byte
		for range shape.bitmaps {
			var set Set
			peer := roaring64.New()
			for range shape.draws {
				n := r.Uint64N(shape.bound)
				set.Insert(Unsigned(n))
				peer.Add(n)
			}
			peer.RunOptimize()
			held, err := peer.ToBytes()
			if err != nil {
				b.Fatal(err)
			}
			own, portable = append(own, set.AppendTo(nil)), append(portable, held)
		}
		b.Run(shape.name+"/troupe", func(b *testing.B) {
			for b.Loop() {
				var union Merger
				for _, held := range own {
					union.Add(held)
				}
				union.Count()
			}
			b.ReportMetric(float64(len(own[0])), "bytes/bitmap")
		})
		b.Run(shape.name+"/roaring", func(b *testing.B) {
			for b.Loop() {
				union := roaring64.New()
				for _, held := range portable {
					part := roaring64.New()
					if _, err := part.FromUnsafeBytes(held); err != nil {
						b.Fatal(err)
					}
					union.Or(part)
				}
				union.GetCardinality()
			}
			b.ReportMetric(float64(len(portable[0])), "bytes/bitmap")
		})
	}
}
