// Package unparse writes a syntax tree as SQL, laid out as PostgreSQL lays out the definitions that it shows.
// The text parses to a tree of the same meaning. It knows no types, so it has only the casts that were written.
package unparse

import (
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/parse"
)

// Style says how to write a tree.
type Style struct {
	// Pretty leaves out the parentheses that precedence does not need.
	Pretty bool
	// Type, unless nil, spells a type, or returns "" to leave it as it was written.
	Type func(parse.TypeName) string
}

// Expr writes an expression.
func (s Style) Expr(e parse.Expr) string {
	w := &writer{Style: s}
	w.expr(e)
	return w.String()
}

// Query writes a query, without a semicolon.
func (s Style) Query(q *parse.Select) string {
	w := &writer{Style: s}
	w.query(q)
	return w.String()
}

type writer struct {
	Style
	strings.Builder
	indent int
}

// maxIndent keeps the text of a deep query linear in its size.
const maxIndent = 40

func (w *writer) put(texts ...string) {
	for _, text := range texts {
		w.WriteString(text)
	}
}

func (w *writer) putIf(wanted bool, text string) {
	if wanted {
		w.WriteString(text)
	}
}

// line begins a new one with a text.
func (w *writer) line(text string) { w.put("\n", strings.Repeat(" ", min(w.indent, maxIndent)), text) }

func list[T any](w *writer, items []T, write func(T)) {
	for i, item := range items {
		w.putIf(i > 0, ", ")
		write(item)
	}
}

// Name writes a name of several parts.
func Name(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = parse.QuoteName(part)
	}
	return strings.Join(quoted, ".")
}

// Names writes a list of names.
func Names(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = parse.QuoteName(name)
	}
	return strings.Join(quoted, ", ")
}

func (w *writer) alias(alias parse.Alias) {
	w.putIf(alias.Text != "", " "+Name(alias.Text)+columnList(alias.Columns))
}

func columnList(columns []parse.Ident) string {
	if len(columns) == 0 {
		return ""
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Text
	}
	return "(" + Names(names) + ")"
}

func (w *writer) typeName(t parse.TypeName) {
	if w.Type != nil {
		if spelled := w.Type(t); spelled != "" {
			w.put(spelled)
			return
		}
	}
	// Without its quotes, it would be CHAR(1).
	if t.Name == "char" {
		t.Name = `"char"`
	}
	w.put(t.Name)
	if t.State != nil {
		w.put("<", parse.QuoteName(t.State.Func), "(")
		for i, arg := range t.State.Args {
			w.putIf(i > 0, ", ")
			w.typeName(arg)
		}
		w.put(")>")
	}
	if len(t.Modifiers) > 0 {
		modifiers := make([]string, len(t.Modifiers))
		for i, modifier := range t.Modifiers {
			modifiers[i] = strconv.Itoa(modifier)
		}
		w.put("(", strings.Join(modifiers, ","), ")")
	}
	w.putIf(t.Array, "[]")
}
