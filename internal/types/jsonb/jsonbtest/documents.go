// Package jsonbtest makes random JSON documents for tests.
package jsonbtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// keys are few, so that paths meet, and are those that a path's spelling could confuse.
var keys = []string{"a", "b", "c", "a.b", "", "0", "-1", "long key", "it's", `q"`, "A", "키"}

// scalars has makers of the values that a path may be wont to have, arrays among them.
var scalars = []func(r *rand.Rand) string{
	func(r *rand.Rand) string { return strconv.Itoa(r.IntN(5)) },
	func(r *rand.Rand) string { return strconv.Itoa(100 + r.IntN(500)) },
	func(r *rand.Rand) string { return strconv.Itoa(r.IntN(80_000) - 40_000) },
	func(r *rand.Rand) string { return strconv.FormatFloat(r.NormFloat64()*50, 'f', r.IntN(4), 64) },
	func(r *rand.Rand) string { return fmt.Sprintf(`"s%d"`, r.IntN(1+r.IntN(2000))) },
	func(r *rand.Rand) string { return fmt.Sprintf(`"%d"`, r.IntN(5)) },
	oneOf("true", "false"),
	oneOf(`""`, `"a"`, `"b"`, `"true"`, `"null"`, `"1"`, `"[]"`, `"é\n\"\\😀"`, `"`+strings.Repeat("long ", 40)+`"`),
	oneOf("1", "1.0", "1.00", "-0", "-0.0", "0.5", "1e3", "1e-40", "2147483648", "9007199254740993", "9223372036854775807", "9223372036854775808",
		"-9223372036854775808", "-9223372036854775807", "0.9223372036854775807", "123456789012345678901234567890123456789012345"),
	oneOf("[]", "[null]", `["a", "b"]`, `["a"]`, "[1, 2.50, [3]]", `[{"a": 1}, {}]`),
	oneOf("null", "{}", "null", `{"a": {}}`, `{"b": null}`),
}

func oneOf(texts ...string) func(*rand.Rand) string {
	return func(r *rand.Rand) string { return texts[r.IntN(len(texts))] }
}

// Source makes documents that resemble each other, as those of a log do, though their shape drifts.
type Source struct {
	r   *rand.Rand
	top habit
}

// habit is how a path's values tend to be.
type habit struct {
	key string
	// absent and odd are the shares of rows that lack the path, and that break the habit.
	absent, odd float64
	// scalar is nil for an object.
	scalar  func(*rand.Rand) string
	members []habit
}

// NewSource picks a shape.
func NewSource(r *rand.Rand) *Source {
	s := &Source{r: r, top: habit{odd: float64(r.IntN(2)) / 50}}
	s.top.members = s.members(6, 2)
	return s
}

func (s *Source) members(count, depth int) (members []habit) {
	for _, i := range s.r.Perm(len(keys))[:count] {
		members = append(members, s.habit(keys[i], depth))
	}
	return members
}

func (s *Source) habit(key string, depth int) habit {
	h := habit{key: key, absent: []float64{0, 0, 0.5, 0.97}[s.r.IntN(4)], odd: []float64{0, 0, 0, 0.001, 0.3}[s.r.IntN(5)]}
	if depth > 0 && s.r.IntN(4) == 0 {
		h.members = s.members(1+s.r.IntN(3), depth-1)
	} else {
		h.scalar = scalars[s.r.IntN(len(scalars))]
	}
	return h
}

// Drift changes the habits beneath one key.
func (s *Source) Drift() {
	h := &s.top.members[s.r.IntN(len(s.top.members))]
	*h = s.habit(h.key, 2)
}

// Next returns the text of a document.
func (s *Source) Next() string { return string(s.append(nil, &s.top)) }

func (s *Source) append(dst []byte, h *habit) []byte {
	switch {
	case s.r.Float64() < h.odd:
		return append(dst, s.Value()...)
	case h.scalar != nil:
		return append(dst, h.scalar(s.r)...)
	}
	dst = append(dst, '{')
	for i := range h.members {
		if member := &h.members[i]; s.r.Float64() >= member.absent {
			dst = append(s.append(fmt.Appendf(dst, "%q:", member.key), member), ',')
		}
	}
	if s.r.IntN(8) == 0 {
		dst = fmt.Appendf(dst, `"rare%d":%s,`, s.r.IntN(1+s.r.IntN(1000)), s.Value())
	}
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, '}')
}

// Value returns the text of any small value.
func (s *Source) Value() string { return scalars[s.r.IntN(len(scalars))](s.r) }

// Path returns one that documents are likely to have now, and the text of a value that it is likely to have.
func (s *Source) Path() (path []string, value string) {
	h := &s.top
	for h.scalar == nil && (path == nil || s.r.IntN(4) > 0) {
		h = &h.members[s.r.IntN(len(h.members))]
		path = append(path, h.key)
	}
	if s.r.IntN(8) == 0 {
		others := slices.Concat(keys, []string{"rare0", "rare1"})
		path = append(path[:s.r.IntN(len(path)+1)], others[s.r.IntN(len(others))])
	}
	return path, string(s.append(nil, h))
}
