package rowset

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/sketch"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// overflowedSum stands for a SUM that passed 128 bits. No type admits it and
// adding keeps it, so the query that reads it fails and no merge does.
var overflowedSum = types.Int128{High: math.MinInt64}

// rule is a table's model, applied to batches of some of its columns.
type rule struct {
	table *catalog.Table
	types []types.Type
	// key lists positions in the batch.
	key []int
	// combine has an entry for each column of the batch; that of a key column is empty.
	combine []catalog.Aggregation
	// sequence and sign are positions in the batch, or -1 if it lacks the column: then that is all NULL.
	sequence, sign int
	// mustBeNew makes it an error for two rows of a key to meet, unless one has the delete sign.
	mustBeNew bool
}

// newRule is for batches of the given table columns. To sort or merge, they must include the key.
func newRule(table *catalog.Table, columns []int) *rule {
	r := &rule{table: table, sequence: -1, sign: -1, types: make([]types.Type, len(columns)), combine: make([]catalog.Aggregation, len(columns))}
	for i, position := range columns {
		column := &table.Columns[position]
		r.types[i], r.combine[i] = column.StoredType(), column.Aggregation
		switch {
		case table.Model != catalog.Unique:
		case column.ID == catalog.DeleteSignID:
			r.sign = i
		case column.ID == table.Sequence && table.Sequence != 0:
			r.sequence = i
		}
	}
	for _, column := range table.Key {
		r.key = append(r.key, slices.Index(columns, column))
	}
	return r
}

// wholeRowRule is for batches of every column.
func wholeRowRule(table *catalog.Table) *rule { return newRule(table, everyColumn(table)) }

// loadRule is for runs of the table's first so many columns.
func loadRule(table *catalog.Table, columns int, mustBeNew bool) *rule {
	r := newRule(table, everyColumn(table)[:columns])
	r.mustBeNew = mustBeNew && table.Model == catalog.Unique
	return r
}

// replaces reports whether a Unique table's row takes the place of an older one of its key.
func (r *rule) replaces(newer *vector.Batch, i int32, older *vector.Batch, j int32) bool {
	return r.sequence < 0 || !outranks(older.Columns[r.sequence], j, newer.Columns[r.sequence], i)
}

// conflict returns the error, if it is one, of two rows that have the same key.
func (r *rule) conflict(a *vector.Batch, i int32, b *vector.Batch, j int32) error {
	if !r.mustBeNew || r.hasSign(a, i) || r.hasSign(b, j) {
		return nil
	}
	return DuplicateKey(r.table, keyAt(a, r.key, int(i)))
}

func keyAt(batch *vector.Batch, columns []int, row int) []types.Value {
	key := make([]types.Value, len(columns))
	for part, column := range columns {
		key[part] = batch.Columns[column].Value(row)
	}
	return key
}

func (r *rule) hasSign(batch *vector.Batch, row int32) bool {
	return r.sign >= 0 && !batch.Columns[r.sign].IsNull(int(row))
}

// outranks reports whether a[i] is greater than b[j]. NULL is lowest.
func outranks(a *vector.Vector, i int32, b *vector.Vector, j int32) bool {
	return !a.IsNull(int(i)) && (b.IsNull(int(j)) || compareRows(a, i, b, j) > 0)
}

// DuplicateKey returns the error for a key that a table has already.
func DuplicateKey(table *catalog.Table, key []types.Value) error {
	names, values := showKey(table, key)
	constraint := cmp.Or(table.PrimaryKey, table.Name+"_pkey")
	return sqlerr.New(sqlerr.UniqueViolation, "duplicate key value violates unique constraint %q", constraint).OfConstraint(table.Name, constraint).
		WithDetail("Key (%s)=(%s) already exists.", names, values)
}

// showKey returns the list of a key's columns, and that of its values.
func showKey(table *catalog.Table, key []types.Value) (string, string) {
	names, values := make([]string, len(key)), make([]string, len(key))
	for i, position := range table.Key {
		column := &table.Columns[position]
		if names[i], values[i] = column.Name, "null"; !key[i].Null {
			values[i] = string(types.AppendText(nil, column.Type, key[i]))
		}
	}
	return strings.Join(names, ", "), strings.Join(values, ", ")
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
// origins has the row that stands for each row of the run. It reorders rows.
func (r *rule) sorted(batch *vector.Batch, rowKeys *keys.Block, rows []int32, sorter *keys.Sorter) (run *vector.Batch, origins []int32) {
	return r.apply(batch, r.group(rowKeys, rows, sorter))
}

// group sorts rows, and finds those that the model brings together.
func (r *rule) group(rowKeys *keys.Block, rows []int32, sorter *keys.Sorter) groups {
	if len(r.key) > 0 {
		sorter.Sort(rowKeys, rows)
	}
	if r.table.Model == catalog.Duplicate {
		return groups{rows: rows}
	}
	ends := make([]int32, 0, len(rows))
	for i, row := range rows {
		if i+1 == len(rows) || !bytes.Equal(rowKeys.At(int(row)), rowKeys.At(int(rows[i+1]))) {
			ends = append(ends, int32(i+1))
		}
	}
	if len(ends) == len(rows) {
		return groups{rows: rows}
	}
	return groups{rows, ends}
}

// firstConflict returns the error of the first group that may not be one.
func (r *rule) firstConflict(batch *vector.Batch, g groups) error {
	for group := range g.each {
		for i := 1; i < len(group) && r.mustBeNew; i++ {
			if err := r.conflict(batch, group[i-1], batch, group[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *rule) apply(batch *vector.Batch, g groups) (run *vector.Batch, origins []int32) {
	run = vector.NewBatch(r.types)
	if g.ends == nil {
		run.AppendRows(batch, g.rows)
		return run, g.rows
	}
	origins = make([]int32, 0, len(g.ends))
	for group := range g.each {
		best := group[0]
		for _, row := range group[1:] {
			if r.replaces(batch, row, batch, best) {
				best = row
			}
		}
		origins = append(origins, best)
	}
	if r.table.Model == catalog.Unique {
		run.AppendRows(batch, origins)
	} else {
		r.reduce(run, batch, g)
	}
	return run, origins
}

// groups are rows of a batch, oldest first within each key. Group i ends before rows[ends[i]].
// If every row is alone, ends may be nil.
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
		if r.combine[i].United() != types.Unknown {
			appendUnions(out.Columns[i], column, g)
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
			how == catalog.Min && compareRows(v, row, v, best) < 0,
			how == catalog.Max && compareRows(v, row, v, best) > 0:
			best = row
		}
	}
	return best
}

func compareRows(a *vector.Vector, i int32, b *vector.Vector, j int32) int {
	switch class := a.Type.Class(); {
	case class == types.Textual:
		return bytes.Compare(a.Text(int(i)), b.Text(int(j)))
	case class == types.Integral && !a.IsWide() && !b.IsWide() && a.Type.Kind != types.Numeric:
		return cmp.Compare(a.Ints[i], b.Ints[j])
	default:
		return types.Compare(a.Type, a.Value(int(i)), b.Value(int(j)))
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
			case floating && sum.Null:
				sum.Float = in.Floats[row] // Adding to 0 would lose the sign of -0.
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

// appendUnions unites the sketches of each group. One that is alone is copied as it is.
func appendUnions(out, in *vector.Vector, g groups) {
	union := types.NewUnion(in.Type.Kind)
	if in.Type.Kind == types.Bitmap {
		union = &sketch.Borrower{}
	}
	for group := range g.each {
		if len(group) == 1 {
			out.AppendRows(in, group)
			continue
		}
		union.Reset()
		isNull := true
		for _, row := range group {
			if !in.IsNull(int(row)) {
				union.Add(in.Text(int(row)))
				isNull = false
			}
		}
		if isNull {
			out.AppendNull()
			continue
		}
		// The value is made in place, since it may be long.
		out.AppendText(nil)
		out.Bytes = union.AppendTo(out.Bytes)
		out.Offsets[len(out.Offsets)-1] = uint32(len(out.Bytes))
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
