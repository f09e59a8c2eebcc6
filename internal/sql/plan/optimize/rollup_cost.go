package optimize

import (
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/stats"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

const (
	// A row that a scan must merge costs mergeWork more than another, beyond the few that take no longer than starting the scan.
	mergeWork      = 2
	freeMergedRows = 10_000
	// mostKeyShare keeps a condition on the key worth something where the figures say that all rows pass it.
	mostKeyShare = 0.9
)

// reading is a filtered scan of a table or of one of its indexes.
type reading struct {
	table *catalog.Table
	// ids has the column at each position, or -1.
	ids           []ID
	conjunctsLeft []expr.Expr
}

func (s *stem) reading() reading {
	r := reading{table: s.scan.Table, ids: slices.Repeat([]ID{-1}, len(s.scan.Table.Columns)), conjunctsLeft: s.conjuncts}
	for i, position := range s.scan.Positions {
		if position < len(r.ids) {
			r.ids[position] = s.scan.Columns[i]
		}
	}
	return r
}

// keyConditions returns those by which a scan finds its rows in the key's order: on its first columns, of which all but the last are fixed.
func (o *optimizer) keyConditions(r reading) (leading []filter.Condition) {
	conditions, _ := asConditions(studied(r.conjunctsLeft), o.columns.Type)
	for _, position := range r.table.Key {
		at := slices.IndexFunc(conditions, func(c filter.Condition) bool { return c.Column == r.ids[position] })
		if at < 0 {
			break
		}
		c := conditions[at]
		if leading = append(leading, c); c.Test == filter.Between && (!c.Low.Set || c.Low != c.High) {
			break
		}
	}
	return leading
}

// cost is about the number of rows that a reading visits. It leaves out partitions, which prune all of a table's indexes alike.
func (o *optimizer) cost(r reading) float64 {
	table := &stats.Table{Rows: unknownTableRows, Column: func(int) stats.Column { return stats.Unknown() }}
	if o.Statistics != nil {
		if known := o.Statistics(r.table); known != nil {
			table = known
		}
	}
	rows := clamped(table.Rows)
	for i, c := range o.keyConditions(r) {
		column := table.Column(r.table.Key[i])
		column.Distinct = max(column.Distinct, 1)
		rows *= min(conditionShare(c, o.columns.Type(c.Column), column), mostKeyShare)
	}
	if r.table.MergesOnRead() {
		rows += mergeWork * max(rows-freeMergedRows, 0)
	}
	return rows
}

// isMerelyCopy reports whether an offer has the table's own rows, in no more useful order.
func (o *optimizer) isMerelyCopy(offer offer) bool {
	rollup := offer.table.Rollup
	return rollup.Where.IsZero() && !offer.stem.scan.Table.Groups(rollup) && len(o.keyConditions(offer.reading)) == 0
}

// gatherOffers finds all those for a relation, and asks Statistics what choosing among them will.
func (o *optimizer) gatherOffers(r logical.Relation) {
	if o.Rollups == nil {
		return
	}
	o.offers = map[logical.Node][]offer{}
	for _, cte := range o.sharedBy(r.Node) {
		o.findOffers(cte.Node, setOf(cte.Columns...))
	}
	o.findOffers(r.Node, setOf(r.Columns...))
	o.eachNode(r.Node, func(node logical.Node) { o.bestOffer(node) })
}

// bestOffer returns the one that saves most, and how much, or nil. One that a hint demands saves without end.
func (o *optimizer) bestOffer(node logical.Node) (best *offer, most float64) {
	for i, offer := range o.offers[node] {
		saving := math.Inf(1)
		switch {
		case o.Hints.Demand(offer.table.ID) != nil:
		case o.isMerelyCopy(offer):
			continue
		default:
			saving = o.cost(offer.stem.reading()) - o.cost(offer.reading)
			if node != offer.stem.top {
				// The stem may have an offer of its own.
				_, without := o.bestOffer(offer.stem.top)
				saving -= without
			}
		}
		// Groups never outnumber their rows, and in time are fewer.
		isTied := saving == most && offer.stem.scan.Table.Groups(offer.table.Rollup) && (best == nil || len(offer.table.Key) < len(best.table.Key))
		if saving > most || isTied {
			best, most = &o.offers[node][i], saving
		}
	}
	return best, most
}

// takeOffers replaces each node that has an offer worth taking.
func (o *optimizer) takeOffers(node logical.Node) logical.Node {
	if best, _ := o.bestOffer(node); best != nil {
		if demand := o.Hints.Demand(best.table.ID); demand != nil {
			demand.Met = true
		}
		node = best.node
	}
	return mapInputs(node, o.takeOffers)
}
