package state

import (
	"encoding/binary"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// list keeps all of each slot's rows, in order. A slot is a tree of joints
// that never change, so slots of one list merge without a copy.
type list struct {
	flat[sequence]
	rows   held
	joints []joint
	drafts map[*expr.Aggregate]*draft

	// Scratch: the rows of one or more slots, the branches still to visit, and the builder of results.
	members []int32
	pending []branch
	collector
}

// branch is 0 for no rows, ^i for the one row i, 2i+1 for the joint i, or 2i+2 for all rows from its first to its second.
type branch int32

type joint struct{ first, second branch }

type sequence struct {
	root branch
	// sizeBytes is about what the rows take in a result.
	sizeBytes int64
}

func newList(args []types.Type) *list { return &list{rows: held{vector.NewBatch(args)}} }

func (l *list) reset() {
	l.flat.reset()
	l.rows.Reset()
	l.joints, l.drafts = l.joints[:0], nil
}

func (l *list) sizeBytes() int64 {
	size := l.flat.sizeBytes() + l.rows.SizeBytes() + l.collector.sizeBytes() + int64(8*cap(l.joints)+4*cap(l.members)+4*cap(l.pending))
	for _, d := range l.drafts {
		size += d.sizeBytes()
	}
	return size
}

func (l *list) extend(slot int32, more sequence) {
	s := &l.cells[slot]
	s.sizeBytes += more.sizeBytes
	if s.root == 0 {
		s.root = more.root
	} else if more.root != 0 {
		s.root = l.join(s.root, more.root)
	}
}

func (l *list) join(first, second branch) branch {
	l.joints = append(doubledIfFull(l.joints, 1), joint{first, second})
	return branch(2*len(l.joints) - 1)
}

// extendByRows adds the list's own rows [from, to) to a slot.
func (l *list) extendByRows(slot int32, from, to int) {
	if from == to {
		return
	}
	more := sequence{^branch(from), 8 * int64(to-from)}
	if to-from > 1 {
		more.root = l.join(^branch(from), ^branch(to-1)) + 1
	}
	for _, v := range l.rows.Columns {
		if len(v.Offsets) > 0 {
			more.sizeBytes += int64(v.Offsets[to] - v.Offsets[from])
		}
	}
	l.extend(slot, more)
}

func (l *list) scatter(slots, rows []int32, args []*vector.Vector) error {
	first := l.rows.Len
	if err := l.rows.take(args, rows); err != nil {
		return err
	}
	for from, to := 0, 1; to <= len(rows); to++ {
		if to == len(rows) || slots[to] != slots[from] {
			l.extendByRows(slots[from], first+from, first+to)
			from = to
		}
	}
	return nil
}

// appendMembers appends the rows of a slot, with pending as scratch. Trees lean to their first branch, so it goes backwards.
func (l *list) appendMembers(members []int32, pending *[]branch, slot int) []int32 {
	start, stack := len(members), append((*pending)[:0], l.cells[slot].root)
	for len(stack) > 0 {
		next := stack[len(stack)-1]
		switch stack = stack[:len(stack)-1]; {
		case next < 0:
			members = append(members, int32(^next))
		case next%2 == 1:
			stack = append(stack, l.joints[next/2].first, l.joints[next/2].second)
		case next > 0:
			for ends := l.joints[next/2-1]; ends.second <= ends.first; ends.second++ {
				members = append(members, int32(^ends.second))
			}
		}
	}
	*pending = stack
	slices.Reverse(members[start:])
	return members
}

func (l *list) merge(slots, rows []int32, from state) error {
	other := from.(*list)
	for i, row := range rows {
		if other == l {
			l.extend(slots[i], l.cells[row])
			continue
		}
		first := l.rows.Len
		l.members = other.appendMembers(l.members[:0], &l.pending, int(row))
		if err := l.rows.take(other.rows.Columns, l.members); err != nil {
			return err
		}
		l.extendByRows(slots[i], first, l.rows.Len)
	}
	return nil
}

func (l *list) resultBytes(slot int) int { return int(l.cells[slot].sizeBytes) }

// scratchBytes returns what the results of some slots, which have so many rows, take beyond a draft while their buffers grow. Small ones count for nothing.
func (l *list) scratchBytes(call *expr.Aggregate, from int, rows []int64) (size int64) {
	var rowBytes int64
	if call.Result.Kind == types.JSONB {
		// Its text is parsed into a list of parts.
		rowBytes = 64
	}
	for i, count := range rows {
		size += 2*l.cells[from+i].sizeBytes + rowBytes*count
	}
	if d := l.drafts[call]; d != nil {
		size -= d.sizeBytes()
	}
	if size <= expr.WideBytes {
		return 0
	}
	return size
}

func (l *list) appendResults(out *vector.Vector, call *expr.Aggregate, from int, counts []int64) (err error) {
	for slot := from; slot < from+len(counts) && err == nil; slot++ {
		if d := l.drafts[call]; d != nil && d.slot == slot && d.isWhole() {
			delete(l.drafts, call)
			err = d.finish(out, call)
			continue
		}
		l.members = l.appendMembers(l.members[:0], &l.pending, slot)
		err = l.collect(out, call, l.rows.Columns, l.members)
	}
	return err
}

func (l *list) save(dst []byte, from, to int) []byte {
	var members []int32
	var pending []branch
	for slot := from; slot < to; slot++ {
		members = l.appendMembers(members[:0], &pending, slot)
		dst = binary.AppendUvarint(dst, uint64(len(members)))
		for _, row := range members {
			dst = l.rows.saveRow(dst, int(row))
		}
	}
	return dst
}

func (l *list) load(src []byte, slots int) []byte {
	l.reset()
	l.grow(slots)
	for slot := range int32(slots) {
		count, size := binary.Uvarint(src)
		src = src[size:]
		for range count {
			src = l.rows.loadRow(src)
		}
		l.extendByRows(slot, l.rows.Len-int(count), l.rows.Len)
	}
	return src
}
