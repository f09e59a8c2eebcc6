package aggregate

import (
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// state is one running aggregate of every group of a table. Lists of rows
// ascend and name no NULL, so one as long as its vector names every row.
type state interface {
	// grow makes room for so many groups in all.
	grow(capacity int)
	// scatter adds each of rows to its group.
	scatter(groups, rows []int32, v *vector.Vector) error
	// fold adds all of rows to one group.
	fold(group int32, rows []int32, v *vector.Vector) error
	// merge adds the groups rows of a state of the same kind to groups.
	merge(groups, rows []int32, from state) error
	// appendResults appends a value for each group from a given one on.
	// Counts says how many values each was given; with none, any value will do.
	appendResults(out *vector.Vector, f expr.AggregateFunc, from int, counts []int64) error
	sizeBytes() int64
}

type stateKind int

const (
	sumState stateKind = iota
	minState
	maxState
	stateKinds
)

// stateKindOf returns the state that an aggregate other than count reads.
func stateKindOf(f expr.AggregateFunc) stateKind {
	switch f {
	case expr.Sum, expr.Avg:
		return sumState
	case expr.Min:
		return minState
	case expr.Max:
		return maxState
	default:
		panic("aggregate: no state for " + string(f))
	}
}

func newState(kind stateKind, t types.Type) state {
	if kind == sumState {
		switch {
		case t.Class() == types.Floating:
			return &floatSum{}
		case t.Kind == types.Numeric:
			return &numericSum{}
		default:
			return &intSum{scale: t.Scale}
		}
	}
	direction, flip := -1, int64(0)
	if kind == maxState {
		direction, flip = 1, -1
	}
	switch {
	case t.Class() == types.Textual:
		return &textExtreme{direction: direction}
	case t.Class() == types.Floating:
		return &floatExtreme{intExtreme{flip: flip}}
	case mayBeWide(t):
		return &wideExtreme{t: t, direction: direction}
	default:
		return &intExtreme{flip: flip}
	}
}

func mayBeWide(t types.Type) bool {
	_, high := t.IntRange()
	return !high.IsInt64()
}

// grown returns a copy of s that is lengthened with zeros.
func grown[T any](s []T, length int) []T {
	longer := make([]T, length)
	copy(longer, s)
	return longer
}

// grownWith returns a copy of s that is lengthened with a filler.
func grownWith[T any](s []T, length int, filler T) []T {
	longer := grown(s, length)
	for i := len(s); i < length; i++ {
		longer[i] = filler
	}
	return longer
}

// number is a types.Value of an integral type, without the pointer that the collector would scan.
type number struct {
	n     types.Int128
	scale uint8
	set   bool
}

const numberBytes = 24

func numberAt(v *vector.Vector, row int32) number {
	x := number{n: v.Int128(int(row)), set: true}
	if len(v.Scales) > 0 {
		x.scale = v.Scales[row]
	}
	return x
}

func (x number) value() types.Value { return types.Value{Int: x.n, Scale: x.scale} }
