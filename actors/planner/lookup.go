package planner

import (
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/lookup"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

const (
	// maxKeptBytes bounds a connection's kept plans, unless there is only one.
	maxKeptBytes = 1 << 20
	// keptOverhead is what each counts for besides.
	keptOverhead = 2 << 10
)

// keptLookups has what came of binding a connection's repeated statements for reuse, on one catalog.
// So any DDL, GRANT or REVOKE has them bound, and their privileges checked, again.
type keptLookups struct {
	catalog     *catalog.Catalog
	byStatement map[uint64]keptLookup
	bytes       int
}

// keptLookup has no lookup if the statement must be bound each time.
type keptLookup struct {
	settings *settings.Settings
	lookup   *bind.Lookup
}

// mayLookUp reports whether the statement could still run again, should a lookup give up.
func (s *statement) mayLookUp() bool { return !s.scans && s.rerun != nil }

// recallLookup returns the plan that is kept for a repeated statement, or else whether to try to make one.
func (s *statement) recallLookup(repeated uint64) (_ *bind.Lookup, isWanted bool) {
	// Privileges that were revoked after a transaction's snapshot count too.
	if since := s.changedSinceSnapshot(); repeated == 0 || !s.mayLookUp() || since.Then != since.Now {
		return nil, false
	}
	kept, isKept := s.lookups.byStatement[repeated]
	if !isKept || s.lookups.catalog != s.catalog || !kept.settings.BindsAs(s.settings) {
		return nil, true
	}
	return kept.lookup, false
}

// keepLookup starts afresh when there is no room, which also sheds the statements that have been closed.
func (s *statement) keepLookup(m Execute, b *bind.Lookup) {
	k, size := &s.lookups, keptOverhead
	if b != nil {
		size += b.Plan.SizeBytes() + m.TextBytes
	}
	if k.catalog != s.catalog || k.bytes+size > maxKeptBytes {
		*k = keptLookups{catalog: s.catalog, byStatement: map[uint64]keptLookup{}}
	}
	k.byStatement[m.Repeated], k.bytes = keptLookup{s.settings, b}, k.bytes+size
}

// get sends each tablet one message with its keys. The client hears nothing before the end.
func (s *statement) get(b *bind.Lookup) {
	shares, ok := b.Plan.Shares(s.arguments)
	if !ok {
		s.scanInstead()
		return
	}
	answers := make([]rowset.Got, len(shares))
	askEach(s, len(shares), func(i int, id uint64) tabletRequest {
		to := shares[i].Tablet
		return tabletRequest{to, tablet.Get{
			Address: tablet.Address{Tablet: to, Table: b.Plan.Table}, ID: id, Snapshot: s.snapshot.Commit, Own: s.own(to), ReplyTo: s.self.PID(),
			Wanted: rowset.Wanted{Keys: shares[i].Keys, Columns: b.Plan.Columns, MaxBytes: lookup.MaxBytes / len(shares)},
		}}
	}, func(i int, m tablet.Got) error {
		answers[i] = m.Got
		return m.Err
	}, func() { s.got(b, answers) })
}

func (s *statement) got(b *bind.Lookup, answers []rowset.Got) {
	var values []types.Value
	var rows, pages int
	for _, got := range answers {
		if got.IsTooLarge {
			s.scanInstead()
			return
		} else if values == nil {
			values = got.Values
		} else {
			values = append(values, got.Values...)
		}
		rows, pages = rows+got.Rows, pages+got.Pages
	}
	result, ok := b.Plan.Result(values, rows, s.arguments)
	switch {
	case !ok:
		s.scanInstead()
	case s.analysis != nil:
		actual := plan.Actual{Rows: int64(result.Len), Time: s.self.Now().Sub(s.analysis.began), Pages: vector.Pages{Read: int64(pages)}}
		s.reportOn(func() plan.Profile { return plan.Profile{b.Plan: actual} })
	default:
		s.result = Result{Command: "SELECT", Rows: int64(result.Len), Counted: true}
		s.end(Ended{Columns: b.Columns, Batch: result})
	}
}

// scanInstead runs a lookup that has given up as any other query.
func (s *statement) scanInstead() {
	s.scans = true
	s.startOver()
}
