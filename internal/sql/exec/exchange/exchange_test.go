package exchange

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/exectest"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func rowsOf(t *testing.T, scan vector.Scan) (rows []exectest.Row) {
	for part := range scan.Parts() {
		source := scan.Open(part)
		for b, err := source.Next(); b != nil || err != nil; b, err = source.Next() {
			if err != nil || b.Len > vector.BatchRows {
				t.Fatalf("%v, or too many rows", err)
			}
			rows = append(rows, exectest.RowsOf(b.Clone())...)
		}
	}
	return rows
}

func TestRowsReachTheirNodes(t *testing.T) {
	exectest.EachSeed(t, 60, func(t *testing.T, r *rand.Rand) {
		batches, columns := exectest.RandomBatches(r, exectest.RandomDomains(r, 4), 1+r.IntN(5), []int{3, 300, 2000}[r.IntN(3)])
		x := &plan.Exchange{Input: exectest.Input(columns...), Route: plan.Route(r.IntN(3)), Nodes: 3, Columns: []int{0, 1, 3}}
		if x.Route == plan.Shuffle {
			x.Keys = []expr.Expr{&expr.Column{T: columns[0]}}
		}
		account, got := memory.NewBudget(1<<30).NewAccount(), make([][]exectest.Row, x.Nodes)
		var want []exectest.Row
		for self := range 2 {
			dealer := NewSender(x, self, 1, []int64{100, 1 << 20}[r.IntN(2)]).NewDealer(account)
			for i, b := range batches {
				for _, row := range exectest.RowsOf(b.Clone()) {
					row[2], want = types.Null, append(want, row)
				}
				for _, p := range exectest.Must(dealer.Deal(b.Project(x.Columns).Clone(), i == len(batches)-1)) {
					if (p.Batch != nil) != (p.To == self) {
						t.Fatalf("a parcel from %d to %d is in the wrong form", self, p.To)
					}
					got[p.To] = append(got[p.To], rowsOf(t, NewReader(x).Scan([]Parcel{p.Parcel}))...)
				}
			}
		}
		expect := func(got, want []exectest.Row) {
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("%d rows of %v are not the %d that were sent", len(got), columns, len(want))
			}
		}
		switch all := exectest.Ascending(len(columns)); x.Route {
		case plan.Gather:
			expect(slices.Concat(got[0], got[2]), nil)
			expect(got[1], want)
		case plan.Broadcast:
			for _, rows := range got {
				expect(rows, want)
			}
		default:
			// A stable sort by the key alone shows a key that has gone to two nodes, as its rows are then out of order.
			byKey := func(rows []exectest.Row) []exectest.Row {
				slices.SortStableFunc(rows, exectest.Comparer(columns, all[:1]))
				return rows
			}
			expect(byKey(slices.Concat(got...)), byKey(want))
		}
		if account.Held() != 0 {
			t.Fatalf("%d bytes are held", account.Held())
		}
	})
}

func TestAFewRowsDoNotWaitLong(t *testing.T) {
	x := &plan.Exchange{Input: exectest.Input(), Nodes: 2}
	dealer := NewSender(x, 0, 1, 1<<20).NewDealer(memory.NewBudget(1 << 30).NewAccount())
	due := exectest.Must(dealer.Deal(&vector.Batch{Len: 1}, false))
	for range lingerSteps {
		due = append(due, exectest.Must(dealer.Deal(nil, false))...)
	}
	if len(due) != 1 || due[0].Rows != 1 {
		t.Fatalf("got %v", due)
	}
}

// One sender broadcasts to two receivers over links that lose messages. The second receiver may leave early.
func TestEveryParcelComesOnceWithinTheWindow(t *testing.T) {
	const parcels, window, size = 60, 4000, 1000 + parcelOverhead
	exectest.EachSeed(t, 300, func(t *testing.T, r *rand.Rand) {
		x, account := &plan.Exchange{Route: plan.Broadcast, Nodes: 2, Lone: true}, memory.NewBudget(1<<30).NewAccount()
		meter := operator.Meter{Account: account}
		out, ins := NewOutbox(x, 0, window, meter), []*Inbox{NewInbox(x, 0, 0, window, meter), NewInbox(x, 1, 0, window, meter)}
		var links [4][]func()
		hasLost := false
		post := func(link int, deliver func()) {
			if r.IntN(10) == 0 {
				hasLost = true
			} else {
				links[link] = append(links[link], deliver)
			}
		}
		deliver := func(to int, d Delivery) { post(to, func() { _ = ins[to].Receive(0, d) }) }
		wanting := func(from int) func(int, Want) {
			return func(_ int, w Want) { post(2+from, func() { out.Hear(from, w) }) }
		}
		made, taken, leavesAt := 0, [2]int{}, r.IntN(2*parcels)
		for step := 0; taken[0] < parcels || !ins[0].HasEnded() || !ins[1].HasEnded(); step++ {
			switch at := r.IntN(2); r.IntN(6) {
			case 0:
				if out.IsDecided() && !out.IsFull() && made < parcels {
					made++
					p := Parcel{Rows: made, Data: make([]byte, 1000)}
					if _ = out.Add([]Dealt{{0, p}, {1, p}}); made == parcels && r.IntN(2) == 0 {
						out.Flush(deliver)
					}
					if made == parcels {
						_ = out.End()
					}
					out.Flush(deliver)
				}
			case 1:
				if at == 1 && taken[at] >= leavesAt {
					ins[at].Close(wanting(at))
				}
				ins[at].Open(nil, wanting(at))
				for _, p := range ins[at].Take(wanting(at)) {
					if taken[at]++; p.Rows != taken[at] {
						t.Fatalf("parcel %d came as number %d", p.Rows, taken[at])
					}
				}
			case 2:
				if hasLost && r.IntN(8) == 0 {
					hasLost = false
					out.Rewind()
					out.Flush(deliver)
					ins[0].Repeat(wanting(0))
					ins[1].Repeat(wanting(1))
				}
			default:
				if link := &links[r.IntN(len(links))]; len(*link) > 0 {
					(*link)[0]()
					*link = (*link)[1:]
				}
			}
			// Each way has a window at the sender, one that waits, and one that is being read.
			if account.Held() > 2*3*(window+2*size) || step > 100_000 {
				t.Fatalf("step %d: %d bytes are held, and %v of %d parcels taken", step, account.Held(), taken, made)
			}
		}
	})
}
