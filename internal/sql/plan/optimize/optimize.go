// Package optimize turns what a query means into a plan that runs it quickly.
//
// Its passes each take a logical tree and return one:
//
//	expand       subqueries become joins; CTEs, set operations and grouping sets become simpler nodes
//	readViews    asynchronous views are read in place of tables, those first that save most rows
//	decorrelate  no join's right side reads its left any more
//	pushFilters  conditions move towards the scans
//	pushLimits   what a limit would discard is not computed
//	prune        nor is what nobody reads
//	takeOffers   rollups are read in place of tables, by cost
//	orderJoins   by cost
//	readPaths    scans yield the paths that are followed through their jsonb columns
//
// Lowering then numbers the columns, picks each join's build side, and places run-time filters.
//
// A plan may leave out work that would have failed. It may test a condition on
// rows that a join would have dropped, but never evaluates an untaken branch.
package optimize

import (
	"fmt"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/stats"
)

// Options steer the optimizer. None changes a result.
type Options struct {
	// Statistics describes a table, or returns nil. It is asked only where there is a choice to make.
	Statistics func(*catalog.Table) *stats.Table
	// Views are the asynchronous ones that are fit to be read. If there are several, Statistics must already know their rows, and their tables'.
	Views []View
	// Literal keeps to the rewrites without which a query cannot run.
	Literal bool
	// Rollups, unless nil, lists those of a table that Hints allow.
	Rollups func(*catalog.Table) []Rollup
	Hints   Hints
	// Unpruned has scans read every partition and bucket.
	Unpruned bool
	// Unindexed has them use no index.
	Unindexed bool
	// IsLarge, unless nil, reports whether the nodes of a cluster would share a table's scan. The plan then gets the estimates for that.
	IsLarge func(*catalog.Table) bool
	// Stopped, unless nil, reports that nobody waits for the plan any more.
	Stopped func() bool
}

const (
	// maxWork is about a second. Correlated CTEs and subqueries that are copied into each other could take for ever.
	maxWork = 32 << 20
	// nodeWork is what a node costs, beside its columns and expressions.
	nodeWork = 96
	// scanWork is what a scan will cost to start, which takes messages.
	scanWork = 1024
	// subqueryWork is the least that a subquery will cost, so that a flood of them is refused before any is expanded.
	subqueryWork = 4 * nodeWork
	// guardWork is what it costs to make one operation of a guard.
	guardWork = 8
	// maxStudied bounds the conjuncts, branches or operations of a condition from which estimates and further conditions are drawn.
	maxStudied = 4096
	// maxHeight bounds the recursion of every pass, and of the executor.
	maxHeight = 5000
)

// ID names a column.
type ID = logical.ID

type optimizer struct {
	Options
	columns *logical.Columns
	work    int

	known map[logical.Node]*facts
	// workColumns has a column that stands for each work table, so that reading one counts as a correlation.
	workColumns map[*logical.WorkTable]ID
	// ours has the CTEs that expand has been through. Passes replace their nodes in place.
	ours map[*logical.CTE]bool

	// estimatesAll has the plan's scans, filters and aggregates say how many rows they yield.
	estimatesAll bool

	offers    map[logical.Node][]offer
	estimates map[logical.Node]float64
	origins   map[ID]func() origin
}

// refusal unwinds the passes.
type refusal struct{ err error }

// catch, when deferred, turns a refusal into an error.
func catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case refusal:
		*err = caught.err
	default:
		panic(caught)
	}
}

// Draft is a query that has been through the passes which need no statistics.
type Draft struct {
	optimizer *optimizer
	relation  logical.Relation
}

// Rewrite adds to columns, and leaves the relation as it is. It ends by asking Statistics all
// that the draft's Plan will, and heeds no answer, so that what is lacking can be got in between.
func Rewrite(r logical.Relation, columns *logical.Columns, options Options) (_ Draft, err error) {
	defer catch(&err)
	o := &optimizer{
		Options: options, columns: columns,
		known: map[logical.Node]*facts{}, workColumns: map[*logical.WorkTable]ID{}, ours: map[*logical.CTE]bool{},
		estimates: map[logical.Node]float64{}, origins: map[ID]func() origin{},
	}
	if r = o.prune(o.expand(r)); len(o.Views) > 0 {
		r = o.readViews(r)
	}
	if o.hasJoins(r.Node) {
		// The left side of a correlated join is best made small before it is shared.
		r.Node = o.rewrite(r.Node, o.pushFilters, o.pushLimits)
		r.Node = o.everywhere(r.Node, o.decorrelate)
	}
	r.Node = o.rewrite(r.Node, o.pushFilters, o.pushLimits)
	r = o.prune(r)
	o.gatherOffers(r)
	o.inquire(r.Node)
	return Draft{o, r}, nil
}

// Plan returns a plan that yields the relation's columns. It may be called once.
func (d Draft) Plan() (_ plan.Node, err error) {
	defer catch(&err)
	o, r := d.optimizer, d.relation
	if len(o.offers) > 0 {
		r.Node = o.everywhere(r.Node, o.takeOffers)
	}
	r.Node = o.rewrite(r.Node, o.orderJoins)
	return o.lower(o.readPaths(r)), nil
}

func (o *optimizer) hasJoins(node logical.Node) bool { return o.facts(node).joins }

// rewrite runs passes that a query can do without.
func (o *optimizer) rewrite(root logical.Node, passes ...func(logical.Node) logical.Node) logical.Node {
	if !o.Literal {
		for _, pass := range passes {
			root = o.everywhere(root, pass)
		}
	}
	return root
}

// everywhere runs a pass over the CTEs that root reads, and then over root.
func (o *optimizer) everywhere(root logical.Node, pass func(logical.Node) logical.Node) logical.Node {
	for _, cte := range o.sharedBy(root) {
		cte.Node = pass(cte.Node)
	}
	return pass(root)
}

// spend counts work and not time, so that a statement is refused on every machine or on none.
func (o *optimizer) spend(work int) {
	if o.work += work; o.work > maxWork {
		tooComplex()
	}
	if o.Stopped != nil && o.Stopped() {
		panic(refusal{sqlerr.New(sqlerr.QueryCanceled, "planning was canceled")})
	}
}

func tooComplex() {
	panic(refusal{sqlerr.New(sqlerr.StatementTooComplex, "statement is too complex to plan").
		WithHint("Keep some of its parts in temporary tables.")})
}

// must is for expressions that the optimizer makes of types that it knows.
func must(e expr.Expr, err error) expr.Expr {
	if err != nil {
		panic(fmt.Sprintf("optimize: %v", err))
	}
	return e
}
