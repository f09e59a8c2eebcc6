package aggregate

import (
	"slices"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sql/exec/aggregate/state"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// serialMergeGroups is as many groups as one lane merges before others could start.
	serialMergeGroups = 1 << 14
	// noFeed stands for rows that only make groups.
	noFeed = -1
)

// grouping is the tables of all lanes. Once it is sealed it is a Scan,
// to be read once, of each group's keys and outputs.
type grouping struct {
	env        *operator.Env
	keyColumns []int
	keyTypes   []types.Type
	feeds      []*state.Layout
	outputs    []output
	phase      plan.Phase
	// keepsOrder is set if an output shows the order of a group's rows.
	keepsOrder bool
	// rivals counts the groupings that grow side by side, this one too.
	rivals int64
	lanes  []*lane

	// partitioned says that all groups are on the lanes' shelves, and else they are in their tables.
	partitioned bool
	// claimed counts the partitions that mergers have taken, and closed the mergers that have ended.
	claimed, closed atomic.Int32
}

// output is a call of one feed's layout.
type output struct {
	feed, call int
	t          types.Type
}

func newGrouping(keyColumns []int, keyTypes []types.Type, env *operator.Env) *grouping {
	return &grouping{env: env, keyColumns: keyColumns, keyTypes: keyTypes, lanes: make([]*lane, env.Lanes)}
}

func (g *grouping) addFeed() int {
	g.feeds = append(g.feeds, &state.Layout{})
	return len(g.feeds) - 1
}

func (g *grouping) addOutput(feed, call int, t types.Type) {
	g.outputs = append(g.outputs, output{feed, call, t})
}

// shouldSpill reports whether a lane should not keep so much in memory, if its rivals hold as much.
func (g *grouping) shouldSpill(laneBytes int64) bool { return g.env.ShouldSpill(laneBytes * g.rivals) }

// intake is the sink of one feed of a grouping.
type intake struct {
	grouping *grouping
	feed     int
}

func (in intake) Consume(lane int, b *vector.Batch) (pause bool, err error) {
	g := in.grouping
	if g.lanes[lane] == nil {
		g.lanes[lane] = newLane(g)
	}
	return g.lanes[lane].add(in.feed, b)
}

// seal ends the feeds, and returns the work of shelving the lanes' tables if that is needed.
func (g *grouping) seal() operator.Work {
	g.lanes = slices.DeleteFunc(g.lanes, func(l *lane) bool { return l == nil })
	count := 0
	for _, l := range g.lanes {
		l.dropScratch()
		count += l.table.len()
		// The final phase unites a key that comes twice.
		g.partitioned = g.partitioned || l.shelf != nil || l.table.index.mayRepeat && g.phase != plan.Partial
	}
	if g.partitioned = g.partitioned || len(g.lanes) > 1 && count > serialMergeGroups; !g.partitioned {
		return nil
	}
	for _, l := range g.lanes {
		l.shelve(false)
	}
	return shelving(g.lanes)
}

type shelving []*lane

func (s shelving) Lanes() int { return len(s) }

func (s shelving) Step(lane int) (done bool, err error) {
	busy, err := s[lane].shelf.step()
	if !busy {
		s[lane].shelf.dropScratch()
	}
	return !busy, err
}

// Parts implements vector.Scan. Each part takes partitions for as long as any are left.
func (g *grouping) Parts() int {
	if g.partitioned {
		return min(g.env.Lanes, partitions)
	}
	return 1
}

// Open implements vector.Scan.
func (g *grouping) Open(int) vector.Source {
	m := &merger{grouping: g, meter: operator.Meter{Account: g.env.Account}}
	if g.partitioned {
		return m
	}
	m.merging = true
	for _, l := range g.lanes {
		if m.table == nil {
			m.table, l.table = l.table, nil
		} else {
			m.job.pieces = append(m.job.pieces, piece{groups: l.table.groups, to: l.table.len()})
		}
	}
	if m.table == nil {
		m.table = g.newTable()
	}
	return m
}

// claim returns a partition that no merger has taken, if there is one.
func (g *grouping) claim() (job, bool) {
	p := int(g.claimed.Add(1)) - 1
	if !g.partitioned || p >= partitions {
		return job{}, false
	}
	j := job{level: 1}
	for _, l := range g.lanes {
		j.pieces = l.shelf.appendPieces(j.pieces, p)
	}
	return j, true
}

// release frees what the lanes hold.
func (g *grouping) release() {
	for _, l := range g.lanes {
		if l != nil {
			l.release()
		}
	}
	g.lanes = nil
}
