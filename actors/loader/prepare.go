package loader

import (
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/change"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

// preparer has the scratch space for turning pieces into runs, one at a time.
type preparer struct {
	Order
	validator *change.Validator
	parser    format.Parser
	row       *expr.Program
	router    *rowset.Router
}

func (w *preparer) prepare(p *piece, turn uint64) {
	if p.err == nil && p.batch == nil {
		p.batch, p.err = w.parse(p.block)
	}
	if p.err == nil && p.batch.Len > 0 {
		p.rows = p.batch.Len
		p.runs, p.err = w.route(p.batch, turn)
	}
}

func (w *preparer) route(rows *vector.Batch, turn uint64) (runs []rowset.Run, err error) {
	if len(w.Generate) > 0 {
		if rows, err = w.Sequences.Fill(w.Table, rows, w.Generate); err != nil {
			return nil, err
		}
	}
	if err := w.validator.Validate(rows); err != nil {
		return nil, err
	}
	if w.router == nil {
		w.router = rowset.NewRouter(w.Table, w.MustBeNew)
	}
	return w.router.Route(rows, turn)
}

func (w *preparer) parse(block format.Block) (*vector.Batch, error) {
	spec := w.Copy
	if w.parser == nil {
		w.parser, w.row = format.NewParser(spec.Table.Name, spec.Fields, spec.Options), expr.Compile(spec.Row)
	}
	fields, err := w.parser.Parse(block)
	if err != nil || fields.Len == 0 {
		return &vector.Batch{}, err
	}
	computed, err := w.row.Eval(fields.Batch)
	if err != nil {
		return nil, err
	}
	// A field is already ours to keep, but a default lives in the program's scratch space.
	rows := vector.NewBatch(computed.Types())
	for i, e := range spec.Row {
		if field, isField := e.(*expr.Column); isField {
			rows.Columns[i] = fields.Columns[field.Index]
		} else {
			rows.Columns[i].AppendRange(computed.Columns[i], 0, fields.Len)
		}
	}
	rows.Len = fields.Len
	return rows, nil
}
