package join

import (
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// layout is what a join works out from its node alone.
type layout struct {
	kind         plan.JoinKind
	probe, build side
	nullsEqual   []bool
	// residual, unless nil, reads the tested columns of the probe side and then those of the build side.
	residual expr.Expr
}

// side is the columns that a join keeps of one input's rows: each that it needs, once.
type side struct {
	columns expr.List
	types   []types.Type
	// keys, yielded and tested are positions among columns.
	keys, yielded, tested []int
}

func newLayout(node *plan.Join) *layout {
	l := &layout{kind: node.Kind}
	for _, key := range node.Keys {
		l.probe.keys = append(l.probe.keys, l.probe.columns.Intern(key.Probe))
		l.build.keys = append(l.build.keys, l.build.columns.Intern(key.Build))
		l.nullsEqual = append(l.nullsEqual, key.NullsEqual)
	}
	probeTypes := node.Probe.Types()
	l.probe.yield(probeTypes, node.ProbeColumns)
	l.build.yield(node.Build.Types(), node.BuildColumns)
	if node.Residual != nil {
		l.layOutResidual(node.Residual, len(probeTypes))
	}
	l.probe.types, l.build.types = expr.Types(l.probe.columns.Exprs), expr.Types(l.build.columns.Exprs)
	return l
}

func (s *side) yield(input []types.Type, columns []int) {
	for _, column := range columns {
		s.yielded = append(s.yielded, s.columns.Intern(&expr.Column{Index: column, T: input[column]}))
	}
}

func (l *layout) layOutResidual(residual expr.Expr, probeColumns int) {
	places := map[int]int{}
	expr.Walk(residual, func(e expr.Expr) {
		c, isColumn := e.(*expr.Column)
		if !isColumn {
			return
		}
		if _, isPlaced := places[c.Index]; isPlaced {
			return
		}
		s, index := &l.probe, c.Index
		if index >= probeColumns {
			s, index = &l.build, index-probeColumns
		}
		places[c.Index] = len(s.tested)
		s.tested = append(s.tested, s.columns.Intern(&expr.Column{Index: index, T: c.T}))
	})
	l.residual = expr.Rewrite(residual, func(e expr.Expr) expr.Expr {
		switch c, isColumn := e.(*expr.Column); {
		case !isColumn:
			return e
		case c.Index < probeColumns:
			return &expr.Column{Index: places[c.Index], T: c.T}
		default:
			return &expr.Column{Index: len(l.probe.tested) + places[c.Index], T: c.T}
		}
	})
}

// judgesProbe reports whether the join only asks of each probe row whether it has a match.
func (l *layout) judgesProbe() bool {
	return l.kind == plan.Semi || l.kind == plan.Anti || l.kind == plan.Mark
}

// judgesBuild reports the same of each build row.
func (l *layout) judgesBuild() bool { return l.kind == plan.RightSemi || l.kind == plan.RightAnti }

// padsProbe reports whether a probe row without a match is yielded with NULLs.
func (l *layout) padsProbe() bool {
	return l.kind == plan.Left || l.kind == plan.Full || l.kind == plan.Single
}

// keepsProbe and keepsBuild report whether a side's rows can be yielded without a match.
func (l *layout) keepsProbe() bool {
	return l.padsProbe() || l.kind == plan.Anti || l.kind == plan.Mark
}

func (l *layout) keepsBuild() bool {
	return l.kind == plan.Right || l.kind == plan.Full || l.kind == plan.RightAnti
}

// marksBuild reports whether the join must remember which build rows have had a match.
func (l *layout) marksBuild() bool { return l.keepsBuild() || l.kind == plan.RightSemi }

// wantsOnlyKeys reports whether it is enough to know which keys the build side has.
func (l *layout) wantsOnlyKeys() bool { return l.judgesProbe() && l.residual == nil }

// matchable leaves out the rows that a NULL among their keys bars from any match.
func (l *layout) matchable(keys []*vector.Vector, rows []int32, scratch *[]int32) []int32 {
	for i, v := range keys {
		if l.nullsEqual[i] || !v.HasNulls() {
			continue
		}
		kept := (*scratch)[:0]
		for _, row := range rows {
			if !v.Nulls[row] {
				kept = append(kept, row)
			}
		}
		rows, *scratch = kept, kept
	}
	return rows
}

// pick lists the columns at some positions in scratch.
func pick(scratch, columns []*vector.Vector, positions []int) []*vector.Vector {
	scratch = scratch[:0]
	for _, position := range positions {
		scratch = append(scratch, columns[position])
	}
	return scratch
}
