package catalog

import (
	"fmt"
	"hash/fnv"
	"slices"
)

// Origin is where the rows of a query come from.
type Origin struct {
	// Tables are those that it reads, also through plain views, oldest first.
	Tables []ID
	// Digest adds up their layouts and the texts of those views. So it changes with any DDL that can
	// change the rows, and comes back with a RECOVER. Writes leave it as it is.
	Digest uint64
	// Texts is the share of Digest that says what the query means: that of the views, and of the parsers if it has a MATCH.
	Texts uint64
}

// origins is what a catalog derives from its asynchronous views. It is zero if there are none.
type origins struct {
	views  []*Table
	byView map[ID]Origin
	// layouts has an entry for each table that those read.
	layouts map[ID]uint64
}

// deriveOrigins is for a catalog that no one else sees yet. Tables that are as in the earlier one cost nothing.
func (c *Catalog) deriveOrigins(earlier *Catalog) {
	views := matching(c.tables, func(t *Table) bool { return t.View != nil })
	if c.origins = (origins{views: views}); len(views) == 0 {
		return
	}
	c.origins.byView, c.origins.layouts = map[ID]Origin{}, map[ID]uint64{}
	layoutOf := func(table *Table) uint64 {
		layout, isKnown := c.origins.layouts[table.ID]
		if !isKnown && earlier != nil && earlier.tables[table.ID] == table {
			layout, isKnown = earlier.origins.layouts[table.ID]
		}
		if !isKnown {
			layout = Layout(table.Partitions)
		}
		c.origins.layouts[table.ID] = layout
		return layout
	}
	for _, view := range views {
		c.origins.byView[view.ID] = c.trace(&view.View.Definition, layoutOf)
	}
}

func (c *Catalog) trace(query *View, layoutOf func(*Table) uint64) (origin Origin) {
	seen, searches := map[ID]bool{}, query.Query.Searches
	for queue := query.Reads(); len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if seen[id] {
			continue
		}
		seen[id] = true
		if table := c.tables[id]; table != nil {
			origin.Tables, origin.Digest = append(origin.Tables, id), origin.Digest+layoutOf(table)
		} else if view := c.views[id]; view != nil {
			text := fnv.New64a()
			fmt.Fprintln(text, id, view.Created.UnixNano(), view.Zone, view.Reads(), view.Query.SQL)
			origin.Texts, queue = origin.Texts+text.Sum64(), append(queue, view.Reads()...)
			searches = searches || view.Query.Searches
		}
	}
	for _, id := range origin.Tables {
		if parsers := c.tables[id].parserSignature(); searches && parsers != "" {
			text := fnv.New64a()
			fmt.Fprintln(text, id, parsers)
			origin.Texts += text.Sum64()
		}
	}
	slices.Sort(origin.Tables)
	origin.Digest += origin.Texts
	return origin
}

// Layout is a digest of which tablets some partitions have. That of two lists together is the sum of theirs.
func Layout(partitions []Partition) (digest uint64) {
	for i := range partitions {
		// SplitMix64's finalizer, so that different sets of nearby ids have different sums.
		x := uint64(partitions[i].FirstTablet)
		x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		digest += x ^ x>>31
	}
	return digest
}

// AsyncViews returns those of every database, oldest first. The list must not be changed.
func (c *Catalog) AsyncViews() []*Table { return c.origins.views }

// OriginOf returns that of an asynchronous view, which need not be in the catalog yet.
func (c *Catalog) OriginOf(view *Table) Origin {
	if origin, isKnown := c.origins.byView[view.ID]; isKnown {
		return origin
	}
	return c.trace(&view.View.Definition, func(table *Table) uint64 { return Layout(table.Partitions) })
}

// Watched returns the Layout of each table that an asynchronous view reads. The map must not be changed.
func (c *Catalog) Watched() map[ID]uint64 { return c.origins.layouts }

// IsCurrent reports whether a view's tables are as they were when it was last refreshed as a whole.
// lastChange returns the commit that last changed the rows of one's partitions.
func (c *Catalog) IsCurrent(view *Table, lastChange func(*Table) uint64) bool {
	origin, basis := c.OriginOf(view), view.View.Built.Whole
	return basis.Commit != 0 && basis.Digest == origin.Digest &&
		!slices.ContainsFunc(origin.Tables, func(id ID) bool { return lastChange(c.tables[id]) > basis.Commit })
}
