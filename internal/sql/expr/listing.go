package expr

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/types"
)

// Signature describes one overload of a function or an operator.
type Signature struct {
	Topic, Name string
	// Class is function, operator, aggregate, window or set.
	Class string
	// Params has a type for each parameter. The last Optional of them may be left out.
	Params   []string
	Optional int
	// Variadic lets the last parameter repeat.
	Variadic bool
	Result   string
	// The rest is for pg_proc. ParamNames may be nil.
	ParamOIDs        []uint32
	ResultOID        uint32
	ParamNames       []string
	Strict, Volatile bool
}

// Arguments writes the parameters as a manual does.
func (s Signature) Arguments() string {
	required := len(s.Params) - s.Optional
	text := strings.Join(s.Params[:required], ", ")
	switch optional := strings.Join(s.Params[required:], ", "); {
	case s.Variadic:
		return text + ", …"
	case optional == "":
		return text
	case text == "":
		return "[" + optional + "]"
	default:
		return text + " [, " + optional + "]"
	}
}

// Signatures lists everything in the registry, by topic and then by name.
func Signatures() (all []Signature) {
	for _, topic := range topics() {
		start := len(all)
		for _, fn := range topic.functions {
			s := Signature{
				Topic: topic.name, Name: fn.name, Class: classNames[fn.class],
				Optional: len(fn.defaults), Variadic: fn.variadic, Result: kindName(fn.result),
				ResultOID: kindOID(fn.result), ParamNames: fn.paramNames, Strict: fn.isStrict(), Volatile: fn.volatile,
			}
			if fn.syntax != functional {
				s.Class = "operator"
			}
			for _, param := range fn.params {
				s.Params, s.ParamOIDs = append(s.Params, kindName(param)), append(s.ParamOIDs, kindOID(param))
			}
			if len(fn.set.names) > 1 {
				s.ResultOID = kindOID(types.Record)
			}
			all = append(all, s)
		}
		slices.SortStableFunc(all[start:], func(a, b Signature) int { return strings.Compare(a.Name, b.Name) })
	}
	return all
}

var classNames = [...]string{scalarClass: "function", aggregateClass: "aggregate", windowClass: "window", setClass: "set"}

// shortNames are PostgreSQL's, for the kinds that only signatures have and those whose names in messages are long.
var shortNames = map[types.Kind]string{
	anyAsText: "any", anyAsIs: "any", anyElement: "anyelement", anyNonArray: "anynonarray", anyArray: "anyarray",
	anyCompatible: "anycompatible", anyCompatibleArray: "anycompatiblearray",
	types.Double: "float8", types.Char: "bpchar", types.Timestamp: "timestamp", types.TimestampTZ: "timestamptz", types.Time: "time",
}

func kindName(kind types.Kind) string {
	if name, ok := shortNames[kind]; ok {
		return name
	}
	if kind&arrayOf != 0 {
		return kindName(kind&^arrayOf) + "[]"
	}
	return kind.String()
}

func kindOID(kind types.Kind) uint32 {
	if pseudo := pgtype.ByName(kindName(kind)); pseudo != nil && pseudo.IsPseudo() {
		return pseudo.OID
	}
	return pgtype.OID(declaredType(kind))
}
