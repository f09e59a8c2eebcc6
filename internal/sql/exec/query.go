// Package exec runs plans as pipelines. A pipeline pushes batches from a source
// through streaming operators into a sink, whose contents are a later
// pipeline's source.
//
// The package starts no thread. The caller runs the lanes of a pipeline side by
// side, one short Step at a time on whatever thread is free, and starts a
// pipeline once every lane of the one before is done. No Step waits for
// another, so any interleaving works.
package exec

import (
	"fmt"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/aggregate"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/order"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

// Query is one run of a plan.
type Query struct {
	lanes     int
	account   *memory.Account
	pipelines []*Pipeline
}

// New prepares a plan to run on at most so many lanes, which allocate on first
// use. What grows is reserved in account, which the caller closes.
func New(root plan.Node, lanes int, account *memory.Account) *Query {
	q := &Query{lanes: lanes, account: account}
	last := q.build(root)
	last.results = newResults(root.Types(), lanes)
	q.end(last, last.results)
	return q
}

// Pipelines returns the pipelines in the order in which they run. The last yields the result.
func (q *Query) Pipelines() []*Pipeline { return q.pipelines }

// build returns a pipeline that yields a node's rows, and has no sink yet.
func (q *Query) build(node plan.Node) *Pipeline {
	switch n := node.(type) {
	case *plan.Scan, *plan.SystemScan:
		return &Pipeline{input: n, maxLanes: q.lanes, callWork: scanCallWork}
	case *plan.Values:
		return q.reading(vector.Held{Batch: n.Rows})
	case *plan.Filter:
		return q.build(n.Input).then(filtering(n.Condition))
	case *plan.Project:
		return q.build(n.Input).then(projecting(n.Exprs))
	case *plan.Limit:
		if n.Count == 0 {
			return q.reading(vector.Held{Batch: &vector.Batch{}})
		}
		p, window := q.build(n.Input), &window{offset: n.Offset, count: n.Count}
		p.windows = append(p.windows, window)
		return p.then(window.limiting)
	case *plan.Sort:
		return q.after(n.Input, order.New(n, q.env(), nil))
	case *plan.Aggregate:
		return q.after(n.Input, aggregate.New(n, q.env()))
	default:
		panic(fmt.Sprintf("exec: unhandled node %T", node))
	}
}

// reading starts a pipeline whose source is the query's own.
func (q *Query) reading(scan vector.Scan) *Pipeline {
	return &Pipeline{scans: []vector.Scan{scan}, maxLanes: q.lanes, callWork: mergeCallWork}
}

func (q *Query) end(p *Pipeline, sink operator.Sink) {
	p.sink = sink
	q.pipelines = append(q.pipelines, p)
}

func (q *Query) env() *operator.Env { return &operator.Env{Lanes: q.lanes, Account: q.account} }

func (q *Query) after(input plan.Node, breaker operator.Breaker) *Pipeline {
	q.end(q.build(input), breaker)
	return &Pipeline{breaker: breaker, maxLanes: q.lanes, callWork: mergeCallWork}
}
