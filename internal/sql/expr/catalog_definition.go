package expr

import "github.com/troupe-db/troupe/internal/types"

func definitionFunctions() []function {
	const text, oid, boolean = types.Text, types.OID, types.Bool
	index := func(q question) types.Value { return q.IndexDefinition(q.oid(0), q.number(1), q.flag(2)) }
	expression := func(q question) types.Value { return types.TextValue(q.Expression(q.text(0), q.flag(2))) }
	arguments := func(q question) types.Value { return q.FunctionArguments(q.oid(0)) }
	viewByName := func(q question) (types.Value, error) {
		oid, err := q.s.call.clock.Names.OIDOf(types.RegClass, q.text(0))
		return q.ViewDefinition(oid, q.flag(1)), err
	}
	all := []function{
		defineAsking("pg_get_indexdef", text, index, oid),
		defineAsking("pg_get_indexdef", text, index, oid, types.Int, boolean),
		defineAsking("pg_get_expr", text, expression, types.NodeTree, oid),
		defineAsking("pg_get_expr", text, expression, types.NodeTree, oid, boolean),
		defineChecked("pg_get_viewdef", text, viewByName, text),
		defineChecked("pg_get_viewdef", text, viewByName, text, boolean),
		defineAsking("pg_get_viewdef", text, func(q question) types.Value { return q.ViewDefinition(q.oid(0), true) }, oid, types.Int),
		defineAsking("pg_get_function_arguments", text, arguments, oid),
		defineAsking("pg_get_function_identity_arguments", text, arguments, oid),
		defineAsking("pg_get_function_result", text, func(q question) types.Value { return q.FunctionResult(q.oid(0)) }, oid),
		defineAsking("pg_get_functiondef", text, func(q question) types.Value { return q.FunctionDefinition(q.oid(0)) }, oid),
	}
	for _, d := range []struct {
		name   string
		define func(Catalogs, uint32, bool) types.Value
	}{
		{"pg_get_constraintdef", Catalogs.ConstraintDefinition}, {"pg_get_viewdef", Catalogs.ViewDefinition}, {"pg_get_ruledef", Catalogs.RuleDefinition},
	} {
		answer := func(q question) types.Value { return d.define(q.Catalogs, q.oid(0), q.flag(1)) }
		all = append(all, defineAsking(d.name, text, answer, oid), defineAsking(d.name, text, answer, oid, boolean))
	}
	// No oid is that of a trigger, a partitioned table, a statistics object or a function written in SQL.
	none := constantBody(types.Null)
	for _, name := range []string{"triggerdef", "partkeydef", "partition_constraintdef", "statisticsobjdef", "statisticsobjdef_columns", "function_sqlbody"} {
		all = append(all, define("pg_get_"+name, text, none, oid).neverFailing())
	}
	return append(all, define("pg_get_triggerdef", text, none, oid, boolean).neverFailing())
}
