package tablet

import (
	"errors"
	"slices"
	"time"

	"github.com/troupe-db/troupe/storage/rowset"
)

// lease is a compactor's right to a range of versions, or its wait for that.
type lease struct {
	order rowset.CompactionOrder
	// compaction is nil until the lease is granted.
	compaction *rowset.Compaction
	grant      Grant
	expires    time.Time
	// merged is set once the result is in. From then on only the swap ends the lease.
	merged bool
}

func (l *lease) id() LeaseID { return LeaseID(l.order.Writer) }

func (t *tablet) lease(id LeaseID) *lease {
	t.dropLapsedLeases()
	if i := slices.IndexFunc(t.leases, func(l *lease) bool { return l.id() == id }); i >= 0 {
		return t.leases[i]
	}
	return nil
}

func (t *tablet) askLease(order rowset.CompactionOrder) {
	switch l := t.lease(LeaseID(order.Writer)); {
	case l == nil:
		// Fixing the end now keeps the lease from chasing a tail that grows.
		order.End = min(order.End, t.history.Version())
		t.leases = append(t.leases, &lease{order: order})
		t.grantLeases()
	case l.compaction != nil:
		t.tellGranted(l)
	}
}

func (t *tablet) grantLeases() {
	if t.change != nil && t.change.swap != nil {
		return // It may retire the inputs.
	}
	for _, l := range slices.Clone(t.leases) {
		if l.compaction == nil {
			t.grantLease(l)
		}
	}
}

func (t *tablet) grantLease(l *lease) {
	if t.dropLapsedLeases(); t.change == nil {
		t.history.Learn(l.order.Table)
		t.Table = t.history.Table()
	}
	compaction, err := t.history.Compact(l.order, t.self.Now())
	switch {
	case errors.Is(err, rowset.ErrInTail):
		t.startFlush()
	case err != nil:
		t.endLease(l, err)
	case slices.ContainsFunc(t.leases, func(held *lease) bool { return held.compaction != nil && held.compaction.Overlaps(compaction) }):
		compaction.Merge.Close()
		t.endLease(l, ErrLeased)
	default:
		l.compaction, l.grant, l.expires = compaction, Grant(t.self.Unique()), t.self.Now().Add(t.env.LeaseTerm)
		t.tellGranted(l)
	}
}

func (t *tablet) tellGranted(l *lease) {
	t.self.Send(t.env.Compactor, Leased{Tablet: t.Tablet, Lease: l.id(), Grant: l.grant, Compaction: l.compaction})
}

func (t *tablet) renew(id LeaseID) {
	if l := t.lease(id); l != nil {
		l.expires = t.self.Now().Add(t.env.LeaseTerm)
	} else {
		t.self.Send(t.env.Compactor, LeaseEnded{t.Tablet, id, ErrLeaseLost})
	}
}

func (t *tablet) merged(m Merged) {
	if l := t.lease(m.Lease); l != nil && l.grant == m.Grant {
		l.merged = true
		t.startSwap()
	} else {
		t.self.Send(t.env.Compactor, LeaseEnded{t.Tablet, m.Lease, ErrLeaseLost})
	}
}

func (t *tablet) surrender(id LeaseID) {
	t.leases = slices.DeleteFunc(t.leases, func(l *lease) bool { return l.id() == id })
	dropDeferred(t, func(m AskLease) bool { return LeaseID(m.Order.Writer) == id })
}

// endLease refuses a lease that is waiting, and ends one that was granted.
func (t *tablet) endLease(l *lease, err error) {
	t.surrender(l.id())
	if l.compaction == nil {
		t.self.Send(t.env.Compactor, Leased{Tablet: t.Tablet, Lease: l.id(), Err: err})
	} else {
		t.self.Send(t.env.Compactor, LeaseEnded{t.Tablet, l.id(), err})
	}
}

// dropLapsedLeases runs before each use of the leases, so that none needs a timer.
func (t *tablet) dropLapsedLeases() {
	for _, l := range slices.Clone(t.leases) {
		if l.compaction != nil && !l.merged && (t.self.Now().After(l.expires) || !t.env.Rowsets.Writing(l.order.Writer)) {
			t.endLease(l, ErrLeaseLost)
		}
	}
}

func (t *tablet) refuseWaitingLeases(err error) {
	for _, l := range slices.Clone(t.leases) {
		if l.compaction == nil {
			t.endLease(l, err)
		}
	}
}

// forgetLeases ends the granted ones. The others wait for the next state.
func (t *tablet) forgetLeases() {
	for _, l := range slices.Clone(t.leases) {
		if l.compaction != nil {
			t.endLease(l, ErrLeaseLost)
		} else {
			t.deferred = append(t.deferred, AskLease{t.Address, l.order})
		}
	}
	t.leases = nil
}
