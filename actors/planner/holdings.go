package planner

import (
	"slices"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
)

// holdings are the tablets at which a transaction has asked for claims, in that order.
type holdings struct {
	all      []*holding
	byTablet map[catalog.TabletID]*holding
}

type holding struct {
	tablet.Address
	// first and last are the oldest and the newest request there.
	first, last tablet.ClaimID
	// grant is 0 until it has a claim under which it reads.
	grant tablet.Grant
	// freezes is set once it has asked for a claim that others may share, and under which it must not write.
	freezes bool
}

func (h *holdings) note(address tablet.Address, id tablet.ClaimID) *holding {
	at := h.byTablet[address.Tablet]
	if at == nil {
		if at = (&holding{Address: address, first: id}); h.byTablet == nil {
			h.byTablet = map[catalog.TabletID]*holding{}
		}
		h.all, h.byTablet[address.Tablet] = append(h.all, at), at
	}
	at.last = id
	return at
}

// grant returns what a write to a tablet must show for the rows that it read, or 0.
func (h *holdings) grant(id catalog.TabletID) tablet.Grant {
	if at := h.byTablet[id]; at != nil {
		return at.grant
	}
	return 0
}

// releaseClaims gives up those that were asked for later than after.
func (t *transaction) releaseClaims(after tablet.ClaimID) {
	t.holdings.all = slices.DeleteFunc(t.holdings.all, func(at *holding) bool {
		if at.last > after {
			t.self.Pass(t.env.Tablets, tablet.Release{Address: at.Address, Txn: t.id, After: after})
			at.last = after
		}
		if at.first > after {
			delete(t.holdings.byTablet, at.Tablet)
		}
		return at.first > after
	})
}
