package bind

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/spell"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// indexKeysSQL returns each key as it can stand in CREATE INDEX.
func indexKeysSQL(speller spell.Speller, table *catalog.Table, index *catalog.Index) (keys []string) {
	for _, key := range index.Keys {
		text := "(" + speller.Expr(table, key.Expr) + ")"
		if key.Column != 0 {
			text = parse.QuoteName(table.Columns[table.Position(key.Column)].Name)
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
	return keys
}

func createIndexSQL(speller spell.Speller, table *catalog.Table, index *catalog.Index) string {
	sql, keys := "CREATE INDEX ", indexKeysSQL(speller, table, index)
	if index.Unique {
		sql = "CREATE UNIQUE INDEX "
	}
	sql += fmt.Sprintf("%s ON %s USING %s (%s)", parse.QuoteName(index.LocalName()), parse.QuoteName(table.Name), index.Method, strings.Join(keys, ", "))
	var included []string
	for _, id := range index.Include {
		included = append(included, parse.QuoteName(table.Columns[table.Position(id)].Name))
	}
	if included != nil {
		sql += " INCLUDE (" + strings.Join(included, ", ") + ")"
	}
	if sql += spell.With(index.Properties); !index.Where.IsZero() {
		sql += " WHERE " + speller.Expr(table, index.Where)
	}
	return sql
}

// tableIndexSQL returns one of Doris's as it stands among the table's columns.
func tableIndexSQL(speller spell.Speller, table *catalog.Table, index *catalog.Index) string {
	sql := fmt.Sprintf("INDEX %s (%s) USING %s", parse.QuoteName(index.LocalName()), strings.Join(indexKeysSQL(speller, table, index), ", "), strings.ToUpper(index.Method))
	if len(index.Properties) > 0 {
		sql += " PROPERTIES " + indexPropertiesSQL(index)
	}
	return sql + commentSQL(index.Comment)
}

func indexPropertiesSQL(index *catalog.Index) string {
	if len(index.Properties) == 0 {
		return ""
	}
	return "(" + strings.Join(propertyItems(index.Properties), ", ") + ")"
}

// bindShowIndexes has Doris's columns, which leaves some of MySQL's empty, and a row for each key.
func (b *binder) bindShowIndexes(s *parse.ShowIndexes) (*Query, error) {
	table, err := b.resolveTableFor(s.Table, catalog.TableClass.Privileges())
	if err != nil {
		return nil, err
	}
	l := newListing("Table", "Non_unique", "Key_name", "Seq_in_index", "Column_name", "Collation", "Cardinality", "Sub_part", "Packed", "Null", "Index_type", "Comment", "Properties")
	speller := b.env.Speller()
	for _, index := range table.Indexes {
		repeats := "1"
		if index.Unique {
			repeats = "0"
		}
		for i, key := range index.Keys {
			name := speller.Expr(table, key.Expr)
			if key.Column != 0 {
				name = table.Columns[table.Position(key.Column)].Name
			}
			l.add(table.Name, repeats, index.LocalName(), strconv.Itoa(i+1), name, "", "", "", "", "", strings.ToUpper(index.Method), index.Comment, indexPropertiesSQL(&index))
		}
	}
	return l.query("SHOW"), nil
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
	c, rows := b.env.Catalog, vector.NewBatch(catalog.TypesOf(sysIndexesColumns))
	speller := b.env.Speller()
	for _, table := range c.VisibleTables(b.env.Settings.Database(), b.env.Connection) {
		for _, index := range table.Indexes {
			rows.AppendValues(types.TextValue(c.SchemaByID(table.Schema).Name), types.TextValue(table.Name), types.TextValue(index.Name),
				types.BoolValue(index.Unique), types.TextValue(index.Method), types.TextValue(createIndexSQL(speller, table, &index)))
		}
	}
	return rows
}
