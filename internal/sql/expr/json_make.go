package expr

import (
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
)

// jsonMakers returns the functions that make both types alike.
func jsonMakers(prefix string, kind types.Kind) []function {
	all := []function{
		define("to_"+prefix, kind, makeJSON(writeValue), anyElement),
		define(prefix+"_object", kind, makeJSON(writePairs), textArray),
		define(prefix+"_object", kind, makeJSON(writePairs), textArray, textArray),
	}
	all[0].total = kind == types.JSON
	for _, fn := range []function{
		define(prefix+"_build_array", kind, makeJSON(writeArray)).takingNulls(),
		define(prefix+"_build_object", kind, makeJSON(writeObject)).takingNulls(),
	} {
		variadic := fn
		variadic.params, variadic.variadic = []types.Kind{anyAsIs}, true
		all = append(all, fn, variadic)
	}
	return all
}

// jsonFunctions returns those that only json has.
func jsonFunctions() []function {
	const json = types.JSON
	return []function{
		define("row_to_json", json, makeJSON(writeValue), types.Record).neverFailing(),
		define("row_to_json", json, makeJSON(writeValue), types.Record, types.Bool).neverFailing(),
		define("array_to_json", json, makeJSON(writeValue), anyArray).neverFailing(),
		define("array_to_json", json, makeJSON(writeValue), anyArray, types.Bool).neverFailing(),
		define("json_strip_nulls", json, stripJSONNulls, json, types.Bool).withParams(stripNullsParams, Bool(false)),
	}
}

var stripNullsParams = []string{"target", "strip_in_arrays"}

// makeJSON yields the text that write appends, or the jsonb that it spells.
func makeJSON(write func(s *step, dst []byte, row int32) ([]byte, error)) func(*step) error {
	return func(s *step) error {
		return s.eachText(func(dst []byte, row int32) (_ []byte, err error) {
			if s.call.t.Kind == types.JSON {
				return write(s, dst, row)
			}
			if s.text, err = write(s, s.text[:0], row); err != nil {
				return nil, err
			}
			return jsonb.Parse(dst, s.text)
		})
	}
}

func writeValue(s *step, dst []byte, row int32) ([]byte, error) {
	separator := ","
	if len(s.args) == 2 && s.args[1].isTrue(row) {
		separator = ",\n "
	}
	return s.call.clock.AppendSeparatedJSON(dst, s.args[0].Type, s.args[0].borrow(row), separator), nil
}

func appendComma(dst []byte, position int) []byte {
	if position == 0 {
		return dst
	}
	return append(dst, ", "...)
}

func writeArray(s *step, dst []byte, row int32) ([]byte, error) {
	dst = append(dst, '[')
	for i, arg := range s.args {
		dst = s.call.clock.AppendJSON(appendComma(dst, i), arg.Type, arg.borrow(row))
		if err := s.afford(len(dst)); err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}

func nullKey() error {
	return sqlerr.New(sqlerr.NullValueNotAllowed, "null value not allowed for object key")
}

func writeObject(s *step, dst []byte, row int32) ([]byte, error) {
	if len(s.args)%2 != 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "argument list must have even number of elements").
			WithHint("The arguments of %s() must consist of alternating keys and values.", s.call.fn.name)
	}
	dst = append(dst, '{')
	for i := 0; i < len(s.args); i += 2 {
		key, value := s.args[i], s.args[i+1]
		switch err := s.afford(len(dst)); {
		case key.isNull(row) && s.call.t.Kind == types.JSONB:
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "argument %d: key must not be null", i+1)
		case key.isNull(row):
			return nil, nullKey()
		case key.Type.IsNested():
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "key value must be scalar, not array, composite, or json")
		case err != nil:
			return nil, err
		}
		dst = append(s.call.clock.AppendJSONKey(appendComma(dst, i), key.Type, key.borrow(row)), " : "...)
		dst = s.call.clock.AppendJSON(dst, value.Type, value.borrow(row))
	}
	return append(dst, '}'), nil
}

// writePairs takes keys and values by turns from one array, or from one each.
func writePairs(s *step, dst []byte, row int32) ([]byte, error) {
	keys, values, stride := s.args[0].arrayAt(row), s.args[len(s.args)-1].arrayAt(row), 3-len(s.args)
	switch dims := keys.Dims(); {
	case len(dims) > stride || len(values.Dims()) != len(dims):
		return nil, wrongSubscripts()
	case keys.Len() != values.Len():
		return nil, sqlerr.New(sqlerr.ArraySubscriptError, "mismatched array dimensions")
	case len(dims) == 2 && dims[1].Length != 2:
		return nil, sqlerr.New(sqlerr.ArraySubscriptError, "array must have two columns")
	case keys.Len()%stride != 0:
		return nil, sqlerr.New(sqlerr.ArraySubscriptError, "array must have even number of elements")
	}
	dst = append(dst, '{')
	for i := 0; i < keys.Len(); i += stride {
		if keys.IsNull(i) {
			return nil, nullKey()
		}
		dst = append(jsonb.AppendQuoted(appendComma(dst, i), keys.Text(i)), " : "...)
		dst = s.call.clock.AppendJSON(dst, textType, values.Value(textType, i+stride-1))
	}
	return append(dst, '}'), nil
}

func stripJSONNulls(s *step) error {
	outline := kept[jsonb.Outline](s)
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		document, err := outline.Read(s.args[0].textAt(row))
		if err != nil {
			return nil, err
		}
		return document.AppendWithoutNulls(dst, s.args[1].isTrue(row)), nil
	})
}
