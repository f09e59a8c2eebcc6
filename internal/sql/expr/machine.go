package expr

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// maxVectors bounds the results held at once: 256 MiB of full vectors.
const maxVectors = 16 << 10

// machine holds the buffers of a program. They are handed out as a stack, so
// memory follows an expression's depth, however many branches it has.
type machine struct {
	tab
	in *vector.Batch
	// length is that of every vector being computed.
	length   int
	identity []int32
	vectors  []*vector.Vector
	rowLists [][]int32
	taken    mark
	// Scratch that lasts for one body.
	nonNull []int32
	text    []byte
}

// mark is a height of a machine's stacks.
type mark struct{ vectors, rowLists, textBytes int }

// start frees every buffer and returns the rows of in that count.
func (m *machine) start(in *vector.Batch) []int32 {
	if m.hasHugeText() {
		dropText(m.vectors)
		m.repay(m.keptBytes)
	}
	m.in, m.length, m.taken = in, in.Len, mark{}
	m.canCut, m.searchWork = m.space != nil && in.Rows() > 1, 0
	if in.Sel != nil {
		return in.Sel
	}
	return m.allRows()
}

func (m *machine) allRows() []int32 {
	for len(m.identity) < m.length {
		m.identity = append(m.identity, int32(len(m.identity)))
	}
	return m.identity[:m.length]
}

// giveBack frees the buffers that have been taken since a mark.
func (m *machine) giveBack(since mark) {
	if m.hasHugeText() {
		dropText(m.vectors[since.vectors:m.taken.vectors])
	}
	m.taken = since
}

// takeVector returns an empty vector.
func (m *machine) takeVector(t types.Type) *vector.Vector {
	if m.taken.vectors == len(m.vectors) {
		m.vectors = append(m.vectors, &vector.Vector{})
	}
	v := m.vectors[m.taken.vectors]
	m.taken.vectors++
	v.Reset()
	v.Type = t
	return v
}

// takeRows returns an empty list with room for every row.
func (m *machine) takeRows() []int32 {
	if m.taken.rowLists == len(m.rowLists) {
		m.rowLists = append(m.rowLists, nil)
	}
	list := &m.rowLists[m.taken.rowLists]
	m.taken.rowLists++
	*list = sized(*list, m.length+kernel.Slack)
	return (*list)[:0]
}

// takeZeroRows returns a list with a 0 for every row.
func (m *machine) takeZeroRows() []int32 {
	rows := m.takeRows()[:m.length]
	clear(rows)
	return rows
}

// operand is where a step finds an argument.
type operand struct {
	*vector.Vector
	// mask is 0 for a constant, which has one row, and otherwise all ones.
	mask int32
	// bounds, if bounded, hold for the non-NULL rows that the step was asked for.
	bounds  interval
	bounded bool
}

func (o *operand) isConst() bool                   { return o.mask == 0 }
func (o *operand) isNull(row int32) bool           { return o.IsNull(int(row & o.mask)) }
func (o *operand) isTrue(row int32) bool           { return o.intAt(row) != 0 && !o.isNull(row) }
func (o *operand) intAt(row int32) int64           { return o.Ints[row&o.mask] }
func (o *operand) int128At(row int32) types.Int128 { return o.Int128(int(row & o.mask)) }
func (o *operand) floatAt(row int32) float64       { return o.Floats[row&o.mask] }
func (o *operand) textAt(row int32) []byte         { return o.Text(int(row & o.mask)) }

// valueAt returns a copy of a row that is not NULL. Even a Decimal's has its Scale.
func (o *operand) valueAt(row int32) types.Value {
	switch class := o.Type.Class(); {
	case class == types.Floating:
		return types.FloatValue(o.floatAt(row))
	case class == types.Textual:
		return types.TextValue(string(o.textAt(row)))
	case o.Type.Kind == types.Numeric:
		return types.Value{Int: o.int128At(row), Scale: o.Scales[row&o.mask]}
	default:
		return types.Value{Int: o.int128At(row), Scale: o.Type.Scale}
	}
}

// step computes one node of a tree.
type step struct {
	*machine
	// call is nil for a step that fetches a column.
	call     *Call
	column   int
	args     []*operand
	branches []branch
	out      operand
	// rows are those that the step is asked for.
	rows []int32

	memo *memo
	// isConstant says that the call is computed only once, into constant.
	isConstant bool
	constant   *vector.Vector
	// state belongs to kept.
	state any
}

// kept returns what the step's body keeps between batches, which starts as the zero T.
func kept[T any](s *step) *T {
	if s.state == nil {
		s.state = new(T)
	}
	return s.state.(*T)
}

// appendOutput appends a row that is not NULL as it prints.
func (s *step) appendOutput(dst []byte, arg *operand, row int32) []byte {
	if arg.Type.IsText() {
		return arg.Type.Pad(append(dst, arg.textAt(row)...), len(dst))
	}
	return s.call.clock.AppendText(dst, arg.Type, arg.valueAt(row))
}

func run(steps []*step, rows []int32) error {
	for _, s := range steps {
		s.rows, s.out.bounded = rows, false
		if err := s.run(); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) run() error {
	if s.call == nil {
		s.out.Vector = s.in.Columns[s.column]
		return nil
	}
	if s.taken.vectors >= maxVectors {
		return sqlerr.New(sqlerr.StatementTooComplex, "expressions need more than %d intermediate results at once", maxVectors)
	}
	out := s.takeVector(s.call.t)
	before := s.taken
	s.out.Vector = out
	paidBytes, err := s.paidBytes, s.prepare()
	if err == nil {
		err = s.runBody()
	}
	if s.giveBack(before); s.paidBytes > paidBytes && s.hasHugeText() {
		s.state, s.text = nil, nil
		s.repay(max(paidBytes, s.taken.textBytes+len(out.Bytes)+s.keptBytes))
	}
	if err == nil {
		// A search that was stopped has found nothing, which must not pass for a result.
		err = cmp.Or(s.interruption(), s.pay(len(out.Bytes), 0))
	}
	s.taken.textBytes += len(out.Bytes)
	return err
}

func (s *step) runBody() error {
	switch {
	case s.isConstant:
		return s.runConstant()
	case !s.call.fn.isStrict():
	case s.readsOneDictionary():
		return s.runOnDictionary()
	default:
		s.inheritNulls()
	}
	return s.call.fn.body(s)
}

func (s *step) inheritNulls() {
	for _, arg := range s.args {
		switch {
		case !arg.HasNulls():
		case !s.out.HasNulls():
			s.out.Nulls = append(s.out.Nulls, arg.Nulls...)
		default:
			nulls := s.out.Nulls[:len(arg.Nulls)]
			for row, null := range arg.Nulls {
				nulls[row] = oneIf(nulls[row])|oneIf(null) != 0
			}
		}
	}
}

// live returns the step's rows, less those that are already NULL.
func (s *step) live() []int32 {
	if !s.out.HasNulls() {
		return s.rows
	}
	s.nonNull = sized(s.nonNull, len(s.rows))
	live, nulls, count := s.nonNull, s.out.Nulls, 0
	for _, row := range s.rows {
		live[count] = row
		count += oneIf(!nulls[row])
	}
	return live[:count]
}

// outInts gives the output an unset integer for every row.
func (s *step) outInts() []int64 {
	s.out.Ints = sized(s.out.Ints, s.length)
	return s.out.Ints
}

// outFloats gives the output an unset float for every row.
func (s *step) outFloats() []float64 {
	s.out.Floats = sized(s.out.Floats, s.length)
	return s.out.Floats
}

func (s *step) setInt128(row int32, n types.Int128) {
	s.out.Ints[row] = n.Int64()
	if s.out.IsWide() || !n.IsInt64() {
		s.out.Widen()
		s.out.High[row] = n.High
	}
}

// outNulls gives the output a flag for every row, if it has none.
func (s *step) outNulls() []bool {
	if !s.out.HasNulls() {
		s.out.Nulls = sized(s.out.Nulls, s.length)
		clear(s.out.Nulls)
	}
	return s.out.Nulls
}

func (s *step) setNull(row int32) { s.outNulls()[row] = true }

// eachValue fills the output, a live row at a time.
func (s *step) eachValue(compute func(row int32) (types.Value, error)) error {
	if s.out.Type.Class() == types.Textual {
		return s.eachText(func(dst []byte, row int32) ([]byte, error) {
			value, err := compute(row)
			if value.Null {
				s.setNull(row)
			}
			return append(dst, value.Text...), err
		})
	}
	s.countRows()
	floating, numeric := s.out.Type.Class() == types.Floating, s.out.Type.Kind == types.Numeric
	if floating {
		s.outFloats()
	} else {
		s.outInts()
	}
	if numeric {
		s.out.Scales = sized(s.out.Scales, s.length)
	}
	for _, row := range s.live() {
		value, err := compute(row)
		switch {
		case err != nil:
			return err
		case value.Null:
			s.setNull(row)
		case floating:
			s.out.Floats[row] = value.Float
		case numeric:
			s.out.Scales[row] = value.Scale
			fallthrough
		default:
			s.setInt128(row, value.Int)
		}
	}
	return nil
}

// eachText fills a text output, appending a live row at a time.
func (s *step) eachText(appendRow func(dst []byte, row int32) ([]byte, error)) (err error) {
	out := s.out.Vector
	out.Offsets = sized(out.Offsets, s.length+1)
	s.countRows()
	next, easyBytes := 0, s.easyBytes()
	for _, row := range s.live() {
		for ; next <= int(row); next++ {
			out.Offsets[next] = uint32(len(out.Bytes))
		}
		if out.Bytes, err = appendRow(out.Bytes, row); err == nil && len(out.Bytes) > easyBytes {
			err = s.pay(len(out.Bytes), 0)
		}
		if err != nil {
			return err
		}
	}
	for ; next <= s.length; next++ {
		out.Offsets[next] = uint32(len(out.Bytes))
	}
	return nil
}

// sized returns n entries of no meaning, in s's buffer if it is large enough.
func sized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// oneIf compiles to no branch.
func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
