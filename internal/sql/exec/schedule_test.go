package exec

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/exectest"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/spill/spilltest"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func operate(name string, a, b expr.Expr) expr.Expr {
	return exectest.Must(expr.Builder{}.Operator(name, a, b))
}

func numbers(values ...int64) *plan.Values {
	rows := vector.NewBatch([]types.Type{bigint})
	for _, n := range values {
		rows.AppendValues(types.IntValue(n))
	}
	return &plan.Values{Rows: rows}
}

func mapped(in plan.Node, operator string, n int64) plan.Node {
	return &plan.Project{Input: in, Exprs: []expr.Expr{operate(operator, column(in, 0), integer(n))}}
}

func where(in plan.Node, operator string, n int64) plan.Node {
	return &plan.Filter{Input: in, Condition: operate(operator, column(in, 0), integer(n))}
}

func failing() plan.Node { return mapped(numbers(1), "/", 0) }

func onFirst(kind plan.JoinKind, probe, build plan.Node, probeColumns, buildColumns []int) *plan.Join {
	keys := []plan.JoinKey{{Probe: column(probe, 0), Build: column(build, 0)}}
	return &plan.Join{Kind: kind, Probe: probe, Build: build, Keys: keys, ProbeColumns: probeColumns, BuildColumns: buildColumns}
}

func series(from, to expr.Expr) expr.SetCall {
	return exectest.Must(expr.Builder{}.SetFunction("generate_series", []expr.Expr{from, to}, nil, nil))
}

func upTo(n int64) plan.Node {
	return &plan.Expand{Input: numbers(0), Calls: []expr.SetCall{series(integer(1), integer(n))}}
}

func recursive(seed plan.Node, distinct bool, step func(work plan.Node) plan.Node) plan.Node {
	table := &plan.WorkTable{Columns: seed.Types()}
	return &plan.Recursive{Table: table, Seed: seed, Step: step(&plan.WorkScan{Table: table}), Distinct: distinct, Keys: []expr.Expr{column(seed, 0)}}
}

func counter(last int64) plan.Node {
	return recursive(numbers(1), false, func(work plan.Node) plan.Node { return mapped(where(work, "<", last), "+", 1) })
}

func union(inputs ...plan.Node) plan.Node { return &plan.Union{Inputs: inputs} }

func first(count int64, in plan.Node) plan.Node { return &plan.Limit{Input: in, Count: count} }

func sum(in plan.Node) plan.Node {
	return &plan.Aggregate{Input: in, Aggregates: []expr.Aggregate{exectest.Must(expr.Builder{}.Aggregate(expr.Aggregate{Func: expr.Sum, Args: []expr.Expr{column(in, 0)}}))}}
}

func sharing(in plan.Node) func() plan.Node {
	shared := &plan.Shared{Input: in}
	return func() plan.Node { return &plan.SharedScan{Shared: shared, Columns: []int{0}} }
}

func firstColumn(rows []row) (values []int64) {
	for _, row := range rows {
		values = append(values, row[0].Int.Int64())
	}
	return values
}

func TestCompoundPlans(t *testing.T) {
	only := []int{0}
	large, broken := sharing(upTo(10_000)), sharing(failing())
	for name, c := range map[string]struct {
		plan plan.Node
		want []int64
	}{
		"a union keeps its order":         {union(numbers(3, 1), numbers(), union(numbers(2), numbers(0))), []int64{3, 1, 2, 0}},
		"a limit skips later inputs":      {first(3, union(numbers(1, 2), numbers(3, 4), failing())), []int64{1, 2, 3}},
		"a limit ends only its own input": {union(first(1, upTo(1e18)), first(0, failing()), numbers(7)), []int64{1, 7}},
		"an outer limit ends all":         {first(2, first(1e18, upTo(1e18))), []int64{1, 2}},
		"rows beyond a limit drain":       {sum(&plan.Expand{Input: first(1, upTo(9)), Calls: []expr.SetCall{series(integer(1), integer(5000))}}), []int64{12_502_500}},
		"an empty build skips the probe":  {onFirst(plan.Inner, failing(), numbers(), only, nil), nil},
		"a limit ends a recursion":        {first(3, counter(1e18)), []int64{1, 2, 3}},
		"many rounds":                     {sum(counter(20_000)), []int64{200_010_000}},
		"a cycle ends":                    {recursive(numbers(1, 1), true, func(w plan.Node) plan.Node { return mapped(mapped(w, "*", 2), "%", 7) }), []int64{1, 2, 4}},
		"many keys are seen again": {
			sum(recursive(upTo(9000), true, func(w plan.Node) plan.Node { return mapped(mapped(w, "+", 4500), "%", 20_000) })), []int64{199_990_000},
		},
		"wide rounds": {
			sum(recursive(upTo(5000), false, func(w plan.Node) plan.Node { return mapped(where(w, "<=", 5000), "+", 5000) })), []int64{50_005_000},
		},
		"a kept build side forgets its matches": {
			first(5, recursive(numbers(1), false, func(w plan.Node) plan.Node { return onFirst(plan.RightAnti, w, numbers(1, 2), nil, only) })),
			[]int64{1, 2, 1, 2, 1},
		},
		"the work table as a build side": {
			recursive(numbers(1), false, func(w plan.Node) plan.Node { return mapped(onFirst(plan.Semi, numbers(1, 3, 9), w, only, nil), "*", 3) }),
			[]int64{1, 3, 9, 27},
		},
		"shared rows follow the work table": {
			recursive(numbers(1), false, func(w plan.Node) plan.Node {
				next := sharing(mapped(where(w, "<", 4), "+", 1))
				return onFirst(plan.Inner, next(), next(), only, nil)
			}), []int64{1, 2, 3, 4},
		},
		"a recursion within another": {
			recursive(numbers(1), false, func(outer plan.Node) plan.Node {
				return recursive(mapped(where(outer, "<", 3), "+", 1), false, func(inner plan.Node) plan.Node {
					return mapped(onFirst(plan.Semi, inner, mapped(outer, "+", 1), only, nil), "*", 100)
				})
			}), []int64{1, 2, 200, 3, 300},
		},
		"shared rows are read twice":   {sum(onFirst(plan.Inner, large(), large(), only, nil)), []int64{50_005_000}},
		"shared rows keep their order": {&plan.Limit{Input: large(), Offset: 9998, Count: -1}, []int64{9999, 10_000}},
		"shared rows are lazy":         {first(1, union(large(), broken(), broken(), large())), []int64{1}},
	} {
		t.Run(name, func(t *testing.T) {
			exectest.EachSeed(t, 4, func(t *testing.T, r *rand.Rand) {
				options := onLanes(1 + r.IntN(3))
				options.SpillBytes = []int64{0, 4 << 10}[r.IntN(2)]
				rows, err := runWith(t, c.plan, &table{}, options, r)
				if got := firstColumn(rows); err != nil || !slices.Equal(got, c.want) {
					t.Errorf("got %v and error %v, want %v", got, err, c.want)
				}
			})
		})
	}
}

func TestCallsExpandSideBySide(t *testing.T) {
	in := numbers(0, 2, 3000, 1)
	calls := []expr.SetCall{series(integer(2), column(in, 0)), series(integer(1), column(in, 0)), series(integer(2500), column(in, 0))}
	var want []row
	for _, last := range firstColumn(exectest.RowsOf(in.Rows)) {
		for i := range last {
			want = append(want, row{types.IntValue(last), types.Null, types.IntValue(i + 1), types.Null, types.IntValue(i + 1)})
			for c, from := range map[int]int64{1: 2, 3: 2500} {
				if from+i <= last {
					want[len(want)-1][c] = types.IntValue(from + i)
				}
			}
		}
	}
	n := &plan.Expand{Input: in, Calls: calls, Columns: []int{0}, Ordinality: true}
	checkList(t, n.Types(), exectest.Ascending(5), exectest.Must(run(t, n, &table{}, 1, rand.New(rand.NewPCG(1, 1)))), want)
}

func TestARecursionReadsAConstantBuildSideOnce(t *testing.T) {
	data := generated(1, []types.Type{bigint}, rowNumber)
	edges, keys := data.node(), &plan.RuntimeFilter{}
	edges.Filters = []plan.ScanFilter{{Filter: keys}}
	n := recursive(numbers(2040), false, func(work plan.Node) plan.Node {
		// The outer join's keys hold for one round, and so must not narrow the rows that are kept.
		outer := onFirst(plan.Semi, onFirst(plan.Inner, work, edges, nil, []int{0}), work, []int{0}, nil)
		outer.Filters = []*plan.RuntimeFilter{keys}
		return mapped(outer, "+", 1)
	})
	if rows := exectest.Must(run(t, n, data, 2, rand.New(rand.NewPCG(1, 1)))); len(rows) != 9 || data.batches.Load() != 1 {
		t.Errorf("%d rows, from %d readings of the table", len(rows), data.batches.Load())
	}
}

func TestRunTimeFiltersAreSkippedIfTheyDropLittle(t *testing.T) {
	data := generated(1, []types.Type{bigint}, rowNumber)
	for distinct, want := range map[float64]int64{2048: 3, 4: 2048} {
		scan := data.node()
		n := onFirst(plan.Semi, &plan.Aggregate{Input: scan, Keys: []expr.Expr{column(scan, 0)}}, numbers(5, 50, 500), []int{0}, nil)
		n.Filters = []*plan.RuntimeFilter{{Distinct: distinct}}
		scan.Filters = []plan.ScanFilter{{Filter: n.Filters[0]}}
		var clock time.Time
		options := onLanes(1)
		options.Profiler = NewProfiler(func() time.Time {
			clock = clock.Add(time.Second)
			return clock
		})
		exectest.Must(runWith(t, n, data, options, rand.New(rand.NewPCG(1, 1))))
		if profile := options.Profiler.Profile(); profile[scan].Rows != want || profile[n].Rows != 3 || profile[n].Time == 0 {
			t.Errorf("for %v distinct values the scan did %+v and the join %+v", distinct, profile[scan], profile[n])
		}
	}
}

func TestSmallStagesNeedNoCaller(t *testing.T) {
	q := New(sum(onFirst(plan.Inner, counter(20), numbers(3, 4), []int{0}, nil)), onLanes(4))
	lanes := q.Start()
	if out, done, err := q.Step(0); lanes != 1 || !done || err != nil || out.Columns[0].Ints[0] != 7 || q.Start() != 0 {
		t.Errorf("the first step of %d lanes gave %v, %v, %v", lanes, out, done, err)
	}
}

func TestDeepAndWidePlans(t *testing.T) {
	const size = 20_000
	var deep plan.Node = numbers(0)
	var inputs []plan.Node
	for range size {
		deep, inputs = mapped(deep, "+", 1), append(inputs, numbers(1))
	}
	got := firstColumn(exectest.Must(run(t, union(deep, sum(union(inputs...))), &table{}, 2, rand.New(rand.NewPCG(1, 1)))))
	if !slices.Equal(got, []int64{size, size}) {
		t.Errorf("got %v", got)
	}
}

func TestAJoinThatRejectsEveryPairKeepsItsStepsShort(t *testing.T) {
	for kind := range plan.Mark + 1 {
		n := &plan.Join{Kind: kind, Probe: upTo(2000), Build: upTo(2000)}
		n.Residual = operate("<", operate("+", column(n.Probe, 0), &expr.Column{Index: 1, T: bigint}), integer(0))
		q, steps := New(n, onLanes(1)), 0
		for ; q.Start() > 0; steps++ {
			if _, _, err := q.Step(0); err != nil {
				t.Fatal(err)
			}
		}
		if pairs := 2000 * 2000 / steps; pairs > stepWork/4 {
			t.Errorf("kind %d tries %d pairs in a step", kind, pairs)
		}
	}
}

func TestRepeatedTextComesInSmallBatches(t *testing.T) {
	long := &plan.Values{Rows: vector.NewBatch([]types.Type{text})}
	long.Rows.AppendValues(types.TextValue(strings.Repeat("x", 100_000)))
	for i, n := range []plan.Node{
		&plan.Join{Probe: long, Build: upTo(300), ProbeColumns: []int{0}},
		&plan.Join{Probe: upTo(300), Build: long, BuildColumns: []int{0}},
		&plan.Expand{Input: long, Columns: []int{0}, Calls: []expr.SetCall{series(integer(1), integer(300))}},
	} {
		q, rows, most := New(numbers(), onLanes(1)), 0, 0
		q.then(func() {
			q.produce(n, (&outlet{sink: q.results}).behind(nil, q.perLane(func(*expr.Workspace) operator.Streamer {
				return selecting(func(in *vector.Batch) ([]int32, error) {
					rows, most = rows+in.Rows(), max(most, in.Rows())
					return []int32{}, nil
				}, 0)
			})))
		})
		if err := drive(q, &table{}, rand.New(rand.NewPCG(1, 1)), nil); err != nil || rows != 300 || most > 2*operator.BatchBytes/100_000 {
			t.Errorf("plan %d: error %v, %d rows, and %d at once", i, err, rows, most)
		}
	}
}

func TestLittleMemory(t *testing.T) {
	const rows = 1_000_000
	large := sharing(upTo(rows))
	selfJoin := sum(onFirst(plan.Inner, large(), mapped(mapped(large(), "*", 1000), "/", 1000), []int{0}, nil))
	oneKey := sum(onFirst(plan.Inner, numbers(0, 1), &plan.Project{Input: upTo(rows), Exprs: []expr.Expr{integer(1), column(upTo(1), 0)}}, nil, []int{1}))
	runaway := recursive(upTo(1000), true, func(w plan.Node) plan.Node { return mapped(w, "+", 1000) })
	for i, n := range []plan.Node{selfJoin, oneKey, sum(runaway)} {
		options := Options{Lanes: 2, Account: memory.NewBudget(8 << 20).NewAccount(), Disk: &spilltest.Disk{}}
		got, err := runWith(t, n, &table{}, options, rand.New(rand.NewPCG(1, 1)))
		if i == 2 && !sqlerr.Is(err, sqlerr.OutOfMemory) || i < 2 && !slices.Equal(firstColumn(got), []int64{rows * (rows + 1) / 2}) {
			t.Errorf("plan %d: got %v and error %v", i, got, err)
		}
	}
}
