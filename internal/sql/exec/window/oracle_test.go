package window

import (
	"cmp"
	"math"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/exec/exectest"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
)

// oracle computes calls from their definitions, a row at a time, over one sorted partition.
type oracle struct {
	node *plan.Window
	rows []exectest.Row
	// groups numbers each row's peers.
	groups []int
}

func newOracle(node *plan.Window, rows []exectest.Row) *oracle {
	o := &oracle{node: node, rows: rows, groups: make([]int, len(rows))}
	compare := exectest.Comparer(node.Input.Types(), node.Order)
	for i := 1; i < len(rows); i++ {
		o.groups[i] = o.groups[i-1] - compare(rows[i-1], rows[i])
	}
	return o
}

// value evaluates a constant or a column.
func (o *oracle) value(e expr.Expr, row int) types.Value {
	if column, ok := e.(*expr.Column); ok {
		return o.rows[row][column.Index]
	}
	return e.(*expr.Const).Value
}

func asFloat(t types.Type, v types.Value) float64 {
	if t.Class() == types.Floating {
		return v.Float
	}
	return v.Int.Float64() / math.Pow10(int(max(t.Scale, v.Scale)))
}

// side says whether another row is before, at or after a bound of a row's frame.
func (o *oracle) side(unit expr.FrameUnit, b expr.Bound, row, other int) int {
	var offset float64
	switch b.Kind {
	case expr.UnboundedPreceding:
		return 1
	case expr.UnboundedFollowing:
		return -1
	case expr.Preceding:
		offset = -asFloat(b.Offset.Type(), o.value(b.Offset, row))
	case expr.Following:
		offset = asFloat(b.Offset.Type(), o.value(b.Offset, row))
	}
	if unit == expr.Rows {
		return cmp.Compare(float64(other), float64(row)+offset)
	}
	if unit == expr.Groups || b.Kind == expr.CurrentRow {
		return cmp.Compare(float64(o.groups[other]), float64(o.groups[row])+offset)
	}
	key := o.node.Order[0]
	t, own, theirs := o.node.Input.Types()[key.Column], o.rows[row][key.Column], o.rows[other][key.Column]
	from, to := asFloat(t, own), asFloat(t, theirs)
	if own.Null || theirs.Null || math.IsNaN(from) || math.IsNaN(to) {
		return cmp.Compare(o.groups[other], o.groups[row])
	}
	if key.Descending {
		from, to = -from, -to
	}
	return cmp.Compare(to, from+offset)
}

func (o *oracle) frame(f expr.Frame, row int) (rows []int) {
	for other := range o.rows {
		isPeer := o.groups[other] == o.groups[row]
		excluded := []bool{false, other == row, isPeer, isPeer && other != row}[f.Exclude]
		if !excluded && o.side(f.Unit, f.Start, row, other) >= 0 && o.side(f.Unit, f.End, row, other) <= 0 {
			rows = append(rows, other)
		}
	}
	return rows
}

func (o *oracle) call(c expr.WindowCall, row int) types.Value {
	var before, through int
	for _, group := range o.groups {
		if group < o.groups[row] {
			before++
		}
		if group <= o.groups[row] {
			through++
		}
	}
	switch c.Func {
	case expr.RowNumber:
		return types.IntValue(int64(row + 1))
	case expr.Rank:
		return types.IntValue(int64(before + 1))
	case expr.DenseRank:
		return types.IntValue(int64(o.groups[row] + 1))
	case expr.PercentRank:
		return types.FloatValue(float64(before) / float64(max(len(o.rows)-1, 1)))
	case expr.CumeDist:
		return types.FloatValue(float64(through) / float64(len(o.rows)))
	case expr.Ntile:
		return o.tile(int(o.value(c.Args[0], 0).Int.Int64()), row)
	case expr.Lag, expr.Lead:
		return o.shift(c, row)
	case "":
		return o.aggregate(c.Aggregate, o.frame(c.Frame, row))
	}
	frame, nth := o.frame(c.Frame, row), 1
	if c.Func == expr.LastValue {
		nth = len(frame)
	} else if c.Func == expr.NthValue {
		nth = int(o.value(c.Args[1], row).Int.Int64())
	}
	if nth == 0 || nth > len(frame) {
		return types.Null
	}
	return o.value(c.Args[0], frame[nth-1])
}

// tile deals the rows out to find the tiles' sizes.
func (o *oracle) tile(tiles, row int) types.Value {
	sizes, tile := make([]int, tiles), 0
	for i := range o.rows {
		sizes[i%tiles]++
	}
	for ; row >= 0; tile++ {
		row -= sizes[tile]
	}
	return types.IntValue(int64(tile))
}

func (o *oracle) shift(c expr.WindowCall, row int) types.Value {
	offset := types.IntValue(1)
	if len(c.Args) > 1 {
		offset = o.value(c.Args[1], row)
	}
	if c.Func == expr.Lag {
		offset.Int = offset.Int.Neg()
	}
	switch target := row + int(offset.Int.Int64()); {
	case offset.Null:
		return types.Null
	case target >= 0 && target < len(o.rows):
		return o.value(c.Args[0], target)
	case len(c.Args) > 2:
		return o.value(c.Args[2], row)
	default:
		return types.Null
	}
}

func (o *oracle) aggregate(a expr.Aggregate, frame []int) types.Value {
	var count, sum int64
	var texts []string
	for _, row := range frame {
		v := types.Value{}
		if len(a.Args) > 0 {
			v = o.value(a.Args[0], row)
		}
		if !v.Null && (a.Filter == nil || o.value(a.Filter, row) == types.BoolValue(true)) {
			count, sum, texts = count+1, sum+v.Int.Int64(), append(texts, v.Text)
		}
	}
	switch {
	case a.Func == expr.Count:
		return types.IntValue(count)
	case count == 0:
		return types.Null
	case a.Func == expr.Sum:
		return types.IntValue(sum)
	case a.Func == expr.Max:
		most := ""
		for _, text := range texts {
			most = max(most, text)
		}
		return types.TextValue(most)
	default:
		return types.TextValue(strings.Join(texts, ","))
	}
}
