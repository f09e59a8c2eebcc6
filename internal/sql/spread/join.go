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
	whole, isShared := probe.whole != nil && build.whole != nil && plan.CanTravel(n), false
	switch strategy := p.strategyFor(n, probe, build); {
	case strategy != gathering && p.Prefer == Cheapest && areAligned(probe, build):
		probe.split.align(build.split)
		isShared = true
	case strategy == Replicating:
		build.stream = build.replicated()
	case strategy == Broadcasting:
		build.stream = p.move(build.stream, plan.Broadcast, nil, build.read)
	case strategy == Shuffling:
		probe, build = p.shuffled(probe, build)
		isShared = true
	default:
		probe.stream, build.stream = p.atHome(probe.stream, probe.read), p.atHome(build.stream, build.read)
	}
	s := p.joined(n, probe, build, isShared)
	if s.whole = nil; whole {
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

func (p *pass) strategyFor(n *plan.Join, probe, build side) Strategy {
	if !probe.isSpread || !build.travels || !plan.CanTravel(n) {
		return gathering
	}
	nodes, building := float64(len(p.members)), buildCost*p.rowsOf(build.stream)
	costs := [...]float64{Replicating: math.Inf(1), Broadcasting: math.Inf(1), Shuffling: math.Inf(1)}
	if len(n.Keys) > 0 {
		costs[Shuffling] = build.cost + building/nodes
		if _, probeStays, buildStays := shuffleKeys(probe, build); !areAligned(probe, build) {
			if !probeStays {
				costs[Shuffling] += p.moveCost(probe.stream, plan.Shuffle, probe.read)
			}
			if !buildStays {
				costs[Shuffling] += p.moveCost(build.stream, plan.Shuffle, build.read)
			}
		}
	}
	if yieldsBuild(n.Kind) {
		// Few rows are best joined where they would have to go in the end.
		if len(n.Keys) == 0 || !areAligned(probe, build) && !p.isWorthShuffling(p.rowsOf(probe.stream)+p.rowsOf(build.stream)) {
			return gathering
		}
	} else if costs[Broadcasting] = build.cost + p.moveCost(build.stream, plan.Broadcast, build.read) + building; build.whole != nil {
		costs[Replicating] = build.wholeCost + building
	}
	if p.Prefer != Cheapest && !math.IsInf(costs[p.Prefer], 1) {
		return p.Prefer
	}
	return Replicating + Strategy(slices.Index(costs[Replicating:], slices.Min(costs[Replicating:])))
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

func (p *pass) shuffled(probe, build side) (_, _ side) {
	keys, probeStays, buildStays := shuffleKeys(probe, build)
	if !probeStays {
		probe.stream = p.move(probe.stream, plan.Shuffle, picked(probe.keys, keys), probe.read)
	}
	if !buildStays {
		build.stream = p.move(build.stream, plan.Shuffle, picked(build.keys, keys), build.read)
	}
	return probe, build
}

// joined returns the stream of a join whose sides are where it runs. With isShared, each node has only a share of the build side.
func (p *pass) joined(n *plan.Join, probe, build side, isShared bool) stream {
	s := probe.merged(build.stream)
	s.filters = slices.DeleteFunc(slices.Clone(s.filters), func(f *plan.RuntimeFilter) bool { return slices.Contains(n.Filters, f) })
	s.travels, s.rows, s.split = s.travels && plan.CanTravel(n), cmp.Or(n.Rows, probe.rows), splitOf(n, probe, build, isShared)
	p.spend(&s, buildCost*p.rowsOf(build.stream)+probeCost*p.rowsOf(probe.stream))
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
func splitOf(n *plan.Join, probe, build side, isShared bool) split {
	sources := slices.Repeat([]int{-1}, len(n.ProbeColumns)+len(n.BuildColumns))
	switch {
	case n.Kind == plan.Full:
		return split{}
	case yieldsBuild(n.Kind) && isShared:
		copy(sources[len(n.ProbeColumns):], n.BuildColumns)
		return build.split.through(sources)
	}
	copy(sources, n.ProbeColumns)
	for i := 0; n.Kind == plan.Inner && i < len(n.BuildColumns); i++ {
		if key := slices.Index(columnsIn(build.keys), n.BuildColumns[i]); key >= 0 {
			sources[len(n.ProbeColumns)+i] = columnIn(probe.keys[key])
		}
	}
	return probe.split.through(sources)
}
