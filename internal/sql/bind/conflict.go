package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const excludedName = "excluded"

// onConflict returns nil for a table in which no row can conflict. The proposed rows have all of Table.Columns.
func (in *insertion) onConflict(n *parse.OnConflict, alias parse.Ident) (*OnConflict, error) {
	table := in.table
	if err := checkConflictTarget(table, n); err != nil || table.Model == catalog.Duplicate {
		return nil, pointAt(n, err)
	}
	if in.givesSign() {
		return nil, sqlerr.Unsupported("ON CONFLICT with the delete sign").At(n.Position())
	}
	conflict := &OnConflict{}
	if n.Set == nil {
		return conflict, nil
	}
	both := in.statementScope()
	stored := both.targetSource(table, both.tableColumns(table), alias)
	if stored.name == excludedName {
		return nil, sqlerr.New(sqlerr.AmbiguousAlias, `table reference "%s" is ambiguous`, excludedName).At(n.Position()).
			WithHint("Give the table another name with AS.")
	}
	proposed := both.targetSource(table, both.tableColumns(table), parse.Ident{Text: excludedName})
	both.names, in.refusesSubqueries = namespaceOf(stored, proposed), "ON CONFLICT DO UPDATE"
	updated, err := both.assignments(stored, n.Set, nil)
	if err != nil {
		return nil, err
	}
	for _, position := range table.Key {
		if updated.changes(position) && !expr.Equal(updated.row[position], both.binder.columns.Read(proposed.stored[position])) {
			return nil, sqlerr.Unsupported(`changing the key column "%s" in ON CONFLICT DO UPDATE`, table.Columns[position].Name).At(n.Position())
		}
	}
	if conflict.Lowers, err = in.lowers(updated); err != nil {
		return nil, err
	}
	if n.Where != nil {
		if conflict.Where, err = both.within("WHERE").condition(n.Where, "WHERE"); err != nil {
			return nil, err
		}
	}
	first := stored.stored[0]
	return &OnConflict{Row: allPositional(updated.row, first), Where: positional(conflict.Where, first), Lowers: positional(conflict.Lowers, first)}, nil
}

func checkConflictTarget(table *catalog.Table, n *parse.OnConflict) error {
	if table.MergesOnRead() {
		return sqlerr.Unsupported("ON CONFLICT on %s", mergingTable(table)).
			WithDetail("Only a merge-on-write table looks its keys up as it writes.")
	}
	if name := n.Constraint.Text; name != "" && name != table.PrimaryKey {
		return sqlerr.New(sqlerr.UndefinedObject, `constraint "%s" for table "%s" does not exist`, name, table.Name).At(n.Constraint.Position())
	}
	if n.Columns == nil {
		return nil
	}
	named := make([]bool, len(table.Columns))
	for _, name := range n.Columns {
		position := slices.IndexFunc(table.Columns, func(c catalog.Column) bool { return c.Name == name.Text })
		if position < 0 {
			return sqlerr.New(sqlerr.UndefinedColumn, `column "%s" does not exist`, name.Text).At(name.Position())
		}
		named[position] = true
	}
	if table.Model != catalog.Unique || !slices.Equal(named, marked(table.Key, len(named))) {
		return sqlerr.New(sqlerr.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification")
	}
	return nil
}

// mergingTable says what kind of table it is that merges on read.
func mergingTable(table *catalog.Table) string {
	if table.Model == catalog.Aggregate {
		return "an Aggregate table"
	}
	return "a merge-on-read table"
}
