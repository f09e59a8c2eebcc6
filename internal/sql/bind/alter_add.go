package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func (a *alteration) addColumns(s *parse.AddColumns) error {
	isAdded := false
	for _, def := range s.Elements.Columns {
		if s.IfNotExists && a.hasColumn(def.Name) {
			a.Notices = append(a.Notices, sqlerr.Noticef(sqlerr.DuplicateColumn, "%s, skipping", catalog.DuplicateColumn(a.table.Name, def.Name.Text).Message))
			continue
		}
		if err := a.addColumn(def, s); err != nil {
			return err
		}
		isAdded = true
	}
	if !isAdded {
		return nil
	}
	for _, check := range s.Elements.Checks {
		if err := a.addCheck(check); err != nil {
			return err
		}
	}
	for _, key := range s.Elements.PrimaryKeys {
		if err := a.addPrimaryKey(key); err != nil {
			return err
		}
	}
	return nil
}

func (a *alteration) hasColumn(name parse.Ident) bool {
	return slices.ContainsFunc(a.table.Visible(), func(c catalog.Column) bool { return c.Name == name.Text })
}

func (a *alteration) addColumn(def parse.ColumnDef, s *parse.AddColumns) error {
	column, err := a.defineColumn(def)
	if err != nil {
		return err
	}
	isKey := def.Key || a.table.Model == catalog.Aggregate && column.Aggregation == ""
	column.ID, column.NotNull = a.table.NextColumnID(), column.NotNull || isKey && a.table.PrimaryKey != ""
	notNull := &parse.NotNull{Column: def.Name}
	if at := slices.IndexFunc(s.Elements.NotNulls, func(n *parse.NotNull) bool { return n.Column.Text == column.Name }); at >= 0 {
		notNull = s.Elements.NotNulls[at]
	}
	place, err := a.place(s.Placement)
	err = cmp.Or(err, checkColumnName(def.Name), checkStorable([]catalog.Column{column}), checkNameLength(notNull.Name.Text, notNull.Name),
		checkColumnRole(a.table, &column, def, isKey), a.checkCounterSchema(def.Counter, a.table.Schema))
	if err != nil {
		return err
	}
	if isKey && place == (catalog.Place{}) && len(a.table.Key) > 0 {
		place.After = a.table.Columns[slices.Max(a.table.Key)].ID
	}
	isFilled, err := a.fill(&column, isKey)
	if err != nil {
		return err
	}
	// With no value for the stored rows, the constraint holds only if there are none.
	mustBeEmpty := column.NotNull && !isFilled
	if column.NotNull = column.NotNull && isFilled; column.NotNull {
		column.NotNullName = notNull.Name.Text
	}
	err = a.edit(catalog.AddColumn{Table: a.table.ID, Column: column, Place: place})
	if err == nil && mustBeEmpty {
		err = a.setNotNull(notNull)
	}
	if err != nil || !isKey {
		return err
	}
	position, key := a.table.Position(column.ID), slices.Clone(a.table.Key)
	at := slices.IndexFunc(key, func(other int) bool { return other > position })
	if at < 0 {
		at = len(key)
	}
	return a.setKey(slices.Insert(key, at, position))
}

// fill settles what the stored rows will have in a new column, and reports whether that is other than NULL.
func (a *alteration) fill(column *catalog.Column, isKey bool) (bool, error) {
	if column.Counter != nil {
		a.convert(column.ID, catalog.Text{}, byCopy)
		return true, nil
	}
	e, err := a.bindDefault(column)
	if err != nil {
		return false, err
	}
	if expr.IsVolatile(e) {
		how := online
		// Each write of a row would give it another key. And only this statement may draw from a sequence for the stored rows.
		if isKey && a.table.Model != catalog.Duplicate || len(column.Default.Sequences()) > 0 {
			how = byCopy
		}
		a.convert(column.ID, column.Default, how)
		return true, nil
	}
	value, err := expr.Evaluate(e)
	if err != nil || value.Null {
		return false, err
	}
	if column.Aggregation == catalog.Generic || column.Aggregation == catalog.Sum && (value.Int != types.Int128{} || value.Float != 0) {
		// As a Missing it would count once for each rowset that has the key.
		a.convert(column.ID, literalText(column.Type, value), underClaim)
	} else {
		column.Missing = catalog.ConstantOf(value)
	}
	return true, nil
}

func literalText(t types.Type, value types.Value) catalog.Text {
	return catalog.Text{SQL: parse.QuoteString(string(types.AppendText(nil, t, value))), Zone: "UTC"}
}

func (a *alteration) place(written parse.Placement) (catalog.Place, error) {
	if written.After.Text == "" {
		return catalog.Place{First: written.First}, nil
	}
	position, err := columnPosition(a.table, written.After)
	return catalog.Place{After: a.table.Columns[position].ID}, err
}

func (a *alteration) dropColumn(s *parse.DropColumn) error {
	if s.IfExists && !a.hasColumn(s.Column) {
		a.Notices = append(a.Notices, sqlerr.Noticef(sqlerr.Success, `column "%s" of relation "%s" does not exist, skipping`, s.Column.Text, a.table.Name))
		return nil
	}
	return a.alterColumn(s.Column, func(position int, column *catalog.Column) error {
		if a.table.PrimaryKey != "" && slices.Contains(a.table.Key, position) {
			if err := a.dropPrimaryKey(s.Cascade); err != nil {
				return err
			}
		}
		edit := catalog.DropColumn{Table: a.table.ID, Column: column.ID, Cascade: s.Cascade}
		edit.IsReplaced = slices.ContainsFunc(a.actions[slices.Index(a.actions, parse.Alteration(s)):], addsColumns)
		err := edit.Check(a.table)
		if at := slices.Index(a.table.Key, position); err == nil && at >= 0 {
			err = a.setKey(slices.Delete(slices.Clone(a.table.Key), at, at+1))
		}
		if err != nil {
			return err
		}
		return a.edit(edit)
	})
}

func addsColumns(action parse.Alteration) bool {
	_, adds := action.(*parse.AddColumns)
	return adds
}

// setKey takes positions.
func (a *alteration) setKey(key []int) error {
	if slices.Equal(key, a.table.Key) {
		return nil
	}
	a.method = max(a.method, online)
	return a.edit(catalog.SetKey{Table: a.table.ID, Key: columnIDs(a.table, key)})
}

func columnIDs(table *catalog.Table, positions []int) []catalog.ColumnID {
	ids := make([]catalog.ColumnID, len(positions))
	for i, position := range positions {
		ids[i] = table.Columns[position].ID
	}
	return ids
}

// orderColumns follows Doris for a list of all the columns of a table with a key. Any other list is the new key.
func (a *alteration) orderColumns(s *parse.OrderColumns) error {
	table := a.table
	listed, err := columnPositions(table.Visible(), s.Columns, `of relation "`+table.Name+`"`)
	if err != nil {
		return err
	}
	isKey := marked(table.Key, len(table.Columns))
	key := slices.DeleteFunc(slices.Clone(listed), func(position int) bool { return !isKey[position] })
	switch {
	case len(listed) == len(table.Visible()) && len(key) > 0:
		if err := a.setKey(key); err != nil {
			return err
		}
		return a.edit(catalog.OrderColumns{Table: table.ID, Columns: columnIDs(table, listed)})
	case table.Model != catalog.Duplicate && (len(key) != len(listed) || len(key) != len(table.Key)):
		return invalidDefinition(s, "ORDER BY of a table with a %s KEY must list exactly its key columns, or all its columns", keyKeyword(table))
	}
	for i, position := range listed {
		if column := &table.Columns[position]; !column.Type.IsPlain() {
			return notPlain(s.Columns[i], column, "be in a key")
		}
	}
	return a.setKey(listed)
}
