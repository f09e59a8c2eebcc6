package state

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
)

// maxResultBytes bounds a string or a JSON value as arrays are bounded.
const maxResultBytes = types.MaxArrayBytes

// collector makes one value of a list of rows.
type collector struct {
	// count is of the rows added so far.
	count        int
	text, binary []byte
	array        types.ArrayBuilder
	// dims is empty, unless the rows are arrays that are stacked.
	dims     []types.Dim
	floats   []float64
	fraction float64
}

func (c *collector) sizeBytes() int64 {
	return int64(cap(c.text)+cap(c.binary)+8*cap(c.floats)) + c.array.SizeBytes()
}

// collect appends a call's result over some rows of its arguments, of which there is at least one.
func (c *collector) collect(out *vector.Vector, call *expr.Aggregate, args []*vector.Vector, rows []int32) error {
	c.count, c.text, c.dims, c.floats = 0, c.text[:0], c.dims[:0], c.floats[:0]
	c.array.Reset()
	if err := c.add(call, args, rows); err != nil {
		return err
	}
	return c.finish(out, call)
}

// add takes the next rows.
func (c *collector) add(call *expr.Aggregate, args []*vector.Vector, rows []int32) (err error) {
	switch call.Func {
	case expr.Percentile, expr.Median:
		err = c.addFloats(args, rows)
	case expr.StringAgg:
		c.join(args[0], args[1], rows)
	case expr.ArrayAgg:
		err = c.addElements(args[0], rows)
	case expr.JSONAgg, expr.JSONBAgg:
		c.addJSONElements(call.Clock, args[0], rows)
	default:
		err = c.addJSONMembers(call, args[0], args[1], rows)
	}
	c.count += len(rows)
	return err
}

// finish appends the result of the rows added.
func (c *collector) finish(out *vector.Vector, call *expr.Aggregate) (err error) {
	switch call.Func {
	case expr.Percentile, expr.Median:
		out.AppendFloat(c.percentile())
		return nil
	case expr.StringAgg:
	case expr.ArrayAgg:
		if len(c.dims) == 0 {
			c.text, err = c.array.AppendTo(c.text)
		} else {
			c.dims[0].Length = int32(c.count)
			c.text, err = c.array.AppendShaped(c.text, c.dims)
		}
	case expr.JSONAgg, expr.JSONBAgg:
		c.text = append(c.text, ']')
	default:
		c.text = append(c.text, " }"...)
	}
	result := c.text
	switch {
	case err != nil:
	case len(c.text) > maxResultBytes:
		err = sqlerr.New(sqlerr.ProgramLimitExceeded, "the result of %s exceeds %d MiB", call.Func, maxResultBytes>>20)
	case call.Result.Kind == types.JSONB:
		c.binary, err = jsonb.Parse(c.binary[:0], c.text)
		result = c.binary
	}
	if err == nil {
		out.AppendText(result)
	}
	return err
}

// join puts each row's own delimiter before its value.
func (c *collector) join(values, delimiters *vector.Vector, rows []int32) {
	for i := 0; i < len(rows) && len(c.text) <= maxResultBytes; i++ {
		if c.count+i > 0 && !delimiters.IsNull(int(rows[i])) {
			c.text = append(c.text, delimiters.Text(int(rows[i]))...)
		}
		c.text = append(c.text, values.Text(int(rows[i]))...)
	}
}

func (c *collector) addElements(values *vector.Vector, rows []int32) error {
	if values.Type.Kind == types.Array {
		return c.stack(values, rows)
	}
	for _, row := range rows {
		c.array.Add(values.Type, expr.Borrow(values, int(row)))
	}
	return nil
}

// stack makes an array of one more dimension than those given, which have one shape.
func (c *collector) stack(arrays *vector.Vector, rows []int32) error {
	for _, row := range rows {
		if arrays.IsNull(int(row)) {
			return sqlerr.New(sqlerr.NullValueNotAllowed, "cannot accumulate null arrays")
		}
		switch a := types.ReadArray(arrays.Text(int(row))); {
		case len(c.dims) == 0 && a.Len() == 0:
			return sqlerr.New(sqlerr.ArraySubscriptError, "cannot accumulate empty arrays")
		case len(c.dims) > 0 && !slices.Equal(c.dims[1:], a.Dims()):
			return sqlerr.New(sqlerr.ArraySubscriptError, "cannot accumulate arrays of different dimensionality")
		default:
			c.dims = append(append(c.dims[:0], types.Dim{Lower: 1}), a.Dims()...)
			c.array.AddRange(&a, 0, a.Len())
		}
	}
	return nil
}

func (c *collector) addJSONElements(clock types.Clock, values *vector.Vector, rows []int32) {
	for i := 0; i < len(rows) && len(c.text) <= maxResultBytes; i++ {
		value := expr.Borrow(values, int(rows[i]))
		if c.count+i == 0 {
			c.text = append(c.text, '[')
		} else {
			c.text = append(c.text, ", "...)
			if !value.Null && (values.Type.Kind == types.Array || values.Type.Kind == types.Record) {
				c.text = append(c.text, "\n "...)
			}
		}
		c.text = clock.AppendJSON(c.text, values.Type, value)
	}
}

func (c *collector) addJSONMembers(call *expr.Aggregate, keys, values *vector.Vector, rows []int32) error {
	for i := 0; i < len(rows) && len(c.text) <= maxResultBytes; i++ {
		key := expr.Borrow(keys, int(rows[i]))
		switch {
		case key.Null && call.Func == expr.JSONObjectAgg:
			return sqlerr.New(sqlerr.NullValueNotAllowed, "null value not allowed for object key")
		case key.Null:
			return sqlerr.New(sqlerr.InvalidParameterValue, "field name must not be null")
		case keys.Type.IsNested():
			return sqlerr.New(sqlerr.InvalidParameterValue, "key value must be scalar, not array, composite, or json")
		case c.count+i == 0:
			c.text = append(c.text, "{ "...)
		default:
			c.text = append(c.text, ", "...)
		}
		c.text = append(call.Clock.AppendJSONKey(c.text, keys.Type, key), " : "...)
		c.text = call.Clock.AppendJSON(c.text, values.Type, expr.Borrow(values, int(rows[i])))
	}
	return nil
}
