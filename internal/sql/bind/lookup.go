package bind

import (
	"time"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/lookup"
	"github.com/troupe-db/troupe/internal/sql/parse"
)

// Lookup is a query that names its rows by their keys.
type Lookup struct {
	Plan    *lookup.Plan
	Columns []Column
}

func (*Lookup) statement() {}

// mayLookUp rules out most queries before they are bound.
func (env Env) mayLookUp(n *parse.Select) bool {
	_, isOfOneTable := n.From.(*parse.TableRef)
	s := env.Settings
	return isOfOneTable && n.Where != nil && n.GroupBy == nil && n.Hints == nil && !env.Scans && s.LooksUp() && s.Optimizes() && s.Prunes()
}

// bindSelect binds a query that is a whole statement.
func (b *binder) bindSelect(n *parse.Select) (Statement, error) {
	r, err := b.outermostQuery(n)
	if err != nil {
		return nil, err
	}
	if !b.params.describing && b.env.mayLookUp(n) {
		if bound := b.asLookup(r); bound != nil {
			if _, areFew := bound.Plan.Shares(nil); areFew {
				return bound, nil
			}
		}
	}
	return b.asQuery(r)
}

// asLookup returns nil for a query that is none.
func (b *binder) asLookup(r *result) *Lookup {
	if len(b.locks.all) > 0 {
		return nil
	}
	if plan := lookup.New(r.relation(), &b.columns, b.params.columns); plan != nil {
		return &Lookup{plan, b.columnsOf(r.items)}
	}
	return nil
}

// BindForReuse returns a Lookup that holds for any arguments of the same types, as long as the catalog and the
// settings stay. It returns nil if the statement is no such lookup, or has an error, which Bind will then report.
func BindForReuse(s parse.Statement, env Env, arguments []expr.Const) *Lookup {
	n, isQuery := s.(*parse.Select)
	if !isQuery || !env.mayLookUp(n) || !env.Settings.ReusesPlans() {
		return nil
	}
	// With no present time, a text such as 'today' fails where it would go stale.
	env.Now, env.Postpone = time.Time{}, nil
	b := &binder{env: env, build: env.builder()}
	b.locks.outermost, b.build.Parameters = n, len(arguments)
	for _, argument := range arguments {
		if t := argument.T; t.IsReference() || t.Element().IsReference() {
			return nil
		}
		b.params.columns = append(b.params.columns, b.statementScope().newColumn(argument.T, origin{}))
	}
	r, err := b.outermostQuery(n)
	// A search is checked only as it is bound, and only if it is a constant then.
	if err != nil || *b.build.Unsteady || b.searches {
		return nil
	}
	if bound := b.asLookup(r); bound != nil && b.authorize(bound) == nil {
		return bound
	}
	return nil
}
