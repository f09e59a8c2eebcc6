package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func col(n Node, i int) expr.Expr { return &expr.Column{Index: i, T: n.Types()[i]} }

func num(n int64) expr.Expr { return &expr.Const{Value: types.IntValue(n), T: types.Of(types.BigInt)} }

func op(a expr.Expr, name string, b expr.Expr) expr.Expr {
	return must(expr.Builder{}.Operator(name, a, b))
}

func where(n Node, conjuncts ...expr.Expr) Node {
	return &Filter{Input: n, Condition: expr.And(conjuncts)}
}

func project(n Node, exprs ...expr.Expr) Node { return &Project{Input: n, Exprs: exprs} }

func sampleScan() *Scan {
	bigint := types.Of(types.BigInt)
	return &Scan{Columns: []int{0, 1, 2, 3}, Table: &catalog.Table{Name: "t", Columns: []catalog.Column{
		{Name: "a", Type: bigint}, {Name: "b", Type: bigint}, {Name: "c", Type: bigint}, {Name: "f", Type: types.Of(types.Double)},
	}}}
}

func TestOptimizedPlans(t *testing.T) {
	s := sampleScan()
	a, b, c, f := col(s, 0), col(s, 1), col(s, 2), col(s, 3)
	count := must((expr.Builder{}).Aggregate(expr.Aggregate{Func: expr.Count, Args: nil, Distinct: false}))
	sum := must((expr.Builder{}).Aggregate(expr.Aggregate{Func: expr.Sum, Args: []expr.Expr{c}, Distinct: true}))
	grouped := &Aggregate{Input: s, Keys: []expr.Expr{b, f}, Aggregates: []expr.Aggregate{sum, count}}
	swapped := project(s, op(c, "+", num(1)), a)
	sorted := &Sort{Input: where(s, op(b, "<>", num(0))), Keys: []SortKey{{Column: 2, Descending: true}}}
	asText := must(expr.Builder{}.Cast(col(grouped, 1), types.Of(types.Text), expr.Explicit))
	empty := &expr.Const{T: types.Of(types.Text)}

	for name, test := range map[string]struct {
		plan Node
		want string
	}{
		"count reads no column": {&Aggregate{Input: where(s, op(a, "=", num(1))), Aggregates: []expr.Aggregate{count}}, `
Aggregate
  Aggregates: count(*)
  ->  Scan on t using index t
        Conditions: a = 1`},

		"conditions on a column merge": {project(where(s,
			op(a, ">=", num(1)), op(a, "<", num(9)), op(a, ">", num(1)), op(a, "<=", num(9)),
			must(expr.Builder{}.In(b, []expr.Expr{num(3), num(1), num(2)})), op(b, ">", num(1)), expr.Is(f, expr.IsNull)), c), `
Scan on t using index t
  Columns: c
  Conditions: a > 1 AND a < 9 AND b IN (2, 3) AND f IS NULL`},

		"a guard stays first, and a condition overtakes": {project(where(s,
			op(b, "<>", num(0)), op(op(num(1), "/", b), "=", c), op(a, "<", num(5))), b, c), `
Filter: ((b <> 0) AND ((1 / b) = c))
  ->  Scan on t using index t
        Columns: b, c
        Conditions: a < 5`},

		"filters pass a subquery": {project(where(swapped, op(col(swapped, 1), "=", num(4))), col(swapped, 0)), `
Project
  Output: (c + 1)
  ->  Scan on t using index t
        Columns: c
        Conditions: a = 4`},

		"only tests of whole groups pass an aggregate": {where(grouped,
			op(asText, "<>", empty), op(col(grouped, 3), ">", num(1)), op(col(grouped, 0), ">", num(2))), `
Filter: ((f::text <> '') AND (count(*) > 1))
  ->  Aggregate
        Group Key: b, f
        Aggregates: sum(DISTINCT c), count(*)
        ->  Scan on t using index t
              Columns: b, c, f
              Conditions: b > 2`},

		"a limit reaches its sort, and stops filters": {where(&Limit{Input: project(sorted, a), Offset: 5, Count: 10}, op(a, "=", num(1))), `
Filter: (a = 1)
  ->  Project
        Output: a
        ->  Limit 10 offset 5
              ->  Sort (top 15)
                    Sort Key: c DESC NULLS LAST
                    ->  Project
                          Output: a, c
                          ->  Filter: (b <> 0)
                                ->  Scan on t using index t
                                      Columns: a, b, c`},

		"false reads nothing": {where(s, expr.Bool(false)), "\nValues (rows=0)"},

		"a system view": {&Limit{Input: &SystemScan{View: SysTablets}, Count: -1}, "\nScan on sys.tablets"},
	} {
		before := Explain(test.plan)
		if got := "\n" + strings.Join(Explain(Optimize(test.plan)), "\n"); got != test.want {
			t.Errorf("%s: got%s\nwant%s", name, got, test.want)
		}
		if !slices.Equal(Explain(test.plan), before) {
			t.Errorf("%s: Optimize changed its argument", name)
		}
	}
}

func TestNestingDoesNotExplode(t *testing.T) {
	var n Node = sampleScan()
	for range 100 {
		n = project(n, op(col(n, 0), "+", col(n, 0)))
	}
	if size := len(strings.Join(Explain(Optimize(where(n, op(col(n, 0), "=", num(0))))), "")); size > 100_000 {
		t.Errorf("the plan takes %d bytes to explain", size)
	}
}
