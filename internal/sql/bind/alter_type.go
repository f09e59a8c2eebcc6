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

func (a *alteration) setType(s *parse.SetType) error {
	return a.alterColumn(s.Column, func(position int, old *catalog.Column) (err error) {
		column, stored := *old, a.stored.Position(old.ID)
		if stored < 0 {
			return sqlerr.New(sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, column.Name, a.table.Name).At(s.Column.Position())
		}
		if _, isConverted := a.sources[old.ID]; isConverted || old.Type != a.stored.Columns[stored].Type {
			return sqlerr.New(sqlerr.FeatureNotSupported, `cannot alter type of column "%s" twice`, column.Name)
		}
		if column.Type, err = resolveType(s.Type); err != nil {
			return err
		}
		source, err := a.conversion(s, old, column.Type)
		if err != nil {
			return err
		}
		isPlain := source.SoleColumn() == old.ID
		if column.Variant = s.Type.Name == variantName; isPlain && column.Type == old.Type && column.Variant == old.Variant {
			return nil
		}
		if isPlain {
			if source, err = a.mirroredConversion(old, column.Type, source); err != nil {
				return err
			}
		}
		column.Default = retypedDefault(old, column.Type)
		if err := a.checkRetyped(s, position, &column); err != nil {
			return err
		}
		edit := catalog.SetColumnType{Table: a.table.ID, Column: old.ID, Type: column.Type, Variant: column.Variant, Computed: !isPlain}
		if edit.Rewritten = !isPlain || !catalog.Widens(old.Type, column.Type) || column.Variant != old.Variant; edit.Rewritten {
			how, err := a.methodFor(position, isPlain && keepsApart(old.Type, column.Type))
			if err != nil {
				return err
			}
			if !a.isMirrorable(source) {
				how = max(how, underClaim)
			}
			a.convert(old.ID, source, how)
		}
		if err := a.edit(edit); err != nil || column.Default.SQL == old.Default.SQL {
			return err
		}
		return a.edit(catalog.SetDefault{Table: a.table.ID, Column: old.ID, Default: column.Default})
	})
}

// retypedDefault gives a quoted default the type that it has been read in, as it may mean something else in another.
func retypedDefault(column *catalog.Column, to types.Type) catalog.Text {
	text, from := column.Default, column.Type
	node, _ := parse.ParseExpr(text.SQL)
	literal, isLiteral := node.(*parse.Literal)
	if isLiteral && literal.Kind == parse.StringLiteral && !from.IsText() && !catalog.Widens(from, to) && expr.CanCast(from, to, expr.Assignment) {
		text.SQL += "::" + from.String()
	}
	return text
}

// isMirrorable reports whether any writer can work a conversion out from its own row, and get what this statement would.
func (a *alteration) isMirrorable(source catalog.Text) bool {
	for _, id := range source.Columns() {
		if a.stored.Columns[a.stored.Position(id)].IsCombined() {
			return false // To combine converted values is not to convert the combined one.
		}
	}
	node, err := parse.ParseExpr(source.SQL)
	if err == nil {
		_, err = a.immutable(a.stored, "expression", func(within scope) (expr.Expr, error) { return within.scalar(node) })
	}
	return err == nil
}

// conversion returns a column's next value, as an expression over the stored row.
func (a *alteration) conversion(s *parse.SetType, column *catalog.Column, to types.Type) (text catalog.Text, err error) {
	from, subject, sql := column.Type, `column "`+column.Name+`"`, parse.QuoteName(column.Name)
	hint := `You might need to specify "USING ` + sql + `::` + to.String() + `".`
	if s.Using != nil {
		inner := a.textBinder(nil)
		inner.refusesSubqueries = "transform expression"
		e, err := inner.rowScope(a.stored).within("transform expressions").scalar(s.Using)
		if err != nil {
			return text, err
		}
		if isPlainCast(inner.build, e, &expr.Column{Index: a.stored.Position(column.ID), T: from}, to) {
			return a.sourceText(sql)
		}
		from, subject, sql, hint = e.Type(), "result of USING clause for "+subject, s.UsingSQL, "You might need to add an explicit cast."
	}
	if !expr.CanCast(from, to, expr.Assignment) {
		return text, sqlerr.New(sqlerr.DatatypeMismatch, "%s cannot be cast automatically to type %s", subject, to.Name()).WithHint("%s", hint)
	}
	return a.sourceText(sql)
}

// isPlainCast reports whether USING only spells out the cast that would be made without it, as many migrations do.
func isPlainCast(build expr.Builder, using, column expr.Expr, to types.Type) bool {
	how := expr.Assignment
	if catalog.Widens(column.Type(), to) {
		how = expr.Explicit // It has nothing to cut.
	}
	plain, err := build.Cast(column, to, how)
	return err == nil && expr.Equal(plain, using)
}

func (a *alteration) sourceText(sql string) (catalog.Text, error) {
	text, err := a.rowText(a.stored, sql)
	text.Zone = a.env.Settings.Location().String()
	return text, err
}

// checkRetyped sees that a column can play its part in the table with its new type.
func (a *alteration) checkRetyped(s *parse.SetType, position int, column *catalog.Column) error {
	table, def := a.table, parse.ColumnDef{Name: s.Column, Type: s.Type, Aggregation: s.Column}
	if _, err := a.bindDefault(column); err != nil {
		return sqlerr.New(sqlerr.DatatypeMismatch, `default for column "%s" cannot be cast automatically to type %s`, column.Name, column.Type.Name())
	}
	switch {
	case column.Counter != nil && serialNames[column.Type.Kind] == "":
		return invalidOption(`the type of column "%s" must be smallint, integer, or bigint, since it generates its values`, column.Name)
	case column.ID == table.Sequence && !canRank(column.Type):
		return invalidDefinition(s.Type, `sequence column "%s" cannot be of type %s`, column.Name, column.Type).WithDetail(sequenceTypesDetail)
	case slices.Contains(table.HashedOn, position) && !column.Type.IsPlain():
		return notPlain(s.Type, column, "be hashed on")
	}
	return cmp.Or(checkStorable([]catalog.Column{*column}), checkColumnRole(table, column, def, slices.Contains(table.Key, position)))
}

// keepsApart reports whether a cast gives different values for different ones, or else fails.
func keepsApart(from, to types.Type) bool {
	switch {
	case from.IsInteger():
		return to.IsInteger() || to.Kind == types.Decimal || to.Kind == types.Numeric || to.Kind == types.Text || to.Kind == types.Varchar
	case from.Kind == types.Decimal:
		return to.Kind == types.Decimal && to.Scale >= from.Scale || to.Kind == types.Numeric || to.Kind == types.Text || to.Kind == types.Varchar
	case from.Kind == types.Date:
		return to.Kind == types.Timestamp || to.Kind == types.Text || to.Kind == types.Varchar
	}
	return false
}

// methodFor returns how the column at a position can be converted.
func (a *alteration) methodFor(position int, keepsApart bool) (method, error) {
	table, column := a.table, &a.table.Columns[position]
	refuse := func(reason string) (method, error) {
		return 0, sqlerr.New(sqlerr.InvalidTableDefinition, `cannot convert column "%s" of table "%s"`, column.Name, table.Name).
			WithDetail("%s", reason).WithHint("Copy the rows to a table with the new type.")
	}
	identifies := table.Model != catalog.Duplicate && slices.Contains(table.Key, position)
	switch {
	case table.Partitioning != nil && slices.Contains(table.Partitioning.Columns, column.ID):
		return refuse("The table is partitioned by it.")
	case identifies && !keepsApart && table.Model == catalog.Aggregate:
		return refuse("It is in the key, and rows whose keys became equal would be combined.")
	case identifies && !keepsApart && table.Sequence != 0:
		return refuse("It is in the key, and a deleted key could come to hide a row.")
	case column.ID == table.Sequence && !keepsApart:
		return refuse("It is the table's sequence column, and the conversion could change which rows win.")
	case slices.Contains(table.HashedOn, position), identifies && (!keepsApart || len(table.HashedOn) == 0):
		return byCopy, nil
	case column.IsCombined():
		return underClaim, nil
	}
	return online, nil
}

// rebindTexts sees that the table's checks and indexes make sense, once all its columns have their new types.
func (a *alteration) rebindTexts() error {
	if !slices.ContainsFunc(a.Edits, func(edit catalog.Edit) bool { _, retypes := edit.(catalog.SetColumnType); return retypes }) {
		return nil
	}
	_, err := a.bindChecks(a.table)
	for i := 0; i < len(a.table.Indexes) && err == nil; i++ {
		err = a.rebindIndex(a.table, &a.table.Indexes[i])
	}
	return cmp.Or(err, checkFit(a.table, a.table.Filters...))
}

// modifyColumn makes a column as it is restated. Unlike ALTER COLUMN, it also converts where a cast would have to be written.
func (a *alteration) modifyColumn(s *parse.ModifyColumn) error {
	def := s.Column
	next, err := a.defineColumn(def)
	if err != nil {
		return err
	}
	return a.alterColumn(def.Name, func(position int, old *catalog.Column) error {
		isKey := slices.Contains(a.table.Key, position)
		switch {
		case def.Key && !isKey:
			return sqlerr.Unsupported(`making column "%s" a key`, old.Name).At(def.Name.Position())
		case next.Aggregation != old.Aggregation:
			return invalidDefinition(def.Name, `cannot change the aggregate function of column "%s"`, old.Name)
		case (next.Counter != nil) != (old.Counter != nil):
			return invalidDefinition(def.Name, `MODIFY COLUMN cannot change whether column "%s" generates its values`, old.Name).
				WithHint("Use ALTER COLUMN.")
		}
		def.Type.Name = cmp.Or(serialTypes[def.Type.Name], def.Type.Name)
		retype := &parse.SetType{Pos: s.Pos, Column: def.Name, Type: def.Type}
		if !expr.CanCast(old.Type, next.Type, expr.Assignment) {
			retype.UsingSQL = parse.QuoteName(old.Name) + "::" + next.Type.String()
			if retype.Using, err = parse.ParseExpr(retype.UsingSQL); err != nil {
				return unplaced(err)
			}
		}
		actions := []parse.Alteration{retype, &parse.ModifyComment{Column: def.Name, Text: def.Comment}}
		if old.Counter == nil {
			actions = slices.Insert(actions, 0, parse.Alteration(&parse.SetDefault{Column: def.Name}))
			actions = append(actions, &parse.SetDefault{Column: def.Name, Default: def.Default, DefaultSQL: def.DefaultSQL})
		}
		if next.NotNull {
			actions = append(actions, &parse.NotNull{Column: def.Name})
		} else if def.Nullable || !isKey || a.table.PrimaryKey == "" {
			actions = append(actions, &parse.DropNotNull{Column: def.Name})
		}
		for _, action := range actions {
			if err := a.alter(action); err != nil {
				return err
			}
		}
		place, err := a.place(s.Placement)
		if err != nil || place == (catalog.Place{}) {
			return err
		}
		return a.edit(catalog.MoveColumn{Table: a.table.ID, Column: old.ID, Place: place})
	})
}

func (a *alteration) modifyComment(s *parse.ModifyComment) error {
	if s.Column.Text == "" {
		return a.edit(catalog.Comment{ID: a.table.ID, Text: s.Text})
	}
	return a.alterColumn(s.Column, func(position int, column *catalog.Column) error {
		return a.edit(catalog.CommentColumn{Relation: a.table.ID, Column: column.ID, Text: s.Text})
	})
}
