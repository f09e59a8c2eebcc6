package index

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter/filtertest"
)

func TestStoredZonesCoverTheirRows(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		v := filtertest.Column(r, filtertest.Types[r.IntN(len(filtertest.Types))], 1+r.IntN(20))
		ordinal, err := ParseOrdinal(AppendPage(nil, v.Type, v.Len(), new(ZoneOf(v)), Extent{}), v.Type, v.Len())
		if err != nil {
			t.Fatal(err)
		}
		z := ordinal.Zone
		for row := range v.Len() {
			value := v.Value(row)
			covered := z.HasValue && types.Compare(v.Type, z.Min, value) <= 0 && types.Compare(v.Type, value, z.Max) <= 0
			if value.Null && !z.HasNull || !value.Null && !covered {
				t.Fatalf("seed %d: %+v is outside %+v", seed, value, z)
			}
		}
	}
}

func TestTextBoundsAreClipped(t *testing.T) {
	v := vector.New(types.Of(types.Text))
	v.AppendText(bytes.Repeat([]byte("m"), 1000))
	if z := ZoneOf(v); z.Min.Text != strings.Repeat("m", 64) || z.Max.Text != strings.Repeat("m", 63)+"n" {
		t.Errorf("bounds are %q and %q", z.Min.Text, z.Max.Text)
	}
}

func TestBloomFilter(t *testing.T) {
	r, hashes := rand.New(rand.NewPCG(1, 1)), make([]uint64, 30_000)
	for i := range hashes {
		hashes[i] = r.Uint64()
	}
	bloom, falsePositives := Bloom(appendBloom(nil, hashes)), 0
	if slices.ContainsFunc(hashes, func(hash uint64) bool { return !bloom.MayHold(hash) }) {
		t.Error("a hash is missing")
	}
	for range 100_000 {
		if bloom.MayHold(r.Uint64()) {
			falsePositives++
		}
	}
	if falsePositives > 1200 {
		t.Errorf("%d false positives in 100,000", falsePositives)
	}
}
