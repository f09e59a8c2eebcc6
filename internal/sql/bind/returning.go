package bind

import (
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// returning binds the list of RETURNING over the scope's names.
func (s scope) returning(written []parse.SelectItem) (*Returning, error) {
	items, err := s.within("RETURNING").selectList(written)
	if err != nil {
		return nil, err
	}
	for i := range items {
		if items[i].value, err = s.textIfUnknown(items[i].value); err != nil {
			return nil, err
		}
	}
	return &Returning{Columns: s.columnsOf(items), Exprs: valuesOf(items)}, nil
}

// columns returns nil if there is no RETURNING.
func (r *Returning) columns() []Column {
	if r == nil {
		return nil
	}
	return r.Columns
}

// positional restates an expression over columns with consecutive IDs as one over a batch that has just those.
func positional(e expr.Expr, first logical.ID) expr.Expr {
	if e == nil || first == 0 {
		return e
	}
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		if column, ok := e.(*expr.Column); ok {
			return &expr.Column{Index: column.Index - first, T: column.T}
		}
		return e
	})
}
