package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// sample binds TABLESAMPLE. Both methods choose row by row.
func (s scope) sample(n *parse.Sample) (*fromItem, error) {
	item, err := s.namedRelation(n.Table)
	if err != nil {
		return nil, err
	}
	source, method := item.whole[0], n.Method
	switch {
	case source.table == nil:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "TABLESAMPLE clause can only be applied to tables").At(n.Position())
	case method.Text != "system" && method.Text != "bernoulli":
		return nil, sqlerr.New(sqlerr.UndefinedObject, "tablesample method %s does not exist", method.Text).At(method.Position())
	case len(n.Args) != 1:
		return nil, sqlerr.New(sqlerr.InvalidTablesampleArgument, "tablesample method %s requires 1 argument, not %d",
			method.Text, len(n.Args)).At(method.Position())
	}
	around := s.within("TABLESAMPLE").seeing(nil)
	percentage, err := around.typed(n.Args[0], types.Of(types.Double), "TABLESAMPLE")
	if err != nil {
		return nil, err
	}
	var seed expr.Expr
	if n.Seed == nil {
		s.volatiles++
	} else if seed, err = around.typed(n.Seed, types.Of(types.Double), "REPEATABLE"); err != nil {
		return nil, err
	}
	if expr.IsVolatile(percentage) {
		return nil, pointAt(n.Args[0], sqlerr.Unsupported("a volatile percentage in TABLESAMPLE"))
	}
	// Constants are refused even if no row comes to be tested.
	if err := expr.CheckSample(constantOrZero(percentage), constantOrZero(seed)); err != nil {
		return nil, err
	}
	item.node = &logical.Filter{Input: item.node, Condition: s.build.Sample(percentage, seed, s.readAll(identityOf(source)))}
	return item, nil
}

func constantOrZero(e expr.Expr) types.Value {
	if c, ok := e.(*expr.Const); ok {
		return c.Value
	}
	return types.Value{}
}

// identityOf returns the columns that tell a table's rows apart. Where they are stored does not, since compaction moves them.
func identityOf(source *source) (ids []logical.ID) {
	table := source.table
	if table.Model == catalog.Duplicate {
		return source.stored
	}
	for _, column := range table.Key {
		ids = append(ids, source.stored[column])
	}
	return ids
}
