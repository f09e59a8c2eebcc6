package window

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
)

const (
	// minPartRows is the least that repays a thread.
	minPartRows = 1 << 15
	// partsPerLane evens out partitions of unlike sizes.
	partsPerLane = 4
	// callBytes is about what a source holds for one call, and as much again for its pages.
	callBytes = 512 << 10
)

// cut returns the first row of each part of the result, and then the number of rows.
func (w *window) cut() []int64 {
	t, lanes, cuts := w.table, int64(w.env.Lanes), []int64{0}
	most := t.rows / w.partRows
	if lanes == 1 || most < 2 {
		return append(cuts, t.rows)
	}
	for i, parts := int64(1), min(partsPerLane*lanes, most); i < parts; i++ {
		cuts = append(cuts, t.partitions.next(max(i*t.rows/parts, cuts[i-1]), t.rows))
	}
	if !w.keepsOrder && w.layout.canStartAnywhere() {
		// A part that starts within a partition may have to add up the rows before it, so a lane gets only one such.
		affordable := w.env.Account.Allowance() / (callBytes * int64(len(w.layout.calls)+1))
		for i, parts := int64(1), min(lanes, most, affordable); i < parts; i++ {
			if row := i * t.rows / parts; t.partitions.next(row, row+w.partRows) == row+w.partRows {
				cuts = append(cuts, row)
			}
		}
	}
	cuts = append(cuts, t.rows)
	slices.Sort(cuts)
	return slices.Compact(cuts)
}

// canStartAnywhere reports whether every call gives the same values if it has not seen the partition's earlier rows.
func (l *layout) canStartAnywhere() bool {
	return !slices.ContainsFunc(l.calls, func(c call) bool {
		switch {
		case c.Func == expr.Ntile:
			// It goes by its first argument that is not NULL.
			return c.args[0] >= 0
		case c.Func == "" && c.Aggregate.DependsOnOrder():
			// Each lane would hold a copy of the rows.
			return true
		default:
			return l.isRoundedInTurn(&c) || l.mayRecede(c.start) || l.mayRecede(c.end)
		}
	})
}

// isRoundedInTurn reports whether a call is a running total of floats, which must round as they would one by one.
func (l *layout) isRoundedInTurn(c *call) bool {
	if c.Func != "" || c.Result.Class() != types.Floating || c.Aggregate.Func == expr.Min || c.Aggregate.Func == expr.Max {
		return false
	}
	allArePeers := c.Frame.Unit != expr.Rows && len(l.keys) == l.partitionKeys
	return c.start.kind == expr.UnboundedPreceding && c.end.kind != expr.UnboundedFollowing && !allArePeers
}

// mayRecede reports whether a later key may have an earlier bound, as at the end of a month or of summer time.
// An edge never moves back, so its place then depends on where it has been.
func (l *layout) mayRecede(b bound) bool {
	if b.ruler == nil || b.ruler.t.Kind != types.Timestamp && b.ruler.t.Kind != types.TimestampTZ {
		return false
	}
	if b.offset >= 0 {
		return true
	}
	span := types.SpanOf(l.constants[^b.offset].Value.Int)
	return span.Months != 0 || span.Days != 0 && b.ruler.t.Kind == types.TimestampTZ
}
