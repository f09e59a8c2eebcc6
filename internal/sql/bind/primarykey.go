package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// definePrimaryKey makes a table merge on write, and its key columns NOT NULL.
func definePrimaryKey(table *catalog.Table, key *parse.PrimaryKey) (err error) {
	if err := checkNameLength(key.Name.Text, key.Name); err != nil {
		return err
	}
	if table.Key, err = columnPositions(table.Columns, key.Columns, "named in key"); err != nil {
		return err
	}
	table.Model, table.MergeOnWrite, table.PrimaryKey = catalog.Unique, true, cmp.Or(key.Name.Text, table.KeyName())
	for i, position := range table.Key {
		column := &table.Columns[position]
		if column.NotNull = true; column.Type.Class() == types.Floating {
			return floatInKey(key.Columns[i], table, column)
		}
		if !column.Type.IsPlain() {
			return notPlain(key.Columns[i], column, "be in a key")
		}
	}
	return nil
}

func multiplePrimaryKeys(table *catalog.Table, at parse.Node) *sqlerr.Error {
	return invalidDefinition(at, `multiple primary keys for table "%s" are not allowed`, table.Name)
}

func (a *alteration) addPrimaryKey(key *parse.PrimaryKey) error {
	old := a.table
	switch {
	case old.PrimaryKey != "":
		return multiplePrimaryKeys(old, key)
	case len(old.Rollups) > 0:
		return sqlerr.New(sqlerr.DependentObjectsExist, `cannot add a primary key to table "%s", which has rollups or synchronous views`, old.Name).
			At(key.Position()).WithHint("Drop them first.")
	case old.Model != catalog.Duplicate:
		return sqlerr.Unsupported("adding a primary key to a table with %s KEY", keyKeyword(old)).At(key.Position()).
			WithHint("Create a table with the primary key, and fill it by INSERT ... SELECT.")
	}
	table := new(*old)
	table.Columns = slices.Clone(old.Columns)
	if err := definePrimaryKey(table, key); err != nil {
		return err
	}
	for _, position := range table.PartitionColumns() {
		if err := checkPartitionColumn(table, table.Partitioning.Kind, position, key); err != nil {
			return err
		}
	}
	// The distribution stays if it can, now that rows of equal key must meet in one tablet.
	keyIDs := columnIDs(table, table.Key)
	edit := catalog.AddPrimaryKey{Table: old.ID, Name: table.PrimaryKey, Key: keyIDs, HashedOn: keyIDs}
	switch {
	case len(old.Key)+len(old.HashedOn) == 0 && old.Partitioning == nil && old.Buckets() == 1:
		edit.Buckets = defaultBuckets
	case len(old.HashedOn) > 0 && !slices.ContainsFunc(old.HashedOn, func(position int) bool { return !slices.Contains(table.Key, position) }):
		edit.HashedOn = columnIDs(old, old.HashedOn)
	case len(old.HashedOn) > 0 || a.stored.PrimaryKey == "":
		a.Notices = append(a.Notices, sqlerr.Noticef(sqlerr.Success, `relation "%s" is now distributed by its primary key`, old.Name))
	}
	a.method = byCopy
	return a.edit(edit)
}

func (a *alteration) dropPrimaryKey(cascade bool) error {
	a.method = byCopy
	return a.edit(catalog.DropPrimaryKey{Table: a.table.ID, Cascade: cascade})
}
