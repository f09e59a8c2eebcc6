package exec

import (
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/vector"
)

// notingScan notes which of its parts are opened, by numbers from first on.
type notingScan struct {
	first, parts int
	opened       *[]int
}

func (s notingScan) Parts() int { return s.parts }

func (s notingScan) Open(part int) vector.Source {
	*s.opened = append(*s.opened, s.first+part)
	return vector.Held{Batch: new(vector.Batch)}.Open(0)
}

func TestADescendingTopStartsWithTheLastPart(t *testing.T) {
	for _, descending := range []bool{false, true} {
		var opened []int
		p := &Pipeline{cutoff: &cutoff{descending: descending}, out: new(outlet)}
		for slot, scan := range []notingScan{{0, 2, &opened}, {2, 0, &opened}, {2, 3, &opened}} {
			p.Feed(slot, scan)
		}
		p.start()
		for source, _ := p.claim(); source != nil; source, _ = p.claim() {
		}
		want := []int{0, 1, 2, 3, 4}
		if descending {
			slices.Reverse(want)
		}
		if !slices.Equal(opened, want) {
			t.Errorf("opened %v, want %v", opened, want)
		}
	}
}
