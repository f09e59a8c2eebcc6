package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// storablePredicate returns a DELETE's condition as a tablet stores it, or nil if the table or the condition rules that out.
func storablePredicate(table *catalog.Table, where expr.Expr) *filter.Predicate {
	switch {
	// A table without a key is used as in PostgreSQL, where many small deletes would each slow every read.
	case len(table.Key) == 0, table.MergeOnWrite, table.Sequence != 0:
		return nil
	// A stored row's values are not yet those that the condition is about.
	case table.MergesOnRead() && valueColumnIn(table, where) != nil:
		return nil
	}
	predicate := &filter.Predicate{}
	for _, e := range expr.Conjuncts(where) {
		if !addTest(predicate, e) {
			return nil
		}
	}
	// As in Doris, a test of a float is not simple.
	if slices.ContainsFunc(predicate.Match, func(c filter.Condition) bool { return table.Columns[c.Column].Type.Class() == types.Floating }) {
		return nil
	}
	names := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		names[i] = parse.QuoteName(column.Name)
	}
	predicate.Text = expr.Format(where, names)
	return predicate
}

// addTest adds a conjunct to a predicate, if it is simple.
func addTest(p *filter.Predicate, e expr.Expr) bool {
	if constant, ok := e.(*expr.Const); ok {
		if constant.Value != types.BoolValue(true) {
			p.Match = append(p.Match, filter.Condition{Test: filter.In})
		}
	} else if condition, ok := expr.AsCondition(e); ok {
		p.Match = append(p.Match, condition)
	} else if excluded, ok := expr.AsExclusion(e); ok {
		notNull := filter.Condition{Column: excluded.Column, Test: filter.Between}
		p.Match, p.Except = append(p.Match, notNull), append(p.Except, excluded)
	} else {
		return false
	}
	return true
}

// valueColumnIn returns the first column that e reads outside the key, or nil.
func valueColumnIn(table *catalog.Table, e expr.Expr) (found *catalog.Column) {
	isKey := marked(table.Key, len(table.Columns))
	expr.Walk(e, func(e expr.Expr) {
		if column, ok := e.(*expr.Column); ok && found == nil && !isKey[column.Index] {
			found = &table.Columns[column.Index]
		}
	})
	return found
}

func aggregateDeleteError(table *catalog.Table, where expr.Expr) error {
	if column := valueColumnIn(table, where); column != nil {
		return sqlerr.Unsupported(`deleting from an Aggregate table by the value column "%s"`, column.Name).
			WithDetail("A value is known only once all the rows of its key are combined.").WithHint("Test only key columns.")
	}
	return sqlerr.Unsupported("deleting from an Aggregate table by a condition that is not simple").
		WithHint("Join by AND only comparisons of a key column with a constant, IN lists, LIKE 'prefix%%' and tests for NULL.")
}
