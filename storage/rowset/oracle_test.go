package rowset

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/filter/filtertest"
)

// plainRow has a value for every column of its table.
type plainRow []types.Value

// oracle says in the plainest way what a table's model means, and makes tables and rows to try it on.
type oracle struct {
	random *rand.Rand
	table  *catalog.Table
	// tag is a column with a different value in every row that is made.
	tag     int
	lastTag int64
}

type tableKind struct {
	name                  string
	model                 catalog.Model
	keyless, mergeOnWrite bool
}

var tableKinds = []tableKind{
	{name: "duplicate", model: catalog.Duplicate},
	{name: "keyless", model: catalog.Duplicate, keyless: true},
	{name: "aggregate", model: catalog.Aggregate},
	{name: "merge-on-read", model: catalog.Unique},
	{name: "merge-on-write", model: catalog.Unique, mergeOnWrite: true},
}

func forEachKind(t *testing.T, seeds uint64, test func(t *testing.T, o *oracle)) {
	for i, kind := range tableKinds {
		for seed := range seeds {
			t.Run(fmt.Sprint(kind.name, "/", seed), func(t *testing.T) { test(t, newOracle(rand.New(rand.NewPCG(seed, uint64(i))), kind)) })
		}
	}
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func newOracle(r *rand.Rand, kind tableKind) *oracle {
	table := &catalog.Table{
		Name: "t", Model: kind.model, MergeOnWrite: kind.mergeOnWrite,
		PageBytes: oneOf(r, 512, 4096, 0), Partitions: []catalog.Partition{{Buckets: 1}},
	}
	order := r.Perm(4 + r.IntN(6))
	table.Columns = make([]catalog.Column, len(order))
	for i := range table.Columns {
		c := catalog.Column{ID: catalog.DeclaredID(i), Name: fmt.Sprint("c", i), Type: oneOf(r, filtertest.Types...)}
		if kind.model == catalog.Aggregate {
			if c.Aggregation = oneOf(r, catalog.Sum, catalog.Min, catalog.Max, catalog.Replace, catalog.ReplaceIfNotNull); c.Aggregation == catalog.Sum {
				c.Type = types.Of(types.BigInt)
			}
		}
		table.Columns[i] = c
	}
	o := &oracle{random: r, table: table, tag: order[2]}
	if table.Columns[o.tag].Type = types.Of(types.BigInt); kind.model == catalog.Aggregate {
		table.Columns[o.tag].Aggregation = catalog.Replace
	}
	if !kind.keyless {
		table.Key = order[:1+r.IntN(2)]
	}
	for _, position := range table.Key {
		table.Columns[position].Type, table.Columns[position].Aggregation = types.Of(oneOf(r, types.BigInt, types.Text)), ""
	}
	if kind.model == catalog.Unique {
		table.Columns = append(table.Columns, catalog.HiddenColumns()...)
		table.Sequence = oneOf(r, 0, catalog.SequenceID, table.Columns[order[3]].ID)
	}
	return o
}

// Rows with the delete sign were deleted at a time below this.
const lastDeletion = 100

// rows makes rows whose first key column lies in [low, high), or is NULL if low is 0.
func (o *oracle) rows(n, low, high int) []plainRow {
	r, rows, signOdds := o.random, make([]plainRow, n), oneOf(o.random, 0, 0, 0.01, 0.3, 1)
	for i := range rows {
		rows[i] = slices.Repeat([]types.Value{types.Null}, len(o.table.Columns))
	}
	for position, c := range o.table.Visible() {
		v := filtertest.Column(r, c.Type, n)
		for i, row := range rows {
			if row[position] = v.Value(i); c.Aggregation == catalog.Sum && !row[position].Null {
				row[position] = types.IntValue(r.Int64N(1000))
			}
		}
	}
	for _, row := range rows {
		o.lastTag++
		row[o.tag] = types.IntValue(o.lastTag)
		for part, position := range o.table.Key {
			number := []int{low + r.IntN(high-low), r.IntN(2)}[part]
			if row[position] = types.IntValue(int64(number)); number == 0 {
				row[position] = types.Null
			} else if o.table.Columns[position].Type.Kind == types.Text {
				row[position] = types.TextValue(fmt.Sprintf("%010d", number))
			}
		}
		if o.table.Sequence == catalog.SequenceID && r.IntN(4) > 0 {
			row[o.table.Position(catalog.SequenceID)] = types.Value{Int: types.Int128{Low: r.Uint64N(3), High: r.Int64N(3) - 1}}
		}
		if o.table.Model == catalog.Unique && r.Float64() < signOdds {
			row[o.table.Position(catalog.DeleteSignID)] = types.IntValue(1)
			row[o.table.Position(catalog.DeletedAtID)] = types.IntValue(r.Int64N(lastDeletion))
		}
	}
	return rows
}

func (o *oracle) tagOf(row plainRow) int64 { return row[o.tag].Int.Int64() }

func (o *oracle) hasSign(row plainRow) bool {
	return o.table.Model == catalog.Unique && !row[o.table.Position(catalog.DeleteSignID)].Null
}

// compare puts NULL first.
func (o *oracle) compare(position int, a, b plainRow) int {
	switch x, y := a[position], b[position]; {
	case x.Null && y.Null:
		return 0
	case x.Null:
		return -1
	case y.Null:
		return 1
	default:
		return types.Compare(o.table.Columns[position].StoredType(), x, y)
	}
}

func (o *oracle) compareKeys(a, b plainRow) int {
	for _, position := range o.table.Key {
		if order := o.compare(position, a, b); order != 0 {
			return order
		}
	}
	return 0
}

// fold sorts rows, which come oldest first, and applies the model.
func (o *oracle) fold(rows []plainRow) (folded []plainRow) {
	for _, row := range slices.SortedStableFunc(slices.Values(rows), o.compareKeys) {
		last := len(folded) - 1
		switch {
		case last < 0 || o.table.Model == catalog.Duplicate || o.compareKeys(folded[last], row) != 0:
			folded = append(folded, row)
		case o.table.Model == catalog.Aggregate:
			folded[last] = o.combine(folded[last], row)
		case o.table.Sequence == 0 || o.compare(o.table.Position(o.table.Sequence), row, folded[last]) >= 0:
			folded[last] = row
		}
	}
	return folded
}

func (o *oracle) combine(older, newer plainRow) plainRow {
	row := slices.Clone(newer)
	for i, c := range o.table.Columns {
		switch how := c.Aggregation; {
		case how == "" || how == catalog.Replace || older[i].Null:
		case newer[i].Null, how == catalog.Min && o.compare(i, older, newer) < 0, how == catalog.Max && o.compare(i, older, newer) > 0:
			row[i] = older[i]
		case how == catalog.Sum:
			row[i] = types.IntValue(older[i].Int.Int64() + newer[i].Int.Int64())
		}
	}
	return row
}

func (o *oracle) batch(rows []plainRow) *vector.Batch {
	batch := vector.NewBatch(o.table.StoredTypes())
	for _, row := range rows {
		batch.AppendValues(row...)
	}
	return batch
}

func plainRows(batch *vector.Batch) (rows []plainRow) {
	for _, i := range selected(batch) {
		row := make(plainRow, len(batch.Columns))
		for column, v := range batch.Columns {
			row[column] = v.Value(int(i))
		}
		rows = append(rows, row)
	}
	return rows
}

func (o *oracle) conditions(n int, columns []int, like []plainRow) (conditions []filter.Condition) {
	for range n {
		column := oneOf(o.random, columns...)
		values := vector.New(o.table.Columns[column].Type)
		for i := 0; i < len(like); i += 1 + len(like)/50 {
			values.Append(like[i][column])
		}
		c := filtertest.Condition(o.random, values)
		c.Column = column
		conditions = append(conditions, c)
	}
	return conditions
}

// predicate tests only the key unless the model is Duplicate, as stored ones do.
func (o *oracle) predicate(like []plainRow) *filter.Predicate {
	columns := o.table.Key
	if o.table.Model == catalog.Duplicate {
		columns = everyColumn(o.table)
	}
	return &filter.Predicate{Match: o.conditions(1+o.random.IntN(2), columns, like), Except: o.conditions(o.random.IntN(3), columns, like)}
}

func (o *oracle) countMet(conditions []filter.Condition, row plainRow) (met int) {
	for _, c := range conditions {
		v := vector.New(o.table.Columns[c.Column].Type)
		if v.Append(row[c.Column]); filtertest.Meets(&c, v, 0) {
			met++
		}
	}
	return met
}

func (o *oracle) holds(p *filter.Predicate, row plainRow) bool {
	return o.countMet(p.Match, row) == len(p.Match) && o.countMet(p.Except, row) == 0
}

func expectRows(t *testing.T, what string, got, want []plainRow) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if !slices.EqualFunc(got[i], want[i], filtertest.Same) {
			t.Fatalf("%s: row %d is\n%+v, want\n%+v", what, i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s: got %d rows, want %d", what, len(got), len(want))
	}
}
