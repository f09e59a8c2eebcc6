package spread

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
)

// Costs are in nanoseconds of one thread, and need only be right beside each other.
const (
	// hopCost is that of opening and ending an exchange, with the wait for the slowest node.
	hopCost = 1_200_000
	// A value costs so much to scan with its neighbours, to fetch alone, to copy, and to take from one node to another.
	scanCost  = 1
	fetchCost = 20
	copyCost  = 5
	sendCost  = 18
	// Text counts as so many values, and costs an expression so much.
	textWidth = 4
	textCost  = 20
	// These are for a row.
	buildCost = 40
	probeCost = 8
	groupCost = 10
	sortCost  = 40
	// From manyGroups on, a table misses the CPU's cache.
	manyGroups = 20_000

	unknownRows = 1000
	// narrowShare is taken to pass conditions for which there is no estimate.
	narrowShare = 0.1
)

// move adds an exchange. Only the columns that are read travel, and nil stands for all.
func (p *pass) move(s stream, route plan.Route, keys []expr.Expr, read []int) stream {
	if read == nil {
		read = everyColumn(s.node)
	}
	x := &plan.Exchange{Input: s.node, Route: route, Nodes: len(p.members), Lone: !s.isSpread, Keys: keys, Columns: read, Filters: s.filters}
	s.cost += p.moveCost(s, route, read)
	s.node, s.isSpread, s.split, s.inlets = x, route != plan.Gather, split{}, []*plan.Exchange{x}
	for _, key := range keys {
		var columns []int
		if column := columnIn(key); slices.Contains(read, column) {
			columns = []int{column}
		}
		s.split.columns = append(s.split.columns, columns)
	}
	return s
}

// moveCost is what an exchange costs the node that has most to do for it.
func (p *pass) moveCost(s stream, route plan.Route, read []int) float64 {
	all := s.node.Types()
	if read != nil {
		all = picked(all, read)
	}
	nodes, cost := float64(len(p.members)), p.rowsOf(s)*sendCost*(1+widthOf(all))
	switch {
	case route == plan.Shuffle && s.isSpread:
		cost /= nodes
	case route == plan.Broadcast && !s.isSpread:
		cost *= nodes - 1
	default:
		cost *= (nodes - 1) / nodes
	}
	return hopCost + cost
}

// spend adds work that is done where a stream's rows are.
func (p *pass) spend(s *stream, cost float64) {
	if s.wholeCost += cost; s.isSpread {
		cost /= float64(len(p.members))
	}
	s.cost += cost
}

// rowsOf estimates those that are left once run-time filters have applied.
func (p *pass) rowsOf(s stream) float64 {
	rows := s.rows
	for _, f := range s.filters {
		rows *= p.passing[f]
	}
	return rows
}

func widthOf(columns []types.Type) (width float64) {
	for _, t := range columns {
		if width++; t.Class() == types.Textual {
			width += textWidth - 1
		}
	}
	return width
}

func costOf(exprs ...expr.Expr) (cost float64) {
	for _, e := range exprs {
		if first := expr.FirstColumn(e); expr.Size(e) > 1 && first != nil && first.T.Class() == types.Textual {
			cost += textCost
		}
		cost += float64(expr.Size(e) - 1)
	}
	return cost
}

func picked[T any](all []T, positions []int) (some []T) {
	for _, position := range positions {
		some = append(some, all[position])
	}
	return some
}

func everyColumn(node plan.Node) []int {
	columns := make([]int, len(node.Types()))
	for i := range columns {
		columns[i] = i
	}
	return columns
}

// columnsOf returns, ascending and never as nil, some columns and those that expressions read.
func columnsOf(some []int, exprs ...expr.Expr) []int {
	columns := append([]int{}, some...)
	for _, e := range exprs {
		expr.ReadsAny(e, func(column int) bool {
			columns = append(columns, column)
			return false
		})
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// columnIn returns the position of the column whose values e has as they are held, or -1.
func columnIn(e expr.Expr) int {
	if column, ok := expr.Relabelled(e).(*expr.Column); ok && column.T.IsPlain() {
		return column.Index
	}
	return -1
}
