package planner

import (
	"time"

	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/exec"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

// analysis is the state of an EXPLAIN ANALYZE, whose statement runs in earnest but returns no rows.
type analysis struct {
	*bind.Analyze
	profiler *exec.Profiler
	began    time.Time
	// spread has its plans as they have run in a cluster.
	spread map[plan.Node]plan.Node
}

func (s *statement) analyze(b *bind.Analyze) {
	s.analysis = &analysis{b, exec.NewProfiler(s.self.Host.Now), s.self.Now(), map[plan.Node]plan.Node{}}
	if query, isQuery := b.Statement.(*bind.Query); isQuery {
		s.startQuery(query.Plan, sink{take: func(*vector.Batch) { s.credited() }, end: s.report})
	} else {
		s.run(b.Statement)
	}
}

// report ends an analysis, once its query has ended or its write has committed.
func (s *statement) report() { s.reportOn(s.analysis.profiler.Profile) }

func (s *statement) reportOn(profile func() plan.Profile) {
	a := s.analysis
	elapsed := s.self.Now().Sub(a.began)
	var rows *vector.Batch
	s.offload(func() error {
		rows = a.Report(profile(), elapsed)
		return nil
	}, func() {
		s.result = Result{Command: "EXPLAIN", Rows: int64(rows.Len), Notices: s.result.Notices}
		s.tellBegun(Begun{Columns: a.Columns, Committed: s.done && s.alone()})
		s.self.Send(s.client, Rows{s.Ref, rows})
		s.end(Ended{})
	})
}
