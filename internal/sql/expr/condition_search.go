package expr

import (
	"bytes"
	"slices"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// AsSearch returns tests of one column that hold for exactly the rows for which e has a truth value, if there are such. It takes no AND or OR apart.
func AsSearch(e Expr, truth bool) (filter.Search, bool) {
	if text, query := AsMatch(e); query != nil {
		column := columnUnder(text)
		if column == nil {
			return filter.Search{}, false
		}
		return filter.Search{Leaf: &filter.Leaf{Condition: filter.Condition{Column: column.Index}, Query: query, Not: !truth}}, true
	}
	if call, ok := e.(*Call); ok {
		if s, ok := call.asElementSearch(truth); ok {
			return s, true
		} else if s, ok := call.asVerdictSearch(truth); ok {
			return s, true
		}
	}
	wanted := e
	if !truth {
		wanted = Not(e)
	}
	if c, ok := AsCondition(wanted); ok {
		return filter.Search{Leaf: &filter.Leaf{Condition: c}}, true
	}
	if c, ok := AsExclusion(wanted); ok {
		return filter.Search{Leaf: &filter.Leaf{Condition: c, Not: true}}, true
	}
	// An exclusion is false where its test holds.
	c, ok := AsExclusion(e)
	return filter.Search{Leaf: &filter.Leaf{Condition: c}}, ok && !truth
}

// asVerdictSearch takes a MATCH that is compared with a truth value, and IS [NOT] DISTINCT FROM a constant.
func (e *Call) asVerdictSearch(truth bool) (filter.Search, bool) {
	if len(e.args) == 0 {
		return filter.Search{}, false
	}
	operand, isCall := e.args[0].(*Call)
	switch isOfMatch := isCall && isMatch(operand); {
	case isOfMatch && (e.fn == tests[IsTrue] || e.fn == tests[IsFalse]):
		return asTwoValuedSearch(e.args[0], e.fn == tests[IsTrue], truth)
	case e.fn == same && columnUnder(e.args[0]) != nil && isConst(e.args[1]) && !isNullConst(e.args[1]):
		if equality, err := (Builder{}).Operator("=", e.args...); err == nil && !isZoned(e.args[0].Type(), e.args[1].Type()) {
			return asTwoValuedSearch(equality, true, truth)
		}
	case isOfMatch && comparisons[e.fn.name] == equal:
		if verdict, ok := e.args[1].(*Const); ok && !verdict.Value.Null {
			return AsSearch(e.args[0], IsTrueConst(verdict) == truth)
		}
	}
	return filter.Search{}, false
}

// asTwoValuedSearch returns a search for the rows where a MATCH or an equality has a verdict or, unless truth, for all others.
func asTwoValuedSearch(test Expr, verdict, truth bool) (filter.Search, bool) {
	s, ok := AsSearch(test, verdict == truth)
	if !ok || truth {
		return s, ok
	}
	// Such a test is one leaf, and NULL just where its column is.
	return filter.Search{Any: []filter.Search{s, {Leaf: &filter.Leaf{Condition: filter.Condition{Column: s.Leaf.Column, Test: filter.IsNull}}}}}, true
}

// elementSearch makes tests of the elements of one column.
type elementSearch struct {
	column *Column
	truth  bool
}

func searchElements(array Expr, truth bool) (elementSearch, bool) {
	column, ok := Relabelled(array).(*Column)
	return elementSearch{column, truth}, ok && column.T.Kind == types.Array && column.T.Element().IsPlain() && column.T.Element().Kind != types.Char
}

// some has the search's truth value where that is whether some element passes a test.
func (s elementSearch) some(c filter.Condition) filter.Search {
	c.Column = s.column.Index
	return filter.Search{Leaf: &filter.Leaf{Condition: c, Elements: true, Not: !s.truth}}
}

// test returns "x operator element" as a condition on the element.
func (s elementSearch) test(operator string, x *Const) (filter.Condition, bool) {
	e, err := Builder{}.Operator(operator, x, &Column{T: s.column.T.Element()})
	if err != nil || x.Value.Null {
		return filter.Condition{}, false
	}
	return AsCondition(e)
}

func (e *Call) asElementSearch(truth bool) (filter.Search, bool) {
	switch name := e.fn.name; {
	case e.fn == &quantifiers[0][1]:
		s, isColumn := searchElements(e.args[2], truth)
		x, isConstant := e.args[0].(*Const)
		if operator := e.args[1].(*Const).Value.Text; isColumn && isConstant && comparisons[operator] != 0 && !isZoned(x.T, s.column.T.Element()) {
			c, ok := s.test(operator, x)
			if truth {
				return s.some(c), ok
			}
			// A NULL among the elements leaves the answer unknown.
			return filter.Search{All: []filter.Search{s.some(c), s.some(filter.Condition{Test: filter.IsNull})}}, ok
		}
	case name == arrayContainsName:
		s, isColumn := searchElements(e.args[0], truth)
		if x, isConstant := e.args[1].(*Const); isColumn && isConstant && x.Value.Null {
			return s.some(filter.Condition{Test: filter.IsNull}), true
		} else if isColumn && isConstant {
			c, ok := s.test("=", x)
			return s.some(c), ok
		}
	case name == "@>", name == "&&" && isConst(e.args[1]):
		return searchForElements(e.args[0], e.args[1], name == "&&", truth)
	case name == "<@", name == "&&":
		return searchForElements(e.args[1], e.args[0], name == "&&", truth)
	}
	return filter.Search{}, false
}

// isZoned reports whether a comparison of two types needs the session's time zone.
func isZoned(a, b types.Type) bool {
	return (a.Kind == types.TimestampTZ) != (b.Kind == types.TimestampTZ)
}

// searchForElements looks in an array for all the elements of a constant, or for any.
func searchForElements(array, sought Expr, anyWillDo, truth bool) (filter.Search, bool) {
	s, isColumn := searchElements(array, truth)
	list, isConstant := sought.(*Const)
	if !isColumn || !isConstant {
		return filter.Search{}, false
	}
	var parts []filter.Search
	var values []types.Value
	for a, t, i := types.ReadArray(list.Value.Bytes()), list.T.Element(), 0; i < a.Len(); i++ {
		c, ok := s.test("=", &Const{Value: a.Value(t, i), T: t})
		if !ok || c.Test != filter.Between || !c.Low.Inclusive || c.Low != c.High {
			return filter.Search{}, false
		}
		parts, values = append(parts, s.some(c)), append(values, c.Low.Value)
	}
	switch {
	case anyWillDo:
		order := func(a, b types.Value) int { return types.Compare(s.column.T.Element(), a, b) }
		slices.SortFunc(values, order)
		return s.some(filter.Condition{Test: filter.In, Values: slices.CompactFunc(values, func(a, b types.Value) bool { return order(a, b) == 0 })}), true
	case truth:
		return filter.Search{All: parts}, parts != nil
	default:
		return filter.Search{Any: parts}, parts != nil
	}
}

// Infixes returns the texts that a column must contain if e, as a LIKE with a constant pattern, is to be true.
func Infixes(e Expr) (leaves []filter.Leaf) {
	call, ok := e.(*Call)
	if !ok || call.fn.name != likeName {
		return nil
	}
	column := columnUnder(call.args[0])
	source, isConstant := call.args[1].(*Const)
	var p pattern
	if column == nil || !isConstant || p.compile([]byte(source.Value.Text)) != nil || p.dangles {
		return nil
	}
	for i := range p.ends {
		for part := range bytes.SplitSeq(p.run(i), []byte{anyChar}) {
			if len(part) > 0 {
				leaves = append(leaves, filter.Leaf{Condition: filter.Condition{Column: column.Index}, Infix: string(part)})
			}
		}
	}
	return leaves
}

// AsLeaf returns a test of one column that holds for exactly the rows for which e is true,
// if e is an exclusion or a [NOT] LIKE that only asks for one text anywhere.
func AsLeaf(e Expr) (filter.Leaf, bool) {
	if c, ok := AsExclusion(e); ok {
		return filter.Leaf{Condition: c, Not: true}, true
	}
	negated := Negated(e)
	if negated != nil {
		e = negated
	}
	infixes := Infixes(e)
	if len(infixes) != 1 {
		return filter.Leaf{}, false
	}
	leaf := infixes[0]
	leaf.Not = negated != nil
	return leaf, e.(*Call).args[1].(*Const).Value.Text == "%"+leaf.Infix+"%"
}
