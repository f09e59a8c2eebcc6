package bind

import (
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/spell"
)

func (b *binder) bindShowCreateTable(s *parse.ShowCreateTable) (*Query, error) {
	r, err := b.resolveFor(s.Table, catalog.Select)
	if err != nil {
		return nil, err
	}
	if r.view != nil {
		l := newListing("View", "Create View")
		l.add(r.view.Name, b.createViewSQL(r.view))
		return l.query("SHOW"), nil
	}
	if r.table != nil && r.table.View != nil {
		return b.bindShowCreateMaterializedView(&parse.ShowCreateMaterializedView{Name: s.Table})
	}
	table, err := b.resolveTableFor(s.Table, catalog.Select)
	if err != nil {
		return nil, err
	}
	if s.OnlyView {
		return nil, catalog.ViewKind.Mismatch(s.Table.String()).At(s.Table.Position())
	}
	speller := b.env.Speller()
	sql := createTableSQL(speller, table)
	for _, index := range table.Indexes {
		if !index.IsDoris() {
			sql += "\n" + createIndexSQL(speller, table, &index) + ";"
		}
	}
	for _, view := range b.env.Catalog.SynchronousViews(table) {
		sql += "\n" + b.synchronousViewSQL(view)
	}
	l := newListing("Table", "Create Table")
	l.add(table.Name, sql)
	return l.query("SHOW"), nil
}

// createTableSQL returns a statement that creates an equal table in the current schema.
func createTableSQL(speller spell.Speller, table *catalog.Table) string {
	var columns []string
	for _, column := range table.Visible() {
		columns = append(columns, columnSQL(speller, column))
	}
	key := fmt.Sprintf("%s KEY(%s)", keyKeyword(table), columnNamesSQL(table, table.Key))
	if table.PrimaryKey == table.KeyName() {
		columns = append(columns, key)
	} else if table.PrimaryKey != "" {
		columns = append(columns, "CONSTRAINT "+parse.QuoteName(table.PrimaryKey)+" "+key)
	}
	for _, check := range table.Checks {
		columns = append(columns, "CONSTRAINT "+parse.QuoteName(check.Name)+" CHECK ("+speller.Expr(table, check.Expr)+")")
	}
	for _, index := range table.Indexes {
		if index.IsDoris() {
			columns = append(columns, tableIndexSQL(speller, table, &index))
		}
	}
	clauses := []string{"CREATE TABLE " + parse.QuoteName(table.Name) + " " + indentedList(columns)}
	if len(table.Key) > 0 && table.PrimaryKey == "" {
		clauses = append(clauses, key)
	}
	if table.Comment != "" {
		clauses = append(clauses, "COMMENT "+parse.QuoteString(table.Comment))
	}
	if table.Partitioning != nil {
		clauses = append(clauses, partitioningSQL(table))
	}
	clauses = append(clauses, distributionSQL(table)...)
	clauses = append(clauses, rollupsSQL(table)...)
	return strings.Join(append(clauses, "PROPERTIES "+propertiesSQL(propertiesOf(table))), "\n") + ";"
}

func distributionSQL(table *catalog.Table) (clauses []string) {
	// A table with no key and one bucket prints no distribution, since that clause would imply a key.
	switch buckets := table.Buckets(); {
	case len(table.HashedOn) > 0:
		clauses = append(clauses, fmt.Sprintf("DISTRIBUTED BY HASH(%s) BUCKETS %d", columnNamesSQL(table, table.HashedOn), buckets))
	case len(table.Key) > 0 || buckets > 1:
		clauses = append(clauses, fmt.Sprintf("DISTRIBUTED BY RANDOM BUCKETS %d", buckets))
	}
	return clauses
}

func propertiesSQL(properties []catalog.Property) string {
	return indentedList(propertyItems(properties))
}

func propertyItems(properties []catalog.Property) (items []string) {
	for _, property := range properties {
		items = append(items, fmt.Sprintf(`"%s" = "%s"`, property.Name, strings.ReplaceAll(property.Value, `"`, `""`)))
	}
	return items
}

func indentedList(items []string) string { return "(\n  " + strings.Join(items, ",\n  ") + "\n)" }

func columnSQL(speller spell.Speller, column catalog.Column) string {
	words := []string{parse.QuoteName(column.Name), column.TypeSQL()}
	if column.Aggregation != "" {
		words = append(words, string(column.Aggregation))
	}
	if column.NotNullName != "" {
		words = append(words, "CONSTRAINT", parse.QuoteName(column.NotNullName))
	}
	if column.NotNull {
		words = append(words, "NOT NULL")
	}
	if column.Counter != nil && column.Counter.Kind == catalog.Serial {
		words[1] = counterSQL(column)
	} else if column.Counter != nil {
		words = append(words, counterSQL(column))
	}
	if !column.Default.IsZero() {
		words = append(words, "DEFAULT", speller.Expr(nil, column.Default))
	}
	if column.Comment != "" {
		words = append(words, "COMMENT", parse.QuoteString(column.Comment))
	}
	return strings.Join(words, " ")
}

func columnNamesSQL(table *catalog.Table, positions []int) string {
	names := make([]string, len(positions))
	for i, position := range positions {
		names[i] = parse.QuoteName(table.Columns[position].Name)
	}
	return strings.Join(names, ", ")
}
