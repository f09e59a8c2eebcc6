package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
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

func addPrimaryKey(old *catalog.Table, key *parse.PrimaryKey) (*Rewrite, error) {
	switch {
	case old.PrimaryKey != "":
		return nil, multiplePrimaryKeys(old, key)
	case len(old.Rollups) > 0:
		return nil, sqlerr.New(sqlerr.DependentObjectsExist, `cannot add a primary key to table "%s", which has rollups or synchronous views`, old.Name).
			At(key.Position()).WithHint("Drop them first.")
	case old.Model != catalog.Duplicate:
		return nil, sqlerr.Unsupported("adding a primary key to a table with %s KEY", keyKeyword(old)).At(key.Position()).
			WithHint("Create a table with the primary key, and fill it by INSERT ... SELECT.")
	}
	rewrite := &Rewrite{Tag: alterTag, Old: old, New: *old, Plan: &plan.Scan{Table: old, Columns: firstPositions(len(old.Columns))}}
	table := &rewrite.New
	// The rows need no test against the checks, which the edit keeps.
	table.Columns, table.Checks = slices.Clone(old.Columns), nil
	if err := definePrimaryKey(table, key); err != nil {
		return nil, err
	}
	for _, position := range table.PartitionColumns() {
		if err := checkPartitionColumn(table, table.Partitioning.Kind, position, key); err != nil {
			return nil, err
		}
	}
	table.Columns = append(table.Columns, catalog.HiddenColumns()...)
	table.Version++
	// The properties are set anew, one by one, to find any that a unique key rules out.
	table.Compaction = catalog.DefaultCompaction()
	for _, property := range old.Tunings() {
		if err := table.Tune(property); err != nil {
			return nil, sqlerr.New(sqlerr.InvalidTableDefinition, `a table with the property "%s" = "%s" cannot have a primary key`,
				property.Name, property.Value).WithDetail("%s", err.Detail).WithHint("Set the property to its default first.")
		}
	}
	rewrite.Notices = redistribute(table, len(old.Key) > 0)
	return rewrite, nil
}

// redistribute keeps what it can of a table's distribution, now that rows of equal key must meet in one tablet.
func redistribute(table *catalog.Table, hadKey bool) (notices []sqlerr.Notice) {
	outsideKey := slices.ContainsFunc(table.HashedOn, func(position int) bool { return !slices.Contains(table.Key, position) })
	switch {
	case !hadKey && len(table.HashedOn) == 0 && table.Partitioning == nil && table.Buckets() == 1:
		table.HashedOn, table.Partitions = slices.Clone(table.Key), []catalog.Partition{{Name: table.Name, Buckets: defaultBuckets}}
	case outsideKey || len(table.HashedOn) == 0:
		table.HashedOn = slices.Clone(table.Key)
		notices = append(notices, sqlerr.Noticef(sqlerr.Success, `relation "%s" is now distributed by its primary key`, table.Name))
	}
	return notices
}
