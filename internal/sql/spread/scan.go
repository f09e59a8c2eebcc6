package spread

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/placement"
	"github.com/troupe-db/troupe/internal/sql/plan"
)

const (
	// maxReplicatedBytes bounds the tablets that a node reads whole though it does not own them, since they fill its caches.
	maxReplicatedBytes = 256 << 20
	// Owners read their own tablets unless one has this many times its even share, or twice that where it saves an exchange.
	maxImbalance = 1.2
	// maxCountedTests allows for a scan's first test leaving fewer rows to the others.
	maxCountedTests = 1.5
	// guessedRowBytes is the room that a stored row takes.
	guessedRowBytes = 32
)

// survey is what a scan would read.
type survey struct {
	// tablets may have rows for it, and take so much room each.
	tablets   []catalog.TabletID
	sizes     []int64
	sizeBytes int64
	// isPinned says that the transaction has written one of them, and mustLeave one of another node's.
	isPinned, mustLeave bool
	isLarge             bool
	// mayStripe says that nodes can share each tablet.
	mayStripe bool
}

func (p *pass) survey(n *plan.Scan) *survey {
	s := new(survey)
	for _, id := range n.Tablets(n.Conditions) {
		if sizeBytes, isWritten := p.cluster.Stored(id); isWritten || p.cluster.Pinned[id] {
			s.tablets = append(s.tablets, id)
			s.sizeBytes += sizeBytes
		}
		if p.cluster.Pinned[id] {
			s.isPinned, s.mustLeave = true, s.mustLeave || p.cluster.Owner(id) != p.cluster.Home
		}
	}
	slices.Sort(s.tablets)
	for _, id := range s.tablets {
		sizeBytes, _ := p.cluster.Stored(id)
		s.sizes = append(s.sizes, sizeBytes)
	}
	// A scan that names its keys is likely to read little, which their owners have cached.
	_, namesKeys := placement.ListKeys(n.Table, placement.HashColumns(n.Table), n.Conditions)
	s.isLarge = s.sizeBytes >= p.LeastBytes
	s.mayStripe = !s.isPinned && !namesKeys && !n.Table.MergesOnRead()
	return s
}

// enlist picks the nodes that take part: the home node, the owners of what is to be dealt out, and as many more as stripes would keep busy.
func (p *pass) enlist(scans []*plan.Scan) {
	isMember, wanted := make([]bool, p.cluster.Nodes), int64(0)
	isMember[p.cluster.Home] = true
	for _, n := range scans {
		s := p.survey(n)
		if p.surveys[n] = s; !s.isLarge && !s.mustLeave {
			continue
		}
		for _, id := range s.tablets {
			isMember[p.cluster.Owner(id)] = true
		}
		if s.mayStripe {
			wanted = max(wanted, (s.sizeBytes+int64(len(isMember)))/max(p.LeastBytes, 1)+1)
		}
	}
	for _, is := range isMember {
		if is {
			wanted--
		}
	}
	for node, is := range isMember {
		if is || wanted > 0 {
			p.members = append(p.members, node)
		}
		if !is {
			wanted--
		}
	}
}

// draft is a scan that gets its deal once the plan is whole.
type draft struct {
	scan *plan.Scan
	*survey
	buckets *buckets
}

func (p *pass) scan(n *plan.Scan) stream {
	v := p.surveys[n]
	s := stream{node: n, travels: true, rows: n.Rows, isSpread: v.mustLeave || v.isLarge && !p.repeats}
	stored := n.TableRows * float64(len(v.tablets)) / float64(max(n.Table.TabletCount(), 1))
	if n.TableRows == 0 {
		if stored, s.rows = float64(v.sizeBytes)/guessedRowBytes, float64(v.sizeBytes)/guessedRowBytes; len(n.Conditions) > 0 {
			s.rows *= narrowShare
		}
	}
	for _, f := range n.Filters {
		if _, isOfJoin := p.passing[f.Filter]; isOfJoin && !slices.Contains(s.filters, f.Filter) {
			s.filters = append(s.filters, f.Filter)
		}
	}
	s.searchCost = scanCost * stored * min(float64(len(n.Conditions)+len(s.filters)), maxCountedTests)
	p.spend(&s, s.searchCost+widthOf(n.Types())*min(fetchCost*p.rowsOf(s), scanCost*stored))
	if !v.isPinned && v.sizeBytes <= maxReplicatedBytes {
		s.whole = n
	}
	if s.isSpread {
		d := draft{changed(n, func(*plan.Scan) {}), v, p.bucketsOf(n.Table, v)}
		if s.node, p.drafts = d.scan, append(p.drafts, d); d.buckets != nil {
			for _, column := range placement.HashColumns(n.Table) {
				s.split.columns = append(s.split.columns, []int{column})
			}
			s.split.buckets = d.buckets
			s.split = s.split.through(n.Columns)
		}
	}
	return s
}

// bucketsOf gives each bucket to the owner of its largest tablet. It returns nil if there is no rule to rely on, or a few nodes would do all the work.
func (p *pass) bucketsOf(table *catalog.Table, v *survey) *buckets {
	if len(placement.HashColumns(table)) == 0 || v.isPinned || len(v.tablets) == 0 {
		return nil
	}
	first := table.PartitionOf(v.tablets[0])
	b := &buckets{readers: make([]int32, first.Buckets), sizeBytes: v.sizeBytes}
	for bucket := range b.readers {
		b.readers[bucket] = int32(bucket % len(p.members))
	}
	largest := slices.Repeat([]int64{-1}, first.Buckets)
	for i, id := range v.tablets {
		partition := table.PartitionOf(id)
		if partition.Buckets != first.Buckets {
			return nil
		}
		if bucket := id - partition.FirstTablet; v.sizes[i] > largest[bucket] {
			largest[bucket], b.readers[bucket] = v.sizes[i], p.ownerOf(id)
		}
	}
	if p.LeastBytes > 0 && p.imbalance(v, b.readersOf(table, v.tablets)) > 2*maxImbalance {
		return nil
	}
	return b
}

func (b *buckets) readersOf(table *catalog.Table, tablets []catalog.TabletID) []int32 {
	readers := make([]int32, len(tablets))
	for i, id := range tablets {
		readers[i] = b.readers[id-table.PartitionOf(id).FirstTablet]
	}
	return readers
}

// ownerOf returns a place among the members.
func (p *pass) ownerOf(tablet catalog.TabletID) int32 {
	place, _ := slices.BinarySearch(p.members, p.cluster.Owner(tablet))
	return int32(place)
}

// imbalance returns how many times its even share the busiest node would read.
func (p *pass) imbalance(v *survey, readers []int32) float64 {
	loads := make([]int64, len(p.members))
	for i, reader := range readers {
		loads[reader] += v.sizes[i]
	}
	return float64(slices.Max(loads)) * float64(len(loads)) / float64(cmp.Or(v.sizeBytes, 1))
}

func (p *pass) deal(d draft) *plan.Deal {
	if d.buckets != nil && d.buckets.root().isRelied {
		return &plan.Deal{Tablets: d.tablets, Readers: d.buckets.root().readersOf(d.scan.Table, d.tablets), Rule: plan.ByBucket}
	}
	owners := make([]int32, len(d.tablets))
	for i, id := range d.tablets {
		owners[i] = p.ownerOf(id)
	}
	if d.mayStripe && p.imbalance(d.survey, owners) > maxImbalance {
		return &plan.Deal{Tablets: d.tablets, Rule: plan.InStripes}
	}
	return &plan.Deal{Tablets: d.tablets, Readers: owners, Rule: plan.ByOwner}
}
