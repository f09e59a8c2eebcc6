package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// narrow prunes the table's partitions for a rollup, which may lack the columns to do so itself.
// It reports whether that serves in place of the conjuncts that the rollup cannot test.
func (m *match) narrow(unstated []expr.Expr) bool {
	scan := m.stem.scan
	base := scan.Table
	if base.Partitioning == nil || len(m.stem.conjuncts) == 0 || m.Unpruned {
		return len(unstated) == 0
	}
	var spans [][]catalog.Span
	for _, column := range partitionSpans(scan, m.stem.conjuncts) {
		spans = append(spans, column)
	}
	kept := base.Within(spans)
	conditions, rest := asConditions(unstated, m.optimizer.columns.Type)
	for _, c := range conditions {
		column := slices.Index(base.PartitionColumns(), scan.Positions[slices.Index(scan.Columns, c.Column)])
		if column < 0 || slices.ContainsFunc(kept, func(at int) bool { return !covers(c, base, column, &base.Partitions[at]) }) {
			return false
		}
	}
	if len(kept) < len(base.Partitions) {
		partitions := make([]catalog.Partition, len(kept))
		for i, at := range kept {
			partitions[i] = m.table.Partitions[at]
		}
		m.pruned = m.table.WithPartitions(partitions)
	}
	return len(rest) == 0
}

// covers reports whether a condition on one of a table's partition columns holds for every row that a partition can have.
func covers(c filter.Condition, table *catalog.Table, column int, p *catalog.Partition) bool {
	t := table.PartitionType(column)
	holds := func(d catalog.Datum) bool {
		if d == catalog.MinValue || c.Test == filter.IsNull {
			return d == catalog.MinValue && c.Test == filter.IsNull
		}
		return admits(t, c, d.Value())
	}
	if table.Partitioning.Kind == catalog.ByList {
		return !p.IsDefault() && !slices.ContainsFunc(p.Values, func(key catalog.PartitionKey) bool { return !holds(key[column]) })
	}
	// A range bounds only its first column. Its last value there is the upper bound's, unless the range ends before any key with that.
	first, last := p.Low[0], p.High[0]
	if column > 0 || c.Test == filter.IsNull {
		return false
	}
	if last.Rank == 0 && !t.IsText() && !slices.ContainsFunc(p.High[1:], func(d catalog.Datum) bool { return d != catalog.MinValue }) {
		last.Int, _ = last.Int.Add(types.Int128Of(-1))
	}
	if c.Test == filter.In {
		return first == last && holds(first)
	}
	notNull := table.Columns[table.PartitionColumns()[0]].NotNull
	return (first.Rank == 0 && holds(first) || first == catalog.MinValue && notNull && !c.Low.Set) &&
		(last.Rank == 0 && holds(last) || last == catalog.MaxValue && !c.High.Set)
}
