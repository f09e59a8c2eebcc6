package rowset

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// Run is rows for one bucket, in every stored column, sorted and with the model applied.
type Run struct {
	Bucket int
	Rows   *vector.Batch
}

// Router turns a load's batches into runs. One thread at a time may use it.
type Router struct {
	table    *catalog.Table
	rule     *rule
	hashedOn []int

	rowKeys, hashKeys keys.Block
	sorter            keys.Sorter
	bucketRows        [][]int32
}

// NewRouter returns a router for a table.
func NewRouter(table *catalog.Table) *Router {
	r := &Router{table: table, rule: wholeRowRule(table), hashedOn: table.HashedOn}
	if len(r.hashedOn) == 0 && table.Model != catalog.Duplicate {
		// Any bucket would do, but rows that must combine have to meet in one.
		r.hashedOn = table.Key
	}
	return r
}

// Route splits rows of the declared columns, which have no Sel and no Dict
// and no longer change, into runs. Rows that may go anywhere follow turn.
func (r *Router) Route(declared *vector.Batch, turn uint64) []Run {
	if declared.Len == 0 {
		return nil
	}
	batch := r.stored(declared)
	buckets := uint64(r.table.Partitions[0].Buckets)
	if len(r.hashedOn) == 0 || buckets == 1 {
		bucket := int(turn % buckets)
		if len(r.rule.key) == 0 {
			return []Run{{bucket, batch}}
		}
		encodeColumns(&r.rowKeys, batch, r.rule.key)
		run, _ := r.rule.sorted(batch, &r.rowKeys, allRows(batch.Len), &r.sorter)
		return []Run{{bucket, run}}
	}
	if len(r.rule.key) > 0 {
		encodeColumns(&r.rowKeys, batch, r.rule.key)
	}
	var runs []Run
	for bucket, rows := range r.split(batch, buckets) {
		if len(rows) > 0 {
			run, _ := r.rule.sorted(batch, &r.rowKeys, rows, &r.sorter)
			runs = append(runs, Run{bucket, run})
		}
	}
	return runs
}

// split returns each bucket's rows. Which bucket a row has is part of the stored format.
func (r *Router) split(batch *vector.Batch, buckets uint64) [][]int32 {
	if r.bucketRows == nil {
		r.bucketRows = make([][]int32, buckets)
	}
	for bucket, rows := range r.bucketRows {
		r.bucketRows[bucket] = rows[:0]
	}
	encodeColumns(&r.hashKeys, batch, r.hashedOn)
	for row := range batch.Len {
		bucket := keys.Hash(r.hashKeys.At(row)) % buckets
		r.bucketRows[bucket] = append(r.bucketRows[bucket], int32(row))
	}
	return r.bucketRows
}

// stored gives the columns their stored types, and adds the hidden ones as NULL.
func (r *Router) stored(declared *vector.Batch) *vector.Batch {
	batch := &vector.Batch{Len: declared.Len, Columns: make([]*vector.Vector, len(r.rule.types))}
	var nulls vector.Vector
	if len(declared.Columns) < len(batch.Columns) {
		nulls = vector.Vector{Nulls: make([]bool, batch.Len), Ints: make([]int64, batch.Len)}
		for row := range nulls.Nulls {
			nulls.Nulls[row] = true
		}
	}
	for i, storedType := range r.rule.types {
		column := nulls
		if i < len(declared.Columns) {
			column = *declared.Columns[i]
		}
		column.Type = storedType
		batch.Columns[i] = &column
	}
	return batch
}
