package expr

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

func privilegeFunctions() []function {
	const text, oid = types.Text, types.OID
	all := []function{
		defineChecked("acldefault", arrayOf|types.ACLItem, func(q question) (types.Value, error) {
			return q.DefaultACL(q.text(0), q.oid(1))
		}, types.InternalChar, oid),
		defineAskingSet("aclexplode", explodeACL, arrayOf|types.ACLItem).
			withColumns([]string{"grantor", "grantee", "privilege_type", "is_grantable"}, oid, oid, text, types.Bool),
	}
	for _, who := range [][]types.Kind{nil, {text}, {oid}} {
		asker := func(q question) *Object {
			if who == nil {
				return nil
			}
			return q.object(0)
		}
		for _, what := range []types.Kind{text, oid} {
			at, params := len(who), slices.Concat(who, []types.Kind{what, text})
			all = append(all, defineChecked("pg_has_role", types.Bool, func(q question) (types.Value, error) {
				return q.HasRole(asker(q), *q.object(at), q.text(at+1))
			}, params...))
			for _, sort := range []string{"table", "sequence", "any_column", "schema", "database", "function", "type", "language", "tablespace", "server", "foreign_data_wrapper"} {
				all = append(all, defineChecked("has_"+sort+"_privilege", types.Bool, func(q question) (types.Value, error) {
					return q.HasPrivilege(sort, asker(q), *q.object(at), nil, q.text(at+1))
				}, params...))
			}
			for _, column := range []types.Kind{text, types.SmallInt} {
				all = append(all, defineChecked("has_column_privilege", types.Bool, func(q question) (types.Value, error) {
					return q.HasPrivilege("column", asker(q), *q.object(at), q.object(at+1), q.text(at+2))
				}, slices.Concat(who, []types.Kind{what, column, text})...))
			}
		}
	}
	return all
}

func explodeACL(c Catalogs, acl types.Value) (all [][]types.Value, _ error) {
	items := types.ReadArray(acl.Bytes())
	for i := range items.Len() {
		rows, err := c.ExplodeACL(items.Value(textType, i).Text)
		if all = append(all, rows...); err != nil {
			return nil, err
		}
	}
	return all, nil
}
