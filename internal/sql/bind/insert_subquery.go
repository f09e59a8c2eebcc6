package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// ON CONFLICT and RETURNING are evaluated outside any plan, as rows arrive. So the INSERT's plan
// computes their subqueries ahead, and yields the answers as further columns of each proposed row.

// proposal is the rows of an INSERT, before they are planned.
type proposal struct {
	node         logical.Node
	row, answers []logical.ID
	// place numbers the rows, whose order a subquery's joins would lose. It is nil until there is one.
	place *expr.Column
	// outcomes has, by position, the values that columns will have after DO UPDATE, where RETURNING needs them and the plan can tell.
	outcomes map[int]expr.Expr
}

// lookahead moves the subqueries of one clause into the plan.
type lookahead struct {
	scope
	*proposal
	clause string
	// unsettled has the columns that the plan cannot know.
	unsettled map[logical.ID]bool
	// reached holds for the rows that need answers.
	reached expr.Expr
	// firstAnswer is the ID by which the clause reads the first answer of the statement.
	firstAnswer logical.ID
}

// lookahead makes the proposed row readable under the IDs that the clause has for it.
func (in *insertion) lookahead(s scope, clause string, proposed *source) *lookahead {
	l := &lookahead{scope: s, proposal: &in.proposal, clause: clause, unsettled: map[logical.ID]bool{}, reached: expr.Bool(true)}
	if l.place == nil {
		var place expr.Expr
		l.node, place = s.numbered(l.node, expr.RowNumber, nil, nil)
		l.place = place.(*expr.Column)
	}
	row := s.readAll(in.row)
	for position, outcome := range in.outcomes {
		row[position] = outcome
	}
	l.node = &logical.Compute{Input: l.node, Exprs: row, Columns: proposed.stored}
	l.firstAnswer = proposed.stored[0] + len(proposed.stored)
	for position, id := range proposed.stored {
		l.unsettled[id] = slices.Contains(in.generated, position) || in.givesSign() && in.columns[position].Hidden()
	}
	return l
}

// hoistUpdate moves the subqueries of DO UPDATE into the plan, and with them all that it sets the foreseen columns to.
func (in *insertion) hoistUpdate(foreseen []int) (err error) {
	u := in.update
	l := in.lookahead(u.scope, "ON CONFLICT DO UPDATE", u.proposed)
	knowsWhichRows := l.joinStored(u.scan, u.proposed)
	if u.where != nil {
		knowsWhichRows = knowsWhichRows && l.firstUnsettled(u.where) == nil
		if u.where, err = l.hoistCondition(u.where); err != nil {
			return err
		}
	}
	in.outcomes = map[int]expr.Expr{}
	for position, value := range u.updated.row {
		proposed := u.proposed.stored[position]
		if knowsWhichRows && slices.Contains(foreseen, position) && !l.unsettled[proposed] && l.firstUnsettled(value) == nil {
			value, u.updated.row[position] = l.answer(value)
			in.outcomes[position] = expr.Case([]expr.Expr{l.reached}, []expr.Expr{value}, l.columns.Read(proposed))
		} else if u.updated.row[position], err = l.hoist(value); err != nil {
			return err
		}
	}
	return nil
}

// joinStored adds the row that each proposed one conflicts with, and wants answers only where there is such.
// The table is claimed before the plan runs, so that is the row which the lookup will find. It cannot if a key is generated.
func (l *lookahead) joinStored(scan *logical.Scan, proposed *source) (joined bool) {
	var sameKey []expr.Expr
	for _, position := range scan.Table.Key {
		if l.unsettled[proposed.stored[position]] {
			for _, id := range scan.Columns {
				l.unsettled[id] = true
			}
			return false
		}
		sameKey = append(sameKey, expr.Same(l.columns.Read(proposed.stored[position]), l.columns.Read(scan.Columns[position])))
	}
	stored, found := l.computeAnew(scan, expr.Bool(true))
	l.node = &logical.Join{Kind: logical.Left, Left: l.node, Right: stored, Condition: expr.And(sameKey)}
	l.reached = l.columns.Read(found[0])
	return true
}

func (b *binder) hasSubquery(e expr.Expr) (found bool) {
	expr.Walk(e, func(e expr.Expr) {
		column, ok := e.(*expr.Column)
		found = found || ok && b.columns.Subquery(column.Index) != nil
	})
	return found
}

// firstUnsettled returns nil if the plan can compute e.
func (l *lookahead) firstUnsettled(e expr.Expr) (first *expr.Column) {
	l.eachRead([]expr.Expr{e}, func(column *expr.Column, _ *origin) {
		if first == nil && l.unsettled[column.Index] {
			first = column
		}
	})
	return first
}

// answer has the plan compute e. It returns the answer as the plan reads it, and as the clause does.
func (l *lookahead) answer(e expr.Expr) (inPlan, inClause expr.Expr) {
	var ids []logical.ID
	l.node, ids = l.computeAnew(l.node, expr.Case([]expr.Expr{l.reached}, []expr.Expr{e}, expr.Null(e.Type())))
	l.answers = append(l.answers, ids[0])
	return l.columns.Read(ids[0]), &expr.Column{Index: l.firstAnswer + len(l.answers) - 1, T: e.Type()}
}

// hoist returns e without subqueries. The plan takes as much around each as it can, so that it runs no branch in vain.
func (l *lookahead) hoist(e expr.Expr) (_ expr.Expr, err error) {
	if !l.hasSubquery(e) {
		return e, nil
	}
	unsettled := l.firstUnsettled(e)
	if unsettled == nil {
		_, e = l.answer(e)
		return e, nil
	}
	if _, isSubquery := e.(*expr.Column); isSubquery {
		return nil, sqlerr.Unsupported("a subquery in %s that reads a value which is settled only as the row is written", l.clause).
			At(l.positions[unsettled]).WithDetail("Such are generated values, and what DO UPDATE sets by them.")
	}
	return expr.MapArgs(e, func(arg expr.Expr) expr.Expr {
		hoisted, argErr := l.hoist(arg)
		if argErr != nil {
			err = argErr
			return arg
		}
		return hoisted
	}), err
}

func (l *lookahead) hoistAll(exprs []expr.Expr) (err error) {
	for i := 0; i < len(exprs) && err == nil; i++ {
		exprs[i], err = l.hoist(exprs[i])
	}
	return err
}

// hoistCondition is hoist for a condition, which a row must then meet to get further answers.
func (l *lookahead) hoistCondition(e expr.Expr) (expr.Expr, error) {
	if l.firstUnsettled(e) != nil {
		return l.hoist(e)
	}
	l.reached, e = l.answer(e)
	return e, nil
}

// planRows plans the proposed rows and their answers.
func (in *insertion) planRows(dst *plan.Node) error {
	node, ids := in.node, slices.Concat(in.row, in.answers)
	if in.place != nil {
		node = &logical.Sort{Input: node, Keys: []logical.SortKey{{Column: in.place.Index}}}
	}
	if in.givesSign() {
		signed := &plan.Project{Exprs: make([]expr.Expr, len(ids))}
		for i, id := range ids {
			signed.Exprs[i] = &expr.Column{Index: i, T: in.binder.columns.Type(id)}
		}
		if err := in.storeSign(signed.Exprs); err != nil {
			return err
		}
		*dst = signed
		dst = &signed.Input
	}
	if values, ok := node.(*logical.Values); ok && slices.Equal(values.Columns, ids) {
		*dst = &plan.Values{Rows: values.Rows} // Small INSERTs come by the thousand, and need no optimizer.
		return nil
	}
	return in.planQuery(dst, logical.Relation{Node: node, Columns: ids})
}
