package jsonpath

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/types/jsonb"
)

// truth ascends so that AND is the least of its operands, and OR the greatest.
type truth uint8

const (
	no truth = iota
	unknown
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// predicate is unknown, and no error, for a document that does not suit it.
type predicate func(place) (truth, error)

func unknownIfMismatch(err error) (truth, error) {
	if IsMismatch(err) {
		err = nil
	}
	return unknown, err
}

// asChain yields the predicate's value, with null for unknown.
func (p predicate) asChain() *chain {
	return &chain{start: func(at place) (jsonb.Value, error) {
		t, err := p(at)
		return scalar([...]jsonb.Kind{no: jsonb.False, unknown: jsonb.Null, yes: jsonb.True}[t], ""), err
	}}
}

func (p predicate) then(change func(truth) truth) predicate {
	return func(at place) (truth, error) {
		t, err := p(at)
		return change(t), err
	}
}

// junction is AND if no decides it, and OR if yes does.
func junction(operands []predicate, decides truth) predicate {
	return func(at place) (truth, error) {
		result := yes - decides
		for _, operand := range operands {
			if t, err := operand(at); err != nil || t == decides {
				return t, err
			} else if t == unknown {
				result = unknown
			}
		}
		return result, nil
	}
}

func exists(c *chain) predicate {
	return func(at place) (truth, error) {
		items, err := c.items(at)
		if err != nil && (at.strict || len(items) == 0) {
			return unknownIfMismatch(err)
		}
		return truthOf(len(items) > 0), nil
	}
}

// operands is items with a lax path's arrays taken apart.
func (c *chain) operands(at place) ([]jsonb.Value, error) {
	itself := func(at place, v jsonb.Value, next visitor) error { return next(at, v) }
	return (&chain{c.start, append(slices.Clip(c.steps), unwrapping(itself))}).items(at)
}

// anyPair tests each item of one side with each of the other. In a strict path, one unknown outweighs all else.
func anyPair(left, right *chain, test func(x, y jsonb.Value) truth) predicate {
	return func(at place) (truth, error) {
		xs, leftErr := left.operands(at)
		ys, rightErr := right.operands(at)
		if err := cmp.Or(leftErr, rightErr); err != nil {
			return unknownIfMismatch(err)
		}
		result := no
		for _, x := range xs {
			for _, y := range ys {
				t := test(x, y)
				if err := at.visit(); err != nil || t == yes && !at.strict || t == unknown && at.strict {
					return t, err
				}
				result = max(result, t)
			}
		}
		return result, nil
	}
}

// comparisons says of each operator whether it holds for less, equal and greater.
var comparisons = map[string][3]bool{
	"==": {false, true, false}, "!=": {true, false, true}, "<>": {true, false, true},
	"<": {true, false, false}, "<=": {true, true, false}, ">": {false, false, true}, ">=": {false, true, true},
}

func comparing(holds [3]bool) func(x, y jsonb.Value) truth {
	return func(x, y jsonb.Value) truth {
		switch a, b := x.Kind(), y.Kind(); {
		case (a == jsonb.Null) != (b == jsonb.Null):
			return truthOf(holds[0] && holds[2])
		case a.String() != b.String() || !a.IsScalar():
			return unknown
		case a == jsonb.Number:
			return truthOf(holds[1+bytes.Compare(jsonb.AppendNumberKey(nil, x.Scalar()), jsonb.AppendNumberKey(nil, y.Scalar()))])
		default:
			return truthOf(holds[1+cmp.Or(cmp.Compare(a, b), bytes.Compare(x.Scalar(), y.Scalar()))])
		}
	}
}

func onStrings(test func(x, y []byte) bool) func(x, y jsonb.Value) truth {
	return func(x, y jsonb.Value) truth {
		if x.Kind() != jsonb.String || y.Kind() != jsonb.String {
			return unknown
		}
		return truthOf(test(x.Scalar(), y.Scalar()))
	}
}
