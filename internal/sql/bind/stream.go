package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// streaming is a Stream Load or a Routine Load while it is being bound.
type streaming struct {
	*parse.Load
	mapping *mapping
	table   *catalog.Table
	// columns are the table's, as statements name them. row has the value of each that has been given one.
	columns []catalog.Column
	row     []expr.Expr
	bound   *CopyFrom
}

func (b *binder) bindLoad(s *parse.Load) (*CopyFrom, error) {
	table, err := b.resolveTableFor(s.Table, catalog.Insert)
	if err != nil {
		return nil, err
	}
	if table, err = narrowed(table, s.Partitions); err != nil {
		return nil, unplaced(err)
	}
	bound := &CopyFrom{Table: table, Options: s.Format, MaxFilterRatio: s.MaxFilterRatio, Advance: s.Advance}
	l := &streaming{Load: s, mapping: b.newMapping(table, s.Format.Lenient), table: table, columns: nameableColumns(table), row: make([]expr.Expr, len(table.Columns)), bound: bound}
	steps := []func() error{l.checkOptions, l.readFields, l.computeColumns, l.giveSequence, l.giveSign, l.completeRow, l.selectRows}
	if s.Update == parse.UpdateFlexible {
		steps = []func() error{l.checkOptions, l.checkFlexible, l.readPatches}
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, unplaced(err)
		}
	}
	bound.Options.Tolerant, bound.Options.Clock, bound.Options.Fields = true, b.build.Clock, len(bound.Fields)
	if err := bound.Options.Validate(); err != nil || s.Label == "" {
		return bound, err
	}
	return bound, b.label(bound, Label{Name: s.Label, Precommit: s.Precommit, Lifetime: s.Lifetime})
}

func (l *streaming) checkOptions() error {
	const invalid = sqlerr.InvalidParameterValue
	switch unique := l.table.Model == catalog.Unique; {
	case l.Merge != parse.Append && !unique:
		return sqlerr.New(invalid, `merge_type MERGE and DELETE need a table with a unique key, and "%s" has none`, l.table.Name)
	case l.Update != parse.Upsert && !unique:
		return sqlerr.New(invalid, `a partial update needs a table with a unique key, and "%s" has none`, l.table.Name)
	case l.Merge == parse.MergeOrDelete && l.Delete == nil:
		return sqlerr.New(invalid, "merge_type MERGE needs a delete condition")
	case l.Merge != parse.MergeOrDelete && l.Delete != nil:
		return sqlerr.New(invalid, "a delete condition needs merge_type MERGE")
	case l.Update == parse.UpdateFixed && l.Columns == nil:
		return sqlerr.New(invalid, "a partial update of fixed columns needs the option columns").
			WithHint("Name the key and the columns to update, or let each JSON row say by UPDATE_FLEXIBLE_COLUMNS.")
	}
	return nil
}

func (l *streaming) position(name string) int { return catalog.FindColumn(l.columns, name) }

// listed returns the load's columns. A list that only computes leaves the fields to be the table's columns, but for those computed from others.
func (l *streaming) listed() (all []parse.LoadColumn, err error) {
	if all = slices.Clone(l.Columns); len(all) > maxOutputs+len(l.columns) {
		return nil, sqlerr.New(sqlerr.TooManyColumns, "a load can name at most %d more columns than its table has", maxOutputs)
	}
	isListed := map[string]bool{}
	for _, column := range l.Columns {
		if !column.ReadsItself {
			isListed[l.mapping.key(column.Name.Text)] = true
		}
	}
	add := func(name string) {
		if !isListed[l.mapping.key(name)] {
			all = append(all, parse.LoadColumn{Name: parse.Ident{Text: name}})
		}
	}
	if !slices.ContainsFunc(l.Columns, func(c parse.LoadColumn) bool { return c.Value == nil }) {
		for _, column := range l.table.Visible() {
			add(column.Name)
		}
	}
	for _, name := range l.Hidden {
		if i := l.position(name.Text); i < 0 || !l.columns[i].Hidden() {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, `hidden_columns: relation "%s" has no hidden column "%s"`, l.table.Name, name.Text)
		}
		add(name.Text)
	}
	return all, nil
}

// readFields reads a field that goes straight to a column, under its own name or another, in that column's type. Any other is text.
func (l *streaming) readFields() error {
	listed, err := l.listed()
	if err != nil {
		return err
	}
	computed, renamed := map[int]bool{}, map[string]*catalog.Column{}
	for _, column := range listed {
		if position := l.position(column.Name.Text); column.Value != nil && position >= 0 {
			computed[position] = true
			if source, isName := column.Value.(*parse.ColumnRef); isName && l.Mentions(source.Column) == 1 {
				renamed[l.mapping.key(source.Column)] = &l.columns[position]
			}
		}
	}
	for _, column := range listed {
		if column.Value != nil {
			continue
		}
		field, position := catalog.Column{Name: column.Name.Text, Type: types.Of(types.Text)}, l.position(column.Name.Text)
		if l.mapping.has(field.Name) {
			return repeatedColumnError(column.Name)
		}
		isDirect, target := position >= 0 && !computed[position], renamed[l.mapping.key(field.Name)]
		if isDirect {
			field, target = l.columns[position], &l.columns[position]
		}
		if name := field.Name; target != nil {
			field = *target
			field.Name, field.NotNull = name, false // Its row may be unselected, or delete its key.
		}
		value := &expr.Column{Index: len(l.bound.Fields), T: field.Type}
		l.bound.Fields = append(l.bound.Fields, field)
		if l.mapping.define(field.Name, value, target == nil); isDirect {
			l.row[position] = value
		}
	}
	if len(l.bound.Fields) == 0 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "columns: the load names no field of its input")
	}
	l.bound.Where, err = l.mapping.condition(l.Preceding, "PRECEDING FILTER")
	return err
}

// computeColumns lets each expression read those before it.
func (l *streaming) computeColumns() error {
	for _, column := range l.Columns {
		if column.Value == nil {
			continue
		}
		var target types.Type
		position := l.position(column.Name.Text)
		if position >= 0 {
			target = l.columns[position].Type
		}
		value, err := l.mapping.valueFor(target, column.Value)
		if err == nil && position >= 0 {
			value, err = l.give(position, value)
		}
		if err != nil {
			return err
		}
		l.mapping.define(column.Name.Text, value, false)
	}
	return nil
}

// give sets a column. Text is read as a value of any type, as a field is.
func (l *streaming) give(position int, value expr.Expr) (_ expr.Expr, err error) {
	column := &l.columns[position]
	if l.row[position] != nil {
		return nil, repeatedColumnError(parse.Ident{Text: column.Name})
	}
	if value.Type().IsText() && !column.Type.IsText() {
		value, err = l.mapping.read(value, column.Type)
	} else {
		value, err = l.mapping.assign(value, column, "expression")
	}
	l.row[position] = value
	return value, err
}

func (l *streaming) giveSequence() error {
	name, position := l.Sequence.Text, l.table.Position(l.table.Sequence)
	switch {
	case name == "" || position >= 0 && l.position(name) == position:
		return nil
	case l.table.Sequence == 0:
		return sqlerr.New(sqlerr.InvalidParameterValue, `the load names a sequence column, but relation "%s" has no sequence`, l.table.Name)
	case l.table.Sequence != catalog.SequenceID:
		return sqlerr.New(sqlerr.InvalidParameterValue, `the sequence of relation "%s" is its column "%s", and cannot be "%s"`,
			l.table.Name, l.columns[position].Name, name)
	}
	value, err := l.mapping.value(&parse.ColumnRef{Column: name})
	if err == nil {
		_, err = l.give(position, value)
	}
	return err
}

func (l *streaming) giveSign() (err error) {
	deletes := expr.Expr(expr.Bool(true))
	switch l.Merge {
	case parse.Append:
		return nil
	case parse.MergeOrDelete:
		if deletes, err = l.mapping.condition(l.Delete, "DELETE"); err != nil {
			return err
		}
	}
	_, err = l.give(l.table.Position(catalog.DeleteSignID), expr.Case([]expr.Expr{deletes}, []expr.Expr{expr.Number("1")}, expr.Number("0")))
	return err
}

func (l *streaming) completeRow() error {
	names := []parse.Ident{}
	for position, value := range l.row {
		if value != nil {
			names = append(names, parse.Ident{Text: l.columns[position].Name})
		}
	}
	if len(names) == 0 {
		return sqlerr.New(sqlerr.UndefinedColumn, `columns: none of the names is a column of relation "%s"`, l.table.Name)
	}
	loading, err := l.mapping.newLoading(l.table, names)
	if err != nil {
		return err
	}
	if l.bound.Load, err = loading.loadAs(false, l.Update != parse.Upsert); err != nil {
		return err
	}
	l.bound.Row = l.row[:len(loading.columns)]
	return loading.completeCopy(l.bound)
}

// selectRows binds WHERE, which also sees the columns that take their defaults. Counters come later, to the selected rows alone.
func (l *streaming) selectRows() error {
	for position, column := range l.table.Visible() {
		if !l.mapping.has(column.Name) && column.Counter == nil {
			l.mapping.define(column.Name, l.row[position], false)
		}
	}
	where, err := l.mapping.condition(l.Where, "WHERE")
	if where != nil && l.bound.Where != nil {
		where = expr.Case([]expr.Expr{l.bound.Where}, []expr.Expr{where}, expr.Bool(false))
	}
	l.bound.Where = cmp.Or(where, l.bound.Where)
	return err
}

// namesFields reports whether a row of a format can lack some of them.
func namesFields(kind format.Kind) bool { return kind == format.JSON || kind == format.Parquet }
