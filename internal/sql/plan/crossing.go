package plan

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/pack"
	"github.com/troupe-db/troupe/internal/sql/expr"
)

// CanTravel reports whether a node does the same work on another node of the cluster. It does not judge its inputs.
func CanTravel(node Node) bool {
	switch n := node.(type) {
	case *Scan, *Values, *Sort, *Limit, *Union, *SharedScan, *WorkScan:
		return true
	case *SystemScan, *VirtualScan, *Match:
		return false
	case *Filter:
		return expr.CanTravel(n.Condition)
	case *Project:
		return expr.AllCanTravel(n.Exprs...)
	case *Exchange:
		return expr.AllCanTravel(n.Keys...)
	case *Recursive:
		return expr.AllCanTravel(n.Keys...)
	case *Aggregate:
		return expr.AllCanTravel(n.Keys...) && every(n.Aggregates, expr.Aggregate.CanTravel)
	case *Window:
		return every(n.Calls, expr.WindowCall.CanTravel)
	case *Expand:
		return every(n.Calls, expr.SetCall.CanTravel)
	case *Join:
		return expr.CanTravel(n.Residual) && every(n.Keys, func(key JoinKey) bool { return expr.AllCanTravel(key.Probe, key.Build) })
	default:
		panic(fmt.Sprintf("plan: unhandled node %T", node))
	}
}

func every[T any](all []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(all, func(one T) bool { return !holds(one) })
}

func init() {
	pack.Register[*Scan]()
	pack.Register[*Values]()
	pack.Register[*Sort]()
	pack.Register[*Limit]()
	pack.Register[*Union]()
	pack.Register[*SharedScan]()
	pack.Register[*WorkScan]()
	pack.Register[*Filter]()
	pack.Register[*Project]()
	pack.Register[*Recursive]()
	pack.Register[*Aggregate]()
	pack.Register[*Window]()
	pack.Register[*Expand]()
	pack.Register[*Join]()
	pack.Register[*Exchange]()

	// Only one thread has the join yet, so it can fill its cache.
	pack.Rebuild(func(n *Join) { n.Types() })
}
