package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// maxJoinFields is PostgreSQL's limit.
const maxJoinFields = 32767

// joinForm says how a kind of join that SQL writes becomes a logical one.
type joinForm struct {
	kind    logical.JoinKind
	swapped bool
}

var joinForms = map[parse.JoinKind]joinForm{
	parse.InnerJoin: {logical.Inner, false}, parse.FullJoin: {logical.Full, false},
	parse.LeftJoin: {logical.Left, false}, parse.RightJoin: {logical.Left, true},
	parse.LeftSemi: {logical.Semi, false}, parse.RightSemi: {logical.Semi, true},
	parse.LeftAnti: {logical.Anti, false}, parse.RightAnti: {logical.Anti, true},
}

// joining is a join while it is being bound.
type joining struct {
	scope
	joinForm
	left, right *fromItem
	node        *logical.Join
}

func (s scope) join(n *parse.Join) (item *fromItem, err error) {
	j := joining{scope: s, joinForm: joinForms[n.Kind]}
	if j.left, err = s.side(j.kind == logical.Full || j.swapped && j.kind != logical.Semi).from(n.Left); err != nil {
		return nil, err
	}
	barred := j.swapped || j.kind == logical.Full
	if j.right, err = s.side(j.kind == logical.Full || !j.swapped && j.kind != logical.Inner).beside(j.left.names, barred).from(n.Right); err != nil {
		return nil, err
	}
	left, right := j.left.names, j.right.names
	if err := left.checkDistinct(right); err != nil {
		return nil, err
	}
	if len(left.fields)+len(right.fields) > maxJoinFields {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "joins can have at most %d columns", maxJoinFields).At(n.Position())
	}
	kept, other := j.left, j.right
	if j.swapped {
		kept, other = other, kept
	}
	j.node = &logical.Join{Kind: j.kind, Condition: expr.Bool(true)}
	kept.placeIn(&j.node.Left)
	other.placeIn(&j.node.Right)
	// Nothing else appends to the left side's lists, so a long chain of joins does not copy them.
	item = &fromItem{node: j.node, names: &namespace{sources: append(left.sources, right.sources...)}}
	if n.Natural || n.Using != nil {
		err = j.using(n, item)
	} else if item.names.fields = append(left.fields, right.fields...); n.On != nil {
		j.node.Condition, err = s.seeing(item.names).within("JOIN conditions").condition(n.On, "JOIN/ON")
	}
	if err != nil {
		return nil, err
	}
	switch j.kind {
	case logical.Semi, logical.Anti:
		item = &fromItem{node: j.node, names: &namespace{fieldList{fields: slices.Clip(kept.names.fields)}, slices.Clip(kept.names.sources)}}
	case logical.Full:
		kept.makeNullable()
		other.makeNullable()
	case logical.Left:
		other.makeNullable()
	}
	if n.Alias.Text == "" {
		return item, nil
	}
	within := &lockable{sources: item.names.sources, isJoin: true}
	return s.aliasedItem(item.node, &source{fieldList: fieldList{fields: slices.Clone(item.names.fields)}, within: within}, n.Alias)
}

// side returns the scope of one side of a join. Recursion cannot pass through a side whose absence yields rows.
func (s scope) side(optional bool) scope {
	if optional {
		return s.barringRecursion("within an outer join")
	}
	return s
}

func (item *fromItem) placeIn(slot *logical.Node) {
	*slot = item.node
	for _, source := range item.whole {
		source.slot = slot
	}
}

func (item *fromItem) makeNullable() {
	for _, source := range item.names.sources {
		source.nullable = true
	}
}

// using joins on equal columns of the same names. The item lists each such pair once, and first.
func (j *joining) using(n *parse.Join, item *fromItem) error {
	left, right := j.left.names, j.right.names
	names := n.Using
	if n.Natural {
		for _, f := range left.starred() {
			if position := right.find(f.name); position == ambiguousField || position >= 0 && !right.fields[position].hidden {
				names = append(names, parse.Ident{Text: f.name})
			}
		}
	}
	var conditions, merged []expr.Expr
	isMerged := map[string]bool{}
	for _, name := range names {
		if isMerged[name.Text] {
			return sqlerr.New(sqlerr.DuplicateColumn, `column name "%s" appears more than once in USING clause`, name.Text)
		}
		isMerged[name.Text] = true
		condition, value, err := j.merge(name)
		if err != nil {
			return err
		}
		conditions, merged = append(conditions, condition), append(merged, value)
	}
	j.node.Condition = expr.And(conditions)
	if j.kind == logical.Semi || j.kind == logical.Anti {
		return nil
	}
	var ids []logical.ID
	item.node, ids = j.compute(j.node, merged)
	var fields []field
	for i, id := range ids {
		fields = append(fields, field{name: names[i].Text, id: id})
		j.origins[id].name = cmp.Or(j.origins[id].name, names[i].Text)
	}
	item.names.fields = slices.Concat(fields, slices.DeleteFunc(slices.Concat(left.fields, right.fields), func(f field) bool { return isMerged[f.name] }))
	if n.UsingAlias.Text == "" {
		return nil
	}
	alias := &source{fieldList: fieldList{fields: fields}, name: n.UsingAlias.Text, aliased: true, level: j.level}
	err := item.names.checkDistinct(namespaceOf(alias))
	item.whole, item.names.sources = []*source{alias}, append(item.names.sources, alias)
	return err
}

// merge returns the condition on a column of USING, and the value that the join gives it.
func (j *joining) merge(name parse.Ident) (condition, value expr.Expr, err error) {
	pair := make([]expr.Expr, 2)
	for i, names := range []*namespace{j.left.names, j.right.names} {
		switch position, side := names.find(name.Text), [...]string{"left", "right"}[i]; position {
		case noField:
			return nil, nil, sqlerr.New(sqlerr.UndefinedColumn, `column "%s" specified in USING clause does not exist in %s table`, name.Text, side)
		case ambiguousField:
			return nil, nil, sqlerr.New(sqlerr.AmbiguousColumn, `common column name "%s" appears more than once in %s table`, name.Text, side)
		default:
			pair[i] = j.useField(names.fields[position], name)
		}
	}
	left, right := pair[0], pair[1]
	if condition, err = j.build.Operator("=", left, right); err != nil {
		return nil, nil, err
	}
	if _, err := j.build.Unify("JOIN/USING", pair); err != nil {
		return nil, nil, err
	}
	switch {
	case j.kind == logical.Full:
		return condition, expr.Coalesce(pair), nil
	case j.swapped, j.kind == logical.Inner && left.Type().Kind != right.Type().Kind && pair[1] == right:
		return condition, pair[1], nil
	default:
		return condition, pair[0], nil
	}
}
