package expr

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// SetCall is a call of a function that returns rows.
type SetCall struct {
	Name string
	Args []Expr
	// Columns has the types of the rows' columns. Names has their names, unless the one column has none of its own.
	Columns []types.Type
	Names   []string
	Clock   types.Clock
	fn      *function
	session Session `pack:"-"`
}

// Generator yields the rows of a SetCall, for one row of arguments at a time.
type Generator interface {
	// Start begins on a row of args, which stay as they are until the next Start.
	Start(args []*vector.Vector, row int) error
	// Append adds up to limit rows to out, and returns how many: 0 only at the end.
	Append(out []*vector.Vector, limit int) (rows int, err error)
}

// IsSetFunction reports whether a function of that name returns rows.
func IsSetFunction(name string) bool { return hasClass(name, setClass) }

// setShape is what a function that returns rows has in place of a body.
type setShape struct {
	open func(call SetCall) Generator
	// names, if set, are those of the columns. The last column has the function's result, and those before it are text.
	names []string
	// kinds, if set, has each column's instead. A polymorphic one is the function's result.
	kinds []types.Kind
}

func (fn function) withColumns(names []string, kinds ...types.Kind) function {
	fn.set.names, fn.set.kinds = names, kinds
	return fn
}

// defineSet defines a function that returns rows of one column. Unless it
// seesNulls, it returns none for a NULL argument. One whose result is a Record
// takes its columns from a column definition list.
func defineSet(name string, result types.Kind, open func(SetCall) Generator, params ...types.Kind) function {
	return function{name: name, class: setClass, params: params, result: result, set: setShape{open: open}}
}

// SetFunction calls a function that returns rows. Names and columns are the column definitions after AS, if there are any.
func (b Builder) SetFunction(name string, args []Expr, names []string, columns []types.Type) (SetCall, error) {
	c, err := b.choose(setClass, callName{name: name}, args, nil)
	if err == nil {
		err = c.fn.coerce(b, c.args, false)
	}
	if err != nil {
		return SetCall{}, err
	}
	switch needsColumns := c.fn.result == types.Record; {
	case needsColumns && len(columns) == 0:
		return SetCall{}, sqlerr.New(sqlerr.SyntaxError, `a column definition list is required for functions returning "record"`)
	case !needsColumns && len(columns) > 0:
		return SetCall{}, sqlerr.New(sqlerr.SyntaxError, `a column definition list is only allowed for functions returning "record"`)
	case c.fn.set.kinds != nil:
		names, columns = slices.Clone(c.fn.set.names), slices.Repeat([]types.Type{c.result}, len(c.fn.set.kinds))
		for i, kind := range c.fn.set.kinds {
			if !isPolymorphic(kind) {
				columns[i] = declaredType(kind)
			}
		}
	case !needsColumns:
		names = slices.Clone(c.fn.set.names)
		columns = append(slices.Repeat([]types.Type{types.Of(types.Text)}, max(len(names)-1, 0)), c.result)
	}
	call := SetCall{Name: name, Args: c.args, Columns: columns, Names: names, Clock: b.Clock, fn: c.fn, session: b.Session}
	return call, nil
}

// Open returns a generator for one thread.
func (w *Workspace) Open(call SetCall) Generator {
	g := &guardedGenerator{Generator: call.fn.set.open(call), isStrict: !call.fn.seesNulls, machine: machine{tab: tab{space: w}}}
	if searching, ok := g.Generator.(interface{ within(*machine) }); ok {
		searching.within(&g.machine)
	}
	return g
}

// guardedGenerator pays for what it takes to list the members of a document. If it is strict, it yields no rows where an argument is NULL.
type guardedGenerator struct {
	Generator
	machine           machine
	isStrict, skipped bool
}

func (g *guardedGenerator) Start(args []*vector.Vector, row int) error {
	if g.skipped = g.isStrict && slices.ContainsFunc(args, func(arg *vector.Vector) bool { return arg.IsNull(row) }); g.skipped {
		return nil
	}
	scratchBytes := 0
	switch {
	case len(args) == 0:
	case args[0].Type.Kind == types.JSON && len(args[0].Text(row)) > freeBytes:
		scratchBytes = 2 * outlineBytes(args[0].Text(row))
	case args[0].Type.Kind == types.JSONB && len(args[0].Text(row)) > freeBytes:
		scratchBytes = 6 * len(args[0].Text(row))
	}
	if err := g.machine.pay(0, scratchBytes); err != nil {
		return err
	}
	return g.Generator.Start(args, row)
}

func (g *guardedGenerator) Append(out []*vector.Vector, limit int) (int, error) {
	if g.skipped {
		return 0, nil
	}
	return g.Generator.Append(out, limit)
}
