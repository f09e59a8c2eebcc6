package expr

import (
	"bytes"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
)

// jsonSets returns the functions that turn a document into rows.
func jsonSets[N jsonNode[N]](prefix string, kind types.Kind, read jsonReader[N]) []function {
	members := func(name string, of jsonb.Kind, result types.Kind, columns ...string) function {
		fn := defineSet(prefix+name, result, func(call SetCall) Generator {
			return &jsonMembers[N]{call: call, read: read, of: of}
		}, kind)
		fn.set.names = columns
		return fn
	}
	records := func(name string, of jsonb.Kind) function {
		return defineSet(prefix+name, types.Record, func(call SetCall) Generator {
			return &jsonRecords[N]{jsonMembers[N]{call: call, read: read, of: of}}
		}, kind).takingNulls()
	}
	return []function{
		members("_array_elements", jsonb.Array, kind, "value"),
		members("_array_elements_text", jsonb.Array, types.Text, "value"),
		members("_each", jsonb.Object, kind, "key", "value"),
		members("_each_text", jsonb.Object, types.Text, "key", "value"),
		members("_object_keys", jsonb.Object, types.Text),
		records("_to_record", jsonb.Object),
		records("_to_recordset", jsonb.Array),
	}
}

// jsonMembers yields a container's keys if it is an object, and its values if the call's columns have names.
type jsonMembers[N jsonNode[N]] struct {
	call SetCall
	read jsonReader[N]
	of   jsonb.Kind

	outline  jsonb.Outline
	document N
	keys     vector.Vector
	values   []N
	next     int
	text     []byte
}

func (g *jsonMembers[N]) Start(args []*vector.Vector, row int) (err error) {
	g.keys.Reset()
	g.keys.Type, g.values, g.next = textType, g.values[:0], 0
	if g.document, err = g.read(&g.outline, args[0].Text(row)); err != nil {
		return err
	}
	if kind := g.document.Kind(); kind != g.of {
		what := "a scalar"
		if !kind.IsScalar() {
			what = "an " + kind.String()
		}
		return sqlerr.New(sqlerr.InvalidParameterValue, "cannot call %s on %s", g.call.Name, what)
	}
	for key, value := range g.document.Members() {
		if g.values = append(g.values, value); g.of == jsonb.Object {
			g.keys.AppendText(key)
		}
	}
	return nil
}

func (g *jsonMembers[N]) Append(out []*vector.Vector, limit int) (int, error) {
	from := g.next
	g.next = min(from+limit, len(g.values))
	if g.of == jsonb.Object {
		out[0].AppendRange(&g.keys, from, g.next)
	}
	for i, column := from, out[len(out)-1]; i < g.next && len(g.call.Names) > 0; i++ {
		switch value := g.values[i]; {
		case column.Type.Kind != types.Text:
			column.AppendText(value.Bytes())
		case value.Kind() == jsonb.Null:
			column.AppendNull()
		default:
			g.text = value.AppendUnquoted(g.text[:0])
			column.AppendText(g.text)
		}
	}
	return g.next - from, nil
}

// jsonRecords yields a row for an object, or for each one of an array, with the fields that the call's columns name.
type jsonRecords[N jsonNode[N]] struct{ jsonMembers[N] }

func (g *jsonRecords[N]) Start(args []*vector.Vector, row int) (err error) {
	if args[0].IsNull(row) {
		g.values, g.next = g.values[:0], 0
		if g.of == jsonb.Array {
			return nil
		}
		g.document, err = g.read(&g.outline, emptyObject(args[0].Type))
	} else {
		err = g.jsonMembers.Start(args, row)
	}
	if g.of == jsonb.Object {
		g.values = append(g.values[:0], g.document)
	}
	return err
}

func emptyObject(t types.Type) []byte {
	v, _ := types.ParseText(t, []byte("{}"))
	return v.Bytes()
}

func (g *jsonRecords[N]) Append(out []*vector.Vector, limit int) (rows int, err error) {
	for ; rows < limit && g.next < len(g.values); rows, g.next = rows+1, g.next+1 {
		object := g.values[g.next]
		if object.Kind() != jsonb.Object {
			return rows, sqlerr.New(sqlerr.InvalidParameterValue, "argument of %s must be an array of objects", g.call.Name)
		}
		for i, name := range g.call.Names {
			value := types.Null
			if field, ok := object.Field(types.TextValue(name).Bytes()); ok && field.Kind() != jsonb.Null {
				if value, err = g.convert(field, g.call.Columns[i]); err != nil {
					return rows, err
				}
			}
			out[i].Append(value)
		}
	}
	return rows, nil
}

func (g *jsonRecords[N]) convert(field N, t types.Type) (types.Value, error) {
	switch {
	case t.Kind != types.Array || field.Kind() == jsonb.String:
		g.text = appendInput(g.text[:0], field, t)
	case field.Kind() == jsonb.Array:
		g.text = appendArrayInput(g.text[:0], field, t.Element())
	default:
		return types.Null, sqlerr.New(sqlerr.InvalidTextRepresentation, "expected JSON array")
	}
	return g.call.Clock.ParseText(t, g.text)
}

// appendInput appends the text from which a type reads a node.
func appendInput[N jsonNode[N]](dst []byte, node N, t types.Type) []byte {
	if t.Kind == types.JSON || t.Kind == types.JSONB {
		return node.AppendText(dst)
	}
	return node.AppendUnquoted(dst)
}

// arrayInputForm's arguments are the text and a NULL of the type of the elements.
var arrayInputForm = &function{name: "array_input", seesNulls: true, body: func(s *step) error {
	return s.eachText(func(dst []byte, row int32) (_ []byte, err error) {
		if s.args[0].isNull(row) {
			s.setNull(row)
			return dst, nil
		}
		text := s.args[0].textAt(row)
		if s.text, err = jsonb.Parse(s.text[:0], text); err != nil || jsonb.Value(s.text).Kind() != jsonb.Array {
			return append(dst, text...), nil
		}
		return appendArrayInput(dst, jsonb.Value(s.text), s.args[1].Type), nil
	})
}}

// ArrayInput respells text that is a JSON array as the input of an array type, and leaves any other for a cast to judge.
func (b Builder) ArrayInput(text Expr, array types.Type) Expr {
	return b.call(arrayInputForm, textType, b.convert(text, textType), Null(array.Element()))
}

func appendArrayInput[N jsonNode[N]](dst []byte, array N, element types.Type) []byte {
	dst = append(dst, '{')
	isNested, first := false, true
	for _, member := range array.Members() {
		if first {
			isNested, first = member.Kind() == jsonb.Array, false
		}
		switch start := len(dst); {
		case member.Kind() == jsonb.Null:
			dst = append(dst, "NULL"...)
		case member.Kind() == jsonb.Array && isNested:
			dst = appendArrayInput(dst, member, element)
		default:
			dst = types.QuoteElement(appendInput(dst, member, element), start)
		}
		dst = append(dst, ',')
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), '}')
}
