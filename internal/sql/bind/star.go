package bind

import (
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// asStar returns t.* for an expression that is the whole row of t, and otherwise nil.
func (s scope) asStar(node parse.Expr) *parse.Star {
	switch n := node.(type) {
	case *parse.Star:
		return n
	case *parse.ColumnRef:
		if f, err := s.findField(n.Column); len(n.Table) > 0 || f != nil || err != nil {
			return nil
		}
		if source, _ := s.findSource([]string{n.Column}); source != nil && !source.isScalar {
			return &parse.Star{Pos: n.Pos, Table: []string{n.Column}}
		}
	}
	return nil
}

// expandStar returns what *, t.* or (x).* stands for.
func (s scope) expandStar(n *parse.Star) ([]selectItem, error) {
	switch {
	case n.Of != nil:
		return s.members(n.Of, "*")
	case len(n.Table) > 0:
		source, err := s.source(n.Table)
		s.noteQualifier(source, n.Pos, n.Table)
		if err != nil {
			return nil, err
		}
		return s.useFields(source.starred(), n), nil
	case s.names == nil:
		return nil, sqlerr.New(sqlerr.SyntaxError, "SELECT * with no tables specified is not valid")
	default:
		return s.useFields(s.names.starred(), n), nil
	}
}

func (b *binder) useFields(fields []field, at parse.Node) []selectItem {
	items := make([]selectItem, len(fields))
	for i, f := range fields {
		items[i] = selectItem{at, f.name, b.useField(f, at)}
	}
	return items
}

// members returns the fields of a row. The wanted one is for messages.
func (s scope) members(node parse.Expr, wanted string) (items []selectItem, err error) {
	if star := s.asStar(node); star != nil {
		return s.expandStar(star)
	}
	if row, ok := node.(*parse.Row); ok {
		fields, err := s.fields(row)
		return numberedFields(row, fields), err
	}
	var e expr.Expr
	if call, ok := node.(*parse.Call); ok && expr.IsSetFunction(call.Name) {
		if items, err = s.setColumns(call); err != nil || len(items) > 1 {
			return items, err
		}
		e = items[0].value
	} else if e, err = s.scalar(node); err != nil {
		return nil, err
	}
	if e.Type().Kind == types.Record {
		return s.fieldsOf(e, node)
	}
	return nil, sqlerr.New(sqlerr.WrongObjectType, "column notation .%s applied to type %s, which is not a composite type", wanted, e.Type().Name())
}

func (s scope) field(n *parse.Field) (expr.Expr, error) {
	if star := s.asStar(n.Operand); star != nil && star.Of == nil {
		return s.columnRef(&parse.ColumnRef{Pos: n.Pos, Table: star.Table, Column: n.Name})
	}
	items, err := s.members(n.Operand, n.Name)
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		if item.name == n.Name {
			return s.textIfUnknown(item.value)
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedColumn, `could not identify column "%s" in record data type`, n.Name)
}

// wholeRow binds t.* where one value is needed.
func (s scope) wholeRow(n *parse.Star) (expr.Expr, error) {
	if n.Of != nil {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, `row expansion via "*" is not supported here`)
	}
	source, err := s.source(n.Table)
	s.noteQualifier(source, n.Pos, n.Table)
	if err != nil {
		return nil, err
	}
	return s.sourceRow(source, n)
}

func (s scope) sourceRow(source *source, at parse.Node) (expr.Expr, error) {
	if source.isScalar {
		return s.useField(source.fields[0], at), nil
	}
	if source.row == nil {
		row, err := s.record(s.useFields(source.starred(), at))
		if err != nil || !source.nullable {
			return row, err
		}
		// Made beneath the outer join, the row is NULL, and not a row of NULLs, where there is no match.
		s.level = source.level
		source.row = s.columns.Read(s.newColumn(row.Type(), origin{source: source, name: "*"}))
		*source.slot = &logical.Compute{Input: *source.slot, Exprs: []expr.Expr{row}, Columns: []logical.ID{source.row.Index}}
	}
	return s.use(source.row.Index, at), nil
}
