package bind

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// maxValuesTextBytes keeps a column of VALUES, which a long default can swell, far from where its offsets would wrap.
const maxValuesTextBytes = 1 << 30

// source is what FROM yields, under the names by which a query knows it.
type source struct {
	node    plan.Node
	name    string
	columns []Column
	// table or view is set if the source is one.
	table   *catalog.Table
	view    plan.SystemView
	aliased bool
	// showsHidden makes * list a table's hidden columns, which can always be named.
	showsHidden bool
	// offset is where the columns begin in the input of an expression.
	offset int
	// positions says where in the statement each reference to a column stands.
	positions map[*expr.Column]int
}

func (b *binder) bindSource(from parse.Relation) (*source, error) {
	switch n := from.(type) {
	case nil:
		return &source{node: &plan.Values{Rows: &vector.Batch{Len: 1}}}, nil
	case *parse.TableRef:
		return b.tableSource(n)
	case *parse.Subquery:
		query, err := b.bindQuery(n.Query)
		if err != nil {
			return nil, err
		}
		s := &source{node: query.Plan, name: "unnamed_subquery", columns: query.Columns}
		return s, s.rename(n.Alias)
	case *parse.Values:
		return b.valuesSource(n)
	default:
		return nil, sqlerr.Unsupported("%s", fmt.Sprintf("%T", from))
	}
}

func (b *binder) tableSource(n *parse.TableRef) (*source, error) {
	table, view, err := b.resolveRelation(n.Name)
	if err != nil {
		return nil, err
	}
	if table == nil {
		s := &source{node: &plan.SystemScan{View: view}, name: n.Name.Last(), columns: resultColumns(view.Columns()), view: view}
		return s, s.rename(n.Alias)
	}
	s := rowSource(table, n.Name.Last())
	s.showsHidden = b.env.Settings.ShowHidden() && table.Model == catalog.Unique
	s.node = &plan.Scan{Table: table, Columns: firstPositions(len(s.columns)), ShowDeleted: s.showsHidden}
	return s, s.rename(n.Alias)
}

// rowSource has all of a table's columns, and no node.
func rowSource(table *catalog.Table, name string) *source {
	return &source{name: name, columns: resultColumns(nameableColumns(table)), table: table}
}

// targetSource is the rowSource of the table that a statement changes. The alias is optional.
func targetSource(table *catalog.Table, alias parse.Ident) *source {
	s := rowSource(table, cmp.Or(alias.Text, table.Name))
	s.aliased = alias.Text != ""
	return s
}

func resultColumns(columns []catalog.Column) []Column {
	out := make([]Column, len(columns))
	for i, column := range columns {
		out[i] = Column{Name: column.Name, Type: column.Type}
	}
	return out
}

func firstPositions(count int) []int {
	positions := make([]int, count)
	for i := range positions {
		positions[i] = i
	}
	return positions
}

func (b *binder) valuesSource(n *parse.Values) (*source, error) {
	rows, cells := &vector.Batch{Len: len(n.Rows)}, make([]parse.Expr, len(n.Rows))
	s := &source{node: &plan.Values{Rows: rows}, name: "*VALUES*"}
	for i := range n.Rows[0] {
		for j, row := range n.Rows {
			cells[j] = row[i]
		}
		exprs, err := b.constantScope("VALUES").unified("VALUES", cells)
		if err != nil {
			return nil, err
		}
		column := vector.New(exprs[0].Type())
		for _, e := range exprs {
			if err := b.appendCell(column, e); err != nil {
				return nil, err
			}
		}
		rows.Columns = append(rows.Columns, column)
		s.columns = append(s.columns, Column{Name: "column" + strconv.Itoa(i+1), Type: column.Type})
	}
	return s, nil
}

// appendCell adds the value of a constant expression to a column of VALUES.
func (b *binder) appendCell(column *vector.Vector, e expr.Expr) error {
	value, err := b.params.evaluate(e)
	if err != nil {
		return err
	}
	if len(column.Bytes)+len(value.Text) > maxValuesTextBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a column of VALUES exceeds %d GiB", maxValuesTextBytes>>30)
	}
	column.Append(value)
	return nil
}

func (s *source) rename(alias parse.Alias) error {
	if alias.Text == "" {
		return nil
	}
	starred := s.starred()
	if len(alias.Columns) > len(starred) {
		return sqlerr.New(sqlerr.InvalidColumnReference, `table "%s" has %d columns available but %d columns specified`,
			alias.Text, len(starred), len(alias.Columns)).At(alias.Position())
	}
	s.name, s.aliased = alias.Text, true
	for i, name := range alias.Columns {
		s.columns[starred[i]].Name = name.Text
	}
	return nil
}

// starred returns the columns that * stands for.
func (s *source) starred() []int {
	if s.table == nil {
		return firstPositions(len(s.columns))
	}
	return listedColumns(s.table, s.showsHidden)
}

// column reads a column as the input holds it.
func (s *source) column(i int) *expr.Column {
	if s.table != nil {
		return &expr.Column{Index: s.offset + i, T: s.table.Columns[i].Type}
	}
	return &expr.Column{Index: s.offset + i, T: s.columns[i].Type}
}

// row reads every column as the input holds it.
func (s *source) row() []expr.Expr {
	row := make([]expr.Expr, len(s.columns))
	for i := range row {
		row[i] = s.column(i)
	}
	return row
}

// reference returns a use of a column at a position in the statement.
func (s *source) reference(column, position int) expr.Expr {
	var id catalog.ColumnID
	if s.table != nil {
		id = s.table.Columns[column].ID
	}
	if id == catalog.SequenceID {
		column = s.table.Position(s.table.Sequence)
	}
	e := s.column(column)
	if s.positions == nil {
		s.positions = map[*expr.Column]int{}
	}
	s.positions[e] = position
	if id == catalog.DeleteSignID {
		return expr.Coalesce([]expr.Expr{e, &expr.Const{Value: types.IntValue(0), T: e.T}})
	}
	return e
}

func (s *source) hasColumn(name string) bool {
	return slices.ContainsFunc(s.columns, func(c Column) bool { return c.Name == name })
}

// checkQualifier refuses a qualifier that does not name the source.
func (s scope) checkQualifier(parts []string) error {
	if len(parts) == 0 {
		return nil
	}
	name := parts[len(parts)-1]
	matches := name == s.from.name
	if matches && len(parts) > 1 {
		table, view, err := s.resolveRelation(parse.Name{Parts: parts})
		matches = err == nil && !s.from.aliased && table == s.from.table && view == s.from.view
	}
	switch {
	case matches:
		return nil
	case s.from.aliased && s.from.table != nil && s.from.table.Name == name:
		return sqlerr.New(sqlerr.UndefinedTable, `invalid reference to FROM-clause entry for table "%s"`, name).
			WithHint(`Use its alias "%s".`, s.from.name)
	default:
		return sqlerr.New(sqlerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, name)
	}
}

func (s scope) columnRef(n *parse.ColumnRef) (expr.Expr, error) {
	if s.clause == defaultClause {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot use column reference in DEFAULT expression")
	}
	if s.excluded != nil && slices.Equal(n.Table, []string{excludedName}) {
		s.from, s.excluded = s.excluded, nil
	}
	if err := s.checkQualifier(n.Table); err != nil {
		return nil, err
	}
	named := func(c Column) bool { return c.Name == n.Column }
	if i := slices.IndexFunc(s.from.columns, named); i >= 0 {
		if slices.ContainsFunc(s.from.columns[i+1:], named) || s.excluded != nil && len(n.Table) == 0 {
			return nil, sqlerr.New(sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, n.Column)
		}
		return s.from.reference(i, n.Position()), nil
	}
	if len(n.Table) > 0 {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %s.%s does not exist", s.from.name, n.Column)
	}
	return nil, sqlerr.New(sqlerr.UndefinedColumn, `column "%s" does not exist`, n.Column)
}

func (s scope) asStar(parse.Expr) *parse.Star { return nil }
func (s scope) wholeRow(*parse.Star) (expr.Expr, error) {
	return nil, sqlerr.Unsupported("a whole row")
}
func (s scope) field(*parse.Field) (expr.Expr, error) {
	return nil, sqlerr.Unsupported("field selection")
}
func (s scope) nested(*parse.Nested) (expr.Expr, error)                 { return nil, sqlerr.Unsupported("a subquery") }
func (s scope) quantifiedSubquery(*parse.Quantified) (expr.Expr, error) { return s.nested(nil) }
func (s scope) rowSubquery(string, parse.Expr, *parse.Nested) (expr.Expr, error) {
	return s.nested(nil)
}
