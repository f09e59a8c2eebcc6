package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
)

// factored takes out of each OR what all its branches test: (a AND b) OR (a AND c) becomes a AND (b OR c).
func factored(conjuncts []expr.Expr) (all []expr.Expr) {
	for _, e := range conjuncts {
		branches := expr.Disjuncts(e)
		if len(branches) == 1 {
			all = append(all, e)
			continue
		}
		common := slices.DeleteFunc(expr.Conjuncts(branches[0]), expr.CanFail)
		for _, branch := range branches[1:] {
			if len(common) > 0 {
				tests := listOf(expr.Conjuncts(branch))
				common = slices.DeleteFunc(common, func(e expr.Expr) bool { return !tests(e) })
			}
		}
		if len(common) == 0 {
			all = append(all, e)
			continue
		}
		isCommon := listOf(common)
		rest := expr.MapAll(branches, func(branch expr.Expr) expr.Expr { return expr.And(slices.DeleteFunc(expr.Conjuncts(branch), isCommon)) })
		all = append(append(all, common...), conjunctsOf(expr.Or(rest))...)
	}
	return all
}

// listOf returns a test for being one of the expressions.
func listOf(exprs []expr.Expr) func(expr.Expr) bool {
	var list expr.List
	for _, e := range exprs {
		list.Append(e)
	}
	return func(e expr.Expr) bool {
		_, found := list.Find(e)
		return found
	}
}

// implied returns tests of some columns alone that follow from ORs, which also read others.
// They let a table be filtered before the join that the OR must wait for.
func implied(conjuncts []expr.Expr, columns set) (all []expr.Expr) {
	for _, e := range studied(conjuncts) {
		branches := expr.Disjuncts(e)
		if len(branches) == 1 || len(branches) > maxStudied {
			continue
		}
		weaker := expr.Or(expr.MapAll(branches, func(branch expr.Expr) expr.Expr {
			return expr.And(slices.DeleteFunc(expr.Conjuncts(branch), func(e expr.Expr) bool {
				return expr.CanFail(e) || expr.IsVolatile(e) || !readsOnly(e, columns)
			}))
		}))
		all = append(all, factored(conjunctsOf(weaker))...)
	}
	return all
}

// withoutRepeats drops the conjuncts that an earlier one equals.
func withoutRepeats(conjuncts []expr.Expr) []expr.Expr {
	var list expr.List
	for _, e := range conjuncts {
		list.Intern(e)
	}
	return list.Exprs
}
