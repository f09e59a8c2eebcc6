package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// match settles the analyzer here, so that the answer is the same wherever the optimizer moves the test.
func (s scope) match(n *parse.Match) (expr.Expr, error) {
	args, err := s.scalars(n.Operand, n.Query)
	if err != nil {
		return nil, err
	}
	s.searches = true
	return s.build.Match(search.Kind(n.Op), s.parsersOf(args[0]).Analyzer(), args[0], args[1])
}

// parsersOf returns those of the table's column that e is, or is a path in. It takes nil too.
func (b *binder) parsersOf(e expr.Expr) *catalog.Parsers {
	whole, path := expr.Beneath(e)
	// The fields of a load are no table's, and have no origins.
	if column, ok := whole.(*expr.Column); ok && b.mapping == nil {
		return b.origins[column.Index].parsers.Under(path)
	}
	return nil
}

// noteParsers takes the columns that hold a table's row.
func (b *binder) noteParsers(table *catalog.Table, ids []logical.ID) {
	for _, column := range table.ParsedColumns() {
		if position := table.Position(column); position >= 0 {
			b.origins[ids[position]].parsers = table.ParsersOf(column)
		}
	}
}

// parsedAsStored returns a changed row whose values have the traits of the columns that they go to.
func (m *modification) parsedAsStored(row []logical.ID) []logical.ID {
	row = slices.Clone(row)
	copies := &logical.Compute{Input: m.node}
	for position, id := range row {
		column, has := &m.Table.Columns[position], m.origins[id].traits
		if stored := (traits{m.Table.ParsersOf(column.ID), column.Variant}); !stored.parsers.Equal(has.parsers) || stored.isVariant != has.isVariant {
			row[position] = m.newColumn(m.columns.Type(id), origin{traits: stored})
			copies.Exprs, copies.Columns = append(copies.Exprs, m.columns.Read(id)), append(copies.Columns, row[position])
			m.node = copies
		}
	}
	return row
}

// shareTraits gives each column the traits that all the inputs have there.
func (b *binder) shareTraits(ids []logical.ID, inputs ...logical.Relation) {
	for i, id := range ids {
		b.origins[id].isVariant = !slices.ContainsFunc(inputs, func(r logical.Relation) bool { return !b.origins[r.Columns[i]].isVariant })
		first := b.origins[inputs[0].Columns[i]].parsers
		if first != nil && !slices.ContainsFunc(inputs, func(r logical.Relation) bool { return !first.Equal(b.origins[r.Columns[i]].parsers) }) {
			b.origins[id].parsers = first
		}
	}
}
