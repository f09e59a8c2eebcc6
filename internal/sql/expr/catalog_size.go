package expr

import "github.com/troupe-db/troupe/internal/types"

// measuringFunctions say, as they are bound, which tables the planner must measure before the statement runs.
func measuringFunctions() []function {
	const bigint, regclass = types.BigInt, types.RegClass
	stored := func(q question) (types.Value, error) { return q.RelationSize(q.oid(0)) }
	ofRelation := func(c Catalogs, relation Expr) {
		var oid uint32
		if known, ok := relation.(*Const); ok && !known.Value.Null {
			oid, _ = known.Value.Reference()
		}
		c.WantSizes(oid)
	}
	ofFork := func(q question) (types.Value, error) {
		switch fork := q.text(1); fork {
		case "main":
			return stored(q)
		case "fsm", "vm", "init":
			return types.IntValue(0), nil
		default:
			return types.Null, badArgument(`invalid fork name "%s"`, fork)
		}
	}
	ofDatabase := func(q question) (types.Value, error) { return q.DatabaseSize(*q.object(0)) }
	everything := func(c Catalogs, _ Expr) { c.WantAllSizes() }
	return []function{
		defineChecked("pg_table_size", bigint, stored, regclass).measuring(ofRelation),
		defineChecked("pg_total_relation_size", bigint, stored, regclass).measuring(ofRelation),
		defineChecked("pg_relation_size", bigint, stored, regclass).measuring(ofRelation),
		defineChecked("pg_relation_size", bigint, ofFork, regclass, types.Text).measuring(ofRelation),
		// An index is stored in its table's segments.
		define("pg_indexes_size", bigint, constantBody(types.IntValue(0)), regclass).neverFailing(),
		defineChecked("pg_database_size", bigint, ofDatabase, types.Text).measuring(everything),
		defineChecked("pg_database_size", bigint, ofDatabase, types.OID).measuring(everything),
	}
}

func (fn function) measuring(want func(c Catalogs, first Expr)) function {
	fn.build = func(b Builder, fn *function, args []Expr) (Expr, error) {
		if err := fn.coerce(b, args, false); err != nil {
			return nil, err
		}
		if b.Session != nil {
			want(b.Session.Catalogs(), args[0])
		}
		return b.call(fn, declaredType(fn.result), args...), nil
	}
	return fn
}
