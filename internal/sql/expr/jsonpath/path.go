// Package jsonpath reads SQL/JSON path expressions, and finds their items in jsonb documents.
package jsonpath

import (
	"strconv"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types/jsonb"
)

// maxVisits bounds the time and memory of one search, which repeated wildcards and subscripts multiply.
const maxVisits = 1 << 22

// Path is for one thread at a time.
type Path struct {
	// Strict makes errors of what a lax path passes over, or wraps in an array or takes out of one.
	Strict bool
	chain  *chain
}

// chain is a first item, and the steps that lead on from it.
type chain struct {
	start func(place) (jsonb.Value, error)
	steps []step
}

// step passes each item that it finds from v to next.
type step func(at place, v jsonb.Value, next visitor) error

type visitor func(place, jsonb.Value) error

type search struct {
	root, variables jsonb.Value
	strict          bool
	visits          int
}

// place is what a part of a path sees. current is @.
type place struct {
	*search
	current jsonb.Value
	// lenient passes over an item of the wrong structure: in a lax path, and after .** in any.
	lenient bool
}

// Find returns the items, which share their bytes with the arguments. With an error, it returns those found before it.
func (p *Path) Find(document, variables jsonb.Value) ([]jsonb.Value, error) {
	return p.chain.items(place{search: &search{root: document, variables: variables, strict: p.Strict}, lenient: !p.Strict})
}

// IsMismatch reports whether an error says only that a document does not suit the path.
func IsMismatch(err error) bool {
	return sqlerr.Is(err, sqlerr.JSONMemberNotFound) || sqlerr.Is(err, sqlerr.JSONArrayNotFound) ||
		sqlerr.Is(err, sqlerr.JSONObjectNotFound) || sqlerr.Is(err, sqlerr.InvalidJSONSubscript)
}

func (s *search) visit() error {
	if s.visits++; s.visits > maxVisits {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "jsonpath visits more than %d items of one document", maxVisits)
	}
	return nil
}

func (c *chain) items(at place) (items []jsonb.Value, err error) {
	first, err := c.start(at)
	if err != nil {
		return nil, err
	}
	next := visitor(func(at place, v jsonb.Value) error {
		items = append(items, v)
		return at.visit()
	})
	for i := len(c.steps) - 1; i >= 0; i-- {
		step, rest := c.steps[i], next
		next = func(at place, v jsonb.Value) error {
			if err := at.visit(); err != nil {
				return err
			}
			return step(at, v, rest)
		}
	}
	err = next(at, first)
	return items, err
}

func (at place) mismatch(state sqlerr.State, format, what string) error {
	if at.lenient {
		return nil
	}
	return sqlerr.New(state, format, what)
}

func (at place) needsArray(what string) error {
	return at.mismatch(sqlerr.JSONArrayNotFound, "jsonpath %s can only be applied to an array", what)
}

func scalar(kind jsonb.Kind, body string) jsonb.Value {
	return append(jsonb.Value{byte(kind)}, body...)
}

func eachMember(at place, v jsonb.Value, next visitor) error {
	for _, member := range v.Members() {
		if err := at.visit(); err != nil {
			return err
		}
		if err := next(at, member); err != nil {
			return err
		}
	}
	return nil
}

// unwrapping makes a step of a lax path take each element in place of an array.
func unwrapping(s step) step {
	return func(at place, v jsonb.Value, next visitor) error {
		if at.strict || v.Kind() != jsonb.Array {
			return s(at, v, next)
		}
		return eachMember(at, v, func(at place, element jsonb.Value) error { return s(at, element, next) })
	}
}

func field(key string) step {
	return unwrapping(func(at place, v jsonb.Value, next visitor) error {
		if member, ok := v.Field([]byte(key)); ok {
			return next(at, member)
		}
		if v.Kind() != jsonb.Object {
			return at.mismatch(sqlerr.JSONMemberNotFound, "jsonpath %s can only be applied to an object", "member accessor")
		}
		return at.mismatch(sqlerr.JSONMemberNotFound, `JSON object does not contain key "%s"`, key)
	})
}

func everyField(at place, v jsonb.Value, next visitor) error {
	if v.Kind() != jsonb.Object {
		return at.mismatch(sqlerr.JSONObjectNotFound, "jsonpath %s can only be applied to an object", "wildcard member accessor")
	}
	return eachMember(at, v, next)
}

func everyLevel(at place, v jsonb.Value, next visitor) error {
	at.lenient = true
	if err := next(at, v); err != nil {
		return err
	}
	return eachMember(at, v, func(at place, member jsonb.Value) error { return everyLevel(at, member, next) })
}

func everyElement(at place, v jsonb.Value, next visitor) error {
	switch {
	case v.Kind() == jsonb.Array:
		return eachMember(at, v, next)
	case at.strict:
		return at.needsArray("wildcard array accessor")
	default:
		return next(at, v)
	}
}

// index is a subscript, which may count from the last element.
type index struct {
	offset   int
	fromLast bool
}

func (i index) among(length int) int {
	if i.fromLast {
		return length - 1 + i.offset
	}
	return i.offset
}

// elements takes the first and the last index of each range.
func elements(ranges [][2]index) step {
	return func(at place, v jsonb.Value, next visitor) error {
		length, isArray := 1, v.Kind() == jsonb.Array
		if isArray {
			length = v.Len()
		} else if at.strict {
			return at.needsArray("array accessor")
		}
		for _, r := range ranges {
			first, last := r[0].among(length), r[1].among(length)
			if !at.lenient && (first < 0 || first > last || last >= length) {
				return sqlerr.New(sqlerr.InvalidJSONSubscript, "jsonpath array subscript is out of bounds")
			}
			if err := at.visit(); err != nil {
				return err
			}
			for i := max(first, 0); i <= min(last, length-1); i++ {
				element := v
				if isArray {
					element, _ = v.Element(i)
				}
				if err := next(at, element); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func filter(p predicate) step {
	return unwrapping(func(at place, v jsonb.Value, next visitor) error {
		inner := at
		inner.current = v
		if holds, err := p(inner); err != nil || holds != yes {
			return err
		}
		return next(at, v)
	})
}

func size(at place, v jsonb.Value, next visitor) error {
	switch {
	case v.Kind() == jsonb.Array:
		return next(at, scalar(jsonb.Number, strconv.Itoa(v.Len())))
	case at.strict:
		return at.needsArray("item method .size()")
	default:
		return next(at, scalar(jsonb.Number, "1"))
	}
}

func typeName(at place, v jsonb.Value, next visitor) error {
	return next(at, scalar(jsonb.String, v.Kind().String()))
}
