package parquet

import (
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// The levels of definition. Every column and every element may be NULL.
const (
	nullLevel        = 0
	scalarLevel      = 1
	emptyListLevel   = 1
	nullElementLevel = 2
	elementLevel     = 3
)

// wideBytes is the size of a UUID, and of a decimal that 64 bits do not hold.
const wideBytes = 16

// outColumn is a column that is being written.
type outColumn struct {
	name   string
	isList bool
	// as is the type that the values, or the elements, are written as. The first row group settles it.
	as types.Type
}

// entries are a column's rows, as a chunk holds them.
type entries struct {
	// repetitions is empty unless the column is a list.
	repetitions, definitions []uint8
	values                   *vector.Vector
}

// entries takes rows apart. It may change them.
func (c *outColumn) entries(rows *vector.Vector, clock types.Clock, isLast bool) (e entries, err error) {
	if !c.isList {
		e = scalarEntries(rows)
	} else if e, err = listEntries(rows); err != nil {
		return e, err
	}
	if c.as.Kind == types.Unknown {
		c.as = writtenType(e.values, isLast)
	}
	switch v := e.values; {
	case c.as.Kind == types.Date || c.as.Kind == types.Timestamp || c.as.Kind == types.TimestampTZ:
		err = toUnixEpoch(v)
	case c.as.Kind == types.Decimal && v.Type.Kind != types.Decimal:
		err = toDecimals(v, c.as)
	case c.as.Kind != v.Type.Kind && c.as.Class() == types.Textual && v.Type.Kind != types.Varchar:
		e.values = toText(v, c.as, clock)
	}
	return e, err
}

func scalarEntries(rows *vector.Vector) entries {
	e := entries{definitions: slices.Repeat([]uint8{scalarLevel}, rows.Len()), values: rows}
	if !rows.HasNulls() {
		return e
	}
	present := make([]int32, 0, len(rows.Nulls))
	for row, isNull := range rows.Nulls {
		if isNull {
			e.definitions[row] = nullLevel
		} else {
			present = append(present, int32(row))
		}
	}
	e.values = vector.New(rows.Type)
	e.values.AppendRows(rows, present)
	return e
}

func listEntries(rows *vector.Vector) (entries, error) {
	element := rows.Type.Element()
	e := entries{values: vector.New(element)}
	add := func(index int, definition uint8) {
		e.repetitions, e.definitions = append(e.repetitions, uint8(min(index, 1))), append(e.definitions, definition)
	}
	for row := range rows.Len() {
		if rows.IsNull(row) {
			add(0, nullLevel)
			continue
		}
		array := types.ReadArray(rows.Text(row))
		if dims := array.Dims(); len(dims) == 0 {
			add(0, emptyListLevel)
		} else if len(dims) > 1 || dims[0].Lower != 1 {
			return e, sqlerr.Unsupported("writing an array with the bounds %s as a Parquet list", types.AppendBounds(nil, dims)).
				WithHint("Cast the column to text, or use to_jsonb.")
		}
		for i := range array.Len() {
			if array.IsNull(i) {
				add(i, nullElementLevel)
			} else {
				add(i, elementLevel)
				e.values.Append(array.Value(element, i))
			}
		}
	}
	return e, nil
}

// writtenType returns the type that stands for v's in a file. What Parquet cannot hold whole, such as an interval's microseconds, is text.
func writtenType(v *vector.Vector, isAll bool) types.Type {
	switch v.Type.Kind {
	case types.Numeric, types.LargeInt:
		return decimalFor(v, isAll)
	case types.OID, types.XID:
		return types.Of(types.BigInt)
	case types.JSONB, types.Record:
		return types.Of(types.JSON)
	case types.Decimal:
		return v.Type
	}
	if _, isHeld := leafForms[v.Type.Kind]; isHeld {
		return v.Type
	}
	return types.Of(types.Text)
}

// decimalFor returns a decimal that holds v's values, or text if none does. If more values
// may follow, half of the digits to spare go on each side of the point.
func decimalFor(v *vector.Vector, isAll bool) types.Type {
	whole, scale := 0, 0
	for row := range v.Len() {
		value := v.Value(row)
		scale = max(scale, int(value.Scale))
		for whole+int(value.Scale) <= types.MaxDigits && value.Int.Abs().Cmp(types.Pow10(whole+int(value.Scale))) >= 0 {
			whole++
		}
	}
	spare := types.MaxDigits - whole - scale
	switch {
	case spare < 0:
		return types.Of(types.Text)
	case v.Type.Kind == types.Numeric && !isAll:
		scale += spare / 2
	}
	return types.DecimalOf(types.MaxDigits, scale)
}

func toDecimals(v *vector.Vector, as types.Type) error {
	_, greatest := as.IntRange()
	v.Widen()
	for row := range v.Len() {
		value := v.Value(row)
		n, fits := types.Rescale(value.Int, int(value.Scale), int(as.Scale))
		if back, _ := types.Rescale(n, int(as.Scale), int(value.Scale)); !fits || back != value.Int || n.Abs().Cmp(greatest) > 0 {
			return sqlerr.New(sqlerr.NumericOutOfRange, "%s does not fit %s, which the first rows were written as", types.AppendText(nil, v.Type, value), as).
				WithHint("Cast the column to numeric(p,s), to double precision or to text.")
		}
		v.Ints[row], v.High[row] = n.Int64(), n.High
	}
	return nil
}

func toUnixEpoch(v *vector.Vector) error {
	epoch, infinity := int64(unixEpochMicros), int64(math.MaxInt64)
	if v.Type.Kind == types.Date {
		epoch, infinity = types.UnixEpochDay, math.MaxInt32
	}
	for row, n := range v.Ints {
		switch {
		case n == types.Infinity:
			v.Ints[row] = infinity
		case n == types.NegInfinity:
			v.Ints[row] = -infinity
		case n >= infinity+epoch:
			return sqlerr.New(sqlerr.DatetimeOutOfRange, "%s is out of Parquet's range", types.AppendText(nil, v.Type, v.Value(row)))
		default:
			v.Ints[row] = n - epoch
		}
	}
	return nil
}

func toText(v *vector.Vector, as types.Type, clock types.Clock) *vector.Vector {
	spell := clock.AppendText
	if as.Kind == types.JSON {
		spell = clock.AppendJSON
	}
	out := &vector.Vector{Type: as, Offsets: make([]uint32, 1, v.Len()+1)}
	for row := range v.Len() {
		out.Bytes = spell(out.Bytes, v.Type, v.Value(row))
		out.Offsets = append(out.Offsets, uint32(len(out.Bytes)))
	}
	return out
}

// leafForm is how a type is stored. Older readers know only the converted type.
type leafForm struct {
	physical  spec.Type
	logical   spec.LogicalTypeValue
	converted thrift.Null[deprecated.ConvertedType]
}

var leafForms = map[types.Kind]leafForm{
	types.Bool:        {physical: spec.Boolean},
	types.TinyInt:     {spec.Int32, &spec.IntType{BitWidth: 8, IsSigned: true}, thrift.New(deprecated.Int8)},
	types.SmallInt:    {spec.Int32, &spec.IntType{BitWidth: 16, IsSigned: true}, thrift.New(deprecated.Int16)},
	types.Int:         {physical: spec.Int32},
	types.BigInt:      {physical: spec.Int64},
	types.Real:        {physical: spec.Float},
	types.Double:      {physical: spec.Double},
	types.Text:        {spec.ByteArray, &spec.StringType{}, thrift.New(deprecated.UTF8)},
	types.JSON:        {spec.ByteArray, &spec.JsonType{}, thrift.New(deprecated.Json)},
	types.Bytea:       {physical: spec.ByteArray},
	types.UUID:        {physical: spec.FixedLenByteArray, logical: &spec.UUIDType{}},
	types.Date:        {spec.Int32, &spec.DateType{}, thrift.New(deprecated.Date)},
	types.Time:        {physical: spec.Int64, logical: &spec.TimeType{Unit: micros}},
	types.Timestamp:   {spec.Int64, &spec.TimestampType{Unit: micros}, thrift.New(deprecated.TimestampMicros)},
	types.TimestampTZ: {spec.Int64, &spec.TimestampType{IsAdjustedToUTC: true, Unit: micros}, thrift.New(deprecated.TimestampMicros)},
}

func (c *outColumn) form() leafForm {
	if c.as.Kind != types.Decimal {
		return leafForms[c.as.Kind]
	}
	form := leafForm{spec.FixedLenByteArray, &spec.DecimalType{Precision: int32(c.as.Precision), Scale: int32(c.as.Scale)}, thrift.New(deprecated.Decimal)}
	if c.as.Precision <= 9 {
		form.physical = spec.Int32
	} else if c.as.Precision <= 18 {
		form.physical = spec.Int64
	}
	return form
}

// schema returns the elements on the path to c's leaf.
func (c *outColumn) schema() []spec.SchemaElement {
	form, optional, one := c.form(), thrift.New(spec.Optional), thrift.New[int32](1)
	leaf := spec.SchemaElement{
		Name: c.name, RepetitionType: optional,
		Type: thrift.New(form.physical), LogicalType: spec.LogicalType{Value: form.logical}, ConvertedType: form.converted,
	}
	if form.physical == spec.FixedLenByteArray {
		leaf.TypeLength = thrift.New[int32](wideBytes)
	}
	if c.as.Kind == types.Decimal {
		leaf.Precision, leaf.Scale = thrift.New(int32(c.as.Precision)), thrift.New(int32(c.as.Scale))
	}
	if !c.isList {
		return []spec.SchemaElement{leaf}
	}
	leaf.Name = "element"
	return []spec.SchemaElement{
		{Name: c.name, RepetitionType: optional, NumChildren: one, LogicalType: spec.LogicalType{Value: &spec.ListType{}}, ConvertedType: thrift.New(deprecated.List)},
		{Name: "list", RepetitionType: thrift.New(spec.Repeated), NumChildren: one},
		leaf,
	}
}
