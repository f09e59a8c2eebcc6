package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// mapping binds a load's expressions over its fields. A field that goes to no column is loose: it has no type,
// and each use reads its text as whatever is wanted there, as with a quoted literal.
type mapping struct {
	*binder
	// names are in lower case.
	names map[string]mapped
	// uses are those of loose fields in the expression being bound, and forced has the types that some must take.
	uses   []looseUse
	forced map[*parse.ColumnRef]types.Type
}

type mapped struct {
	value   expr.Expr
	isLoose bool
}

// looseUse has a placeholder, which takes the type of its first cast.
type looseUse struct {
	at          *parse.ColumnRef
	placeholder *expr.Param
}

func (b *binder) newMapping() *mapping { return &mapping{binder: b, names: map[string]mapped{}} }

func (m *mapping) has(name string) bool { return m.names[strings.ToLower(name)].value != nil }

func (m *mapping) define(name string, value expr.Expr, isLoose bool) {
	m.names[strings.ToLower(name)] = mapped{value, isLoose}
}

func (m *mapping) field(n *parse.ColumnRef) (expr.Expr, error) {
	named := m.names[strings.ToLower(n.Column)]
	if named.value == nil || len(n.Table) > 0 {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, `the load has no field or column "%s"`, strings.Join(slices.Concat(n.Table, []string{n.Column}), ".")).
			WithHint("Name the input's fields in the option columns.")
	}
	if !named.isLoose {
		return named.value, nil
	}
	placeholder := &expr.Param{Number: len(m.uses) + 1, T: m.forced[n]}
	m.uses = append(m.uses, looseUse{n, placeholder})
	return placeholder, nil
}

// settleOperands makes numbers of two loose fields in arithmetic, where nothing else would choose.
func (m *mapping) settleOperands(operator string, operands ...expr.Expr) {
	isTyped := func(e expr.Expr) bool {
		_, isLoose := e.(*expr.Param)
		return !isLoose || e.Type().Kind != types.Unknown
	}
	if len(operator) == 1 && strings.Contains("+-*/%", operator) && !slices.ContainsFunc(operands, isTyped) {
		for _, operand := range operands {
			operand.(*expr.Param).T = types.Of(types.Numeric)
		}
	}
}

func (m *mapping) value(node parse.Expr) (expr.Expr, error) {
	return m.bindLoose(func(s scope) (expr.Expr, error) { return s.scalar(node) })
}

// condition returns nil for nil.
func (m *mapping) condition(node parse.Expr, construct string) (expr.Expr, error) {
	if node == nil {
		return nil, nil
	}
	return m.bindLoose(func(s scope) (expr.Expr, error) { return s.condition(node, construct) })
}

// bindLoose takes a loose field beside an integer for any number, if that binds too: g/1000 must read 1.5 and 5000000000.
func (m *mapping) bindLoose(bind func(scope) (expr.Expr, error)) (expr.Expr, error) {
	inner := &binder{env: m.env, build: m.build, mapping: m, refusesSubqueries: "a load"}
	attempt := func(forced map[*parse.ColumnRef]types.Type) (expr.Expr, error) {
		m.uses, m.forced = nil, forced
		e, err := bind(inner.statementScope().within("a load"))
		if err != nil {
			return nil, err
		}
		return m.readLoose(e)
	}
	narrow, err := attempt(nil)
	integers := slices.DeleteFunc(m.uses, func(use looseUse) bool { return !use.placeholder.T.IsInteger() })
	if err != nil || len(integers) == 0 {
		return narrow, err
	}
	for _, wider := range []types.Kind{types.Numeric, types.BigInt} {
		forced := map[*parse.ColumnRef]types.Type{}
		for _, use := range integers {
			forced[use.at] = types.Of(wider)
		}
		if wide, err := attempt(forced); err == nil {
			return wide, nil
		}
	}
	return narrow, nil
}

// readLoose puts the fields in the placeholders' stead.
func (m *mapping) readLoose(e expr.Expr) (_ expr.Expr, failure error) {
	e = expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		placeholder, isLoose := e.(*expr.Param)
		if !isLoose {
			return e
		}
		text := m.names[strings.ToLower(m.uses[placeholder.Number-1].at.Column)].value
		value, err := m.read(text, cmp.Or(placeholder.T, text.Type()))
		if failure = cmp.Or(failure, err); err != nil {
			return e
		}
		return value
	})
	return e, failure
}

// read converts text to a type. As in a field, empty text is NULL unless the type is textual.
func (m *mapping) read(text expr.Expr, to types.Type) (expr.Expr, error) {
	if !to.IsText() {
		empty, err := m.build.Operator("=", text, &expr.Const{Value: types.TextValue("")})
		if err != nil {
			return nil, err
		}
		text = expr.Case([]expr.Expr{empty}, []expr.Expr{expr.Null(text.Type())}, text)
	}
	return m.build.Cast(text, to, expr.Explicit)
}
