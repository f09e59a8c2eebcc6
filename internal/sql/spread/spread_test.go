package spread

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/placement"
	"github.com/troupe-db/troupe/internal/sql/exec"
	"github.com/troupe-db/troupe/internal/sql/exec/exchange"
	"github.com/troupe-db/troupe/internal/sql/exec/exectest"
	"github.com/troupe-db/troupe/internal/sql/exec/spill/spilltest"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

var bigint = types.Of(types.BigInt)

// world is tables of two integers, hashed on the first, and nodes that run plans one fragment at a time.
type world struct {
	t       *testing.T
	r       *rand.Rand
	tables  []*catalog.Table
	rows    map[catalog.TabletID]*vector.Batch
	cluster Placement
	// laid is nil while one node runs all. parcels has, by exchange and place, what has been sent.
	laid    *Plan
	parcels map[*plan.Exchange][][]exchange.Parcel
}

func newWorld(t *testing.T, r *rand.Rand) *world {
	w := &world{t: t, r: r, rows: map[catalog.TabletID]*vector.Batch{}, parcels: map[*plan.Exchange][][]exchange.Parcel{}}
	nodes, owners := 2+r.IntN(3), r.Perm(64)
	w.cluster = Placement{Nodes: nodes, Home: r.IntN(nodes), Pinned: map[catalog.TabletID]bool{}, Owner: func(id catalog.TabletID) int { return owners[id] % nodes }}
	w.cluster.Stored = func(id catalog.TabletID) (int64, bool) { return int64(w.rows[id].Len), w.rows[id].Len > 0 }
	for i := range 3 {
		p := catalog.Partition{FirstTablet: catalog.TabletID(1 + 10*i), Buckets: []int{1, 5, 5}[r.IntN(3)]}
		w.tables = append(w.tables, &catalog.Table{Name: fmt.Sprint("t", i), Model: catalog.Duplicate, HashedOn: []int{0}, Partitions: []catalog.Partition{p},
			Columns: []catalog.Column{{Name: "a", Type: bigint}, {Name: "b", Type: bigint}}})
		for bucket := range p.Buckets {
			w.rows[p.Tablet(bucket)] = vector.NewBatch([]types.Type{bigint, bigint})
		}
		value := func() types.Value { return []types.Value{types.Null, types.IntValue(r.Int64N(12))}[min(r.IntN(8), 1)] }
		for range r.IntN(25) {
			a := value()
			w.rows[p.Tablet(placement.Bucket(keys.AppendValue(nil, bigint, a), p.Buckets))].AppendValues(a, value())
		}
		if r.IntN(5) == 0 {
			w.cluster.Pinned[p.FirstTablet] = true
		}
	}
	return w
}

func column(i int) expr.Expr { return &expr.Column{Index: i, T: bigint} }

// draw returns a plan of two integers that has only one right answer.
func (w *world) draw(depth int) plan.Node {
	r := w.r
	rows := []float64{1, 1e3, 1e7}[r.IntN(3)]
	if depth == 0 {
		return &plan.Scan{Table: w.tables[r.IntN(3)], Columns: r.Perm(2), Rows: rows, TableRows: 1e7}
	}
	in := w.draw(r.IntN(depth))
	switch r.IntN(8) {
	case 0:
		return &plan.Union{Inputs: []plan.Node{in, w.draw(depth - 1)}}
	case 1:
		return &plan.Limit{Input: &plan.Sort{Input: in, Keys: exectest.Ascending(2), Top: 7}, Offset: 2, Count: 5}
	case 2:
		return &plan.Aggregate{Input: in, Keys: []expr.Expr{column(r.IntN(2))}, Rows: rows, Aggregates: []expr.Aggregate{exectest.Call(expr.Count, r.IntN(2) == 0, column(r.IntN(2)))}}
	case 3:
		distinct := r.IntN(2) == 0
		return &plan.Aggregate{Input: in, Aggregates: []expr.Aggregate{exectest.Call(expr.Count, distinct, column(0)), exectest.Call(expr.Max, distinct, column(0))}}
	}
	kinds := []plan.JoinKind{plan.Inner, plan.Inner, plan.Left, plan.Right, plan.Full, plan.Semi, plan.Anti, plan.RightSemi, plan.RightAnti}
	j := &plan.Join{Kind: kinds[r.IntN(len(kinds))], Probe: in, Build: w.draw(depth - 1), Rows: rows, ProbeColumns: []int{r.IntN(2)}, BuildColumns: []int{r.IntN(2)}}
	for range []int{0, 1, 1, 1, 1, 2}[r.IntN(6)] {
		j.Keys = append(j.Keys, plan.JoinKey{Probe: column(r.IntN(2)), Build: column(r.IntN(2)), NullsEqual: r.IntN(4) == 0})
	}
	if j.Kind == plan.Semi || j.Kind == plan.Anti {
		j.ProbeColumns, j.BuildColumns = r.Perm(2), nil
	} else if j.Kind == plan.RightSemi || j.Kind == plan.RightAnti {
		j.ProbeColumns, j.BuildColumns = nil, r.Perm(2)
	}
	return j
}

// run runs a fragment at a place among the nodes that take part.
func (w *world) run(root plan.Node, place int, yield func(*vector.Batch)) {
	q := exec.New(root, exec.Options{Lanes: 1, Account: memory.NewBudget(1 << 30).NewAccount(), Disk: &spilltest.Disk{}})
	for {
		if p := q.Unfed(); p != nil {
			w.feed(p, place)
		}
		if q.Start() == 0 {
			return
		}
		for done := false; !done; {
			out, isDone, err := q.Step(0)
			if done = isDone; err != nil {
				w.t.Fatal(err)
			} else if out != nil {
				yield(out)
			}
		}
	}
}

func (w *world) feed(p *exec.Pipeline, place int) {
	if x, isExchange := p.Input().(*plan.Exchange); isExchange {
		p.Feed(0, exchange.NewReader(x).Scan(w.send(x)[place]))
		p.End()
		return
	}
	scan := p.Input().(*plan.Scan)
	for slot, id := range scan.Table.Tablets() {
		rows, deal := w.rows[id].Project(scan.Columns), cmp.Or(scan.Deal, &plan.Deal{})
		switch at, isDealt := slices.BinarySearch(deal.Tablets, id); {
		case deal.Rule == plan.InStripes:
			rows = rows.Slice(rows.Len*place/len(w.laid.Nodes), rows.Len*(place+1)/len(w.laid.Nodes))
		case scan.Deal != nil && (!isDealt || int(deal.Readers[at]) != place):
			continue
		}
		if w.laid != nil && w.cluster.Pinned[id] && w.laid.Nodes[place] != w.cluster.Owner(id) {
			w.t.Fatalf("node %d reads tablet %d, which the transaction has written", w.laid.Nodes[place], id)
		}
		p.Feed(slot, vector.Held{Batch: rows})
	}
}

func (w *world) send(x *plan.Exchange) [][]exchange.Parcel {
	if w.parcels[x] != nil {
		return w.parcels[x]
	}
	w.parcels[x] = make([][]exchange.Parcel, x.Nodes)
	for place, home := 0, slices.Index(w.laid.Nodes, w.cluster.Home); place < x.Nodes; place++ {
		if sender := exchange.NewSender(x, place, home, 1); !x.Lone || place == home {
			dealer := sender.NewDealer(memory.NewBudget(1 << 30).NewAccount())
			w.run(sender.Root, place, func(b *vector.Batch) {
				for _, p := range exectest.Must(dealer.Deal(b, true)) {
					w.parcels[x][p.To] = append(w.parcels[x][p.To], p.Parcel)
				}
			})
		}
	}
	return w.parcels[x]
}

func (w *world) answer(root plan.Node, place int) string {
	var rows []exectest.Row
	w.run(root, place, func(b *vector.Batch) { rows = append(rows, exectest.RowsOf(b)...) })
	return fmt.Sprint(exectest.Sorted(root.Types(), exectest.Ascending(2), rows))
}

func describe(root plan.Node) string {
	return strings.Join(plan.Explain(root, plan.ExplainOptions{}).Lines(false), "\n")
}

func TestSpreadPlansYieldTheSameRows(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 0))
		w := newWorld(t, r)
		root := w.draw(1 + r.IntN(3))
		before, want := describe(root), w.answer(root, 0)
		laid := Over(root, w.cluster, Limits{LeastBytes: 10 * r.Int64N(2), Prefer: Strategy(max(r.IntN(7)-2, 0))})
		if laid.Nodes == nil {
			laid.Nodes = []int{w.cluster.Home}
		}
		w.laid = &laid
		after := describe(laid.Root)
		if got := w.answer(laid.Root, slices.Index(laid.Nodes, w.cluster.Home)); got != want || describe(root) != before {
			t.Fatalf("seed %d:\n%s\ngot  %.300s\nwant %.300s", seed, after, got, want)
		}
		for _, word := range []string{"Gather", "Broadcast", "Shuffle", "from one", "Partial", "by owner", "by bucket", "in stripes"} {
			seen[word] += strings.Count(after, word)
		}
	}
	for word, count := range seen {
		if count < 50 {
			t.Errorf("only %d plans have %q", count, word)
		}
	}
}
