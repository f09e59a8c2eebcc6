package exec

import (
	"math/rand/v2"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
)

// randomNumber returns a bigint over n's columns. It may divide by zero.
func randomNumber(r *rand.Rand, n plan.Node) expr.Expr {
	e := column(n, r.IntN(len(n.Types())))
	switch r.IntN(12) {
	case 0:
		return integer(r.Int64N(3))
	case 1:
		return must(expr.Builder{}.Operator("/", integer(12), e))
	case 2, 3:
		return must(expr.Builder{}.Operator("+", e, randomNumber(r, n)))
	}
	return e
}

func randomConjunct(r *rand.Rand, n plan.Node) expr.Expr {
	e := randomNumber(r, n)
	constant := func() expr.Expr { return integer(r.Int64N(7) - 2) }
	switch r.IntN(12) {
	case 0:
		return expr.Is(e, expr.IsNull)
	case 1:
		return expr.Not(expr.Is(e, expr.IsNull))
	case 2, 3:
		return must(expr.Builder{}.In(e, []expr.Expr{constant(), constant(), constant(), constant()}))
	}
	return must(expr.Builder{}.Operator([]string{"<", "<=", "=", ">", ">=", "<>"}[r.IntN(6)], e, constant()))
}

func randomPlan(r *rand.Rand, n plan.Node) plan.Node {
	for range 1 + r.IntN(6) {
		var exprs []expr.Expr
		for range 1 + r.IntN(3) {
			exprs = append(exprs, randomNumber(r, n))
		}
		switch r.IntN(6) {
		case 0:
			n = &plan.Project{Input: n, Exprs: exprs}
		case 1:
			n = &plan.Aggregate{Input: n, Keys: exprs[1:], Aggregates: []expr.Aggregate{call(expr.Count, false), call(expr.Max, false, exprs[0])}}
		case 2:
			n = &plan.Sort{Input: n, Keys: ascending(len(n.Types()))}
			if r.IntN(2) == 0 {
				n = &plan.Limit{Input: &plan.Project{Input: n, Exprs: exprs}, Offset: r.Int64N(3), Count: r.Int64N(40) - 1}
			}
		default:
			conjuncts := []expr.Expr{randomConjunct(r, n), randomConjunct(r, n)}
			n = &plan.Filter{Input: n, Condition: expr.And(conjuncts[r.IntN(2):])}
		}
	}
	return n
}

func TestOptimizingChangesNoResult(t *testing.T) {
	compared := 0
	eachSeed(t, 3000, func(t *testing.T, r *rand.Rand) {
		d := domain{t: bigint, size: 7, nulls: true}
		data := randomTable(r, []domain{d, d, d}, 3, 60)
		n := randomPlan(r, data.node())
		optimized := plan.Optimize(n)
		want, err := run(t, n, data, 2, r)
		if err != nil {
			return // The optimized plan may skip what failed.
		}
		got, err := run(t, optimized, data, 2, r)
		if err != nil {
			t.Fatalf("%v, only after\n%q\nbecame\n%q", err, plan.Explain(n, plan.ExplainOptions{}), plan.Explain(optimized, plan.ExplainOptions{}))
		}
		checkBag(t, n.Types(), got, want)
		compared += min(len(want), 1)
	})
	if compared < 1000 {
		t.Errorf("only %d plans had rows to compare", compared)
	}
}
