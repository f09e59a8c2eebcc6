package planner

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

// claims are a statement's turns at its tablets. It asks for all of them before it
// does anything else, one by one in ascending order, and so no wait can form a cycle.
type claims struct {
	id tablet.ClaimID
	// shares ascend by tablet. The first without a grant is being waited for.
	shares []keyShare
	grants map[catalog.TabletID]tablet.Grant
}

// keyShare is one tablet's part of some keys.
type keyShare struct {
	tablet.Address
	// keys are encoded, or nil for all. rows say where each was in its batch.
	keys []string
	rows []int32
}

// shareKeys deals out a batch of a Unique table's key columns.
func shareKeys(table *catalog.Table, key *vector.Batch) []keyShare {
	positions := make([]int, len(key.Columns))
	for i := range positions {
		positions[i] = i
	}
	encoded := rowset.EncodeKeys(key, positions)
	var shares []keyShare
	byBucket := map[int32]int{}
	for row, bucket := range rowset.NewRouter(table, false).Buckets(key) {
		i, seen := byBucket[bucket]
		if !seen {
			i, byBucket[bucket] = len(shares), len(shares)
			shares = append(shares, keyShare{Address: tablet.Address{Tablet: table.Partitions[0].Tablet(int(bucket)), Table: table}})
		}
		shares[i].keys, shares[i].rows = append(shares[i].keys, encoded[row]), append(shares[i].rows, int32(row))
	}
	slices.SortFunc(shares, func(a, b keyShare) int { return cmp.Compare(a.Tablet, b.Tablet) })
	return shares
}

func wholeTable(table *catalog.Table) []keyShare {
	var shares []keyShare
	for _, address := range addresses(table) {
		shares = append(shares, keyShare{Address: address})
	}
	return shares
}

// claimRows waits for a claim, and then takes a snapshot that has the last writes to its rows, and the table as it was.
func (s *statement) claimRows(table *catalog.Table, kind tablet.ClaimKind, shares []keyShare, then func()) {
	s.claim(kind, shares, func() {
		stale := s.snapshot
		s.snapshot = s.env.Snapshots.Acquire()
		stale.Release()
		if current := s.snapshot.Catalog.TableByID(table.ID); current == nil || current.Version != table.Version {
			s.abort(sqlerr.New(sqlerr.SerializationFailure, "relation %q was replaced while the statement waited for it", table.Name))
			return
		}
		then()
	})
}

// awaitPassage queues a write behind the claims that refused it.
func (s *statement) awaitPassage(steps []publisher.Step, then func()) {
	shares := make([]keyShare, len(steps))
	for i, step := range steps {
		shares[i] = keyShare{Address: step.Address, keys: step.Keys(step.Table)}
	}
	s.claim(tablet.Passage, shares, then)
}

func (s *statement) claim(kind tablet.ClaimKind, shares []keyShare, then func()) {
	s.releaseClaims(s.claims)
	c := &claims{id: tablet.ClaimID(s.self.Unique()), shares: shares, grants: map[catalog.TabletID]tablet.Grant{}}
	s.claims = c
	send := func() {
		next := shares[len(c.grants)]
		s.self.Send(s.env.Tablets, tablet.Claim{Address: next.Address, ID: c.id, Kind: kind, Keys: next.keys, ReplyTo: s.self.PID()})
	}
	s.ask(uint64(c.id), send, func(answer host.Message) {
		m := answer.(tablet.Claimed)
		if m.Tablet != shares[len(c.grants)].Tablet {
			return
		}
		if m.Err != nil {
			s.abort(m.Err)
		} else if c.grants[m.Tablet] = m.Grant; len(c.grants) < len(shares) {
			send()
		} else {
			s.request = nil
			then()
		}
	})
}

// grant returns what a write to a tablet must show for the rows that it read, or 0.
func (c *claims) grant(id catalog.TabletID) tablet.Grant {
	if c == nil {
		return 0
	}
	return c.grants[id]
}

func (s *statement) releaseClaims(c *claims) {
	if c != nil {
		for _, share := range c.shares[:min(len(c.grants)+1, len(c.shares))] {
			s.self.Send(s.env.Tablets, tablet.Release{Address: share.Address, ID: c.id})
		}
	}
}
