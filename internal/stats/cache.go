package stats

import (
	"maps"
	"slices"
	"sync"

	"github.com/troupe-db/troupe/internal/catalog"
)

const (
	// Figures go stale once their table has grown or shrunk by one part in growthShare. Rows that only
	// replace others count for less, and for nothing up to freeChurnRows, so that a small busy table keeps its figures.
	growthShare   = 10
	churnShare    = 2
	freeChurnRows = 4096
	// maxChanges bounds what is remembered of a table's commits.
	maxChanges = 16
)

// Figures describe a table and some of its columns, by position. They never change.
type Figures struct {
	Rows    int64
	Columns map[int]Column
}

// Change is what a commit did to a table.
type Change struct {
	Commit         uint64
	Added, Removed int64
}

// Cache holds a node's figures for as long as they are good enough. The zero Cache works, on any thread.
type Cache struct {
	mu     sync.Mutex
	tables map[catalog.ID]*cached
}

type cached struct {
	// figures, unless nil, are those of the definition `table` at a commit. changes came after that, oldest first.
	figures *Figures
	table   *catalog.Table
	commit  uint64
	changes []Change
}

func (c *Cache) entry(table catalog.ID) *cached {
	if c.tables == nil {
		c.tables = map[catalog.ID]*cached{}
	}
	if c.tables[table] == nil {
		c.tables[table] = new(cached)
	}
	return c.tables[table]
}

func (e *cached) describes(table *catalog.Table) bool {
	if e == nil || e.table != table {
		return false
	}
	var added, removed int64
	for _, change := range e.changes {
		added, removed = added+change.Added, removed+change.Removed
	}
	rows := e.figures.Rows
	return max(added-removed, removed-added) <= rows/growthShare && added <= rows/churnShare+freeChurnRows
}

// Lookup returns a table's figures, or nil if it has none or they are stale.
func (c *Cache) Lookup(table *catalog.Table) *Figures {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.tables[table.ID]; e.describes(table) {
		return e.figures
	}
	return nil
}

// Store takes figures that were measured at a commit. Those of other columns stay, unless they are stale.
func (c *Cache) Store(table *catalog.Table, commit uint64, figures *Figures) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e := c.entry(table.ID); {
	case commit < e.commit:
	case e.describes(table):
		columns := maps.Clone(e.figures.Columns)
		maps.Copy(columns, figures.Columns)
		e.figures = &Figures{e.figures.Rows, columns}
	default:
		e.figures, e.table, e.commit = figures, table, commit
		e.changes = slices.DeleteFunc(e.changes, func(change Change) bool { return change.Commit <= commit })
	}
}

// Carry has a table's figures, if it has any, hold for its next definition, which has the same rows and columns.
func (c *Cache) Carry(was, now *catalog.Table) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.tables[was.ID]; e != nil && e.table == was {
		e.table = now
	}
}

// Note is told of each commit, in order, before a snapshot has it.
func (c *Cache) Note(table catalog.ID, change Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entry(table)
	if len(e.changes) == maxChanges {
		// Counting a change as later than it was only makes figures stale sooner.
		e.changes[1].Added += e.changes[0].Added
		e.changes[1].Removed += e.changes[0].Removed
		e.changes = slices.Delete(e.changes, 0, 1)
	}
	e.changes = append(e.changes, change)
}

// Retain forgets every table that keep does not want.
func (c *Cache) Retain(keep func(catalog.ID) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.tables, func(id catalog.ID, _ *cached) bool { return !keep(id) })
}
