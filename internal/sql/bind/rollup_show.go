package bind

import (
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/spell"
)

// rollupsSQL returns the ROLLUP clause of a table, if it needs one.
func rollupsSQL(table *catalog.Table) (clause []string) {
	list := func(names []parse.Ident) string {
		texts := make([]string, len(names))
		for i, name := range names {
			texts[i] = name.Text
		}
		return strings.TrimSpace(spell.List(texts))
	}
	var items []string
	defs, _ := rollupDefinitions(table, nil)
	for _, def := range defs {
		item := parse.QuoteName(def.Name.Text) + list(def.Columns)
		if def.Key != nil {
			item += " DUPLICATE KEY" + list(def.Key)
		}
		items = append(items, item)
	}
	if items == nil {
		return nil
	}
	return []string{"ROLLUP " + indentedList(items)}
}

func (b *binder) synchronousViewSQL(view *catalog.View) string {
	var columns []string
	for _, column := range view.Columns {
		columns = append(columns, parse.QuoteName(column.Name)+commentSQL(column.Comment))
	}
	return "CREATE MATERIALIZED VIEW " + parse.QuoteName(view.Name) + " (" + strings.Join(columns, ", ") + ")" + commentSQL(view.Comment) +
		" AS " + b.env.Speller().Query(view) + ";"
}

func commentSQL(comment string) string {
	if comment == "" {
		return ""
	}
	return " COMMENT " + parse.QuoteString(comment)
}

// bindDescribeIndexes is DESCRIBE ... ALL. Unlike Doris's, each row names its index.
func (b *binder) bindDescribeIndexes(s *parse.Describe) (*Query, error) {
	table, err := b.resolveTableFor(s.Table, catalog.TableClass.Privileges())
	if err != nil {
		return nil, err
	}
	l, speller := newListing("IndexName", "IndexKeysType", "Field", "Type", "Key", "Extra", "DefineExpr", "WhereClause"), b.env.Speller()
	for _, index := range append([]*catalog.Table{table}, table.IndexTables()...) {
		r := index.Rollup
		if r != nil && r.IsHidden() {
			continue
		}
		for i, column := range index.Visible() {
			name, source, where := table.Name, "", ""
			if r != nil {
				name, source, where = r.Name, speller.Expr(table, r.Sources[i]), speller.Expr(table, r.Where)
			}
			l.add(name, keysTypes[index.Model], column.Name, column.TypeSQL(), strconv.FormatBool(slices.Contains(index.Key, i)),
				columnExtra(index, column), source, where)
		}
	}
	return l.query("SHOW"), nil
}

var keysTypes = map[catalog.Model]string{catalog.Duplicate: "DUP_KEYS", catalog.Aggregate: "AGG_KEYS", catalog.Unique: "UNIQUE_KEYS"}
