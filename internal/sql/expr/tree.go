package expr

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/types"
)

// Call applies an operator, a function, a cast or a conditional form to arguments.
type Call struct {
	fn   *function
	args []Expr
	t    types.Type
	// set holds the constants of an IN test, ascending and without repeats.
	set   []types.Value
	clock types.Clock
	// session is for bodies that ask the host for the time or for chance.
	session Session `pack:"-"`
	hash    uint64
	size    int
	// volatile is set if the call or one beneath it is.
	volatile bool
	// long is set if the value may be that of a longLiteral.
	long bool
	// canFail is set if the call or one beneath it is not total.
	canFail bool
	// columns has the first that the call reads, up to a nil. moreColumns is set if there are others.
	moreColumns bool
	columns     [2]*Column
}

// Type implements Expr.
func (e *Call) Type() types.Type { return e.t }

// Param stands for a parameter in a statement that is only described, and is
// never evaluated. The first cast of an Unknown Param decides its type, which
// is the one change that an expression ever undergoes.
type Param struct {
	Number int
	T      types.Type
}

// Type implements Expr.
func (e *Param) Type() types.Type { return e.T }

var (
	boolType = types.Of(types.Bool)
	textType = types.Of(types.Text)
	// bpchar is CHAR without a length, which holds its padding.
	bpchar = types.Of(types.Char)
)

// Null returns the NULL of a type.
func Null(t types.Type) *Const { return &Const{Value: types.Null, T: t} }

// Bool returns TRUE or FALSE.
func Bool(b bool) *Const { return &Const{Value: types.BoolValue(b), T: boolType} }

func isConst(e Expr) bool {
	_, ok := e.(*Const)
	return ok
}

func isNullConst(e Expr) bool {
	c, ok := e.(*Const)
	return ok && c.Value.Null
}

// Builder makes the expressions whose meaning may depend on the statement that they are in.
type Builder struct {
	// Clock has the start of the transaction.
	Clock          types.Clock
	StatementBegan time.Time
	// Written, unless nil, reads literals in place of Clock, as those of a view were meant when it was created.
	Written *types.Clock
	// Session is nil outside a statement.
	Session Session
	// Unsteady, unless nil, is set once an expression depends on the time, chance, the connection or the catalog, even if it has been folded.
	Unsteady *bool
	// Parameters is how many of the first columns stand for a statement's parameters, and so are typed as constants are.
	Parameters int
	// TypeNamed, which may be nil, reads SQL that declares a type.
	TypeNamed func(name string) (types.Type, error)
}

// Session is what functions can ask of the connection. Any thread may use it.
type Session interface {
	Controls
	Catalogs() Catalogs
	User() string
	SessionUser() string
	Database() string
	// Schemas returns those of the search path that exist.
	Schemas() []string
	// Setting returns a variable's value as SHOW does.
	Setting(name string) (string, error)
	// Now, Random and Sleep are the host's.
	Now() time.Time
	Random() uint64
	Sleep(time.Duration)
	Sequences
}

func (b Builder) call(fn *function, t types.Type, args ...Expr) Expr {
	return Call{fn: fn, t: t, clock: b.Clock, session: b.Session}.with(args)
}

// newCall is for a body that reads no clock.
func newCall(fn *function, t types.Type, args ...Expr) Expr {
	return Call{fn: fn, t: t}.with(args)
}

// with returns the call with other arguments, or its value if that is known
// already. A call that fails stays a call, to fail only if a row reaches it.
func (e Call) with(args []Expr) Expr {
	e.args, e.size, e.hash = args, 1, mix(uint64(e.t.Kind), hashText(e.fn.name))
	e.volatile = e.fn.volatile || slices.ContainsFunc(args, IsVolatile)
	e.long = e.fn == longLiteral || e.passesLongLiteral()
	e.canFail = !e.isTotal() || slices.ContainsFunc(args, CanFail)
	e.columns, e.moreColumns = [2]*Column{}, false
	constant := !e.volatile
	for _, arg := range args {
		if e.fn.isStrict() && isNullConst(arg) {
			return Null(e.t)
		}
		constant = constant && isConst(arg)
		e.noteColumns(arg)
		e.size += Size(arg)
		e.hash = mix(e.hash, hashOf(arg))
	}
	for _, value := range e.set {
		e.hash = mix(e.hash, hashValue(value))
	}
	if constant {
		if value, err := fold(&e); err == nil {
			return &Const{Value: value, T: e.t}
		}
	}
	return &e
}

func (e *Call) noteColumns(arg Expr) {
	switch arg := arg.(type) {
	case *Column:
		for i, known := range e.columns {
			if known == nil {
				e.columns[i] = arg
			}
			if e.columns[i].Index == arg.Index {
				return
			}
		}
		e.moreColumns = true
	case *Call:
		e.moreColumns = e.moreColumns || arg.moreColumns
		for _, column := range arg.columns {
			if column != nil {
				e.noteColumns(column)
			}
		}
	}
}

// ReadsAny reports whether e reads a column that passes a test. It may test one many times.
func ReadsAny(e Expr, test func(index int) bool) bool {
	switch e := e.(type) {
	case *Column:
		return test(e.Index)
	case *Call:
		if e.moreColumns {
			return slices.ContainsFunc(e.args, func(arg Expr) bool { return ReadsAny(arg, test) })
		}
		return slices.ContainsFunc(e.columns[:], func(column *Column) bool { return column != nil && test(column.Index) })
	default:
		return false
	}
}

// IsVolatile reports whether e may have another value each time, as random() does.
func IsVolatile(e Expr) bool {
	call, ok := e.(*Call)
	return ok && call.volatile
}

// Size returns the number of nodes that Walk visits. Forms such as BETWEEN
// repeat an operand, so it can be exponential in the length of the SQL.
func Size(e Expr) int {
	if call, ok := e.(*Call); ok {
		return call.size
	}
	return 1
}

// Walk visits e and then everything beneath it.
func Walk(e Expr, visit func(Expr)) {
	visit(e)
	if call, ok := e.(*Call); ok {
		for _, arg := range call.args {
			Walk(arg, visit)
		}
	}
}

// FirstColumn returns the first column that e reads, or nil if it reads none.
func FirstColumn(e Expr) *Column {
	first, _ := soleColumn(e)
	return first
}

// soleColumn is FirstColumn that also reports whether e reads no other.
func soleColumn(e Expr) (first *Column, sole bool) {
	if call, ok := e.(*Call); ok {
		return call.columns[0], call.columns[1] == nil
	}
	first, _ = e.(*Column)
	return first, true
}

// Rewrite passes every node through replace, from the leaves up. A replacement keeps the node's type.
func Rewrite(e Expr, replace func(Expr) Expr) Expr {
	return replace(MapArgs(e, func(arg Expr) Expr { return Rewrite(arg, replace) }))
}

// MapArgs passes the direct arguments of e, if it has any, through replace.
func MapArgs(e Expr, replace func(Expr) Expr) Expr {
	call, ok := e.(*Call)
	if !ok {
		return e
	}
	var args []Expr
	for i, arg := range call.args {
		if replaced := replace(arg); replaced != arg {
			if args == nil {
				args = slices.Clone(call.args)
			}
			args[i] = replaced
		}
	}
	if args == nil {
		return e
	}
	return call.with(args)
}

// Equal reports whether a and b are the same computation.
func Equal(a, b Expr) bool {
	if a == b {
		return true
	}
	switch a := a.(type) {
	case *Column:
		b, ok := b.(*Column)
		return ok && *a == *b
	case *Const:
		b, ok := b.(*Const)
		return ok && a.T == b.T && identical(a.Value, b.Value)
	case *Call:
		b, ok := b.(*Call)
		return ok && !a.volatile && a.hash == b.hash && a.fn == b.fn && a.t == b.t &&
			slices.EqualFunc(a.set, b.set, identical) && slices.EqualFunc(a.args, b.args, Equal)
	default:
		return false
	}
}

// identical differs from == in that NaN is itself and -0 is not 0.
func identical(a, b types.Value) bool {
	sameFloat := math.Float64bits(a.Float) == math.Float64bits(b.Float)
	a.Float, b.Float = 0, 0
	return sameFloat && a == b
}

func hashOf(e Expr) uint64 {
	switch e := e.(type) {
	case *Column:
		return mix(1, uint64(e.Index))
	case *Const:
		return hashValue(e.Value)
	case *Param:
		return mix(2, uint64(e.Number))
	default:
		return e.(*Call).hash
	}
}

func hashValue(v types.Value) uint64 {
	return mix(mix(mix(hashText(v.Text), v.Int.Low), uint64(v.Int.High)), math.Float64bits(v.Float))
}

func hashText(text string) uint64 {
	hash := uint64(3)
	for i := range len(text) {
		hash = mix(hash, uint64(text[i]))
	}
	return hash
}

func mix(hash, word uint64) uint64 {
	return (bits.RotateLeft64(hash*0x9e3779b97f4a7c15, 31) ^ word) * 0xbf58476d1ce4e5b9
}

// List is a sequence of expressions that finds one in constant time. The zero List is empty.
type List struct {
	Exprs []Expr
	// firsts has the first position of each expression, under its hash or else the next that was free.
	firsts map[uint64]int
	// volatiles has those of the calls that equal only themselves, which would share a hash by the thousand.
	volatiles map[Expr]int
}

// slot returns the key that firsts has, or would have, for e.
func (l *List) slot(e Expr) (key uint64, position int, found bool) {
	for key = hashOf(e); ; key++ {
		if position, found = l.firsts[key]; !found || Equal(l.Exprs[position], e) {
			return key, position, found
		}
	}
}

// Append adds e, even if an equal one is there, and returns its position.
func (l *List) Append(e Expr) int {
	if IsVolatile(e) {
		if l.volatiles == nil {
			l.volatiles = map[Expr]int{}
		}
		if _, found := l.volatiles[e]; !found {
			l.volatiles[e] = len(l.Exprs)
		}
	} else if key, _, found := l.slot(e); !found {
		if l.firsts == nil {
			l.firsts = map[uint64]int{}
		}
		l.firsts[key] = len(l.Exprs)
	}
	l.Exprs = append(l.Exprs, e)
	return len(l.Exprs) - 1
}

// Find returns the first position of an expression equal to e.
func (l *List) Find(e Expr) (position int, found bool) {
	if IsVolatile(e) {
		position, found = l.volatiles[e]
	} else {
		_, position, found = l.slot(e)
	}
	return position, found
}

// Intern returns the position of e, which it appends if need be.
func (l *List) Intern(e Expr) int {
	if position, ok := l.Find(e); ok {
		return position
	}
	return l.Append(e)
}

// truncate is for a list without repeats. It removes the latest first, which no other's search passes.
func (l *List) truncate(length int) {
	for _, e := range slices.Backward(l.Exprs[length:]) {
		if IsVolatile(e) {
			delete(l.volatiles, e)
		} else {
			key, _, _ := l.slot(e)
			delete(l.firsts, key)
		}
	}
	l.Exprs = l.Exprs[:length]
}
