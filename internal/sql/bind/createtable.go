package bind

import (
	"cmp"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	maxTableColumns    = catalog.MaxColumns
	hiddenColumnPrefix = "__doris_"
	createTableTag     = "CREATE TABLE"
)

func (b *binder) bindCreateTable(s *parse.CreateTable) (Statement, error) {
	at, err := b.creationPlace(s.Name, s.Temporary)
	switch {
	case err != nil:
		return nil, err
	case s.Query != nil:
		return b.bindCreateTableAs(s, at)
	case s.Like.Parts != nil:
		return b.bindCopyOfTable(s, at)
	}
	draft, err := b.draftTable(s)
	if err != nil {
		return nil, err
	}
	edit, notices, err := b.defineTable(&draft.written, draft.columns, at)
	if edit.Indexes = draft.indexes; err == nil {
		err = cmp.Or(draft.defineNotNulls(&edit.Table), draft.defineChecks(&edit))
	}
	if err == nil {
		var idle []sqlerr.Notice
		idle, err = defineFirstRollups(&edit, s.Rollups)
		notices = append(notices, idle...)
	}
	if err == nil {
		var ofIndexes []sqlerr.Notice
		ofIndexes, err = b.defineFirstIndexes(&edit, s.Indexes)
		notices = append(notices, ofIndexes...)
	}
	for _, def := range s.Columns {
		err = cmp.Or(err, b.checkCounterSchema(def.Counter, at.schema))
	}
	return &Define{Tag: createTableTag, Edits: []catalog.Edit{edit}, Notices: notices}, err
}

// tableDraft is a CREATE TABLE with its LIKEs spelled out. It has a definition in written for each of columns.
type tableDraft struct {
	*binder
	written parse.CreateTable
	columns []catalog.Column
	// indexes and checks are those that it copies.
	indexes []catalog.CreateIndex
	checks  []catalog.Check
}

func (b *binder) draftTable(s *parse.CreateTable) (*tableDraft, error) {
	d := &tableDraft{binder: b, written: *s}
	d.written.Columns = nil
	likes, defs := s.Likes, s.Columns
	for len(likes)+len(defs) > 0 && len(d.columns) <= maxTableColumns {
		if len(likes) > 0 && likes[0].Before == len(s.Columns)-len(defs) {
			if err := d.addLike(likes[0]); err != nil {
				return nil, err
			}
			likes = likes[1:]
			continue
		}
		column, err := b.defineColumn(defs[0])
		if err != nil {
			return nil, err
		}
		d.add(column, defs[0])
		defs = defs[1:]
	}
	return d, nil
}

func (d *tableDraft) add(column catalog.Column, def parse.ColumnDef) {
	d.columns, d.written.Columns = append(d.columns, column), append(d.written.Columns, def)
}

// defineTable takes a statement that has a definition for each of the columns.
func (b *binder) defineTable(s *parse.CreateTable, columns []catalog.Column, at place) (catalog.CreateTable, []sqlerr.Notice, error) {
	edit := catalog.CreateTable{Owner: at.owner, IfNotExists: s.IfNotExists, Table: catalog.Table{
		Schema:      at.schema,
		Name:        s.Name.Last(),
		Comment:     s.Comment,
		Columns:     columns,
		Compression: catalog.LZ4,
		PageBytes:   defaultPageBytes,
		Compaction:  catalog.DefaultCompaction(),
	}}
	if err := cmp.Or(checkColumnNames(s), checkStorable(columns)); err != nil {
		return edit, nil, err
	}
	if err := defineModel(&edit.Table, s); err != nil {
		return edit, nil, err
	}
	if err := defineDistribution(&edit.Table, s.Distribution); err != nil {
		return edit, nil, err
	}
	ofPartitions, err := b.definePartitioning(&edit.Table, s.Partitioning, s.Properties)
	if err != nil {
		return edit, nil, err
	}
	notices, err := b.applyProperties(&edit, s.Properties)
	return edit, append(ofPartitions, notices...), err
}

func checkColumnNames(s *parse.CreateTable) error {
	switch {
	case len(s.Columns) == 0:
		return sqlerr.Unsupported("a table without columns").At(s.Name.Position())
	case len(s.Columns) > maxTableColumns:
		return sqlerr.New(sqlerr.TooManyColumns, "tables can have at most %d columns", maxTableColumns)
	}
	seen := map[string]bool{}
	for _, def := range s.Columns {
		name := def.Name
		if seen[name.Text] {
			return repeatedColumnError(name)
		}
		seen[name.Text] = true
		if err := checkColumnName(name); err != nil {
			return err
		}
	}
	return nil
}

func checkColumnName(name parse.Ident) error {
	if strings.HasPrefix(parse.Fold(name.Text), hiddenColumnPrefix) {
		return sqlerr.New(sqlerr.ReservedName, `unacceptable column name "%s"`, name.Text).At(name.Position()).
			WithDetail(`The prefix "%s" is reserved for hidden columns.`, hiddenColumnPrefix)
	}
	return nil
}

func (b *binder) defineColumn(def parse.ColumnDef) (catalog.Column, error) {
	column := catalog.Column{
		Name:        def.Name.Text,
		NotNull:     def.NotNull,
		Aggregation: catalog.Aggregation(strings.ToUpper(def.Aggregation.Text)),
		Comment:     def.Comment,
		Variant:     def.Type.Name == variantName,
	}
	err := checkNameLength(column.Name, def.Name)
	if err != nil {
		return column, err
	}
	typeName := def.Type
	typeName.Name = cmp.Or(serialTypes[typeName.Name], typeName.Name)
	if column.Type, err = resolveType(typeName); err != nil {
		return column, err
	}
	if err := defineCounter(&column, def); err != nil {
		return column, err
	}
	def = withEmptyDefault(def, column)
	column.Default, err = b.defineDefault(column, def.Default, def.DefaultSQL)
	return column, err
}

// defineDefault takes a node, which may be nil, with its text.
func (b *binder) defineDefault(column catalog.Column, node parse.Expr, sql string) (catalog.Text, error) {
	if literal, ok := node.(*parse.Literal); node == nil || ok && literal.Kind == parse.NullLiteral {
		return catalog.Text{}, nil
	}
	column.Counter, column.Default = nil, catalog.Text{SQL: sql, Zone: b.env.Settings.Location().String()}
	text := column.Default
	if _, err := b.bindDefaultNoting(&column, &text); err != nil {
		return text, pointAt(node, err)
	}
	if sequenceLiteral(node) != nil && node.(*parse.Call).Name == "nextval" {
		return catalog.NextValue(text.Mentions[0].Object), nil
	}
	return settled(text), nil
}
