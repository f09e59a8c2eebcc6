package expr

import (
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// quantifiers has ANY and ALL, each for an operator that may fail and for one
// that cannot. The arguments are the left operand, the operator's name and the array.
var quantifiers = func() (forms [2][2]function) {
	for all, name := range []string{"ANY", "ALL"} {
		for total := range 2 {
			forms[all][total] = function{name: name, body: quantifiedBody(int64(1 - all)), seesNulls: true, total: total == 1}
		}
	}
	return forms
}()

// Quantified builds x operator ANY (array), or ALL.
func (b Builder) Quantified(operator string, x, array Expr, all bool) (Expr, error) {
	if strings.HasPrefix(operator, "!"+likeName) {
		opposite, err := b.Quantified(operator[1:], x, array, !all)
		if err != nil {
			return nil, err
		}
		return Not(opposite), nil
	}
	var element Expr = &Param{}
	if t := array.Type().AsArray(); t.Kind == types.Array {
		array = b.convert(array, t)
		element = &Column{T: t.Element()}
	} else if t.Kind != types.Unknown {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "op ANY/ALL (array) requires array on right side")
	}
	c, err := b.choose(scalarClass, callName{operator, true}, []Expr{x, element}, nil)
	if err != nil {
		return nil, err
	}
	if c.result.Kind != types.Bool {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
	}
	x = c.args[0]
	if t := c.args[1].Type(); t.Kind == types.Array {
		return nil, noArrayType(t)
	} else if array.Type().Kind == types.Unknown {
		if array, err = b.Cast(array, types.ArrayOf(t), Implicit); err != nil {
			return nil, err
		}
	}
	left, right := x.Type(), array.Type().Element()
	if list, ok := array.(*Const); ok && (operator == "=" && !all || operator == "<>" && all) &&
		(signatureKind(left) == signatureKind(right) || isExact(left) && isExact(right)) {
		return b.inArray(x, list, all)
	}
	test, err := b.elementTest(operator, left, right)
	if err != nil {
		return nil, err
	}
	total := true
	Walk(test, func(e Expr) {
		call, ok := e.(*Call)
		total = total && (!ok || call.fn.total)
	})
	name := &Const{Value: types.TextValue(operator), T: textType}
	return b.call(&quantifiers[oneIf(all)][oneIf(total)], boolType, x, name, array), nil
}

func (b Builder) elementTest(operator string, left, right types.Type) (Expr, error) {
	return b.Operator(operator, &Column{Index: 0, T: left}, &Column{Index: 1, T: right})
}

// inArray builds IN, which a scan can use.
func (b Builder) inArray(x Expr, list *Const, negated bool) (Expr, error) {
	if list.Value.Null {
		return Null(boolType), nil
	}
	a, t := types.ReadArray(list.Value.Bytes()), list.T.Element()
	if a.Len() == 0 {
		return Bool(negated), nil
	}
	var items []Expr
	hasNull := false
	for i := range a.Len() {
		if !a.IsNull(i) || !hasNull {
			items = append(items, &Const{Value: a.Value(t, i), T: t})
		}
		hasNull = hasNull || a.IsNull(i)
	}
	in, err := b.In(x, items)
	if err != nil || !negated {
		return in, err
	}
	return Not(in), nil
}

// quantifiedBody is ALL if the result that decides a row is 0, and ANY if it is 1.
func quantifiedBody(decisive int64) func(*step) error {
	return func(s *step) error {
		x, arrays, out := s.args[0], s.args[2], s.outInts()
		state := kept[struct {
			elementProgram
			// owners has the step's row for each row of the batch, and sources has x's.
			owners, sources []int32
		}](s)
		if state.program == nil {
			b := Builder{Clock: s.call.clock, Session: s.call.session}
			test, err := b.elementTest(string(s.args[1].textAt(0)), x.Type, arrays.Type.Element())
			if err != nil {
				return err
			}
			state.compile(test, x.Type, arrays.Type.Element())
		}
		note := func(results *vector.Vector, i int) {
			switch row := state.owners[i]; {
			case out[row] == decisive:
			case results.IsNull(i):
				s.setNull(row)
			case results.Ints[i] == decisive:
				if out[row] = decisive; s.out.HasNulls() {
					s.out.Nulls[row] = false
				}
			}
		}
		flush := func() error {
			defer func() { state.owners, state.sources = state.owners[:0], state.sources[:0] }()
			if err := s.gather(state.in.Columns[0], x.Vector, state.sources); err != nil {
				state.in.Reset()
				return err
			}
			return state.flush(note)
		}
		for _, row := range s.rows {
			if out[row] = 1 - decisive; arrays.isNull(row) {
				s.setNull(row)
			}
			for a, done := arrays.arrayAt(row), 0; done < a.Len() && out[row] != decisive; {
				done += state.feed(&a, done)
				for len(state.owners) < state.in.Len {
					state.owners, state.sources = append(state.owners, row), append(state.sources, row&x.mask)
				}
				if state.in.Len < vector.BatchRows {
					break
				}
				if err := flush(); err != nil {
					return err
				}
			}
		}
		if state.in.Len == 0 {
			return nil
		}
		return flush()
	}
}
