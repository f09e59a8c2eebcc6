package plan

import (
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
)

// JoinKind says which rows a Join yields. Left is its Probe, and right its Build.
type JoinKind uint8

// The kinds of join.
const (
	Inner JoinKind = iota
	// Left, Right and Full also yield the rows of those sides that have no match, with NULLs.
	Left
	Right
	Full
	// Single is Left, but a second match of a probe row is error 21000.
	Single
	// Semi and Anti yield each probe row that has a match, or that has none.
	Semi
	Anti
	// RightSemi and RightAnti do so with the build rows.
	RightSemi
	RightAnti
	// Mark yields each probe row, with a last column that says whether it has a match.
	Mark
)

// JoinKey is a pair of values that are equal in rows that match. They have
// plain types and are held alike, though integers may differ in width.
type JoinKey struct {
	Probe, Build expr.Expr
	// NullsEqual lets NULL match NULL.
	NullsEqual bool
}

// Join reads all of Build first. If that has no rows and the join can then yield none, Probe is not run.
type Join struct {
	Kind         JoinKind
	Probe, Build Node
	// Keys may be empty, and then every pair of rows is tried.
	Keys []JoinKey
	// Residual, unless nil, must be true of rows that match. It reads the
	// columns of Probe and then those of Build, and only of pairs whose Keys are equal.
	Residual expr.Expr
	// ProbeColumns and then BuildColumns are the columns to yield.
	ProbeColumns, BuildColumns []int
	// Filters tell Scans beneath Probe which keys Build has.
	Filters []*RuntimeFilter
	// Rows estimates how many the join yields.
	Rows float64
}

// Types implements Node.
func (n *Join) Types() []types.Type {
	out := append(picked(n.Probe, n.ProbeColumns), picked(n.Build, n.BuildColumns)...)
	if n.Kind == Mark {
		out = append(out, types.Of(types.Bool))
	}
	return out
}

// picked returns the types of some of a node's columns.
func picked(n Node, columns []int) (out []types.Type) {
	all := n.Types()
	for _, column := range columns {
		out = append(out, all[column])
	}
	return out
}
