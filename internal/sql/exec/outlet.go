package exec

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
)

// outlet is where a node's rows go: into a sink, or through a streaming operator to the next outlet.
// Pipelines that run one after another may share one.
type outlet struct {
	sink      operator.Sink
	streamers func(lane int) operator.Streamer
	next      *outlet
	tally     *tally

	// limit is the nearest on the way to the sink, or nil.
	limit *limit
	// effort is about how many further rows' work each row causes on that way.
	effort int
}

// behind returns the outlet that leads through an operator to o.
func (o *outlet) behind(tally *tally, streamers func(lane int) operator.Streamer) *outlet {
	return &outlet{streamers: streamers, next: o, tally: tally, limit: o.limit, effort: o.effort}
}

// isSatisfied reports whether no further row that is given to o can reach the sink.
func (o *outlet) isSatisfied() bool { return o.limit != nil && o.limit.isPassed() }

// opener makes one lane's instance of an operator.
type opener func(space *expr.Workspace) operator.Streamer

// perLane makes each lane's instance of an operator when it is first needed.
func (s *scheduler) perLane(open opener) func(lane int) operator.Streamer {
	instances := make([]operator.Streamer, len(s.spaces))
	return func(lane int) operator.Streamer {
		if instances[lane] == nil {
			instances[lane] = open(s.spaces[lane])
		}
		return instances[lane]
	}
}
