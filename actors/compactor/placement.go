package compactor

import (
	"fmt"
	"maps"
	"slices"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
)

// errMoved ends a merge whose tablet has gone to another node. It may be back by now.
var errMoved = fmt.Errorf("%w: its tablet has moved", errCancelled)

// owns goes by the placement that the compactor has followed, which stands still through one message.
func (c *compactor) owns(id catalog.TabletID) bool {
	return c.env.Seat == nil || c.view.Owns(id)
}

// hasStayed reports whether a tablet has been this node's all the way from one view to the other.
func hasStayed(before, now *cluster.View, id catalog.TabletID) bool {
	return before.Owns(id) && now.Owns(id) && before.Group(id) == now.Group(id)
}

// followPlacement gives up the tablets that have left, and takes a census of those that have come.
func (c *compactor) followPlacement() {
	if c.env.Seat == nil {
		return
	}
	before, now := c.view, c.env.Seat.View()
	if c.view = now; before == nil || before == now {
		return
	}
	for _, r := range slices.Clone(c.requests) {
		if !c.env.Seat.Reaches(r.ReplyTo) {
			c.withdraw(r.ID) // If its node returns, it asks again.
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.backlog.tablets)) {
		if t := c.backlog.tablets[id]; !hasStayed(before, now, id) {
			t.dequeue()
			c.forget(t)
		}
	}
	for _, m := range slices.Clone(c.merges) {
		switch {
		case hasStayed(before, now, m.Tablet):
		case m.phase == swapping: // No LeaseEnded may come.
			c.finish(m, errMoved)
		default:
			c.stop(m, errMoved)
		}
	}
	c.census.asked = slices.DeleteFunc(c.census.asked, func(s *survey) bool { return !c.owns(s.Tablet) })

	// Whatever a later catalog adds, the next look at it counts.
	if seen, written := c.census.seen, c.env.Written; seen != nil {
		c.self.Background(func() host.Message {
			tablets := writtenOf(changedTables(nil, seen, false), catalogs{}, written())
			return arrived{slices.DeleteFunc(tablets, func(a tablet.Address) bool { return !now.Owns(a.Tablet) || hasStayed(before, now, a.Tablet) })}
		})
	}
}

type arrived struct{ tablets []tablet.Address }
