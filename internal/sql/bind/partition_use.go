package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// chosen returns the partitions that a clause names, each once and in its order.
func chosen(table *catalog.Table, choice *parse.PartitionChoice) (partitions []catalog.Partition, _ error) {
	among, missing := table, table.NoPartitionNamed
	if choice.Temporary && table.Partitioning == nil {
		return nil, table.NotPartitioned().At(choice.Position())
	} else if choice.Temporary {
		among, missing = table.Only(table.Temporary), table.NoTemporaryNamed
	}
	seen := map[*catalog.Partition]bool{}
	for _, name := range choice.Names {
		switch p := among.PartitionNamed(name.Text); {
		case p == nil:
			return nil, missing(name.Text).At(name.Position())
		case seen[p]:
			return nil, sqlerr.New(sqlerr.DuplicateObject, "partition %q is named more than once", p.Name).At(name.Position())
		default:
			partitions, seen[p] = append(partitions, *p), true
		}
	}
	return partitions, nil
}

// narrowed returns the table with only the partitions that a clause names, which may be nil.
func narrowed(table *catalog.Table, choice *parse.PartitionChoice) (*catalog.Table, error) {
	if choice == nil || choice.Names == nil {
		return table, nil
	}
	partitions, err := chosen(table, choice)
	if err != nil {
		return nil, err
	}
	return table.Only(partitions), nil
}

// narrowedRelation is narrowed for a name in FROM.
func (s scope) narrowedRelation(named relation, n *parse.TableRef) (_ relation, err error) {
	switch {
	case n.Partitions == nil:
	case named.table == nil:
		err = hasNoPartitions(n)
	case s.views.references != nil:
		// A partition may be dropped or renamed at any time, and by no statement.
		err = sqlerr.Unsupported("naming partitions in a view").At(n.Partitions.Position()).WithHint("Test the partition columns.")
	default:
		named.table, err = narrowed(named.table, n.Partitions)
	}
	return named, err
}

func hasNoPartitions(n *parse.TableRef) error {
	return sqlerr.New(sqlerr.WrongObjectType, `"%s" is not a table, and has no partitions`, n.Name).At(n.Partitions.Position())
}

// Overwrite puts the rows of an Insert, which has no OnConflict and no Returning, in place of those in its table's partitions.
type Overwrite struct {
	Tag string
	Insert
	// OnlyWritten spares the partitions that get no row.
	OnlyWritten bool
	// Before and After commit with it.
	Before, After []catalog.Edit
}

func (b *binder) bindOverwrite(n *parse.Insert) (*Overwrite, error) {
	switch {
	case n.OnConflict != nil:
		return nil, sqlerr.Unsupported("INSERT OVERWRITE with ON CONFLICT").At(n.OnConflict.Position())
	case n.Returning != nil:
		return nil, sqlerr.Unsupported("INSERT OVERWRITE with RETURNING").At(n.Position())
	case n.Partitions != nil && n.Partitions.Temporary:
		return nil, sqlerr.Unsupported("INSERT OVERWRITE of a temporary partition").At(n.Partitions.Position())
	}
	insert, err := b.bindInsert(n)
	if err != nil {
		return nil, err
	}
	overwrite := &Overwrite{Tag: "INSERT 0", Insert: *insert, OnlyWritten: n.Partitions != nil && n.Partitions.Names == nil}
	if err := b.require(insert.Table.ID, catalog.Delete|catalog.Truncate); err != nil {
		return nil, err
	}
	return overwrite, b.whenInformed(func() error {
		overwrite.Plan = insert.Plan
		return nil
	})
}
