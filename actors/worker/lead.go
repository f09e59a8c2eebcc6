package worker

import "github.com/troupe-db/troupe/internal/sql/plan"

// lead is what the home node's task does for the planner.
type lead struct {
	request *Run
	// pull is the last, and isOwed says that it has had no answer.
	pull   Pull
	isOwed bool
	// reports has each node's latest, of which so many have come, and so many are final.
	reports        []report
	firsts, finals int
}

func (t *task) giveOrders() {
	for _, place := range t.needed() {
		t.send(place, order{ID: t.ID, Work: t.Work, Place: place, Own: t.request.Own[place], WindowBytes: t.WindowBytes})
	}
}

func (t *task) pulled(m Pull) {
	if m.Number <= t.pull.Number {
		return
	}
	if t.pull, t.isOwed = m, true; m.Enough && t.err == nil {
		t.links[0].inbox.Close(t.wanting(t.links[0]))
	}
	t.answer()
}

func (t *task) heard(m report) {
	last := &t.reports[m.From]
	if m.Err != nil {
		t.fail(m.Err)
	} else if !last.IsFinal {
		// Every node begins each scan, which counts once.
		t.request.Progress.Add(m.Progress, last.Progress, m.From == t.Home)
		if last.ReplyTo == nil {
			t.firsts++
		}
		if *last = m; m.IsFinal {
			t.finals++
		}
		t.answer()
	}
}

// answer gives the planner a wave, if it has asked and there is one.
func (t *task) answer() {
	if t.err != nil {
		t.give(Wave{Err: t.err})
		return
	}
	gather := t.links[0]
	isWhole := gather.inbox.HasEnded() && t.finals == len(t.reports)
	if isWhole {
		// However slow the client is, nothing that befalls another node matters now.
		t.halt()
	}
	// No row goes out before every node has its order. So a query can start again if one has just died.
	if !t.isOwed || t.firsts < len(t.reports) {
		return
	}
	if parcels := gather.inbox.Take(t.wanting(gather)); isWhole {
		t.give(Wave{Parcels: parcels, IsLast: true, Profile: t.united()})
	} else if parcels != nil {
		t.give(Wave{Parcels: parcels})
	}
}

func (t *task) give(w Wave) {
	if t.isOwed {
		w.ID, t.isOwed = t.ID, false
		t.self.Send(t.pull.ReplyTo, w)
	}
}

func (t *task) united() plan.Profile {
	profile := plan.Profile{}
	for _, r := range t.reports {
		for _, p := range r.Profile {
			profile.Add(t.nodes[p.Node], p.Actual)
		}
	}
	return profile
}
