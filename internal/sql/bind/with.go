package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// maxChainDepth bounds the depth of a query with all that it reads through WITH written out, and so the stack of later passes.
const maxChainDepth = 4 * parse.MaxDepth

// withScope is the queries of one WITH clause or else a barrier: a place through which no query can read itself.
type withScope struct {
	outer   *withScope
	queries map[string]*cte
	// around is where the queries are bound, and binding the innermost one that is under way.
	around  scope
	binding *cte
	// barrier completes a message.
	barrier string
}

// cte is a query of a WITH clause.
type cte struct {
	*parse.CTE
	clause *withScope
	// bound is nil until it is finished.
	bound *logical.CTE
	items []selectItem
	free  []*expr.Column
	// depth is its own and that of the deepest query that it reads.
	depth   int
	started bool
	// work is set once its recursive term is under way, and seed has the outputs of the other.
	work       *logical.WorkTable
	seed       []expr.Expr
	readItself bool
}

// with returns a scope that has the queries of a clause, which may be nil.
func (s scope) with(n *parse.With) (scope, error) {
	if n == nil {
		return s, nil
	}
	clause := &withScope{outer: s.ctes, queries: make(map[string]*cte, len(n.Queries))}
	s.ctes = clause
	clause.around = s
	all := make(map[string]*cte, len(n.Queries))
	for _, written := range n.Queries {
		if all[written.Name.Text] != nil {
			return s, sqlerr.New(sqlerr.DuplicateAlias, `WITH query name "%s" specified more than once`, written.Name.Text).At(written.Name.Position())
		}
		all[written.Name.Text] = &cte{CTE: written, clause: clause}
	}
	if n.Recursive {
		clause.queries = all
		s.recursiveClauses++
		defer func() { s.recursiveClauses-- }()
	}
	for _, written := range n.Queries {
		c := all[written.Name.Text]
		if !c.started {
			if err := c.bind(n.Recursive); err != nil {
				return s, err
			}
		}
		clause.queries[written.Name.Text] = c
	}
	return s, nil
}

func (s scope) barringRecursion(where string) scope {
	if s.recursiveClauses > 0 {
		s.ctes = &withScope{outer: s.ctes, barrier: where}
	}
	return s
}

func (c *cte) bind(mayRecur bool) error {
	s, clause := c.clause.around, c.clause
	outer, outerDeepest, mark := clause.binding, s.deepestRead, len(s.uses)
	clause.binding, c.started, s.deepestRead = c, true, 0
	// Queries that read later ones are bound one within the other.
	if s.bindingDepth += c.Depth; s.bindingDepth > maxChainDepth {
		return chainTooDeep(c.Name)
	}
	var r *result
	var err error
	if mayRecur && c.hasRecursiveForm() {
		r, err = c.recursive(s)
	} else {
		r, err = s.typedQuery(c.Query, nil)
	}
	if err != nil {
		return err
	}
	if c.depth = c.Depth + s.deepestRead; c.depth > maxChainDepth {
		return chainTooDeep(c.Name)
	}
	clause.binding, s.deepestRead, s.bindingDepth = outer, max(outerDeepest, s.deepestRead), s.bindingDepth-c.Depth
	c.bound = &logical.CTE{Name: c.Name.Text, Relation: r.relation(), Materialized: c.Materialized, NotMaterialized: c.NotMaterialized}
	c.free = slices.Clone(s.uses[mark:])
	return c.name(r.items)
}

func chainTooDeep(at parse.Node) error {
	return sqlerr.New(sqlerr.StatementTooComplex, "WITH queries are chained more than %d levels deep", maxChainDepth).At(at.Position())
}

// name sets the columns that readers see.
func (c *cte) name(items []selectItem) error {
	if len(c.Columns) > len(items) {
		return sqlerr.New(sqlerr.InvalidColumnReference, `WITH query "%s" has %d columns available but %d columns specified`,
			c.Name.Text, len(items), len(c.Columns)).At(c.Name.Position())
	}
	c.items = slices.Clone(items)
	for i, name := range c.Columns {
		c.items[i].name = name.Text
	}
	return nil
}

// readCTE returns nil if no query of a WITH clause has the name.
func (s scope) readCTE(name parse.Name) (*result, error) {
	barrier := ""
	for clause := s.ctes; clause != nil && len(name.Parts) == 1; clause = clause.outer {
		c := clause.queries[name.Last()]
		if c == nil {
			barrier = cmp.Or(barrier, clause.barrier)
			continue
		}
		if !c.started {
			if err := c.bind(true); err != nil {
				return nil, err
			}
		}
		if c.bound == nil {
			return s.readWorkTable(c, barrier)
		}
		s.uses, s.deepestRead = append(s.uses, c.free...), max(s.deepestRead, c.depth)
		scan := &logical.CTEScan{CTE: c.bound, Columns: s.newColumns(expr.Types(valuesOf(c.items)))}
		for i, id := range c.bound.Columns {
			from := &s.origins[scan.Columns[i]]
			from.base, from.traits = s.origins[id].base, s.origins[id].traits
		}
		return s.resultOf(scan, scan.Columns, c.items), nil
	}
	return nil, nil
}
