package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/spell"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/zone"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Mirror says what a table's rows become in one of its indexes. Its expressions read the table's columns by position.
type Mirror struct {
	Index *catalog.Table
	// Row has the index's declared columns. Where, unless nil, picks the rows that have one.
	Row   []expr.Expr
	Where expr.Expr
	// Broken is as in Checks, for those of the index. It reads the index's columns.
	Broken []expr.Expr
}

func (b *binder) bindMirrors(table *catalog.Table, indexes []*catalog.Table) (mirrors []Mirror, err error) {
	for _, index := range indexes {
		m := Mirror{Index: index, Row: make([]expr.Expr, len(index.Rollup.Sources))}
		for i, source := range index.Rollup.Sources {
			if m.Row[i], err = b.mirrored(table, source, index.Columns[i].Type); err != nil {
				return nil, err
			}
			if _, isCopy := m.Row[i].(*expr.Column); !isCopy && table.Model == catalog.Unique && !isIdentifying(index, i) {
				m.Row[i] = unlessDeleted(table, m.Row[i])
			}
		}
		if where := index.Rollup.Where; !where.IsZero() {
			if m.Where, err = b.mirrored(table, where, types.Of(types.Bool)); err != nil {
				return nil, err
			}
		}
		m.Broken = make([]expr.Expr, len(index.Checks))
		for i, check := range index.Checks {
			if m.Broken[i], err = b.breaks(index, check); err != nil {
				return nil, err
			}
		}
		mirrors = append(mirrors, m)
	}
	return mirrors, nil
}

// mirrored is overRow for a value that an index stores. The zero text is NULL.
func (b *binder) mirrored(table *catalog.Table, text catalog.Text, to types.Type) (expr.Expr, error) {
	if text.IsZero() {
		return expr.Null(to), nil
	}
	e, err := b.overRow(table, text)
	if err == nil && e.Type() != to {
		e, err = b.inZoneOf(text).build.Cast(e, to, expr.Assignment)
	}
	if err != nil {
		return nil, unplaced(err)
	}
	return e, nil
}

// overRow binds an index's expression, which then reads the table's columns by position.
func (b *binder) overRow(table *catalog.Table, text catalog.Text) (expr.Expr, error) {
	if at := table.Position(text.SoleColumn()); at >= 0 {
		return &expr.Column{Index: at, T: table.Columns[at].Type}, nil
	}
	node, err := parse.ParseExpr(spell.Speller{Catalog: b.env.Catalog}.Expr(table, text))
	if err != nil {
		return nil, err
	}
	inner := b.inZoneOf(text)
	inner.refusesSubqueries = "a rollup"
	return inner.rowScope(table).scalar(node)
}

// inZoneOf returns a binder that computes in a text's own time zone, constants too, so that it means the same to every writer and reader.
func (b *binder) inZoneOf(text catalog.Text) *binder {
	inner := b.textBinder(&catalog.Text{Zone: text.Zone})
	if text.Zone != "" {
		inner.build.Clock.Zone = zone.Named(text.Zone)
	}
	return inner
}

// isIdentifying reports whether a row with the delete sign needs the column at a position.
func isIdentifying(table *catalog.Table, position int) bool {
	return slices.Contains(table.Key, position) || table.Columns[position].ID == table.Sequence
}

// unlessDeleted keeps the values that come with a delete sign, which no one reads, from failing an expression.
func unlessDeleted(table *catalog.Table, e expr.Expr) expr.Expr {
	at := table.Position(catalog.DeleteSignID)
	sign := &expr.Column{Index: at, T: table.Columns[at].Type}
	return expr.Case([]expr.Expr{expr.Is(sign, expr.IsNull)}, []expr.Expr{e}, expr.Null(e.Type()))
}

// Reads returns the positions of the table's columns that the mirror needs, and of those that name a row, in order.
func (m *Mirror) Reads(table *catalog.Table) (positions []int) {
	isKey := marked(table.Key, len(table.Columns))
	for i, column := range table.Columns {
		if isKey[i] || column.Hidden() || column.ID == table.Sequence || m.Index.Rollup.Needs(column.ID) {
			positions = append(positions, i)
		}
	}
	return positions
}

// Predicate returns a DELETE's predicate as the index stores it. It is nil if there is none, or the index lacks a column that it tests.
func (m *Mirror) Predicate(table *catalog.Table, p *filter.Predicate) *filter.Predicate {
	if p == nil {
		return nil
	}
	moved := &filter.Predicate{Match: slices.Clone(p.Match), Except: slices.Clone(p.Except), Text: p.Text}
	for _, conditions := range [][]filter.Condition{moved.Match, moved.Except} {
		for i := range conditions {
			at := table.Copy(m.Index, conditions[i].Column)
			if at < 0 || m.Index.Model != catalog.Duplicate && !slices.Contains(m.Index.Key, at) {
				return nil
			}
			conditions[i].Column = at
		}
	}
	return moved
}
