package expr

import (
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// WindowFunc names a function that only a window can have.
type WindowFunc string

// The window functions.
const (
	RowNumber   WindowFunc = "row_number"
	Rank        WindowFunc = "rank"
	DenseRank   WindowFunc = "dense_rank"
	PercentRank WindowFunc = "percent_rank"
	CumeDist    WindowFunc = "cume_dist"
	Ntile       WindowFunc = "ntile"
	Lag         WindowFunc = "lag"
	Lead        WindowFunc = "lead"
	FirstValue  WindowFunc = "first_value"
	LastValue   WindowFunc = "last_value"
	NthValue    WindowFunc = "nth_value"
)

// WindowCall is Func of Args or, if there is no Func, an Aggregate, over a frame.
type WindowCall struct {
	Func      WindowFunc
	Args      []Expr
	Aggregate Aggregate
	Frame     Frame
	Result    types.Type
	Clock     types.Clock
}

// FrameUnit is what a frame's offsets count.
type FrameUnit uint8

// The units.
const (
	Range FrameUnit = iota
	Rows
	Groups
)

// BoundKind is where a frame starts or ends.
type BoundKind = parse.BoundKind

// The bounds, in the order of their places.
const (
	UnboundedPreceding = parse.UnboundedPreceding
	Preceding          = parse.Preceding
	CurrentRow         = parse.CurrentRow
	Following          = parse.Following
	UnboundedFollowing = parse.UnboundedFollowing
)

// Bound is one end of a frame.
type Bound struct {
	Kind BoundKind
	// Offset belongs to Preceding and Following. It is the same for all rows of a partition.
	Offset Expr
}

// Exclusion is what a frame leaves out.
type Exclusion uint8

// The exclusions.
const (
	ExcludeNoOthers Exclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Frame is the rows of its partition that a row's call reads.
type Frame struct {
	Unit       FrameUnit
	Start, End Bound
	Exclude    Exclusion
}

// DefaultFrame is that of a window which names none.
func DefaultFrame() Frame { return Frame{End: Bound{Kind: CurrentRow}} }

// Map returns the call with each of its expressions passed through replace.
func (w WindowCall) Map(replace func(Expr) Expr) WindowCall {
	w.Args, w.Aggregate = MapAll(w.Args, replace), w.Aggregate.Map(replace)
	for _, bound := range []*Bound{&w.Frame.Start, &w.Frame.End} {
		if bound.Offset != nil {
			bound.Offset = replace(bound.Offset)
		}
	}
	return w
}

// IsWindowFunction reports whether a function of that name needs an OVER clause.
func IsWindowFunction(name string) bool { return hasClass(name, windowClass) }

func windowFunctions() []function {
	var family []function
	add := func(name WindowFunc, result types.Kind, params ...types.Kind) {
		family = append(family, function{name: string(name), class: windowClass, params: params, result: result})
	}
	add(RowNumber, types.BigInt)
	add(Rank, types.BigInt)
	add(DenseRank, types.BigInt)
	add(PercentRank, types.Double)
	add(CumeDist, types.Double)
	add(Ntile, types.Int, types.Int)
	for _, name := range []WindowFunc{Lag, Lead} {
		add(name, anyElement, anyElement)
		add(name, anyElement, anyElement, types.Int)
		add(name, anyCompatible, anyCompatible, types.Int, anyCompatible)
	}
	add(FirstValue, anyElement, anyElement)
	add(LastValue, anyElement, anyElement)
	add(NthValue, anyElement, anyElement, types.Int)
	return family
}

// Window resolves a call as it is written, with its Aggregate already resolved, for a window that is ordered
// by keys of the given types. It casts the arguments and the frame's offsets, and sets Result and Clock.
func (b Builder) Window(call WindowCall, order []types.Type) (_ WindowCall, err error) {
	call.Clock = b.Clock
	switch aggregate := call.Aggregate; {
	case call.Func != "":
		c, err := b.resolveCall(windowClass, string(call.Func), call.Args)
		if err != nil {
			return call, err
		}
		call.Args, call.Result = c.args, c.result
		// Such a function yields the values of its first argument as they are held.
		if isPolymorphic(c.fn.result) {
			if err := b.unifyDefault(call.Args); err != nil {
				return call, err
			}
			call.Result = call.Args[0].Type()
		}
	case aggregate.WithinGroup:
		return call, sqlerr.New(sqlerr.FeatureNotSupported, "OVER is not supported for ordered-set aggregate %s", aggregate.Func)
	case aggregate.Distinct:
		return call, sqlerr.New(sqlerr.FeatureNotSupported, "DISTINCT is not implemented for window functions")
	case len(aggregate.OrderBy) > 0:
		return call, sqlerr.New(sqlerr.FeatureNotSupported, "aggregate ORDER BY is not implemented for window functions")
	default:
		call.Result = aggregate.Result
	}
	call.Frame, err = b.Frame(call.Frame, order)
	return call, err
}

// unifyDefault gives the value and the default of lag or lead the same modifiers, in place.
func (b Builder) unifyDefault(args []Expr) error {
	if len(args) < 3 {
		return nil
	}
	both := []Expr{args[0], args[2]}
	_, err := b.Unify("argument", both)
	args[0], args[2] = both[0], both[1]
	return err
}

// Frame checks a frame against the types of its window's ORDER BY, and casts its offsets.
func (b Builder) Frame(frame Frame, order []types.Type) (_ Frame, err error) {
	if frame.Unit == Groups && len(order) == 0 {
		return frame, sqlerr.New(sqlerr.WindowingError, "GROUPS mode requires an ORDER BY clause")
	}
	for _, bound := range []*Bound{&frame.Start, &frame.End} {
		switch {
		case bound.Offset == nil:
		case frame.Unit != Range:
			bound.Offset, err = b.countOffset(bound.Offset, frame.Unit)
		case len(order) != 1:
			err = sqlerr.New(sqlerr.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
		default:
			bound.Offset, err = b.rangeOffset(bound.Offset, order[0])
		}
		if err != nil {
			return frame, err
		}
	}
	return frame, nil
}

func (b Builder) countOffset(offset Expr, unit FrameUnit) (Expr, error) {
	bigint := types.Of(types.BigInt)
	if CanCast(offset.Type(), bigint, Assignment) {
		return b.Cast(offset, bigint, Assignment)
	}
	name := "ROWS"
	if unit == Groups {
		name = "GROUPS"
	}
	return nil, sqlerr.New(sqlerr.DatatypeMismatch, "argument of %s must be type bigint, not type %s", name, offset.Type().Name())
}

func (b Builder) rangeOffset(offset Expr, key types.Type) (Expr, error) {
	const unsupported = "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s"
	var distance types.Type
	switch {
	case key.Kind == types.LargeInt:
		distance = key
	case key.IsInteger():
		distance = types.Of(types.BigInt)
	case key.Class() == types.Floating:
		distance = types.Of(types.Double)
	case key.IsNumber():
		distance = types.Of(types.Numeric)
	case key.IsTemporal():
		distance = types.Of(types.Interval)
	case key.Kind == types.Varchar:
		key = types.Of(types.Text)
		fallthrough
	default:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, unsupported, key.Name())
	}
	if !CanCast(offset.Type(), distance, Implicit) {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, unsupported+" and offset type %s", key.Name(), offset.Type().Name()).
			WithHint("Cast the offset value to an appropriate type.")
	}
	if offset.Type().Kind == types.Unknown && key.IsInteger() {
		// A quoted literal or a parameter takes the key's own type.
		var err error
		if offset, err = b.Cast(offset, key, Implicit); err != nil {
			return nil, err
		}
	}
	return b.Cast(offset, distance, Implicit)
}
