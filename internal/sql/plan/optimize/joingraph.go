package optimize

import (
	"math/bits"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// maxLeaves is the most inputs that are ordered together. A longer chain of joins is ordered in pieces.
const maxLeaves = 256

// leafSet is some leaves of a graph, by their positions.
type leafSet [maxLeaves / 64]uint64

func leafAt(position int) (s leafSet) {
	s[position/64] = 1 << (position % 64)
	return s
}

func (s leafSet) or(t leafSet) leafSet {
	return leafSet{s[0] | t[0], s[1] | t[1], s[2] | t[2], s[3] | t[3]}
}

func (s leafSet) meets(t leafSet) bool { return s[0]&t[0]|s[1]&t[1]|s[2]&t[2]|s[3]&t[3] != 0 }

func (s leafSet) first() int {
	word := slices.IndexFunc(s[:], func(word uint64) bool { return word != 0 })
	return 64*word + bits.TrailingZeros64(s[word])
}

func (s leafSet) within(t leafSet) bool { return s.or(t) == t }

// graph is a tree of joins, taken apart so that it can be put together in another order.
type graph struct {
	*optimizer
	leaves []*leaf
	// conjuncts are those of the inner joins so far, and sided those of each other join whose left side is being gathered.
	conjuncts []expr.Expr
	sided     []*[]expr.Expr
	// classes has the columns that inner joins make equal, and tests their other conjuncts.
	classes []class
	tests   []test
	// computes go on top again, the last outermost.
	computes []*logical.Compute
	owners   map[ID]int
}

// leaf is an input of the joins. Unless its kind is Inner, it is the right side of such a join, and can
// only be joined by itself, with its condition, to something that has all the leaves that it needs.
type leaf struct {
	node      logical.Node
	kind      logical.JoinKind
	conjuncts []expr.Expr
	needs     leafSet
	link      link
}

// class has at most one member in each leaf, so that joining by one pair of them leaves none untested.
type class struct {
	members []member
	leaves  leafSet
}

type member struct {
	column ID
	leaf   leafSet
	origin origin
}

// test is a conjunct. If it is an equality that a hash join could use, it has sides.
type test struct {
	expr   expr.Expr
	leaves leafSet
	share  float64
	sides  [2]leafSet
	pair   keyPair
}

// isMovable reports whether a join may change places with others. One with no condition
// may be a gate, and one that can fail must see no further rows.
func isMovable(n *logical.Join) bool {
	if expr.IsVolatile(n.Condition) {
		return false
	}
	sided := n.Kind == logical.Left || n.Kind == logical.Semi || n.Kind == logical.Anti
	return n.Kind == logical.Inner || sided && !expr.IsTrueConst(n.Condition) && !expr.CanFail(n.Condition)
}

// gather adds a node's leaves, at most so many, and the conjuncts of its inner joins. Deeper ones come first.
func (g *graph) gather(node logical.Node, room int) {
	switch n := node.(type) {
	case *logical.Join:
		if room >= 2 && isMovable(n) {
			g.gatherJoin(n, room)
			return
		}
	case *logical.Filter:
		if g.isJoined(n.Input) && !expr.IsVolatile(n.Condition) {
			g.conjuncts = slices.Concat(conjunctsOf(n.Condition), g.conjuncts)
			g.gather(n.Input, room)
			return
		}
	case *logical.Compute:
		if g.postpone(n) {
			g.gather(n.Input, room)
			g.computes = append(g.computes, n)
			return
		}
	}
	g.add(&leaf{node: mapInputs(node, g.orderJoins)})
}

func (g *graph) gatherJoin(n *logical.Join, room int) {
	first, own := len(g.leaves), conjunctsOf(n.Condition)
	if n.Kind == logical.Inner {
		g.conjuncts = slices.Concat(own, g.conjuncts)
		g.gather(n.Left, room-1)
		g.gather(n.Right, room-(len(g.leaves)-first))
		return
	}
	g.sided = append(g.sided, &own)
	g.gather(n.Left, room-1)
	g.sided = g.sided[:len(g.sided)-1]
	if n.Kind == logical.Semi && g.addDistinct(n.Right, own) {
		g.conjuncts = slices.Concat(own, g.conjuncts)
	} else {
		g.addSided(n, own, first)
	}
}

// isJoined reports whether a node is a movable join, beneath any filters and computes.
func (g *graph) isJoined(node logical.Node) bool {
	switch n := node.(type) {
	case *logical.Join:
		return isMovable(n)
	case *logical.Filter, *logical.Compute:
		return g.isJoined(inputs(n)[0])
	default:
		return false
	}
}

// postpone restates the conjuncts for a Compute to go above the joins: if it is in their way, or might fail on a row that they drop.
func (g *graph) postpone(n *logical.Compute) bool {
	if slices.ContainsFunc(n.Exprs, expr.IsVolatile) || !g.isJoined(n.Input) && !canFail(n) {
		return false
	}
	lists := append([]*[]expr.Expr{&g.conjuncts}, g.sided...)
	restated := make([][]expr.Expr, len(lists))
	for i, list := range lists {
		g.spend(len(*list))
		for _, e := range *list {
			e, ok := inlined(e, n)
			if !ok {
				return false
			}
			restated[i] = append(restated[i], e)
		}
	}
	for i, list := range lists {
		*list = restated[i]
	}
	return true
}

func (g *graph) add(l *leaf) {
	g.rows(l.node)
	for _, column := range g.outputs(l.node) {
		g.owners[column] = len(g.leaves)
	}
	g.leaves = append(g.leaves, l)
}

// addDistinct makes an inner join of a semi join on keys from several leaves, which nothing else may link. It restates the conjuncts.
func (g *graph) addDistinct(right logical.Node, conjuncts []expr.Expr) bool {
	var operands []expr.Expr
	for _, e := range conjuncts {
		pair, ok := equating(e, g.outputs(right))
		if !ok {
			return false
		}
		operands = append(operands, pair.Right)
	}
	if leaves := g.leavesOf(conjuncts...); len(operands) < 2 || leaves == (leafSet{}) || leaves == leafAt(leaves.first()) {
		return false
	}
	right, keys := g.computed(g.orderJoins(right), operands...)
	for i, key := range keys {
		conjuncts[i] = replaced(conjuncts[i], operands[i], g.read(key))
	}
	g.add(&leaf{node: &logical.Aggregate{Input: right, Keys: distinct(keys)}})
	return true
}

// addSided adds the right side of a join whose left side's leaves begin at first.
func (g *graph) addSided(n *logical.Join, conjuncts []expr.Expr, first int) {
	l := &leaf{node: g.orderJoins(n.Right), kind: n.Kind, conjuncts: conjuncts, needs: g.leavesOf(conjuncts...)}
	if l.needs == (leafSet{}) {
		l.needs = leafAt(first)
	}
	g.add(l)
	l.link = g.linkOf(conjuncts, g.outputs(l.node))
}

// leavesOf returns those, of the leaves so far, that the expressions read.
func (g *graph) leavesOf(exprs ...expr.Expr) (leaves leafSet) {
	for _, column := range columnsOf(exprs...) {
		if position, ok := g.owners[column]; ok {
			leaves = leaves.or(leafAt(position))
		}
	}
	return leaves
}

// connect sorts the conjuncts into classes and tests. Those that read one leaf or none go to a leaf.
func (g *graph) connect() {
	own := make([][]expr.Expr, len(g.leaves))
	g.tests = make([]test, 0, len(g.conjuncts))
	for _, e := range g.conjuncts {
		t := test{expr: e, leaves: g.leavesOf(e), share: 1}
		if t.leaves == (leafSet{}) {
			t.leaves = leafAt(0)
		}
		if i := t.leaves.first(); t.leaves == leafAt(i) && g.leaves[i].kind == logical.Inner {
			own[i] = append(own[i], e)
			continue
		}
		if pair, ok := expr.AsComparison(e); ok && pair.Operator == "=" {
			if g.addToClass(pair) {
				continue
			}
			t.sides, t.pair = [2]leafSet{g.leavesOf(pair.Left), g.leavesOf(pair.Right)}, keyPair{g.originOf(pair.Left), g.originOf(pair.Right)}
		}
		if len(g.tests) < maxStudied {
			t.share = g.selectivity([]expr.Expr{e})
		}
		g.tests = append(g.tests, t)
	}
	for i, l := range g.leaves {
		l.node = filtered(l.node, own[i]...)
	}
}

// addToClass takes an equality of two columns of one type, unless a class would then have two of one leaf.
func (g *graph) addToClass(pair expr.Comparison) bool {
	a, aIsColumn := pair.Left.(*expr.Column)
	b, bIsColumn := pair.Right.(*expr.Column)
	if !aIsColumn || !bIsColumn || a.T != b.T || pair.NullsEqual || !g.isInner(a.Index) || !g.isInner(b.Index) {
		return false
	}
	i, j := g.classOf(a), g.classOf(b)
	if kept, merged := g.classes[i], g.classes[j]; !kept.leaves.meets(merged.leaves) {
		g.classes[i] = class{append(kept.members, merged.members...), kept.leaves.or(merged.leaves)}
		g.classes = slices.Delete(g.classes, j, j+1)
		return true
	}
	return i == j
}

func (g *graph) isInner(column ID) bool { return g.leaves[g.owners[column]].kind == logical.Inner }

// classOf returns the position of a column's class, which it starts if there is none.
func (g *graph) classOf(column *expr.Column) int {
	g.spend(len(g.classes))
	i := slices.IndexFunc(g.classes, func(c class) bool {
		return slices.ContainsFunc(c.members, func(m member) bool { return m.column == column.Index })
	})
	if i < 0 {
		leaf := g.leavesOf(column)
		i, g.classes = len(g.classes), append(g.classes, class{[]member{{column.Index, leaf, g.originOf(column)}}, leaf})
	}
	return i
}
