package plan

import (
	"fmt"
	"math"
)

// Optimize returns a plan that yields what n does and reads less. It may leave
// out work that would have failed, but evaluates nothing for a row that a filter
// or a limit kept from it. n is not changed.
func Optimize(n Node) Node {
	n = pushFilters(n, nil)
	n = pushLimits(n)
	n, _ = prune(n, everyColumn(len(n.Types())))
	return n
}

// mapInput returns n with its input, if it has one, passed through replace.
func mapInput(node Node, replace func(Node) Node) Node {
	switch n := node.(type) {
	case *Scan, *SystemScan, *Values:
		return n
	case *Filter:
		return &Filter{Input: replace(n.Input), Condition: n.Condition}
	case *Project:
		return &Project{Input: replace(n.Input), Exprs: n.Exprs}
	case *Aggregate:
		return &Aggregate{Input: replace(n.Input), Keys: n.Keys, Aggregates: n.Aggregates}
	case *Sort:
		return &Sort{Input: replace(n.Input), Keys: n.Keys, Top: n.Top}
	case *Limit:
		return &Limit{Input: replace(n.Input), Offset: n.Offset, Count: n.Count}
	default:
		panic(fmt.Sprintf("plan: unhandled node %T", node))
	}
}

// pushLimits moves each Limit below the Projects under it, which then compute
// only the rows that are wanted, and tells a Sort that it meets how many those are.
func pushLimits(n Node) Node {
	n = mapInput(n, pushLimits)
	if limit, ok := n.(*Limit); ok {
		return limited(limit.Input, limit.Offset, limit.Count)
	}
	return n
}

func limited(input Node, offset, count int64) Node {
	if offset == 0 && count < 0 {
		return input
	}
	switch n := input.(type) {
	case *Project:
		return &Project{Input: limited(n.Input, offset, count), Exprs: n.Exprs}
	case *Sort:
		if count > 0 && count <= math.MaxInt64-offset {
			input = &Sort{Input: n.Input, Keys: n.Keys, Top: offset + count}
		}
	}
	return &Limit{Input: input, Offset: offset, Count: count}
}
