// Package placement says in which tablet a row is, and which tablets a scan must read.
package placement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// HashColumns returns the columns that pick a row's bucket, if any do.
func HashColumns(table *catalog.Table) []int {
	if len(table.HashedOn) == 0 && table.Model != catalog.Duplicate && table.Base == 0 {
		// Any bucket would do, but rows that must combine have to meet in one.
		return table.Key
	}
	return table.HashedOn
}

// Bucket is part of the stored format. It takes the encoded HashColumns.
func Bucket(hashed []byte, buckets int) int { return int(keys.Hash(hashed) % uint64(buckets)) }

// Lacking is the error of rows whose automatic partitions are not there yet. It has a key for each, or for very many.
type Lacking []catalog.PartitionKey

func (l Lacking) Error() string { return fmt.Sprintf("%d partitions are yet to be made", len(l)) }

// Locate appends the position of each row's partition, or -1. The rows have the table's partition
// columns and no Sel. The error is about the first row that can have no partition, and else a Lacking or nil.
func Locate(located []int32, table *catalog.Table, rows *vector.Batch) ([]int32, error) {
	key, at := make(catalog.PartitionKey, len(rows.Columns)), -1
	missing := missingKeys{table: table}
	for row := range rows.Len {
		for i, column := range rows.Columns {
			key[i] = borrowedDatum(column, row)
		}
		// Rows tend to come in runs of one partition.
		if at < 0 || !table.Partitions[at].Takes(key) {
			if at = table.Locate(key); at < 0 {
				missing.add(key)
			}
		}
		located = append(located, int32(at))
	}
	if missing.err == nil && missing.keys != nil {
		return located, missing.keys
	}
	return located, missing.err
}

func borrowedDatum(column *vector.Vector, row int) catalog.Datum {
	switch {
	case column.IsNull(row):
		return catalog.MinValue
	case column.Dict != nil || len(column.Ints) == 0:
		return catalog.Datum{Text: types.Borrowed(column.Text(row)).Text}
	default:
		return catalog.Datum{Int: column.Int128(row)}
	}
}

// missingKeys keeps one key for each partition that is lacking.
type missingKeys struct {
	table *catalog.Table
	keys  Lacking
	// starts ascend. Each is a lacking list's value, or range's lower bound. last is the latest of those partitions.
	starts []catalog.PartitionKey
	last   catalog.Partition
	err    error
}

func (m *missingKeys) add(borrowed catalog.PartitionKey) {
	if m.err != nil || m.last.Takes(borrowed) {
		return
	}
	if !m.table.CanMake(borrowed) {
		m.err = noPartition(m.table, borrowed)
		return
	}
	start := borrowed
	if m.table.Partitioning.Kind == catalog.ByRange {
		m.last.Low, m.last.High = m.table.Around(borrowed)
		start = m.last.Low
	}
	if at, isKnown := slices.BinarySearchFunc(m.starts, start, catalog.PartitionKey.Compare); !isKnown && len(m.keys) <= catalog.MaxAutoPartitions {
		m.keys, m.starts = append(m.keys, owned(borrowed)), slices.Insert(m.starts, at, owned(start))
	}
}

func owned(borrowed catalog.PartitionKey) catalog.PartitionKey {
	key := slices.Clone(borrowed)
	for i := range key {
		key[i].Text = strings.Clone(key[i].Text)
	}
	return key
}

func noPartition(table *catalog.Table, key catalog.PartitionKey) error {
	var names, values []string
	for i, position := range table.PartitionColumns() {
		value := "null"
		if key[i] != catalog.MinValue {
			value = fmt.Sprintf("%.64s", table.DatumText(i, key[i]))
		}
		names, values = append(names, table.Columns[position].Name), append(values, value)
	}
	err := sqlerr.New(sqlerr.CheckViolation, `no partition of relation "%s" found for row`, table.Name).
		WithDetail("Partition key of the failing row contains (%s) = (%s).", strings.Join(names, ", "), strings.Join(values, ", "))
	if table.Partitioning.Auto {
		return err.WithHint("Automatic partitions are made for the years 1 to 9999, and for texts of up to %d bytes.", catalog.MaxListedBytes)
	}
	return err
}
