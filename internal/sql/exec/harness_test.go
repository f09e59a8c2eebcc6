package exec

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/exectest"
	"github.com/troupe-db/troupe/internal/sql/exec/spill/spilltest"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

type row = []types.Value

var (
	bigint = types.Of(types.BigInt)
	text   = types.Of(types.Text)
)

func column(n plan.Node, i int) expr.Expr { return &expr.Column{Index: i, T: n.Types()[i]} }

func integer(n int64) expr.Expr { return &expr.Const{Value: types.IntValue(n), T: bigint} }

// table is a table's rows as parts of batches. It counts what is done to it.
type table struct {
	types         []types.Type
	parts         [][]*vector.Batch
	open, batches atomic.Int64
	// others are the query's further tables.
	others map[*catalog.Table]*table
}

func (t *table) node() *plan.Scan {
	n := &plan.Scan{Table: &catalog.Table{Name: "t"}}
	for i, typ := range t.types {
		n.Table.Columns = append(n.Table.Columns, catalog.Column{Name: fmt.Sprint("c", i), Type: typ})
		n.Columns = append(n.Columns, i)
	}
	return n
}

// also returns a scan of another table, which queries over t can then read.
func (t *table) also(other *table) *plan.Scan {
	if t.others == nil {
		t.others = map[*catalog.Table]*table{}
	}
	n := other.node()
	t.others[n.Table] = other
	return n
}

func (t *table) rows() (rows []row) {
	for _, b := range slices.Concat(t.parts...) {
		rows = append(rows, exectest.RowsOf(b.Clone())...)
	}
	return rows
}

// tablet is some parts of a table, read as a plan.Scan says.
type tablet struct {
	table *table
	node  *plan.Scan
	parts [][]*vector.Batch
}

func (t tablet) Parts() int { return len(t.parts) }

func (t tablet) Open(part int) vector.Source {
	t.table.open.Add(1)
	return &tabletSource{tablet: t, left: t.parts[part]}
}

type tabletSource struct {
	tablet
	left []*vector.Batch
	out  vector.Batch
}

func (s *tabletSource) Next() (*vector.Batch, error) {
	if len(s.left) == 0 {
		return nil, nil
	}
	b := s.left[0]
	s.left = s.left[1:]
	s.table.batches.Add(1)
	s.out = vector.Batch{Columns: s.out.Columns[:0], Len: b.Len, Sel: b.Sel}
	for _, c := range s.node.Conditions {
		s.out.Sel = c.Select(b.Columns[c.Column], s.out.Sel, nil)
	}
	for _, c := range s.node.Columns {
		s.out.Columns = append(s.out.Columns, b.Columns[c])
	}
	return &s.out, nil
}

func (s *tabletSource) Close() { s.table.open.Add(-1) }

// feed gives a pipeline the table as two tablets, with an empty slot between them.
func (t *table) feed(p *Pipeline) {
	if p == nil {
		return
	}
	if scan, ok := p.Input().(*plan.Scan); ok {
		n := &plan.Scan{Columns: scan.Columns, Conditions: p.Conditions()}
		if other, isOther := t.others[scan.Table]; isOther {
			t = other
		}
		half := len(t.parts) / 2
		p.Feed(2, tablet{t, n, t.parts[half:]})
		p.Feed(0, tablet{t, n, t.parts[:half]})
	}
}

// drive runs a query on one thread. Lanes take turns in bursts that r chooses.
func drive(q *Query, t *table, r *rand.Rand, yield func(*vector.Batch)) error {
	defer q.Close()
	for {
		t.feed(q.Unfed())
		live := r.Perm(q.Start())
		if len(live) == 0 {
			return nil
		}
		for len(live) > 0 {
			i := r.IntN(len(live))
			for burst := 1 << r.IntN(8) >> 4; burst >= 0; burst-- {
				out, done, err := q.Step(live[i])
				if err != nil {
					return err
				}
				if out != nil {
					yield(out)
				}
				if done {
					live = slices.Delete(live, i, i+1)
					break
				}
			}
		}
	}
}

// onLanes returns options with ample memory.
func onLanes(lanes int) Options {
	return Options{Lanes: lanes, Account: memory.NewBudget(1 << 40).NewAccount(), Disk: &spilltest.Disk{}}
}

// run returns a plan's rows, and checks that it leaves nothing open or held.
func run(t *testing.T, root plan.Node, data *table, lanes int, r *rand.Rand) (rows []row, err error) {
	t.Helper()
	return runWith(t, root, data, onLanes(lanes), r)
}

func runWith(t *testing.T, root plan.Node, data *table, options Options, r *rand.Rand) (rows []row, err error) {
	t.Helper()
	q := New(root, options)
	// Each step reads one batch or a few, so that lanes interleave even on little data.
	q.stepWork = scanCallWork * (1 + r.IntN(4))
	err = drive(q, data, r, func(b *vector.Batch) {
		if b.Sel != nil || b.Len > resultRows || slices.ContainsFunc(b.Columns, func(v *vector.Vector) bool { return v.Dict != nil || v.Len() != b.Len }) {
			t.Fatalf("a result of %d rows is not flat", b.Len)
		}
		rows = append(rows, exectest.RowsOf(b)...)
	})
	if open := data.open.Swap(0); open != 0 || err == nil && options.Account.Held() != 0 {
		t.Fatalf("%d sources are open and %d bytes held", open, options.Account.Held())
	}
	if files := options.Disk.(*spilltest.Disk).Open.Load(); files != 0 {
		t.Fatalf("%d spill files are left", files)
	}
	return rows, err
}

func randomTable(r *rand.Rand, domains []exectest.Domain, batches, maxRows int) *table {
	t := &table{parts: make([][]*vector.Batch, 1+r.IntN(6))}
	all, columns := exectest.RandomBatches(r, domains, batches, maxRows)
	for i, b := range all {
		part := i * len(t.parts) / batches
		t.parts[part] = append(t.parts[part], b)
	}
	t.types = columns
	return t
}

// checkList fails unless two lists of rows agree in the given columns.
func checkList(t *testing.T, columns []types.Type, keys []plan.SortKey, got, want []row) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
	compare := exectest.Comparer(columns, keys)
	for i := range got {
		if compare(got[i], want[i]) != 0 {
			t.Fatalf("row %d of %v:\n got %v\nwant %v", i, columns, got[i], want[i])
		}
	}
}

// checkBag fails unless two lists have the same rows, in any order.
func checkBag(t *testing.T, columns []types.Type, got, want []row) {
	t.Helper()
	all := exectest.Ascending(len(columns))
	checkList(t, columns, all, exectest.Sorted(columns, all, got), exectest.Sorted(columns, all, want))
}

// generated returns a table of full batches in parts of 16, whose values come from a function of the row.
func generated(batches int, columns []types.Type, value func(row, column int) types.Value) *table {
	return &table{types: columns, parts: slices.Collect(slices.Chunk(exectest.Generated(batches, columns, value), 16))}
}

func rowNumber(row, _ int) types.Value { return types.IntValue(int64(row)) }
