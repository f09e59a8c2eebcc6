package expr

import (
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
)

func validityFunctions() []function {
	return []function{defineForm("pg_input_is_valid", types.Bool, inputIsValid, types.Text, types.Text)}
}

// isInputForm's arguments are the text and a NULL of the type to read it as.
var isInputForm = &function{name: "pg_input_is_valid", body: isInputBody, seesNulls: true}

func inputIsValid(b Builder, args []Expr) (Expr, error) {
	name, ok := args[1].(*Const)
	if _, isParam := args[1].(*Param); isParam || isNullConst(args[1]) {
		return Null(boolType), nil
	}
	if !ok || b.TypeNamed == nil {
		return nil, sqlerr.Unsupported("pg_input_is_valid with a type that is not a constant")
	}
	t, err := b.TypeNamed(name.Value.Text)
	if err != nil {
		return nil, err
	}
	return b.IsInput(args[0], t), nil
}

// IsInput builds the test of whether text can be read as a type.
func (b Builder) IsInput(text Expr, t types.Type) Expr {
	return b.call(isInputForm, boolType, b.convert(text, textType), Null(t))
}

func isInputBody(s *step) error {
	return s.eachValue(func(row int32) (types.Value, error) {
		if s.args[0].isNull(row) {
			return types.Null, nil
		}
		_, err := s.call.clock.ParseText(s.args[1].Type, s.args[0].textAt(row))
		return verdict(err)
	})
}

// verdict makes false of a data exception, which is class 22. Any other error, such as a limit, stays one.
func verdict(err error) (types.Value, error) {
	if err != nil && !strings.HasPrefix(string(sqlerr.From(err).State), "22") {
		return types.Null, err
	}
	return types.BoolValue(err == nil), nil
}

// isJSONForm's arguments are the text and the word after IS JSON.
var isJSONForm = &function{name: "is_json", body: isJSONBody}

// IsJSON builds e IS JSON sort, where sort is value, scalar, array or object.
func (b Builder) IsJSON(e Expr, sort string) (Expr, error) {
	if t := e.Type(); !t.IsText() && t.Kind != types.JSON && t.Kind != types.JSONB {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "cannot use type %s in IS JSON predicate", t.Name())
	}
	text, err := b.Cast(e, textType, Explicit)
	if err != nil {
		return nil, err
	}
	return newCall(isJSONForm, boolType, text, &Const{Value: types.TextValue(sort), T: textType}), nil
}

func isJSONBody(s *step) error {
	outline := kept[jsonb.Outline](s)
	return s.eachValue(func(row int32) (types.Value, error) {
		document, err := outline.Read(s.args[0].textAt(row))
		if err != nil {
			return verdict(err)
		}
		switch kind := document.Kind(); string(s.args[1].textAt(row)) {
		case "scalar":
			return types.BoolValue(kind.IsScalar()), nil
		case "array":
			return types.BoolValue(kind == jsonb.Array), nil
		case "object":
			return types.BoolValue(kind == jsonb.Object), nil
		default:
			return types.BoolValue(true), nil
		}
	})
}
