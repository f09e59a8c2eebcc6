package expr

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

// Disjuncts returns the expressions that e joins by OR, or e alone.
func Disjuncts(e Expr) []Expr { return appendOperands(nil, disjunction, e) }

// Negated returns x if e is NOT x, and else nil.
func Negated(e Expr) Expr {
	if call, ok := e.(*Call); ok && call.fn == negation {
		return call.args[0]
	}
	return nil
}

// IsTrueConst reports whether e is the constant TRUE.
func IsTrueConst(e Expr) bool {
	c, ok := e.(*Const)
	return ok && !c.Value.Null && c.Value.Int.Sign() != 0
}

// Relabelled returns what e is a cast of, through all the casts that change no value's form.
func Relabelled(e Expr) Expr {
	for {
		call, ok := e.(*Call)
		if !ok || call.fn != relabel {
			return e
		}
		e = call.args[0]
	}
}

// Comparison is a call of =, <>, <, <=, > or >=, or of Same.
type Comparison struct {
	Operator    string
	Left, Right Expr
	// NullsEqual marks Same, whose Operator is =.
	NullsEqual bool
}

// AsComparison takes a comparison apart.
func AsComparison(e Expr) (Comparison, bool) {
	call, ok := e.(*Call)
	switch {
	case ok && call.fn == same:
		return Comparison{"=", call.args[0], call.args[1], true}, true
	case ok && comparisons[call.fn.name] != 0:
		return Comparison{call.fn.name, call.args[0], call.args[1], false}, true
	default:
		return Comparison{}, false
	}
}

// HashKeys returns the operands of an equality in types that are held alike, if there are any such.
func (c Comparison) HashKeys() (left, right Expr, ok bool) {
	a, b := c.Left.Type(), c.Right.Type()
	switch {
	case c.Operator != "=":
		return nil, nil, false
	case a.Class() != types.Integral || haveOneScale(a, b):
		return c.Left, c.Right, true
	case a.Kind == types.LargeInt || b.Kind == types.LargeInt:
		return nil, nil, false
	default:
		numeric := types.Of(types.Numeric)
		return Builder{}.convert(c.Left, numeric), Builder{}.convert(c.Right, numeric), true
	}
}

// CanFail reports whether e might raise an error for some row. It overlooks sums and products that pass 38 digits.
func CanFail(e Expr) bool {
	call, ok := e.(*Call)
	return ok && call.canFail
}

func (e *Call) isTotal() bool {
	return e.fn.total || (e.t.Kind == types.Decimal || e.t.Kind == types.Numeric) && slices.Contains([]string{"+", "-", "*"}, e.fn.name)
}

// NeverNull reports whether e is sure to have a value, given which columns are.
func NeverNull(e Expr, column func(index int) bool) bool {
	switch e := e.(type) {
	case *Column:
		return column(e.Index)
	case *Const:
		return !e.Value.Null
	case *Call:
		sure := func(arg Expr) bool { return NeverNull(arg, column) }
		switch fn := e.fn; {
		case fn == same || slices.Contains(tests[:], fn):
			return true
		case fn == coalesce:
			return slices.ContainsFunc(e.args, sure)
		case comparisons[fn.name] != 0, fn == conjunction, fn == disjunction, fn == negation, fn == relabel,
			(fn.syntax == infix || fn == checkedCast || fn == safeCast) && e.args[0].Type().IsNumber():
			return !slices.ContainsFunc(e.args, func(arg Expr) bool { return !sure(arg) })
		}
	}
	return false
}

// NullRejecting lists columns of which any one, by being NULL, keeps the boolean e from being true.
func NullRejecting(e Expr) []int {
	call, ok := e.(*Call)
	switch {
	case !ok:
	case call.fn == conjunction:
		return inAny(call.args, NullRejecting)
	case call.fn == disjunction:
		return inAll(call.args, NullRejecting)
	case call.fn == tests[IsTrue]:
		return NullRejecting(call.args[0])
	case call.fn == negation:
		if inner, ok := call.args[0].(*Call); ok && inner.fn == tests[IsNull] {
			return nullPropagating(inner.args[0])
		}
	}
	return nullPropagating(e)
}

// nullPropagating lists columns of which any one, by being NULL, makes e NULL.
func nullPropagating(e Expr) []int {
	switch e := e.(type) {
	case *Column:
		return []int{e.Index}
	case *Call:
		switch {
		case e.fn.isStrict() || e.fn == relabel:
			return inAny(e.args, nullPropagating)
		case e.fn == conjunction || e.fn == disjunction || e.fn == coalesce:
			return inAll(e.args, nullPropagating)
		case e.fn == caseForm && len(e.args) == 3 && isNullConst(e.args[2]):
			return append(NullRejecting(e.args[0]), nullPropagating(e.args[1])...)
		}
	}
	return nil
}

func inAny(exprs []Expr, list func(Expr) []int) (columns []int) {
	for _, e := range exprs {
		columns = append(columns, list(e)...)
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

func inAll(exprs []Expr, list func(Expr) []int) []int {
	columns := list(exprs[0])
	for _, e := range exprs[1:] {
		if len(columns) == 0 {
			break
		}
		others := list(e)
		columns = slices.DeleteFunc(columns, func(column int) bool { return !slices.Contains(others, column) })
	}
	return columns
}

// MapBranches is MapArgs that also says which rows evaluate each argument. Unless all
// do, reached returns the conjuncts that hold for them, made of the replaced arguments.
func MapBranches(e Expr, replace func(arg Expr, reached func() []Expr) Expr) Expr {
	call, ok := e.(*Call)
	if !ok {
		return e
	}
	var before []Expr
	return MapArgs(e, func(arg Expr) Expr {
		var reached func() []Expr
		if earlier := before; call.fn.conditional && len(earlier) > 0 {
			reached = func() []Expr { return call.fn.reaching(earlier) }
		}
		before = append(before, replace(arg, reached))
		return before[len(before)-1]
	})
}

// reaching returns what holds for the rows that go on from the given arguments to the next.
func (fn *function) reaching(earlier []Expr) (conjuncts []Expr) {
	for i, arg := range earlier {
		switch {
		case fn == coalesce:
			conjuncts = append(conjuncts, Is(arg, IsNull))
		case fn == conjunction:
			conjuncts = append(conjuncts, Not(Is(arg, IsFalse)))
		case fn == caseForm && i%2 == 0 && i == len(earlier)-1:
			conjuncts = append(conjuncts, Is(arg, IsTrue))
		case fn == disjunction, fn == caseForm && i%2 == 0:
			conjuncts = append(conjuncts, Not(Is(arg, IsTrue)))
		}
	}
	return conjuncts
}
