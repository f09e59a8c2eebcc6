package planner

import (
	"cmp"
	"errors"
	"slices"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// claimedKeyBytes is what a tablet and a batch keep for a claimed key, besides the key itself.
const claimedKeyBytes = 96

// lockTimeUp says that a claim has waited longer than lock_timeout.
type lockTimeUp struct{ claim tablet.ClaimID }

// claimRows claims rows that the statement will read and then change. It goes on from a snapshot that
// has the last writes to them. Under REPEATABLE READ that must be the one that it has, or it fails.
func (s *statement) claimRows(table *catalog.Table, kind tablet.ClaimKind, shares []keyShare, then func()) {
	s.claimIn(table, kind, shares, func() {
		if !s.txn.repeatable {
			then()
			return
		}
		askEach(s, len(shares), func(i int, id uint64) tabletRequest {
			share := shares[i]
			return tabletRequest{share.Tablet, tablet.Verify{Address: share.Address, ID: id, Snapshot: s.snapshot.Commit, Keys: share.keys, ReplyTo: s.self.PID()}}
		}, checked, then)
	})
}

// claimOnTheWay claims whole the tablets of a partitioned table that a running plan's rows have come to, unless they are
// among those claimed. The plan goes on with its snapshot, and the statement looks keys up in the latest.
func (s *statement) claimOnTheWay(table *catalog.Table, shares []keyShare, claimed map[catalog.TabletID]bool, then func()) {
	var fresh []keyShare
	for _, share := range shares {
		if table.Partitioning != nil && !claimed[share.Tablet] {
			claimed[share.Tablet], fresh = true, append(fresh, keyShare{Address: share.Address})
		}
	}
	if fresh == nil {
		then()
		return
	}
	s.midway = true
	s.claimRows(table, tablet.Exclusive, fresh, then)
}

// claimIn waits for a claim, and then takes a new snapshot, which must have the table as it was.
func (s *statement) claimIn(table *catalog.Table, kind tablet.ClaimKind, shares []keyShare, then func()) {
	var yield func()
	if s.alone() && s.rerun != nil {
		yield = s.startOver
	} else if len(s.txn.holdings.all) == 0 && s.yields < maxReruns {
		// Nothing depends yet on the tablets that it has got so far.
		yield = func() {
			s.yields++
			s.txn.releaseClaims(tablet.ClaimID(s.serial))
			s.claimIn(table, kind, shares, then)
		}
	}
	s.claim(kind, s.throughGate(table, shares), yield, func() {
		held := &s.snapshot
		if s.claimed = s.claimed || kind.Reads(); s.txn.repeatable || s.midway {
			held = &s.latest
		}
		replaceSnapshot(held, s.env.Snapshots.Acquire())
		current, err := s.txn.catalogAt(*held)
		if !s.midway {
			s.later = current
		}
		if err != nil {
			s.end(Ended{Err: err})
		} else if now := current.TableByID(table.ID); now == nil || !stillFits(table, now) || !holdsAll(now, shares) ||
			s.needsColumns(kind) && now.Version != table.Version || current.Supersedes(table) || !s.midway && s.builder == nil && current.HasRenamed(table) ||
			!s.txn.repeatable && s.rerun != nil && (isLoosened(table, now) || now.NewestPlane() > table.NewestPlane()) {
			s.abort(changedMeanwhile(table))
		} else {
			then()
		}
	})
}

// needsColumns reports whether a statement will read rows, under a claim of a kind, that may be newer than the columns which it knows.
// Storage completes the rows of any other.
func (s *statement) needsColumns(kind tablet.ClaimKind) bool {
	return kind == tablet.Rewriting || kind.Reads() && !s.txn.repeatable
}

// stillFits reports whether what was bound for a table can go on, now that it is defined as it is.
func stillFits(bound, now *catalog.Table) bool {
	return now.Tightened == bound.Tightened && now.Gate() == bound.Gate() && !now.HasNarrowedDefault(bound)
}

func holdsAll(table *catalog.Table, shares []keyShare) bool {
	return !slices.ContainsFunc(shares, func(share keyShare) bool {
		return !share.admits && share.Tablet != table.Gate() && !table.Holds(share.Tablet)
	})
}

// isLoosened reports whether a table has lost a constraint, which a statement would still enforce and rely on.
func isLoosened(bound, now *catalog.Table) bool {
	return len(now.Checks) < len(bound.Checks) ||
		!slices.EqualFunc(bound.Columns, now.Columns, func(was, is catalog.Column) bool { return was.NotNull == is.NotNull })
}

// awaitPassage queues a commit behind the claims that refused it.
func (s *statement) awaitPassage(steps []publisher.Step, then func()) {
	if s.beforePassage == 0 {
		s.beforePassage = tablet.ClaimID(s.self.Unique())
	}
	s.txn.releaseClaims(s.beforePassage)
	var yield func()
	if s.yields < maxReruns && !slices.ContainsFunc(s.txn.holdings.all, func(at *holding) bool { return at.grant != 0 }) {
		yield = func() {
			s.yields++
			s.awaitPassage(steps, then)
		}
	}
	s.claim(tablet.Passage, unclaimedShares(steps), yield, then)
}

// claim asks tablets one by one in ascending order, so that single statements never form a cycle.
// If the statement is chosen to end a deadlock it fails, unless it can yield.
func (s *statement) claim(wanted tablet.ClaimKind, shares []keyShare, yield, then func()) {
	if err := s.txn.reserve(claimBytes(shares)); err != nil {
		s.abort(err)
		return
	}
	if len(shares) == 0 {
		then()
		return
	}
	id, left, kind := tablet.ClaimID(s.self.Unique()), shares, wanted
	var at *holding
	send := func() {
		if kind = wanted; left[0].admits {
			kind = tablet.Loading
		}
		at = s.txn.holdings.note(left[0].Address, id)
		at.freezes = at.freezes || kind == tablet.Freezing
		s.self.Pass(s.env.Tablets, tablet.Claim{
			Address: left[0].Address, Txn: s.txn.txnID(), ID: id, Kind: kind, Keys: left[0].keys, NoWait: s.noWait, Yields: yield != nil, ReplyTo: s.self.PID(),
		})
	}
	granted := func(grant tablet.Grant) {
		if kind.Reads() && at.grant != 0 && at.grant != grant {
			s.end(Ended{Err: tablet.ErrClaimLost})
			return
		} else if kind.Reads() {
			at.grant = grant
		}
		if left = left[1:]; len(left) > 0 {
			send()
		} else {
			s.dropRequest()
			then()
		}
	}
	s.ask(uint64(id), send, func(answer host.Message) {
		switch m := answer.(type) {
		case tablet.Claimed:
			if m.Tablet == at.Tablet && errors.Is(m.Err, tablet.ErrClaimed) {
				s.abort(sqlerr.New(sqlerr.LockNotAvailable, "could not obtain lock on rows of relation %q", at.Table.Name))
			} else if m.Tablet == at.Tablet && m.Err != nil {
				s.abort(m.Err)
			} else if m.Tablet == at.Tablet {
				granted(m.Grant)
			}
		case tablet.Queued:
			if limit := cmp.Or(s.patience, s.settings.LockTimeout()); limit > 0 && !s.waits {
				s.request.withdraw = s.self.After(limit, lockTimeUp{id})
			}
			s.showWait(true)
		case publisher.Deadlocked:
			s.deadlocked(m, at.Table, yield)
		case lockTimeUp:
			if s.patience > 0 {
				s.dropRequest()
				yield()
				return
			}
			s.abort(sqlerr.New(sqlerr.LockNotAvailable, "canceling statement due to lock timeout"))
		}
	})
}

func (s *statement) showWait(waits bool) {
	if s.waits != waits && s.activity != nil {
		s.activity.ShowWait(waits)
	}
	s.waits = waits
}

func (s *statement) deadlocked(m publisher.Deadlocked, table *catalog.Table, yield func()) {
	if s.dropRequest(); yield != nil {
		yield()
		return
	}
	s.abort(sqlerr.New(sqlerr.DeadlockDetected, "deadlock detected").
		WithDetail("This transaction waited for rows of %q, in a cycle of %d transactions.", table.Name, m.Transactions))
}

func claimBytes(shares []keyShare) (bytes int64) {
	for _, share := range shares {
		for _, key := range share.keys {
			bytes += claimedKeyBytes + int64(len(key))
		}
	}
	return bytes
}
