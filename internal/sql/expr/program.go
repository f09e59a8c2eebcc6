package expr

import (
	"fmt"

	"github.com/troupe-db/troupe/internal/vector"
)

// Program evaluates expressions over batches, on one thread.
type Program struct {
	machine machine
	steps   []*step
	results []*operand
	// repeats holds, for each constant result, its value in as many rows as the last batch had.
	repeats []*vector.Vector
	out     vector.Batch
}

// Compile prepares expressions for evaluation. Equal subexpressions are computed once.
func Compile(exprs []Expr) *Program {
	p := &Program{results: make([]*operand, len(exprs)), repeats: make([]*vector.Vector, len(exprs))}
	p.out.Columns = make([]*vector.Vector, len(exprs))
	c := compiler{machine: &p.machine}
	for i, e := range exprs {
		p.results[i] = c.compile(e)
	}
	p.steps = c.steps
	return p
}

// Eval returns a column for each expression, with in's Len and Sel. The batch
// is valid until the next call, and may share in's vectors. Rows outside Sel raise nothing.
func (p *Program) Eval(in *vector.Batch) (*vector.Batch, error) {
	if err := run(p.steps, p.machine.start(in)); err != nil {
		return nil, err
	}
	for i, result := range p.results {
		p.out.Columns[i] = result.Vector
		if result.isConst() && in.Len != 1 {
			if err := p.repeat(i, in); err != nil {
				return nil, err
			}
			p.out.Columns[i] = p.repeats[i]
			p.machine.taken.textBytes += len(p.repeats[i].Bytes)
		}
	}
	p.out.Len, p.out.Sel = in.Len, in.Sel
	return &p.out, nil
}

func (p *Program) repeat(i int, in *vector.Batch) error {
	if p.repeats[i] == nil {
		p.repeats[i] = vector.New(p.results[i].Type)
	}
	if p.repeats[i].Len() == in.Len && p.repeats[i].Dict == nil {
		return nil
	}
	return p.machine.spread(p.repeats[i], p.results[i].Vector, in.Rows())
}

// compiler lays a tree out as steps that run in order.
type compiler struct {
	machine  *machine
	steps    []*step
	isOneRow bool
	// known lists what earlier steps have computed for all the rows of the next; operands holds where.
	known    List
	operands []*operand
}

// branch is an argument that only some rows evaluate.
type branch struct {
	steps  []*step
	result *operand
}

func (c *compiler) compile(e Expr) *operand {
	if constant, ok := e.(*Const); ok {
		v := vector.New(constant.T)
		v.Append(constant.Value)
		return &operand{Vector: v}
	}
	if position, ok := c.known.Find(e); ok {
		return c.operands[position]
	}
	result := c.emit(e)
	c.known.Append(e)
	c.operands = append(c.operands, result)
	return result
}

func (c *compiler) emit(e Expr) *operand {
	s := &step{machine: c.machine, out: operand{mask: -1}}
	switch e := e.(type) {
	case *Column:
		s.column = e.Index
	case *Call:
		if s.call, s.isConstant = e, e.isConstant() && !c.isOneRow; s.isConstant {
			break
		}
		for i, arg := range e.args {
			switch {
			case !e.fn.conditional:
				s.args = append(s.args, c.compile(arg))
			case i == 0:
				s.branches = append(s.branches, branch{result: c.compile(arg)})
			default:
				s.branches = append(s.branches, c.compileBranch(arg))
			}
		}
	default:
		panic(fmt.Sprintf("expr: cannot evaluate %T", e))
	}
	c.steps = append(c.steps, s)
	return &s.out
}

// compileBranch forgets afterwards what the branch computes, since other rows lack it.
func (c *compiler) compileBranch(e Expr) branch {
	outer, known := c.steps, len(c.operands)
	c.steps = nil
	result := c.compile(e)
	b := branch{steps: c.steps, result: result}
	c.steps, c.operands = outer, c.operands[:known]
	c.known.truncate(known)
	return b
}
