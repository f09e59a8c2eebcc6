package publisher

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/stats"
	"github.com/troupe-db/troupe/storage/meta"
)

// news is what a round means for readers, beyond its record. In a cluster it goes through the log, as JSON.
type news struct {
	Tables []tableNews `json:",omitempty"`
	// Superseded are the partitioned tables that it has altered.
	Superseded []catalog.ID `json:",omitempty"`
	// Opens and Fills name the builder, if it is that phase of a build.
	Opens, Fills uint64 `json:",omitzero"`
}

// tableNews is about a table or a rollup, which may have several.
type tableNews struct {
	ID             catalog.ID
	Added, Removed int64 `json:",omitzero"`
	// Watched is the table, if rows have changed that an asynchronous view reads.
	Watched catalog.ID `json:",omitzero"`
}

// newsOf is for a round that is complete. It holds until the next call.
func (p *publisher) newsOf(r *round) (n news) {
	after, first := p.catalog, r.txns[0]
	if first.edited != nil {
		after = first.edited.Catalog
		for _, was := range first.edited.Diff.Superseded {
			n.Superseded = append(n.Superseded, was.ID)
		}
	}
	if first.Build != nil && first.Build.Phase == Open {
		n.Opens = first.Build.Builder
	} else if first.Build != nil && first.Build.Phase == Fill {
		n.Fills = first.Build.Builder
	}
	p.tables = p.tables[:0]
	for _, s := range r.shares {
		if len(p.tables) == 0 || p.tables[len(p.tables)-1].ID != s.Table.ID {
			p.tables = append(p.tables, tableNews{ID: s.Table.ID})
		}
		table, root := &p.tables[len(p.tables)-1], s.Table.Root()
		table.count(s.changes)
		if _, isWatched := after.Watched()[root]; isWatched && after.TableByID(root).PartitionOf(s.Tablet) != nil &&
			slices.ContainsFunc(s.changes, func(c meta.Change) bool { return c.ChangesRows() }) {
			table.Watched = root
		}
	}
	n.Tables = p.tables
	return n
}

func (t *tableNews) count(changes []meta.Change) {
	for _, change := range changes {
		for _, segment := range change.Add.Segments {
			t.Added += int64(segment.Rows)
		}
		for _, marks := range change.Marks {
			t.Removed += int64(marks.Rows.GetCardinality())
		}
		if len(change.Add.Predicate) > 0 {
			t.Removed += math.MaxUint32 // It may have taken any number.
		}
	}
}

// Follow advances a replica's snapshots, as cluster.Env has it, and reports whether an asynchronous view may have become due.
func (s *Snapshots) Follow(applied meta.Applied, encoded []byte, store *meta.Store) (outdates bool) {
	var n news
	if json.Unmarshal(encoded, &n) != nil {
		if applied.Catalog == nil || applied.Positions == nil {
			panic("publisher: a record has no news")
		}
		s.reset(catalog.New(*applied.Catalog), applied.Positions, applied.Last, store)
		return true
	}
	current := s.current.Load()
	c, positions := current.Catalog, current.Positions
	if applied.Catalog != nil {
		c = catalog.New(*applied.Catalog)
	}
	if applied.Positions != nil {
		positions = applied.Positions
	}
	return applied.Last != current.Commit && s.follow(c, positions, applied.Last, n, store)
}

// reset advances past commits of which there is no news.
func (s *Snapshots) reset(c *catalog.Catalog, positions map[catalog.ID]catalog.Position, commit meta.CommitNumber, store *meta.Store) {
	s.Statistics.Retain(func(catalog.ID) bool { return false })
	s.advance(c, positions, changes{}.following(c, store), commit)
}

// follow advances by one record, which is the last that the store has.
func (s *Snapshots) follow(c *catalog.Catalog, positions map[catalog.ID]catalog.Position, commit meta.CommitNumber, n news, store *meta.Store) (outdates bool) {
	before := s.current.Load()
	for _, table := range n.Tables {
		s.Statistics.Note(table.ID, stats.Change{Commit: uint64(commit), Added: table.Added, Removed: table.Removed})
	}
	if c != before.Catalog {
		carryStatistics(&s.Statistics, n.Superseded, before.Catalog, c)
	}
	changes, outdates := before.changes.after(n, before.Catalog, c, commit, store)
	if s.advance(c, positions, changes, commit); n.Opens != 0 {
		s.open(n.Opens)
	} else if n.Fills != 0 {
		s.close(func(builder uint64) bool { return builder == n.Fills })
	}
	return outdates
}

// carryStatistics keeps the figures that still hold after DDL.
func carryStatistics(cache *stats.Cache, superseded []catalog.ID, before, c *catalog.Catalog) {
	for _, id := range superseded {
		// A new partition has only the rows that commits have been seen to add. One that is recovered has others.
		if was, now := before.TableByID(id), c.TableByID(id); was != nil && now != nil && now.Version == was.Version && now.HasAll(was) &&
			len(now.Partitions) == len(was.Partitions)+len(c.PartitionsSince(before, id)) {
			cache.Carry(was, now)
		}
	}
	indexes := map[catalog.ID]bool{}
	for _, table := range c.TablesWithRollups() {
		for _, rollup := range table.Rollups {
			indexes[rollup.ID] = true
		}
	}
	cache.Retain(func(id catalog.ID) bool { return indexes[id] || c.TableByID(id) != nil })
}
