package exec

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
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
	double = types.Of(types.Double)
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func column(n plan.Node, i int) expr.Expr { return &expr.Column{Index: i, T: n.Types()[i]} }

func integer(n int64) expr.Expr { return &expr.Const{Value: types.IntValue(n), T: bigint} }

func call(f expr.AggregateFunc, distinct bool, args ...expr.Expr) expr.Aggregate {
	return must((expr.Builder{}).Aggregate(expr.Aggregate{Func: f, Args: args, Distinct: distinct}))
}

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
		rows = append(rows, rowsOf(b.Clone())...)
	}
	return rows
}

func rowsOf(b *vector.Batch) []row {
	rows := make([]row, b.Len)
	for i := range rows {
		rows[i] = make(row, len(b.Columns))
		for c, v := range b.Columns {
			rows[i][c] = v.Value(i)
		}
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
		rows = append(rows, rowsOf(b)...)
	})
	if open := data.open.Swap(0); open != 0 || err == nil && options.Account.Held() != 0 {
		t.Fatalf("%d sources are open and %d bytes held", open, options.Account.Held())
	}
	if files := options.Disk.(*spilltest.Disk).Open.Load(); files != 0 {
		t.Fatalf("%d spill files are left", files)
	}
	return rows, err
}

var columnTypes = []types.Type{
	types.Of(types.Bool), types.Of(types.SmallInt), types.Of(types.Int), bigint, types.Of(types.LargeInt),
	types.Of(types.Real), double, types.DecimalOf(15, 2), types.DecimalOf(38, 3), types.Of(types.Numeric),
	text, {Kind: types.Varchar, Length: 40}, types.Of(types.Date),
}

// domain draws the values of one column.
type domain struct {
	t        types.Type
	size     int
	nulls    bool
	extremes bool
}

func (d domain) draw(r *rand.Rand) types.Value {
	n := int64(r.IntN(d.size) - d.size/3)
	extreme := d.extremes && r.IntN(20) == 0
	switch {
	case d.t.Class() == types.Textual:
		if n == 0 {
			return types.TextValue("")
		}
		return types.TextValue(strings.Repeat("x", int(n&3)*5) + fmt.Sprint(n))
	case d.t.Class() == types.Floating && extreme:
		return types.FloatValue([]float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)}[r.IntN(5)])
	case d.t.Class() == types.Floating:
		return types.FloatValue(float64(n) / 4) // These add up exactly in any order.
	case d.t.Kind == types.Bool:
		return types.IntValue(n & 1)
	case d.t.Kind == types.Numeric:
		scale := r.IntN(3)
		return types.Value{Int: types.Int128Of(n * types.Pow10(scale).Int64()), Scale: uint8(scale + 1)}
	case extreme:
		low, high := d.t.IntRange()
		if !high.IsInt64() && d.size > 3 {
			high = types.Int128{Low: r.Uint64N(3) << 62, High: r.Int64N(3) << 30}
			low = high.Neg()
		}
		return types.Value{Int: []types.Int128{low, high}[r.IntN(2)]}
	case d.t.Kind == types.SmallInt:
		n = int64(int16(n))
	}
	return types.IntValue(n)
}

// vectors returns batches' worth of a column. NULL rows hide values, and text may share a dictionary.
func (d domain) vectors(r *rand.Rand, lengths []int) (vectors []*vector.Vector) {
	var dict *vector.Vector
	for _, length := range lengths {
		v := vector.New(d.t)
		if d.t.Class() == types.Textual && r.IntN(3) == 0 {
			if dict = nil; r.IntN(4) > 0 {
				dict = vector.New(d.t)
				for range 1 + r.IntN(min(2*d.size, 6000)) {
					dict.Append(d.draw(r))
				}
			}
		}
		v.Dict = dict
		nulls := d.nulls && r.IntN(4) > 0
		for range length {
			if dict != nil {
				v.Ints = append(v.Ints, int64(r.IntN(dict.Len())))
			} else {
				v.Append(d.draw(r))
			}
		}
		for i := 0; nulls && i < length; i++ {
			v.Nulls = append(v.Nulls, r.IntN(5) == 0)
		}
		if d.t.Class() == types.Integral && r.IntN(10) == 0 {
			v.Widen()
		}
		vectors = append(vectors, v)
	}
	return vectors
}

func randomDomains(r *rand.Rand, count int) (domains []domain) {
	for range count {
		domains = append(domains, domain{
			t: columnTypes[r.IntN(len(columnTypes))], size: []int{1, 3, 3, 12, 300, 100_000}[r.IntN(6)],
			nulls: r.IntN(2) == 0, extremes: r.IntN(3) == 0,
		})
	}
	return domains
}

func randomTable(r *rand.Rand, domains []domain, batches, maxRows int) *table {
	t := &table{parts: make([][]*vector.Batch, 1+r.IntN(6))}
	lengths := make([]int, batches)
	all := make([]*vector.Batch, batches)
	for i := range all {
		lengths[i] = []int{maxRows, maxRows, r.IntN(maxRows)}[r.IntN(3)]
		all[i] = &vector.Batch{Len: lengths[i]}
		if percent := []int{100, 100, 100, 100, 95, 95, 5, 0}[r.IntN(8)]; percent < 100 {
			all[i].Sel = []int32{}
			for row := range lengths[i] {
				if r.IntN(100) < percent {
					all[i].Sel = append(all[i].Sel, int32(row))
				}
			}
		}
		part := i * len(t.parts) / batches
		t.parts[part] = append(t.parts[part], all[i])
	}
	for _, d := range domains {
		t.types = append(t.types, d.t)
		for i, v := range d.vectors(r, lengths) {
			all[i].Columns = append(all[i].Columns, v)
		}
	}
	return t
}

// compareRows orders rows by the given keys.
func compareRows(columns []types.Type, keys []plan.SortKey, a, b row) int {
	for _, key := range keys {
		x, y := a[key.Column], b[key.Column]
		switch {
		case x.Null && y.Null:
		case x.Null || y.Null:
			if x.Null == key.NullsFirst {
				return -1
			}
			return 1
		default:
			if order := types.Compare(columns[key.Column], x, y); order != 0 && key.Descending {
				return -order
			} else if order != 0 {
				return order
			}
		}
	}
	return 0
}

func ascending(columns int) (keys []plan.SortKey) {
	for i := range columns {
		keys = append(keys, plan.SortKey{Column: i})
	}
	return keys
}

func sorted(columns []types.Type, keys []plan.SortKey, rows []row) []row {
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, func(a, b row) int { return compareRows(columns, keys, a, b) })
	return rows
}

// checkList fails unless two lists of rows agree in the given columns.
func checkList(t *testing.T, columns []types.Type, keys []plan.SortKey, got, want []row) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
	for i := range got {
		if compareRows(columns, keys, got[i], want[i]) != 0 {
			t.Fatalf("row %d of %v:\n got %v\nwant %v", i, columns, got[i], want[i])
		}
	}
}

// checkBag fails unless two lists have the same rows, in any order.
func checkBag(t *testing.T, columns []types.Type, got, want []row) {
	t.Helper()
	all := ascending(len(columns))
	checkList(t, columns, all, sorted(columns, all, got), sorted(columns, all, want))
}

func eachSeed(t *testing.T, seeds int, test func(t *testing.T, r *rand.Rand)) {
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 2))) })
	}
}

// generated returns a table of full batches in parts of 16, whose values come from a function of the row.
func generated(batches int, columns []types.Type, value func(row, column int) types.Value) *table {
	t := &table{types: columns, parts: make([][]*vector.Batch, (batches+15)/16)}
	for i := range batches {
		b := vector.NewBatch(columns)
		for b.Len = 0; b.Len < vector.BatchRows; b.Len++ {
			for c, v := range b.Columns {
				v.Append(value(i*vector.BatchRows+b.Len, c))
			}
		}
		t.parts[i/16] = append(t.parts[i/16], b)
	}
	return t
}

func rowNumber(row, _ int) types.Value { return types.IntValue(int64(row)) }
