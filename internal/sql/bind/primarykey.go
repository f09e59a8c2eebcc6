package bind

import (
	"cmp"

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
