package catalog

import (
	"cmp"
	"slices"
)

// Purpose is what a Rollup is for.
type Purpose string

const (
	ForRollup Purpose = "rollup"
	ForView   Purpose = "view"
	// ForRewrite is the table's next base. It is only ever hidden.
	ForRewrite Purpose = "rewrite"
)

// Rollup is a further index of a table: the same rows in another shape, in tablets parallel to the base's.
// Every write to the table commits with its rows for each rollup.
//
// Rows combine only within a tablet. So an Aggregate rollup may hold a key once in each, and its reader must group again.
type Rollup struct {
	ID      ID
	Name    string `json:",omitzero"`
	Purpose Purpose
	Plane   Plane
	// Builder is the writer that is building the rollup, which is hidden until then. It is 0 in a visible one.
	Builder uint64 `json:",omitzero"`

	// Columns are given without hidden ones, and for a rollup or a view without ids. Those of a rewrite are all the next base's.
	Columns []Column
	// Model is Unique if and only if the base's is, and Key then has all the base's key columns.
	Model Model
	Key   []int `json:",omitzero"`
	// Sources has for each declared column an expression over the base's row, which is cast to the column's type.
	// That of an aggregate is its argument: COUNT is a SUM of 0 or 1.
	Sources []Text
	// Where, unless zero, picks the base's rows. Outside a Duplicate table it reads only key columns.
	Where Text `json:",omitzero"`
	// Checks are those that a rewrite's rows must be tested against. Tightened, unless 0, is the next base's.
	Checks    []Check `json:",omitzero"`
	Tightened uint32  `json:",omitzero"`
}

// IsHidden reports whether the rollup is still being built. Writers keep it up, and no query may read it.
func (r *Rollup) IsHidden() bool { return r.Builder != 0 }

// Needs reports whether the rollup is computed from a column of the base.
func (r *Rollup) Needs(column ColumnID) bool {
	mentions := func(text Text) bool { return slices.Contains(text.Columns(), column) }
	return mentions(r.Where) || slices.ContainsFunc(r.Sources, mentions)
}

// SoleColumn returns the column whose name is all the text, or 0.
func (t Text) SoleColumn() ColumnID {
	if len(t.Mentions) == 1 && t.Mentions[0].Start == 0 && t.Mentions[0].End == len(t.SQL) {
		return t.Mentions[0].Column
	}
	return 0
}

// RollupNamed returns a visible rollup or view of the table, or nil.
func (t *Table) RollupNamed(name string) *Rollup {
	return t.findRollup(func(r *Rollup) bool { return r.Name == name && !r.IsHidden() })
}

// RollupByID returns a rollup, which may be hidden, or nil.
func (t *Table) RollupByID(id ID) *Rollup {
	return t.findRollup(func(r *Rollup) bool { return r.ID == id })
}

// Building returns a hidden rollup, or nil. All of a table's have the same Builder.
func (t *Table) Building() *Rollup { return t.findRollup((*Rollup).IsHidden) }

func (t *Table) findRollup(matches func(*Rollup) bool) *Rollup {
	for i := range t.Rollups {
		if matches(&t.Rollups[i]) {
			return &t.Rollups[i]
		}
	}
	return nil
}

// NewestPlane returns the greatest in use. What was bound to this table writes every index up to that one that still exists.
func (t *Table) NewestPlane() Plane {
	if n := len(t.Rollups); n > 0 {
		return max(t.Plane, t.Rollups[n-1].Plane)
	}
	return t.Plane
}

// AllPlanes returns some of the base's partitions, and then the same ones of each rollup, hidden ones too.
func (t *Table) AllPlanes(partitions []Partition) []Partition {
	all := slices.Clip(partitions)
	for i := range t.Rollups {
		all = append(all, inPlane(partitions, t.Rollups[i].Plane)...)
	}
	return all
}

func inPlane(partitions []Partition, plane Plane) []Partition {
	moved := make([]Partition, len(partitions))
	for i, p := range partitions {
		moved[i] = p.InPlane(plane)
	}
	return moved
}

// Root returns the id under which the catalog has the table, or the table that this is an index of.
func (t *Table) Root() ID { return cmp.Or(t.Base, t.ID) }

// indexTables are the rollups of one table as tables, in order.
type indexTables struct {
	of     *Table
	tables []*Table
}

// deriveIndexes is for a table that no one else sees yet.
func (t *Table) deriveIndexes() {
	if t.indexTables.of == t || t.indexTables.of == nil && len(t.Rollups) == 0 {
		return
	}
	if t.indexTables = (indexTables{}); len(t.Rollups) > 0 {
		t.indexTables = indexTables{t, t.IndexTables()}
	}
}

// IndexTables returns the Index of each rollup, hidden ones too.
func (t *Table) IndexTables() (tables []*Table) {
	if t.indexTables.of == t {
		return t.indexTables.tables
	}
	for i := range t.Rollups {
		tables = append(tables, t.derive(&t.Rollups[i]))
	}
	return tables
}

// Index returns one of the table's rollups as a table, which tablets, the compactor and scans use as any other.
// It has the base's name. It is partitioned and hashed as the base is, if it has those columns.
func (t *Table) Index(rollup *Rollup) *Table { return t.InPlane(rollup.Plane) }

// InPlane returns the table itself or the Index that has a plane, or nil.
func (t *Table) InPlane(plane Plane) *Table {
	if plane == t.Plane {
		return t
	}
	switch at := slices.IndexFunc(t.Rollups, func(r Rollup) bool { return r.Plane == plane }); {
	case at < 0:
		return nil
	case t.indexTables.of == t:
		return t.indexTables.tables[at]
	default:
		return t.derive(&t.Rollups[at])
	}
}

// Holder returns the table or the Index that now has a tablet which was once the given one's, or nil.
func (c *Catalog) Holder(was *Table, tablet TabletID) *Table {
	if table := c.tables[was.Root()]; table != nil && table.Holds(tablet.InPlane(table.Plane)) {
		return table.InPlane(tablet.Plane())
	}
	return nil
}

func (t *Table) derive(r *Rollup) *Table {
	index := *t
	index.ID, index.Base, index.Rollup, index.Rollups, index.indexTables = r.ID, t.ID, r, nil, indexTables{}
	index.Dropped, index.HasParts = nil, r.Purpose != ForRewrite && t.Groups(r)
	index.reshape(t, r)
	// A merge could drop a delete sign or a predicate before the rows that it is about have been converted.
	index.DisableAutoCompaction = t.DisableAutoCompaction || r.IsHidden()
	index.Tightened = max(t.Tightened, r.Tightened)
	if index.Checks = r.Checks; r.Purpose != ForRewrite {
		index.Version, index.Indexes, index.Filters, index.PrimaryKey = 1, nil, nil, ""
	}
	index.deriveLookup()
	return &index
}

// reshape gives a copy of a table the columns, the order and the tablets of one of its rollups.
func (t *Table) reshape(base *Table, r *Rollup) {
	t.Version, t.Columns, t.Model, t.Key = base.Version+1, r.Columns, r.Model, r.Key
	t.Plane, t.Partitions, t.HashedOn = r.Plane, inPlane(base.Partitions, r.Plane), nil
	if base.Temporary != nil {
		t.Temporary = inPlane(base.Temporary, r.Plane)
	}
	lacks := func(id ColumnID) bool { return t.Position(id) < 0 }
	hashedOn := base.HashedOn
	if len(hashedOn) == 0 && base.Model != Duplicate {
		hashedOn = base.Key
	}
	for _, position := range hashedOn {
		t.HashedOn = append(t.HashedOn, t.Position(base.Columns[position].ID))
	}
	if slices.Contains(t.HashedOn, -1) || len(base.HashedOn) == 0 && slices.Equal(t.HashedOn, t.Key) && r.Purpose == ForRewrite {
		t.HashedOn = nil
	}
	if base.Partitioning != nil && slices.ContainsFunc(base.Partitioning.Columns, lacks) {
		t.Partitioning = nil
	}
	if base.Sequence != 0 && lacks(base.Sequence) {
		t.Sequence = SequenceID
	}
}

// shaped returns a new rollup or view of a table with all its columns. One that copies a
// column of the base takes its id, by which the base's partitions and buckets are pruned.
func (r Rollup) shaped(base *Table) Rollup {
	if r.Purpose == ForRewrite {
		return r
	}
	next := firstDeclaredID
	for _, column := range base.Columns {
		next = max(next, column.ID+1)
	}
	given := r.Columns
	r.Columns = nil
	for i, column := range given {
		column.ID = r.Sources[i].SoleColumn()
		at := base.Position(column.ID)
		if at < 0 || column.Aggregation != "" || column.Type != base.Columns[at].Type ||
			slices.ContainsFunc(r.Columns, func(c Column) bool { return c.ID == column.ID }) {
			column.ID, next = next, next+1
		}
		// The base tests its constraints, and may lose them.
		r.Columns = append(r.Columns, Column{ID: column.ID, Name: column.Name, Type: column.Type, Aggregation: column.Aggregation,
			Variant: at >= 0 && column.Type == base.Columns[at].Type && base.Columns[at].Variant})
	}
	if r.Model == Unique {
		r.Columns = append(r.Columns, HiddenColumns()...)
	}
	if base.Sequence != 0 {
		r.Columns[slices.IndexFunc(r.Columns, func(c Column) bool { return c.ID == SequenceID })].Type = base.Columns[base.Position(base.Sequence)].Type
	}
	return r
}

// WithIndexes returns tables, each followed by the Index of each of its visible rollups.
func WithIndexes(tables ...*Table) (all []*Table) {
	for _, table := range tables {
		all = append(append(all, table), table.IndexTables()...)
	}
	return slices.DeleteFunc(all, (*Table).IsHidden)
}

// TablesWithRollups returns those that have any, hidden or not, oldest first.
func (c *Catalog) TablesWithRollups() []*Table {
	return matching(c.tables, func(t *Table) bool { return len(t.Rollups) > 0 })
}
