package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// loading is what INSERT and COPY FROM have in common while they are being bound.
type loading struct {
	*binder
	table *catalog.Table
	// columns are those of the rows to load.
	columns []catalog.Column
	// targets are the positions of the columns that the given values go to, in order.
	targets []int
}

// newLoading takes a statement's list of columns, which is nil if it has none.
func (b *binder) newLoading(table *catalog.Table, names []parse.Ident) (*loading, error) {
	targets, err := resolveColumns(table, names)
	if err != nil {
		return nil, err
	}
	l := &loading{binder: b, table: table, columns: table.Columns[:storedWidth(table)], targets: targets}
	for i, name := range names {
		if err := checkWritable(table, targets[i]); err != nil {
			return nil, pointAt(name, err)
		}
	}
	if l.givesSign() {
		l.columns = table.Columns
		return l, b.require(table.ID, catalog.Delete)
	}
	return l, nil
}

// checkWritable refuses the hidden columns that follow from others.
func checkWritable(table *catalog.Table, position int) error {
	column := &table.Columns[position]
	refusal := sqlerr.New(sqlerr.GeneratedAlways, `cannot write to column "%s"`, column.Name)
	switch {
	case column.ID == catalog.DeletedAtID:
		return refusal.WithDetail("It is set whenever the delete sign is.")
	case column.ID == catalog.SequenceID && table.Sequence != catalog.SequenceID:
		return refusal.WithDetail(`It mirrors the column "%s".`, table.Columns[table.Position(table.Sequence)].Name)
	}
	return nil
}

func (l *loading) givesSign() bool {
	return slices.Contains(l.targets, l.table.Position(catalog.DeleteSignID))
}

// storeSign turns the delete sign that a row was given, where anything but 0 and NULL deletes, into the stored form.
func (l *loading) storeSign(row []expr.Expr) error {
	deleted, err := l.build.Operator("<>", row[l.table.Position(catalog.DeleteSignID)], expr.Number("0"))
	if err == nil {
		l.signWhere(l.table, row, deleted)
	}
	return err
}

// load decides what becomes of the columns that are not targets, and of keys that are already there.
// With ON CONFLICT, that clause alone decides the latter.
func (l *loading) load(onConflict bool) (Load, error) {
	hasPrimaryKey := l.table.PrimaryKey != ""
	upserts := l.table.Model == catalog.Unique && !hasPrimaryKey && !onConflict
	return l.loadAs(hasPrimaryKey && !onConflict, upserts && l.env.Settings.PartialUpdate())
}

func (l *loading) loadAs(mustBeNew, partial bool) (load Load, err error) {
	table, given := l.table, marked(l.targets, len(l.table.Columns))
	for i, column := range l.columns {
		if column.Counter != nil && (!given[i] || column.Counter.Kind == catalog.AutoIncrement) {
			load.Generate = append(load.Generate, i)
		}
	}
	if load.Checks, err = l.bindChecks(table); err != nil {
		return load, err
	}
	if load.MustBeNew = mustBeNew; partial {
		// A row that leaves out the delete sign has none, and does not inherit one.
		for i, column := range table.Columns {
			given[i] = given[i] || column.Hidden() && column.ID != table.Sequence
		}
		if slices.Contains(given, false) {
			load.Given = given
			return load, checkPartialUpdate(table, given)
		}
	}
	return load, checkSequenceGiven(table, given)
}

func checkPartialUpdate(table *catalog.Table, given []bool) error {
	if !table.MergeOnWrite {
		return sqlerr.Unsupported("a partial update of a merge-on-read table").
			WithHint("Give every column, or use UPDATE.")
	}
	for _, position := range table.Key {
		if !given[position] {
			return sqlerr.New(sqlerr.NotNullViolation, `a partial update of relation "%s" must give the key column "%s"`,
				table.Name, table.Columns[position].Name).WithHint("Add the column, or turn partial updates off.")
		}
	}
	for _, index := range table.IndexTables() {
		if _, err := table.GivenTo(index, given); err != nil {
			return err
		}
	}
	return checkPartialChecks(table, given)
}
