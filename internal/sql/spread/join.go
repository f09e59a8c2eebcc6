package spread

import (
	"cmp"
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
)

// side is one input of a join.
type side struct {
	stream
	keys []expr.Expr
	// read are the columns that the join reads.
	read []int
}

func (p *pass) join(n *plan.Join) stream {
	probe, build := sidesOf(n)
	build.stream = p.place(n.Build)
	for _, f := range n.Filters {
		// The join makes no filter that would let most rows through.
		if p.passing[f] = p.rowsOf(build.stream) / cmp.Or(f.Distinct, 1); p.passing[f] > 0.5 {
			p.passing[f] = 1
		}
	}
	probe.stream = p.place(n.Probe)
	isRepeatable := probe.whole != nil && build.whole != nil && plan.CanTravel(n)
	wholeCost := probe.wholeCost + build.wholeCost + p.buildCost(build) + probeCost*p.rowsOf(probe.stream)
	strategy := p.strategyFor(n, probe, build)
	switch strategy {
	case Replicating:
		build.stream = build.replicated()
	case ReplicatingProbe:
		probe.stream = probe.replicated()
		probe.cost = probe.searchCost + (probe.cost-probe.searchCost)/float64(len(p.members))
	case Broadcasting:
		build.stream = p.move(build.stream, plan.Broadcast, nil, build.read)
	case Shuffling:
		probe, build = p.shuffled(probe, build)
	default:
		probe.stream, build.stream = p.atHome(probe.stream, probe.read), p.atHome(build.stream, build.read)
	}
	s := p.joined(n, probe, build, strategy)
	if s.whole, s.wholeCost = nil, wholeCost; isRepeatable {
		s.whole = n
	}
	return s
}

func sidesOf(n *plan.Join) (probe, build side) {
	for _, key := range n.Keys {
		probe.keys, build.keys = append(probe.keys, key.Probe), append(build.keys, key.Build)
	}
	probe.read, build.read = slices.Clip(n.ProbeColumns), slices.Clip(n.BuildColumns)
	width := len(n.Probe.Types())
	for _, column := range columnsOf(nil, n.Residual) {
		if column < width {
			probe.read = append(probe.read, column)
		} else {
			build.read = append(build.read, column-width)
		}
	}
	probe.read, build.read = columnsOf(probe.read, probe.keys...), columnsOf(build.read, build.keys...)
	return probe, build
}

// yieldsBuild reports whether a build row's fate depends on all the probe rows, so that it must be on only one node.
func yieldsBuild(kind plan.JoinKind) bool {
	return kind == plan.Right || kind == plan.Full || kind == plan.RightSemi || kind == plan.RightAnti
}

// yieldsProbe is the same of a probe row.
func yieldsProbe(kind plan.JoinKind) bool {
	return kind != plan.Inner && kind != plan.Right && kind != plan.RightSemi && kind != plan.RightAnti
}

func (p *pass) strategyFor(n *plan.Join, probe, build side) Strategy {
	if !probe.isSpread || !build.travels || !plan.CanTravel(n) {
		return gathering
	}
	nodes, costs := float64(len(p.members)), slices.Repeat([]float64{math.Inf(1)}, int(gathering+1))
	building, probing := p.buildCost(build), probeCost*p.rowsOf(probe.stream)
	shared := probe.cost + build.cost + (building+probing)/nodes
	if len(n.Keys) > 0 {
		costs[Shuffling] = shared + p.shufflingCost(probe, build)
	}
	if !yieldsBuild(n.Kind) {
		copied := probe.cost + building + probing/nodes
		if costs[Broadcasting] = copied + build.cost + p.moveCost(build.stream, plan.Broadcast, build.read); build.whole != nil {
			costs[Replicating] = copied + build.wholeCost
		}
	}
	if !yieldsProbe(n.Kind) && build.isSpread && probe.whole != nil {
		// A node's own filters spare it most of the rows that its share has no use for, though not the search for them.
		if costs[ReplicatingProbe] = shared - probe.cost + probe.wholeCost; len(n.Filters) == 0 {
			costs[ReplicatingProbe] += probing - probing/nodes
		} else {
			costs[ReplicatingProbe] -= (probe.wholeCost - probe.searchCost) * (1 - 1/nodes)
		}
	}
	if p.Prefer != Cheapest && !math.IsInf(costs[p.Prefer], 1) {
		return p.Prefer
	}
	// The rows would have to be gathered in the end, but what is done with them until then is not shared.
	costs[gathering] = 2 * (probe.cost + build.cost + building + probing + p.moveCost(probe.stream, plan.Gather, probe.read) + p.moveCost(build.stream, plan.Gather, build.read))
	return Strategy(slices.Index(costs, slices.Min(costs)))
}

func (p *pass) buildCost(build side) float64 {
	return p.rowsOf(build.stream) * (buildCost + copyCost*widthOf(picked(build.node.Types(), build.read)))
}

func (p *pass) shufflingCost(probe, build side) (cost float64) {
	if areAligned(probe, build) {
		return 0
	}
	_, probeStays, buildStays := shuffleKeys(probe, build)
	if !probeStays {
		cost += p.moveCost(probe.stream, plan.Shuffle, probe.read)
	}
	if !buildStays {
		cost += p.moveCost(build.stream, plan.Shuffle, build.read)
	}
	return cost
}

// areAligned reports whether the rows that match can be on the same node with no exchange.
func areAligned(probe, build side) bool {
	return probe.split.canAlign(build.split) && probe.split.among(probe.keys, func(value, key int) bool {
		return slices.Contains(build.split.columns[value], columnIn(build.keys[key]))
	}) != nil
}

// shuffleKeys returns the positions of the keys to shuffle by: those by which a side has been shuffled already, or else all.
func shuffleKeys(probe, build side) (keys []int, probeStays, buildStays bool) {
	if keys = probe.split.among(probe.keys, nil); keys != nil && probe.split.buckets == nil {
		return keys, true, build.split.buckets == nil && slices.Equal(keys, build.split.among(build.keys, nil))
	}
	if keys = build.split.among(build.keys, nil); keys != nil && build.split.buckets == nil {
		return keys, false, true
	}
	keys = make([]int, len(probe.keys))
	for i := range keys {
		keys[i] = i
	}
	return keys, false, false
}

// shuffled moves no row that is where it must be. Only a strategy that is preferred passes the buckets over.
func (p *pass) shuffled(probe, build side) (_, _ side) {
	if p.Prefer != Shuffling && areAligned(probe, build) {
		probe.split.align(build.split)
		return probe, build
	}
	keys, probeStays, buildStays := shuffleKeys(probe, build)
	if !probeStays {
		probe.stream = p.move(probe.stream, plan.Shuffle, picked(probe.keys, keys), probe.read)
	}
	if !buildStays {
		build.stream = p.move(build.stream, plan.Shuffle, picked(build.keys, keys), build.read)
	}
	return probe, build
}

// joined returns the stream of a join whose sides are where it runs.
func (p *pass) joined(n *plan.Join, probe, build side, strategy Strategy) stream {
	s, isShared := probe.merged(build.stream), strategy == Shuffling
	s.filters = slices.DeleteFunc(slices.Clone(s.filters), func(f *plan.RuntimeFilter) bool { return slices.Contains(n.Filters, f) })
	s.travels, s.rows, s.split = s.travels && plan.CanTravel(n), cmp.Or(n.Rows, probe.rows), splitOf(n, probe, build, strategy)
	s.isSpread = strategy != gathering
	if p.spend(&s, p.buildCost(build)+probeCost*p.rowsOf(probe.stream)); strategy == Replicating || strategy == Broadcasting {
		s.cost += p.buildCost(build) * (1 - 1/float64(len(p.members)))
	}
	if s.node = n; probe.node != n.Probe || build.node != n.Build {
		s.node = changed(n, func(n *plan.Join) {
			if n.Probe, n.Build = probe.node, build.node; isShared {
				n.Shares = len(p.members)
			}
		})
	}
	for _, x := range probe.inlets {
		// Such filters thin the build sides of joins beneath too, whose own filters then differ from node to node.
		x.Unites = x.Unites || isShared && len(n.Filters) > 0
	}
	return s
}

// splitOf follows the values that place the rows into the columns that the join never fills with NULLs.
func splitOf(n *plan.Join, probe, build side, strategy Strategy) split {
	if n.Kind == plan.Full {
		return split{}
	}
	sources := slices.Repeat([]int{-1}, len(n.ProbeColumns)+len(n.BuildColumns))
	ofProbe, ofBuild := sources[:len(n.ProbeColumns)], sources[len(n.ProbeColumns):]
	if yieldsBuild(n.Kind) || strategy == ReplicatingProbe {
		if copy(ofBuild, n.BuildColumns); n.Kind == plan.Inner {
			equate(ofProbe, n.ProbeColumns, probe, build)
		}
		return build.split.through(sources)
	}
	if copy(ofProbe, n.ProbeColumns); n.Kind == plan.Inner {
		equate(ofBuild, n.BuildColumns, build, probe)
	}
	return probe.split.through(sources)
}

// equate sets, for each of some columns of one side that is a key, the other side's column that equals it.
func equate(equals, columns []int, one, other side) {
	keys := columnsIn(one.keys)
	for i, column := range columns {
		if key := slices.Index(keys, column); key >= 0 {
			equals[i] = columnIn(other.keys[key])
		}
	}
}
