package compactor

import (
	"maps"
	"slices"
	"time"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/rowset"
)

const (
	// mostSurveys keeps a start from waking many tablets at once.
	mostSurveys = 4
	// mostAttempts stops a request that makes its tablet panic from looping.
	mostAttempts     = 16
	surveyDelayTicks = 30
)

// census asks the tablets that have no reason to report: all after a start, and later those that are recovered or whose table is tuned or indexed.
type census struct {
	// seen is the catalog at the last look.
	seen     *catalog.Catalog
	counting bool
	waiting  []tablet.Address
	asked    []*survey
	// lost were forgotten for being dropped, or under rules that no look has seen. That may be undone before the next look, which would then see no change.
	lost []tablet.Address
	// delayed wait until delayedUntil, so that a fault which lasts is not met in a loop.
	delayed      map[catalog.TabletID]tablet.Address
	delayedUntil time.Time
}

type survey struct {
	tablet.Address
	attempts int
}

type counted struct{ tablets []tablet.Address }

func (c *compactor) watchCatalog() {
	before, now := c.census.seen, c.env.Catalog()
	if before == now || c.census.counting {
		return
	}
	c.census.seen, c.census.counting = now, true
	for _, m := range slices.Clone(c.merges) {
		if table := c.current(m.Address); table == nil || m.buildsInVain(table) {
			c.stop(m, errCancelled)
		}
	}
	hasOtherPolicies := havePoliciesChanged(before, now)
	for _, id := range slices.Sorted(maps.Keys(c.backlog.tablets)) {
		if t := c.backlog.tablets[id]; hasOtherPolicies || c.current(t.Address) != t.Table {
			c.reconsider(t)
		}
	}
	back := slices.DeleteFunc(c.census.lost, func(a tablet.Address) bool { return now.Holder(a.Table, a.Tablet) == nil })
	c.census.waiting, c.census.lost = append(c.census.waiting, back...), nil
	written, mayMove := c.env.Written, len(now.StoragePolicies()) > 0 || c.env.Rowsets.Tiers.HasCold()
	c.self.Background(func() host.Message {
		return counted{writtenOf(changedTables(before, now, mayMove), catalogs{before, now}, written())}
	})
}

// changedTables returns the tables that compact by themselves, have structures or may have files to move, and were not so before, which may be nil.
func changedTables(before, now *catalog.Catalog, mayMove bool) (tables []*catalog.Table) {
	for _, table := range now.AllTables() {
		if (mayMove || !table.DisableAutoCompaction || rowset.HasStructures(table)) && (before == nil || before.TableByID(table.ID) != table) {
			tables = append(tables, table)
		}
	}
	return tables
}

// catalogs are the present one, and an earlier one that may be nil.
type catalogs struct{ before, now *catalog.Catalog }

// wasCompactedAlike reports whether the earlier catalog had a tablet's partition as a lasting one and under the
// same rules. So a new column or partition wakes none of the thousands of tablets that a table may have.
func (c catalogs) wasCompactedAlike(table *catalog.Table, id catalog.TabletID) bool {
	if c.before == nil {
		return false
	}
	was := c.before.Holder(table, id)
	return was != nil && was.PartitionOf(id) != nil && !was.IsHidden() &&
		was.Compaction == table.Compaction && was.DisableAutoCompaction == table.DisableAutoCompaction && was.Indexed == table.Indexed &&
		c.before.StoragePolicyAt(was, id) == c.now.StoragePolicyAt(table, id)
}

// hasUnseenRules reports whether a tablet's have changed since the last look.
func (c *compactor) hasUnseenRules(address tablet.Address) bool {
	since := catalogs{c.census.seen, c.env.Catalog()}
	return since.before != nil && since.before != since.now && !since.wasCompactedAlike(address.Table, address.Tablet)
}

// writtenOf returns the written tablets of some tables, but for the partitions that were compacted alike before.
func writtenOf(tables []*catalog.Table, since catalogs, written []catalog.TabletID) (tablets []tablet.Address) {
	for _, table := range catalog.WithIndexes(tables...) {
		for _, partition := range slices.Concat(table.Partitions, table.Temporary) {
			if since.wasCompactedAlike(table, partition.FirstTablet) {
				continue
			}
			from, _ := slices.BinarySearch(written, partition.FirstTablet)
			to, _ := slices.BinarySearch(written, partition.Tablet(partition.Buckets))
			for _, id := range written[from:to] {
				tablets = append(tablets, tablet.Address{Tablet: id, Table: table})
			}
		}
	}
	return tablets
}

func (c *compactor) counted(m counted) {
	c.census.waiting, c.census.counting = append(c.census.waiting, m.tablets...), false
}

func (c *compactor) survey() {
	for s := &c.census; len(s.waiting) > 0 && len(s.asked) < mostSurveys; s.waiting = s.waiting[1:] {
		switch address := s.waiting[0]; {
		case !c.owns(address.Tablet):
		case c.current(address) != nil:
			s.asked = append(s.asked, &survey{Address: address})
			c.self.Send(c.env.Tablets, tablet.Survey{Address: address})
		default:
			s.lost = append(s.lost, address)
		}
	}
}

func (c *compactor) surveyLater(address tablet.Address) {
	s := &c.census
	if s.delayed == nil {
		s.delayed, s.delayedUntil = map[catalog.TabletID]tablet.Address{}, c.self.Now().Add(surveyDelayTicks*c.env.Limits.Every)
	}
	s.delayed[address.Tablet] = address
}

func (c *compactor) surveyDelayed() {
	if s := &c.census; !s.delayedUntil.After(c.self.Now()) {
		for _, id := range slices.Sorted(maps.Keys(s.delayed)) {
			s.waiting = append(s.waiting, s.delayed[id])
		}
		s.delayed = nil
	}
}

func (c *compactor) surveyAgain(panics int) {
	c.census.asked = slices.DeleteFunc(c.census.asked, func(s *survey) bool {
		if s.attempts == mostAttempts {
			c.surveyLater(s.Address)
		}
		return s.attempts == mostAttempts
	})
	for _, s := range c.census.asked {
		s.attempts += panics
		c.self.Send(c.env.Tablets, tablet.Survey{Address: s.Address})
	}
}

func (c *compactor) report(r tablet.Report) {
	if !c.owns(r.Tablet) {
		return
	}
	c.census.asked = slices.DeleteFunc(c.census.asked, func(s *survey) bool { return s.Tablet == r.Tablet })
	if r.Err == nil {
		c.note(r)
	} else {
		c.self.Log.Warn("cannot tell whether a tablet needs compaction", "table", r.Table.Name, "tablet", r.Tablet, "error", r.Err)
		if !sqlerr.Is(r.Err, sqlerr.DataCorrupted) {
			c.surveyLater(r.Address)
		}
	}
	for _, m := range c.mergesOf(r.Tablet) {
		if m.phase == surveying && m.id == r.ID {
			c.planOrdered(m, r)
		}
	}
}
