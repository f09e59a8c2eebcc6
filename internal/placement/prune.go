package placement

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// maxPruningKeys is about where a list of keys has come to name every bucket.
const maxPruningKeys = 256

// TabletsFor returns, in order, the tablets that may have a row which meets the conditions.
// Unless spans is nil, the row also has each partition column within its spans.
func TabletsFor(table *catalog.Table, conditions []filter.Condition, spans []Spans) []catalog.TabletID {
	partitions := partitionsFor(table, conditions, spans)
	hashed, isListed := ListKeys(table, HashColumns(table), conditions)
	if !isListed {
		return catalog.TabletsOf(partitions)
	}
	var tablets []catalog.TabletID
	for _, partition := range partitions {
		first := len(tablets)
		for _, key := range hashed {
			if id := partition.Tablet(Bucket(key, partition.Buckets)); !slices.Contains(tablets[first:], id) {
				tablets = append(tablets, id)
			}
		}
	}
	slices.Sort(tablets)
	return tablets
}

func partitionsFor(table *catalog.Table, conditions []filter.Condition, known []Spans) (partitions []catalog.Partition) {
	if table.Partitioning == nil {
		return table.Partitions
	}
	var within [][]catalog.Span
	for i, position := range table.PartitionColumns() {
		spans := Anything()
		if known != nil {
			spans = known[i]
		}
		for c := range conditions {
			if conditions[c].Column == position {
				spans = spans.Intersect(SpansOf(table.Columns[position].Type, &conditions[c]))
			}
		}
		within = append(within, spans)
	}
	for _, at := range table.Within(within) {
		partitions = append(partitions, table.Partitions[at])
	}
	return partitions
}

// ListKeys returns every encoded value of some columns that the conditions allow, if those are few.
func ListKeys(table *catalog.Table, columns []int, conditions []filter.Condition) (listed [][]byte, isListed bool) {
	listed = [][]byte{nil}
	for _, column := range columns {
		t := table.Columns[column].StoredType()
		values, isListed := listValues(t, column, conditions)
		if !isListed || len(listed)*len(values) > maxPruningKeys {
			return nil, false
		}
		var longer [][]byte
		for _, start := range listed {
			for _, value := range values {
				longer = append(longer, keys.AppendValue(slices.Clip(start), t, value))
			}
		}
		listed = longer
	}
	return listed, len(columns) > 0
}

// listValues returns the shortest list that a condition confines a column to.
func listValues(t types.Type, column int, conditions []filter.Condition) (values []types.Value, isListed bool) {
	for i := range conditions {
		switch c := &conditions[i]; {
		case c.Column != column:
		case c.Test == filter.IsNull:
			return []types.Value{types.Null}, true
		case c.Test == filter.Between && c.Low.Set && c.High.Set && types.Compare(t, c.Low.Value, c.High.Value) == 0:
			return []types.Value{c.Low.Value}, true
		case c.Test == filter.In && (!isListed || len(c.Values) < len(values)):
			values, isListed = c.Values, true
		}
	}
	return values, isListed
}
