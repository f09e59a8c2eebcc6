package bind

import (
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// DeclaredTypes returns the types that a PREPARE gives its parameters.
func DeclaredTypes(s *parse.Prepare) ([]types.Type, error) {
	declared := make([]types.Type, len(s.Types))
	for i, name := range s.Types {
		if name.Name == "unknown" {
			continue
		}
		t, err := resolveType(name)
		if err != nil {
			return nil, err
		}
		declared[i] = unmodified(t)
	}
	return declared, nil
}

// unmodified drops a length or a precision, which a parameter does not keep.
func unmodified(t types.Type) types.Type {
	switch t.Kind {
	case types.Array:
		return types.ArrayOf(unmodified(t.Element()))
	case types.Decimal:
		return types.Of(types.Numeric)
	default:
		return types.Of(t.Kind)
	}
}

func (b *binder) bindExecute(s *parse.Execute) (Statement, error) {
	statement, arguments, err := b.prepared(s)
	if err != nil {
		return nil, err
	}
	b.params = given(arguments)
	bound, err := b.bind(statement)
	return bound, unplaced(err)
}

func (b *binder) describeExecute(s *parse.Execute) ([]Column, error) {
	// As in PostgreSQL, the statement need not exist until this one runs.
	statement, arguments, err := b.prepared(s)
	if sqlerr.Is(err, sqlerr.InvalidStatementName) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	declared := make([]types.Type, len(arguments))
	for i := range arguments {
		declared[i] = arguments[i].T
	}
	description, err := Describe(statement, b.env, declared)
	return description.Columns, unplaced(err)
}

// prepared returns the statement that an EXECUTE names, and the values of its parameters.
func (b *binder) prepared(s *parse.Execute) (parse.Statement, []expr.Const, error) {
	if b.env.Activity == nil {
		return nil, nil, sqlerr.Unsupported("EXECUTE outside a connection")
	}
	p, err := b.env.Activity.Statement(s.Name.Text)
	if err != nil {
		return nil, nil, err
	}
	switch p.Statement.(type) {
	case *parse.Select, *parse.Insert, *parse.Update, *parse.Delete, *parse.Merge:
	default:
		if !p.FromSQL {
			return nil, nil, sqlerr.Unsupported("EXECUTE of anything but a query or a change of rows")
		}
	}
	if len(s.Args) != len(p.Params) && len(p.Params) > 0 {
		return nil, nil, sqlerr.New(sqlerr.SyntaxError, `wrong number of parameters for prepared statement "%s"`, p.Name).
			WithDetail("Expected %d parameters but got %d.", len(p.Params), len(s.Args))
	}
	b.refusesSubqueries = "EXECUTE parameter"
	defer func() { b.refusesSubqueries = "" }()
	arguments := make([]expr.Const, len(p.Params))
	for i, t := range p.Params {
		if arguments[i].Value, err = b.argument(s.Args[i], i+1, t); err != nil {
			return nil, nil, pointAt(s.Args[i], err)
		}
		arguments[i].T = t
	}
	return p.Statement, arguments, nil
}

func (b *binder) argument(written parse.Expr, number int, t types.Type) (types.Value, error) {
	e, err := b.statementScope().within("EXECUTE parameters").scalar(written)
	if err != nil {
		return types.Null, err
	}
	if !expr.CanCast(e.Type(), t, expr.Assignment) {
		return types.Null, sqlerr.New(sqlerr.DatatypeMismatch, "parameter $%d of type %s cannot be coerced to the expected type %s", number, e.Type().Name(), t.Name()).
			WithHint("You will need to rewrite or cast the expression.")
	}
	if e, err = b.build.Cast(e, t, expr.Assignment); err != nil {
		return types.Null, err
	}
	// A lookup that gave up would be bound again, and so would draw another value.
	b.env.Scans = b.env.Scans || expr.IsVolatile(e)
	return b.params.evaluate(e)
}
