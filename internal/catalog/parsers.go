package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// DefaultAnalyzer is that of a text for which no index names a parser.
var DefaultAnalyzer = search.Analyzer{Parser: search.Unicode}

// Parsers says how MATCH cuts a column's text, or the texts within its JSON. It is nil if all have the DefaultAnalyzer.
type Parsers struct {
	all search.Analyzer
	// paths are the exceptions to all.
	paths []pathParser
}

type pathParser struct {
	keys     []string
	analyzer search.Analyzer
}

// parsing returns the structures that name a parser, also those that segments do not store.
func (t *Table) parsing() (structures []Structure) {
	for i := range t.Indexes {
		for _, s := range t.Indexes[i].Structures {
			if s.Parses() {
				structures = append(structures, s)
			}
		}
	}
	return structures
}

// ParsersOf returns those of a column.
func (t *Table) ParsersOf(column ColumnID) *Parsers {
	own := slices.DeleteFunc(t.parsing(), func(s Structure) bool { return s.Column != column })
	p := Parsers{all: DefaultAnalyzer}
	if at := slices.IndexFunc(own, func(s Structure) bool { return s.Path == nil }); at >= 0 {
		p.all = own[at].Analyzer
	}
	for _, s := range own {
		if s.Analyzer != p.all {
			p.paths = append(p.paths, pathParser{s.Path, s.Analyzer})
		}
	}
	return p.unlessDefault()
}

func (p Parsers) unlessDefault() *Parsers {
	if p.all == DefaultAnalyzer && p.paths == nil {
		return nil
	}
	return new(p)
}

// Under returns those of the value that some keys lead to.
func (p *Parsers) Under(keys []string) *Parsers {
	if p == nil || len(keys) == 0 {
		return p
	}
	under := Parsers{all: p.all}
	for _, path := range p.paths {
		if len(path.keys) >= len(keys) && slices.Equal(path.keys[:len(keys)], keys) {
			under.paths = append(under.paths, pathParser{path.keys[len(keys):], path.analyzer})
		}
	}
	return under.unlessDefault()
}

// Analyzer returns that of the value itself.
func (p *Parsers) Analyzer() search.Analyzer {
	if p == nil {
		return DefaultAnalyzer
	}
	for _, path := range p.paths {
		if len(path.keys) == 0 {
			return path.analyzer
		}
	}
	return p.all
}

// Equal reports whether both cut every text alike.
func (p *Parsers) Equal(other *Parsers) bool { return p.signature() == other.signature() }

func (p *Parsers) signature() string {
	if p == nil {
		return ""
	}
	lines := []string{p.all.Signature()}
	for _, path := range p.paths {
		lines = append(lines, fmt.Sprintf("%q %s", path.keys, path.analyzer.Signature()))
	}
	slices.Sort(lines[1:])
	return strings.Join(lines, "\n")
}

// ParsedColumns returns, ascending, those whose Parsers are not nil.
func (t *Table) ParsedColumns() (columns []ColumnID) {
	for _, s := range t.parsing() {
		if t.ParsersOf(s.Column) != nil {
			columns = append(columns, s.Column)
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// parserSignature changes whenever a MATCH on some column could give another answer.
func (t *Table) parserSignature() (signature string) {
	for _, column := range t.ParsedColumns() {
		signature += fmt.Sprintln(column, t.ParsersOf(column).signature())
	}
	return signature
}

// admitParser refuses a second one for the same text.
func (t *Table) admitParser(added Structure) error {
	for _, index := range t.Indexes {
		if added.Parses() && slices.ContainsFunc(index.Structures, func(s Structure) bool {
			return s.Parses() && s.Column == added.Column && slices.Equal(s.Path, added.Path)
		}) {
			return sqlerr.New(sqlerr.DuplicateObject, `index "%s" already names a parser for column "%s"`, index.LocalName(), t.Columns[t.Position(added.Column)].Name).
				WithDetail("MATCH could follow only one of them.").WithHint("Drop that index first.")
		}
	}
	return nil
}

// checkParsers refuses an index's coming or going if rows have been tested or computed by a MATCH whose answer it would change.
func (t *Table) checkParsers(next *Table) error {
	for _, column := range slices.Concat(t.ParsedColumns(), next.ParsedColumns()) {
		if t.ParsersOf(column).Equal(next.ParsersOf(column)) {
			continue
		}
		searches := func(text Text) bool { return text.Searches && slices.Contains(text.Columns(), column) }
		refuse := func(kind, name string) error {
			return sqlerr.New(sqlerr.DependentObjectsExist, `cannot change the parser of column "%s" because %s "%s" depends on it`, t.Columns[t.Position(column)].Name, kind, name).
				WithDetail("It has a MATCH and reads the column.").WithHint("Drop the %s first.", kind)
		}
		for _, check := range t.Checks {
			if searches(check.Expr) {
				return refuse("constraint", check.Name)
			}
		}
		if r := t.findRollup(func(r *Rollup) bool { return searches(r.Where) || slices.ContainsFunc(r.Sources, searches) }); r != nil && r.IsHidden() {
			return t.BeingBuilt()
		} else if r != nil {
			return refuse(string(r.Purpose), r.Name)
		}
	}
	return nil
}

// admitSearch keeps a constraint from relying on an index, which a dump restores only after the rows.
func (t *Table) admitSearch(check Check) error {
	for _, column := range check.Expr.Columns() {
		if check.Expr.Searches && t.ParsersOf(column) != nil {
			return sqlerr.Unsupported(`MATCH in a constraint on the specially parsed column "%s"`, t.Columns[t.Position(column)].Name).
				WithDetail("An index names a parser for it, without which the constraint would mean something else.").WithHint("Use tokenize(), which takes the parser as an argument.")
		}
	}
	return nil
}
