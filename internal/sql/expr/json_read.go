package expr

import (
	"iter"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
)

// jsonNode is a value within a json or a jsonb document.
type jsonNode[N any] interface {
	Kind() jsonb.Kind
	Len() int
	Field(key []byte) (N, bool)
	Element(i int) (N, bool)
	Members() iter.Seq2[[]byte, N]
	// Bytes returns the node as a value of the document's type.
	Bytes() []byte
	AppendText(dst []byte) []byte
	AppendUnquoted(dst []byte) []byte
}

// jsonReader returns the whole of a document, for which it may use an outline.
type jsonReader[N jsonNode[N]] func(outline *jsonb.Outline, held []byte) (N, error)

func readJSON(outline *jsonb.Outline, held []byte) (jsonb.Node, error) { return outline.Read(held) }

func readJSONB(_ *jsonb.Outline, held []byte) (jsonb.Value, error) { return held, nil }

// jsonReaders returns the functions that read both types alike.
func jsonReaders[N jsonNode[N]](prefix string, kind types.Kind, read jsonReader[N]) []function {
	all := []function{
		define(prefix+"_typeof", types.Text, jsonTypeOf(read), kind),
		define(prefix+"_array_length", types.Int, jsonLength(read), kind),
	}
	all[0].total = kind == types.JSONB
	for _, form := range []struct {
		arrow, suffix string
		result        types.Kind
	}{{">", "", kind}, {">>", "_text", types.Text}} {
		byPath := define(prefix+"_extract_path"+form.suffix, form.result, nil, kind, types.Text)
		byPath.variadic = true
		byPath.build = func(b Builder, _ *function, args []Expr) (Expr, error) {
			return b.followPath("#"+form.arrow, args[0], args[1:])
		}
		for _, fn := range []function{
			byPath,
			defineOperator("-"+form.arrow, form.result, jsonPart(read, findField), kind, types.Text),
			defineOperator("-"+form.arrow, form.result, jsonPart(read, findElement), kind, types.Int),
			defineOperator("#"+form.arrow, form.result, jsonPart(read, findPath), kind, textArray),
		} {
			fn.total = kind == types.JSONB
			all = append(all, fn)
		}
	}
	return append(all, jsonSets(prefix, kind, read)...)
}

func (b Builder) followPath(operator string, document Expr, steps []Expr) (Expr, error) {
	path, err := b.Array(steps, types.ArrayOf(textType))
	if err != nil {
		return nil, err
	}
	return b.Operator(operator, document, path)
}

func (b Builder) jsonbSubscripts(document Expr, subscripts []Subscript) (Expr, error) {
	var steps []Expr
	for _, s := range subscripts {
		if s.IsSlice {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "jsonb subscript does not support slices")
		}
		if t := s.Low.Type(); !t.IsText() && !CanCast(t, types.Of(types.Int), Implicit) {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "subscript type %s is not supported", t.Name()).
				WithHint("A subscript of jsonb is an integer or text.")
		}
		steps = append(steps, s.Low)
	}
	return b.followPath("#>", document, steps)
}

func jsonTypeOf[N jsonNode[N]](read jsonReader[N]) func(*step) error {
	return func(s *step) error {
		outline := kept[jsonb.Outline](s)
		return s.eachText(func(dst []byte, row int32) ([]byte, error) {
			document, err := read(outline, s.args[0].textAt(row))
			if err != nil {
				return nil, err
			}
			return append(dst, document.Kind().String()...), nil
		})
	}
}

func jsonLength[N jsonNode[N]](read jsonReader[N]) func(*step) error {
	return func(s *step) error {
		outline := kept[jsonb.Outline](s)
		return s.eachValue(func(row int32) (types.Value, error) {
			switch document, err := read(outline, s.args[0].textAt(row)); {
			case err != nil:
				return types.Null, err
			case document.Kind() == jsonb.Array:
				return types.IntValue(int64(document.Len())), nil
			case document.Kind() == jsonb.Object:
				return types.Null, sqlerr.New(sqlerr.InvalidParameterValue, "cannot get array length of a non-array")
			default:
				return types.Null, sqlerr.New(sqlerr.InvalidParameterValue, "cannot get array length of a scalar")
			}
		})
	}
}

// jsonPart yields what find picks of each document, as text if the call's type is that.
func jsonPart[N jsonNode[N]](read jsonReader[N], find func(s *step, row int32, document N) (N, bool)) func(*step) error {
	return func(s *step) error {
		outline := kept[jsonb.Outline](s)
		return s.eachText(func(dst []byte, row int32) ([]byte, error) {
			document, err := read(outline, s.args[0].textAt(row))
			if err != nil {
				return nil, err
			}
			switch part, found := find(s, row, document); {
			case found && s.call.t.Kind != types.Text:
				return append(dst, part.Bytes()...), nil
			case found && part.Kind() != jsonb.Null:
				return part.AppendUnquoted(dst), nil
			default:
				return s.nullText(dst, row)
			}
		})
	}
}

func findField[N jsonNode[N]](s *step, row int32, document N) (N, bool) {
	return document.Field(s.args[1].textAt(row))
}

func findElement[N jsonNode[N]](s *step, row int32, document N) (N, bool) {
	index := s.args[1].intAt(row)
	if s.args[0].Type.Kind == types.JSONB && document.Kind().IsScalar() {
		return document, index == 0 || index == -1 // PostgreSQL takes a scalar for an array of one.
	}
	return document.Element(int(index))
}

func findPath[N jsonNode[N]](s *step, row int32, node N) (_ N, found bool) {
	path := s.args[1].arrayAt(row)
	for i := range path.Len() {
		if node.Kind() != jsonb.Array {
			node, found = node.Field(path.Text(i))
		} else if index, ok := jsonb.ParseIndex(path.Text(i)); ok {
			node, found = node.Element(index)
		} else {
			found = false
		}
		if !found || path.IsNull(i) {
			return node, false
		}
	}
	return node, true
}
