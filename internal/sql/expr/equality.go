package expr

import "github.com/troupe-db/troupe/internal/types"

// Equality is a test that a column equals Other or, if IsArray, one of Other's elements.
type Equality struct {
	Column  *Column
	Other   Expr
	IsArray bool
	// subject is the type in which the column is compared, and element that of what it is compared with.
	subject, element types.Type
}

// AsEquality takes apart such a test of a column that isWanted.
func AsEquality(e Expr, isWanted func(*Column) bool) (Equality, bool) {
	call, isCall := e.(*Call)
	var candidates []Equality
	switch {
	case !isCall:
	case comparisons[call.fn.name] == equal:
		for i, subject := range call.args {
			other := call.args[1-i]
			candidates = append(candidates, Equality{columnUnder(subject), other, false, subject.Type(), other.Type()})
		}
	case call.fn == &quantifiers[0][0] || call.fn == &quantifiers[0][1]:
		if subject, array := call.args[0], call.args[2]; call.args[1].(*Const).Value.Text == "=" {
			candidates = append(candidates, Equality{columnUnder(subject), array, true, subject.Type(), array.Type().Element()})
		}
	}
	for _, q := range candidates {
		if q.Column != nil && q.Column.T.IsPlain() && isWanted(q.Column) && q.comparesAsHeld() {
			return q, true
		}
	}
	return Equality{}, false
}

func (q *Equality) comparesAsHeld() bool {
	a, b := q.subject, q.element
	switch {
	case !a.IsPlain() || !b.IsPlain():
		return false
	case isExact(a) && isExact(b), a.Class() == types.Floating && b.Class() == types.Floating:
		return true
	default:
		// The operands of a comparison have had their padding seen to, and the elements of an array have not.
		return signatureKind(a) == signatureKind(b) || a.IsText() && b.IsText() && !q.IsArray
	}
}

// AppendMatches adds the values, held as the column holds them, for which the test is true when Other has a given value.
func (q *Equality) AppendMatches(matches []types.Value, other types.Value) []types.Value {
	if other.Null {
		return matches
	} else if !q.IsArray {
		return q.appendMatch(matches, other)
	}
	array := types.ReadArray(other.Bytes())
	for i := range array.Len() {
		if !array.IsNull(i) {
			matches = q.appendMatch(matches, array.Value(q.element, i))
		}
	}
	return matches
}

func (q *Equality) appendMatch(matches []types.Value, v types.Value) []types.Value {
	for _, step := range [...][2]types.Type{{q.element, q.subject}, {q.subject, q.Column.T}} {
		if from, to := step[0], step[1]; from != to {
			var rounding int
			if v, rounding = nearest(v, from, to); rounding != 0 {
				return matches
			}
		}
	}
	return append(matches, v)
}
