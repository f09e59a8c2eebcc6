package expr

import (
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// WindowFunc names a function that only a window can have.
type WindowFunc string

// The window functions that other constructs are made of.
const (
	RowNumber WindowFunc = "row_number"
	Rank      WindowFunc = "rank"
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
type BoundKind uint8

// The bounds, in the order of their places.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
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
func IsWindowFunction(name string) bool { return classOf(name) == windowClass }

func windowFunctions() []function { return nil }

// Window resolves a call as it is written, with its Aggregate already resolved, for a window that is ordered
// by keys of the given types. It casts the arguments and the frame's offsets, and sets Result and Clock.
func (b Builder) Window(call WindowCall, order []types.Type) (WindowCall, error) {
	return call, sqlerr.Unsupported("a window function")
}
