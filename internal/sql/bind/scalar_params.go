package bind

import (
	"cmp"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// parameters are a statement's $1, $2 and so on: constants when it is to run,
// and otherwise placeholders that take a type from their first use.
type parameters struct {
	describing bool
	values     []expr.Const
	// placeholders has nil for a parameter that is neither declared nor used.
	placeholders []*expr.Param
	// columns stand for them in a plan that is to be reused.
	columns []logical.ID
}

func inferring(declared []types.Type) parameters {
	p := parameters{describing: true, placeholders: make([]*expr.Param, len(declared))}
	for i, t := range declared {
		if t.Kind != types.Unknown {
			p.placeholders[i] = &expr.Param{Number: i + 1, T: t}
		}
	}
	return p
}

func given(values []expr.Const) parameters { return parameters{values: values} }

func (p *parameters) get(number int) (expr.Expr, error) {
	if !p.describing {
		if number > len(p.values) {
			return nil, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", number)
		}
		value := p.values[number-1]
		return &value, nil
	}
	for len(p.placeholders) < number {
		p.placeholders = append(p.placeholders, nil)
	}
	if p.placeholders[number-1] == nil {
		p.placeholders[number-1] = &expr.Param{Number: number}
	}
	return p.placeholders[number-1], nil
}

// inferred returns each parameter's type, which is text if no use has decided it.
func (p *parameters) inferred() ([]types.Type, error) {
	inferred := make([]types.Type, len(p.placeholders))
	for i, placeholder := range p.placeholders {
		if placeholder == nil {
			return nil, sqlerr.New(sqlerr.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
		}
		inferred[i] = cmp.Or(placeholder.T, types.Of(types.Text))
	}
	return inferred, nil
}

// evaluate computes an expression that reads no column. While describing, which runs nothing, it yields NULL.
func (p *parameters) evaluate(e expr.Expr) (types.Value, error) {
	if p.describing {
		return types.Null, nil
	}
	return expr.Evaluate(e)
}

// positional is the function of that name, but gives a column that stands for $n the position -n.
func (p *parameters) positional(e expr.Expr, first logical.ID) expr.Expr {
	if e == nil || p.columns == nil {
		return positional(e, first)
	}
	return expr.Rewrite(e, func(part expr.Expr) expr.Expr {
		switch column, isColumn := part.(*expr.Column); {
		case !isColumn:
			return part
		case column.Index < len(p.columns): // They are the statement's first.
			return &expr.Column{Index: -column.Index - 1, T: column.T}
		default:
			return &expr.Column{Index: column.Index - first, T: column.T}
		}
	})
}

func (p *parameters) allPositional(exprs []expr.Expr, first logical.ID) []expr.Expr {
	return expr.MapAll(exprs, func(e expr.Expr) expr.Expr { return p.positional(e, first) })
}

func (b *binder) param(number int) (expr.Expr, error) {
	if number <= len(b.params.columns) {
		return b.columns.Read(b.params.columns[number-1]), nil
	}
	e, err := b.params.get(number)
	if given, ok := e.(*expr.Const); ok {
		return b.build.Resolved(*given)
	}
	return e, err
}
