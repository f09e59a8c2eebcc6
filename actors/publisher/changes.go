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

// after returns the changes once a round has committed, and whether the refresher should hear of that.
func (old changes) after(n news, before, c *catalog.Catalog, commit meta.CommitNumber, store *meta.Store) (next changes, outdates bool) {
	next, redefined := old, c != before
	if redefined {
		next = old.following(c, store)
	}
	isOwn := redefined
	for _, table := range n.Tables {
		last, isWatched := next[table.Watched]
		if !isWatched || last.commit == commit {
			continue
		}
		if !isOwn {
			next, isOwn = maps.Clone(next), true
		}
		next[table.Watched] = lastChange{last.layout, commit}
	}
	return next, isOwn && slices.ContainsFunc(c.AsyncViews(), func(t *catalog.Table) bool {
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
