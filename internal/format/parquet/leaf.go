package parquet

import (
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const (
	int96Bytes    = 12
	intervalBytes = 12
	float16Bytes  = 2
)

// leaf is a stored column, and what its values mean.
type leaf struct {
	// index is its place in a row group.
	index    int
	physical spec.Type
	// width is the bytes of a value, or 0 for booleans and byte arrays.
	width                        int
	maxDefinition, maxRepetition int32

	typ types.Type
	// convert is nil if the stored values are those of typ.
	convert conversion
	// refusal is set if the values cannot be read.
	refusal error
}

var physicalWidths = map[spec.Type]int{spec.Int32: 4, spec.Int64: 8, spec.Int96: int96Bytes, spec.Float: 4, spec.Double: 8}

func newLeaf(f *field, index int) *leaf {
	l := &leaf{index: index, physical: f.Type.V, width: physicalWidths[f.Type.V], maxDefinition: f.definition, maxRepetition: f.repetition}
	if l.physical == spec.FixedLenByteArray {
		l.width = int(f.TypeLength.V)
	}
	switch annotation := logicalType(f.SchemaElement); {
	case l.physical < spec.Boolean || l.physical > spec.FixedLenByteArray:
		l.refusal = sqlerr.Unsupported("the Parquet physical type %d", int32(l.physical))
	case l.physical == spec.FixedLenByteArray && l.width <= 0:
		l.refusal = damaged("a value is said to have %d bytes", l.width)
	case f.ConvertedType.V == deprecated.Interval && l.isFixed(intervalBytes):
		l.typ, l.convert = types.Of(types.Interval), intervals
	case annotation == nil:
		l.readPlainly()
	case !l.readAs(annotation):
		l.refusal = sqlerr.Unsupported("the Parquet type %s in %s", annotation, l.physical)
	}
	return l
}

func (l *leaf) isFixed(width int) bool {
	return l.physical == spec.FixedLenByteArray && l.width == width
}
func (l *leaf) isInteger() bool { return l.physical == spec.Int32 || l.physical == spec.Int64 }
func (l *leaf) isBytes() bool {
	return l.physical == spec.ByteArray || l.physical == spec.FixedLenByteArray
}

// storedType returns the type that holds the values until they are converted.
func (l *leaf) storedType() types.Type { return types.Of(storedKinds[l.physical]) }

var storedKinds = [...]types.Kind{
	spec.Boolean: types.Bool, spec.Int32: types.Int, spec.Int64: types.BigInt, spec.Float: types.Real, spec.Double: types.Double,
	spec.Int96: types.Bytea, spec.ByteArray: types.Bytea, spec.FixedLenByteArray: types.Bytea,
}

func (l *leaf) readPlainly() {
	if l.typ = l.storedType(); l.physical == spec.Int96 {
		l.typ, l.convert = types.Of(types.Timestamp), int96Timestamps
	}
}

// readAs gives l the meaning of an annotation, and reports whether it can have that.
func (l *leaf) readAs(annotation spec.LogicalTypeValue) bool {
	is := func(kind types.Kind, convert conversion, fits bool) bool {
		l.typ, l.convert = types.Of(kind), convert
		return fits
	}
	switch a := annotation.(type) {
	case *spec.StringType, *spec.EnumType:
		return is(types.Text, texts, l.isBytes())
	case *spec.JsonType:
		return is(types.JSON, documents, l.isBytes())
	case *spec.BsonType, *spec.GeometryType, *spec.GeographyType:
		return is(types.Bytea, nil, l.isBytes())
	case *spec.UUIDType:
		return is(types.UUID, nil, l.isFixed(types.UUIDBytes))
	case *spec.NullType:
		return is(types.Text, nothing, true)
	case *spec.Float16Type:
		return is(types.Real, halfFloats, l.isFixed(float16Bytes))
	case *spec.DateType:
		return is(types.Date, dates, l.physical == spec.Int32)
	case *spec.TimeType:
		return is(types.Time, times(unitOf(a.Unit)), l.isInteger() && a.Unit.Value != nil)
	case *spec.TimestampType:
		kind := types.Timestamp
		if a.IsAdjustedToUTC {
			kind = types.TimestampTZ
		}
		return is(kind, timestamps(unitOf(a.Unit)), l.physical == spec.Int64 && a.Unit.Value != nil)
	case *spec.IntType:
		kind, known := integerKinds[*a]
		if a.IsSigned {
			return is(kind, inRange, known && l.isInteger())
		}
		return is(kind, unsigned(8*l.width), known && l.isInteger())
	case *spec.DecimalType:
		if l.typ, l.convert = types.DecimalOf(int(a.Precision), int(a.Scale)), inRange; l.isBytes() {
			l.convert = bigEndianDecimals
		}
		return (l.isInteger() || l.isBytes()) && a.Precision > 0 && a.Precision <= types.MaxDigits && a.Scale >= 0 && a.Scale <= a.Precision
	default:
		return false
	}
}

// An unsigned integer takes the next wider type.
var integerKinds = map[spec.IntType]types.Kind{
	{BitWidth: 8, IsSigned: true}: types.TinyInt, {BitWidth: 8}: types.SmallInt,
	{BitWidth: 16, IsSigned: true}: types.SmallInt, {BitWidth: 16}: types.Int,
	{BitWidth: 32, IsSigned: true}: types.Int, {BitWidth: 32}: types.BigInt,
	{BitWidth: 64, IsSigned: true}: types.BigInt, {BitWidth: 64}: types.LargeInt,
}

func unitOf(u spec.TimeUnit) time.Duration {
	if u.Value == nil {
		return 0
	}
	return u.Value.Duration()
}
