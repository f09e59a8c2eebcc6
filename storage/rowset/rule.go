package rowset

import (
	"bytes"
	"cmp"
	"math"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// overflowedSum stands for a SUM that passed 128 bits. No type admits it and
// adding keeps it, so the query that reads it fails and no merge does.
var overflowedSum = types.Int128{High: math.MinInt64}

// rule is a table's model, applied to batches of some of its columns.
type rule struct {
	model catalog.Model
	types []types.Type
	// key lists positions in the batch.
	key []int
	// combine has an entry for each column of the batch; that of a key column is empty.
	combine []catalog.Aggregation
}

// newRule is for batches of the given table columns, which include the key.
func newRule(table *catalog.Table, columns []int) *rule {
	r := &rule{model: table.Model}
	position := make(map[int]int, len(columns))
	for i, column := range columns {
		position[column] = i
		r.types = append(r.types, table.Columns[column].StoredType())
		r.combine = append(r.combine, table.Columns[column].Aggregation)
	}
	for _, column := range table.Key {
		r.key = append(r.key, position[column])
	}
	return r
}

// wholeRowRule is for batches of every column.
func wholeRowRule(table *catalog.Table) *rule {
	r := &rule{model: table.Model, types: table.StoredTypes(), key: table.Key}
	for i := range table.Columns {
		r.combine = append(r.combine, table.Columns[i].Aggregation)
	}
	return r
}

func encodeColumns(into *keys.Block, batch *vector.Batch, positions []int) {
	columns := make([]*vector.Vector, len(positions))
	for i, position := range positions {
		columns[i] = batch.Columns[position]
	}
	into.Encode(columns, nil, batch.Len)
}

// sorted returns the given rows of a batch as a run: in key order, with the
// model applied. Of rows with equal keys, the one given later is the newer.
// origins has the newest row behind each row of the run. It reorders rows.
func (r *rule) sorted(batch *vector.Batch, rowKeys *keys.Block, rows []int32, sorter *keys.Sorter) (run *vector.Batch, origins []int32) {
	run = vector.NewBatch(r.types)
	if len(r.key) > 0 {
		sorter.Sort(rowKeys, rows)
	}
	if r.model == catalog.Duplicate {
		run.AppendRows(batch, rows)
		return run, rows
	}
	ends := make([]int32, 0, len(rows))
	origins = make([]int32, 0, len(rows))
	for i, row := range rows {
		if i+1 == len(rows) || !bytes.Equal(rowKeys.At(int(row)), rowKeys.At(int(rows[i+1]))) {
			ends, origins = append(ends, int32(i+1)), append(origins, row)
		}
	}
	if r.model == catalog.Unique || len(ends) == len(rows) {
		run.AppendRows(batch, origins)
	} else {
		r.reduce(run, batch, groups{rows, ends})
	}
	return run, origins
}

// groups are rows of a batch, oldest first within each key. Group i ends before rows[ends[i]].
type groups struct{ rows, ends []int32 }

func (g groups) each(yield func(group []int32) bool) {
	start := int32(0)
	for _, end := range g.ends {
		if !yield(g.rows[start:end]) {
			return
		}
		start = end
	}
}

// reduce appends one row for each group of an Aggregate table's rows.
func (r *rule) reduce(out, in *vector.Batch, g groups) {
	chosen := make([]int32, 0, len(g.ends))
	for i, column := range in.Columns {
		if r.combine[i] == catalog.Sum {
			appendSums(out.Columns[i], column, g)
			continue
		}
		chosen = chosen[:0]
		for group := range g.each {
			chosen = append(chosen, choose(r.combine[i], column, group))
		}
		out.Columns[i].AppendRows(column, chosen)
	}
	out.Len += len(g.ends)
}

// choose returns the row whose value stands for the group.
func choose(how catalog.Aggregation, v *vector.Vector, group []int32) int32 {
	best := group[len(group)-1]
	if how == "" || how == catalog.Replace {
		return best
	}
	for i := len(group) - 2; i >= 0; i-- {
		switch row := group[i]; {
		case v.IsNull(int(row)):
		case v.IsNull(int(best)),
			how == catalog.Min && compareRows(v, row, best) < 0,
			how == catalog.Max && compareRows(v, row, best) > 0:
			best = row
		}
	}
	return best
}

func compareRows(v *vector.Vector, a, b int32) int {
	switch class := v.Type.Class(); {
	case class == types.Textual:
		return bytes.Compare(v.Text(int(a)), v.Text(int(b)))
	case class == types.Integral && !v.IsWide() && v.Type.Kind != types.Numeric:
		return cmp.Compare(v.Ints[a], v.Ints[b])
	default:
		return types.Compare(v.Type, v.Value(int(a)), v.Value(int(b)))
	}
}

func appendSums(out, in *vector.Vector, g groups) {
	floating := in.Type.Class() == types.Floating
	for group := range g.each {
		sum := types.Null
		for _, row := range group {
			switch {
			case in.IsNull(int(row)):
				continue
			case floating:
				sum.Float += in.Floats[row]
			default:
				sum.Int = addToSum(sum.Int, in.Int128(int(row)))
			}
			sum.Null = false
		}
		out.Append(sum)
	}
}

func addToSum(sum, n types.Int128) types.Int128 {
	if total, ok := sum.Add(n); ok && sum != overflowedSum && n != overflowedSum {
		return total
	}
	return overflowedSum
}

// allRows returns 0 to n-1.
func allRows(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}
