package bind

import (
	"encoding/binary"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sql/plan/optimize"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// maxStatementColumns bounds the memory that naming wide tables many times over can take.
const maxStatementColumns = 1 << 20

// scope is a place in a statement: the names that it can see, and what may stand there.
type scope struct {
	*binder
	level *level
	// names may be nil. If they are barred, they can be seen but not used.
	names  *namespace
	barred bool
	// outer has further names of the same level, for LATERAL, or else those of the query around.
	outer  *scope
	ctes   *withScope
	clause clause
}

// clause is named as messages name it.
type clause struct {
	name   string
	allows permission
}

type permission uint8

const (
	allowAggregates permission = 1 << iota
	allowWindows
	allowSets
	allowAll = allowAggregates | allowWindows | allowSets
)

// level is one query of a statement. It collects the calls that become operators
// of their own. An expression reads the result of each as a column.
type level struct {
	depth int
	// sources has all that FROM has named so far, whether or not a place can see them.
	sources []*source

	aggregates logical.Aggregate
	groupings  []groupingCall
	// directArgs are those of ordered-set aggregates, which must be grouped.
	directArgs   []expr.Expr
	namedWindows map[string]*windowSpec
	windows      []*window
	sets         []*setCall
	// readsWorkTable is set if the level reads the last round of a recursive query.
	readsWorkTable bool

	// calls finds, by its signature, the column of a call that is written again.
	calls map[string]logical.ID
	args  expr.List
	// matchesSubqueries is set if GROUP BY or DISTINCT must know a subquery again. twins then has them by signature.
	matchesSubqueries bool
	twins             map[string]logical.ID
}

// origin says where a column of the statement comes from.
type origin struct {
	level *level
	kind  originKind
	// source, which may be nil, and name are those of an input.
	source *source
	name   string
	set    *setCall
	base   Base
	traits
}

// traits are those of the table's column that a value repeats, or is a path in.
type traits struct {
	parsers   *catalog.Parsers
	isVariant bool
}

// traitsOf takes nil too.
func (b *binder) traitsOf(e expr.Expr) traits { return traits{b.parsersOf(e), b.isVariant(e)} }

type originKind uint8

const (
	fromInput originKind = iota
	fromAggregate
	fromWindow
	fromSet
	fromSubquery
)

// statementScope is around all of a statement.
func (b *binder) statementScope() scope { return scope{binder: b, level: &level{}} }

// inner returns the scope of a query within s.
func (s scope) inner() scope {
	return scope{binder: s.binder, level: &level{depth: s.level.depth + 1}, outer: &s, ctes: s.ctes}
}

// within returns the scope of a clause that allows only what is listed.
func (s scope) within(name string, allows ...permission) scope {
	s.clause = clause{name: name}
	for _, p := range allows {
		s.clause.allows |= p
	}
	return s
}

// seeing returns a scope with the given names, which may be nil, in place of all those of its level.
func (s scope) seeing(names *namespace) scope {
	for s.outer != nil && s.outer.level == s.level {
		s.outer = s.outer.outer
	}
	s.names, s.barred = names, false
	return s
}

// beside returns a scope with further names of its level.
func (s scope) beside(names *namespace, barred bool) scope {
	next := s
	next.names, next.barred, next.outer = names, barred, &s
	return next
}

func (s scope) newColumn(t types.Type, from origin) logical.ID {
	from.level = s.level
	s.origins = append(s.origins, from)
	return s.columns.New(t)
}

func (s scope) newColumns(columnTypes []types.Type) []logical.ID {
	ids := make([]logical.ID, len(columnTypes))
	for i, t := range columnTypes {
		ids[i] = s.newColumn(t, origin{})
	}
	return ids
}

func (b *binder) readAll(ids []logical.ID) []expr.Expr {
	exprs := make([]expr.Expr, len(ids))
	for i, id := range ids {
		exprs[i] = b.columns.Read(id)
	}
	return exprs
}

// use reads a column at a place in the statement's text.
func (b *binder) use(id logical.ID, at parse.Node) *expr.Column {
	b.access.noteUse(id)
	b.views.noteUse(id)
	column := b.columns.Read(id)
	if b.positions == nil {
		b.positions = map[*expr.Column]int{}
	}
	b.positions[column], b.uses = at.Position(), append(b.uses, column)
	return column
}

// usedSince returns the first column of a kind and of this level among the uses from a mark on, or nil.
func (s scope) usedSince(mark int, kind originKind) *expr.Column {
	for _, column := range s.uses[mark:] {
		if from := &s.origins[column.Index]; from.level == s.level && from.kind == kind {
			return column
		}
	}
	return nil
}

// forgetUses drops the uses, from a mark on, of this level's columns, and all but the first of each other column.
func (s scope) forgetUses(mark int) {
	kept, seen := s.uses[:mark], map[logical.ID]bool{}
	for _, column := range s.uses[mark:] {
		if s.origins[column.Index].level.depth < s.level.depth && !seen[column.Index] {
			kept, seen[column.Index] = append(kept, column), true
		}
	}
	s.uses = kept
}

// eachRead visits the columns of this level that expressions read, also through their subqueries.
func (s scope) eachRead(exprs []expr.Expr, visit func(*expr.Column, *origin)) {
	entered := map[logical.ID]bool{}
	var step func(expr.Expr)
	step = func(e expr.Expr) {
		column, ok := e.(*expr.Column)
		if !ok || entered[column.Index] {
			return
		}
		if subquery := s.columns.Subquery(column.Index); subquery != nil {
			entered[column.Index] = true
			for _, free := range s.subqueries[column.Index].free {
				step(free)
			}
			if subquery.Value != nil {
				expr.Walk(subquery.Value, step)
			}
			for _, operand := range subquery.Operands {
				expr.Walk(operand, step)
			}
		} else if from := &s.origins[column.Index]; from.level == s.level {
			visit(column, from)
		}
	}
	for _, e := range exprs {
		expr.Walk(e, step)
	}
}

// signature returns a text that is the same for equal lists of expressions under equal labels.
func (l *level) signature(label string, lists ...[]expr.Expr) string {
	text := append([]byte(label), 0)
	for _, list := range lists {
		text = binary.AppendUvarint(text, uint64(len(list)))
		for _, e := range list {
			text = binary.AppendUvarint(text, uint64(l.args.Intern(e)))
		}
	}
	return string(text)
}

// intern returns the column of a call, which add makes if it is the first with its signature.
func (l *level) intern(signature string, add func() logical.ID) (logical.ID, error) {
	id, ok := l.calls[signature]
	switch {
	case ok:
		return id, nil
	case len(l.calls) >= maxOutputs:
		return 0, sqlerr.New(sqlerr.TooManyColumns, "a query can have at most %d different aggregates, window calls and sets", maxOutputs)
	case l.calls == nil:
		l.calls = map[string]logical.ID{}
	}
	id = add()
	l.calls[signature] = id
	return id, nil
}

// compute returns a node that yields each expression as a column. It adds those that this level's input lacks.
func (s scope) compute(input logical.Node, exprs []expr.Expr) (logical.Node, []logical.ID) {
	var added expr.List
	var addedIDs []logical.ID
	ids := make([]logical.ID, len(exprs))
	for i, e := range exprs {
		if column, ok := e.(*expr.Column); ok && s.origins[column.Index].level == s.level && s.origins[column.Index].kind != fromSubquery {
			ids[i] = column.Index
			continue
		}
		position := added.Intern(e)
		if position == len(addedIDs) {
			addedIDs = append(addedIDs, s.newColumn(e.Type(), origin{traits: s.traitsOf(e)}))
		}
		ids[i] = addedIDs[position]
	}
	if addedIDs == nil {
		return input, ids
	}
	return &logical.Compute{Input: input, Exprs: added.Exprs, Columns: addedIDs}, ids
}

// computeAnew is compute with a new column for every expression.
func (s scope) computeAnew(input logical.Node, exprs ...expr.Expr) (logical.Node, []logical.ID) {
	ids := s.newColumns(expr.Types(exprs))
	if len(ids) == 0 {
		return input, ids
	}
	return &logical.Compute{Input: input, Exprs: exprs, Columns: ids}, ids
}

// plan optimizes a relation, and sets dst whenInformed. While describing, which runs nothing, it does nothing.
func (b *binder) plan(dst *plan.Node, node logical.Node, columns []logical.ID) error {
	if b.params.describing {
		return nil
	}
	options := optimize.Options{Statistics: b.env.Statistics, Literal: !b.env.Settings.Optimizes(), Stopped: b.env.Stopped}
	options.Hints, options.Rollups, options.Views = b.hints.Hints, b.rollupChoices(), b.views.offered
	options.Unpruned, options.Unindexed = !b.env.Settings.Prunes(), !b.env.Settings.UsesIndexes()
	options.IsLarge = b.env.IsLarge
	draft, err := optimize.Rewrite(logical.Relation{Node: node, Columns: columns}, &b.columns, options)
	if err != nil {
		return err
	}
	return b.whenInformed(func() (err error) {
		*dst, err = draft.Plan()
		return err
	})
}

// whenInformed takes a step that needs statistics or plans: now, or after Bind has returned. Steps keep their order.
func (b *binder) whenInformed(step func() error) error {
	if b.env.Postpone != nil && b.env.Postpone(step) {
		return nil
	}
	return step()
}
