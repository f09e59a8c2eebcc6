package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// columnText is the expression that reads a column of a table.
func columnText(column *catalog.Column) catalog.Text {
	sql := parse.QuoteName(column.Name)
	return catalog.Text{SQL: sql, Mentions: []catalog.Mention{{Kind: catalog.ColumnMention, End: len(sql), Column: column.ID}}}
}

// totalType is the one in which a rollup holds sums of a type, so that a sum overflows there no sooner than in a query.
func totalType(t types.Type) types.Type {
	switch t.Kind {
	case types.TinyInt, types.SmallInt, types.Int:
		return types.Of(types.BigInt)
	default:
		return (&catalog.Column{Type: t, Aggregation: catalog.Sum}).StoredType()
	}
}

// impliedOrder returns the key of a Duplicate rollup that states none.
func impliedOrder(columns []catalog.Column) (key []int) {
	for i := 0; i < min(len(columns), maxImpliedKeyColumns) && columns[i].Type.IsPlain(); i++ {
		key = append(key, i)
	}
	return key
}

// defineRollup takes the ones that the statement has defined so far, which FROM may name.
func defineRollup(table *catalog.Table, def parse.RollupDef, earlier []catalog.Rollup) (catalog.Rollup, error) {
	r := catalog.Rollup{Name: def.Name.Text, Purpose: catalog.ForRollup, Model: table.Model}
	positions, err := columnPositions(table.Visible(), def.Columns, "named in rollup")
	if err := cmp.Or(err, checkNameLength(r.Name, def.Name)); err != nil {
		return r, err
	}
	for i, position := range positions {
		column := &table.Columns[position]
		r.Columns = append(r.Columns, catalog.Column{Name: column.Name, Type: column.Type, Aggregation: column.Aggregation})
		if r.Sources = append(r.Sources, columnText(column)); slices.Contains(table.Key, position) {
			r.Key = append(r.Key, i)
		}
	}
	if table.Model == catalog.Duplicate {
		err = orderRollup(&r, def)
	} else {
		err = combineRollup(table, &r, def)
	}
	return r, cmp.Or(err, checkRollupOrigin(table, &r, def, earlier))
}

func orderRollup(r *catalog.Rollup, def parse.RollupDef) (err error) {
	if r.Key = impliedOrder(r.Columns); def.Key == nil {
		return nil
	}
	r.Key, err = columnPositions(r.Columns, def.Key, "named in key")
	for i, position := range r.Key {
		if !r.Columns[position].Type.IsPlain() {
			return notPlain(def.Key[i], &r.Columns[position], "be in a key")
		}
	}
	return err
}

// combineRollup sees that the rows of a Unique or an Aggregate table can be combined by the keys that a rollup has.
func combineRollup(table *catalog.Table, r *catalog.Rollup, def parse.RollupDef) error {
	switch {
	case def.Key != nil:
		return invalidDefinition(def.Key[0], "a rollup of a table with a %s KEY cannot have a DUPLICATE KEY", keyKeyword(table)).
			WithDetail("Its key is those of its columns that are in the table's, in the order given.")
	case len(r.Key) == len(table.Key):
		return nil
	case table.Model == catalog.Unique:
		return invalidDefinition(def.Name, `rollup "%s" must have every column of the table's %s KEY`, r.Name, keyKeyword(table))
	case len(r.Key) == 0:
		return invalidDefinition(def.Name, `rollup "%s" needs a key column`, r.Name)
	}
	for i := range r.Columns {
		switch column := &r.Columns[i]; column.Aggregation {
		case catalog.Replace, catalog.ReplaceIfNotNull:
			return invalidDefinition(def.Columns[i], `rollup "%s" must have every key column, since "%s" is a %s column`, r.Name, column.Name, column.Aggregation)
		case catalog.Sum:
			column.Type = totalType(column.Type)
		}
	}
	return nil
}

// checkRollupOrigin checks FROM. The rows are the same whichever index they come from, and are read from the base.
func checkRollupOrigin(table *catalog.Table, r *catalog.Rollup, def parse.RollupDef, earlier []catalog.Rollup) error {
	if def.From.Text == "" || def.From.Text == table.Name {
		return nil
	}
	known := catalog.Table{Name: table.Name, Rollups: slices.Concat(table.Rollups, earlier)}
	origin, err := rollupNamed(&known, def.From)
	for i := 0; err == nil && i < len(r.Sources); i++ {
		if !origin.Needs(r.Sources[i].SoleColumn()) {
			err = sqlerr.New(sqlerr.UndefinedColumn, `column "%s" of rollup "%s" does not exist`, r.Columns[i].Name, origin.Name).At(def.Columns[i].Position())
		}
	}
	return err
}

// rollupNamed finds one that is no view's.
func rollupNamed(table *catalog.Table, name parse.Ident) (*catalog.Rollup, error) {
	switch r := table.RollupNamed(name.Text); {
	case r == nil:
		return nil, sqlerr.New(sqlerr.UndefinedObject, `rollup "%s" of table "%s" does not exist`, name.Text, table.Name).At(name.Position())
	case r.Purpose == catalog.ForView:
		return nil, sqlerr.New(sqlerr.WrongObjectType, `"%s" is not a rollup`, name.Text).At(name.Position()).WithDetail("It is a materialized view.")
	default:
		return r, nil
	}
}

func defineRollups(table *catalog.Table, defs []parse.RollupDef) (rollups []catalog.Rollup, notices []sqlerr.Notice, _ error) {
	if len(defs) > catalog.MaxRollups {
		return nil, nil, catalog.TooManyRollups()
	}
	for _, def := range defs {
		r, err := defineRollup(table, def, rollups)
		_, idle, refused := effectiveProperties(def.Properties, func(string) bool { return false })
		if err := cmp.Or(err, refused); err != nil {
			return nil, nil, err
		}
		rollups, notices = append(rollups, r), append(notices, idle...)
	}
	return rollups, notices, nil
}

// defineFirstRollups gives a new table those of its ROLLUP clause.
func defineFirstRollups(edit *catalog.CreateTable, defs []parse.RollupDef) (notices []sqlerr.Notice, err error) {
	if defs != nil {
		table, _ := edit.Build(0)
		edit.Table.Rollups, notices, err = defineRollups(table, defs)
	}
	return notices, err
}

// rollupDefinition returns what declares a rollup that is no view's.
func rollupDefinition(table *catalog.Table, r *catalog.Rollup) parse.RollupDef {
	def := parse.RollupDef{Name: parse.Ident{Text: r.Name}}
	for _, source := range r.Sources {
		def.Columns = append(def.Columns, parse.Ident{Text: table.Columns[table.Position(source.SoleColumn())].Name})
	}
	for i := 0; r.Model == catalog.Duplicate && i < len(r.Key); i++ {
		def.Key = append(def.Key, def.Columns[r.Key[i]])
	}
	return def
}

// rollupDefinitions returns those of a table's rollups that have some names, or of all.
func rollupDefinitions(table *catalog.Table, names []parse.Ident) (defs []parse.RollupDef, _ error) {
	for _, name := range names {
		r, err := rollupNamed(table, name)
		if err != nil {
			return nil, err
		}
		defs = append(defs, rollupDefinition(table, r))
	}
	for i := 0; names == nil && i < len(table.Rollups); i++ {
		if r := &table.Rollups[i]; r.Purpose == catalog.ForRollup && !r.IsHidden() {
			defs = append(defs, rollupDefinition(table, r))
		}
	}
	return defs, nil
}

// bindAddRollups binds an ALTER TABLE whose first action adds some.
func bindAddRollups(table *catalog.Table, actions []parse.Alteration) (Statement, error) {
	if table.View != nil {
		return nil, sqlerr.Unsupported("a rollup of a materialized view")
	}
	var defs []parse.RollupDef
	for _, action := range actions {
		add, ok := action.(*parse.AddRollups)
		if !ok {
			return nil, rollupBesideOthers(action)
		}
		defs = append(defs, add.Rollups...)
	}
	rollups, notices, err := defineRollups(table, defs)
	return &Build{Tag: alterTag, Table: table, Rollups: rollups, Notices: notices}, err
}

func rollupBesideOthers(at parse.Node) error {
	return sqlerr.Unsupported("ADD ROLLUP beside other actions").At(at.Position()).WithHint("Give it a statement of its own.")
}

func (a *alteration) dropRollups(s *parse.DropRollups) error {
	for _, name := range s.Names {
		r, err := rollupNamed(a.table, name)
		if err == nil {
			err = a.edit(catalog.DropRollup{Table: a.table.ID, Rollup: r.ID})
		} else if s.IfExists && sqlerr.Is(err, sqlerr.UndefinedObject) {
			a.Notices, err = append(a.Notices, sqlerr.Noticef(sqlerr.Success, "%s, skipping", err)), nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) bindRenameRollup(s *parse.RenameRollup) (*Define, error) {
	return b.editObject(alterTag, s.Table, func(id catalog.ID) ([]catalog.Edit, error) {
		if err := cmp.Or(b.checkIsTable(id, s.Table.Name), checkNameLength(s.To.Text, s.To)); err != nil {
			return nil, err
		}
		r, err := rollupNamed(b.env.Catalog.TableByID(id), s.From)
		if err != nil {
			return nil, err
		}
		return []catalog.Edit{catalog.RenameRollup{Table: id, Rollup: r.ID, Name: s.To.Text}}, nil
	})
}
