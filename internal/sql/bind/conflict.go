package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const excludedName = "excluded"

// conflictUpdate is a DO UPDATE whose expressions still have their subqueries, and read columns by their IDs.
type conflictUpdate struct {
	scope
	scan     *logical.Scan
	proposed *source
	updated  updatedRow
	where    expr.Expr
}

// onConflict returns nil for a table in which no row can conflict. The proposed rows have all of Table.Columns.
// A DO UPDATE is left for finishUpdate.
func (in *insertion) onConflict(n *parse.OnConflict, alias parse.Ident) (*OnConflict, error) {
	table := in.table
	if err := in.mayResolve(n); err != nil {
		return nil, err
	}
	if err := checkConflictTarget(table, n); err != nil || table.Model == catalog.Duplicate {
		return nil, pointAt(n, err)
	}
	if in.givesSign() {
		return nil, sqlerr.Unsupported("ON CONFLICT with the delete sign").At(n.Position())
	}
	if n.Set == nil {
		return &OnConflict{}, nil
	}
	return in.doUpdate(n, alias)
}

// mayResolve checks the privileges that the clause takes. Naming the key counts as reading it.
func (in *insertion) mayResolve(n *parse.OnConflict) (err error) {
	if n.Columns != nil || n.Constraint.Text != "" {
		err = in.require(in.table.ID, catalog.Select)
	}
	if n.Set != nil {
		err = cmp.Or(err, in.require(in.table.ID, catalog.Update))
	}
	return err
}

func (in *insertion) doUpdate(n *parse.OnConflict, alias parse.Ident) (*OnConflict, error) {
	table, both := in.table, in.around.inner()
	scan := both.scan(table)
	stored := both.targetSource(table, scan.Columns, alias)
	if stored.name == excludedName {
		return nil, sqlerr.New(sqlerr.AmbiguousAlias, `table reference "%s" is ambiguous`, excludedName).At(n.Position()).
			WithHint("Give the table another name with AS.")
	}
	proposed := both.targetSource(table, both.tableColumns(table), parse.Ident{Text: excludedName})
	both.names = namespaceOf(stored, proposed)
	updated, err := both.assignments(stored, n.Set, nil)
	if err != nil {
		return nil, err
	}
	for position, value := range updated.row {
		switch isKey := slices.Contains(table.Key, position); {
		case expr.Equal(value, both.columns.Read(proposed.stored[position])):
		case !isKey:
			in.updated = append(in.updated, position)
		case updated.changes(position):
			return nil, sqlerr.Unsupported(`changing the key column "%s" in ON CONFLICT DO UPDATE`, table.Columns[position].Name).At(n.Position())
		}
	}
	var where expr.Expr
	if n.Where != nil {
		if where, err = both.within("WHERE").condition(n.Where, "WHERE"); err != nil {
			return nil, err
		}
	}
	in.update = &conflictUpdate{both, scan, proposed, updated, where}
	return &OnConflict{}, nil
}

// finishUpdate fills in a DO UPDATE. The plan is to learn what it makes of the columns at the foreseen positions.
func (in *insertion) finishUpdate(bound *OnConflict, foreseen []int) error {
	u := in.update
	if len(foreseen) > 0 || u.hasSubquery(u.where) || slices.ContainsFunc(u.updated.row, u.hasSubquery) {
		if err := in.hoistUpdate(foreseen); err != nil {
			return err
		}
	}
	lowers, err := in.lowers(u.updated)
	first := u.scan.Columns[0]
	*bound = OnConflict{Row: in.params.allPositional(u.updated.row, first), Where: in.params.positional(u.where, first), Lowers: in.params.positional(lowers, first)}
	bound.Replaces = bound.Where == nil && in.table.Sequence == 0 && takesProposed(in.table, bound.Row)
	return err
}

// takesProposed reports whether an updated row is the proposed one. Without a sequence, a live row's hidden columns are all NULL.
func takesProposed(table *catalog.Table, row []expr.Expr) bool {
	for position, e := range row {
		read, isColumn := e.(*expr.Column)
		column := &table.Columns[position]
		isAlike := column.Hidden() || slices.Contains(table.Key, position) && slices.Contains(exactKinds, column.Type.Kind)
		if !isColumn || read.Index != len(table.Columns)+position && (read.Index != position || !isAlike) {
			return false
		}
	}
	return true
}

// exactKinds are those whose equal values cannot be told apart, as 0 and -0 can.
var exactKinds = []types.Kind{
	types.Bool, types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.LargeInt, types.Decimal,
	types.Text, types.Varchar, types.UUID, types.Bytea, types.Date, types.Timestamp, types.TimestampTZ,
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
