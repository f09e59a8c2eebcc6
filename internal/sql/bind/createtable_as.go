package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// bindCreateTableAs yields a *Fill, or a *Define if there are no rows to load.
func (b *binder) bindCreateTableAs(s *parse.CreateTable, at place) (Statement, error) {
	const tag = "CREATE TABLE AS"
	if s.Rollups != nil {
		return nil, sqlerr.Unsupported("ROLLUP in CREATE TABLE AS").At(s.Rollups[0].Name.Position()).WithHint("Use ALTER TABLE ... ADD ROLLUP afterwards.")
	}
	r, err := b.statementScope().typedQuery(s.Query, nil)
	if err != nil {
		return nil, err
	}
	if name := s.Name.Last(); b.env.Catalog.KindOf(at.schema, name) != "" {
		if !s.IfNotExists {
			return nil, catalog.Duplicated(name)
		}
		return &Define{Tag: tag, Notices: []sqlerr.Notice{sqlerr.Noticef(sqlerr.DuplicateTable, "%s, skipping", catalog.Duplicated(name))}}, nil
	}
	if len(s.Names) > len(r.items) {
		return nil, sqlerr.New(sqlerr.SyntaxError, "too many column names were specified")
	}
	columns, err := resultColumns(r.items, s.Names)
	if err != nil {
		return nil, err
	}
	written := *s
	for i, column := range columns {
		columns[i].Variant = b.isVariant(r.items[i].value) || isCastToVariant(r.items[i].node)
		written.Columns = append(written.Columns, impliedDefinition(column, s.Name.Pos))
	}
	edit, notices, err := b.defineTable(&written, columns, at)
	if err != nil || s.NoData {
		return &Define{Tag: tag, Edits: []catalog.Edit{edit}, Notices: notices}, err
	}
	table, _ := edit.Build(0)
	if err := checkSequenceGiven(table, marked(firstPositions(len(columns)), len(table.Columns))); err != nil {
		return nil, err
	}
	fill := &Fill{Create: edit, Notices: notices}
	return fill, b.planQuery(&fill.Plan, r.relation())
}

// impliedDefinition stands for a column that the statement does not spell out, so that errors about it have a position.
func impliedDefinition(column catalog.Column, at parse.Pos) parse.ColumnDef {
	return parse.ColumnDef{Name: parse.Ident{Pos: at, Text: column.Name}, Type: parse.TypeName{Pos: at}}
}
