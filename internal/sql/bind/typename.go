package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// The limits on modifiers are PostgreSQL's.
const (
	maxVarcharLength    = 10 << 20
	maxNumericPrecision = 1000
	realBits            = 24
	doubleBits          = 53
)

var kindsByName = map[string]types.Kind{
	"bool": types.Bool, "boolean": types.Bool,
	"tinyint":  types.TinyInt,
	"smallint": types.SmallInt, "int2": types.SmallInt,
	"int": types.Int, "integer": types.Int, "int4": types.Int,
	"bigint": types.BigInt, "int8": types.BigInt,
	"largeint": types.LargeInt,
	"real":     types.Real, "float4": types.Real,
	"double": types.Double, "float8": types.Double, "float": types.Double,
	"numeric": types.Numeric, "decimal": types.Numeric, "dec": types.Numeric,
	"decimalv2": types.Numeric, "decimalv3": types.Numeric,
	"text": types.Text, "string": types.Text,
	"varchar": types.Varchar,
	"date":    types.Date, "datev1": types.Date, "datev2": types.Date,
	"timestamp": types.Timestamp, "datetime": types.Timestamp, "datetimev1": types.Timestamp, "datetimev2": types.Timestamp,
	"timestamptz": types.TimestampTZ, "time": types.Time, "interval": types.Interval,
	"bpchar": types.Char, "uuid": types.UUID, "bytea": types.Bytea, "json": types.JSON, "jsonb": types.JSONB, variantName: types.JSONB,
	"information_schema.sql_identifier": types.Name, "information_schema.character_data": types.Varchar,
}

// unsupportedTypes are the other types of PostgreSQL and of Doris.
var unsupportedTypes = []string{
	"array", "bigserial", "bit", "box", "cid", "cidr", "circle", "datemultirange", "daterange",
	"inet", "int4multirange", "int4range", "int8multirange", "int8range", "ipv4", "ipv6", "jsonpath", "line", "lseg", "macaddr",
	"macaddr8", "map", "money", "nummultirange", "numrange", "path", "pg_lsn", "pg_snapshot", "point", "polygon",
	"quantile_state", "record", "refcursor", "regcollation", "regconfig", "regdictionary", "serial", "serial2", "serial4",
	"serial8", "smallserial", "struct", "tid", "timetz", "tsmultirange", "tsquery", "tsrange", "tstzmultirange", "tstzrange",
	"tsvector", "txid_snapshot", "varbinary", "varbit", "xid8", "xml",
}

var sqlTypeNames = map[string]string{"varbit": "bit varying", "timetz": "time with time zone"}

// resolveType finds a type by any of PostgreSQL's and Doris's spellings.
func resolveType(name parse.TypeName) (types.Type, error) {
	if name.Array && name.Name == variantName {
		return types.Type{}, sqlerr.Unsupported("an array of VARIANT").WithHint("A VARIANT holds JSON arrays.").At(name.Position())
	}
	t, err := resolveElementType(name)
	if name.Array && t.Kind != types.Array {
		t = types.ArrayOf(t)
	}
	return t, err
}

// checkStorable refuses columns of the types whose values mean nothing outside one statement.
func checkStorable(columns []catalog.Column) error {
	for _, column := range columns {
		switch t := types.Of(cmp.Or(column.Type.Of, column.Type.Kind)); {
		case t.IsReference():
			return sqlerr.Unsupported(`column "%s" of type %s`, column.Name, column.Type).
				WithHint("Use oid for the object's number, or text for its name.")
		case t.Kind == types.AggState && column.Type.Signature.Func == 0:
			return sqlerr.New(sqlerr.InvalidTableDefinition, `column "%s" of type agg_state needs a function`, column.Name).
				WithHint("Declare it as in AGG_STATE<sum(int)>.")
		case t.Kind == types.Void || t.Kind == types.Record:
			return sqlerr.New(sqlerr.InvalidTableDefinition, `column "%s" has pseudo-type %s`, column.Name, column.Type)
		}
	}
	return nil
}

// typeNamed reads a type from a string, into which no error can point.
func typeNamed(text string) (t types.Type, err error) {
	name, err := parse.ParseType(text)
	if err == nil {
		t, err = resolveType(name)
	}
	return t, unplaced(err)
}

func resolveElementType(name parse.TypeName) (types.Type, error) {
	kind, known := kindsByName[name.Name]
	t := types.Of(kind)
	if !known {
		if listed := pgtype.ByName(name.Name); listed != nil {
			t, known = pgtype.TypeOf(listed.OID)
		}
	}
	switch {
	case slices.Contains(unsupportedTypes, name.Name):
		if spelled, ok := sqlTypeNames[name.Name]; ok {
			name.Name = spelled
		}
		return types.Type{}, sqlerr.Unsupported("type %s", name.Name).At(name.Position())
	case !known:
		return types.Type{}, sqlerr.New(sqlerr.UndefinedObject, `type "%s" does not exist`, name.Name).At(name.Position())
	case name.State != nil:
		return stateType(name)
	case len(name.Modifiers) == 0:
		return t, nil
	}
	modified, err := modifyType(t, name)
	if err != nil {
		return types.Type{}, pointAt(name, err)
	}
	return modified, nil
}

func modifyType(t types.Type, name parse.TypeName) (types.Type, error) {
	n := name.Modifiers[0]
	hasLength, hasSeconds := t.Kind == types.Varchar || t.Kind == types.Char, t.IsTemporal() && t.Kind != types.Date
	switch {
	case t.Kind == types.Numeric:
		return decimalType(name.Modifiers)
	case !t.IsInteger() && name.Name != "float" && !hasLength && !hasSeconds:
		return t, sqlerr.New(sqlerr.SyntaxError, `type modifier is not allowed for type "%s"`, name.Name)
	case len(name.Modifiers) > 1 || n < 0:
		return t, sqlerr.New(sqlerr.InvalidParameterValue, "invalid type modifier")
	case hasSeconds:
		if n > types.MaxTimestampPrecision {
			return t, sqlerr.New(sqlerr.InvalidParameterValue, "%s(%d) precision must be between 0 and %d",
				strings.ToUpper(name.Name), n, types.MaxTimestampPrecision)
		}
		t.Precision = uint8(n)
	case hasLength:
		if n < 1 || n > maxVarcharLength {
			return t, sqlerr.New(sqlerr.InvalidParameterValue, "length for type %s must be between 1 and %d",
				strings.TrimPrefix(name.Name, "bp"), maxVarcharLength)
		}
		t.Length = int32(n)
	case t.Kind == types.Double:
		if n < 1 || n > doubleBits {
			return t, sqlerr.New(sqlerr.InvalidParameterValue, "precision for type float must be between 1 and %d bits", doubleBits)
		}
		if n <= realBits {
			t.Kind = types.Real
		}
	}
	// The 20 of bigint(20) is a display width, which means nothing in Doris either.
	return t, nil
}

func decimalType(modifiers []int) (types.Type, error) {
	precision, scale := modifiers[0], 0
	if len(modifiers) > 1 {
		scale = modifiers[1]
	}
	switch {
	case len(modifiers) > 2:
		return types.Type{}, sqlerr.New(sqlerr.InvalidParameterValue, "invalid NUMERIC type modifier")
	case precision < 1 || precision > maxNumericPrecision:
		return types.Type{}, sqlerr.New(sqlerr.InvalidParameterValue, "NUMERIC precision %d must be between 1 and %d", precision, types.MaxDigits)
	case precision > types.MaxDigits:
		return types.Type{}, sqlerr.Unsupported("a NUMERIC precision above %d", types.MaxDigits)
	case scale < 0 || scale > precision:
		return types.Type{}, sqlerr.Unsupported("a NUMERIC scale below 0 or above the precision")
	}
	return types.DecimalOf(precision, scale), nil
}
