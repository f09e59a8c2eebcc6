package planner

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/settings"
)

const (
	// maxKeptBytes bounds a connection's kept plans, unless there is only one.
	maxKeptBytes = 1 << 20
	// keptOverhead is what each counts for besides.
	keptOverhead = 2 << 10
)

// keptPlans has what came of binding a connection's repeated statements for reuse, on one catalog.
// So any DDL, GRANT or REVOKE has them bound, and their privileges checked, again.
type keptPlans struct {
	catalog     *catalog.Catalog
	byStatement map[uint64]keptPlan
	bytes       int
}

// keptPlan has no plan if the statement must be bound each time.
type keptPlan struct {
	settings *settings.Settings
	plan     bind.Reusable
}

// recall returns a repeated statement as its kept plan has it, or else whether to try to make one.
func (s *statement) recall(repeated uint64) (_ bind.Statement, isWanted bool) {
	// Privileges that were revoked after a transaction's snapshot count too. After a conflict, a write may need a wider claim.
	if since := s.changedSinceSnapshot(); repeated == 0 || !s.mayLookUp() || since.Then != since.Now || s.conflicts > 0 {
		return nil, false
	}
	switch kept, isKept := s.kept.byStatement[repeated]; {
	case !isKept || s.kept.catalog != s.catalog || !kept.settings.BindsAs(s.settings):
		return nil, true
	case kept.plan == nil:
		return nil, false
	default:
		return kept.plan.With(s.arguments), false
	}
}

// keep starts afresh when there is no room, which also sheds the statements that have been closed.
func (s *statement) keep(m Execute, plan bind.Reusable) {
	k, size := &s.kept, keptOverhead
	if plan != nil {
		size += plan.SizeBytes() + m.TextBytes
	}
	if k.catalog != s.catalog || k.bytes+size > maxKeptBytes {
		*k = keptPlans{catalog: s.catalog, byStatement: map[uint64]keptPlan{}}
	}
	k.byStatement[m.Repeated], k.bytes = keptPlan{s.settings, plan}, k.bytes+size
}
