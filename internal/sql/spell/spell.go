// Package spell shows the SQL that the catalog keeps, with the names that things have now.
package spell

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
)

// Speller writes SQL that means the right thing to one connection.
type Speller struct {
	Catalog  *catalog.Catalog
	Database string
	// Path is the schemas that the connection searches, in order.
	Path []catalog.ID
}

// Relation returns a relation's name, with its schema only if the search path would not find it.
func (s Speller) Relation(id catalog.ID) string {
	if _, path := s.Catalog.Relation(id); s.finds(path) {
		return parse.QuoteName(path.Name)
	}
	return s.Qualified(id)
}

func (s Speller) finds(path catalog.Path) bool {
	at := slices.IndexFunc(s.Path, func(schema catalog.ID) bool { return s.Catalog.Named(schema, path.Name) != 0 })
	return at >= 0 && s.Path[at] == path.Parent
}

// Qualified returns a relation's name with its schema, and with its database if that is another.
func (s Speller) Qualified(id catalog.ID) string {
	_, path := s.Catalog.Relation(id)
	schema := s.Catalog.SchemaByID(path.Parent)
	name := parse.QuoteName(schema.Name) + "." + parse.QuoteName(path.Name)
	if database := s.Catalog.DatabaseByID(schema.Database); database != nil && database.Name != s.Database {
		return parse.QuoteName(database.Name) + "." + name
	}
	return name
}

// Expr returns a default, a CHECK, or an index's expression or condition, of a table.
func (s Speller) Expr(table *catalog.Table, text catalog.Text) string {
	return spelled(text, func(m catalog.Mention) string { return s.mention(table, m) })
}

func spelled(text catalog.Text, spell func(catalog.Mention) string) string {
	var sql []byte
	done := 0
	for _, mention := range text.Mentions {
		sql = appendApart(appendApart(sql, text.SQL[done:mention.Start]), spell(mention))
		done = mention.End
	}
	return string(appendApart(sql, text.SQL[done:]))
}

// Query returns that of a view, whose columns may have other names than the view's.
func (s Speller) Query(view *catalog.View) string {
	return spelled(view.Query, func(m catalog.Mention) string {
		if sql, isReshaped := s.reshaped(view, m); isReshaped {
			return sql
		}
		return s.mention(nil, m)
	})
}

// View returns a query whose columns have the view's names.
func (s Speller) View(view *catalog.View) string {
	if names := Names(view.Columns); !slices.Equal(names, view.Outputs) {
		return "SELECT * FROM (" + s.Query(view) + ") " + parse.QuoteName(view.Name) + List(names)
	}
	return s.Query(view)
}

// Names returns those of some columns.
func Names(columns []catalog.Column) []string {
	names := make([]string, len(columns))
	for i := range columns {
		names[i] = columns[i].Name
	}
	return names
}

// List returns names in parentheses after a space, or nothing if there are none.
func List(names []string) string {
	if len(names) == 0 {
		return ""
	}
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = parse.QuoteName(name)
	}
	return " (" + strings.Join(quoted, ", ") + ")"
}

func (s Speller) mention(table *catalog.Table, m catalog.Mention) string {
	switch m.Kind {
	case catalog.ColumnMention:
		return parse.QuoteName(table.Columns[table.Position(m.Column)].Name)
	case catalog.StarMention:
		columns := make([]string, len(m.Columns))
		for i, name := range m.Columns {
			columns[i] = parse.QuoteName(m.Name) + "." + parse.QuoteName(name)
		}
		return strings.Join(columns, ", ")
	case catalog.CastMention:
		return "::" + m.Name
	case catalog.SequenceMention:
		return parse.QuoteString(s.Relation(m.Object)) + "::regclass"
	}
	_, path := s.Catalog.Relation(m.Object)
	name, alias := s.Qualified(m.Object), s.alias(m, path.Name)
	// Under any other name than the one written, a WITH query might hide it.
	if m.Bare == path.Name && s.finds(path) {
		name = parse.QuoteName(path.Name)
	}
	switch {
	case m.Kind == catalog.QualifierMention && alias != "":
		return parse.QuoteName(m.Name)
	case m.Kind == catalog.TableMention && alias == "":
		return "TABLE " + name
	case m.Kind == catalog.TableMention:
		return "SELECT * FROM " + name + alias
	default:
		return name + alias
	}
}

// alias returns what gives a relation and its columns the names that the query uses, if they need it.
func (s Speller) alias(m catalog.Mention, name string) string {
	var now []string
	if table := s.Catalog.TableByID(m.Object); table != nil {
		now = Names(table.Visible())
	} else if view := s.Catalog.ViewByID(m.Object); view != nil {
		now = Names(view.Columns)
	} else {
		now = Names(catalog.SequenceColumns)
	}
	renamed := len(m.Columns)
	for renamed > 0 && m.Columns[renamed-1] == now[renamed-1] {
		renamed--
	}
	if renamed == 0 && m.Name == name {
		return ""
	}
	return " " + parse.QuoteName(m.Name) + List(m.Columns[:renamed])
}

// appendApart keeps two words apart that only quotes did, as in FROM"t"WHERE.
func appendApart(sql []byte, text string) []byte {
	inWord := func(b byte) bool {
		return b == '_' || b >= utf8.RuneSelf || unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b))
	}
	if len(sql) > 0 && text != "" && inWord(sql[len(sql)-1]) && inWord(text[0]) {
		sql = append(sql, ' ')
	}
	return append(sql, text...)
}

// With returns an index's properties as PostgreSQL's clause, after a space, or "" if there are none.
func With(properties []catalog.Property) string {
	if len(properties) == 0 {
		return ""
	}
	items := make([]string, len(properties))
	for i, p := range properties {
		items[i] = p.Name + "=" + parse.QuoteString(p.Value)
	}
	return " WITH (" + strings.Join(items, ", ") + ")"
}
