package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sql/spell"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// functions binds calls in FROM. Their rows go side by side, and their arguments can read what LATERAL can.
func (s scope) functions(n *parse.Functions) (*fromItem, error) {
	s = s.within("functions in FROM")
	if call := fileCall(n); call != nil {
		item, err := s.fileItem(n, call)
		return item, pointAt(call, err)
	}
	calls := splitUnnest(n.Calls)
	expand := &logical.Expand{Input: logical.OneRow(), Ordinality: n.Ordinality}
	add := func(call expr.SetCall) []expr.Expr {
		ids := s.newColumns(call.Columns)
		expand.Calls, expand.Columns = append(expand.Calls, call), append(expand.Columns, ids...)
		return s.readAll(ids)
	}
	var items []selectItem
	hasFields := false
	for _, written := range calls {
		call, value, err := s.tableCall(written)
		if err != nil {
			return nil, pointAt(written.Call, err)
		}
		var values []expr.Expr
		switch {
		case value == nil:
			values = add(call)
		case len(calls) == 1 && !n.Ordinality:
			values = []expr.Expr{value}
		default:
			// A scalar function is a set of one row.
			first, err := s.build.SetFunction("generate_series", []expr.Expr{intConst(1), intConst(1)}, nil, nil)
			if err != nil {
				return nil, err
			}
			values = []expr.Expr{expr.Case([]expr.Expr{expr.Is(add(first)[0], expr.IsNull)}, []expr.Expr{expr.Null(value.Type())}, value)}
		}
		name, _ := s.outputName(written.Call)
		switch {
		case len(call.Names) > 0:
			for i, value := range values {
				items = append(items, selectItem{name: call.Names[i], value: value})
			}
		case values[0].Type().Kind == types.Record:
			fields, err := s.fieldsOf(values[0], written.Call)
			if err != nil {
				return nil, pointAt(written.Call, err)
			}
			items, hasFields = append(items, fields...), true
		case len(calls) == 1:
			items = append(items, selectItem{name: cmp.Or(n.Alias.Text, name), value: values[0]})
		default:
			items = append(items, selectItem{name: name, value: values[0]})
		}
		if len(items) > maxOutputs {
			return nil, tooManyOutputs()
		}
	}
	if n.Ordinality {
		id := s.newColumn(types.Of(types.BigInt), origin{})
		expand.Columns, items = append(expand.Columns, id), append(items, selectItem{name: "ordinality", value: s.columns.Read(id)})
	}
	var node logical.Node = expand
	var ids []logical.ID
	if expand.Calls == nil {
		node, ids = s.computeAnew(expand.Input, valuesOf(items)...)
	} else {
		node, ids = s.compute(node, valuesOf(items))
	}
	source := &source{isScalar: len(items) == 1 && calls[0].Types == nil && !hasFields}
	source.name, _ = s.outputName(calls[0].Call)
	for i, item := range items {
		source.fields = append(source.fields, field{name: item.name, id: ids[i]})
	}
	return s.item(node, source, n.Alias)
}

// splitUnnest makes a call of unnest for each array that one call lists.
func splitUnnest(written []parse.TableCall) (calls []parse.TableCall) {
	for _, w := range written {
		call, ok := w.Call.(*parse.Call)
		if !ok || call.Name != "unnest" || len(call.Args) < 2 || call.Names != nil {
			calls = append(calls, w)
			continue
		}
		for i := range call.Args {
			single := *call
			single.Args, w.Call = call.Args[i:i+1], &single
			calls = append(calls, w)
		}
	}
	return calls
}

// tableCall binds a function that returns rows or, if it returns a value, any other.
func (s scope) tableCall(written parse.TableCall) (call expr.SetCall, value expr.Expr, err error) {
	n, ok := written.Call.(*parse.Call)
	if !ok || !expr.IsSetFunction(n.Name) {
		if value, err = s.key(written.Call); err == nil && written.Types != nil {
			err = sqlerr.New(sqlerr.SyntaxError, `a column definition list is only allowed for functions returning "record"`)
		}
		return call, value, err
	}
	columns, err := definedColumns(written)
	if err != nil {
		return call, nil, err
	} else if columns == nil {
		call, err = s.setFunction(n, nil, nil)
	} else {
		call, err = s.setFunction(n, spell.Names(columns), catalog.TypesOf(columns))
	}
	return call, nil, err
}

// definedColumns returns those of a call's column definition list, or nil.
func definedColumns(written parse.TableCall) (columns []catalog.Column, _ error) {
	if len(written.Types) > maxOutputs {
		return nil, tooManyOutputs()
	}
	for i, name := range written.Columns {
		if slices.ContainsFunc(columns, func(earlier catalog.Column) bool { return earlier.Name == name.Text }) {
			return nil, repeatedColumnError(name)
		}
		t, err := resolveType(written.Types[i])
		if err != nil {
			return nil, err
		}
		columns = append(columns, catalog.Column{Name: name.Text, Type: t})
	}
	return columns, nil
}
