package plan

import (
	"slices"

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
	// Shares, if above 1, says that Build is one of so many nodes' shares of the build side.
	Shares int

	types []types.Type `pack:"-"`
}

// Types implements Node. It remembers its first answer, or a chain of joins would take quadratic time.
func (n *Join) Types() []types.Type {
	if n.types == nil {
		n.types = append(picked(n.Probe.Types(), n.ProbeColumns), picked(n.Build.Types(), n.BuildColumns)...)
		if n.Kind == Mark {
			n.types = append(n.types, types.Of(types.Bool))
		}
	}
	return slices.Clip(n.types)
}

// picked is never nil.
func picked(all []types.Type, columns []int) []types.Type {
	out := make([]types.Type, len(columns))
	for i, column := range columns {
		out[i] = all[column]
	}
	return out
}
