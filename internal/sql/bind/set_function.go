package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// setCall is a call, outside FROM, of a function that returns rows.
type setCall struct {
	call    expr.SetCall
	columns []logical.ID
	// nesting counts the calls within its arguments, each within the last. Calls of equal nesting yield their rows side by side.
	nesting  int
	expanded bool
}

func (s scope) setFunction(n *parse.Call, names []string, columns []types.Type) (expr.SetCall, error) {
	args, err := s.scalars(n.Args...)
	if err != nil {
		return expr.SetCall{}, err
	}
	if n.Names != nil {
		return expr.SetCall{}, sqlerr.Unsupported("a named argument of a set-returning function")
	}
	call, err := s.build.SetFunction(n.Name, args, names, columns)
	return call, cmp.Or(blame(err, n.Args...), checkPlainCall(n))
}

// setColumns binds a call in an expression, and returns the columns of its rows.
func (s scope) setColumns(n *parse.Call) ([]selectItem, error) {
	call, err := s.setFunction(n, nil, nil)
	if err != nil {
		return nil, err
	}
	if s.clause.allows&allowSets == 0 {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", s.clause.name)
	}
	l := s.level
	first, err := l.intern(l.signature("SETOF "+n.Name, call.Args), func() logical.ID {
		set := &setCall{call: call}
		s.eachRead(call.Args, func(_ *expr.Column, from *origin) {
			if from.kind == fromSet {
				set.nesting = max(set.nesting, from.set.nesting+1)
			}
		})
		for _, t := range call.Columns {
			set.columns = append(set.columns, s.newColumn(t, origin{kind: fromSet, name: n.Name, set: set}))
		}
		l.sets = append(l.sets, set)
		return set.columns[0]
	})
	if err != nil {
		return nil, err
	}
	items := make([]selectItem, len(call.Columns))
	for i, id := range s.origins[first].set.columns {
		if items[i] = (selectItem{n, n.Name, s.use(id, n)}); len(call.Names) > 0 {
			items[i].name = call.Names[i]
		}
	}
	return items, nil
}

func (s scope) setValue(n *parse.Call) (expr.Expr, error) {
	items, err := s.setColumns(n)
	switch {
	case err != nil:
		return nil, err
	case len(items) == 1:
		return items[0].value, nil
	default:
		return s.record(items)
	}
}

// checkNoSets refuses those used since a mark, in a construct that would have to skip them.
func (s scope) checkNoSets(mark int, construct string) error {
	if len(s.level.sets) == 0 {
		return nil
	}
	if column := s.usedSince(mark, fromSet); column != nil {
		return sqlerr.New(sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", construct).At(s.positions[column])
	}
	return nil
}

// pendingSets returns the calls that expressions need and no node yields yet, the innermost first.
func (s scope) pendingSets(exprs []expr.Expr) (pending []*setCall) {
	seen := map[*setCall]bool{}
	var visit func(*expr.Column, *origin)
	visit = func(_ *expr.Column, from *origin) {
		if set := from.set; set != nil && !set.expanded && !seen[set] {
			pending, seen[set] = append(pending, set), true
			s.eachRead(set.call.Args, visit)
		}
	}
	s.eachRead(exprs, visit)
	slices.SortStableFunc(pending, func(a, b *setCall) int { return cmp.Compare(a.nesting, b.nesting) })
	return pending
}

// expandSets returns a node that also yields the sets that expressions need.
func (s scope) expandSets(node logical.Node, exprs []expr.Expr) logical.Node {
	if len(s.level.sets) == 0 {
		return node
	}
	var expand *logical.Expand
	nesting := -1
	for _, set := range s.pendingSets(exprs) {
		if set.nesting != nesting {
			expand = &logical.Expand{Input: node}
			node, nesting = expand, set.nesting
		}
		expand.Calls, expand.Columns, set.expanded = append(expand.Calls, set.call), append(expand.Columns, set.columns...), true
	}
	return node
}
