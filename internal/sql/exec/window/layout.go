package window

import (
	"github.com/troupe-db/troupe/internal/sql/exec/aggregate/state"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// operand is a column of the sorted rows or, if negative, the complement of a constant's number.
type operand int

// layout says where calls find their values.
type layout struct {
	// stored are the sorted columns, of which the first so many are the input's.
	stored    expr.List
	inputs    int
	constants []*expr.Const
	// keys are those of the partition, and then those of the order.
	keys          []plan.SortKey
	partitionKeys int
	calls         []call
}

type call struct {
	expr.WindowCall
	args []operand
	// start and end belong to a function that reads its frame.
	start, end bound
}

// bound is one end of a frame.
type bound struct {
	kind   expr.BoundKind
	isEnd  bool
	offset operand
	// ruler belongs to a RANGE with an offset.
	ruler *ruler
}

func newLayout(node *plan.Window) (*layout, error) {
	columns := node.Input.Types()
	l := &layout{inputs: len(columns), partitionKeys: len(node.Partition)}
	for i, t := range columns {
		l.stored.Append(&expr.Column{Index: i, T: t})
	}
	addKey := func(key plan.SortKey) {
		key.Column = l.stored.Intern(expr.OrderKey(l.stored.Exprs[key.Column]))
		l.keys = append(l.keys, key)
	}
	for _, column := range node.Partition {
		addKey(plan.SortKey{Column: column})
	}
	for _, key := range node.Order {
		addKey(key)
	}
	for _, written := range node.Calls {
		if err := l.addCall(written, node.Order); err != nil {
			return l, err
		}
	}
	return l, nil
}

func (l *layout) addCall(written expr.WindowCall, order []plan.SortKey) (err error) {
	c, args := call{WindowCall: written}, written.Args
	if c.Func == "" {
		args = state.Inputs(c.Aggregate)
	}
	for _, arg := range args {
		c.args = append(c.args, l.place(arg))
	}
	if !c.isRanking() {
		if c.start, err = l.addBound(c, false, order); err == nil {
			c.end, err = l.addBound(c, true, order)
		}
	}
	l.calls = append(l.calls, c)
	return err
}

// isRanking reports whether the call reads only its row's place among the others.
func (c *call) isRanking() bool {
	switch c.Func {
	case expr.RowNumber, expr.Rank, expr.DenseRank, expr.PercentRank, expr.CumeDist, expr.Ntile:
		return true
	default:
		return false
	}
}

func (c *call) isShift() bool { return c.Func == expr.Lag || c.Func == expr.Lead }

func (l *layout) addBound(c call, isEnd bool, order []plan.SortKey) (b bound, err error) {
	written := c.Frame.Start
	if isEnd {
		written = c.Frame.End
	}
	b = bound{kind: written.Kind, isEnd: isEnd}
	if constant, ok := written.Offset.(*expr.Const); ok {
		if err := b.check(constant.Value, c.Frame.Unit); err != nil {
			return b, err
		}
	}
	if written.Offset == nil || c.isShift() {
		return b, nil
	}
	if b.offset = l.place(written.Offset); c.Frame.Unit == expr.Range {
		b.ruler = newRuler(order[0], l.typeOf(operand(order[0].Column)), written.Kind, c.Clock)
	}
	return b, nil
}

// check refuses an offset that is wrong whatever the rows are.
func (b *bound) check(offset types.Value, unit expr.FrameUnit) error {
	which := "starting"
	if b.isEnd {
		which = "ending"
	}
	switch {
	case offset.Null:
		return sqlerr.New(sqlerr.NullValueNotAllowed, "frame %s offset must not be null", which)
	case unit != expr.Range && offset.Int.Sign() < 0:
		return sqlerr.New(sqlerr.InvalidFrameOffset, "frame %s offset must not be negative", which)
	default:
		return nil
	}
}

func (l *layout) place(e expr.Expr) operand {
	if constant, ok := e.(*expr.Const); ok {
		l.constants = append(l.constants, constant)
		return ^operand(len(l.constants) - 1)
	}
	return operand(l.stored.Intern(e))
}

func (l *layout) typeOf(o operand) types.Type {
	if o < 0 {
		return l.constants[^o].T
	}
	return l.stored.Exprs[o].Type()
}
