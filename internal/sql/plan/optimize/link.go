package optimize

import (
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// link is what a join's condition does to the count of rows.
type link struct {
	// keys counts its equalities, and domain the different values that they draw from.
	keys   int
	domain float64
	// rightValues counts those that the right side could have.
	rightValues float64
	// share is that of the pairs with equal keys which pass the rest.
	share float64
}

// keyPair is the origins of the operands of an equality.
type keyPair struct{ left, right origin }

func (o *optimizer) linkOf(conjuncts []expr.Expr, right set) link {
	var pairs []keyPair
	var rest []expr.Expr
	for _, e := range conjuncts {
		if pair, ok := equating(e, right); ok {
			pairs = append(pairs, keyPair{o.originOf(pair.Left), o.originOf(pair.Right)})
		} else {
			rest = append(rest, e)
		}
	}
	return newLink(pairs, o.selectivity(rest))
}

// newLink takes keys that come from one table on each side for one composite key, which has no more values than the smaller has rows.
func newLink(pairs []keyPair, share float64) link {
	l, widest, composite := link{keys: len(pairs), domain: 1, rightValues: 1, share: share}, 1.0, len(pairs) > 1
	for _, pair := range pairs {
		values := max(pair.left.Distinct, pair.right.Distinct)
		l.domain, l.rightValues, widest = clamped(l.domain*values), clamped(l.rightValues*pair.right.Distinct), max(widest, values)
		composite = composite && pair.left.rows == pairs[0].left.rows && pair.right.rows == pairs[0].right.rows
	}
	if composite {
		l.domain = max(min(l.domain, pairs[0].left.rows, pairs[0].right.rows), widest)
	}
	return l
}

func (l link) rows(kind logical.JoinKind, left, right float64) float64 {
	pairs := left * right * l.share / l.domain
	matched := min(right*l.share, l.rightValues, l.domain) / l.domain
	switch kind {
	case logical.Inner:
		return clamped(pairs)
	case logical.Left:
		return clamped(max(pairs, left))
	case logical.Full:
		return clamped(max(pairs, left, right))
	case logical.Semi:
		return clamped(left * matched)
	case logical.Anti:
		return clamped(left * max(1-matched, leastUnmatchedShare))
	default:
		return left
	}
}
