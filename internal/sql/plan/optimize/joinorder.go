package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

const (
	// exhaustiveLeaves is the most for which every order is tried: 3^n steps. More are joined greedily.
	exhaustiveLeaves = 10
	// buildCost is that of putting a row into a hash table, where probing with one or yielding one costs 1.
	buildCost = 3
)

// tree is one way to join some leaves.
type tree struct {
	leaves     leafSet
	rows, cost float64
	// leaf is set if there is just one, and otherwise left and right are.
	leaf        *leaf
	left, right *tree
}

// sided returns the leaf, if the tree is only the right side of a join that is not inner.
func (t *tree) sided() *leaf {
	if t.leaf != nil && t.leaf.kind != logical.Inner {
		return t.leaf
	}
	return nil
}

// orderJoins gives each tree of joins the order that is estimated to cost least.
func (o *optimizer) orderJoins(node logical.Node) logical.Node {
	if !o.hasJoins(node) {
		return node
	}
	if n, ok := node.(*logical.Join); !ok || !isMovable(n) {
		return mapInputs(node, o.orderJoins)
	}
	g := &graph{optimizer: o, owners: map[ID]int{}}
	g.gather(node, maxLeaves)
	g.connect()
	trees := make([]*tree, len(g.leaves))
	for i, l := range g.leaves {
		trees[i] = &tree{leaves: leafAt(i), rows: o.rows(l.node), leaf: l}
	}
	node = g.build(g.cheapest(g.greedily(trees)))
	for _, compute := range g.computes {
		node = over(compute, node)
	}
	return node
}

// greedily makes the join that yields the fewest rows, again and again, until few trees are left.
func (g *graph) greedily(trees []*tree) []*tree {
	if len(trees) <= exhaustiveLeaves {
		return trees
	}
	type option struct {
		joined *tree
		linked bool
	}
	// options[i][j] joins tree i with the earlier tree j. A tree that has gone is nil.
	options := make([][]option, len(trees))
	offer := func(i, j int) {
		if i != j && trees[j] != nil {
			i, j = max(i, j), min(i, j)
			options[i][j].joined, options[i][j].linked = g.combine(trees[j], trees[i])
		}
	}
	for i := range trees {
		options[i] = make([]option, i)
		for j := range i {
			offer(i, j)
		}
	}
	for range len(trees) - exhaustiveLeaves {
		var best option
		var into, from int
		for i, row := range options {
			for j, c := range row {
				if c.joined != nil && trees[j] != nil &&
					(best.joined == nil || c.linked && !best.linked || c.linked == best.linked && c.joined.rows < best.joined.rows) {
					best, into, from = c, j, i
				}
			}
		}
		trees[into], trees[from], options[from] = best.joined, nil, nil
		for j := range trees {
			offer(into, j)
		}
	}
	return slices.DeleteFunc(trees, func(t *tree) bool { return t == nil })
}

// cheapest tries every way to join the trees. It considers cross products only if it cannot do without.
func (g *graph) cheapest(trees []*tree) *tree {
	best := make([]*tree, 1<<len(trees))
	for i, t := range trees {
		best[1<<i] = t
	}
	for _, crosses := range []bool{false, true} {
		for subset := 1; subset < len(best); subset++ {
			first := subset & -subset
			// The first tree stays on the left, so that small joins keep the order in which they were written.
			for right := subset - first; right > 0; right = (right - 1) & (subset - first) {
				if a, b := best[subset-right], best[right]; a != nil && b != nil {
					t, isLinked := g.combine(a, b)
					if t != nil && (isLinked || crosses) && (best[subset] == nil || t.cost < best[subset].cost) {
						best[subset] = t
					}
				}
			}
		}
		if all := best[len(best)-1]; all != nil {
			return all
		}
	}
	panic("optimize: joins have no order")
}

// combine joins two trees, or returns nil if that is not allowed. It reports whether a condition links them.
func (g *graph) combine(a, b *tree) (t *tree, linked bool) {
	g.spend(1 + (len(g.classes)+len(g.tests))/16)
	if a.sided() != nil {
		a, b = b, a
	}
	t = &tree{leaves: a.leaves.or(b.leaves), left: a, right: b}
	var l link
	if right := b.sided(); right == nil {
		l = g.linkBetween(a, b)
		t.rows, linked = l.rows(logical.Inner, a.rows, b.rows), l.keys > 0 || l.share < 1 || min(a.rows, b.rows) == 1
	} else if a.sided() == nil && right.needs.within(a.leaves) {
		l = right.link
		t.rows, linked = clamped(l.rows(right.kind, a.rows, b.rows)*g.linkBetween(a, b).share), true
	} else {
		return nil, false
	}
	t.cost = a.cost + b.cost + t.rows + a.rows*b.rows
	if l.keys > 0 {
		t.cost = a.cost + b.cost + t.rows + buildCost*min(a.rows, b.rows) + max(a.rows, b.rows)
	}
	return t, linked
}

// isNew reports whether joining a and b is the first that lets a test be made.
func (t *test) isNew(a, b *tree) bool {
	return t.leaves.within(a.leaves.or(b.leaves)) && !t.leaves.within(a.leaves) && (!t.leaves.within(b.leaves) || b.sided() != nil)
}

// narrowest returns the member with the fewest values among some leaves, or nil.
func (c *class) narrowest(among leafSet) (best *member) {
	for i := range c.members {
		if m := &c.members[i]; m.leaf.meets(among) && (best == nil || m.origin.Distinct < best.origin.Distinct) {
			best = m
		}
	}
	return best
}

func (g *graph) linkBetween(a, b *tree) link {
	var pairs []keyPair
	var shared []*class
	for i := range g.classes {
		if c := &g.classes[i]; c.leaves.meets(a.leaves) && c.leaves.meets(b.leaves) {
			pairs, shared = append(pairs, keyPair{c.narrowest(a.leaves).origin, c.narrowest(b.leaves).origin}), append(shared, c)
		}
	}
	if len(shared) > 1 {
		if left, right := inOneLeaf(shared, a.leaves), inOneLeaf(shared, b.leaves); left != nil && right != nil {
			for i := range pairs {
				pairs[i] = keyPair{left[i], right[i]}
			}
		}
	}
	share := 1.0
	for i := range g.tests {
		switch t := &g.tests[i]; {
		case !t.isNew(a, b):
		case b.sided() == nil && t.splits(a, b):
			pairs = append(pairs, t.pair)
		case b.sided() == nil && t.splits(b, a):
			pairs = append(pairs, keyPair{t.pair.right, t.pair.left})
		default:
			share *= min(t.share, 0.99)
		}
	}
	return newLink(pairs, share)
}

func (t *test) splits(a, b *tree) bool {
	return t.sides[0].meets(a.leaves) && t.sides[0].within(a.leaves) && t.sides[1].within(b.leaves)
}

// inOneLeaf returns a member of each class, if one of some leaves has them all.
func inOneLeaf(classes []*class, among leafSet) []origin {
	for _, first := range classes[0].members {
		var origins []origin
		for _, c := range classes {
			if m := c.narrowest(first.leaf); m != nil && first.leaf.meets(among) {
				origins = append(origins, m.origin)
			}
		}
		if len(origins) == len(classes) {
			return origins
		}
	}
	return nil
}

func (g *graph) build(t *tree) logical.Node {
	if t.leaf != nil {
		return t.leaf.node
	}
	var conjuncts []expr.Expr
	for _, c := range g.classes {
		if left, right := c.narrowest(t.left.leaves), c.narrowest(t.right.leaves); left != nil && right != nil {
			conjuncts = append(conjuncts, must(expr.Builder{}.Operator("=", g.read(left.column), g.read(right.column))))
		}
	}
	for i := range g.tests {
		if g.tests[i].isNew(t.left, t.right) {
			conjuncts = append(conjuncts, g.tests[i].expr)
		}
	}
	var node logical.Node
	if right := t.right.sided(); right != nil {
		node = filtered(join(right.kind, g.build(t.left), right.node, right.conjuncts...), conjuncts...)
	} else {
		node = join(logical.Inner, g.build(t.left), g.build(t.right), conjuncts...)
	}
	g.estimates[node] = t.rows
	return node
}
