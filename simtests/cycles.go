package simtests

import (
	"slices"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/simtests/world"
	"github.com/troupe-db/troupe/storage/meta"
)

// request is a claim at one tablet, as its messages show it.
type request struct {
	tablet.Claim
	// at is the tablet's actor, on that machine.
	at      string
	machine *machine
	// granted is set once its sender has heard so, and inCycle if before that it has waited for itself.
	granted, inCycle bool
}

// followClaims sees that only a claim which has been in a cycle of waits is told of a deadlock.
func (s *simulation) followClaims(e *world.Event) {
	switch m := e.Message.(type) {
	case tablet.Claim:
		if !slices.ContainsFunc(s.requests, func(r *request) bool { return r.ID == m.ID && r.Tablet == m.Tablet }) {
			s.requests = append(s.requests, &request{Claim: m, at: e.Actor(), machine: s.machineOf(e)})
		}
		for _, r := range s.requests {
			r.inCycle = r.inCycle || !r.granted && s.leadsTo(r, r.Txn, map[*request]bool{})
		}
	case tablet.Claimed:
		for _, r := range s.requests {
			r.granted = r.granted || r.ID == m.ID && r.Tablet == m.Tablet
		}
	case tablet.Release:
		s.requests = slices.DeleteFunc(s.requests, func(r *request) bool { return r.Txn == m.Txn && r.Tablet == m.Tablet && r.ID > m.After })
	case publisher.Deadlocked:
		for _, r := range s.requests {
			if r.ID != m.Claim || r.granted {
				continue
			}
			// A tablet that restarts puts its queue in a new order.
			if s.happened["deadlock"] = true; !r.inCycle && !s.mayHaveLostClaims() {
				s.fail("deadlock", "%s is told of one, but its claim at tablet %d has been in no cycle", e.Actor(), r.Tablet)
			}
			s.reachIf(deadlockYielded, r.Yields)
		}
	}
}

func (s *simulation) hasClaims(actor string) bool {
	return slices.ContainsFunc(s.requests, func(r *request) bool { return r.granted && r.at == actor })
}

// leadsTo reports whether a request waits for a transaction, perhaps through others.
func (s *simulation) leadsTo(r *request, txn meta.TxnID, seen map[*request]bool) bool {
	seen[r] = true
	return slices.ContainsFunc(s.requests, func(blocker *request) bool {
		return s.mayBlock(blocker, r) && (blocker.Txn == txn || slices.ContainsFunc(s.requests, func(next *request) bool {
			return next.Txn == blocker.Txn && !next.granted && !seen[next] && s.leadsTo(next, txn, seen)
		}))
	})
}

// mayBlock errs towards yes, as the moment of a grant does not show.
func (s *simulation) mayBlock(blocker, r *request) bool {
	either := func(kind tablet.ClaimKind) bool { return blocker.Kind == kind || r.Kind == kind }
	overlaps := blocker.Keys == nil || r.Keys == nil || slices.ContainsFunc(r.Keys, func(key string) bool { return slices.Contains(blocker.Keys, key) })
	if blocker.Tablet != r.Tablet || blocker.Txn == r.Txn || !either(tablet.Rewriting) && (either(tablet.Loading) || !overlaps || !r.Kind.Reads() && !blocker.Kind.Reads()) {
		return false
	}
	return slices.Index(s.requests, blocker) < slices.Index(s.requests, r) || blocker.Kind == tablet.Passage && r.Kind == tablet.Rewriting ||
		slices.ContainsFunc(s.requests, func(other *request) bool {
			return other != blocker && other.Txn == blocker.Txn && other.Tablet == r.Tablet
		})
}
