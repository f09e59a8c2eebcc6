package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/exact"
)

// FindByKey is a parse.Find whose rows have the whole key of a table that merges on write.
type FindByKey struct {
	Columns []Column
	// Keys has the columns of Scan.Table.Key.
	Keys *vector.Batch
	// Lookups of those take the place of Scan, which is Match's input.
	Scan  *plan.Scan
	Match *plan.Match
}

func (*FindByKey) statement() {}

// namedRows is a parse.Matching that has been resolved. Its scan's leading columns are the named ones.
type namedRows struct {
	rows  *vector.Batch
	scan  *plan.Scan
	match *plan.Match
}

func (b *binder) nameRows(table *catalog.Table, m parse.Matching) (namedRows, error) {
	positions, err := columnPositions(table.Visible(), m.Columns, `of relation "`+table.Name+`"`)
	if err = cmp.Or(b.require(table.ID, catalog.Select), err); err != nil {
		return namedRows{}, unplaced(err)
	}
	scan := &plan.Scan{Table: table, Columns: slices.Clip(positions)}
	if !slices.Equal(m.Rows.Types(), scan.Types()) {
		return namedRows{}, sqlerr.New(sqlerr.DatatypeMismatch, `the rows to find in relation "%s" have the types %v, and not %v`, table.Name, m.Rows.Types(), scan.Types())
	}
	return namedRows{m.Rows, scan, &plan.Match{Input: scan, Rows: exact.NewSet(m.Rows)}}, nil
}

// yield adds the column at a position to the result.
func (n namedRows) yield(position int) {
	at := slices.Index(n.scan.Columns, position)
	if at < 0 {
		at, n.scan.Columns = len(n.scan.Columns), append(n.scan.Columns, position)
	}
	n.match.Columns = append(n.match.Columns, at)
}

// search returns a plan that reads as little of the table as the rows allow, and stops once it has found all.
func (n namedRows) search() plan.Node {
	for i, v := range n.rows.Columns {
		n.scan.Conditions = append(n.scan.Conditions, exact.Conditions(v, n.scan.Columns[i])...)
	}
	return &plan.Limit{Input: n.match, Count: int64(n.rows.Len)}
}

// keys returns nil unless the rows can be looked up.
func (n namedRows) keys() *vector.Batch {
	var places []int
	for _, position := range n.scan.Table.Key {
		places = append(places, slices.Index(n.scan.Columns[:len(n.rows.Columns)], position))
	}
	if !n.scan.Table.MergeOnWrite || slices.Contains(places, -1) {
		return nil
	}
	return n.rows.Project(places)
}

func (b *binder) bindRemove(s *parse.Remove) (*Modify, error) {
	table, err := b.resolveTarget(s.Table, catalog.Delete)
	if err != nil {
		return nil, err
	} else if table.Model != catalog.Duplicate {
		return nil, sqlerr.New(sqlerr.WrongObjectType, `rows cannot be removed by their values from relation "%s", which is no Duplicate table`, table.Name)
	}
	named, err := b.nameRows(table, s.Matching)
	if err != nil {
		return nil, err
	}
	bound := &Modify{Tag: "DELETE", Table: table}
	for i, position := range table.RowID() {
		named.yield(position)
		bound.RowID = append(bound.RowID, &expr.Column{Index: 1 + i, T: table.Column(position).Type})
	}
	bound.Plan = named.search()
	bound.Checks, err = b.bindChecks(table)
	return bound, err
}

func (b *binder) bindFind(s *parse.Find) (Statement, error) {
	table, err := b.resolveTableFor(s.Table, catalog.Select)
	if err != nil {
		return nil, err
	}
	named, err := b.nameRows(table, s.Matching)
	if err != nil {
		return nil, err
	}
	columns := []Column{{Name: "number", Type: types.Of(types.BigInt)}}
	for _, name := range s.Wanted {
		position, err := columnPosition(table, name)
		if err != nil {
			return nil, unplaced(err)
		}
		named.yield(position)
		columns = append(columns, Column{Name: name.Text, Type: table.Columns[position].Type})
	}
	if keys := named.keys(); keys != nil {
		return &FindByKey{Columns: columns, Keys: keys, Scan: named.scan, Match: named.match}, nil
	}
	return &Query{Plan: named.search(), Columns: columns, Tag: "SELECT"}, nil
}
