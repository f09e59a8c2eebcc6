package expr

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/troupe-db/troupe/internal/pack"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// CanTravel reports whether e, which may be nil, means the same on another node. A call takes its zone and
// its statement's time along, but neither the session nor the catalog, and so cannot ask for chance either.
func CanTravel(e Expr) bool {
	switch e := e.(type) {
	case nil, *Column, *Const:
		return true
	case *Call:
		return e.isPortable() && AllCanTravel(e.args...)
	case *Param:
		return false
	default:
		panic(fmt.Sprintf("expr: unhandled expression %T", e))
	}
}

// AllCanTravel is CanTravel of each.
func AllCanTravel(exprs ...Expr) bool {
	return !slices.ContainsFunc(exprs, func(e Expr) bool { return !CanTravel(e) })
}

// CanTravel is that of the aggregate's expressions.
func (a Aggregate) CanTravel() bool {
	return AllCanTravel(a.Args...) && CanTravel(a.Filter) && !slices.ContainsFunc(a.OrderBy, func(o Ordering) bool { return !CanTravel(o.Expr) })
}

// CanTravel is that of the call's expressions.
func (c WindowCall) CanTravel() bool {
	return AllCanTravel(c.Args...) && c.Aggregate.CanTravel() && AllCanTravel(c.Frame.Start.Offset, c.Frame.End.Offset)
}

// CanTravel reports whether the call yields the same rows on another node.
func (c SetCall) CanTravel() bool { return c.isPortable() && AllCanTravel(c.Args...) }

func (e *Call) isPortable() bool { return isPortable(e.fn, e.args, e.t) }

func (c SetCall) isPortable() bool { return isPortable(c.fn, c.Args, c.Columns...) }

// isPortable judges a call without those beneath it. One that has to do with references may look them up in the catalog.
func isPortable(fn *function, args []Expr, results ...types.Type) bool {
	names := func(t types.Type) bool { return t.IsReference() || t.Element().IsReference() }
	_, isListed := portable().places[fn]
	return isListed && !slices.ContainsFunc(results, names) && !slices.ContainsFunc(args, func(arg Expr) bool { return names(arg.Type()) })
}

// forms returns the functions that are called without the registry.
func forms() []*function {
	all := []*function{
		arrayCast, arrayForm, arrayInputForm, caseForm, checkedCast, coalesce, conjunction, disjunction, distinctHashForm, fieldForm,
		greatest, inSet, intervalLength, isInputForm, isJSONForm, least, limitCount, longLiteral, nameSubscript, negation,
		nestedArrayForm, nestedKeyForm, nullIf, offsetCount, randomSample, relabel, repeatableSample, rowForm, safeCast, same,
		sliceForm, storedCast, storedCastViaText, subscriptForm, truncatingArrayCast, truncatingCast, widenTime,
	}
	for i := range quantifiers {
		all = append(all, &quantifiers[i][0], &quantifiers[i][1])
	}
	for _, kind := range matchKinds {
		all = append(all, &matchForms[kind][0], &matchForms[kind][1])
	}
	return append(all, tests[:]...)
}

// functionList is in the same order on every node, so a function travels as its place there.
type functionList struct {
	all    []*function
	places map[*function]int
}

// portable lists the functions that need no session.
var portable = sync.OnceValue(func() functionList {
	all := forms()
	for _, name := range slices.SortedFunc(maps.Keys(registry), func(a, b callName) int {
		return cmp.Or(strings.Compare(a.name, b.name), oneIf(a.operator)-oneIf(b.operator))
	}) {
		all = append(all, registry[name]...)
	}
	list := functionList{places: map[*function]int{}}
	for _, fn := range all {
		for ; fn != nil && !fn.volatile && !fn.unsteady; fn = fn.twin {
			list.places[fn], list.all = len(list.all), append(list.all, fn)
		}
	}
	return list
})

func describePortable() string {
	var text strings.Builder
	for _, fn := range portable().all {
		fmt.Fprintf(&text, "%s %d %d %t\n", fn.name, fn.params, fn.result, fn.total)
	}
	return text.String()
}

// These have been found portable.
type (
	portableCall    Call
	portableSetCall SetCall
)

func init() {
	pack.Register[*Column]()
	pack.Register[*Const]()
	pack.Register[*Call]()

	pack.Try(func(e Call) (portableCall, error) {
		return portableCall(e), requirePortable(e.fn, e.isPortable())
	}, func(e portableCall) (Call, error) { return Call(e), nil })
	pack.Try(func(c SetCall) (portableSetCall, error) {
		return portableSetCall(c), requirePortable(c.fn, c.isPortable())
	}, func(c portableSetCall) (SetCall, error) { return SetCall(c), nil })

	pack.Assume(describePortable)
	pack.As(func(fn *function) int { return portable().places[fn] }, func(place int) (*function, error) {
		if all := portable().all; place >= 0 && place < len(all) {
			return all[place], nil
		}
		return nil, fmt.Errorf("there is no function %d", place)
	})
}

func requirePortable(fn *function, isPortable bool) error {
	if isPortable {
		return nil
	}
	return sqlerr.Unsupported("%s on another node than the connection's", fn.name)
}
