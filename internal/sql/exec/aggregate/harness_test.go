package aggregate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/order/ordertest"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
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

func call(f expr.AggregateFunc, distinct bool, args ...expr.Expr) expr.Aggregate {
	return must((expr.Builder{}).Aggregate(expr.Aggregate{Func: f, Args: args, Distinct: distinct}))
}

// input is the batches that an aggregation is given.
type input struct {
	types   []types.Type
	batches []*vector.Batch
}

func (in *input) column(i int) expr.Expr { return &expr.Column{Index: i, T: in.types[i]} }

// node groups by so many leading columns.
func (in *input) node(keys int, calls ...expr.Aggregate) *plan.Aggregate {
	n := &plan.Aggregate{Input: ordertest.Input(in.types...), Aggregates: calls}
	for i := range keys {
		n.Keys = append(n.Keys, in.column(i))
	}
	return n
}

func (in *input) rows() (rows []row) {
	for _, b := range in.batches {
		rows = append(rows, ordertest.RowsOf(b.Clone())...)
	}
	return rows
}

// setup is how an aggregation is run. With no limit, memory is ample.
type setup struct {
	lanes                  int
	spillBytes, limitBytes int64
}

// interleave steps lanes, in an order that r chooses, until all are done.
func interleave(r *rand.Rand, lanes int, step func(lane int) (bool, error)) error {
	for live := r.Perm(lanes); len(live) > 0; {
		i := r.IntN(len(live))
		done, err := step(live[i])
		if err != nil {
			return err
		}
		if done {
			live = slices.Delete(live, i, i+1)
		}
	}
	return nil
}

// drive runs an aggregation on one thread, and checks that it leaves nothing behind. It returns how much it spilled.
func drive(t testing.TB, n *plan.Aggregate, in *input, s setup, r *rand.Rand, yield func(*vector.Batch)) (spilled int64, err error) {
	t.Helper()
	if s.limitBytes == 0 {
		s.limitBytes = 8 << 30
	}
	var disk spilltest.Disk
	env := &operator.Env{Lanes: s.lanes, Account: memory.NewBudget(s.limitBytes).NewAccount(), Spill: spill.NewStore(&disk), SpillBytes: s.spillBytes}
	a := New(n, env)
	defer func() {
		if a.Close(); env.Account.Held() != 0 || disk.Open.Load() != 0 {
			t.Fatalf("%d bytes are held and %d files open", env.Account.Held(), disk.Open.Load())
		}
		spilled = env.Spill.WrittenBytes()
	}()
	for i, lane := 0, 0; i < len(in.batches) && err == nil; i++ {
		if r.IntN(3) == 0 {
			lane = r.IntN(s.lanes)
		}
		if in.batches[i].Rows() > 0 {
			_, err = a.Consume(lane, in.batches[i])
		}
	}
	for err == nil {
		work := a.Next()
		if work == nil {
			return 0, read(a.Result(), r, yield)
		}
		err = interleave(r, work.Lanes(), work.Step)
	}
	return 0, err
}

func read(scan vector.Scan, r *rand.Rand, yield func(*vector.Batch)) error {
	sources := make([]vector.Source, scan.Parts())
	for part := range sources {
		sources[part] = scan.Open(part)
		defer sources[part].Close()
	}
	return interleave(r, len(sources), func(part int) (bool, error) {
		b, err := sources[part].Next()
		if err == nil && b != nil && b.Rows() > 0 {
			yield(b)
		}
		return b == nil, err
	})
}

func results(t *testing.T, n *plan.Aggregate, in *input, s setup, r *rand.Rand) (rows []row, spilled int64, err error) {
	t.Helper()
	spilled, err = drive(t, n, in, s, r, func(b *vector.Batch) {
		if b.Len > vector.BatchRows || slices.ContainsFunc(b.Columns, func(v *vector.Vector) bool { return v.Len() != b.Len || v.HasNulls() && len(v.Nulls) != b.Len }) {
			t.Fatalf("a batch of %d rows is misshapen", b.Len)
		}
		rows = append(rows, ordertest.RowsOf(b.Clone())...)
	})
	return rows, spilled, err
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

func randomInput(r *rand.Rand, domains []domain, batches, maxRows int) *input {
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
	}
	t := &input{batches: all}
	for _, d := range domains {
		t.types = append(t.types, d.t)
		for i, v := range d.vectors(r, lengths) {
			all[i].Columns = append(all[i].Columns, v)
		}
	}
	return t
}

func ascending(columns int) (keys []plan.SortKey) {
	for i := range columns {
		keys = append(keys, plan.SortKey{Column: i})
	}
	return keys
}

func sorted(columns []types.Type, keys []plan.SortKey, rows []row) []row {
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, ordertest.Comparer(columns, keys))
	return rows
}

// generated returns full batches whose values come from a function of the row.
func generated(batches int, columns []types.Type, value func(row, column int) types.Value) *input {
	in := &input{types: columns}
	for i := range batches {
		b := vector.NewBatch(columns)
		for ; b.Len < vector.BatchRows; b.Len++ {
			for c, v := range b.Columns {
				v.Append(value(i*vector.BatchRows+b.Len, c))
			}
		}
		in.batches = append(in.batches, b)
	}
	return in
}
