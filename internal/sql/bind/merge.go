package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// merging is a MERGE while it is being bound. Its plan joins the source to
// the table, picks a clause for each pair, and computes the row which that leaves.
type merging struct {
	*modification
	clauses []mergeClause
	// hasTarget and hasSource hold for a pair with that row. chosen is the position of the pair's clause.
	hasTarget, hasSource, chosen expr.Expr
	// movedKey is the position of a key column that an update may change, or -1.
	movedKey int
}

type mergeClause struct {
	*parse.MergeClause
	// row has all of Table.Columns as the action leaves them.
	row []expr.Expr
}

var mergePrivileges = map[parse.MergeAction]catalog.Privileges{
	parse.MergeInsert: catalog.Insert, parse.MergeUpdate: catalog.Update, parse.MergeDelete: catalog.Delete, parse.MergeNothing: catalog.Select,
}

func (b *binder) bindMerge(n *parse.Merge) (*Modify, error) {
	if err := checkMerge(n); err != nil {
		return nil, err
	}
	modified, err := b.newModification("MERGE", mergePrivileges[n.Clauses[0].Action], n.With, n.Table, n.Source, nil)
	if err == nil { // The first clause may have asked for no right to write.
		err = b.refuseMirror(modified.Table, "write to", catalog.SourceHint)
	}
	if err != nil {
		return nil, err
	}
	m := &merging{modification: modified, movedKey: -1}
	if m.Table.Model == catalog.Aggregate {
		return nil, sqlerr.Unsupported("MERGE into an Aggregate table").At(n.Table.Position()).WithHint("INSERT merges the rows of a key.")
	}
	for i, clause := range n.Clauses {
		if err := b.require(m.Table.ID, mergePrivileges[clause.Action]); err != nil {
			return nil, err
		}
		m.clauses = append(m.clauses, mergeClause{MergeClause: &n.Clauses[i], row: m.readAll(m.target.stored)})
	}
	if m.where, err = m.within("JOIN conditions").condition(n.On, "JOIN/ON"); err != nil {
		return nil, err
	}
	if err := m.choose(m.pairs()); err != nil {
		return nil, err
	}
	for i := range m.clauses {
		if err := m.bindAction(&m.clauses[i]); err != nil {
			return nil, err
		}
	}
	row := m.computeRow()
	if err := m.decideWrites(row); err != nil {
		return nil, pointAt(n.Table, err)
	}
	if n.Returning != nil {
		// * lists the source's columns first.
		returned, names := m.targetSource(m.Table, m.parsedAsStored(row), n.Table.Alias.Ident), m.others.names
		s := m.seeing(&namespace{fieldList{fields: slices.Concat(names.fields, returned.fields)}, append(slices.Clip(names.sources), returned)})
		m.mergeAction = m.actionName()
		if m.Returning, err = s.returning(n.Returning); err != nil {
			return nil, err
		}
	}
	return m.planChanges()
}

func checkMerge(n *parse.Merge) error {
	if n.With != nil && n.With.Recursive {
		return sqlerr.New(sqlerr.SyntaxError, "WITH RECURSIVE is not supported for MERGE statement")
	}
	settled := map[parse.Pairing]bool{}
	for _, clause := range n.Clauses {
		if settled[clause.Pairing] {
			return sqlerr.New(sqlerr.SyntaxError, "unreachable WHEN clause specified after unconditional WHEN clause").At(clause.Position())
		}
		settled[clause.Pairing] = clause.Condition == nil
	}
	return nil
}

// acts reports whether a clause changes anything for pairs of a kind.
func (m *merging) acts(on parse.Pairing) bool {
	return slices.ContainsFunc(m.clauses, func(c mergeClause) bool { return c.Pairing == on && c.Action != parse.MergeNothing })
}

func (m *merging) has(action parse.MergeAction) bool {
	return slices.ContainsFunc(m.clauses, func(c mergeClause) bool { return c.Action == action })
}

// pairs joins the source to the table, and keeps a side's rows without a partner if a clause acts on those.
func (m *merging) pairs() *logical.Join {
	join := &logical.Join{Kind: logical.Inner, Condition: m.where}
	target, source := &join.Left, &join.Right
	switch keepsSource, keepsTarget := m.acts(parse.SourceOnly), m.acts(parse.TargetOnly); {
	case keepsSource && keepsTarget:
		join.Kind = logical.Full
	case keepsSource:
		join.Kind, target, source = logical.Left, source, target
	case keepsTarget:
		join.Kind = logical.Left
	}
	m.hasTarget, m.hasSource = expr.Bool(true), expr.Bool(true)
	if m.acts(parse.SourceOnly) {
		m.hasTarget, target = m.presence(target)
	}
	if m.acts(parse.TargetOnly) {
		m.hasSource, source = m.presence(source)
		m.others.makeNullable()
	}
	*target = m.scan
	m.others.placeIn(source)
	return join
}

// presence takes a side of an outer join. It returns a test for the rows that have that side, and where the side's node now goes.
func (m *merging) presence(side *logical.Node) (expr.Expr, *logical.Node) {
	flag := m.newColumn(types.Of(types.Bool), origin{})
	flagged := &logical.Compute{Exprs: []expr.Expr{expr.Bool(true)}, Columns: []logical.ID{flag}}
	*side = flagged
	return expr.Not(expr.Is(m.columns.Read(flag), expr.IsNull)), &flagged.Input
}

// scopeOf sees only the rows that a clause's pairs have.
func (m *merging) scopeOf(clause *mergeClause) scope {
	switch clause.Pairing {
	case parse.SourceOnly:
		return m.seeing(m.others.names)
	case parse.TargetOnly:
		return m.seeing(namespaceOf(m.target))
	default:
		return m.scope
	}
}

// choose picks each pair's first clause that applies, and keeps the pairs for which that does something.
func (m *merging) choose(pairs logical.Node) error {
	is := [...]expr.Expr{
		parse.Matched: expr.And([]expr.Expr{m.hasTarget, m.hasSource}), parse.SourceOnly: expr.Not(m.hasTarget), parse.TargetOnly: expr.Not(m.hasSource),
	}
	none := expr.Null(types.Of(types.Int))
	var conditions, positions [len(is)][]expr.Expr
	for i := range m.clauses {
		clause := &m.clauses[i]
		var condition, position expr.Expr = expr.Bool(true), intConst(i)
		if clause.Condition != nil {
			var err error
			if condition, err = m.scopeOf(clause).within("MERGE WHEN conditions").condition(clause.Condition, "WHEN"); err != nil {
				return err
			}
		}
		if clause.Action == parse.MergeNothing {
			position = none
		}
		conditions[clause.Pairing], positions[clause.Pairing] = append(conditions[clause.Pairing], condition), append(positions[clause.Pairing], position)
	}
	var choices []expr.Expr
	for pairing := range is {
		choices = append(choices, expr.Case(conditions[pairing], positions[pairing], none))
	}
	chosen, ids := m.computeAnew(pairs, expr.Case(is[:], choices, none))
	m.chosen, m.repeatable = m.columns.Read(ids[0]), m.volatiles == 0
	*m.matches = logical.Filter{Input: chosen, Condition: expr.Not(expr.Is(m.chosen, expr.IsNull))}
	return nil
}

func (m *merging) bindAction(clause *mergeClause) (err error) {
	switch clause.Action {
	case parse.MergeInsert:
		return m.bindInsert(clause)
	case parse.MergeUpdate:
		updated, err := m.scopeOf(clause).assignments(m.target, clause.Set, nil)
		if err != nil {
			return err
		}
		clause.row = updated.row
		for _, position := range m.Table.Key {
			if m.Table.Model == catalog.Unique && updated.changes(position) && !m.keeps(clause, position) {
				m.movedKey = position
			}
		}
	}
	return nil
}

// keeps reports whether an update gives a key column just what ON has found it to equal, as programs that set every column do.
func (m *merging) keeps(clause *mergeClause, position int) bool {
	stored, value := m.columns.Read(m.target.stored[position]), clause.row[position]
	if _, isColumn := value.(*expr.Column); !isColumn || clause.Pairing != parse.Matched {
		return false
	}
	return slices.ContainsFunc([][]expr.Expr{{stored, value}, {value, stored}}, func(operands []expr.Expr) bool {
		equal, err := m.build.Operator("=", operands...)
		return err == nil && slices.ContainsFunc(expr.Conjuncts(m.where), func(e expr.Expr) bool { return expr.Equal(e, equal) })
	})
}

func (m *merging) bindInsert(clause *mergeClause) (err error) {
	in := insertion{overriding: clause.Overriding}
	if in.loading, err = m.newLoading(m.Table, clause.Columns); err != nil {
		return err
	} else if in.givesSign() {
		return sqlerr.Unsupported("MERGE with the delete sign").At(clause.Position()).WithHint("Use THEN DELETE.")
	}
	sources, err := in.sources(clause.Columns, len(clause.Values), func() parse.Node { return clause.Values[len(in.targets)] })
	if err != nil {
		return err
	}
	in.defaults = make([]expr.Expr, len(in.columns))
	for i := range clause.row {
		clause.row[i] = expr.Null(clause.row[i].Type())
	}
	values, volatiles := m.scopeOf(clause).within("VALUES"), m.volatiles
	for column, source := range sources {
		var cell parse.Expr
		if source >= 0 {
			cell = clause.Values[source]
		}
		if clause.row[column], err = in.cell(values, cell, column); err != nil {
			return err
		}
	}
	load, err := in.load(true)
	if err != nil {
		return pointAt(clause, err)
	}
	for _, position := range load.Generate {
		in.generate = withPosition(in.generate, position)
	}
	for _, position := range in.generate {
		next, err := m.generatedValue(&in.columns[position])
		if err != nil {
			return err
		}
		clause.row[position] = expr.Coalesce([]expr.Expr{clause.row[position], next})
	}
	m.repeatable = m.repeatable && m.volatiles == volatiles &&
		!slices.ContainsFunc(m.Table.Key, func(position int) bool { return expr.IsVolatile(clause.row[position]) })
	return nil
}

// byClause returns, of each pair, the value for its clause. That is otherwise if the clause has none.
func (m *merging) byClause(value func(*mergeClause) expr.Expr, otherwise expr.Expr) expr.Expr {
	var conditions, results []expr.Expr
	for i := range m.clauses {
		if result := value(&m.clauses[i]); m.clauses[i].Action != parse.MergeNothing && !expr.Equal(cmp.Or(result, otherwise), otherwise) {
			isChosen, _ := m.build.Operator("=", m.chosen, intConst(i))
			conditions, results = append(conditions, isChosen), append(results, result)
		}
	}
	return expr.Case(conditions, results, otherwise)
}

// does holds for the pairs with one of some actions.
func (m *merging) does(actions ...parse.MergeAction) expr.Expr {
	return m.byClause(func(c *mergeClause) expr.Expr { return expr.Bool(slices.Contains(actions, c.Action)) }, expr.Bool(false))
}

func (m *merging) actionName() expr.Expr {
	text := types.Of(types.Text)
	return m.byClause(func(c *mergeClause) expr.Expr { return &expr.Const{Value: types.TextValue(string(c.Action)), T: text} }, expr.Null(text))
}

// columnValue returns a column of the row that a pair leaves, or that it deletes.
func (m *merging) columnValue(position int) expr.Expr {
	return m.byClause(func(c *mergeClause) expr.Expr { return c.row[position] }, m.columns.Read(m.target.stored[position]))
}

func (m *merging) computeRow() (row []logical.ID) {
	values := make([]expr.Expr, len(m.Table.Columns))
	for position := range values {
		values[position] = m.columnValue(position)
	}
	m.node, row = m.compute(m.node, values)
	return row
}

// decideWrites says which pairs load their row, and which mark the stored one.
func (m *merging) decideWrites(row []logical.ID) (err error) {
	table, deletes := m.Table, m.does(parse.MergeDelete)
	if m.movedKey >= 0 {
		if err := checkKeyChange(table, m.movedKey); err != nil {
			return err
		}
	}
	m.MustBeNew = m.movedKey >= 0 || table.PrimaryKey != "" && m.has(parse.MergeInsert)
	m.Row = m.readAll(row)
	if m.Lowers, err = m.lowers(updatedRow{stored: m.target, row: m.Row}); m.Lowers != nil {
		m.Lowers = expr.And([]expr.Expr{m.does(parse.MergeUpdate), m.Lowers})
	}
	var marking []parse.MergeAction
	if m.MustBeNew || table.Model == catalog.Duplicate {
		marking = append(marking, parse.MergeUpdate)
	}
	if m.has(parse.MergeDelete) && deletesBySign(table) {
		m.signRows(m.Row, deletes)
	} else {
		m.Row, m.Loads, marking = m.Row[:storedWidth(table)], expr.Not(deletes), append(marking, parse.MergeDelete)
	}
	if slices.ContainsFunc(marking, m.has) {
		m.markRows()
		m.Marks = m.does(marking...)
		m.MarksReplaced = table.Model == catalog.Unique && m.movedKey < 0 && (deletesBySign(table) || !m.has(parse.MergeDelete))
	}
	return err
}

func (m *merging) planChanges() (*Modify, error) {
	if m.Table.Model == catalog.Unique && m.movedKey < 0 && m.repeatable {
		var key []expr.Expr
		for _, position := range m.Table.Key {
			key = append(key, m.columnValue(position))
		}
		if err := m.planFind(key); err != nil {
			return nil, err
		}
	}
	if m.acts(parse.Matched) {
		// A stored row whose key is all NULL is told by hasTarget from no row.
		node, ids := m.computeAnew(m.node, m.hasTarget)
		numbered, number := m.numbered(node, expr.RowNumber, append(ids, m.identity()...), nil)
		isLater, err := m.build.Operator(">", number, intConst(1))
		if err != nil {
			return nil, err
		}
		m.node, m.Repeats = numbered, expr.And([]expr.Expr{m.columns.Read(ids[0]), isLater})
	}
	return m.planRows()
}

// mergeActionCall binds merge_action().
func (s scope) mergeActionCall() (expr.Expr, error) {
	if s.mergeAction == nil {
		return nil, sqlerr.New(sqlerr.SyntaxError, "MERGE_ACTION() can only be used in the RETURNING list of a MERGE command")
	}
	expr.Walk(s.mergeAction, func(e expr.Expr) {
		if column, ok := e.(*expr.Column); ok {
			s.uses = append(s.uses, column)
		}
	})
	return s.mergeAction, nil
}
