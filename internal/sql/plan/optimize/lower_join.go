package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/types"
)

// smallRows is so few that a join keeps its sides as they were written, and with them the order of its rows.
const smallRows = 256

var (
	buildingRight = map[logical.JoinKind]plan.JoinKind{
		logical.Inner: plan.Inner, logical.Left: plan.Left, logical.Full: plan.Full, logical.Single: plan.Single,
		logical.Semi: plan.Semi, logical.Anti: plan.Anti, logical.Mark: plan.Mark,
	}
	buildingLeft = map[logical.JoinKind]plan.JoinKind{
		logical.Inner: plan.Inner, logical.Left: plan.Right, logical.Full: plan.Full,
		logical.Semi: plan.RightSemi, logical.Anti: plan.RightAnti,
	}
)

func (l *lowering) join(n *logical.Join, needed set) lowered {
	out := &plan.Join{Kind: buildingRight[n.Kind]}
	probeSide, buildSide := n.Left, n.Right
	if !l.Literal {
		if out.Rows = l.rows(n); l.buildsLeft(n, needed) {
			if sort, ok := l.resorted(n); ok {
				return l.sort(sort, needed, 0)
			}
			out.Kind, probeSide, buildSide = buildingLeft[n.Kind], n.Right, n.Left
		}
	}
	read := needed.union(reads(n))
	probe, build := l.lower(probeSide, read), l.lower(buildSide, read)
	out.Probe, out.Build = probe.node, build.node
	out.ProbeColumns, out.BuildColumns = positionsIn(probe.columns, needed), positionsIn(build.columns, needed)

	var residual []expr.Expr
	out.Keys, residual = joinKeys(n, probe.columns, build.columns)
	if len(residual) > 0 {
		out.Residual = positions(slices.Concat(probe.columns, build.columns)).expr(expr.And(residual))
	}
	if enough := rowsThatDecide[n.Kind]; enough > 0 && !reads(n).meets(l.outputs(n.Right)) {
		out.Build = &plan.Limit{Input: out.Build, Count: enough}
	}
	// A recursion keeps tables from one round to the next, which a filter of one round must not have thinned.
	if !l.Literal && len(l.free(buildSide)) == 0 {
		l.placeFilters(out)
	}
	out.Types() // From now on, any thread may ask.
	columns := append(at(probe.columns, out.ProbeColumns), at(build.columns, out.BuildColumns)...)
	if n.Kind == logical.Mark {
		columns = append(columns, n.Marker)
	}
	return lowered{out, columns}
}

// joinKeys parts a condition into what is hashed and the rest, given the columns of the sides.
func joinKeys(n *logical.Join, probe, build []ID) (keys []plan.JoinKey, residual []expr.Expr) {
	probePlaces, buildPlaces := positions(probe), positions(build)
	probed, built := setOf(probe...), setOf(build...)
	for _, e := range conjunctsOf(n.Condition) {
		if pair, ok := equating(e, built); ok && expr.FirstColumn(pair.Left) != nil {
			if probeKey, buildKey, ok := pair.HashKeys(); ok {
				keys = append(keys, plan.JoinKey{Probe: probePlaces.expr(probeKey), Build: buildPlaces.expr(buildKey), NullsEqual: pair.NullsEqual})
				continue
			}
		}
		residual = append(residual, e)
	}
	if len(keys) == 0 && n.Kind != logical.Inner && n.Kind != logical.Full {
		// Only the probe rows that pass their own tests need to meet every build row.
		if own, rest := divide(residual, func(e expr.Expr) bool {
			return !expr.CanFail(e) && !expr.IsVolatile(e) && readsOnly(e, probed)
		}); len(own) > 0 && len(rest) > 0 {
			keys, residual = []plan.JoinKey{{Probe: probePlaces.expr(expr.And(own)), Build: expr.Bool(true)}}, rest
		}
	}
	return keys, residual
}

// rowsThatDecide is how many of its right side a join needs, if its condition does not read them.
var rowsThatDecide = map[logical.JoinKind]int64{logical.Semi: 1, logical.Anti: 1, logical.Mark: 1, logical.Single: 2}

// buildsLeft reports whether the left side makes the smaller table.
func (l *lowering) buildsLeft(n *logical.Join, needed set) bool {
	if _, can := buildingLeft[n.Kind]; !can || n.Kind != logical.Inner && !reads(n).meets(l.outputs(n.Right)) {
		return false
	}
	// A recursion builds only once what does not read its work table.
	if left, right := len(l.free(n.Left)) > 0, len(l.free(n.Right)) > 0; left != right {
		return right
	}
	// The weights are roughly a row's cost in a table, in words.
	size := func(side logical.Node) float64 {
		width := 8
		for _, column := range needed.intersection(l.outputs(side)) {
			if width++; l.columns.Type(column).Class() == types.Textual {
				width += 3
			}
		}
		return l.rows(side) * float64(width)
	}
	return l.rows(n.Right) > smallRows && size(n.Left) < size(n.Right)
}
