package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// mapping binds a load's expressions over its fields. A field that goes to no column is loose: it has no type,
// and each use reads its text as whatever is wanted there, as with a quoted literal.
type mapping struct {
	*binder
	table *catalog.Table
	// isLenient makes NULL of text that is no value of the type it is read as.
	isLenient bool
	// names are by their key.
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

func (b *binder) newMapping(table *catalog.Table, isLenient bool) *mapping {
	return &mapping{binder: b, table: table, isLenient: isLenient, names: map[string]mapped{}}
}

// key is the same for a name in any letter case, unless that alone tells two of the table's columns apart.
func (m *mapping) key(name string) string {
	if position := catalog.FindColumn(m.table.Columns, name); position >= 0 {
		return m.table.Columns[position].Name
	}
	return strings.ToLower(name)
}

func (m *mapping) has(name string) bool { return m.names[m.key(name)].value != nil }

func (m *mapping) define(name string, value expr.Expr, isLoose bool) {
	m.names[m.key(name)] = mapped{value, isLoose}
}

func (m *mapping) field(n *parse.ColumnRef) (expr.Expr, error) {
	named := m.names[m.key(n.Column)]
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

// looseText returns nil unless a node is a loose field. A cast reads that in its own type, which bindLoose must not widen.
func (m *mapping) looseText(node parse.Expr) expr.Expr {
	if n, isName := node.(*parse.ColumnRef); isName && m != nil && len(n.Table) == 0 {
		if named := m.names[m.key(n.Column)]; named.isLoose {
			return named.value
		}
	}
	return nil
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

// valueFor is value for a column of some type. That of a state says how to read the loose arguments of its f_state.
func (m *mapping) valueFor(t types.Type, node parse.Expr) (expr.Expr, error) {
	call, isCall := node.(*parse.Call)
	if !isCall || t.Kind != types.AggState || !expr.AggregateFunc(call.Name).MakesState(t) || call.Names != nil || checkPlainCall(call) != nil {
		return m.value(node)
	}
	args, wanted := make([]expr.Expr, len(call.Args)), t.Signature.Types()
	for i, arg := range call.Args {
		var err error
		if text := m.looseText(arg); text != nil && i < len(wanted) {
			args[i], err = m.read(text, wanted[i])
		} else {
			args[i], err = m.value(arg)
		}
		if err != nil {
			return nil, err
		}
	}
	return m.build.Function(call.Name, args...)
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
		text := m.names[m.key(m.uses[placeholder.Number-1].at.Column)].value
		value, err := m.read(text, cmp.Or(placeholder.T, text.Type()))
		if failure = cmp.Or(failure, err); err != nil {
			return e
		}
		return value
	})
	return e, failure
}

// read converts text to a type. As in a field, empty text is NULL unless the type is textual, and an array may be JSON.
func (m *mapping) read(text expr.Expr, to types.Type) (expr.Expr, error) {
	if to.Kind == types.Array {
		text = m.build.ArrayInput(text, to)
	}
	if !to.IsText() {
		if m.isLenient {
			text = expr.Case([]expr.Expr{m.build.IsInput(text, to)}, []expr.Expr{text}, expr.Null(text.Type()))
		}
		empty, err := m.build.Operator("=", text, &expr.Const{Value: types.TextValue("")})
		if err != nil {
			return nil, err
		}
		text = expr.Case([]expr.Expr{empty}, []expr.Expr{expr.Null(text.Type())}, text)
	}
	return m.build.Cast(text, to, expr.Explicit)
}
