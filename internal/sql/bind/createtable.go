package bind

import (
	"cmp"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// maxTableColumns bounds a segment's footer and what a writer holds, a page for each column.
	maxTableColumns    = 10_000
	hiddenColumnPrefix = "__doris_"
)

func (b *binder) bindCreateTable(s *parse.CreateTable) (*Define, error) {
	schema, err := b.creationSchema(s.Name)
	if err != nil {
		return nil, pointAt(s.Name, err)
	}
	if err := checkNameLength(s.Name.Last(), s.Name); err != nil {
		return nil, err
	}
	table := &catalog.Table{
		Schema:      schema.ID,
		Name:        s.Name.Last(),
		Comment:     s.Comment,
		Compression: catalog.LZ4,
		PageBytes:   defaultPageBytes,
		Compaction:  catalog.DefaultCompaction(),
	}
	if table.Columns, err = b.defineColumns(s); err != nil {
		return nil, err
	}
	if err := defineModel(table, s); err != nil {
		return nil, err
	}
	if err := defineDistribution(table, s.Distribution); err != nil {
		return nil, err
	}
	edit := catalog.CreateTable{Table: *table, IfNotExists: s.IfNotExists}
	notices, err := applyProperties(&edit, s.Properties)
	if err != nil {
		return nil, err
	}
	return &Define{Tag: "CREATE TABLE", Edits: []catalog.Edit{edit}, Notices: notices}, nil
}

func (b *binder) creationSchema(table parse.Name) (*catalog.Schema, error) {
	qualifiers := table.Qualifiers()
	if len(qualifiers) > 0 {
		switch schema := qualifiers[len(qualifiers)-1]; {
		case schema == "pg_temp":
			return nil, sqlerr.Unsupported("a temporary table")
		case isSystemSchema(schema):
			return nil, sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to create "%s"`, table).
				WithDetail("The schema %s is reserved for the system.", schema)
		}
	}
	return b.resolveSchema(qualifiers)
}

func (b *binder) defineColumns(s *parse.CreateTable) ([]catalog.Column, error) {
	switch {
	case len(s.Columns) == 0:
		return nil, sqlerr.Unsupported("a table without columns").At(s.Name.Position())
	case len(s.Columns) > maxTableColumns:
		return nil, sqlerr.New(sqlerr.TooManyColumns, "tables can have at most %d columns", maxTableColumns)
	}
	columns := make([]catalog.Column, len(s.Columns))
	seen := map[string]bool{}
	for i, def := range s.Columns {
		if seen[def.Name.Text] {
			return nil, repeatedColumnError(def.Name)
		}
		seen[def.Name.Text] = true
		var err error
		if columns[i], err = b.defineColumn(def); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func (b *binder) defineColumn(def parse.ColumnDef) (catalog.Column, error) {
	column := catalog.Column{
		Name:        def.Name.Text,
		NotNull:     def.NotNull,
		Aggregation: catalog.Aggregation(strings.ToUpper(def.Aggregation.Text)),
		Comment:     def.Comment,
	}
	if strings.HasPrefix(parse.Fold(column.Name), hiddenColumnPrefix) {
		return column, sqlerr.New(sqlerr.ReservedName, `unacceptable column name "%s"`, column.Name).At(def.Name.Position()).
			WithDetail(`The prefix "%s" is reserved for hidden columns.`, hiddenColumnPrefix)
	}
	err := checkNameLength(column.Name, def.Name)
	if err != nil {
		return column, err
	}
	typeName := def.Type
	typeName.Name = cmp.Or(serialTypes[typeName.Name], typeName.Name)
	if column.Type, err = resolveType(typeName); err != nil {
		return column, err
	}
	if err := defineCounter(&column, def); err != nil {
		return column, err
	}
	if literal, ok := def.Default.(*parse.Literal); def.Default == nil || ok && literal.Kind == parse.NullLiteral {
		return column, nil
	}
	column.Default = def.DefaultSQL
	if _, err := b.bindDefault(&column); err != nil {
		return column, pointAt(def.Default, err)
	}
	return column, nil
}
