package window

import (
	"slices"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/aggregate/state"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// aggregator computes an aggregate over frames, using only that its states can be merged.
//
// It works in rounds of up to a page of frames. Frames that overlap share a pivot, where the first
// of them ends. The rows before the pivot are summed up backwards and those after it forwards, and
// each frame is one state from either side. So a row costs a few merges, however long its frame is.
// A long stretch of rows that no frame starts or ends in comes from the round before, or from totals.
//
// A round is planned as lists, which then run a column at a time. Every merge keeps rows in order.
type aggregator struct {
	account *memory.Account
	call    *call
	framer  *framer
	// valueBytes is at least what a state keeps of one row, and collects says that it may keep every row.
	valueBytes int64
	collects   bool

	// parts has the round's states of stretches of rows, and answers one for each of its different frames.
	parts, answers tally
	// backward and forward are the stretches on either side of the pivots. Apart, each ascends.
	backward, forward []stretch
	// These merges are of parts, and run in this order. outgoing are into answers.
	fromTotals, internal, outgoing merges
	totals                         totals
	carried                        [maxPieces]carry
	// running says that the round is planned and its answers are not yet there.
	running bool
	adder   adder

	// answerOf has the slot of answers for each row of the round, of which yielded are done.
	answerOf []int32
	yielded  int
	// suffixes is scratch: the slot for the rows from each frame's start to its pivot.
	suffixes []int32
	// results are those of the answers in computed.
	results  *vector.Vector
	computed interval
	picked   []int32
}

// tally is states whose slots are handed out one by one.
type tally struct {
	*state.Tally
	slots int32
}

func (t *tally) newSlot() int32 {
	t.slots++
	return t.slots - 1
}

func (t *tally) reset() {
	t.Reset()
	t.slots = 0
}

// merges lists slots, each of which is to take in another.
type merges struct{ into, from []int32 }

func (m *merges) add(into, from int32) { m.into, m.from = append(m.into, into), append(m.from, from) }

// run does the merges and forgets them.
func (m *merges) run(into, from tally) error {
	if len(m.into) == 0 {
		return nil
	}
	into.Grow(int(into.slots))
	err := into.Merge(m.into, m.from, from.Tally)
	m.into, m.from = m.into[:0], m.from[:0]
	return err
}

// carry has, in its one slot, a piece of the last frame of a round. If the next round's starts with it, that is a running total.
type carry struct {
	tally
	rows interval
	// taken are its merges into parts, and given those that then replace it.
	taken, given merges
}

func newAggregator(c *call, t *table) *aggregator {
	a := &aggregator{account: t.account, call: c, framer: newFramer(c), results: vector.New(c.Result), valueBytes: 16, collects: c.Aggregate.DependsOnOrder() || c.Aggregate.GrowsWithRows()}
	a.parts.Tally, a.answers.Tally = state.New(c.Aggregate), state.New(c.Aggregate)
	if slices.ContainsFunc(c.args, func(o operand) bool { return t.layout.typeOf(o).Class() == types.Textual }) {
		a.valueBytes += int64(t.textBytes)
	}
	return a
}

func (a *aggregator) sizeBytes() int64 {
	const listBytesPerRow = 160
	size := a.framer.sizeBytes() + a.parts.SizeBytes() + a.answers.SizeBytes() + a.totals.sizeBytes() + a.results.SizeBytes()
	for _, c := range a.carried {
		if c.Tally != nil {
			size += c.SizeBytes()
		}
	}
	return size + int64(listBytesPerRow*cap(a.answerOf))
}

func (a *aggregator) next(r *reader, rows interval, out *vector.Vector) error {
	if a.yielded == len(a.answerOf) {
		frames, err := a.framer.frames(r, rows)
		if err != nil || frames.len() == 0 {
			return err
		}
		a.plan(r.table, frames)
	}
	if a.running {
		if err := a.run(r); err != nil || a.running {
			return err
		}
	}
	return a.yield(out)
}

func (a *aggregator) plan(t *table, frames frames) {
	a.parts.reset()
	a.answers.reset()
	a.totals.forgetBefore(frames[0][0].from)
	a.answerOf, a.yielded, a.computed, a.running = a.answerOf[:0], 0, interval{}, true
	for i, size := 0, int64(0); i < frames.len() && size < operator.BatchBytes; i++ {
		if !frames.repeats(i) {
			a.answers.newSlot()
			size += a.stateBytes(frames, i)
		}
		a.answerOf = append(a.answerOf, a.answers.slots-1)
	}
	for k, piece := range frames {
		piece = piece[:len(a.answerOf)]
		for from := 0; from < len(piece); {
			if piece[from].rows() == 0 {
				from++
				continue
			}
			to := from + 1
			for to < len(piece) && piece[to].rows() > 0 && piece[to].from < piece[from].to {
				to++
			}
			a.planPivot(t, piece[from:to], a.answerOf[from:to], &a.carried[k], to == len(piece))
			from = to
		}
	}
}

// stateBytes is the most that the state of frame i may take.
func (a *aggregator) stateBytes(frames frames, i int) int64 {
	if !a.collects {
		return a.valueBytes
	}
	var rows int64
	for _, piece := range frames {
		rows += piece[i].rows()
	}
	return rows * a.valueBytes
}

const noSlot = -1

// planPivot plans pieces that all start before the first one ends.
func (a *aggregator) planPivot(t *table, pieces []interval, answerOf []int32, c *carry, isLast bool) {
	pivot, last := pieces[0].to, len(pieces)-1
	a.suffixes = operator.Resized(a.suffixes, len(pieces))
	for i := 0; i <= last; {
		start, end, same := pieces[i].from, pivot, i
		for i <= last && pieces[i].from == start {
			i++
		}
		if i <= last {
			end = pieces[i].from
		}
		slot := a.resume(t, interval{start, end}, c)
		for ; same < i; same++ {
			a.suffixes[same] = slot
		}
	}
	for i := last; i > 0; i-- {
		if a.suffixes[i-1] != a.suffixes[i] {
			a.internal.add(a.suffixes[i-1], a.suffixes[i])
		}
	}
	// A running total is added up from its start, so that floats round as they would one by one.
	prefix, reached := int32(noSlot), pivot
	isRunning := a.suffixes[0] == a.suffixes[last]
	if isRunning {
		prefix = a.suffixes[0]
	}
	emit := func(m *merges, into int32, i int) {
		if !isRunning {
			m.add(into, a.suffixes[i])
		}
		if prefix != noSlot {
			m.add(into, prefix)
		}
	}
	for i, piece := range pieces {
		if piece.to > reached {
			prefix, reached = a.joined(prefix, a.cover(t, interval{reached, piece.to}, &a.forward)), piece.to
		}
		if i == 0 || answerOf[i] != answerOf[i-1] {
			emit(&a.outgoing, answerOf[i], i)
		}
	}
	if isLast && pieces[last].rows() >= minCarriedRows {
		c.rows = pieces[last]
		emit(&c.given, 0, last)
	}
}

// minCarriedRows spares the many frames that are cheaper to add up again.
const minCarriedRows = 16

// joined returns a slot for the rows of one, if there is one, and then those of another.
func (a *aggregator) joined(first, second int32) int32 {
	if first == noSlot {
		return second
	}
	slot := a.parts.newSlot()
	a.internal.add(slot, first)
	a.internal.add(slot, second)
	return slot
}

// resume returns a new slot for rows that are before a pivot.
func (a *aggregator) resume(t *table, rows interval, c *carry) int32 {
	if c.rows.rows() == 0 || c.rows.from != rows.from || c.rows.to > rows.to {
		return a.cover(t, rows, &a.backward)
	}
	slot := a.parts.newSlot()
	c.taken.add(slot, 0)
	if c.rows.to < rows.to {
		a.internal.add(slot, a.cover(t, interval{c.rows.to, rows.to}, &a.backward))
	}
	return slot
}

// cover returns a new slot for rows, and lists the stretches that must be read for it.
func (a *aggregator) cover(t *table, rows interval, stretches *[]stretch) int32 {
	slot := a.parts.newSlot()
	// The whole pages among the rows are [first, end).
	var first, end int
	if rows.rows() > minCarriedRows {
		first, end = t.pageOf(rows.from-1)+1, t.pageOf(rows.to)
	}
	if end-first < 2 {
		*stretches = append(*stretches, stretch{rows, slot})
		return slot
	}
	a.totals.cover(t, a.call, first, end, func(total int32) { a.fromTotals.add(slot, total) })
	tail := a.parts.newSlot()
	*stretches = append(*stretches, stretch{interval{rows.from, t.firsts[first]}, slot}, stretch{interval{t.firsts[end], rows.to}, tail})
	a.internal.add(slot, tail)
	return slot
}

// run carries out the plan, or as much as there is fuel for.
func (a *aggregator) run(r *reader) error {
	for _, list := range []struct {
		stretches *[]stretch
		into      tally
	}{{&a.totals.unread, a.totals.tally}, {&a.backward, a.parts}, {&a.forward, a.parts}} {
		if done, err := a.adder.add(r, a.call.args, list.stretches, list.into); !done {
			return err
		}
	}
	var err error
	merge := func(m *merges, into, from tally) {
		if r.fuel -= int64(len(m.into)); err == nil {
			err = m.run(into, from)
		}
	}
	merge(&a.totals.unmerged, a.totals.tally, a.totals.tally)
	merge(&a.fromTotals, a.parts, a.totals.tally)
	for k := range a.carried {
		merge(&a.carried[k].taken, a.parts, a.carried[k].tally)
	}
	merge(&a.internal, a.parts, a.parts)
	a.answers.Grow(int(a.answers.slots))
	merge(&a.outgoing, a.answers, a.parts)
	for k := range a.carried {
		if c := &a.carried[k]; len(c.given.into) > 0 {
			if c.Tally == nil {
				c.Tally = state.New(a.call.Aggregate)
			}
			c.reset()
			c.newSlot()
			merge(&c.given, c.tally, a.parts)
		}
	}
	a.running = false
	return err
}

func (a *aggregator) yield(out *vector.Vector) error {
	rest := a.answerOf[a.yielded:]
	if first := int(rest[0]); int64(first) >= a.computed.to {
		end := a.answers.Fit(first, int(a.answers.slots))
		if ready, err := a.answers.Prepare(end-1, a.account); !ready {
			return err
		}
		a.results.Reset()
		if err := a.answers.AppendResults(a.results, 0, first, end, a.account); err != nil {
			return err
		}
		a.computed = interval{int64(first), int64(end)}
	}
	a.picked = a.picked[:0]
	isText, size := a.results.Type.Class() == types.Textual, 0
	for _, answer := range rest {
		if int64(answer) >= a.computed.to || size >= operator.BatchBytes {
			break
		}
		row := answer - int32(a.computed.from)
		if a.picked = append(a.picked, row); isText {
			size += len(a.results.Text(int(row)))
		}
	}
	out.AppendRows(a.results, a.picked)
	a.yielded += len(a.picked)
	return nil
}
