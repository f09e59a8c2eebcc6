// Package ordertest drives the operators that sort, and orders rows plainly to check them against.
package ordertest

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/sql/exec/spill/spilltest"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Row is a value for each column.
type Row = []types.Value

// Input returns a node that has the given columns.
func Input(columns ...types.Type) plan.Node {
	n := &plan.Scan{Table: &catalog.Table{Name: "t"}}
	for i, t := range columns {
		n.Table.Columns, n.Columns = append(n.Table.Columns, catalog.Column{Type: t}), append(n.Columns, i)
	}
	return n
}

// Rig is a query's surroundings, with a disk in memory.
type Rig struct {
	operator.Env
	Disk spilltest.Disk
}

// NewRig returns surroundings whose memory and files must all be given back by the end of the test.
func NewRig(t testing.TB, lanes int, limitBytes, spillBytes int64) *Rig {
	g := &Rig{}
	g.Env = operator.Env{Lanes: lanes, Account: memory.NewBudget(limitBytes).NewAccount(), Spill: spill.NewStore(&g.Disk), SpillBytes: spillBytes}
	t.Cleanup(func() {
		if held, open := g.Account.Held(), g.Disk.Open.Load(); held != 0 || open != 0 {
			t.Errorf("%d bytes and %d files are left", held, open)
		}
	})
	return g
}

// Run passes batches through b and closes it. Lanes take turns as r chooses, and so do the parts of the result.
func (g *Rig) Run(r *rand.Rand, b operator.Breaker, input func(func(*vector.Batch) bool), yield func(part int, rows *vector.Batch)) error {
	defer b.Close()
	for batch := range input {
		if _, err := b.Consume(r.IntN(g.Lanes), batch); err != nil {
			return err
		}
	}
	for work := b.Next(); work != nil; work = b.Next() {
		if err := takeTurns(r, work.Lanes(), work.Step); err != nil {
			return err
		}
	}
	result := b.Result()
	sources := make([]vector.Source, result.Parts())
	for part := range sources {
		sources[part] = result.Open(part)
		defer sources[part].Close()
	}
	return takeTurns(r, len(sources), func(part int) (bool, error) {
		rows, err := sources[part].Next()
		if err == nil && rows != nil {
			yield(part, rows)
		}
		return rows == nil, err
	})
}

func takeTurns(r *rand.Rand, count int, step func(int) (bool, error)) error {
	for live := r.Perm(count); len(live) > 0; {
		i := r.IntN(len(live))
		if done, err := step(live[i]); err != nil {
			return err
		} else if done {
			live = slices.Delete(live, i, i+1)
		}
	}
	return nil
}

// Batches cuts rows into batches of up to so many, of which some have a selection.
func Batches(r *rand.Rand, columns []types.Type, rows []Row, most int) func(func(*vector.Batch) bool) {
	return func(yield func(*vector.Batch) bool) {
		b := vector.NewBatch(columns)
		for len(rows) > 0 {
			b.Reset()
			for length, sparse := 1+r.IntN(most), r.IntN(3) == 0; len(rows) > 0 && (b.Len < length || sparse && b.Sel == nil); {
				if b.AppendValues(rows[0]...); sparse {
					if b.Len > 1 && r.IntN(2) == 0 {
						continue
					}
					b.Sel = append(b.Sel, int32(b.Len-1))
				}
				rows = rows[1:]
			}
			if !yield(b) {
				return
			}
		}
	}
}

// Counting yields so many rows of integers, which value computes.
func Counting(rows, columns int, value func(row, column int) int64) func(func(*vector.Batch) bool) {
	return func(yield func(*vector.Batch) bool) {
		b := vector.NewBatch(slices.Repeat([]types.Type{types.Of(types.BigInt)}, columns))
		for from := 0; from < rows; from += vector.BatchRows {
			b.Reset()
			b.Len = min(vector.BatchRows, rows-from)
			for c, v := range b.Columns {
				for i := range b.Len {
					v.Ints = append(v.Ints, value(from+i, c))
				}
			}
			if !yield(b) {
				return
			}
		}
	}
}

// RowsOf copies the rows of a batch that has no selection.
func RowsOf(b *vector.Batch) []Row {
	rows := make([]Row, b.Len)
	for i := range rows {
		for _, v := range b.Columns {
			rows[i] = append(rows[i], v.Value(i))
		}
	}
	return rows
}

// Comparer returns the order of rows by keys of plain types.
func Comparer(columns []types.Type, keys []plan.SortKey) func(a, b Row) int {
	return func(a, b Row) int {
		for _, key := range keys {
			switch x, y := a[key.Column], b[key.Column]; {
			case x.Null && y.Null:
			case x.Null != y.Null && x.Null == key.NullsFirst:
				return -1
			case x.Null != y.Null:
				return 1
			default:
				if key.Descending {
					x, y = y, x
				}
				if order := types.Compare(columns[key.Column], x, y); order != 0 {
					return order
				}
			}
		}
		return 0
	}
}
