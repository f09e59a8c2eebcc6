package state

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Slots go to another node as rows. The first column counts a slot's rows. Then
// each measure has the count of those that it ignored, if it has gates, and its states.

var (
	bigint = types.Of(types.BigInt)
	// savedSlot holds a state that is not columnar.
	savedSlot = []types.Type{types.Of(types.Bytea)}
)

// columnar is a state whose cells are numbers, which travel and merge far quicker than saved slots.
type columnar interface {
	columnTypes() []types.Type
	appendColumns(out []*vector.Vector, from, to int)
	// view makes the columns its slots, only to be merged from.
	view(columns []*vector.Vector)
}

func columnTypes(s state) []types.Type {
	if c, isColumnar := s.(columnar); isColumnar {
		return c.columnTypes()
	}
	return savedSlot
}

// StateTypes returns those of the columns of AppendStates.
func (l *Layout) StateTypes() []types.Type {
	all := []types.Type{bigint}
	for _, m := range l.NewTally().measures {
		if len(m.gates) > 0 {
			all = append(all, bigint)
		}
		for _, s := range m.held {
			all = append(all, columnTypes(s)...)
		}
	}
	return all
}

// AppendStates appends a row for each of the slots [from, to).
func (t *Tally) AppendStates(out []*vector.Vector, from, to int) {
	appendInts(out[0], t.rows.cells[from:to])
	out = out[1:]
	var saved []byte
	for i := range t.measures {
		m := &t.measures[i]
		if len(m.gates) > 0 {
			if m.ignored.isUsed() {
				appendInts(out[0], m.ignored.cells[from:to])
			} else {
				appendZeros(out[0], to-from)
			}
			out = out[1:]
		}
		for _, s := range m.held {
			if c, isColumnar := s.(columnar); isColumnar {
				c.appendColumns(out, from, to)
			} else {
				for slot := from; slot < to; slot++ {
					saved = s.save(saved[:0], slot, slot+1)
					out[0].AppendText(saved)
				}
			}
			out = out[len(columnTypes(s)):]
		}
	}
}

// Absorb is Merge from the rows that AppendStates has made of a tally of the same calls.
func (t *Tally) Absorb(slots, rows []int32, columns []*vector.Vector) error {
	addCounts(t.rows.cells, slots, columns[0].Ints, rows)
	columns = columns[1:]
	for i := range t.measures {
		m := &t.measures[i]
		if len(m.gates) > 0 {
			if !isZero(columns[0]) {
				addCounts(m.ignored.use(), slots, columns[0].Ints, rows)
			}
			columns = columns[1:]
		}
		for j, s := range m.held {
			if err := absorb(s, newState(m.states[j].kind, m.states[j].types), slots, rows, columns); err != nil {
				return err
			}
			columns = columns[len(columnTypes(s)):]
		}
	}
	return nil
}

func absorb(into, spare state, slots, rows []int32, columns []*vector.Vector) (err error) {
	if c, isColumnar := spare.(columnar); isColumnar {
		c.view(columns)
		return into.merge(slots, rows, spare)
	}
	only := []int32{0}
	for i := 0; i < len(rows) && err == nil; i++ {
		spare.load(columns[0].Text(int(rows[i])), 1)
		err = into.merge(slots[i:i+1], only, spare)
	}
	return err
}

func appendZeros(out *vector.Vector, count int) { out.Ints = extended(out.Ints, len(out.Ints)+count) }

func isZero(v *vector.Vector) bool {
	isSet := func(n int64) bool { return n != 0 }
	return !slices.ContainsFunc(v.Ints, isSet) && !slices.ContainsFunc(v.High, isSet)
}

var (
	intSumColumns   = []types.Type{bigint, types.Of(types.LargeInt)}
	floatSumColumns = []types.Type{types.Of(types.Double)}
	wordColumns     = []types.Type{bigint}
)

func (*intSum) columnTypes() []types.Type { return intSumColumns }

func (s *intSum) appendColumns(out []*vector.Vector, from, to int) {
	if appendInts(out[0], s.low.cells[from:to]); !s.carry.isUsed() {
		appendZeros(out[1], to-from)
		return
	}
	for _, carry := range s.carry.cells[from:to] {
		out[1].AppendInt128(carry)
	}
}

func (s *intSum) view(columns []*vector.Vector) {
	if s.low.cells = columns[0].Ints; !isZero(columns[1]) {
		for row := range s.low.cells {
			s.carry.cells = append(s.carry.cells, columns[1].Int128(row))
		}
	}
}

func (*floatSum) columnTypes() []types.Type { return floatSumColumns }

func (s *floatSum) appendColumns(out []*vector.Vector, from, to int) {
	out[0].Floats = append(out[0].Floats, s.cells[from:to]...)
}

func (s *floatSum) view(columns []*vector.Vector) { s.cells = columns[0].Floats }

// words is a flat of integers that are all of a state.
type words struct{ flat[int64] }

func (*words) columnTypes() []types.Type { return wordColumns }

func (w *words) appendColumns(out []*vector.Vector, from, to int) {
	appendInts(out[0], w.cells[from:to])
}

func (w *words) view(columns []*vector.Vector) { w.cells = columns[0].Ints }
