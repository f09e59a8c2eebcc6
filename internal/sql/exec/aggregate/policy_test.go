package aggregate

import "testing"

func TestLargeTablesLastOnlyWhileTheyHalveTheirRows(t *testing.T) {
	recurring := func(keys int) *sample {
		s := &sample{hashes: map[uint64]struct{}{}, seen: 2 * keys / sampleRate}
		for hash := range uint64(keys / sampleRate) {
			s.hashes[hash] = struct{}{}
		}
		return s
	}
	var p policy
	p.review(runGroups, recurring(4*runGroups))
	large := p.tableGroups()
	p.lookups = 3 * large
	if p.review(large, &sample{}); large <= runGroups || p.tableGroups() != large {
		t.Fatalf("tables had %d groups, and then %d", large, p.tableGroups())
	}
	p.lookups = 3 * large / 2
	p.review(large, &sample{})
	p.lookups = 2 * runGroups
	if p.review(runGroups, recurring(8*runGroups)); p.tableGroups() != runGroups {
		t.Errorf("tables have %d groups after one that did not pay", p.tableGroups())
	}
}
