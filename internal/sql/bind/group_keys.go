package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// The limits are PostgreSQL's.
const (
	maxGroupingSets = 4096
	maxCubeItems    = 12
)

// grouping is a GROUP BY clause.
type grouping struct {
	keys expr.List
	// sets has at least one if there is a clause.
	sets []keySet
}

// keySet is ascending positions in keys.
type keySet []int

func unionOf(sets ...keySet) keySet {
	union := slices.Concat(sets...)
	slices.Sort(union)
	return slices.Compact(union)
}

func (q *selection) groupBy(n *parse.Select) error {
	var common keySet
	q.sets = []keySet{nil}
	for _, node := range n.GroupBy {
		choices, err := q.groupingSets(node)
		switch {
		case err != nil:
			return err
		case len(choices) == 1:
			common = append(common, choices[0]...)
		case len(choices)*len(q.sets) > maxGroupingSets:
			return tooManySets(node)
		default:
			q.sets = crossSets(q.sets, choices)
		}
	}
	q.sets = crossSets(q.sets, []keySet{unionOf(common)})
	if n.DistinctSets {
		slices.SortFunc(q.sets, slices.Compare)
		q.sets = slices.CompactFunc(q.sets, slices.Equal)
	}
	return nil
}

func tooManySets(at parse.Node) error {
	return sqlerr.New(sqlerr.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets).At(at.Position())
}

func crossSets(left, right []keySet) (product []keySet) {
	for _, a := range left {
		for _, b := range right {
			product = append(product, unionOf(a, b))
		}
	}
	return product
}

// groupingSets returns those that one item of GROUP BY stands for.
func (q *selection) groupingSets(node parse.Expr) (sets []keySet, err error) {
	n, ok := node.(*parse.GroupingSets)
	if !ok {
		keys, err := q.groupKeys(node)
		return []keySet{keys}, err
	}
	if n.Kind == parse.Cube && len(n.Items) > maxCubeItems {
		return nil, sqlerr.New(sqlerr.TooManyColumns, "CUBE is limited to %d elements", maxCubeItems).At(n.Position())
	}
	if n.Kind != parse.Sets {
		sets = []keySet{nil}
	}
	for _, item := range n.Items {
		choices, err := q.groupingSets(item)
		if err != nil {
			return nil, err
		}
		switch n.Kind {
		case parse.Sets:
			sets = append(sets, choices...)
		case parse.Rollup:
			sets = slices.Insert(sets, 0, unionOf(sets[0], choices[0]))
		case parse.Cube:
			sets = crossSets(sets, []keySet{choices[0], nil})
		}
		if len(sets) > maxGroupingSets {
			return nil, tooManySets(n)
		}
	}
	return sets, nil
}

// groupKeys binds one key, or a list of them in parentheses.
func (q *selection) groupKeys(node parse.Expr) (keys keySet, err error) {
	if row, ok := node.(*parse.Row); ok && !row.Explicit {
		for _, item := range row.Fields {
			inner, err := q.groupKeys(item)
			if err != nil {
				return nil, err
			}
			keys = append(keys, inner...)
		}
		return unionOf(keys), nil
	}
	key, err := q.groupKey(node)
	if err != nil {
		return nil, err
	}
	if keys = (keySet{q.keys.Intern(key)}); keys[0] >= maxOutputs {
		return nil, tooManyOutputs()
	}
	return keys, checkGroupable(key, node)
}

func (q *selection) groupKey(node parse.Expr) (expr.Expr, error) {
	s := q.within("GROUP BY", allowSets)
	// Unlike in ORDER BY, an input's name goes before an output's.
	if ref, ok := node.(*parse.ColumnRef); ok && q.names != nil && q.names.find(ref.Column) != noField {
		return s.key(node)
	}
	output, err := q.findOutput(node, s.clause.name)
	if err != nil {
		return nil, err
	}
	if output < 0 {
		return s.key(node)
	}
	if err := q.settle(output); err != nil {
		return nil, err
	}
	key := q.outputs[output]
	if _, known := q.keys.Find(key); !known {
		q.eachRead([]expr.Expr{key}, func(column *expr.Column, from *origin) {
			if from.kind == fromAggregate && err == nil {
				err = sqlerr.New(sqlerr.GroupingError, "aggregate functions are not allowed in GROUP BY").At(q.positions[column])
			} else if from.kind == fromWindow && err == nil {
				err = sqlerr.New(sqlerr.WindowingError, "window functions are not allowed in GROUP BY").At(q.positions[column])
			}
		})
	}
	return key, err
}
