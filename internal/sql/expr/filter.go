package expr

import (
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Filter finds the rows for which an expression is true, on one thread. It
// passes lists of rows from test to test, and makes booleans only where it must.
type Filter struct {
	machine machine
	root    selector
}

// selector narrows a list of rows. The loops that do so are not inlined, which would cost them their registers.
type selector interface {
	// narrow returns the rows that pass, in the buffer of out, which comes from takeRows and does not hold rows.
	narrow(m *machine, rows, out []int32) ([]int32, error)
}

// CompileFilter prepares a boolean expression for selecting rows.
func CompileFilter(e Expr) *Filter {
	f := &Filter{}
	c := compiler{machine: &f.machine}
	f.root = c.selector(e, true)
	return f
}

// Select returns the rows of in that count and pass. They are never nil, and are valid until the next call.
func (f *Filter) Select(in *vector.Batch) ([]int32, error) {
	rows := f.machine.start(in)
	if out := f.machine.takeRows(); len(rows) > 0 {
		return f.root.narrow(&f.machine, rows, out)
	}
	return []int32{}, nil
}

// selector lets the widest test of just one column of text remember its verdicts, if byEntry allows.
func (c *compiler) selector(e Expr, byEntry bool) selector {
	if column, ok := soleColumn(e); ok && column != nil && column.T.Class() == types.Textual && byEntry && !IsVolatile(e) {
		return &entrySelector{column: column.Index, test: c.selector(e, false)}
	}
	if condition, column, ok := asCondition(e); ok && column.T.Class() != types.Textual {
		return &conditionSelector{condition}
	}
	call, ok := e.(*Call)
	switch {
	case !ok || call.isConstant():
	case call.fn == conjunction:
		return allSelector(c.selectors(call.args, byEntry))
	case call.fn == disjunction:
		return anySelector(c.selectors(call.args, byEntry))
	case call.fn == negation:
		return &verdictSelector{branch: c.compileBranch(call.args[0])}
	case comparisons[call.fn.name] != 0 && call.args[0].Type().Class() == types.Integral:
		return &comparisonSelector{wanted: comparisons[call.fn.name], steps: c.compileBranch(e).steps}
	}
	return &verdictSelector{branch: c.compileBranch(e), wanted: 1}
}

func (c *compiler) selectors(exprs []Expr, byEntry bool) (all []selector) {
	for _, e := range exprs {
		all = append(all, c.selector(e, byEntry))
	}
	return all
}

// conditionSelector selects with SIMD.
type conditionSelector struct{ filter.Condition }

func (c *conditionSelector) narrow(m *machine, rows, out []int32) ([]int32, error) {
	if len(rows) == m.length {
		rows = nil
	}
	return c.Select(m.in.Columns[c.Column], rows, out), nil
}

// verdictSelector evaluates a boolean, and keeps the rows where it is 1, or 0.
type verdictSelector struct {
	branch
	wanted int64
}

func (v *verdictSelector) narrow(_ *machine, rows, out []int32) ([]int32, error) {
	if err := run(v.steps, rows); err != nil {
		return nil, err
	}
	return selectVerdict(v.result, v.wanted, rows, out), nil
}

//go:noinline
func selectVerdict(verdict *operand, wanted int64, rows, out []int32) []int32 {
	values, mask, count := verdict.Ints, verdict.mask, 0
	out = out[:len(rows)]
	for _, row := range rows {
		out[count] = row
		count += oneIf(values[row&mask] == wanted)
	}
	return withoutNulls(out[:count], verdict)
}

// withoutNulls filters rows in place.
func withoutNulls(rows []int32, o *operand) []int32 {
	if !o.HasNulls() {
		return rows
	}
	nulls, mask, count := o.Nulls, o.mask, 0
	for _, row := range rows {
		rows[count] = row
		count += oneIf(!nulls[row&mask])
	}
	return rows[:count]
}

// comparisonSelector selects by two integers in place of its last step, which would compare them.
type comparisonSelector struct {
	wanted outcomes
	steps  []*step
}

func (c *comparisonSelector) narrow(_ *machine, rows, out []int32) ([]int32, error) {
	last := len(c.steps) - 1
	if err := run(c.steps[:last], rows); err != nil {
		return nil, err
	}
	a, b := c.steps[last].args[0], c.steps[last].args[1]
	if !arePlainIntegers(a, b) {
		if err := run(c.steps[last:], rows); err != nil {
			return nil, err
		}
		return selectVerdict(&c.steps[last].out, 1, rows, out), nil
	}
	switch out = out[:len(rows)]; c.wanted {
	case equal, less | greater:
		out = selectEqual(a, b, oneIf(c.wanted != equal), rows, out)
	case less, greater | equal:
		out = selectLess(a, b, oneIf(c.wanted != less), rows, out)
	default:
		out = selectLess(b, a, oneIf(c.wanted != greater), rows, out)
	}
	return withoutNulls(withoutNulls(out, a), b), nil
}

// selectEqual and selectLess keep the other rows if flip is 1.
//
//go:noinline
func selectEqual(a, b *operand, flip int, rows, out []int32) []int32 {
	xs, xMask, ys, yMask, count := a.Ints, a.mask, b.Ints, b.mask, 0
	for _, row := range rows {
		out[count] = row
		count += oneIf(xs[row&xMask] == ys[row&yMask]) ^ flip
	}
	return out[:count]
}

//go:noinline
func selectLess(a, b *operand, flip int, rows, out []int32) []int32 {
	xs, xMask, ys, yMask, count := a.Ints, a.mask, b.Ints, b.mask, 0
	for _, row := range rows {
		out[count] = row
		count += oneIf(xs[row&xMask] < ys[row&yMask]) ^ flip
	}
	return out[:count]
}

// allSelector is AND.
type allSelector []selector

func (all allSelector) narrow(m *machine, rows, out []int32) (_ []int32, err error) {
	// The buffers take turns, so that no test writes over the rows it reads, and out is the last.
	buffers := [2][]int32{out, m.takeRows()}
	before := m.taken
	for i, test := range all {
		rows, err = test.narrow(m, rows, buffers[(len(all)-1-i)%2])
		if m.giveBack(before); len(rows) == 0 {
			return out[:0], err
		}
	}
	return rows, nil
}

// anySelector is OR. Each test sees only the rows that those before it have failed.
type anySelector []selector

func (tests anySelector) narrow(m *machine, rows, out []int32) ([]int32, error) {
	open, buffer, passed := append(m.takeRows(), rows...), m.takeRows(), m.takeZeroRows()
	before := m.taken
	for i, test := range tests {
		found, err := test.narrow(m, open, buffer)
		if m.giveBack(before); err != nil {
			return nil, err
		}
		for _, row := range found {
			passed[row] = 1
		}
		if len(found) == len(open) || i == len(tests)-1 {
			break
		} else if len(found) > 0 {
			open = selectMarked(passed, 0, open, open)
		}
	}
	return selectMarked(passed, 1, rows, out), nil
}

//go:noinline
func selectMarked(marks []int32, wanted int32, rows, out []int32) []int32 {
	count := 0
	out = out[:len(rows)]
	for _, row := range rows {
		out[count] = row
		count += oneIf(marks[row] == wanted)
	}
	return out[:count]
}

// entrySelector tests one row for each entry of a column's dictionary, when the first such row comes.
type entrySelector struct {
	column int
	test   selector
	dict   *vector.Vector
	// verdicts has the flags below for each entry, and then for NULL.
	verdicts []uint8
	// codes stands in for those of a column that has NULLs.
	codes []int64
}

const (
	entryPasses = 1 << iota
	entryTested
)

func (e *entrySelector) narrow(m *machine, rows, out []int32) ([]int32, error) {
	v := m.in.Columns[e.column]
	if v.Dict == nil {
		return e.test.narrow(m, rows, out)
	}
	if e.dict != v.Dict {
		e.dict, e.verdicts = v.Dict, sized(e.verdicts, v.Dict.Len()+1)
		clear(e.verdicts)
	}
	codes := e.codesOf(v, rows)
	if passing, complete := selectEntries(e.verdicts, codes, rows, out); complete {
		return passing, nil
	}
	samples := m.takeRows()
	for _, row := range rows {
		if e.verdicts[codes[row]] == 0 {
			e.verdicts[codes[row]], samples = entryTested, append(samples, row)
		}
	}
	found, err := e.test.narrow(m, samples, out)
	if err != nil {
		e.dict = nil
		return nil, err
	}
	for _, row := range found {
		e.verdicts[codes[row]] |= entryPasses
	}
	passing, _ := selectEntries(e.verdicts, codes, rows, out)
	return passing, nil
}

func (e *entrySelector) codesOf(v *vector.Vector, rows []int32) []int64 {
	if !v.HasNulls() {
		return v.Ints
	}
	e.codes = append(e.codes[:0], v.Ints...)
	for _, row := range rows {
		if v.Nulls[row] {
			e.codes[row] = int64(len(e.verdicts) - 1)
		}
	}
	return e.codes
}

// selectEntries also reports whether every row's entry has been tested.
//
//go:noinline
func selectEntries(verdicts []uint8, codes []int64, rows, out []int32) (passing []int32, complete bool) {
	count, common := 0, uint8(entryTested)
	out = out[:len(rows)]
	for _, row := range rows {
		verdict := verdicts[codes[row]]
		out[count] = row
		count += int(verdict & entryPasses)
		common &= verdict
	}
	return out[:count], common != 0
}
