package rowset

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/placement"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// Run is rows for one tablet, in their stored types, sorted and with the model applied.
// It may lack the table's last columns, if those are hidden and all NULL.
type Run struct {
	Tablet catalog.TabletID
	Rows   *vector.Batch
}

// Router turns a load's batches into runs. One thread at a time may use it.
type Router struct {
	table     *catalog.Table
	mustBeNew bool
	hashedOn  []int
	// routes has the partitions, which may have become more than table's.
	routes *catalog.Table
	// rule is that of the last batch's columns.
	rule *rule

	rowKeys, hashKeys keys.Block
	sorter            keys.Sorter
	located           []int32
	// tabletRows has the rows of each of tablets, and slots says where a tablet is among those.
	tabletRows [][]int32
	tablets    []catalog.TabletID
	slots      map[catalog.TabletID]int
}

// NewRouter returns a router for a table. If mustBeNew, a key that comes twice in a batch is 23505.
func NewRouter(table *catalog.Table, mustBeNew bool) *Router {
	return &Router{table: table, mustBeNew: mustBeNew, hashedOn: placement.HashColumns(table), routes: table}
}

// Repartition has the router use the partitions of another version of its table.
func (r *Router) Repartition(routes *catalog.Table) { r.routes = routes }

// Route splits rows of the visible columns or of all, which have no Sel and no Dict and no longer
// change, into runs. Rows that may go to any bucket follow turn. The error may be a placement.Lacking.
func (r *Router) Route(declared *vector.Batch, turn uint64) (runs []Run, err error) {
	if declared.Len == 0 {
		return nil, nil
	}
	batch := r.stored(declared)
	only, err := r.locate(batch)
	if err != nil {
		return nil, err
	}
	if len(r.table.Key) > 0 {
		encodeColumns(&r.rowKeys, batch, r.table.Key)
	}
	switch {
	case only == nil:
		r.splitAmongPartitions(batch, turn)
	case len(r.hashedOn) > 0 && only.Buckets > 1:
		r.split(batch, only)
	case len(r.table.Key) == 0:
		return []Run{{only.Tablet(int(turn % uint64(only.Buckets))), batch}}, nil
	default:
		return r.appendRun(nil, only.Tablet(int(turn%uint64(only.Buckets))), batch, allRows(batch.Len))
	}
	for slot, tablet := range r.tablets {
		if runs, err = r.appendRun(runs, tablet, batch, r.tabletRows[slot]); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// locate returns the partition that all the rows are in, or else nil.
func (r *Router) locate(batch *vector.Batch) (_ *catalog.Partition, err error) {
	if r.routes.Partitioning == nil {
		return &r.routes.Partitions[0], nil
	}
	r.located, err = placement.Locate(r.located[:0], r.routes, batch.Project(r.table.PartitionColumns()))
	if err != nil || slices.ContainsFunc(r.located, func(at int32) bool { return at != r.located[0] }) {
		return nil, err
	}
	return &r.routes.Partitions[r.located[0]], nil
}

// loneRowBytes bounds a batch of one row that is a run as it stands. A larger one may be mostly spare room, which a copy sheds.
const loneRowBytes = 1 << 10

func (r *Router) appendRun(runs []Run, tablet catalog.TabletID, batch *vector.Batch, rows []int32) ([]Run, error) {
	if len(rows) == 0 {
		return runs, nil
	} else if batch.Len == 1 && batch.SizeBytes() <= loneRowBytes {
		return append(runs, Run{tablet, batch}), nil
	}
	groups := r.rule.group(&r.rowKeys, rows, &r.sorter)
	if err := r.rule.firstConflict(batch, groups); err != nil {
		return nil, err
	}
	run, _ := r.rule.apply(batch, groups)
	return append(runs, Run{tablet, run}), nil
}

// Tablets returns the tablet of each row of a Unique table's key columns, which have no Sel. It is 0 if the row has no partition.
func (r *Router) Tablets(key *vector.Batch) []catalog.TabletID {
	inKey := func(columns []int) (positions []int) {
		for _, column := range columns {
			positions = append(positions, slices.Index(r.table.Key, column))
		}
		return positions
	}
	encodeColumns(&r.hashKeys, key, inKey(r.hashedOn))
	located := make([]int32, key.Len)
	if r.routes.Partitioning != nil {
		located, _ = placement.Locate(located[:0], r.routes, key.Project(inKey(r.table.PartitionColumns())))
	}
	tablets := make([]catalog.TabletID, key.Len)
	for row, at := range located {
		if at >= 0 {
			p := &r.routes.Partitions[at]
			tablets[row] = p.Tablet(placement.Bucket(r.hashKeys.At(row), p.Buckets))
		}
	}
	return tablets
}

// hashed returns the rows' encoded hash columns.
func (r *Router) hashed(batch *vector.Batch) *keys.Block {
	if slices.Equal(r.hashedOn, r.table.Key) {
		return &r.rowKeys
	}
	encodeColumns(&r.hashKeys, batch, r.hashedOn)
	return &r.hashKeys
}

// addSlot makes room for the rows of one more tablet.
func (r *Router) addSlot(tablet catalog.TabletID) int {
	slot := len(r.tablets)
	if r.tablets = append(r.tablets, tablet); slot == len(r.tabletRows) {
		r.tabletRows = append(r.tabletRows, nil)
	}
	r.tabletRows[slot] = r.tabletRows[slot][:0]
	return slot
}

// split deals rows out among one partition's buckets.
func (r *Router) split(batch *vector.Batch, p *catalog.Partition) {
	r.tablets = r.tablets[:0]
	for bucket := range p.Buckets {
		r.addSlot(p.Tablet(bucket))
	}
	hashed := r.hashed(batch)
	for row := range batch.Len {
		bucket := placement.Bucket(hashed.At(row), p.Buckets)
		r.tabletRows[bucket] = append(r.tabletRows[bucket], int32(row))
	}
}

func (r *Router) splitAmongPartitions(batch *vector.Batch, turn uint64) {
	if r.tablets = r.tablets[:0]; r.slots == nil {
		r.slots = map[catalog.TabletID]int{}
	}
	clear(r.slots)
	var hashed *keys.Block
	if len(r.hashedOn) > 0 {
		hashed = r.hashed(batch)
	}
	for row, at := range r.located {
		p := &r.routes.Partitions[at]
		tablet := p.FirstTablet
		if hashed == nil {
			tablet += catalog.TabletID(turn % uint64(p.Buckets))
		} else if p.Buckets > 1 {
			tablet += catalog.TabletID(placement.Bucket(hashed.At(row), p.Buckets))
		}
		slot, isKnown := r.slots[tablet]
		if !isKnown {
			slot = r.addSlot(tablet)
			r.slots[tablet] = slot
		}
		r.tabletRows[slot] = append(r.tabletRows[slot], int32(row))
	}
}

// Join makes one run of several for a tablet, which are in input order and have the same columns.
func (r *Router) Join(runs []*vector.Batch) (*vector.Batch, error) {
	batch := vector.NewBatch(runs[0].Types())
	for _, run := range runs {
		batch.Append(run)
	}
	if len(r.table.Key) == 0 {
		return batch, nil
	}
	batch = r.stored(batch)
	encodeColumns(&r.rowKeys, batch, r.table.Key)
	joined, err := r.appendRun(nil, 0, batch, allRows(batch.Len))
	if err != nil {
		return nil, err
	}
	return joined[0].Rows, nil
}

// stored gives the columns their stored types, and leaves out the hidden ones that it can.
func (r *Router) stored(declared *vector.Batch) *vector.Batch {
	columns := declared.Columns
	for last := len(columns) - 1; last >= 0 && r.table.Columns[last].Hidden() && isAllNull(columns[last]); last-- {
		columns = columns[:last]
	}
	if r.rule == nil || len(r.rule.types) != len(columns) {
		r.rule = loadRule(r.table, len(columns), r.mustBeNew)
	}
	batch := &vector.Batch{Len: declared.Len, Columns: make([]*vector.Vector, len(columns))}
	for i, storedType := range r.rule.types {
		column := *columns[i]
		column.Type = storedType
		batch.Columns[i] = &column
	}
	return batch
}

func isAllNull(v *vector.Vector) bool { return v.HasNulls() && !slices.Contains(v.Nulls, false) }
