package bind

import (
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/spell"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func createIndexSQL(speller spell.Speller, table *catalog.Table, index *catalog.Index) string {
	name := func(id catalog.ColumnID) string { return parse.QuoteName(table.Columns[table.Position(id)].Name) }
	var keys, included []string
	for _, key := range index.Keys {
		text := "(" + speller.Expr(table, key.Expr) + ")"
		if key.Column != 0 {
			text = name(key.Column)
		}
		if key.Class != "" {
			text += " " + key.Class
		}
		switch {
		case key.Descending && key.NullsFirst:
			text += " DESC"
		case key.Descending:
			text += " DESC NULLS LAST"
		case key.NullsFirst:
			text += " NULLS FIRST"
		}
		keys = append(keys, text)
	}
	sql := "CREATE INDEX "
	if index.Unique {
		sql = "CREATE UNIQUE INDEX "
	}
	sql += fmt.Sprintf("%s ON %s USING %s (%s)", parse.QuoteName(index.Name), parse.QuoteName(table.Name), index.Method, strings.Join(keys, ", "))
	for _, id := range index.Include {
		included = append(included, name(id))
	}
	if included != nil {
		sql += " INCLUDE (" + strings.Join(included, ", ") + ")"
	}
	if !index.Where.IsZero() {
		sql += " WHERE " + speller.Expr(table, index.Where)
	}
	return sql
}

// sysIndexes is a view of the schema sys whose rows the binder knows.
const sysIndexes plan.SystemView = "indexes"

var sysIndexesColumns = []catalog.Column{
	{Name: "schema_name", Type: types.Of(types.Text)},
	{Name: "table_name", Type: types.Of(types.Text)},
	{Name: "index_name", Type: types.Of(types.Text)},
	{Name: "is_unique", Type: types.Of(types.Bool)},
	{Name: "method", Type: types.Of(types.Text)},
	{Name: "definition", Type: types.Of(types.Text)},
}

func (b *binder) indexRows() *vector.Batch {
	c, rows := b.env.Catalog, vector.NewBatch(columnTypes(sysIndexesColumns))
	speller := b.env.Speller()
	for _, table := range c.VisibleTables(b.env.Settings.Database(), b.env.Connection) {
		for _, index := range table.Indexes {
			rows.AppendValues(types.TextValue(c.SchemaByID(table.Schema).Name), types.TextValue(table.Name), types.TextValue(index.Name),
				types.BoolValue(index.Unique), types.TextValue(index.Method), types.TextValue(createIndexSQL(speller, table, &index)))
		}
	}
	return rows
}
