package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
)

// bindCopyOfTable binds Doris's LIKE, which copies all but the rows.
func (b *binder) bindCopyOfTable(s *parse.CreateTable, at place) (*Define, error) {
	source, err := b.resolveTableFor(s.Like, catalog.Select)
	if err != nil {
		return nil, err
	}
	edit := catalog.CreateTable{Table: *source, Owner: at.owner, IfNotExists: s.IfNotExists, Indexes: copiedIndexes(source, 0)}
	table := &edit.Table
	table.Schema, table.Name, table.Columns, table.Indexes = at.schema, s.Name.Last(), slices.Clone(source.Visible()), nil
	for i, column := range table.Columns {
		table.Columns[i].Counter = copiedCounter(column.Counter)
	}
	table.Checks, table.Tightened, table.View = slices.Clone(source.Checks), 0, nil
	for i := range table.Checks {
		table.Checks[i].NotValid, table.Checks[i].Expr = false, movedText(table.Checks[i].Expr, source, 0)
	}
	table.Filters = movedStructures(source.Filters, source, 0)
	copyPartitions(table, source)
	if table.PrimaryKey != "" {
		table.PrimaryKey = table.KeyName()
	}
	if source.Sequence == catalog.SequenceID {
		edit.SequenceType = source.Columns[source.Position(catalog.SequenceID)].Type
	} else if source.Sequence != 0 {
		table.Sequence = catalog.DeclaredID(source.Position(source.Sequence))
	}
	if table.Rollups = nil; s.WithRollups {
		defs, err := rollupDefinitions(source, s.LikeRollups)
		if err == nil {
			_, err = defineFirstRollups(&edit, defs)
		}
		if err != nil {
			return nil, err
		}
	}
	return &Define{Tag: createTableTag, Edits: []catalog.Edit{edit}}, nil
}

// addLike adds what PostgreSQL's LIKE copies from a table or a view.
func (d *tableDraft) addLike(like parse.LikeClause) error {
	source, err := d.resolveFor(like.Source, catalog.Select)
	if err != nil {
		return err
	}
	at := like.Source.Pos
	if table := source.table; table != nil && like.Indexes {
		d.indexes = append(d.indexes, copiedIndexes(table, len(d.columns))...)
		if table.PrimaryKey != "" {
			key := &parse.PrimaryKey{Pos: at}
			for _, position := range table.Key {
				key.Columns = append(key.Columns, parse.Ident{Pos: at, Text: table.Columns[position].Name})
			}
			d.written.PrimaryKeys = append(slices.Clip(d.written.PrimaryKeys), key)
		}
	}
	if table := source.table; table != nil && like.Constraints {
		for _, check := range table.Checks {
			if check.Expr, check.NotValid = movedText(check.Expr, table, len(d.columns)), false; !like.Comments {
				check.Comment = ""
			}
			d.checks = append(d.checks, check)
		}
	}
	for _, column := range source.columns() {
		d.add(likeColumn(column, like), impliedDefinition(column, at))
	}
	return nil
}

func likeColumn(source catalog.Column, like parse.LikeClause) catalog.Column {
	column := catalog.Column{Name: source.Name, Type: source.Type, NotNull: source.NotNull, Variant: source.Variant}
	if like.Comments {
		column.Comment = source.Comment
	}
	if like.Defaults {
		column.Default = source.Default
	}
	// In PostgreSQL, a serial column is one with a default.
	if counter := source.Counter; counter != nil && (counter.Kind == catalog.Serial && like.Defaults || counter.Kind != catalog.Serial && like.Identity) {
		column.Counter = copiedCounter(counter)
	}
	return column
}

// copiedCounter returns one with the same options, that starts afresh.
func copiedCounter(counter *catalog.Counter) *catalog.Counter {
	if counter == nil {
		return nil
	}
	return &catalog.Counter{Kind: counter.Kind, Sequence: catalog.Sequence{Series: counter.Series, First: counter.Start}}
}

// copiedIndexes returns a table's indexes for a new table that has its columns from a position on. Only Doris's keep their names.
func copiedIndexes(source *catalog.Table, first int) []catalog.CreateIndex {
	var copies []catalog.CreateIndex
	for _, index := range source.Indexes {
		labels := indexLabels(source, &index)
		if index.Name, index.Alias = index.LocalName(), ""; !index.IsDoris() {
			index.Name, index.Comment = "", ""
		}
		index.Keys, index.Include = slices.Clone(index.Keys), slices.Clone(index.Include)
		index.Where, index.Structures = movedText(index.Where, source, first), movedStructures(index.Structures, source, first)
		for i, key := range index.Keys {
			if key.Column != 0 {
				index.Keys[i].Column = catalog.DeclaredID(first + source.Position(key.Column))
			}
			index.Keys[i].Expr = movedText(key.Expr, source, first)
		}
		for i, id := range index.Include {
			index.Include[i] = catalog.DeclaredID(first + source.Position(id))
		}
		copies = append(copies, catalog.CreateIndex{Index: index, Labels: labels})
	}
	return copies
}

func movedStructures(structures []catalog.Structure, source *catalog.Table, first int) []catalog.Structure {
	structures = slices.Clone(structures)
	for i, s := range structures {
		structures[i].Column = catalog.DeclaredID(first + source.Position(s.Column))
	}
	return structures
}

// movedText is an expression over source for a table that has its columns from a position on.
func movedText(text catalog.Text, source *catalog.Table, first int) catalog.Text {
	text.Mentions = slices.Clone(text.Mentions)
	for i, mention := range text.Mentions {
		if mention.Kind == catalog.ColumnMention {
			text.Mentions[i].Column = catalog.DeclaredID(first + source.Position(mention.Column))
		}
	}
	return text
}
