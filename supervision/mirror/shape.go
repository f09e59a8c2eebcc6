package mirror

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// These say which table a source's gets here, and which others will do.

func spellTable(t *catalog.SourceTable) string {
	return parse.QuoteName(t.Schema) + "." + parse.QuoteName(t.Name)
}

func spellNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = parse.QuoteName(name)
	}
	return strings.Join(quoted, ", ")
}

// hasUsableKey reports whether the source's key can be a Unique table's.
func hasUsableKey(t *catalog.SourceTable) bool {
	return len(t.Key) > 0 && !slices.ContainsFunc(t.Key, func(name string) bool {
		columnType := t.Column(name).Type
		return !columnType.IsPlain() || columnType.Class() == types.Floating
	})
}

// definition returns what stands in the parentheses of CREATE TABLE. It has no constraint that the source could drop unseen.
func definition(t *catalog.SourceTable) string {
	var items []string
	for _, column := range t.Columns {
		items = append(items, fmt.Sprintf("%s %s", parse.QuoteName(column.Name), column.Type))
	}
	if hasUsableKey(t) {
		items = append(items, fmt.Sprintf("PRIMARY KEY (%s)", spellNames(t.Key)))
	}
	return strings.Join(items, ", ")
}

// columnOf returns the declared column of that name, or nil.
func columnOf(table *catalog.Table, name string) *catalog.Column {
	columns := table.Visible()
	if at := slices.IndexFunc(columns, func(c catalog.Column) bool { return c.Name == name }); at >= 0 {
		return &columns[at]
	}
	return nil
}

// uniqueKey returns the names of the columns by which a table's rows replace each other, or nil.
func uniqueKey(table *catalog.Table) (names []string) {
	for i := 0; i < len(table.Key) && table.Model == catalog.Unique; i++ {
		names = append(names, table.Columns[table.Key[i]].Name)
	}
	return names
}

// keySuits reports whether a key tells all of the source's rows apart, and every change names it.
func keySuits(key []string, t *catalog.SourceTable) bool {
	return len(t.Key) > 0 && includes(key, t.Key) && (len(t.Identity) == 0 || includes(t.Identity, key)) &&
		!slices.ContainsFunc(key, func(name string) bool { return t.Column(name) == nil })
}

func includes(all, some []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

// checkSuits fails unless a table can hold exactly the source's rows.
func checkSuits(table *catalog.Table, t *catalog.SourceTable) *sqlerr.Error {
	const unsuited = sqlerr.InvalidTableDefinition
	switch key := uniqueKey(table); {
	case table.View != nil:
		return sqlerr.New(sqlerr.WrongObjectType, "it is a materialized view here")
	case table.Model == catalog.Aggregate:
		return sqlerr.New(unsuited, "it is an Aggregate table here, which would combine the source's rows")
	case table.Sequence != 0:
		return sqlerr.New(unsuited, "it has a sequence column here, which would overrule the source's order of changes")
	case key != nil && len(t.Key) == 0:
		return sqlerr.New(unsuited, "it has the key (%s) here, and none at the source", spellNames(key))
	case key != nil && !keySuits(key, t):
		return sqlerr.New(unsuited, "it has the key (%s) here, and (%s) at the source", spellNames(key), spellNames(t.Key))
	}
	for _, column := range t.Columns {
		if here := columnOf(table, column.Name); here == nil {
			return sqlerr.New(sqlerr.UndefinedColumn, `it lacks the source's column "%s"`, column.Name)
		} else if !column.FitsIn(here.Type) {
			return sqlerr.New(sqlerr.DatatypeMismatch, `its column "%s" is %s here, which cannot keep every %s of the source`, column.Name, here.Type, column.Type)
		}
	}
	return nil
}
