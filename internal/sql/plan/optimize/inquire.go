package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// inquiry asks Statistics, ahead of time, all that estimates will: about the tables beneath
// joins, and those of their columns from which a condition or a grouping there takes values.
type inquiry struct {
	*optimizer
	offers map[logical.Node][]offer
	wanted map[ID]bool
	// joined has the CTEs that are read beneath a join.
	joined map[*logical.CTE]bool
}

func (o *optimizer) inquire(root logical.Node) {
	if o.Statistics == nil || o.Literal {
		return
	}
	if o.estimatesAll = o.maySpread(root); !o.estimatesAll && !o.hasJoins(root) {
		return
	}
	q := inquiry{o, o.offers, map[ID]bool{}, map[*logical.CTE]bool{}}
	q.visit(root, o.estimatesAll)
	for _, cte := range slices.Backward(o.sharedBy(root)) {
		q.visit(cte.Node, q.joined[cte])
	}
}

// maySpread reports whether a cluster would have to choose how to join or to group the rows of a large table.
func (o *optimizer) maySpread(root logical.Node) bool {
	if o.IsLarge == nil {
		return false
	}
	chooses := o.hasJoins(root)
	var tables []*catalog.Table
	o.eachNode(root, func(node logical.Node) {
		switch n := node.(type) {
		case *logical.Scan:
			tables = append(tables, n.Table)
		case *logical.Aggregate:
			chooses = chooses || len(n.Keys) > 0
		}
	})
	return chooses && slices.ContainsFunc(tables, o.IsLarge)
}

func (q inquiry) visit(node logical.Node, joined bool) {
	for _, offer := range q.offers[node] {
		q.visitOffer(offer.node, joined)
	}
	if _, joins := node.(*logical.Join); joins || joined {
		joined = true
		q.note(node)
	}
	for _, input := range inputs(node) {
		q.visit(input, joined)
	}
}

// visitOffer leaves out the offers within one, which have their own turn.
func (q inquiry) visitOffer(node logical.Node, joined bool) {
	q.offers = nil
	q.visit(node, joined)
}

// note is for a node whose rows will be estimated. All that read it have had their turn.
func (q inquiry) note(node logical.Node) {
	switch n := node.(type) {
	case *logical.Join, *logical.Filter:
		q.want(reads(n)...)
	case *logical.Aggregate:
		q.want(n.Keys...)
	case *logical.Compute:
		for _, i := range q.wantedAmong(n.Columns) {
			q.want(columnsOf(n.Exprs[i])...)
		}
	case *logical.SetOp:
		positions := q.wantedAmong(n.Columns)
		for _, input := range n.Inputs {
			q.want(at(input.Columns, positions)...)
		}
	case *logical.CTEScan:
		q.joined[n.CTE] = true
		q.want(at(n.CTE.Columns, q.wantedAmong(n.Columns))...)
	case *logical.Scan:
		if table := q.Statistics(n.Table); table != nil {
			for _, position := range at(n.Positions, q.wantedAmong(n.Columns)) {
				table.Column(position)
			}
		}
	}
}

func (q inquiry) want(columns ...ID) {
	for _, column := range columns {
		q.wanted[column] = true
	}
}

func (q inquiry) wantedAmong(columns []ID) (positions []int) {
	for i, column := range columns {
		if q.wanted[column] {
			positions = append(positions, i)
		}
	}
	return positions
}
