package spell

import (
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
)

// reshaped spells a view's mention of a table whose columns have been added to, dropped or moved since.
func (s Speller) reshaped(view *catalog.View, m catalog.Mention) (sql string, isReshaped bool) {
	table := s.Catalog.TableByID(m.Object)
	if table == nil {
		return "", false
	}
	// names has what the query calls each column that the table has now, or "" for a new one.
	names, known := make([]string, len(table.Visible())), referenceTo(view, table.ID)
	var kept []string
	usesAll := true
	for i, name := range m.Columns {
		at := table.Find(known.IDs[i], i)
		if at >= 0 {
			names[at], kept = name, append(kept, renamed(table.Columns[at].Name, name))
		}
		isReshaped, usesAll = isReshaped || at != i, usesAll && view.Uses(table.ID, known.IDs[i])
	}
	if !isReshaped && len(names) == len(m.Columns) {
		return "", false
	}
	// A * must stand for what it did, and a new column must capture no name.
	needsSubquery, text := usesAll, strings.ToLower(view.Query.SQL)
	for i, column := range table.Visible() {
		if names[i] == "" {
			names[i], needsSubquery = unusedName(column.Name, text, names), needsSubquery || strings.Contains(text, "natural")
		}
	}
	// A subquery has no primary key to group by.
	if !needsSubquery || slices.Contains(view.Keyed, table.ID) {
		m.Columns = names
		return s.mention(nil, m), true
	}
	subquery, alias := "SELECT "+strings.Join(kept, ", ")+" FROM "+s.Qualified(table.ID), parse.QuoteName(m.Name)
	switch m.Kind {
	case catalog.QualifierMention:
		return alias, true
	case catalog.TableMention:
		return subquery, true
	default:
		return "(" + subquery + ") " + alias, true
	}
}

// unusedName numbers a name until neither a text in lower case nor a list has it.
func unusedName(name, text string, taken []string) string {
	unused := name
	for n := 1; strings.Contains(text, strings.ToLower(unused)) || slices.Contains(taken, unused); n++ {
		unused = name + "_" + strconv.Itoa(n)
	}
	return unused
}

// referenceTo returns any of a view's references to a table. All have the same columns.
func referenceTo(view *catalog.View, table catalog.ID) catalog.Reference {
	for _, reference := range view.References {
		if reference.ID == table {
			return reference
		}
	}
	return catalog.Reference{}
}

func renamed(name, as string) string {
	if name == as {
		return parse.QuoteName(name)
	}
	return parse.QuoteName(name) + " AS " + parse.QuoteName(as)
}
