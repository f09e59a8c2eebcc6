package planner

import (
	"slices"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Every writer of a partitioned table holds a Loading claim at its gate. So one claim there stands for all
// its tablets, and for those that are yet to be made. Any other table's gate is its first tablet, which a claimTable asks first.

func gateOf(table *catalog.Table) tablet.Address {
	return tablet.Address{Tablet: table.Gate(), Table: table}
}

// admission returns a writer's claims at the gate. A rewrite may move that before the writer ends, so it also holds the next.
func admission(table *catalog.Table) []keyShare {
	shares := []keyShare{{Address: gateOf(table), admits: true}}
	if r := table.Building(); r != nil && r.Purpose == catalog.ForRewrite && table.Partitioning == nil {
		shares = append(shares, keyShare{Address: gateOf(table.Index(r)), admits: true})
	}
	return shares
}

// isAdmitted reports whether the transaction holds a claim at the gate that lets it write.
func (s *statement) isAdmitted(table *catalog.Table) bool {
	at := s.txn.holdings.byTablet[table.Gate()]
	return at != nil && !at.freezes
}

// throughGate puts the claim on the gate before those on some tablets, if it is needed.
func (s *statement) throughGate(table *catalog.Table, shares []keyShare) []keyShare {
	if table.Partitioning == nil && s.alone() || s.isAdmitted(table) || len(shares) > 0 && shares[0].admits {
		return shares
	}
	gates := admission(table)
	if len(shares) > 0 && shares[0].Tablet == table.Gate() {
		gates = gates[1:]
	}
	return slices.Concat(gates, shares)
}

// admit keeps a table as it is for a write. One that is alone and can run again needs that only if the table is partitioned.
func (s *statement) admit(table *catalog.Table, then func()) {
	if s.isAdmitted(table) {
		then()
		return
	}
	s.claimIn(table, tablet.Loading, admission(table), func() {
		// Its rows might be for one that has gone, and a COPY could not run again once it has begun.
		if now := s.later.TableByID(table.ID); !s.txn.repeatable && s.rerun != nil && !now.HasAll(s.catalog.TableByID(table.ID)) {
			s.startOver()
		} else {
			then()
		}
	})
}

// claimTable keeps all other writers out, at every tablet: of a narrowed table, only out of
// its partitions. Whatever the isolation level, the statement then reads the newest rows.
func (s *statement) claimTable(table *catalog.Table, then func()) {
	if table.Partitioning == nil || table.IsNarrowed() {
		s.claimNewest(table, wholeTable(table), then)
	} else {
		s.closeGate(table, wholeTable(table), then)
	}
}

// keepOut is claimTable for a statement that needs no tablet to confirm its claim.
func (s *statement) keepOut(table *catalog.Table, then func()) {
	switch {
	case table.Partitioning == nil || table.IsNarrowed():
		s.claimTable(table, then)
	case s.alone(): // Its edits apply to the table as it is by then.
		s.claimNewest(table, []keyShare{{Address: gateOf(table)}}, then)
	default:
		s.closeGate(table, nil, then)
	}
}

func (s *statement) closeGate(table *catalog.Table, shares []keyShare, then func()) {
	s.claimNewest(table, append([]keyShare{{Address: gateOf(table)}}, shares...), s.ifSamePartitions(table, then))
}

// ifSamePartitions returns a step for after a claim, which fails unless the table's partitions are those that it was bound with.
func (s *statement) ifSamePartitions(table *catalog.Table, then func()) func() {
	return func() {
		if s.later.TableByID(table.ID).SamePartitions(table) {
			then()
		} else {
			s.abort(changedMeanwhile(table))
		}
	}
}

func (s *statement) claimNewest(table *catalog.Table, shares []keyShare, then func()) {
	s.claimIn(table, tablet.Rewriting, shares, func() {
		if s.latest != nil {
			replaceSnapshot(&s.snapshot, s.latest.Retain())
		}
		then()
	})
}

// share keeps a table's writers out, and lets others do the same.
func (s *statement) share(table *catalog.Table, then func()) {
	if table.Partitioning == nil {
		s.claimIn(table, tablet.Sharing, wholeTable(table), then)
	} else {
		s.claimIn(table, tablet.Freezing, []keyShare{{Address: gateOf(table)}}, then)
	}
}

func changedMeanwhile(table *catalog.Table) error {
	return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access: relation %q was changed by another transaction", table.Name)
}
