package state

import (
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/vector"
)

// A step of a draft passes so many branches and rows, or rows with so much text.
const (
	draftStepRows  = 2 * vector.BatchRows
	draftStepBytes = operator.BatchBytes / 4
)

// draft is a call's long result in one slot of a list, which is put together a step at a time.
type draft struct {
	collector
	slot int
	// pending is a stack of the branches still to visit, which come after the rows [from, to).
	pending  []branch
	from, to int32
}

func (d *draft) sizeBytes() int64 { return d.collector.sizeBytes() + int64(4*cap(d.pending)) }

func (d *draft) isWhole() bool { return len(d.pending) == 0 && d.from == d.to }

// Prepare takes a step towards the results of a slot, if they are long, and reports whether none is left.
// AppendResults then has little to do, so a query can be stopped meanwhile. The slot must not change until then.
func (t *Tally) Prepare(slot int, account *memory.Account) (ready bool, err error) {
	for i := range t.layout.outputs {
		o := &t.layout.outputs[i]
		if o.state == noState {
			continue
		}
		l, isList := t.measures[o.measure].held[o.state].(*list)
		if !isList || l.resultBytes(slot) < operator.BatchBytes {
			continue
		}
		switch d := l.drafts[&o.call]; {
		case d == nil || d.slot != slot:
			return false, l.startDraft(&o.call, slot, t.rows.cells[slot], account)
		case !d.isWhole():
			return false, d.add(&o.call, l.rows.Columns, l.nextMembers(d))
		}
	}
	return true, nil
}

// startDraft fails at once if there is no room to finish.
func (l *list) startDraft(call *expr.Aggregate, slot int, rows int64, account *memory.Account) error {
	room := operator.Meter{Account: account}
	defer room.Release()
	if l.drafts == nil {
		l.drafts = map[*expr.Aggregate]*draft{}
	}
	l.drafts[call] = &draft{slot: slot, pending: []branch{l.cells[slot].root}}
	return room.Set(l.scratchBytes(call, slot, []int64{rows}))
}

// nextMembers returns the rows of a draft's next step, which may be none.
func (l *list) nextMembers(d *draft) []int32 {
	l.members = l.members[:0]
	for work, size := 0, 0; work < draftStepRows && size < draftStepBytes && !d.isWhole(); work++ {
		if d.from < d.to {
			l.members, size = append(l.members, d.from), size+textBytes(l.rows.Columns, d.from)
			d.from++
			continue
		}
		next := d.pending[len(d.pending)-1]
		switch d.pending = d.pending[:len(d.pending)-1]; {
		case next < 0:
			d.from, d.to = int32(^next), int32(^next)+1
		case next%2 == 1:
			d.pending = append(d.pending, l.joints[next/2].second, l.joints[next/2].first)
		case next > 0:
			ends := l.joints[next/2-1]
			d.from, d.to = int32(^ends.first), int32(^ends.second)+1
		}
	}
	return l.members
}
