package exec

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/exec/exectest"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func TestLimit(t *testing.T) {
	const total = 48 * vector.BatchRows
	data := generated(total/vector.BatchRows, []types.Type{bigint}, rowNumber)
	r := rand.New(rand.NewPCG(1, 5))
	for _, c := range []struct{ offset, count, want int64 }{
		{0, 0, 0}, {0, 1, 1}, {2047, 2, 2}, {5000, 9000, 9000}, {total - 3, -1, 3}, {total - 3, math.MaxInt64, 3}, {math.MaxInt64, math.MaxInt64, 0},
	} {
		for _, lanes := range []int{1, 3} {
			data.batches.Store(0)
			var got []int64
			for _, row := range exectest.Must(run(t, &plan.Limit{Input: data.node(), Offset: c.offset, Count: c.count}, data, lanes, r)) {
				got = append(got, row[0].Int.Int64())
			}
			if lanes == 1 && len(got) > 0 && (got[0] != c.offset || !slices.IsSorted(got)) {
				t.Errorf("%+v on one lane starts at %d, or is out of order", c, got[0])
			}
			slices.Sort(got)
			if distinct := len(slices.Compact(got)); len(got) != distinct || int64(distinct) != c.want {
				t.Errorf("%+v on %d lanes: %d rows, %d distinct", c, lanes, len(got), distinct)
			}
			// Each other lane may have read a batch by the time that one has the last row.
			needed := (c.offset + c.count + vector.BatchRows - 1) / vector.BatchRows
			if read := data.batches.Load(); c.want == c.count && read >= needed+int64(lanes) {
				t.Errorf("%+v on %d lanes read %d batches", c, lanes, read)
			}
		}
	}
}

func TestFeeding(t *testing.T) {
	data := generated(48, []types.Type{bigint}, rowNumber)
	n := data.node()
	part := func(i, rows int) vector.Scan {
		return vector.Sized{Scan: tablet{data, n, [][]*vector.Batch{data.parts[i][:1]}}, MaxRows: rows}
	}
	var registry Registry
	q := New(n, onLanes(4))
	p := q.Unfed()
	registry.Feed(7, 3, part(2, 1))
	registry.Add(7, p)
	registry.Feed(7, 1, part(2, 1))
	registry.Feed(7, 1, part(1, vector.BatchRows))
	registry.Feed(7, 0, part(0, vector.BatchRows))
	registry.Remove(7)
	registry.Feed(7, 2, part(2, 1))
	if lanes := q.Start(); lanes != 1 {
		t.Fatalf("little work got %d lanes", lanes)
	}
	p.Feed(0, part(2, 1))
	out, done, err := q.Step(0)
	if err != nil || !done {
		t.Fatal(done, err)
	}
	checkList(t, data.types, exectest.Ascending(1), exectest.RowsOf(out), append(exectest.RowsOf(data.parts[0][0]), exectest.RowsOf(data.parts[1][0])...))

	q = New(n, onLanes(4))
	p = q.Unfed()
	p.Feed(0, part(0, smallRows))
	p.Feed(1, part(1, smallRows))
	if lanes := q.Start(); lanes != 2 {
		t.Errorf("two large parts got %d lanes", lanes)
	}
}

func TestAFailedLaneClosesItsSource(t *testing.T) {
	data := generated(1, []types.Type{bigint}, rowNumber)
	n := &plan.Project{Input: data.node(), Exprs: []expr.Expr{exectest.Must(expr.Builder{}.Operator("/", integer(1), column(data.node(), 0)))}}
	err := drive(New(n, onLanes(1)), data, rand.New(rand.NewPCG(1, 1)), func(*vector.Batch) {})
	if !sqlerr.Is(err, sqlerr.DivisionByZero) || data.open.Load() != 0 {
		t.Errorf("error %v, and %d sources open", err, data.open.Load())
	}
}

func growingPlans(in plan.Node) map[string]plan.Node {
	return map[string]plan.Node{
		"groups":   &plan.Aggregate{Input: in, Keys: []expr.Expr{column(in, 0)}, Aggregates: []expr.Aggregate{exectest.Call(expr.Sum, false, column(in, 0))}},
		"distinct": &plan.Aggregate{Input: in, Aggregates: []expr.Aggregate{exectest.Call(expr.Count, true, column(in, 0))}},
		"sort":     &plan.Sort{Input: in, Keys: exectest.Ascending(1)},
	}
}

// driveInParallel runs each lane on a thread of its own, and counts the result's rows.
func driveInParallel(q *Query, data *table) (rows int, err error) {
	for {
		data.feed(q.Unfed())
		errs := make([]error, q.Start())
		if len(errs) == 0 {
			return rows, nil
		}
		counts := make([]int, len(errs))
		var lanes sync.WaitGroup
		for lane := range errs {
			lanes.Go(func() {
				for done := false; !done && errs[lane] == nil; {
					var out *vector.Batch
					if out, done, errs[lane] = q.Step(lane); out != nil {
						counts[lane] += out.Len
					}
				}
			})
		}
		lanes.Wait()
		if err := errors.Join(errs...); err != nil {
			return 0, err
		}
		for _, count := range counts {
			rows += count
		}
	}
}

func TestLanesRunSideBySide(t *testing.T) {
	const batches = 128
	data := generated(batches, []types.Type{bigint}, rowNumber)
	for name, n := range growingPlans(data.node()) {
		want := batches * vector.BatchRows
		if name == "distinct" {
			want = 1
		}
		options := onLanes(3)
		account := options.Account
		if rows, err := driveInParallel(New(n, options), data); rows != want || err != nil || account.Held() != 0 {
			t.Errorf("%s: %d rows, error %v, %d bytes held", name, rows, err, account.Held())
		}
	}
}

func TestLongTextIsCutIntoSmallBatches(t *testing.T) {
	const rows, length = 100, 200_000
	dict := vector.New(text)
	dict.AppendText([]byte(strings.Repeat("x", length)))
	b := &vector.Batch{Len: rows, Columns: []*vector.Vector{{Type: bigint}, {Type: text, Dict: dict, Ints: make([]int64, rows)}}}
	for i := range rows {
		b.Columns[0].Append(rowNumber(i, 0))
	}
	data := &table{types: b.Types(), parts: [][]*vector.Batch{{b}}}
	in := data.node()
	for _, n := range []plan.Node{
		in,
		&plan.Sort{Input: in, Keys: []plan.SortKey{{Column: 1}}},
		&plan.Aggregate{Input: in, Keys: []expr.Expr{column(in, 0), column(in, 1)}},
		&plan.Aggregate{Input: in, Keys: []expr.Expr{column(in, 0)}, Aggregates: []expr.Aggregate{exectest.Call(expr.Min, false, column(in, 1))}},
	} {
		total, largest := 0, 0
		err := drive(New(n, onLanes(2)), data, rand.New(rand.NewPCG(1, 1)), func(out *vector.Batch) {
			total, largest = total+len(out.Columns[1].Bytes), max(largest, len(out.Columns[1].Bytes))
		})
		if err != nil || total != rows*length || largest > 3<<19 {
			t.Errorf("%T: error %v, %d bytes in all and %d at once", n, err, total, largest)
		}
	}
}

func TestARowPastTheLimitIsRefused(t *testing.T) {
	v := vector.New(text)
	v.AppendText(make([]byte, maxRowBytes/1000))
	n := &plan.Values{Rows: &vector.Batch{Len: 1, Columns: slices.Repeat([]*vector.Vector{v}, 1001)}}
	if _, err := run(t, n, &table{}, 1, rand.New(rand.NewPCG(1, 1))); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
		t.Errorf("got error %v", err)
	}
}

func TestSteadyStepsAllocateNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 6))
	data := randomTable(r, []exectest.Domain{{Type: text, Size: 3, Nulls: true}, {Type: bigint, Size: 100_000, Nulls: true}}, 8, vector.BatchRows)
	data.parts = [][]*vector.Batch{slices.Repeat(slices.Concat(data.parts...), 200)}
	in := &plan.Filter{Input: data.node(), Condition: exectest.Must(expr.Builder{}.Operator("<>", column(data.node(), 1), integer(5)))}
	calls := []expr.Aggregate{exectest.Call(expr.Avg, false, column(in, 1)), exectest.Call(expr.Min, false, column(in, 0)), exectest.Call(expr.Count, true, column(in, 1))}
	for i, n := range []plan.Node{
		&plan.Aggregate{Input: in, Aggregates: calls},
		&plan.Aggregate{Input: in, Keys: []expr.Expr{column(in, 0)}, Aggregates: calls},
		&plan.Aggregate{Input: in, Keys: []expr.Expr{column(in, 0), column(in, 1)}, Aggregates: calls},
		&plan.Sort{Input: in, Keys: []plan.SortKey{{Column: 1}}, Top: 1},
	} {
		q := New(n, onLanes(1))
		data.feed(q.Unfed())
		q.Start()
		step := func() {
			if _, done, err := q.Step(0); done || err != nil {
				t.Fatalf("plan %d stopped early: %v", i, err)
			}
		}
		step()
		if allocations := testing.AllocsPerRun(4, step); allocations != 0 {
			t.Errorf("plan %d allocates %v times a step", i, allocations)
		}
	}
}
