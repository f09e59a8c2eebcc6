package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/spell"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Speller shows the catalog's SQL as this connection would have to write it.
func (env Env) Speller() spell.Speller {
	// With no database left, nothing is on the path.
	path, _ := (&binder{env: env}).searchPath()
	return spell.Speller{Catalog: env.Catalog, Database: env.Settings.Database(), Path: path}
}

// settled orders a text's mentions. Some parts of a query are bound twice.
func settled(text catalog.Text) catalog.Text {
	slices.SortFunc(text.Mentions, func(a, b catalog.Mention) int { return cmp.Compare(a.Start, b.Start) })
	text.Mentions = slices.CompactFunc(text.Mentions, func(a, b catalog.Mention) bool { return a.Start == b.Start })
	return text
}

func (b *binder) note(at parse.Pos, end int, mention catalog.Mention) {
	mention.Start, mention.End = at.Position()-1, end
	b.noting.Mentions = append(b.noting.Mentions, mention)
}

// noteQuery binds a view's query once more, from its own text, to find the mentions there.
func (b *binder) noteQuery(text *catalog.Text) error {
	query, _, err := parse.ParseQuery(text.SQL)
	if err == nil {
		again := &binder{env: b.env, build: b.build, noting: text, views: viewState{references: b.views.references, keyed: slices.Clip(b.views.keyed)}}
		_, err = again.statementScope().typedQuery(query, nil)
		text.Searches = again.searches
	}
	if err != nil {
		return unplaced(err)
	}
	*text = settled(*text)
	return nil
}

func (b *binder) noteFrom(named relation, n *parse.TableRef) {
	if b.noting == nil {
		return
	}
	id, _ := named.identity()
	if kind, _ := b.env.Catalog.Relation(id); kind == "" {
		return
	}
	mention := catalog.Mention{Kind: catalog.FromMention, Object: id, Name: cmp.Or(n.Alias.Text, n.Name.Last()), Columns: spell.Names(named.columns())}
	for i, name := range n.Alias.Columns[:min(len(n.Alias.Columns), len(mention.Columns))] {
		mention.Columns[i] = name.Text
	}
	if len(n.Name.Parts) == 1 {
		mention.Bare = n.Name.Last()
	}
	if n.Pos != n.Name.Pos {
		mention.Kind = catalog.TableMention
	}
	b.note(n.Pos, n.End(b.noting.SQL), mention)
}

// noteQualifier takes the source that parts name, or nil.
func (b *binder) noteQualifier(source *source, at parse.Pos, parts []string) {
	if b.noting == nil || source == nil || len(parts) == 1 {
		return
	}
	id, path := source.identity()
	if kind, _ := b.env.Catalog.Relation(id); kind != "" {
		_, end := parse.NameAt(b.noting.SQL, at, len(parts))
		b.note(at, end, catalog.Mention{Kind: catalog.QualifierMention, Object: id, Name: path.Name, Columns: spell.Names(source.columns())})
	}
}

// noteStar notes a select list's * over one table whose key is grouped by. No subquery can keep later columns out of that.
func (s scope) noteStar(n *parse.Star, items []selectItem) {
	if s.noting == nil || n.Of != nil || len(n.Table) > 1 {
		return
	}
	var source *source
	if len(n.Table) == 1 {
		source, _ = s.findSource(n.Table)
	} else if len(s.names.sources) == 1 {
		source = s.names.sources[0]
	}
	end, isWritten := n.End(s.noting.SQL)
	if !isWritten || source == nil || source.table == nil || !slices.Contains(s.views.keyed, source.table.ID) {
		return
	}
	mention := catalog.Mention{Kind: catalog.StarMention, Name: source.name}
	for _, item := range items {
		mention.Columns = append(mention.Columns, item.name)
	}
	s.note(n.Pos, end, mention)
}

// rowScope sees one row of a table, whose columns have their positions for ids, as b must have bound nothing yet.
func (b *binder) rowScope(table *catalog.Table) scope {
	s := b.statementScope()
	row := s.targetSource(table, s.tableColumns(table), parse.Ident{})
	// Hidden columns are left out, since a copy of the table may not have them.
	row.fields = row.fields[:len(table.Visible())]
	s.names = namespaceOf(row)
	return s
}

// rowText finds the columns in a valid expression over a table's row.
func (b *binder) rowText(table *catalog.Table, sql string) (catalog.Text, error) {
	const mostNameParts = 4
	text := catalog.Text{SQL: sql}
	s := (&binder{env: b.env, build: b.build}).rowScope(table)
	node, err := parse.ParseExpr(sql)
	if s.noting = &text; err == nil {
		_, err = s.scalar(node)
	}
	if err != nil {
		return text, unplaced(err)
	}
	// A column's mention takes in its qualifiers.
	text.Mentions = slices.DeleteFunc(text.Mentions, func(m catalog.Mention) bool { return m.Kind != catalog.CastMention })
	text.Searches = s.searches
	for _, use := range s.uses {
		position := slices.Index(s.names.sources[0].stored, use.Index)
		at := parse.Pos(s.positions[use])
		name, end := parse.NameAt(sql, at, mostNameParts)
		if name[len(name)-1] != table.Columns[position].Name {
			return text, sqlerr.Unsupported("a reference to the whole row in a constraint or an index")
		}
		s.note(at, end, catalog.Mention{Kind: catalog.ColumnMention, Column: cmp.Or(table.Columns[position].ID, catalog.DeclaredID(position))})
	}
	return settled(text), nil
}
