package exec

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// expander is one lane's instance of a plan.Expand.
type expander struct {
	node    *plan.Expand
	program *expr.Program
	calls   []expandedCall

	in   *vector.Batch
	kept []*vector.Vector
	// rows are the input's that are left, or nil until the arguments have been evaluated.
	rows []int32
	// ordinal counts what the first of rows has yielded, if isStarted.
	ordinal   int64
	isStarted bool

	// origins has the input row of each output row.
	origins  []int32
	ordinals *vector.Vector
	out      vector.Batch
}

type expandedCall struct {
	generator expr.Generator
	args, out []*vector.Vector
	hasEnded  bool
}

func expanding(node *plan.Expand) opener {
	return func(space *expr.Workspace) operator.Streamer {
		e := &expander{node: node, ordinals: vector.New(types.Of(types.BigInt))}
		for range node.Columns {
			e.out.Columns = append(e.out.Columns, &vector.Vector{})
		}
		var args []expr.Expr
		for _, call := range node.Calls {
			out := vector.NewBatch(call.Columns).Columns
			e.calls = append(e.calls, expandedCall{generator: space.Open(call), out: out})
			args, e.out.Columns = append(args, call.Args...), append(e.out.Columns, out...)
		}
		if e.program = space.Compile(args); node.Ordinality {
			e.out.Columns = append(e.out.Columns, e.ordinals)
		}
		return e
	}
}

func (e *expander) Start(in *vector.Batch) { e.in, e.rows, e.isStarted = in, nil, false }

func (e *expander) evaluate() error {
	values, err := e.program.Eval(e.in)
	if err != nil {
		return err
	}
	args := values.Columns
	for i, call := range e.node.Calls {
		e.calls[i].args, args = args[:len(call.Args)], args[len(call.Args):]
	}
	e.rows, e.kept = operator.Rows(e.in), e.in.Project(e.node.Columns).Columns
	return nil
}

func (e *expander) Next() (operator.Yield, error) {
	if e.rows == nil {
		if err := e.evaluate(); err != nil {
			return operator.Yield{}, err
		}
	}
	e.out.Reset()
	e.origins = e.origins[:0]
	// readBytes is the text of the arguments that have been started on, and keptBytes that of the kept columns in the output.
	started, readBytes, keptBytes := 0, 0, 0
	for len(e.rows) > 0 && len(e.origins) < vector.BatchRows && readBytes+keptBytes+e.generatedBytes() < operator.BatchBytes {
		row := e.rows[0]
		if !e.isStarted {
			for i := range e.calls {
				call := &e.calls[i]
				if err := call.generator.Start(call.args, int(row)); err != nil {
					return operator.Yield{}, err
				}
				call.hasEnded, readBytes = false, readBytes+operator.TextBytes(call.args, row)
			}
			e.isStarted, e.ordinal, started = true, 0, started+1
		}
		rowBytes := operator.TextBytes(e.kept, row)
		count, err := e.generate(min(vector.BatchRows-len(e.origins), operator.BatchBytes/(rowBytes+1)+1))
		if err != nil {
			return operator.Yield{}, err
		}
		if count == 0 {
			e.rows, e.isStarted = e.rows[1:], false
		}
		e.repeat(row, count)
		keptBytes += count * rowBytes
	}
	for i, v := range e.kept {
		e.out.Columns[i].Type = v.Type
		operator.Gather(e.out.Columns[i], v, e.origins)
	}
	e.out.Len = len(e.origins)
	const startWork = 32
	work := startWork*started + 2*e.out.Len*len(e.out.Columns) + (readBytes+keptBytes+e.generatedBytes())/4
	return operator.Yield{Batch: &e.out, More: len(e.rows) > 0, Work: work}, nil
}

func (e *expander) generatedBytes() (size int) {
	for _, v := range e.out.Columns[len(e.kept):] {
		size += len(v.Bytes)
	}
	return size
}

// generate adds as many rows to each call as the first that has any left yields at once, which is at most limit.
func (e *expander) generate(limit int) (count int, err error) {
	for i := range e.calls {
		call := &e.calls[i]
		for filled := 0; !call.hasEnded && (count == 0 || filled < count); {
			added, err := call.generator.Append(call.out, limit-filled)
			if err != nil {
				return 0, err
			}
			if call.hasEnded, filled = added == 0, filled+added; count == 0 && added > 0 {
				count, limit = added, added
			}
		}
	}
	for _, call := range e.calls {
		for _, v := range call.out {
			for v.Len() < len(e.origins)+count {
				v.AppendNull()
			}
		}
	}
	return count, nil
}

func (e *expander) repeat(row int32, count int) {
	for range count {
		e.origins = append(e.origins, row)
	}
	if e.node.Ordinality {
		for range count {
			e.ordinal++
			e.ordinals.Ints = append(e.ordinals.Ints, e.ordinal)
		}
	}
}
