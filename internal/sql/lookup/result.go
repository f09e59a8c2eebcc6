package lookup

import (
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// programs are compiled when they are first needed.
type programs struct {
	selector *expr.Filter
	computer *expr.Program
}

// Result returns the query's rows, unless it gives up. It takes the values of Columns for so many rows, one row after another.
func (p *Plan) Result(values []types.Value, rows int, arguments []expr.Const) (result *vector.Batch, ok bool) {
	skipped, offsetOK := rowCount(p.offset, arguments, 0)
	most, countOK := rowCount(p.count, arguments, math.MaxInt64)
	textBytes := 0
	for i := range values {
		textBytes += len(values[i].Text)
	}
	for _, param := range p.passed {
		textBytes += rows * len(arguments[param.Number-1].Value.Text)
	}
	if !offsetOK || !countOK || textBytes > MaxBytes {
		return nil, false
	}
	if skipped >= int64(rows) || most == 0 {
		return vector.NewBatch(p.Types()), true
	}
	in := p.input(values, rows, arguments)
	isPlain := !slices.ContainsFunc(p.outputs, func(e expr.Expr) bool { _, isColumn := e.(*expr.Column); return !isColumn })
	if isPlain && p.filter == nil && skipped == 0 && most >= int64(rows) && (rows == 1 || p.order == nil) {
		result = &vector.Batch{Columns: make([]*vector.Vector, p.width), Len: rows}
		for i := range result.Columns {
			result.Columns[i] = in.Columns[p.outputs[i].(*expr.Column).Index]
		}
		return result, isSmall(result)
	}
	defer p.free(in)
	out, ok := p.compute(in)
	if !ok || !isSmall(out) {
		return nil, false
	}
	kept := p.sorted(out)
	kept = kept[min(skipped, int64(len(kept))):]
	result = vector.NewBatch(p.Types())
	result.AppendRows(out, kept[:min(most, int64(len(kept)))])
	return result, true
}

// rowCount returns the value of a LIMIT or an OFFSET. It gives up on a negative one.
func rowCount(e expr.Expr, arguments []expr.Const, none int64) (_ int64, ok bool) {
	if e == nil {
		return none, true
	}
	v, ok := valueOf(e, arguments)
	if v.Null {
		return none, ok
	}
	return v.Int.Int64(), v.Int.Sign() >= 0
}

// isSmall counts a column as often as the result has it, and CHAR(n) with its padding.
func isSmall(b *vector.Batch) bool {
	size := 0
	for _, v := range b.Columns {
		if size += len(v.Bytes); v.Type.Kind == types.Char {
			size += b.Len * int(v.Type.Length)
		}
	}
	return size <= MaxBytes
}

// input returns the batch that the expressions read. Its vectors share a few allocations, which would otherwise be much of a lookup's cost.
func (p *Plan) input(values []types.Value, rows int, arguments []expr.Const) *vector.Batch {
	width := len(p.Columns) + len(p.passed)
	in := &vector.Batch{Columns: make([]*vector.Vector, width), Len: rows}
	vectors, ints := make([]vector.Vector, width), make([]int64, width*rows)
	for i := range vectors {
		v := &vectors[i]
		if in.Columns[i] = v; i < len(p.Columns) {
			v.Type = p.Table.Columns[p.Columns[i]].Type
		} else {
			v.Type = p.passed[i-len(p.Columns)].T
		}
		if v.Type.Class() == types.Integral {
			v.Ints = ints[i*rows : i*rows : (i+1)*rows]
		}
		for row := range rows {
			if i < len(p.Columns) {
				v.Append(values[row*len(p.Columns)+i])
			} else {
				v.Append(arguments[p.passed[i-len(p.Columns)].Number-1].Value)
			}
		}
	}
	return in
}

// compute returns the outputs, in a batch whose Sel has the rows that pass the filter.
func (p *Plan) compute(in *vector.Batch) (out *vector.Batch, ok bool) {
	if p.computer == nil {
		if p.computer = expr.CompileBrief(p.outputs); p.filter != nil {
			p.selector = expr.CompileBriefFilter(p.filter)
		}
	}
	if p.selector != nil {
		sel, err := p.selector.Select(in)
		if err != nil {
			return nil, false
		} else if len(sel) == 0 {
			return vector.NewBatch(expr.Types(p.outputs)), true
		} else if len(sel) < in.Len {
			in.Sel = sel
		}
	}
	out, err := p.computer.Eval(in)
	return out, err == nil
}

// free leaves the programs, which may be kept for long, with no row's text.
func (p *Plan) free(in *vector.Batch) {
	for _, v := range in.Columns {
		*v = vector.Vector{}
	}
	if p.computer.Free(); p.selector != nil {
		p.selector.Free()
	}
}

// sorted returns the rows that count, in the query's order.
func (p *Plan) sorted(out *vector.Batch) []int32 {
	rows := slices.Clone(out.Sel)
	for row := 0; out.Sel == nil && row < out.Len; row++ {
		rows = append(rows, int32(row))
	}
	slices.SortStableFunc(rows, func(i, j int32) int {
		for _, key := range p.order {
			v := out.Columns[key.Column]
			a, b := expr.Borrow(v, int(i)), expr.Borrow(v, int(j))
			if a.Null != b.Null {
				if a.Null == key.NullsFirst {
					return -1
				}
				return 1
			}
			if order := types.Compare(v.Type, a, b); order != 0 && !a.Null {
				if key.Descending {
					return -order
				}
				return order
			}
		}
		return 0
	})
	return rows
}
