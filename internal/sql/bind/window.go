package bind

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// windowSpec is a window's definition.
type windowSpec struct {
	partition []expr.Expr
	order     []expr.Ordering
	frame     expr.Frame
	hasFrame  bool
}

func (w *windowSpec) orderKeys() []expr.Expr {
	keys := make([]expr.Expr, len(w.order))
	for i, key := range w.order {
		keys[i] = key.Expr
	}
	return keys
}

// window is the calls that share a partition and an order.
type window struct {
	windowSpec
	signature string
	calls     []expr.WindowCall
	columns   []logical.ID
}

func (w *window) mapExprs(replace func(expr.Expr) expr.Expr) {
	w.partition, w.order = expr.MapAll(w.partition, replace), slices.Clone(w.order)
	for i := range w.order {
		w.order[i].Expr = replace(w.order[i].Expr)
	}
	for i, call := range w.calls {
		w.calls[i] = call.Map(replace)
	}
}

var (
	frameUnits      = map[string]expr.FrameUnit{"RANGE": expr.Range, "ROWS": expr.Rows, "GROUPS": expr.Groups}
	frameExclusions = map[string]expr.Exclusion{"CURRENT ROW": expr.ExcludeCurrentRow, "GROUP": expr.ExcludeGroup, "TIES": expr.ExcludeTies}
)

func windowingError(at parse.Node, format string, args ...any) error {
	return sqlerr.New(sqlerr.WindowingError, format, args...).At(at.Position())
}

func (s scope) defineWindows(definitions []*parse.Window) error {
	if len(definitions) > 0 {
		s.level.namedWindows = map[string]*windowSpec{}
	}
	for _, n := range definitions {
		if s.level.namedWindows[n.Name.Text] != nil {
			return windowingError(n, `window "%s" is already defined`, n.Name.Text)
		}
		spec, err := s.windowSpec(n)
		if err != nil {
			return err
		}
		s.level.namedWindows[n.Name.Text] = spec
	}
	return nil
}

func (s scope) windowSpec(n *parse.Window) (*windowSpec, error) {
	spec := &windowSpec{frame: expr.DefaultFrame()}
	if name := n.Base.Text; name != "" {
		switch base := s.level.namedWindows[name]; {
		case base == nil:
			return nil, sqlerr.New(sqlerr.UndefinedObject, `window "%s" does not exist`, name).At(n.Position())
		case n.Bare:
			return base, nil
		case n.Partition != nil:
			return nil, windowingError(n, `cannot override PARTITION BY clause of window "%s"`, name)
		case n.OrderBy != nil && base.order != nil:
			return nil, windowingError(n, `cannot override ORDER BY clause of window "%s"`, name)
		case base.hasFrame:
			return nil, windowingError(n, `cannot copy window "%s" because it has a frame clause`, name)
		default:
			*spec = *base
		}
	}
	if len(n.Partition)+len(n.OrderBy) > maxOutputs {
		return nil, tooManyOutputs()
	}
	keys := s.within("window definitions", allowAggregates, allowSets)
	for _, node := range n.Partition {
		key, err := keys.key(node)
		if err != nil {
			return nil, err
		}
		if err := checkGroupable(key, node); err != nil {
			return nil, err
		}
		spec.partition = append(spec.partition, key)
	}
	for _, item := range n.OrderBy {
		key, err := keys.key(item.Expr)
		if err != nil {
			return nil, err
		}
		if err := checkSortable(key, item.Expr); err != nil {
			return nil, err
		}
		spec.order = append(spec.order, expr.Ordering{Expr: key, Descending: item.Descending, NullsFirst: item.NullsFirst})
	}
	if n.Frame == nil {
		return spec, nil
	}
	return spec, s.frame(n, spec)
}

func (s scope) frame(n *parse.Window, spec *windowSpec) (err error) {
	written, mark := n.Frame, len(s.uses)
	frame := expr.Frame{Unit: frameUnits[written.Unit], Exclude: frameExclusions[written.Exclude]}
	frame.Start.Kind, frame.End.Kind = written.Start.Kind, written.End.Kind
	s = s.within("window " + written.Unit)
	if frame.Start.Offset, err = s.optional(written.Start.Offset); err != nil {
		return err
	}
	if frame.End.Offset, err = s.optional(written.End.Offset); err != nil {
		return err
	}
	if spec.frame, err = s.build.Frame(frame, expr.Types(spec.orderKeys())); err != nil {
		if offset := cmp.Or(written.Start.Offset, written.End.Offset); offset != nil && !sqlerr.Is(err, sqlerr.WindowingError) {
			return pointAt(offset, err)
		}
		return pointAt(n, err)
	}
	spec.hasFrame = true
	return s.checkNoVariables(mark, written.Unit)
}

func (s scope) windowCall(n *parse.Call) (expr.Expr, error) {
	call, err := s.windowFunction(n)
	if err != nil {
		return nil, err
	}
	if s.clause.allows&allowWindows == 0 {
		return nil, windowingError(n, "window functions are not allowed in %s", s.clause.name)
	}
	spec, err := s.windowSpec(n.Over)
	if err != nil {
		return nil, err
	}
	call.Frame = spec.frame
	if call, err = s.build.Window(call, expr.Types(spec.orderKeys())); err != nil {
		return nil, blame(err, n.Args...)
	}
	l, frame := s.level, call.Frame
	over := l.signature(l.orderSignature(spec.order), spec.partition)
	label := fmt.Sprintf("OVER %q %q %s %d %d %d %d", over, l.aggregateSignature(call.Aggregate), call.Func, frame.Unit, frame.Start.Kind, frame.End.Kind, frame.Exclude)
	id, err := l.intern(l.signature(label, call.Args, present(frame.Start.Offset, frame.End.Offset)), func() logical.ID {
		position := slices.IndexFunc(l.windows, func(w *window) bool { return w.signature == over })
		if position < 0 {
			position, l.windows = len(l.windows), append(l.windows, &window{windowSpec: *spec, signature: over})
		}
		w, id := l.windows[position], s.newColumn(call.Result, origin{kind: fromWindow, name: n.Name})
		w.calls, w.columns = append(w.calls, call), append(w.columns, id)
		return id
	})
	if err != nil {
		return nil, err
	}
	return s.use(id, n), nil
}

// windowFunction binds what comes before OVER.
func (s scope) windowFunction(n *parse.Call) (call expr.WindowCall, err error) {
	mark := len(s.uses)
	switch isWindowFunction := expr.IsWindowFunction(n.Name); {
	case n.WithinGroup || !isWindowFunction && expr.IsAggregate(n.Name):
		call.Aggregate, err = s.aggregateCall(n)
	case !isWindowFunction:
		if _, err = s.function(n); err == nil || expr.IsSetFunction(n.Name) {
			err = sqlerr.New(sqlerr.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", n.Name)
		}
	case n.Distinct:
		err = sqlerr.New(sqlerr.FeatureNotSupported, "DISTINCT is not implemented for window functions")
	case n.OrderBy != nil:
		err = sqlerr.New(sqlerr.FeatureNotSupported, "aggregate ORDER BY is not implemented for window functions")
	case n.Filter != nil:
		err = sqlerr.New(sqlerr.FeatureNotSupported, "FILTER is not implemented for non-aggregate window functions")
	case n.Names != nil:
		err = sqlerr.Unsupported("a named argument of a window function")
	default:
		call.Func = expr.WindowFunc(n.Name)
		call.Args, err = s.scalars(n.Args...)
	}
	if err != nil {
		return call, err
	}
	if column := s.usedSince(mark, fromWindow); column != nil {
		return call, sqlerr.New(sqlerr.WindowingError, "window function calls cannot be nested").At(s.positions[column])
	}
	if column := s.usedSince(mark, fromSet); column != nil {
		return call, sqlerr.New(sqlerr.FeatureNotSupported, "window function calls cannot contain set-returning function calls").At(s.positions[column])
	}
	return call, nil
}

// applyWindows adds the columns of all the level's window calls.
func (s scope) applyWindows(node logical.Node) logical.Node {
	var allKeys []expr.Expr
	for _, w := range s.level.windows {
		allKeys = append(append(allKeys, w.partition...), w.orderKeys()...)
	}
	node, ids := s.compute(s.expandSets(node, allKeys), allKeys)
	for _, w := range s.level.windows {
		applied := &logical.Window{Input: node, Partition: ids[:len(w.partition):len(w.partition)], Calls: w.calls, Columns: w.columns}
		ids = ids[len(w.partition):]
		for i, key := range w.order {
			applied.Order = append(applied.Order, logical.SortKey{Column: ids[i], Descending: key.Descending, NullsFirst: key.NullsFirst})
		}
		node, ids = applied, ids[len(w.order):]
	}
	return node
}
