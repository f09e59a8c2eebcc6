package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// listing is a result of text columns whose rows are known while binding.
type listing struct {
	columns []Column
	rows    *vector.Batch
}

func newListing(names ...string) listing {
	l := listing{rows: &vector.Batch{}}
	for _, name := range names {
		l.columns = append(l.columns, Column{Name: name, Type: types.Of(types.Text)})
		l.rows.Columns = append(l.rows.Columns, vector.New(types.Of(types.Text)))
	}
	return l
}

func (l listing) add(row ...string) {
	for i, text := range row {
		l.rows.Columns[i].Append(types.TextValue(text))
	}
	l.rows.Len++
}

func (l listing) query(tag string) *Query {
	return &Query{Plan: &plan.Values{Rows: l.rows}, Columns: l.columns, Tag: tag}
}

func sortedListing(column string, names []string) *Query {
	l := newListing(column)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		l.add(name)
	}
	return l.query("SHOW")
}

func (b *binder) bindShowDatabases() *Query {
	var names []string
	for _, database := range b.env.Catalog.Databases() {
		names = append(names, database.Name)
	}
	return sortedListing("Database", names)
}

func (b *binder) bindShowTables(s *parse.ShowTables) (*Query, error) {
	if slices.Equal(s.From.Parts, []string{catalog.SystemSchema}) {
		return sortedListing("Tables_in_sys", systemViewNames()), nil
	}
	if slices.Equal(s.From.Parts, []string{catalog.TemporarySchema}) {
		return sortedListing("Tables_in_pg_temp", b.namesIn(b.temporarySchema())), nil
	}
	schema, err := b.usableSchema(s.From.Parts)
	if err != nil {
		return nil, pointAt(s.From, err)
	}
	names := b.namesIn(schema.ID)
	if s.From.Parts == nil {
		names = append(names, b.namesIn(b.temporarySchema())...)
	}
	// What Doris calls a database is here its public schema.
	owner := schema.Name
	if owner == catalog.PublicSchema {
		owner = b.env.Catalog.DatabaseByID(schema.Database).Name
	}
	return sortedListing("Tables_in_"+owner, names), nil
}

// namesIn returns those of a schema's tables and views.
func (b *binder) namesIn(schema catalog.ID) (names []string) {
	for _, table := range b.env.Catalog.Tables(schema) {
		names = append(names, table.Name)
	}
	for _, view := range b.env.Catalog.Views(schema) {
		names = append(names, view.Name)
	}
	return names
}

func (b *binder) bindDescribeTable(s *parse.Describe) (*Query, error) {
	if s.All {
		return b.bindDescribeIndexes(s)
	}
	r, err := b.resolveFor(s.Table, catalog.TableClass.Privileges())
	if err != nil {
		return nil, err
	}
	table := cmp.Or(r.table, &catalog.Table{Columns: r.columns()})
	l := newListing("Field", "Type", "Null", "Key", "Default", "Extra")
	isKey := marked(table.Key, len(table.Columns))
	columns := nameableColumns(table)
	for _, i := range listedColumns(table, b.env.Settings.ShowHidden()) {
		column := columns[i]
		nullable, key, defaultSQL := "Yes", "false", types.Null
		if column.NotNull {
			nullable = "No"
		}
		if isKey[i] {
			key = "true"
		}
		if !column.Default.IsZero() {
			defaultSQL = types.TextValue(b.env.Speller().Expr(table, column.Default))
		}
		l.rows.AppendValues(types.TextValue(column.Name), types.TextValue(column.TypeSQL()), types.TextValue(nullable),
			types.TextValue(key), defaultSQL, types.TextValue(columnExtra(table, column)))
	}
	return l.query("SHOW"), nil
}

func columnExtra(table *catalog.Table, column catalog.Column) string {
	var words []string
	if column.Aggregation != "" {
		words = append(words, string(column.Aggregation))
	}
	if column.Counter != nil {
		words = append(words, counterSQL(column))
	}
	if table.Sequence != 0 && column.ID == table.Sequence {
		words = append(words, "SEQUENCE")
	}
	return strings.Join(words, ", ")
}
