package state

import (
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/vector"
)

// Tally is the states of a Layout's calls in each of some slots, of which there are none at first.
// Lists of rows to add must ascend. Any number of threads may merge from it or save it while none changes it.
type Tally struct {
	layout *Layout
	// rows counts what each slot was given, ignored or not.
	rows     flat[int64]
	measures []measure

	// Scratch: the rows that a measure sees and their slots, a state's arguments, and each result's count.
	seenRows, seenSlots []int32
	args                []*vector.Vector
	counts              []int64
}

type measure struct {
	*measureLayout
	// ignored counts the rows that the states did not see.
	ignored sparse[int64]
	held    []state
}

// NewTally returns a tally of the calls added so far, after which no more may be.
func (l *Layout) NewTally() *Tally {
	t := &Tally{layout: l, measures: make([]measure, len(l.measures))}
	for i := range t.measures {
		m := &t.measures[i]
		m.measureLayout = &l.measures[i]
		for _, s := range m.states {
			m.held = append(m.held, newState(s.kind, s.types))
		}
	}
	return t
}

// Grow adds empty slots, if there are not yet so many in all.
func (t *Tally) Grow(slots int) {
	if slots <= len(t.rows.cells) {
		return
	}
	t.rows.grow(slots)
	for i := range t.measures {
		t.measures[i].ignored.grow(slots)
		for _, s := range t.measures[i].held {
			s.grow(slots)
		}
	}
}

// Reset drops every slot, and keeps the buffers.
func (t *Tally) Reset() {
	t.rows.reset()
	for i := range t.measures {
		t.measures[i].ignored.reset()
		for _, s := range t.measures[i].held {
			s.reset()
		}
	}
}

// SizeBytes returns the memory that t takes.
func (t *Tally) SizeBytes() int64 {
	size := t.rows.sizeBytes() + int64(4*cap(t.seenRows)+4*cap(t.seenSlots)+8*cap(t.counts))
	for i := range t.measures {
		size += t.measures[i].ignored.sizeBytes()
		for _, s := range t.measures[i].held {
			size += s.sizeBytes()
		}
	}
	return size
}

// HasStates reports whether some call does more than count.
func (t *Tally) HasStates() bool {
	for i := range t.measures {
		if len(t.measures[i].held) > 0 {
			return true
		}
	}
	return false
}

// Scatter adds each of rows to its slot.
func (t *Tally) Scatter(slots, rows []int32, columns []*vector.Vector) error {
	counts := t.rows.cells
	for _, slot := range slots {
		counts[slot]++
	}
	for i := range t.measures {
		m, slots, rows := &t.measures[i], slots, rows
		for _, gate := range m.gates {
			if nulls := columns[gate].Nulls; len(nulls) > 0 && len(rows) > 0 {
				ignored := m.ignored.use()
				for i, row := range rows {
					ignored[slots[i]] += int64(asInt(nulls[row]))
				}
				t.seenSlots = whereNotNull(t.seenSlots, slots, rows, nulls)
				t.seenRows = whereNotNull(t.seenRows, rows, rows, nulls)
				slots, rows = t.seenSlots, t.seenRows
			}
		}
		for j := 0; j < len(m.held) && len(rows) > 0; j++ {
			if err := m.held[j].scatter(slots, rows, t.argsOf(&m.states[j], columns)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Fold adds all of rows to one slot.
func (t *Tally) Fold(slot int32, rows []int32, columns []*vector.Vector) error {
	t.rows.cells[slot] += int64(len(rows))
	for i := range t.measures {
		m, seen := &t.measures[i], rows
		for _, gate := range m.gates {
			if nulls := columns[gate].Nulls; len(nulls) > 0 {
				t.seenRows = whereNotNull(t.seenRows, seen, seen, nulls)
				seen = t.seenRows
			}
		}
		if len(seen) < len(rows) {
			m.ignored.use()[slot] += int64(len(rows) - len(seen))
		}
		for j := 0; j < len(m.held) && len(seen) > 0; j++ {
			if err := t.foldState(m.held[j], slot, seen, t.argsOf(&m.states[j], columns)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Tally) foldState(s state, slot int32, rows []int32, args []*vector.Vector) error {
	if f, ok := s.(folder); ok {
		return f.fold(slot, rows, args)
	}
	t.seenSlots = operator.Resized(t.seenSlots, len(rows))
	for i := range t.seenSlots {
		t.seenSlots[i] = slot
	}
	return s.scatter(t.seenSlots, rows, args)
}

func (t *Tally) argsOf(s *stateLayout, columns []*vector.Vector) []*vector.Vector {
	t.args = t.args[:0]
	for _, column := range s.columns {
		t.args = append(t.args, columns[column])
	}
	return t.args
}

// whereNotNull lists in scratch, which may hold items, those whose rows are not NULL, with no branch to mispredict.
func whereNotNull(scratch, items, rows []int32, nulls []bool) []int32 {
	kept, count := operator.Resized(scratch, len(rows)), 0
	for i, row := range rows {
		kept[count] = items[i]
		count += asInt(!nulls[row])
	}
	return kept[:count]
}

// Merge puts the slot rows[i] of a tally of the same calls after what slots[i] has, for each i in turn. From may be t.
func (t *Tally) Merge(slots, rows []int32, from *Tally) error {
	addCounts(t.rows.cells, slots, from.rows.cells, rows)
	for i := range t.measures {
		m, other := &t.measures[i], &from.measures[i]
		if other.ignored.isUsed() {
			addCounts(m.ignored.use(), slots, other.ignored.cells, rows)
		}
		for j, s := range m.held {
			if err := s.merge(slots, rows, other.held[j]); err != nil {
				return err
			}
		}
	}
	return nil
}

func addCounts(counts []int64, slots []int32, from []int64, rows []int32) {
	slots = slots[:len(rows)]
	for i, row := range rows {
		counts[slots[i]] += from[row]
	}
}

// Fit returns how far from a slot on, up to a limit, each call's results fit in one batch. That is at least one slot.
func (t *Tally) Fit(from, to int) int {
	for i := range t.measures {
		for _, s := range t.measures[i].held {
			if w, ok := s.(weigher); ok {
				end := from
				for size := 0; end < to && size < operator.BatchBytes; end++ {
					size += w.resultBytes(end)
				}
				to = end
			}
		}
	}
	return to
}

// AppendResults appends the values of a call, by its number, in the slots [from, to).
// The account pays for what it takes to put huge ones together, until they are there.
func (t *Tally) AppendResults(out *vector.Vector, call, from, to int, account *memory.Account) error {
	o := &t.layout.outputs[call]
	m := &t.measures[o.measure]
	if o.state != noState {
		if l, isList := m.held[o.state].(*list); isList {
			scratch := operator.Meter{Account: account}
			defer scratch.Release()
			if err := scratch.Set(l.scratchBytes(&o.call, from, t.rows.cells[from:to])); err != nil {
				return err
			}
		}
	}
	t.counts = append(t.counts[:0], t.rows.cells[from:to]...)
	if m.ignored.isUsed() {
		for i, ignored := range m.ignored.cells[from:to] {
			t.counts[i] -= ignored
		}
	}
	if o.state == noState {
		appendInts(out, t.counts)
		return nil
	}
	for counts := t.counts; len(counts) > 0; {
		if counts[0] == 0 {
			if err := checkConstantFraction(&o.call); err != nil {
				return err
			}
			out.Append(o.ofNoRows)
			counts = counts[1:]
			continue
		}
		filled := 1
		for filled < len(counts) && counts[filled] != 0 {
			filled++
		}
		if err := m.held[o.state].appendResults(out, &o.call, to-len(counts), counts[:filled]); err != nil {
			return err
		}
		counts = counts[filled:]
	}
	return nil
}

func appendInts(out *vector.Vector, values []int64) {
	out.AppendRange(&vector.Vector{Ints: values}, 0, len(values))
}

// Save appends the slots [from, to) in a form that only this program reads.
func (t *Tally) Save(dst []byte, from, to int) []byte {
	dst = t.rows.save(dst, from, to)
	for i := range t.measures {
		dst = t.measures[i].ignored.save(dst, from, to)
		for _, s := range t.measures[i].held {
			dst = s.save(dst, from, to)
		}
	}
	return dst
}

// Load replaces the slots by so many that were saved, and returns the bytes after them.
func (t *Tally) Load(src []byte, slots int) []byte {
	src = t.rows.load(src, slots)
	for i := range t.measures {
		src = t.measures[i].ignored.load(src, slots)
		for _, s := range t.measures[i].held {
			src = s.load(src, slots)
		}
	}
	return src
}
