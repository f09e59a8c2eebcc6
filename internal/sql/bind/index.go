package bind

import (
	"cmp"
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/spell"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// maxIndexColumns is PostgreSQL's limit.
const maxIndexColumns = 32

func (b *binder) bindCreateIndex(s *parse.CreateIndex) (*Define, error) {
	if r, _ := b.lookUp(s.Table); r.view != nil && r.view.Base != 0 {
		return nil, sqlerr.Unsupported("an index on a synchronous view").At(s.Table.Position()).
			WithHint("It needs none, and no refresh. A view that is created WITH DATA is asynchronous, and can have indexes.")
	}
	table, err := b.resolveTableFor(s.Table, asOwner)
	if err == nil && table.Schema != b.temporarySchema() {
		err = b.require(table.Schema, catalog.Create)
	}
	if err != nil {
		return nil, err
	}
	edit, notices, err := b.defineIndex(table, s)
	define := &Define{Tag: "CREATE INDEX", Edits: []catalog.Edit{edit}, Notices: notices}
	if err != nil || !s.Unique || table.View == nil || b.env.Catalog.KindOf(table.Schema, s.Name.Text) != "" {
		return define, err
	}
	proof, err := b.env.proveUnique(table, &edit.Index, sqlerr.New(sqlerr.UniqueViolation, `could not create unique index on materialized view "%s"`, table.Name))
	define.Excludes, define.Proofs = []*catalog.Table{table}, []Proof{proof}
	return define, err
}

// defineFirstIndexes adds those that CREATE TABLE declares.
func (b *binder) defineFirstIndexes(create *catalog.CreateTable, written []*parse.CreateIndex) (notices []sqlerr.Notice, _ error) {
	if written == nil {
		return nil, nil
	}
	table, _ := create.Build(0)
	for _, s := range written {
		edit, own, err := b.defineIndex(table, s)
		if err != nil {
			return nil, err
		}
		create.Indexes, notices = append(create.Indexes, edit), append(notices, own...)
	}
	return notices, nil
}

func (a *alteration) addIndex(s *parse.CreateIndex) error {
	if a.table.Schema != a.temporarySchema() {
		if err := a.require(a.table.Schema, catalog.Create); err != nil {
			return err
		}
	}
	edit, notices, err := a.defineIndex(a.table, s)
	if err != nil {
		return err
	}
	a.Notices = append(a.Notices, notices...)
	return a.edit(edit)
}

func (b *binder) bindDropIndex(s *parse.DropIndex) (*Define, error) {
	table, err := b.resolveTableFor(s.Table, asOwner)
	if err != nil {
		return nil, err
	}
	return &Define{Tag: "DROP INDEX", Edits: []catalog.Edit{catalog.DropIndex{Table: table.ID, Name: s.Name.Text, IfExists: s.IfExists}}}, nil
}

func (b *binder) defineIndex(table *catalog.Table, s *parse.CreateIndex) (edit catalog.CreateIndex, _ []sqlerr.Notice, _ error) {
	index := catalog.Index{Name: s.Name.Text, Comment: s.Comment, Unique: s.Unique, Method: cmp.Or(s.Method.Text, "btree")}
	if index.Method == "bitmap" { // Doris's older name.
		index.Method = catalog.InvertedMethod
	}
	if err := cmp.Or(checkNameLength(index.Name, s.Name), checkIndexMethod(index.Method, s)); err != nil {
		return edit, nil, err
	}
	draft, err := draftStructures(table, &index, s.Properties)
	if err != nil {
		return edit, nil, err
	}
	for _, written := range s.Keys {
		key, value, err := b.indexKey(table, index.Method, written)
		if err == nil {
			err = draft.add(key, value)
		}
		if err != nil {
			return edit, nil, pointAt(written.Expr, err)
		}
		index.Keys = append(index.Keys, key)
	}
	for _, name := range s.Include {
		position, err := indexedColumn(table, name.Text)
		if err != nil {
			return edit, nil, pointAt(name, err)
		}
		index.Include = append(index.Include, table.Columns[position].ID)
	}
	if s.Where != nil {
		if index.Where, err = b.indexPredicate(table, s); err != nil {
			return edit, nil, pointAt(s.Where, err)
		}
	}
	if index.Unique && table.View == nil && !coversPrimaryKey(table, index.Keys) {
		return edit, nil, sqlerr.Unsupported("a unique index that does not include the table's primary key").
			WithHint("Use ALTER TABLE ... ADD PRIMARY KEY, which is enforced, or leave UNIQUE out.")
	}
	return catalog.CreateIndex{Table: table.ID, Index: index, Labels: indexLabels(table, &index), IfNotExists: s.IfNotExists}, draft.finish(), nil
}

func (b *binder) indexPredicate(table *catalog.Table, s *parse.CreateIndex) (catalog.Text, error) {
	condition := func(within scope) (expr.Expr, error) { return within.condition(s.Where, "WHERE") }
	if _, err := b.immutable(table, "index predicate", condition); err != nil {
		return catalog.Text{}, err
	}
	return b.rowText(table, s.WhereSQL)
}

// rebindIndex sees that an index could still be created.
func (b *binder) rebindIndex(table *catalog.Table, index *catalog.Index) error {
	typeOf := func(text catalog.Text) (types.Type, error) {
		node, err := parse.ParseExpr(b.env.Speller().Expr(table, text))
		if err != nil {
			return types.Type{}, unplaced(err)
		}
		e, err := b.textBinder(nil).rowScope(table).scalar(node)
		if err != nil {
			return types.Type{}, unplaced(err)
		}
		return e.Type(), nil
	}
	for _, key := range index.Keys {
		text := key.Expr
		if key.Column != 0 {
			text = columnText(&table.Columns[table.Position(key.Column)])
		}
		t, err := typeOf(text)
		if err := cmp.Or(err, checkOperatorClass(index.Method, key.Class, t)); err != nil {
			return err
		}
	}
	if index.IsDoris() {
		return checkFit(table, index.Structures...)
	}
	if index.Where.IsZero() {
		return nil
	}
	_, err := typeOf(index.Where)
	return err
}

func coversPrimaryKey(table *catalog.Table, keys []catalog.IndexKey) bool {
	for _, position := range table.Key {
		if !slices.ContainsFunc(keys, func(key catalog.IndexKey) bool { return key.Column == table.Columns[position].ID }) {
			return false
		}
	}
	return table.PrimaryKey != ""
}

func indexedColumn(table *catalog.Table, name string) (int, error) {
	position := slices.IndexFunc(table.Visible(), func(c catalog.Column) bool { return c.Name == name })
	if position < 0 {
		return 0, sqlerr.New(sqlerr.UndefinedColumn, `column "%s" does not exist`, name)
	}
	return position, nil
}

// indexKey also returns the key's value, which reads the table's columns by position.
func (b *binder) indexKey(table *catalog.Table, method string, written parse.IndexKey) (catalog.IndexKey, expr.Expr, error) {
	key := catalog.IndexKey{Class: written.Class.Text, Descending: written.Descending, NullsFirst: written.NullsFirst}
	if ref, ok := written.Expr.(*parse.ColumnRef); ok && len(ref.Table) == 0 {
		position, err := indexedColumn(table, ref.Column)
		if err != nil {
			return key, nil, err
		}
		column := &table.Columns[position]
		key.Column = column.ID
		return key, &expr.Column{Index: position, T: column.Type}, checkOperatorClass(method, key.Class, column.Type)
	}
	e, err := b.immutable(table, "index expression", func(within scope) (expr.Expr, error) { return within.key(written.Expr) })
	if err != nil {
		return key, nil, err
	}
	if key.Expr, err = b.rowText(table, written.SQL); err != nil {
		return key, nil, err
	}
	return key, e, checkOperatorClass(method, key.Class, e.Type())
}

// immutable binds an expression over a table's row, which alone must decide its value.
// Since now() and current_user become constants, it binds once more as if for a stranger a year later, and compares.
func (b *binder) immutable(table *catalog.Table, what string, bind func(scope) (expr.Expr, error)) (expr.Expr, error) {
	var bound []expr.Expr
	elsewhere := b.build
	elsewhere.Clock.Now, elsewhere.Session = b.env.Now.AddDate(1, 0, 0).Add(time.Hour), stranger{b.build.Session}
	elsewhere.StatementBegan = elsewhere.Clock.Now
	for _, build := range []expr.Builder{b.build, elsewhere} {
		s := (&binder{env: b.env, build: build, refusesSubqueries: "an " + what}).rowScope(table)
		e, err := bind(s.within(what + "s"))
		if err != nil {
			return nil, err
		}
		bound = append(bound, e)
	}
	if !expr.Equal(bound[0], bound[1]) {
		return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "functions in %s must be marked IMMUTABLE", what)
	}
	return bound[0], nil
}

// stranger is a session that has nothing in common with a real one.
type stranger struct{ expr.Session }

func (stranger) User() string                   { return "" }
func (stranger) SessionUser() string            { return "" }
func (stranger) Database() string               { return "" }
func (stranger) Schemas() []string              { return []string{""} }
func (stranger) Setting(string) (string, error) { return "\x00", nil }

// indexLabels returns the words that an index is named after.
func indexLabels(table *catalog.Table, index *catalog.Index) []string {
	var labels []string
	for _, key := range index.Keys {
		label := "expr"
		if key.Column != 0 {
			label = table.Columns[table.Position(key.Column)].Name
		} else if node, err := parse.ParseExpr(spell.Speller{}.Expr(table, key.Expr)); err == nil {
			if name, _ := new(binder).outputName(node); name != "?column?" {
				label = name
			}
		}
		labels = append(labels, label)
	}
	for _, id := range index.Include {
		labels = append(labels, table.Columns[table.Position(id)].Name)
	}
	return labels
}
