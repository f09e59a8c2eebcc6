package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
)

// placeFilters lets the scans beneath a join's probe side skip rows whose key the build side lacks.
func (l *lowering) placeFilters(n *plan.Join) {
	if !slices.Contains([]plan.JoinKind{plan.Inner, plan.Semi, plan.Right, plan.RightSemi, plan.RightAnti}, n.Kind) {
		return
	}
	for i, key := range n.Keys {
		if key.NullsEqual {
			continue
		}
		f, placed := &plan.RuntimeFilter{Key: i}, false
		l.sourcesOf(n.Probe, key.Probe, func(scan *plan.Scan, column int) {
			scan.Filters, placed = append(scan.Filters, plan.ScanFilter{Filter: f, Column: scan.Columns[column]}), true
			f.Distinct = max(f.Distinct, l.originOf(l.read(l.scanned[scan][column])).Distinct)
		})
		if placed {
			n.Filters = append(n.Filters, f)
		}
	}
}

// columnIn returns the position of the column whose values e has as they are held, or -1.
func columnIn(e expr.Expr) int {
	if column, ok := expr.Relabelled(e).(*expr.Column); ok && column.T.IsPlain() {
		return column.Index
	}
	return -1
}

func (l *lowering) sourcesOf(node plan.Node, e expr.Expr, visit func(scan *plan.Scan, column int)) {
	if column := columnIn(e); column >= 0 {
		l.sources(node, column, visit)
	}
}

// sources visits scans in which dropping the rows that have some value drops only a node's rows that have it in a column.
func (l *lowering) sources(node plan.Node, column int, visit func(scan *plan.Scan, column int)) {
	l.spend(1)
	switch n := node.(type) {
	case *plan.Scan:
		if n.Columns[column] < len(n.Table.Columns) {
			visit(n, column)
		}
	case *plan.Filter:
		l.sources(n.Input, column, visit)
	case *plan.Project:
		l.sourcesOf(n.Input, n.Exprs[column], visit)
	case *plan.Sort:
		if n.Top == 0 {
			l.sources(n.Input, column, visit)
		}
	case *plan.Aggregate:
		if column < len(n.Keys) {
			l.sourcesOf(n.Input, n.Keys[column], visit)
		}
	case *plan.Window:
		if slices.Contains(n.Partition, column) {
			l.sources(n.Input, column, visit)
		}
	case *plan.Expand:
		if column < len(n.Columns) {
			l.sources(n.Input, n.Columns[column], visit)
		}
	case *plan.Union:
		for _, input := range n.Inputs {
			l.sources(input, column, visit)
		}
	case *plan.Join:
		l.joinSources(n, column, visit)
	}
}

// joinSources follows a column into a side that the join never fills with NULLs. It follows an equality into
// the other side only if rows need a match, since one that lost its match would go on as a row that does not exist.
func (l *lowering) joinSources(n *plan.Join, column int, visit func(scan *plan.Scan, column int)) {
	crosses := n.Kind == plan.Inner || n.Kind == plan.Semi || n.Kind == plan.RightSemi
	switch inBuild := column - len(n.ProbeColumns); {
	case inBuild < 0 && n.Kind != plan.Right && n.Kind != plan.Full:
		l.sources(n.Probe, n.ProbeColumns[column], visit)
		if i := slices.IndexFunc(n.Keys, func(key plan.JoinKey) bool { return columnIn(key.Probe) == n.ProbeColumns[column] }); i >= 0 && crosses {
			l.sourcesOf(n.Build, n.Keys[i].Build, visit)
		}
	case inBuild >= 0 && inBuild < len(n.BuildColumns) && n.Kind != plan.Left && n.Kind != plan.Single && n.Kind != plan.Full:
		l.sources(n.Build, n.BuildColumns[inBuild], visit)
		if i := slices.IndexFunc(n.Keys, func(key plan.JoinKey) bool { return columnIn(key.Build) == n.BuildColumns[inBuild] }); i >= 0 && crosses {
			l.sourcesOf(n.Probe, n.Keys[i].Probe, visit)
		}
	}
}

// placeCutoff lets the scan at the start of a top-N's pipeline skip what cannot be among the top.
func (l *lowering) placeCutoff(sort *plan.Sort) {
	for node, column := sort.Input, sort.Keys[0].Column; column >= 0; {
		switch n := node.(type) {
		case *plan.Scan:
			if n.Columns[column] < len(n.Table.Columns) {
				sort.Cutoff = &plan.RuntimeFilter{}
				n.Filters = append(n.Filters, plan.ScanFilter{Filter: sort.Cutoff, Column: n.Columns[column]})
			}
			return
		case *plan.Filter:
			node = n.Input
		case *plan.Project:
			node, column = n.Input, columnIn(n.Exprs[column])
		case *plan.Join:
			if column >= len(n.ProbeColumns) || n.Kind == plan.Right || n.Kind == plan.Full {
				return
			}
			node, column = n.Probe, n.ProbeColumns[column]
		default:
			return
		}
	}
}
