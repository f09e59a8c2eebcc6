package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// indexMethod is what an access method allows, so that a definition which PostgreSQL would refuse is refused here.
type indexMethod struct {
	// ordered allows directions and UNIQUE.
	ordered, severalKeys, includes bool
	// takes says whether a type has a default operator class.
	takes   func(types.Type) bool
	classes map[string]func(types.Type) bool
}

func isKind(kinds ...types.Kind) func(types.Type) bool {
	return func(t types.Type) bool { return slices.Contains(kinds, t.Kind) }
}

var scalarClasses = map[string]func(types.Type) bool{
	"bool_ops": isKind(types.Bool), "int2_ops": isKind(types.SmallInt), "int4_ops": isKind(types.Int), "int8_ops": isKind(types.BigInt),
	"float4_ops": isKind(types.Real), "float8_ops": isKind(types.Double), "numeric_ops": isKind(types.Decimal, types.Numeric),
	"text_ops": types.Type.IsText, "varchar_ops": types.Type.IsText, "bpchar_ops": types.Type.IsText,
	"text_pattern_ops": types.Type.IsText, "varchar_pattern_ops": types.Type.IsText, "bpchar_pattern_ops": types.Type.IsText,
	"date_ops": isKind(types.Date), "time_ops": isKind(types.Time), "interval_ops": isKind(types.Interval),
	"timestamp_ops": isKind(types.Timestamp), "timestamptz_ops": isKind(types.TimestampTZ),
	"uuid_ops": isKind(types.UUID), "bytea_ops": isKind(types.Bytea), "jsonb_ops": isKind(types.JSONB), "array_ops": isKind(types.Array),
}

// anyType leaves it to a structure to say whether it fits.
func anyType(types.Type) bool { return true }

var indexMethods = map[string]indexMethod{
	catalog.InvertedMethod: {severalKeys: true, takes: anyType},
	catalog.NGramMethod:    {severalKeys: true, takes: anyType},

	"btree": {ordered: true, severalKeys: true, includes: true, takes: types.Type.IsComparable, classes: scalarClasses},
	"hash":  {takes: types.Type.IsComparable, classes: scalarClasses},
	"brin": {severalKeys: true, takes: func(t types.Type) bool {
		return !t.IsSketch() && !isKind(types.Bool, types.JSON, types.JSONB, types.Array, types.Record)(t)
	}},
	"gin": {severalKeys: true, takes: isKind(types.Array, types.JSONB), classes: map[string]func(types.Type) bool{
		"array_ops": isKind(types.Array), "jsonb_ops": isKind(types.JSONB), "jsonb_path_ops": isKind(types.JSONB), "gin_trgm_ops": types.Type.IsText,
	}},
	"gist":   {severalKeys: true, includes: true, takes: isKind(), classes: map[string]func(types.Type) bool{"gist_trgm_ops": types.Type.IsText}},
	"spgist": {includes: true, takes: types.Type.IsText, classes: map[string]func(types.Type) bool{"text_ops": types.Type.IsText}},
}

func checkIndexMethod(name string, s *parse.CreateIndex) error {
	method, known := indexMethods[name]
	lacks := func(what string) error {
		return sqlerr.New(sqlerr.FeatureNotSupported, `access method "%s" does not support %s`, name, what)
	}
	switch {
	case len(s.Keys)+len(s.Include) > maxIndexColumns:
		return sqlerr.New(sqlerr.TooManyColumns, "cannot use more than %d columns in an index", maxIndexColumns)
	case !known:
		return sqlerr.New(sqlerr.UndefinedObject, `access method "%s" does not exist`, name).At(s.Method.Position())
	case s.Unique && !method.ordered:
		return lacks("unique indexes")
	case s.Where != nil && (name == catalog.InvertedMethod || name == catalog.NGramMethod):
		return lacks("partial indexes")
	case s.Include != nil && !method.includes:
		return lacks("included columns")
	case len(s.Keys) > 1 && !method.severalKeys:
		return lacks("multicolumn indexes")
	case !method.ordered && slices.ContainsFunc(s.Keys, func(key parse.IndexKey) bool { return key.Ordered }):
		return lacks("ASC/DESC options")
	}
	return nil
}

// checkOperatorClass takes an empty class for the default one.
func checkOperatorClass(method, class string, t types.Type) error {
	switch takes := indexMethods[method].classes[class]; {
	case class == "" && !indexMethods[method].takes(t):
		return sqlerr.New(sqlerr.UndefinedObject, `data type %s has no default operator class for access method "%s"`, t.Name(), method)
	case class == "":
	case takes == nil:
		return sqlerr.New(sqlerr.UndefinedObject, `operator class "%s" does not exist for access method "%s"`, class, method)
	case !takes(t):
		return sqlerr.New(sqlerr.DatatypeMismatch, `operator class "%s" does not accept data type %s`, class, t.Name())
	}
	return nil
}
