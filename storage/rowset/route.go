package rowset

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// Run is rows for one bucket, in their stored types, sorted and with the model applied.
// It may lack the table's last columns, if those are hidden and all NULL.
type Run struct {
	Bucket int
	Rows   *vector.Batch
}

// Router turns a load's batches into runs. One thread at a time may use it.
type Router struct {
	table     *catalog.Table
	mustBeNew bool
	hashedOn  []int
	// rule is that of the last batch's columns.
	rule *rule

	rowKeys, hashKeys keys.Block
	sorter            keys.Sorter
	bucketRows        [][]int32
}

// NewRouter returns a router for a table. If mustBeNew, a key that comes twice in a batch is 23505.
func NewRouter(table *catalog.Table, mustBeNew bool) *Router {
	return &Router{table: table, mustBeNew: mustBeNew, hashedOn: hashColumns(table)}
}

// hashColumns returns the columns that pick a row's bucket, if any do.
func hashColumns(table *catalog.Table) []int {
	if len(table.HashedOn) == 0 && table.Model != catalog.Duplicate && table.Base == 0 {
		// Any bucket would do, but rows that must combine have to meet in one.
		return table.Key
	}
	return table.HashedOn
}

// Route splits rows of the visible columns or of all, which have no Sel and no
// Dict and no longer change, into runs. Rows that may go anywhere follow turn.
func (r *Router) Route(declared *vector.Batch, turn uint64) ([]Run, error) {
	if declared.Len == 0 {
		return nil, nil
	}
	batch := r.stored(declared)
	buckets := uint64(r.table.Partitions[0].Buckets)
	if len(r.table.Key) > 0 {
		encodeColumns(&r.rowKeys, batch, r.table.Key)
	}
	if len(r.hashedOn) == 0 || buckets == 1 {
		if len(r.table.Key) == 0 {
			return []Run{{int(turn % buckets), batch}}, nil
		}
		return r.appendRun(nil, int(turn%buckets), batch, allRows(batch.Len))
	}
	var runs []Run
	for bucket, rows := range r.split(batch, buckets) {
		var err error
		if runs, err = r.appendRun(runs, bucket, batch, rows); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

func (r *Router) appendRun(runs []Run, bucket int, batch *vector.Batch, rows []int32) ([]Run, error) {
	if len(rows) == 0 {
		return runs, nil
	}
	groups := r.rule.group(&r.rowKeys, rows, &r.sorter)
	if err := r.rule.firstConflict(batch, groups); err != nil {
		return nil, err
	}
	run, _ := r.rule.apply(batch, groups)
	return append(runs, Run{bucket, run}), nil
}

// Buckets returns the bucket of each row of a Unique table's key columns, which have no Sel.
func (r *Router) Buckets(key *vector.Batch) []int32 {
	positions := make([]int, len(r.hashedOn))
	for i, column := range r.hashedOn {
		positions[i] = slices.Index(r.table.Key, column)
	}
	encodeColumns(&r.hashKeys, key, positions)
	buckets := make([]int32, key.Len)
	for row := range buckets {
		buckets[row] = int32(bucketOf(r.hashKeys.At(row), uint64(r.table.Partitions[0].Buckets)))
	}
	return buckets
}

// bucketOf is part of the stored format.
func bucketOf(hashed []byte, buckets uint64) uint64 { return keys.Hash(hashed) % buckets }

// split returns each bucket's rows.
func (r *Router) split(batch *vector.Batch, buckets uint64) [][]int32 {
	if r.bucketRows == nil {
		r.bucketRows = make([][]int32, buckets)
	}
	for bucket, rows := range r.bucketRows {
		r.bucketRows[bucket] = rows[:0]
	}
	hashed := &r.rowKeys
	if !slices.Equal(r.hashedOn, r.table.Key) {
		hashed = &r.hashKeys
		encodeColumns(hashed, batch, r.hashedOn)
	}
	for row := range batch.Len {
		bucket := bucketOf(hashed.At(row), buckets)
		r.bucketRows[bucket] = append(r.bucketRows[bucket], int32(row))
	}
	return r.bucketRows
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
