package format

import (
	"bytes"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
)

// jsonConverter turns JSON that is well formed, in UTF-8 and not null into SQL's values.
// What it returns lasts until its next call.
type jsonConverter struct {
	options *Options

	unquoted, held, gathered []byte
	array                    types.ArrayBuilder
	// dims are those of the array so far, with a Length of -1 where none is known yet.
	dims    []types.Dim
	outline jsonb.Outline
}

// ParseJSONValue reads a JSON value as a load would for a column of the type. The result may share its bytes.
func ParseJSONValue(clock types.Clock, t types.Type, value []byte) (types.Value, error) {
	c := jsonConverter{options: &Options{Kind: JSON, Clock: clock}}
	if _, err := c.outline.Read(value); err != nil || value[0] == 'n' {
		return types.Null, err
	}
	return c.convert(t, value)
}

func (c *jsonConverter) sizeBytes() int {
	return cap(c.unquoted) + cap(c.held) + cap(c.gathered) + int(c.array.SizeBytes())
}

func (c *jsonConverter) convert(t types.Type, value []byte) (_ types.Value, err error) {
	switch {
	case t.Kind == types.JSON:
		return types.Borrowed(value), nil
	case t.Kind == types.JSONB:
		c.held, err = jsonb.ParseValid(c.held[:0], value)
		return types.Borrowed(c.held), err
	case t.Kind == types.Array && value[0] == '[':
		return c.convertArray(t.Element(), value)
	case t.Kind == types.Array && value[0] == '{':
		return types.Value{}, sqlerr.New(sqlerr.InvalidTextRepresentation, "expected a JSON array for type %s, but found an object", t.Name())
	case t.IsInteger() && value[0] == 't':
		return types.IntValue(1), nil
	case t.IsInteger() && value[0] == 'f':
		return types.IntValue(0), nil
	case t.IsInteger() && value[0] != '"':
		return c.options.Clock.ParseText(t, c.asInteger(value))
	}
	text, err := c.characters(value)
	switch {
	case err != nil:
		return types.Value{}, err
	case t.IsText():
		text, err = t.FitText(c.options.cutToFit(t, text))
		return types.Borrowed(text), err
	default:
		return c.options.parseText(t, text)
	}
}

// asInteger spells a whole number such as 1.0 or 1.0E7 as an integer: JSON has only one kind of
// number, and many writers hold it in a float. It leaves any other value as it is.
func (c *jsonConverter) asInteger(value []byte) []byte {
	if len(value) > types.MaxDigits || !bytes.ContainsAny(value, ".eE") {
		return value
	}
	n, err := types.ParseText(types.Of(types.Numeric), value)
	if err != nil || n.Scale >= types.MaxDigits {
		return value
	}
	whole, fraction := n.Int.QuoRem(types.Pow10(int(n.Scale)))
	if fraction.Sign() != 0 {
		return value
	}
	c.unquoted = whole.Append(c.unquoted[:0])
	return c.unquoted
}

// characters returns those of a string, and any other value as it is written.
func (c *jsonConverter) characters(value []byte) ([]byte, error) {
	if value[0] != '"' {
		return value, nil
	}
	return jsonb.Unquote(value, &c.unquoted)
}

func (c *jsonConverter) convertArray(element types.Type, value []byte) (_ types.Value, err error) {
	s := jsonScanner{data: value}
	c.array.Reset()
	c.dims = c.dims[:0]
	// Arrays within an array are its dimensions, unless they can be its elements. The first element tells how many there are.
	nests := element.Kind != types.JSON && element.Kind != types.JSONB
	for i := 0; s.at(i) == '[' && (i == 0 || nests); i = s.space(i + 1) {
		if c.dims = append(c.dims, types.Dim{Length: -1, Lower: 1}); len(c.dims) > types.MaxArrayDims {
			return types.Value{}, types.TooManyDims()
		}
	}
	if err := c.addElements(&s, 0, element, c.dims, nests); err != nil {
		return types.Value{}, err
	}
	c.held, err = c.array.AppendShaped(c.held[:0], c.dims)
	return types.Borrowed(c.held), err
}

func (c *jsonConverter) addElements(s *jsonScanner, array int, element types.Type, dims []types.Dim, nests bool) error {
	var length int32
	for start, end := range s.elements(array) {
		switch length++; {
		case nests && (s.data[start] == '[') != (len(dims) > 1):
			return raggedArray()
		case len(dims) > 1:
			if err := c.addElements(s, start, element, dims[1:], nests); err != nil {
				return err
			}
		case s.data[start] == 'n':
			c.array.AddNull()
		case element.Kind == types.Text && s.data[start] == '"' && bytes.IndexByte(s.data[start:end], '\\') < 0:
			c.array.AddText(s.data[start+1 : end-1])
		default:
			value, err := c.convert(element, s.data[start:end])
			if err != nil {
				return err
			}
			c.array.Add(element, value)
		}
	}
	if dims[0].Length >= 0 && dims[0].Length != length {
		return raggedArray()
	}
	dims[0].Length = length
	return nil
}

func raggedArray() error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "arrays within an array must have matching dimensions").
		WithHint("A column of type jsonb takes any shape.")
}

// gather returns an array of all that a path with a [*] selects.
func (c *jsonConverter) gather(value []byte, path jsonPath) ([]byte, error) {
	node, err := c.outline.Read(value)
	if err != nil {
		return nil, err
	}
	c.gathered = append(bytes.TrimSuffix(appendSelected(append(c.gathered[:0], '['), node, path), []byte{','}), ']')
	return c.gathered, nil
}

// appendSelected puts a comma after each value.
func appendSelected(dst []byte, node jsonb.Node, path jsonPath) []byte {
	if len(path) == 0 {
		return append(node.AppendText(dst), ',')
	}
	var found bool
	switch step := path[0]; {
	case step.index == byKey:
		node, found = node.Field([]byte(step.key))
	case step.index != everyElement:
		node, found = node.Element(step.index)
	case node.Kind() == jsonb.Array:
		for _, element := range node.Members() {
			dst = appendSelected(dst, element, path[1:])
		}
	}
	if !found {
		return dst
	}
	return appendSelected(dst, node, path[1:])
}
