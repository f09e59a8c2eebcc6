package publisher

import (
	"maps"
	"slices"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/meta"
)

// waitGraph has each tablet's latest report. Tablets repeat those, so it may be dropped at any time.
type waitGraph map[catalog.TabletID][]tablet.Wait

// breakCycles takes a report, and tells one transaction of each cycle of waits to give up.
func (p *publisher) breakCycles(m tablet.Waits) {
	if len(m.Waits) == 0 {
		delete(p.waits, m.Tablet)
		return
	}
	p.waits[m.Tablet] = m.Waits
	waiting := p.waits.byTransaction()
	for _, wait := range m.Waits {
		if cycle := findCycle(waiting, wait.Txn); cycle != nil {
			victim := pickVictim(cycle)
			p.self.Send(victim.ReplyTo, Deadlocked{victim.ID, len(cycle)})
			delete(waiting, victim.Txn)
			p.waits[victim.Tablet] = slices.DeleteFunc(slices.Clone(p.waits[victim.Tablet]), func(w tablet.Wait) bool { return w.ID == victim.ID })
		}
	}
}

// byTransaction keeps the newest wait of each, since a transaction waits for one claim at a time.
func (g waitGraph) byTransaction() map[meta.TxnID]tablet.Wait {
	waiting := map[meta.TxnID]tablet.Wait{}
	for _, id := range slices.Sorted(maps.Keys(g)) {
		for _, wait := range g[id] {
			if wait.ID >= waiting[wait.Txn].ID {
				waiting[wait.Txn] = wait
			}
		}
	}
	return waiting
}

// findCycle returns the waits of a shortest cycle through a transaction, or nil.
func findCycle(waiting map[meta.TxnID]tablet.Wait, start meta.TxnID) (cycle []tablet.Wait) {
	waiterOf := map[meta.TxnID]meta.TxnID{}
	for queue := []meta.TxnID{start}; len(queue) > 0 && waiterOf[start] == 0; queue = queue[1:] {
		for _, holder := range waiting[queue[0]].For {
			if waiterOf[holder] == 0 {
				waiterOf[holder], queue = queue[0], append(queue, holder)
			}
		}
	}
	for txn := waiterOf[start]; txn != 0; txn = waiterOf[txn] {
		if cycle = append(cycle, waiting[txn]); txn == start {
			break
		}
	}
	return cycle
}

// pickVictim takes the youngest of those whose clients need not hear of it, or else the youngest.
func pickVictim(cycle []tablet.Wait) tablet.Wait {
	victim := cycle[0]
	for _, wait := range cycle {
		if wait.Yields && !victim.Yields || wait.Yields == victim.Yields && wait.Txn > victim.Txn {
			victim = wait
		}
	}
	return victim
}
