package planner

import (
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/lookup"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

// mayLookUp reports whether the statement could still run again, should a lookup give up.
// Only a scan goes by skip_files.
func (s *statement) mayLookUp() bool {
	return !s.scans && s.rerun != nil && s.settings.SkippedFiles() == nil
}

// get runs a lookup. The client hears nothing before the end.
func (s *statement) get(b *bind.Lookup) {
	s.getRows(b.Plan, func(result *vector.Batch, pages int) {
		if s.analysis != nil {
			actual := plan.Actual{Rows: int64(result.Len), Time: s.self.Now().Sub(s.analysis.began), Pages: vector.Pages{Read: int64(pages)}}
			s.reportOn(func() plan.Profile { return plan.Profile{b.Plan: actual} })
			return
		}
		s.result = Result{Command: "SELECT", Rows: int64(result.Len), Counted: true}
		s.end(Ended{Columns: b.Columns, Batch: result})
	})
}

// getRows sends each tablet one message with its keys. If the plan gives up, the statement runs again.
func (s *statement) getRows(p *lookup.Plan, then func(rows *vector.Batch, pages int)) {
	shares, ok := p.Shares(s.arguments)
	if !ok {
		s.scanInstead()
		return
	}
	answers := make([]rowset.Got, len(shares))
	askEach(s, len(shares), func(i int, id uint64) tabletRequest {
		to := shares[i].Tablet
		return tabletRequest{to, tablet.Get{
			Address: tablet.Address{Tablet: to, Table: p.Table}, ID: id, Snapshot: s.snapshot.Commit, Own: s.own(to), ReplyTo: s.self.PID(),
			Wanted: rowset.Wanted{Keys: shares[i].Keys, Columns: p.Columns, MaxBytes: lookup.MaxBytes / len(shares)},
		}}
	}, func(i int, m tablet.Got) error {
		answers[i] = m.Got
		return m.Err
	}, func() { s.got(p, answers, then) })
}

func (s *statement) got(p *lookup.Plan, answers []rowset.Got, then func(*vector.Batch, int)) {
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
	s.progress().Read(int64(rows))
	if result, ok := p.Result(values, rows, s.arguments); ok {
		then(result, pages)
	} else {
		s.scanInstead()
	}
}

// scanInstead runs a lookup that has given up as any other query.
func (s *statement) scanInstead() {
	s.scans = true
	s.startOver()
}
