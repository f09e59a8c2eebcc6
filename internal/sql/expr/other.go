package expr

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func otherFunctions() []function {
	return slices.Concat(nullFunctions(), castFunctions(), validityFunctions(), sizeFunctions(), unsteady(sessionFunctions()), unsteady(connectionFunctions()), randomFunctions(), sleepFunctions())
}

func nullFunctions() []function {
	choose := func(b Builder, args []Expr) (Expr, error) { return Case(args[:1], args[1:2], args[2]), nil }
	firstKnown := func(b Builder, args []Expr) (Expr, error) { return Coalesce(args), nil }
	return []function{
		defineForm("if", anyCompatible, choose, types.Bool, anyCompatible, anyCompatible),
		defineForm("ifnull", anyCompatible, firstKnown, anyCompatible, anyCompatible),
		defineForm("nvl", anyCompatible, firstKnown, anyCompatible, anyCompatible),
		define("num_nulls", types.Int, countNulls(true), anyAsIs).repeatingLast().takingNulls().neverFailing(),
		define("num_nonnulls", types.Int, countNulls(false), anyAsIs).repeatingLast().takingNulls().neverFailing(),
	}
}

func countNulls(wanted bool) func(*step) error {
	return func(s *step) error {
		out := s.outInts()
		clear(out)
		for _, arg := range s.args {
			for _, row := range s.rows {
				out[row] += int64(oneIf(arg.isNull(row) == wanted))
			}
		}
		return nil
	}
}

// castFunctions are casts that are written as calls.
func castFunctions() []function {
	var all []function
	for _, cast := range []struct {
		name string
		to   types.Kind
	}{
		{"bool", types.Bool}, {"int2", types.SmallInt}, {"int4", types.Int}, {"int8", types.BigInt}, {"float4", types.Real},
		{"float8", types.Double}, {"text", types.Text}, {"bpchar", types.Char}, {"uuid", types.UUID}, {"bytea", types.Bytea},
		{"oid", types.OID}, {"name", types.Name}, {"regclass", types.RegClass}, {"regtype", types.RegType},
	} {
		all = append(all, defineForm(cast.name, cast.to, func(b Builder, args []Expr) (Expr, error) {
			if !CanCast(args[0].Type(), types.Of(cast.to), Explicit) {
				return nil, undefined(callName{name: cast.name}, args)
			}
			return b.Cast(args[0], types.Of(cast.to), Explicit)
		}, anyAsIs))
	}
	return all
}

func sessionFunctions() []function {
	const text = types.Text
	all := []function{
		define("version", text, sessionBody(version)),
		define("current_schema", types.Name, sessionBody(currentSchema)),
		define("current_schemas", arrayOf|types.Name, sessionBody(currentSchemas), types.Bool),
		define("session_user", types.Name, sessionBody(func(s *step, _ int32) (types.Value, error) {
			return types.TextValue(s.call.session.SessionUser()), nil
		})),
	}
	for _, name := range []string{"current_user", "current_role", "user"} {
		all = append(all, define(name, types.Name, sessionBody(func(s *step, _ int32) (types.Value, error) {
			return types.TextValue(s.call.session.User()), nil
		})))
	}
	for _, name := range []string{"current_database", "current_catalog"} {
		all = append(all, define(name, types.Name, sessionBody(func(s *step, _ int32) (types.Value, error) {
			return types.TextValue(s.call.session.Database()), nil
		})))
	}
	return all
}

func outsideStatement(fn *function) error {
	return sqlerr.Unsupported("%s outside a statement", fn.name)
}

func sessionBody(compute func(s *step, row int32) (types.Value, error)) func(*step) error {
	return func(s *step) error {
		if s.call.session == nil {
			return outsideStatement(s.call.fn)
		}
		return s.eachValue(func(row int32) (types.Value, error) { return compute(s, row) })
	}
}

func version(s *step, _ int32) (types.Value, error) {
	release, err := s.call.session.Setting("server_version")
	return types.TextValue(fmt.Sprintf("PostgreSQL %s on %s-%s, compiled by %s, 64-bit",
		release, runtime.GOARCH, runtime.GOOS, runtime.Version())), err
}

func currentSchema(s *step, _ int32) (types.Value, error) {
	if schemas := s.call.session.Schemas(); len(schemas) > 0 {
		return types.TextValue(schemas[0]), nil
	}
	return types.Null, nil
}

func currentSchemas(s *step, row int32) (types.Value, error) {
	var array types.ArrayBuilder
	schemas := s.call.session.Schemas()
	if s.args[0].isTrue(row) && !slices.Contains(schemas, "pg_catalog") {
		array.AddText([]byte("pg_catalog"))
	}
	for _, schema := range schemas {
		array.AddText([]byte(schema))
	}
	held, err := array.AppendTo(nil)
	return types.TextValue(string(held)), err
}
