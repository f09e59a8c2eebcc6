package expr

import (
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// truncatingArrayCast is the explicit cast to an array of VARCHAR(n) or CHAR(n), and arrayCast any other.
var arrayCast, truncatingArrayCast = &function{name: castName}, &function{name: castName}

// The bodies are set here because they refer back to all casts.
func init() { arrayCast.body, truncatingArrayCast.body = castElements(false), castElements(true) }

// truncateElements is Cast, when explicit, to an array type that has a Length.
func (b Builder) truncateElements(e Expr, to types.Type) (_ Expr, err error) {
	if e.Type().Kind != types.Array {
		if e, err = b.Cast(e, types.ArrayOf(textType), Explicit); err != nil {
			return nil, err
		}
	}
	return b.call(truncatingArrayCast, to, e), nil
}

// elementProgram evaluates an expression over arrays' elements, which are its batch's last column.
type elementProgram struct {
	program *Program
	in      *vector.Batch
}

func (p *elementProgram) compile(e Expr, columns ...types.Type) {
	p.program, p.in = Compile([]Expr{e}), vector.NewBatch(columns)
}

// feed adds as many elements as the batch has room for, and returns how many.
func (p *elementProgram) feed(a *types.ArrayView, from int) int {
	column, count := p.in.Columns[len(p.in.Columns)-1], min(a.Len()-from, vector.BatchRows-p.in.Len)
	for i := range count {
		column.Append(a.Value(column.Type, from+i))
	}
	p.in.Len += count
	return count
}

// flush empties the batch, and visits the result for each of its rows.
func (p *elementProgram) flush(visit func(results *vector.Vector, i int)) error {
	defer p.in.Reset()
	out, err := p.program.Eval(p.in)
	for i := 0; err == nil && i < out.Len; i++ {
		visit(out.Columns[0], i)
	}
	return err
}

func castElements(truncating bool) func(*step) error {
	return func(s *step) (err error) {
		from, to := s.args[0].Type.AsArray().Element(), s.call.t.Element()
		state := kept[struct {
			elementProgram
			builder types.ArrayBuilder
		}](s)
		if state.program == nil {
			b := Builder{Clock: s.call.clock}
			cast := b.convert(&Column{T: from}, to)
			if truncating {
				if cast, err = b.Cast(&Column{T: from}, to, Explicit); err != nil {
					return err
				}
			}
			state.compile(cast, from)
		}
		add := func(results *vector.Vector, i int) { state.builder.Add(to, Borrow(results, i)) }
		return s.eachText(func(dst []byte, row int32) ([]byte, error) {
			a := s.args[0].arrayAt(row)
			state.builder.Reset()
			for done := 0; done < a.Len() && state.builder.Err() == nil; {
				done += state.feed(&a, done)
				if err := state.flush(add); err != nil {
					return nil, err
				}
			}
			return state.builder.AppendShaped(dst, a.Dims())
		})
	}
}
