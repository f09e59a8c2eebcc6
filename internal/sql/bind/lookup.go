package bind

import (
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
	return isOfOneTable && n.Where != nil && n.GroupBy == nil && n.Hints == nil && env.looksUp()
}

func (env Env) looksUp() bool {
	s := env.Settings
	return !env.Scans && s.LooksUp() && s.Optimizes() && s.Prunes()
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
