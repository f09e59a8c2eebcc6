package pg

import (
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// The OIDs of PostgreSQL's types that are named apart from wireTypes.
const (
	oidUnspecified = 0
	oidName        = 19
	oidUnknown     = 705
	oidNameArray   = 1003
	oidNumeric     = 1700
)

const variableSize = -1

// wireTypes says how clients see each kind, and arrays of it.
var wireTypes = [...]struct {
	oid, arrayOID uint32
	size          int16
}{
	types.Unknown:     {25, 1009, variableSize},
	types.Bool:        {16, 1000, 1},
	types.TinyInt:     {21, 1005, 2},
	types.SmallInt:    {21, 1005, 2},
	types.Int:         {23, 1007, 4},
	types.BigInt:      {20, 1016, 8},
	types.LargeInt:    {oidNumeric, 1231, variableSize},
	types.Real:        {700, 1021, 4},
	types.Double:      {701, 1022, 8},
	types.Decimal:     {oidNumeric, 1231, variableSize},
	types.Numeric:     {oidNumeric, 1231, variableSize},
	types.Text:        {25, 1009, variableSize},
	types.Varchar:     {1043, 1015, variableSize},
	types.Date:        {1082, 1182, 4},
	types.Timestamp:   {1114, 1115, 8},
	types.TimestampTZ: {1184, 1185, 8},
	types.Time:        {1083, 1183, 8},
	types.Interval:    {1186, 1187, 16},
	types.Char:        {1042, 1014, variableSize},
	types.UUID:        {2950, 2951, 16},
	types.Bytea:       {17, 1001, variableSize},
	types.JSON:        {114, 199, variableSize},
	types.JSONB:       {3802, 3807, variableSize},
	types.Array:       {size: variableSize},
	types.Record:      {2249, 2287, variableSize},
}

// declarable holds the types that a client may declare for a parameter. Unknown is inferred.
var declarable = func() map[uint32]types.Type {
	text := types.Of(types.Text)
	byOID := map[uint32]types.Type{oidUnspecified: {}, oidUnknown: {}, oidName: text, oidNameArray: types.ArrayOf(text)}
	for kind := types.Bool; kind < types.Array; kind++ {
		// These three go by the OIDs of others.
		if t := types.Of(kind); kind != types.TinyInt && kind != types.LargeInt && kind != types.Decimal {
			byOID[wireTypes[kind].oid], byOID[wireTypes[kind].arrayOID] = t, types.ArrayOf(t)
		}
	}
	return byOID
}()

func oidOf(t types.Type) uint32 {
	if t.Kind == types.Array {
		return wireTypes[t.Of].arrayOID
	}
	return wireTypes[t.Kind].oid
}

func sizeOf(t types.Type) int16 { return wireTypes[t.Kind].size }

// modifierOf returns PostgreSQL's typmod, which for variable sizes includes a header of 4.
func modifierOf(t types.Type) int32 {
	const allIntervalFields = 0x7fff << 16
	switch {
	case t.Kind == types.Array:
		return modifierOf(t.Element())
	case t.Kind == types.Decimal:
		return (int32(t.Precision)<<16 | int32(t.Scale)) + 4
	case t.Length > 0:
		return t.Length + 4
	case t.Precision == types.Of(t.Kind).Precision:
		return -1
	case t.Kind == types.Interval:
		return allIntervalFields | int32(t.Precision)
	default:
		return int32(t.Precision)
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
