package catalog

import "slices"

// Disposal says what becomes of the rows that an edit takes from the catalog.
type Disposal struct {
	// Force frees them at once. Otherwise they stay in the recycle bin.
	Force bool
	// At is the statement's time, in microseconds of Unix time.
	At int64
}

// discard disposes of the databases, schemas and tables among some objects, all of which remove takes from the catalog.
// It looks at them first, since a removal takes a table apart.
func (e *editor) discard(objects []ID, disposal Disposal, remove func() error) error {
	c := e.Catalog
	var entries []*Discarded
	seen := map[ID]bool{}
	var add func(id ID, along bool)
	add = func(id ID, along bool) {
		d := c.entryFor(id)
		if seen[id] || d == nil || !along && (d.Kind == DroppedRelation || d.Reads != nil) {
			return
		}
		d.At, d.Along, seen[id], entries = disposal.At, along, true, append(entries, d)
		switch d.Kind {
		case DroppedDatabase:
			for _, schema := range c.Schemas(id) {
				add(schema.ID, true)
			}
		case DroppedSchema:
			for _, relation := range c.relationsIn(id) {
				add(relation, true)
			}
		}
	}
	for _, id := range objects {
		add(id, false)
	}
	before := len(e.Diff.DroppedTablets)
	if err := remove(); err != nil {
		return err
	}
	if err := e.releaseDropped(); err != nil {
		return err
	}
	if disposal.Force {
		e.free(entries)
		return nil
	}
	kept := map[TabletID]bool{}
	for _, d := range entries {
		for _, p := range d.Tablets() {
			kept[p.FirstTablet] = true
		}
	}
	freed := slices.DeleteFunc(e.Diff.DroppedTablets[before:], func(p Partition) bool { return kept[p.FirstTablet] })
	e.Diff.DroppedTablets = e.Diff.DroppedTablets[:before+len(freed)]
	e.shelve(entries)
	return nil
}

// entryFor returns nil for what is temporary, and for what is kept as a part of a table.
func (c *Catalog) entryFor(id ID) *Discarded {
	_, path := c.identify(id)
	d := &Discarded{BinKey: BinKey{DroppedRelation, path, id}, Database: c.databaseOf(id), Location: c.location(path.Parent), Owner: c.OwnerOf(id)}
	owned := []ID{id}
	switch table, view, sequence := c.tables[id], c.views[id], c.sequences[id]; {
	case d.Database == 0:
		return nil
	case d.Database == id:
		d.Kind, d.Content.Databases = DroppedDatabase, []*Database{c.databases[id]}
	case c.schemas[id] != nil:
		d.Kind, d.Content.Schemas = DroppedSchema, []*Schema{c.schemas[id]}
	case table != nil:
		d.Kind, d.Content.Tables, d.Content.Sequences = DroppedTable, []*Table{table.finished()}, c.OwnedSequences(id)
		for _, sequence := range d.Content.Sequences {
			owned = append(owned, sequence.ID)
		}
		if table.View != nil {
			d.Reads = c.versions(table.Definition().Reads())
		}
		for _, view := range c.SynchronousViews(table) {
			d.Content.Views, owned = append(d.Content.Views, view), append(owned, view.ID)
		}
	case view != nil && view.Base == 0:
		d.Content.Views, d.Reads = []*View{view}, c.versions(view.Reads())
	case sequence != nil && sequence.Table == 0:
		d.Content.Sequences = []*Sequence{sequence}
	default:
		return nil
	}
	for _, object := range owned {
		if access := c.access[object]; access != nil {
			d.Content.Access = append(d.Content.Access, access)
		}
	}
	return d
}

// versions has 0 for a relation that is not a table.
func (c *Catalog) versions(relations []ID) map[ID]uint32 {
	versions := make(map[ID]uint32, len(relations))
	for _, id := range relations {
		if versions[id] = 0; c.tables[id] != nil {
			versions[id] = c.tables[id].Version
		}
	}
	return versions
}

// location returns the full name of a database, a schema or a table.
func (c *Catalog) location(id ID) string {
	_, path := c.identify(id)
	if path.Parent == 0 {
		return path.Name
	}
	return c.location(path.Parent) + "." + path.Name
}

// discardPartitions disposes of the tablets of partitions that leave a table, in all its planes. The table is as it was with them.
func (e *editor) discardPartitions(table *Table, partitions []Partition, disposal Disposal) {
	if table.Partitioning == nil && len(partitions) > 0 {
		e.discardRows(table, nil, disposal)
		return
	}
	var entries []*Discarded
	if part := e.discardPart(table, partitions, disposal); part != nil {
		for _, p := range partitions {
			d := *part
			d.BinKey, d.Partitions = BinKey{DroppedPartition, Path{table.ID, p.Name}, ID(p.FirstTablet.InPlane(0))}, []Partition{p}
			entries = append(entries, &d)
		}
	}
	e.shelve(entries)
}

// discardRows disposes of all the partitions that a table had, and of the states that its restarted sequences were in.
func (e *editor) discardRows(table *Table, restarted []*Sequence, disposal Disposal) {
	if d := e.discardPart(table, table.Partitions, disposal); d != nil {
		d.BinKey, d.Partitions = BinKey{DroppedRows, Path{Parent: table.ID}, ID(table.Partitions[0].FirstTablet.InPlane(0))}, table.Partitions
		d.Content = Objects{Tables: []*Table{table.WithPartitions(nil)}, Sequences: restarted}
		d.Content.Tables[0].Temporary = nil // They stay with the table.
		e.shelve([]*Discarded{d})
	}
}

// discardPart frees the tablets of some partitions that are not to be kept. It returns the start of an entry for the others, or nil.
func (e *editor) discardPart(table *Table, partitions []Partition, disposal Disposal) *Discarded {
	c, terms := e.Catalog, table.termsOf(partitions)
	d := &Discarded{At: disposal.At, Database: c.databaseOf(table.ID), Location: c.location(table.ID), Owner: c.OwnerOf(table.ID), Terms: terms}
	isKept := !disposal.Force && d.Database != 0 && len(partitions) > 0
	for _, p := range table.AllPlanes(partitions) {
		if !isKept || !slices.Contains(terms.Planes, p.FirstTablet.Plane()) {
			e.Diff.DroppedTablets = append(e.Diff.DroppedTablets, p)
		}
	}
	if !isKept {
		return nil
	}
	return d
}

// allTablets returns a table's partitions in every plane.
func (t *Table) allTablets() []Partition {
	return t.AllPlanes(slices.Concat(t.Partitions, t.Temporary))
}

// finished returns the table without its temporary partitions, and the indexes that are still being built.
func (t *Table) finished() *Table {
	table := *t
	table.Temporary = nil
	table.Rollups = slices.DeleteFunc(slices.Clone(t.Rollups), func(r Rollup) bool { return r.IsHidden() })
	return &table
}
