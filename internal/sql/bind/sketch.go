package bind

import (
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// stateType resolves AGG_STATE<f(types)>.
func stateType(name parse.TypeName) (types.Type, error) {
	var args []expr.Expr
	for _, arg := range name.State.Args {
		t, err := resolveType(arg)
		if err != nil {
			return t, err
		}
		args = append(args, &expr.Column{T: t})
	}
	t, _, err := expr.Builder{}.StateType(expr.AggregateFunc(name.State.Func), args)
	if err != nil {
		return t, pointAt(name, err)
	}
	return t, nil
}

// mergingOf returns the aggregation that unites the values of a sketch's type.
func mergingOf(t types.Type) catalog.Aggregation {
	switch t.Kind {
	case types.Bitmap:
		return catalog.BitmapUnion
	case types.HLL:
		return catalog.HLLUnion
	default:
		return catalog.Generic
	}
}

// withEmptyDefault gives a column that unites bitmaps or HLLs the default that it has in Doris, unless it states one.
func withEmptyDefault(def parse.ColumnDef, column catalog.Column) parse.ColumnDef {
	if kind := column.Type.Kind; def.Default == nil && kind == column.Aggregation.United() && (kind == types.Bitmap || kind == types.HLL) {
		empty := kind.String() + "_empty"
		def.Default, def.DefaultSQL = &parse.Call{Pos: def.Type.Pos, Name: empty}, empty+"()"
	}
	return def
}

// intersectCount binds intersect_count(bitmap, column, values…) as the intersection of a filtered union for each value.
func (s scope) intersectCount(n *parse.Call) (expr.Expr, error) {
	if len(n.Args) < 3 || n.Names != nil {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "%s takes a bitmap, a column and one or more of its values", n.Name)
	}
	counted := &parse.Call{Pos: n.Pos, Name: "bitmap_and_count"}
	for _, value := range n.Args[2:] {
		union := *n
		union.Name, union.Args = string(expr.BitmapUnion), n.Args[:1]
		if union.Filter = (&parse.Binary{Pos: n.Pos, Op: "=", Left: n.Args[1], Right: value}); n.Filter != nil {
			union.Filter = &parse.Logical{Pos: n.Pos, And: true, Operands: []parse.Expr{n.Filter, union.Filter}}
		}
		counted.Args = append(counted.Args, &union)
	}
	if len(counted.Args) == 1 {
		counted.Name = "bitmap_count"
	}
	return s.call(counted)
}

// sketchColumn adds the union of bitmaps, HLLs or states from which a call's value follows.
func (d *viewDraft) sketchColumn(call *parse.Call, name string) error {
	unkept := fmt.Errorf("%s cannot be kept up row by row", sqlOf(call))
	bound, written := expr.Aggregate{Func: expr.AggregateFunc(call.Name), Distinct: call.Distinct}, []string{}
	for _, arg := range call.Args {
		_, e, err := d.source(sqlOf(arg))
		if err != nil {
			return err
		}
		bound.Args, written = append(bound.Args, e), append(written, sqlOf(arg))
	}
	bound, err := d.build.Aggregate(bound)
	if err != nil || call.OrderBy != nil {
		return unkept
	}
	// No write may fail for a view that only counts.
	if _, ok := bound.OverSketches(); !ok || bound.Func == expr.Count && bound.Args[0].Type().Kind == types.LargeInt {
		return unkept
	}
	sql := strings.Join(written, ", ")
	if _, maker := bound.SketchForm(); maker != "" {
		sql = maker + "(" + sql + ")"
	}
	text, e, err := d.source(filteredSQL(sql, call))
	if err != nil {
		return err
	}
	aggregation := mergingOf(e.Type())
	column, isColumn := e.(*expr.Column)
	combinesAlike := isColumn && d.table.Columns[column.Index].Aggregation == aggregation
	// A key comes again with each of its writes, which only a state would notice.
	if d.table.Model == catalog.Aggregate && !combinesAlike && (aggregation == catalog.Generic || !d.readsOnlyKeys(e)) {
		return combinesOtherwise(call)
	}
	d.add(name, text, e, e.Type(), aggregation)
	return nil
}
