package expr

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
)

// JSONPath is an expression that follows constant keys through the objects of a jsonb column. It is NULL where the column is.
type JSONPath struct {
	Column int
	Keys   []string
	// Type is jsonb for ->, text for ->>, and boolean for a ? of the last key.
	Type types.Type
}

// AsJSONPath takes such an expression apart. A jsonb column is one with no keys.
func AsJSONPath(e Expr) (JSONPath, bool) {
	if column, ok := e.(*Column); ok {
		return JSONPath{Column: column.Index, Type: column.T}, column.T.Kind == types.JSONB
	}
	call, operand := jsonbOperation(e)
	if call == nil {
		return JSONPath{}, false
	}
	var keys []string
	switch call.fn.name {
	case "->", "->>", "?", "jsonb_exists":
		if !operand.T.IsText() {
			return JSONPath{}, false
		}
		keys = []string{operand.Value.Text}
	case "#>", "#>>":
		steps := types.ReadArray(operand.Value.Bytes())
		if keys = leadingKeys(steps); len(keys) < steps.Len() {
			return JSONPath{}, false
		}
	default:
		return JSONPath{}, false
	}
	path, ok := AsJSONPath(call.args[0])
	path.Keys, path.Type = append(path.Keys, keys...), call.t
	return path, ok
}

// JSONRoot returns the value that e is a part of by -> and #>, whatever their keys, or else e.
func JSONRoot(e Expr) Expr {
	if call, ok := e.(*Call); ok && (call.fn.name == "->" || call.fn.name == "#>") {
		return JSONRoot(call.args[0])
	}
	return e
}

// jsonbOperation returns e if it is a call on a jsonb value and a constant, and that constant.
func jsonbOperation(e Expr) (*Call, *Const) {
	if call, ok := e.(*Call); ok && len(call.args) == 2 && call.args[0].Type().Kind == types.JSONB {
		if operand, ok := call.args[1].(*Const); ok && !operand.Value.Null {
			return call, operand
		}
	}
	return nil, nil
}

// leadingKeys returns the steps of a #> up to one that is NULL, or could be an array's index.
func leadingKeys(steps types.ArrayView) (keys []string) {
	for i := 0; i < steps.Len() && !steps.IsNull(i); i++ {
		if _, isIndex := jsonb.ParseIndex(steps.Text(i)); isIndex {
			break
		}
		keys = append(keys, string(steps.Text(i)))
	}
	return keys
}

// maxSpelledKeys is the most keys of a ?| or a ?& that are worth testing one by one.
const maxSpelledKeys = 16

// SpellOutJSONPaths restates a call that is not a JSONPath with calls that are, if it can. Else it returns e.
func SpellOutJSONPaths(e Expr) Expr {
	call, operand := jsonbOperation(e)
	if call == nil || operand.T.Kind != types.Array {
		return e
	}
	if _, ok := AsJSONPath(call.args[0]); !ok {
		return e
	}
	var items []Expr
	list, document := types.ReadArray(operand.Value.Bytes()), call.args[0]
	for i := range list.Len() {
		items = append(items, &Const{Value: list.Value(textType, i), T: textType})
	}
	var err error
	switch name, keys := call.fn.name, len(leadingKeys(list)); {
	case (name == "#>" || name == "#>>") && keys > 0 && keys < len(items):
		if document, err = (Builder{}).followPath("#>", document, items[:keys]); err == nil {
			document, err = Builder{}.followPath(name, document, items[keys:])
		}
	case (name == "?|" || name == "?&") && len(items) > 0 && len(items) <= maxSpelledKeys && !slices.ContainsFunc(items, isNullConst):
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = Builder{}.Operator("?", document, items[i])
		}
		if document = And(items); name == "?|" {
			document = Or(items)
		}
	default:
		return e
	}
	if err != nil {
		return e
	}
	return document
}

// AsJSONCast takes apart the cast of a JSONPath to a number or a boolean.
func AsJSONCast(e Expr) (JSONPath, types.JSONCast, bool) {
	call, ok := e.(*Call)
	if !ok || call.fn != checkedCast || !call.t.IsNumber() && call.t.Kind != types.Bool {
		return JSONPath{}, types.JSONCast{}, false
	}
	path, ok := AsJSONPath(call.args[0])
	return path, types.JSONCast{To: call.t, ViaText: path.Type.Kind == types.Text}, ok && path.Type.Kind != types.Bool
}

// storedCastName is that of the two functions below.
const storedCastName = "stored cast"

var (
	storedCast        = &function{name: storedCastName, body: storedCastBody(false), seesNulls: true}
	storedCastViaText = &function{name: storedCastName, body: storedCastBody(true), seesNulls: true}
)

// StoredCast stands for a cast that a scan has made of every row: it has the results, and the jsonb values
// for which there is none. It fails only for a row that reaches it, as the cast would.
func StoredCast(cast types.JSONCast, results, failures Expr) Expr {
	if cast.ViaText {
		return newCall(storedCastViaText, cast.To, results, failures)
	}
	return newCall(storedCast, cast.To, results, failures)
}

// StoredCastResults returns those of a StoredCast, and any other expression as it is.
func StoredCastResults(e Expr) Expr {
	if call, ok := e.(*Call); ok && call.fn.name == storedCastName {
		return call.args[0]
	}
	return e
}

func storedCastBody(viaText bool) func(*step) error {
	return func(s *step) error {
		if failures := s.args[1]; failures.CountNulls() < failures.Len() {
			if at := slices.IndexFunc(s.rows, func(row int32) bool { return !failures.isNull(row) }); at >= 0 {
				_, err := types.JSONCast{To: s.call.t, ViaText: viaText}.Apply(failures.jsonbAt(s.rows[at]))
				return err
			}
		}
		return relabelBody(s)
	}
}

// NullTested returns the operand of an IS NULL, or else nil.
func NullTested(e Expr) Expr {
	if call, ok := e.(*Call); ok && call.fn == tests[IsNull] {
		return call.args[0]
	}
	return nil
}
