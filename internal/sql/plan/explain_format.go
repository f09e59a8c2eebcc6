package plan

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/unparse"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

func formatCall(name string, args []expr.Expr, columns []string) string {
	return name + "(" + strings.Join(formatAll(args, columns), ", ") + ")"
}

func formatAggregate(call expr.Aggregate, columns []string) string {
	args := cmp.Or(strings.Join(formatAll(call.Args, columns), ", "), "*")
	if call.Distinct {
		args = "DISTINCT " + args
	}
	var keys []string
	for _, key := range call.OrderBy {
		keys = append(keys, expr.Format(key.Expr, columns)+unparse.Direction(key.Descending, key.NullsFirst))
	}
	if call.WithinGroup {
		args = strings.TrimPrefix(args, "*") + ") WITHIN GROUP (ORDER BY " + strings.Join(keys, ", ")
	} else if len(keys) > 0 {
		args += " ORDER BY " + strings.Join(keys, ", ")
	}
	if call.Filter != nil {
		args += ") FILTER (WHERE " + expr.Format(call.Filter, columns)
	}
	return string(call.Func) + "(" + args + ")"
}

func formatSortKeys(keys []SortKey, columns []string) (texts []string) {
	for _, key := range keys {
		texts = append(texts, columns[key.Column]+unparse.Direction(key.Descending, key.NullsFirst))
	}
	return texts
}

func namesAt(names []string, columns []int) (picked []string) {
	for _, column := range columns {
		picked = append(picked, names[column])
	}
	return picked
}

func positionalNames(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, prefix+positionalName(i))
	}
	return names
}

func formatAll(exprs []expr.Expr, columns []string) []string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = expr.Format(e, columns)
	}
	return texts
}

func positionalName(column int) string { return fmt.Sprintf("column%d", column+1) }

func shorten(names []string) {
	for i, name := range names {
		if len(name) > maxNameBytes {
			names[i] = positionalName(i)
		}
	}
}

func formatCondition(c filter.Condition, name string, t types.Type) string {
	constant := func(v types.Value) string { return expr.Format(&expr.Const{Value: v, T: t}, nil) }
	var parts []string
	compare := func(operator string, bound filter.Bound) {
		if bound.Inclusive {
			operator += "="
		}
		if bound.Set {
			parts = append(parts, name+" "+operator+" "+constant(bound.Value))
		}
	}
	switch {
	case c.Test == filter.IsNull:
		return name + " IS NULL"
	case c.Test == filter.In:
		for _, v := range c.Values {
			parts = append(parts, constant(v))
		}
		return name + " IN (" + strings.Join(parts, ", ") + ")"
	case !c.Low.Set && !c.High.Set:
		return name + " IS NOT NULL"
	case c.Low == c.High && c.Low.Inclusive:
		return name + " = " + constant(c.Low.Value)
	}
	compare(">", c.Low)
	compare("<", c.High)
	return strings.Join(parts, " AND ")
}
