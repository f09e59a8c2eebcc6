package bind

import (
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/lookup"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/types"
)

// Reusable holds for any arguments of the same types, as long as the catalog and the settings stay.
type Reusable interface {
	// With returns the statement to run, or nil if it must be bound for these arguments. It is brief enough for an actor.
	With(arguments []expr.Const) Statement
	// SizeBytes returns about its memory.
	SizeBytes() int
}

// BindForReuse returns nil unless the statement is a lookup, an INSERT of a few VALUES or an UPDATE by key.
// So it does for an error, which Bind will then report.
func BindForReuse(s parse.Statement, env Env, arguments []expr.Const) Reusable {
	if !env.Settings.ReusesPlans() || hintsOf(s) != nil {
		return nil
	}
	// With no present time, a text such as 'today' fails where it would go stale.
	env.Now, env.Postpone = time.Time{}, nil
	b := &binder{env: env, build: env.builder(), reuse: &reuseState{}}
	b.build.Parameters = len(arguments)
	for _, argument := range arguments {
		if t := argument.T; t.IsReference() || t.Element().IsReference() {
			return nil
		}
		b.params.columns = append(b.params.columns, b.statementScope().newColumn(argument.T, origin{}))
	}
	_, isQuery := s.(*parse.Select)
	if !isQuery && slices.ContainsFunc(arguments, func(c expr.Const) bool { return c.T.Kind == types.Unknown }) {
		return nil
	}
	var reusable Reusable
	switch n := s.(type) {
	case *parse.Select:
		reusable = b.reusableLookup(n)
	case *parse.Insert:
		reusable = b.reusableInsert(n)
	case *parse.Update:
		reusable = b.reusableUpdate(n)
	}
	// A search is checked only as it is bound, and only if it is a constant then.
	if *b.build.Unsteady || b.searches || b.access.refusal != nil {
		return nil
	}
	return reusable
}

func (b *binder) reusableLookup(n *parse.Select) Reusable {
	if !b.env.mayLookUp(n) {
		return nil
	}
	b.locks.outermost = n
	if r, err := b.outermostQuery(n); err == nil {
		if bound := b.asLookup(r); bound != nil {
			return bound
		}
	}
	return nil
}

// With implements Reusable. The plan reads the arguments as it runs.
func (l *Lookup) With([]expr.Const) Statement { return l }

// SizeBytes implements Reusable.
func (l *Lookup) SizeBytes() int { return l.Plan.SizeBytes() }

// ByKey has the plans of an UPDATE as lookups, which read the arguments as they run.
type ByKey struct{ Find, Rows *lookup.Plan }

type keptUpdate struct{ *Modify }

func (b *binder) reusableUpdate(n *parse.Update) Reusable {
	if n.With != nil || n.From != nil || n.Where == nil || !b.env.looksUp() {
		return nil
	}
	m, err := b.bindUpdate(n)
	if err != nil || m.ByKey == nil || m.ByKey.Find == nil || m.ByKey.Rows == nil ||
		m.Table.Partitioning != nil || !mayKeep(m.Table, m.Checks.Broken) || len(b.subqueries) > 0 {
		return nil
	}
	return keptUpdate{m}
}

func (b *binder) lookupOf(node logical.Node, columns []logical.ID) *lookup.Plan {
	return lookup.New(logical.Relation{Node: node, Columns: columns}, &b.columns, b.params.columns)
}

func (u keptUpdate) With([]expr.Const) Statement { return u.Modify }

func (u keptUpdate) SizeBytes() int {
	return u.ByKey.Find.SizeBytes() + u.ByKey.Rows.SizeBytes() + sizeBytes(u.Row) + sizeBytes(u.Checks.Broken)
}

// mayKeep reports whether a write can be kept that evaluates some expressions where it can no longer be bound anew.
// None of those may make a time of a text, which could be 'today'.
func mayKeep(table *catalog.Table, exprs []expr.Expr) bool {
	return len(table.Rollups) == 0 && areBrief(exprs) && !slices.ContainsFunc(exprs, func(e expr.Expr) bool {
		var readsText, makesTime bool
		expr.Walk(e, func(part expr.Expr) {
			switch t := part.Type(); part.(type) {
			case *expr.Column:
				readsText = readsText || t.Class() == types.Textual
			case *expr.Call:
				makesTime = makesTime || t.Kind >= types.Date && t.Kind <= types.Time || t.Kind == types.Array || t.Kind == types.Record
			}
		})
		return readsText && makesTime
	})
}

// maxBriefNodes keeps the expressions that an actor computes for a write to about a millisecond.
const maxBriefNodes = 2048

func areBrief(exprs []expr.Expr) bool {
	nodes := 0
	for _, e := range exprs {
		if nodes += expr.Size(e); nodes > maxBriefNodes || !expr.IsBrief(e) {
			return false
		}
	}
	return true
}

func sizeBytes(exprs []expr.Expr) (size int) {
	for _, e := range exprs {
		size += expr.SizeBytes(e)
	}
	return size
}
