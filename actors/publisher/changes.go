package publisher

import (
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/meta"
)

// Outdated tells Env.Refresher that an asynchronous view may have become due.
type Outdated struct{}

// changes has an entry for each table that an asynchronous view reads. Snapshots share it, so it is replaced and never changed.
type changes map[catalog.ID]lastChange

// lastChange is the commit that last changed the rows of the partitions which have a layout.
type lastChange struct {
	layout uint64
	commit meta.CommitNumber
}

// following returns the changes for a catalog that has just become the store's.
func (old changes) following(c *catalog.Catalog, store *meta.Store) changes {
	if len(c.Watched()) == 0 {
		return nil
	}
	next := changes{}
	for id, layout := range c.Watched() {
		last, isKnown := old[id]
		if !isKnown || last.layout != layout {
			last = lastChange{layout, store.LastChange(c.TableByID(id).Partitions)}
		}
		next[id] = last
	}
	return next
}

// noteChanges follows a round that is durable, and reports whether the refresher should hear of it.
func (p *publisher) noteChanges(r *round, before *catalog.Catalog) bool {
	redefined := p.catalog != before
	if redefined {
		p.changes = p.changes.following(p.catalog, p.env.Meta)
	}
	isOwn := redefined
	for i := 0; i < len(r.shares) && len(p.changes) > 0; i++ {
		s := r.shares[i]
		id := s.Table.Root()
		last, isWatched := p.changes[id]
		if !isWatched || last.commit == p.last || p.catalog.TableByID(id).PartitionOf(s.Tablet) == nil ||
			!slices.ContainsFunc(s.changes, func(c meta.Change) bool { return c.ChangesRows() }) {
			continue
		}
		if !isOwn {
			p.changes, isOwn = maps.Clone(p.changes), true
		}
		p.changes[id] = lastChange{last.layout, p.last}
	}
	return isOwn && slices.ContainsFunc(p.catalog.AsyncViews(), func(t *catalog.Table) bool {
		return t.View.Policy.Trigger == catalog.OnCommit || redefined && t.View.Policy.Trigger == catalog.OnSchedule
	})
}

// LastChange returns the commit that last changed the rows of a table of c, which may have a transaction's edits.
// It is exact, and at hand, if a view of the snapshot reads those partitions. Otherwise it may be after the snapshot.
func (s *Snapshot) LastChange(c *catalog.Catalog, table *catalog.Table, store *meta.Store) meta.CommitNumber {
	if last, isWatched := s.changes[table.ID]; isWatched && last.layout == c.Watched()[table.ID] {
		return last.commit
	}
	return store.LastChange(table.Partitions)
}
