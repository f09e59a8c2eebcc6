package window

import (
	"math/bits"

	"github.com/troupe-db/troupe/internal/sql/exec/aggregate/state"
	"github.com/troupe-db/troupe/internal/vector"
)

// totals is a segment tree over the table's pages. It has only the nodes that have been asked for.
type totals struct {
	tally
	nodes map[node]int32
	// end is the row after the last that a node has.
	end int64
	// unread and unmerged are what is yet to be done for the newest nodes.
	unread   []stretch
	unmerged merges
}

// node is 2^level pages from first on, which is a multiple of that.
type node struct{ first, level int32 }

// cover names, in order, the slots that together have the pages [first, end).
func (s *totals) cover(t *table, c *call, first, end int, use func(slot int32)) {
	if s.Tally == nil {
		s.Tally, s.nodes = state.New(c.Aggregate), map[node]int32{}
	}
	s.end = max(s.end, t.firsts[end])
	for first < end {
		level := min(bits.TrailingZeros(uint(first)), bits.Len(uint(end-first))-1)
		use(s.slotOf(t, node{int32(first), int32(level)}))
		first += 1 << level
	}
}

func (s *totals) slotOf(t *table, n node) int32 {
	slot, ok := s.nodes[n]
	if ok {
		return slot
	}
	slot = s.newSlot()
	if s.nodes[n] = slot; n.level == 0 {
		s.unread = append(s.unread, stretch{t.pageRows(int(n.first)), slot})
		return slot
	}
	for _, first := range [2]int32{n.first, n.first + 1<<(n.level-1)} {
		s.unmerged.add(slot, s.slotOf(t, node{first, n.level - 1}))
	}
	return slot
}

// forgetBefore empties the tree if no frame from row on can use it.
func (s *totals) forgetBefore(row int64) {
	if s.slots > 0 && row >= s.end {
		s.reset()
		clear(s.nodes)
	}
}

func (s *totals) sizeBytes() int64 {
	if s.Tally == nil {
		return 0
	}
	const nodeBytes = 64
	return s.SizeBytes() + nodeBytes*int64(s.slots)
}

// stretch is rows to add to a slot.
type stretch struct {
	interval
	slot int32
}

// adder adds stretches of rows to states, all the short ones of a page at once.
type adder struct {
	// next is the first stretch that is not done.
	next        int
	slots, rows []int32
	columns     []*vector.Vector
}

// add empties a list of stretches into states, and reports whether fuel has sufficed.
func (a *adder) add(r *reader, args []operand, list *[]stretch, into tally) (done bool, err error) {
	stretches := *list
	if len(stretches) == 0 {
		return true, nil
	}
	into.Grow(int(into.slots))
	for {
		for a.next < len(stretches) && stretches[a.next].rows() == 0 {
			a.next++
		}
		if a.next == len(stretches) {
			*list, a.next = stretches[:0], 0
			return true, nil
		}
		page, err := r.at(stretches[a.next].from)
		if err == nil {
			err = a.addPage(r, page, args, stretches, into)
		}
		if err != nil || r.fuel <= 0 && a.next < len(stretches) {
			return false, err
		}
	}
}

// addPage takes from the stretches for as long as they ascend in one page.
func (a *adder) addPage(r *reader, page *view, args []operand, stretches []stretch, into tally) error {
	const minFoldedRows = 64
	a.columns, a.slots, a.rows = a.columns[:0], a.slots[:0], a.rows[:0]
	for _, arg := range args {
		v := page.column(arg)
		if arg < 0 {
			v = v.Slice(0, page.batch.Len)
		}
		a.columns = append(a.columns, v)
	}
	every := allRows(page.batch.Len)
	for reached := page.from; a.next < len(stretches); a.next++ {
		s := &stretches[a.next]
		if s.rows() == 0 {
			continue
		}
		if s.from < reached || s.from >= page.to {
			break
		}
		reached = min(s.to, page.to)
		rows := every[s.from-page.from : reached-page.from]
		r.fuel -= int64(len(rows))
		if len(rows) < minFoldedRows {
			for _, row := range rows {
				a.slots, a.rows = append(a.slots, s.slot), append(a.rows, row)
			}
		} else if err := into.Fold(s.slot, rows, a.columns); err != nil {
			return err
		}
		if s.from = reached; s.from < s.to {
			break
		}
	}
	if len(a.rows) == 0 {
		return nil
	}
	return into.Scatter(a.slots, a.rows, a.columns)
}
