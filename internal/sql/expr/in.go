package expr

import (
	"bytes"
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

// inSet tests its argument against the call's set.
var inSet = &function{name: "IN", body: inSetBody, total: true}

// In builds x IN (items). Constant items become one sorted set, and the others comparisons.
func (b Builder) In(x Expr, items []Expr) (Expr, error) {
	common, misfit := commonType(append([]Expr{x}, items...))
	common = withoutModifiers(common)
	var tests []Expr
	var constants []*Const
	inCommon := func(e Expr) (Expr, error) {
		if e.Type().Kind == types.Unknown || !isExact(common) {
			return b.Cast(e, common, Implicit)
		}
		return e, nil
	}
	isOfRow := func(column int) bool { return column >= b.Parameters }
	for _, item := range items {
		subject := x
		if len(items) > 1 && misfit < 0 && common.IsComparable() && !ReadsAny(item, isOfRow) {
			var err error
			if item, err = inCommon(item); err != nil {
				return nil, err
			}
			if c, ok := OrderKey(item).(*Const); ok && !c.Value.Null {
				constants = append(constants, c)
				continue
			}
			if subject, err = inCommon(x); err != nil {
				return nil, err
			}
		}
		test, err := b.Operator("=", subject, item)
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	if len(constants) == 0 {
		return Or(tests), nil
	}
	x, err := inCommon(x)
	if err != nil {
		return nil, err
	}
	x = OrderKey(x)
	test := Call{fn: inSet, t: boolType, set: setOf(x.Type(), constants)}.with([]Expr{x})
	return Or(append([]Expr{test}, tests...)), nil
}

// setOf returns, held as t holds them, those constants that a value of t could equal.
func setOf(t types.Type, constants []*Const) []types.Value {
	set := make([]types.Value, 0, len(constants))
	for _, c := range constants {
		if value, rounding := nearest(c.Value, c.T, t); rounding == 0 {
			set = append(set, value)
		}
	}
	order := func(a, b types.Value) int { return types.Compare(t, a, b) }
	slices.SortFunc(set, order)
	return slices.CompactFunc(set, func(a, b types.Value) bool { return order(a, b) == 0 })
}

// members is a set in the form that is quickest to search.
type members struct {
	filled bool
	// words has the integers that fit 64 bits, or the short texts, packed.
	words []int64
	texts [][]byte
}

const (
	// maxPackedBytes leave a byte of a word for the length.
	maxPackedBytes = 7
	// maxScannedWords are so few that comparing with all beats the mispredictions of a binary search.
	maxScannedWords = 16
)

func packedText(text []byte) int64 {
	word := int64(len(text))
	for _, c := range text {
		word = word<<8 | int64(c)
	}
	return word
}

func (m *members) fill(t types.Type, set []types.Value) {
	for _, value := range set {
		switch {
		case t.Class() == types.Textual && len(value.Text) > maxPackedBytes:
			m.texts = append(m.texts, []byte(value.Text))
		case t.Class() == types.Textual:
			m.words = append(m.words, packedText([]byte(value.Text)))
		case t.Class() == types.Integral && value.Int.IsInt64():
			m.words = append(m.words, value.Int.Int64())
		}
	}
	slices.Sort(m.words)
	m.filled = true
}

func (m *members) hasWord(word int64) bool {
	if len(m.words) > maxScannedWords {
		_, found := slices.BinarySearch(m.words, word)
		return found
	}
	found := 0
	for _, member := range m.words {
		found |= oneIf(member == word)
	}
	return found != 0
}

func (m *members) hasText(text []byte) bool {
	if len(text) <= maxPackedBytes {
		return m.hasWord(packedText(text))
	}
	_, found := slices.BinarySearchFunc(m.texts, text, bytes.Compare)
	return found
}

func inSetBody(s *step) error {
	arg, out, m := s.args[0], s.outInts(), kept[members](s)
	if !m.filled {
		m.fill(arg.Type, s.call.set)
	}
	plain, textual := arePlainIntegers(arg, arg), arg.Type.Class() == types.Textual
	order := func(a, b types.Value) int { return types.Compare(arg.Type, a, b) }
	for _, row := range s.live() {
		var found bool
		switch {
		case plain:
			found = m.hasWord(arg.intAt(row))
		case textual:
			found = m.hasText(arg.textAt(row))
		default:
			_, found = slices.BinarySearchFunc(s.call.set, arg.valueAt(row), order)
		}
		out[row] = int64(oneIf(found))
	}
	return nil
}
