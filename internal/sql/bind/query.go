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

// maxOutputs lets SELECT * read the widest table.
const maxOutputs = maxTableColumns

// selectItem is one output, after stars are expanded.
type selectItem struct {
	node  parse.Node
	name  string
	value expr.Expr
}

func valuesOf(items []selectItem) []expr.Expr {
	values := make([]expr.Expr, len(items))
	for i, item := range items {
		values[i] = item.value
	}
	return values
}

// result is a bound query. The value of an item is a column of node or, until
// the result is cast, a literal or a parameter whose type the reader decides.
type result struct {
	node  logical.Node
	items []selectItem
	// lockable is nil for a WITH query.
	lockable *lockable
}

// ids is for a result that has been cast.
func (r *result) ids() []logical.ID {
	ids := make([]logical.ID, len(r.items))
	for i, item := range r.items {
		ids[i] = item.value.(*expr.Column).Index
	}
	return ids
}

func (r *result) relation() logical.Relation { return logical.Relation{Node: r.node, Columns: r.ids()} }

// resultOf returns columns of a node under the names of the given items.
func (b *binder) resultOf(node logical.Node, ids []logical.ID, names []selectItem) *result {
	r := &result{node: node, items: slices.Clone(names)}
	for i := range r.items {
		r.items[i].value = b.columns.Read(ids[i])
	}
	return r
}

func (b *binder) bindQuery(n *parse.Select) (*Query, error) {
	r, err := b.outermostQuery(n)
	if err != nil {
		return nil, err
	}
	return b.asQuery(r)
}

func (b *binder) outermostQuery(n *parse.Select) (*result, error) {
	b.naming = naming{query: n}
	return b.statementScope().typedQuery(n, nil)
}

func (b *binder) asQuery(r *result) (*Query, error) {
	query := &Query{Columns: b.columnsOf(r.items), Tag: "SELECT"}
	return query, cmp.Or(b.planQuery(&query.Plan, r.relation()), b.planLocks(r))
}

// query binds one that stands in s.
func (s scope) query(n *parse.Select) (*result, error) {
	s, err := s.with(n.With)
	if err != nil {
		return nil, err
	}
	inner := s.inner()
	defer inner.forgetUses(len(s.uses))
	var r *result
	if n.Combined == nil {
		r, err = inner.selection(n)
	} else if r, err = inner.combined(n); err == nil {
		r.lockable = &lockable{obstacle: "UNION/INTERSECT/EXCEPT"}
	}
	if err != nil {
		return nil, err
	}
	return r, inner.lockRows(n, r.lockable)
}

// typedQuery gives each output whose type is unknown the one that is wanted in its place, or else text.
func (s scope) typedQuery(n *parse.Select, wanted []types.Type) (*result, error) {
	r, err := s.query(n)
	if err != nil {
		return nil, err
	}
	return r, s.castResult(r, settledTypes(r.items, wanted))
}

func settledTypes(items []selectItem, wanted []types.Type) []types.Type {
	settled := make([]types.Type, len(items))
	for i, item := range items {
		t := types.Of(types.Text)
		if i < len(wanted) {
			t = wanted[i]
		}
		settled[i] = cmp.Or(item.value.Type(), t)
	}
	return settled
}

// castResult makes every item a column of the given type.
func (s scope) castResult(r *result, to []types.Type) error {
	casts := &logical.Compute{Input: r.node}
	for i := range r.items {
		item := &r.items[i]
		if column, ok := item.value.(*expr.Column); ok && column.T == to[i] {
			continue
		}
		value, err := s.build.Cast(item.value, to[i], expr.Assignment)
		if err != nil {
			return pointAt(item.node, err)
		}
		// The column is of the query within, so that no check takes it for one of this level.
		id := s.inner().newColumn(to[i], origin{traits: s.traitsOf(item.value)})
		casts.Exprs, casts.Columns = append(casts.Exprs, value), append(casts.Columns, id)
		r.node, item.value = casts, s.columns.Read(id)
	}
	return nil
}

func (s scope) selectList(written []parse.SelectItem) (items []selectItem, err error) {
	size := 0
	for _, item := range written {
		if star, ok := item.Expr.(*parse.Star); ok {
			expanded, err := s.expandStar(star)
			if err != nil {
				return nil, pointAt(star, err)
			}
			s.noteStar(star, expanded)
			items = append(items, expanded...)
		} else {
			value, err := s.scalar(item.Expr)
			if err != nil {
				return nil, err
			}
			name, _ := s.outputName(item.Expr)
			items, size = append(items, selectItem{item.Expr, cmp.Or(item.Alias, name), value}), size+expr.Size(value)
		}
		if len(items) > maxOutputs {
			return nil, tooManyOutputs()
		}
		if size > maxExprNodes {
			return nil, tooManyOperations()
		}
	}
	return items, nil
}

func tooManyOutputs() error {
	return sqlerr.New(sqlerr.TooManyColumns, "target lists can have at most %d entries", maxOutputs)
}
