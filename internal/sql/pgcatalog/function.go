package pgcatalog

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/types"
)

// Functions, operators and casts are numbered in turn, among the oids that PostgreSQL keeps for what is built in.
const (
	firstFunctionOID = 7000
	firstCastOID     = 14000
)

// function is an overload of a function or of an operator.
type function struct {
	oid uint32
	expr.Signature
}

type functionList struct {
	all    []*function
	byName map[string][]*function
}

// functions has one for all the overloads whose types clients cannot tell apart.
var functions = sync.OnceValue(func() functionList {
	list := functionList{byName: map[string][]*function{}}
	for _, s := range append(expr.Signatures(), typeFunctions()...) {
		if !slices.ContainsFunc(list.byName[s.Name], func(f *function) bool { return slices.Equal(f.ParamOIDs, s.ParamOIDs) }) {
			f := &function{uint32(firstFunctionOID + len(list.all)), s}
			list.all, list.byName[s.Name] = append(list.all, f), append(list.byName[s.Name], f)
		}
	}
	return list
})

func (f *function) isOperator() bool { return f.Class == "operator" }

func functionsOf(classes ...string) []*function {
	return kept(functions().all, func(f *function) bool { return slices.Contains(classes, f.Class) })
}

func overloadByOID(oid uint32, isOperator bool) *function {
	if all, i := functions().all, int(oid)-firstFunctionOID; i >= 0 && i < len(all) && all[i].isOperator() == isOperator {
		return all[i]
	}
	return nil
}

func functionByOID(oid uint32) *function { return overloadByOID(oid, false) }

// functionReference takes the name of one that has no other overload, or "".
func functionReference(name string) value {
	if name == "" {
		return types.Clock{}.ReferenceTo(types.RegProc, 0)
	}
	return types.ReferenceValue(functions().byName[name][0].oid, name)
}

func (f *function) arguments() string {
	arguments := mapped(f.ParamOIDs, pgtype.Name)
	for i, name := range f.ParamNames {
		arguments[i] = parse.QuoteName(name) + " " + arguments[i]
	}
	if last := len(arguments) - 1; f.Variadic {
		arguments[last] = "VARIADIC " + arguments[last]
	}
	return strings.Join(arguments, ", ")
}

// FunctionArguments implements expr.Catalogs.
func (r *Reader) FunctionArguments(oid uint32) value {
	if f := functionByOID(oid); f != nil {
		return text(f.arguments())
	}
	return null
}

// FunctionResult implements expr.Catalogs.
func (r *Reader) FunctionResult(oid uint32) value {
	if f := functionByOID(oid); f != nil {
		return text(either(f.Class == "set", "SETOF ", "") + pgtype.Name(f.ResultOID))
	}
	return null
}

// FunctionDefinition implements expr.Catalogs.
func (r *Reader) FunctionDefinition(oid uint32) value {
	f := functionByOID(oid)
	if f == nil {
		return null
	}
	return text(fmt.Sprintf("CREATE OR REPLACE FUNCTION pg_catalog.%s(%s)\n RETURNS %s\n LANGUAGE internal\nAS $function$%s$function$\n",
		parse.QuoteName(f.Name), f.arguments(), r.FunctionResult(oid).Text, f.Name))
}

func functionOID(f *function) value { return number(f.oid) }

func functionName(f *function) value { return text(f.Name) }

func resultOID(f *function) value { return number(f.ResultOID) }

func procedures() []*function { return functionsOf("function", "set", "aggregate", "window") }

func (r *Reader) pgProc() rows {
	kinds := map[string]string{"function": "f", "set": "f", "aggregate": "a", "window": "w"}
	return rowsOf(procedures(), columns[*function]{
		"oid": functionOID, "proname": functionName, "prosrc": functionName, "prorettype": resultOID,
		"prokind":         func(f *function) value { return text(kinds[f.Class]) },
		"proisstrict":     func(f *function) value { return boolean(f.Strict) },
		"proretset":       func(f *function) value { return boolean(f.Class == "set") },
		"provolatile":     func(f *function) value { return text(either(f.Volatile, "v", "s")) },
		"pronargs":        func(f *function) value { return number(len(f.ParamOIDs)) },
		"pronargdefaults": func(f *function) value { return number(f.Optional) },
		"proargtypes":     func(f *function) value { return types.VectorValue(f.ParamOIDs) },
		"proargnames":     func(f *function) value { return array(types.Text, f.ParamNames, text) },
		"provariadic": func(f *function) value {
			if !f.Variadic {
				return number(0)
			}
			return number(f.ParamOIDs[len(f.ParamOIDs)-1])
		},
	})
}

func (r *Reader) pgAggregate() rows {
	return rowsOf(functionsOf("aggregate"), columns[*function]{
		"aggfnoid":     func(f *function) value { return types.Clock{Names: r}.ReferenceTo(types.RegProc, f.oid) },
		"aggkind":      constant[*function](text("n")),
		"aggtranstype": resultOID,
	})
}

func (r *Reader) pgOperator() rows {
	return rowsOf(functionsOf("operator"), columns[*function]{
		"oid": functionOID, "oprname": functionName, "oprresult": resultOID,
		"oprkind":  func(f *function) value { return text(either(len(f.ParamOIDs) == 1, "l", "b")) },
		"oprleft":  func(f *function) value { return number(either(len(f.ParamOIDs) == 1, 0, f.ParamOIDs[0])) },
		"oprright": func(f *function) value { return number(f.ParamOIDs[len(f.ParamOIDs)-1]) },
	})
}
