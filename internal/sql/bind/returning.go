package bind

import "github.com/troupe-db/troupe/internal/sql/parse"

// bindReturning returns nil for no items. Its expressions read all of Table.Columns.
func (b *binder) bindReturning(items []parse.SelectItem, row *source) (*Returning, error) {
	if items == nil {
		return nil, nil
	}
	s := &selection{scope: scope{binder: b, from: row, clause: "RETURNING"}}
	list, err := s.selectList(items)
	if err != nil {
		return nil, err
	}
	if err := s.settleOutputs(list, nil); err != nil {
		return nil, err
	}
	return &Returning{Columns: s.columns, Exprs: s.outputs.Exprs}, nil
}

// columns returns nil if there is no RETURNING.
func (r *Returning) columns() []Column {
	if r == nil {
		return nil
	}
	return r.Columns
}
