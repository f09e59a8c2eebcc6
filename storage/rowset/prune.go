package rowset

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
func TabletsFor(table *catalog.Table, conditions []filter.Condition) []catalog.TabletID {
	hashed, isListed := listKeys(table, hashColumns(table), conditions)
	if !isListed {
		return table.Tablets()
	}
	var tablets []catalog.TabletID
	for _, partition := range table.Partitions {
		for _, key := range hashed {
			tablets = append(tablets, partition.Tablet(int(bucketOf(key, uint64(partition.Buckets)))))
		}
	}
	slices.Sort(tablets)
	return slices.Compact(tablets)
}

// listKeys returns every encoded value of some columns that the conditions allow, if those are few.
func listKeys(table *catalog.Table, columns []int, conditions []filter.Condition) (listed [][]byte, isListed bool) {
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
