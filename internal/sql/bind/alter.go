package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const alterTag = "ALTER TABLE"

func (b *binder) bindAlterTable(s *parse.AlterTable) (Statement, error) {
	table, err := b.resolveTable(s.Table)
	switch {
	case s.IfExists && sqlerr.Is(err, sqlerr.UndefinedTable):
		return &Define{Tag: alterTag, Notices: []sqlerr.Notice{sqlerr.Noticef(sqlerr.Success, "%s, skipping", err)}}, nil
	case err != nil:
		return nil, err
	case s.AddPrimaryKey != nil:
		return addPrimaryKey(table, s.AddPrimaryKey)
	default:
		return setProperties(table, s.Set)
	}
}

func setProperties(table *catalog.Table, written []parse.Property) (*Define, error) {
	properties, notices, err := effectiveProperties(written, isTableProperty)
	if err != nil {
		return nil, err
	}
	edit, trial := catalog.AlterTable{ID: table.ID}, *table
	for _, p := range properties {
		if !catalog.IsTuning(p.Name) {
			return nil, sqlerr.Unsupported(`changing the property "%s"`, p.Name).At(p.Position())
		}
		if err := trial.Tune(p.Property); err != nil {
			return nil, err.At(p.Position())
		}
		edit.Set = append(edit.Set, p.Property)
	}
	return &Define{Tag: alterTag, Edits: []catalog.Edit{edit}, Notices: notices}, nil
}

func addPrimaryKey(old *catalog.Table, key *parse.PrimaryKey) (*Rewrite, error) {
	switch {
	case old.PrimaryKey != "":
		return nil, multiplePrimaryKeys(old, key)
	case old.Model != catalog.Duplicate:
		return nil, sqlerr.Unsupported("adding a primary key to a table with %s KEY", keyKeyword(old)).At(key.Position()).
			WithHint("Create a table with the primary key, and fill it by INSERT ... SELECT.")
	}
	rewrite := &Rewrite{Tag: alterTag, Old: old, New: *old, Plan: &plan.Scan{Table: old, Columns: firstPositions(len(old.Columns))}}
	table := &rewrite.New
	table.Columns = slices.Clone(old.Columns)
	if err := definePrimaryKey(table, key); err != nil {
		return nil, err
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
	partition := catalog.Partition{Name: table.Partitions[0].Name, Buckets: table.Partitions[0].Buckets}
	outsideKey := slices.ContainsFunc(table.HashedOn, func(position int) bool { return !slices.Contains(table.Key, position) })
	switch {
	case !hadKey && len(table.HashedOn) == 0 && partition.Buckets == 1:
		table.HashedOn, partition.Buckets = slices.Clone(table.Key), defaultBuckets
	case outsideKey || len(table.HashedOn) == 0:
		table.HashedOn = slices.Clone(table.Key)
		notices = append(notices, sqlerr.Noticef(sqlerr.Success, `relation "%s" is now distributed by its primary key`, table.Name))
	}
	table.Partitions = []catalog.Partition{partition}
	return notices
}

func (b *binder) bindCompact(s *parse.Compact) (*Compact, error) {
	table, err := b.resolveTableFor(s.Table, catalog.Maintain)
	if err != nil {
		return nil, err
	}
	// A table has one partition, so naming it leaves nothing out.
	for _, name := range s.Partitions {
		if name.Text != table.Partitions[0].Name {
			return nil, sqlerr.New(sqlerr.UndefinedObject, `partition "%s" of relation "%s" does not exist`, name.Text, table.Name).At(name.Position())
		}
	}
	return &Compact{Table: table, Kind: s.Kind}, nil
}
