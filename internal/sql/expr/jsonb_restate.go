package expr

import (
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
)

// RestateJSONTest returns a condition that is true where e is, and tests the paths within a JSONPath one by one, as text
// where it can. Zone maps and indexes then serve it. It may be NULL where e is false. If there is none, it returns e.
func RestateJSONTest(e Expr) Expr {
	call, ok := e.(*Call)
	if !ok || len(call.args) != 2 {
		return e
	}
	tested, other := call.args[0], call.args[1]
	if _, isConst := tested.(*Const); call.fn.name == "<@" || isConst && call.fn.name == "=" {
		tested, other = other, tested
	}
	constant, ok := other.(*Const)
	if !ok || constant.Value.Null {
		return e
	}
	var tests pathTests
	switch name, wanted := call.fn.name, jsonb.Value(constant.Value.Bytes()); {
	case (name == "@>" || name == "<@") && isJSONPath(tested) && wanted.Kind() == jsonb.Object:
		tests.addMembers(tested, wanted)
	case name == "=":
		key, ok := tested.(*Call)
		if !ok || key.fn != nestedKeyForm || !isJSONPath(key.args[0]) {
			return e
		}
		path, _ := AsJSONPath(key.args[0])
		if wanted, ok = jsonStringOfKey(wanted); ok && len(path.Keys) > 0 {
			parent, last := Expr(&Column{Index: path.Column, T: path.Type}), len(path.Keys)-1
			for _, key := range path.Keys[:last] {
				parent = tests.operator("->", parent, textConst(key))
			}
			tests.addMember(parent, path.Keys[last], wanted)
		}
	}
	if tests.isSpoiled || len(tests.all) == 0 {
		return e
	}
	return And(tests.all)
}

func isJSONPath(e Expr) bool {
	path, ok := AsJSONPath(e)
	return ok && path.Type.Kind == types.JSONB
}

func textConst(text string) *Const { return &Const{Value: types.TextValue(text), T: textType} }

// jsonStringOfKey undoes the OrderKey of a jsonb string.
func jsonStringOfKey(key []byte) (jsonb.Value, bool) {
	const before, after = 2, 1
	if len(key) < before+after {
		return nil, false
	}
	v := append(jsonb.Value{byte(jsonb.String)}, key[before:len(key)-after]...)
	return v, string(v.AppendKey([]byte{keyOfValue})) == string(key)
}

// pathTests gathers the conjuncts of a restated test.
type pathTests struct {
	all  []Expr
	keys int
	// isSpoiled says that they are of no use.
	isSpoiled bool
}

func (t *pathTests) operator(name string, left, right Expr) Expr {
	e, err := Builder{}.Operator(name, left, right)
	if err != nil {
		t.isSpoiled = true
		return left
	}
	return e
}

func (t *pathTests) addMembers(parent Expr, object jsonb.Value) {
	for key, member := range object.Members() {
		if t.keys++; t.keys > maxSpelledKeys {
			t.isSpoiled = true
			return
		}
		t.addMember(parent, string(key), member)
	}
}

// addMember tests that parent has a key whose value contains the wanted one.
func (t *pathTests) addMember(parent Expr, key string, wanted jsonb.Value) {
	path, kind := t.operator("->", parent, textConst(key)), wanted.Kind()
	constant := &Const{Value: types.TextValue(string(wanted)), T: path.Type()}
	switch {
	case kind == jsonb.Object && wanted.Len() > 0:
		t.addMembers(path, wanted)
		return
	case !kind.IsScalar():
		t.all = append(t.all, t.operator("@>", path, constant))
		return
	case kind != jsonb.Number && kind != jsonb.Null: // Equal numbers may differ as text.
		text := wanted.AppendUnquoted(nil)
		t.all = append(t.all, t.operator("=", t.operator("->>", parent, textConst(key)), textConst(string(text))))
		if jsonb.Validate(text) != nil {
			return // Nothing but this string has that text.
		}
	}
	t.all = append(t.all, t.operator("=", path, constant))
}
