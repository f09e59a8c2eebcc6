package optimize

import (
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// maxBlockExprSize bounds an expression of a block, which could otherwise double with each Compute.
const maxBlockExprSize = 4096

// block is a tree of Filters, Computes and inner joins, none of them volatile, in a form that does not depend on their order.
type block struct {
	leaves []logical.Node
	// conjuncts and definitions read only the leaves, and what is around the block. computed lists the columns that have a definition.
	conjuncts   []expr.Expr
	definitions map[ID]expr.Expr
	computed    []ID
}

func isInBlock(node logical.Node) bool {
	switch n := node.(type) {
	case *logical.Filter, *logical.Compute:
		return !hasVolatile(n)
	case *logical.Join:
		return n.Kind == logical.Inner && n.Guard == nil && !hasVolatile(n)
	default:
		return false
	}
}

// blockAt returns the largest one whose top is a node. A node of any other kind is its only leaf.
func (o *optimizer) blockAt(node logical.Node) *block {
	b := &block{definitions: map[ID]expr.Expr{}}
	o.absorb(b, node)
	return b
}

func (o *optimizer) absorb(b *block, node logical.Node) {
	if o.spend(nodeWork); !isInBlock(node) {
		b.leaves = append(b.leaves, node)
		return
	}
	for _, input := range inputs(node) {
		o.absorb(b, input)
	}
	for i, e := range exprsOf(node) {
		if e = b.resolve(e); expr.Size(e) > maxBlockExprSize {
			tooComplex()
		}
		if o.spend(expr.Size(e)); isCompute(node) {
			column := defines(node)[i]
			b.definitions[column], b.computed = e, append(b.computed, column)
		} else {
			b.conjuncts = append(b.conjuncts, conjunctsOf(e)...)
		}
	}
}

func isCompute(node logical.Node) bool {
	_, is := node.(*logical.Compute)
	return is
}

// resolve puts their definitions in place of computed columns.
func (b *block) resolve(e expr.Expr) expr.Expr {
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		if column, ok := e.(*expr.Column); ok && b.definitions[column.Index] != nil {
			return b.definitions[column.Index]
		}
		return e
	})
}

// twins has, for each column that some conjuncts make identical to others, the one that stands for them all.
type twins struct{ renaming }

// twinsBy also returns the conjuncts that say something else.
func twinsBy(conjuncts []expr.Expr) (_ twins, rest []expr.Expr) {
	t := twins{renaming{}}
	for _, e := range conjuncts {
		a, b, ok := asTwins(e)
		if !ok {
			rest = append(rest, e)
			continue
		}
		from, to := t.id(a), t.id(b)
		for column, first := range t.renaming {
			if first == from {
				t.renaming[column] = to
			}
		}
		t.renaming[from] = to
	}
	return t, rest
}

// asTwins takes apart an equality of two columns whose equal values cannot be told apart.
func asTwins(e expr.Expr) (a, b ID, ok bool) {
	c, _ := expr.AsComparison(e)
	left, isLeft := c.Left.(*expr.Column)
	right, isRight := c.Right.(*expr.Column)
	if !isLeft || !isRight || c.Operator != "=" || c.NullsEqual || left.T != right.T || left.Index == right.Index {
		return 0, 0, false
	}
	return left.Index, right.Index, left.T.EqualIsIdentical()
}

// imply reports whether a conjunct only says that two twins are equal.
func (t twins) imply(e expr.Expr) bool {
	a, b, ok := asTwins(e)
	return ok && t.id(a) == t.id(b)
}

// canonical returns a conjunct over the columns that stand for their twins, and an equality with its sides in one order.
func (t twins) canonical(e expr.Expr) expr.Expr {
	e = t.expr(e)
	if c, ok := expr.AsComparison(e); ok && c.Operator == "=" && !c.NullsEqual {
		if left, right := expr.FirstColumn(c.Left), expr.FirstColumn(c.Right); right != nil && (left == nil || left.Index > right.Index) {
			if turned, err := (expr.Builder{}).Operator("=", c.Right, c.Left); err == nil && expr.RelianceOf(e) == expr.OnNothing {
				return turned
			}
		}
	}
	return e
}
