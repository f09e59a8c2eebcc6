package pg

import (
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// PostgreSQL's type OIDs.
const (
	oidUnspecified = 0
	oidBool        = 16
	oidName        = 19
	oidInt8        = 20
	oidInt2        = 21
	oidInt4        = 23
	oidText        = 25
	oidFloat4      = 700
	oidFloat8      = 701
	oidUnknown     = 705
	oidBpchar      = 1042
	oidVarchar     = 1043
	oidDate        = 1082
	oidTimestamp   = 1114
	oidTimestampTZ = 1184
	oidNumeric     = 1700
)

const variableSize = -1

// wireTypes says how clients see each kind.
var wireTypes = [...]struct {
	oid  uint32
	size int16
}{
	types.Unknown:   {oidText, variableSize},
	types.Bool:      {oidBool, 1},
	types.TinyInt:   {oidInt2, 2},
	types.SmallInt:  {oidInt2, 2},
	types.Int:       {oidInt4, 4},
	types.BigInt:    {oidInt8, 8},
	types.LargeInt:  {oidNumeric, variableSize},
	types.Real:      {oidFloat4, 4},
	types.Double:    {oidFloat8, 8},
	types.Decimal:   {oidNumeric, variableSize},
	types.Numeric:   {oidNumeric, variableSize},
	types.Text:      {oidText, variableSize},
	types.Varchar:   {oidVarchar, variableSize},
	types.Date:      {oidDate, 4},
	types.Timestamp: {oidTimestamp, 8},
}

// declaredKinds holds the types that a client may declare for a parameter. Unknown is inferred.
var declaredKinds = map[uint32]types.Kind{
	oidUnspecified: types.Unknown,
	oidUnknown:     types.Unknown,
	oidTimestampTZ: types.Unknown, // See parametersOf.
	oidBool:        types.Bool,
	oidInt2:        types.SmallInt,
	oidInt4:        types.Int,
	oidInt8:        types.BigInt,
	oidFloat4:      types.Real,
	oidFloat8:      types.Double,
	oidNumeric:     types.Numeric,
	oidText:        types.Text,
	oidName:        types.Text,
	oidBpchar:      types.Text,
	oidVarchar:     types.Varchar,
	oidDate:        types.Date,
	oidTimestamp:   types.Timestamp,
}

func oidOf(t types.Type) uint32 { return wireTypes[t.Kind].oid }

func sizeOf(t types.Type) int16 { return wireTypes[t.Kind].size }

// modifierOf returns PostgreSQL's typmod, which for variable sizes includes a header of 4.
func modifierOf(t types.Type) int32 {
	switch {
	case t.Kind == types.Decimal:
		return (int32(t.Precision)<<16 | int32(t.Scale)) + 4
	case t.Kind == types.Varchar && t.Length > 0:
		return t.Length + 4
	case t.Kind == types.Timestamp && t.Precision < types.MaxTimestampPrecision:
		return int32(t.Precision)
	default:
		return -1
	}
}

const (
	textFormat   = 0
	binaryFormat = 1
)

// formatCodes has no code (all text), one for all values, or one for each.
type formatCodes []int16

func (f formatCodes) at(i int) int16 {
	switch len(f) {
	case 0:
		return textFormat
	case 1:
		return f[0]
	default:
		return f[i]
	}
}

func (f formatCodes) validate() error {
	for _, code := range f {
		if code != textFormat && code != binaryFormat {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unsupported format code: %d", code)
		}
	}
	return nil
}
