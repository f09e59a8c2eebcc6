package expr

import (
	"slices"
	"strings"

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
			}
			if fn.syntax != functional {
				s.Class = "operator"
			}
			for _, param := range fn.params {
				s.Params = append(s.Params, kindName(param))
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
