package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// modification is an UPDATE, a DELETE or a MERGE while it is being bound. Until it is finished, its expressions read IDs.
type modification struct {
	scope
	Modify
	scan   *logical.Scan
	target *source
	// others is what FROM or USING adds, or nil.
	others *fromItem
	where  expr.Expr
	// repeatable is false if the rows that match may differ by chance from one reading to the next.
	repeatable bool
	// matches yields each row to change once, and is filled in last. node adds to it what the statement computes.
	matches *logical.Filter
	node    logical.Node
	// afterWhere marks the uses that follow those of WHERE.
	afterWhere int
}

func (b *binder) newModification(tag string, needed catalog.Privileges, with *parse.With, ref *parse.TableRef, others parse.Relation, where parse.Expr) (*modification, error) {
	around, err := b.statementScope().with(with)
	if err != nil {
		return nil, err
	}
	table, err := b.resolveTarget(ref.Name, needed)
	if err == nil {
		table, err = narrowed(table, ref.Partitions)
	}
	if err != nil {
		return nil, err
	}
	m := &modification{scope: around.inner(), Modify: Modify{Tag: tag, Table: table}, where: expr.Bool(true), matches: &logical.Filter{}}
	m.node, m.scan = m.matches, m.scope.scan(table)
	m.rollups.changed = append(m.rollups.changed, table.ID)
	m.target = m.targetSource(table, m.scan.Columns, ref.Alias.Ident)
	for _, id := range m.target.stored {
		m.origins[id].source = m.target
	}
	if others != nil {
		if m.others, err = m.beside(namespaceOf(m.target), true).from(others); err != nil {
			return nil, err
		}
		if err := namespaceOf(m.target).checkDistinct(m.others.names); err != nil {
			return nil, err
		}
	}
	m.names = m.namesWith(m.target)
	if where != nil {
		m.where, err = m.within("WHERE").condition(where, "WHERE")
	}
	m.repeatable, m.afterWhere = m.volatiles == 0, len(m.uses)
	return m, err
}

// namesWith returns a row of the table, and then the other relations.
func (m *modification) namesWith(row *source) *namespace {
	names := namespaceOf(row)
	if m.others != nil {
		names.sources, names.fields = append(names.sources, m.others.names.sources...), append(names.fields, m.others.names.fields...)
	}
	return names
}

func (b *binder) bindUpdate(n *parse.Update) (*Modify, error) {
	m, err := b.newModification("UPDATE", catalog.Update, n.With, n.Table, n.From, n.Where)
	if err != nil {
		return nil, err
	}
	table := m.Table
	if table.Model == catalog.Aggregate {
		return nil, sqlerr.Unsupported("UPDATE of an Aggregate table").At(n.Table.Position()).
			WithDetail("Its values are combined from all the rows that were loaded for a key, so none can be set.").
			WithHint("Insert a row that corrects the value, or delete the key and insert it again.")
	}
	updated, err := m.assignments(m.target, n.Set, &m.node)
	if err != nil {
		return nil, err
	}
	var row []logical.ID
	m.node, row = m.compute(m.node, updated.row)
	updated.row = m.readAll(row)
	m.Row = updated.row[:storedWidth(table)]
	if m.Lowers, err = m.lowers(updated); err != nil {
		return nil, err
	}
	if moved := slices.IndexFunc(table.Key, updated.changes); moved >= 0 && table.Model == catalog.Unique {
		if err := checkKeyChange(table, table.Key[moved]); err != nil {
			return nil, pointAt(n.Table, err)
		}
		m.MustBeNew = true
	}
	if m.MustBeNew || table.Model == catalog.Duplicate {
		m.markRows()
	}
	return m.finish(n.Returning, m.targetSource(table, m.parsedAsStored(row), n.Table.Alias.Ident))
}

// checkKeyChange refuses where the old row could only be removed by a delete sign.
func checkKeyChange(table *catalog.Table, position int) error {
	kind := "a table with a sequence column"
	if table.MergesOnRead() {
		kind = mergingTable(table)
	} else if table.Sequence == 0 {
		return nil
	}
	return sqlerr.Unsupported(`changing the key column "%s" of %s`, table.Columns[position].Name, kind).
		WithHint("Insert the row under its new key, and delete the old one.")
}

func (b *binder) bindDelete(n *parse.Delete) (*Modify, error) {
	m, err := b.newModification("DELETE", catalog.Delete, n.With, n.Table, n.Using, n.Where)
	if err != nil {
		return nil, err
	}
	table, own := m.Table, m.ownCondition()
	// A predicate would also delete the rows that have come since the snapshot, which marks leave alone.
	if own != nil && (table.Model != catalog.Duplicate || !b.env.Settings.RepeatableRead()) {
		m.Predicate = storablePredicate(table, own)
	}
	switch {
	case m.Predicate != nil:
	case table.Model == catalog.Aggregate && own == nil:
		return nil, pointAt(n.Table, aggregateDeleteError(table, expr.Bool(true)))
	case table.Model == catalog.Aggregate:
		// Whether a comparison with a parameter is simple shows only once it has a value.
		if !b.params.describing || valueColumnIn(table, own) != nil {
			return nil, pointAt(n.Where, aggregateDeleteError(table, own))
		}
	case deletesBySign(table):
		m.signRows(m.readAll(m.target.stored), expr.Bool(true))
	default:
		m.markRows()
	}
	return m.finish(n.Returning, m.target)
}

// ownCondition returns WHERE over the positions of the table's columns, or nil if more than a row decides it.
func (m *modification) ownCondition() expr.Expr {
	if m.others != nil || m.hasSubquery(m.where) {
		return nil
	}
	return positional(m.where, m.target.stored[0])
}

func (m *modification) markRows() {
	for _, position := range m.Table.RowID() {
		id := m.newColumn(m.Table.Column(position).Type, origin{})
		m.scan.Positions, m.scan.Columns = append(m.scan.Positions, position), append(m.scan.Columns, id)
		m.RowID = append(m.RowID, m.columns.Read(id))
	}
}

// deletesBySign holds for a Unique table with rollups too, as their rows have other ids but the same keys.
func deletesBySign(table *catalog.Table) bool {
	return table.MergesOnRead() || table.Sequence != 0 || table.Model == catalog.Unique && len(table.Rollups) > 0
}

// signRows loads a row or, where it is deleted, a delete sign. That carries the row's sequence, so that an older event cannot revive the key.
func (m *modification) signRows(row []expr.Expr, deleted expr.Expr) {
	table := m.Table
	m.Row = row
	isKey := marked(table.Key, len(m.Row))
	for i, column := range table.Columns {
		if !isKey[i] && column.ID != table.Sequence {
			m.Row[i] = expr.Case([]expr.Expr{deleted}, []expr.Expr{expr.Null(column.Type)}, row[i])
		}
	}
	m.signWhere(table, m.Row, deleted)
}

func (m *modification) key() (ids []logical.ID) {
	for _, position := range m.Table.Key {
		ids = append(ids, m.target.stored[position])
	}
	return ids
}

// identity returns the columns that tell the rows to change apart.
func (m *modification) identity() []logical.ID {
	if m.RowID != nil {
		return m.scan.Columns[len(m.Table.Columns):]
	}
	return m.key()
}

// match fills in the rows to change. Of the other relations' rows that match one, any one counts.
func (m *modification) match() error {
	if m.others == nil {
		*m.matches = logical.Filter{Input: m.scan, Condition: m.where}
		return nil
	}
	_, needsOthers := m.others.node.(*logical.Join) // Only the table may link their rows.
	for _, column := range m.uses[m.afterWhere:] {
		needsOthers = needsOthers || m.origins[column.Index].source != m.target
	}
	if !needsOthers {
		semi := &logical.Join{Kind: logical.Semi, Left: m.scan, Right: m.others.node, Condition: m.where}
		*m.matches = logical.Filter{Input: semi, Condition: expr.Bool(true)}
		return nil
	}
	first, err := m.firstRows(&logical.Join{Kind: logical.Inner, Left: m.scan, Right: m.others.node, Condition: m.where}, m.identity(), nil)
	*m.matches = *first
	return err
}

// finish makes the plans, which compute all that the statement needs of a row. RETURNING reads the given one.
func (m *modification) finish(returning []parse.SelectItem, returned *source) (_ *Modify, err error) {
	if returning != nil {
		if m.Returning, err = m.seeing(m.namesWith(returned)).returning(returning); err != nil {
			return nil, err
		}
	}
	if err := m.match(); err != nil {
		return nil, err
	}
	if m.Table.Model == catalog.Unique && !m.MustBeNew && m.Predicate == nil && m.repeatable {
		if err := m.planFind(m.readAll(m.key())); err != nil {
			return nil, err
		}
	}
	return m.planRows()
}

// claimable keeps enough rows to tell whether there are too many to claim one by one.
func claimable(rows logical.Node) logical.Node {
	return &logical.Limit{Input: rows, Count: &expr.Const{Value: types.IntValue(MaxClaimedKeys + 1), T: types.Of(types.BigInt)}}
}

func (m *modification) planFind(key []expr.Expr) error {
	m.Key = key
	keys, ids := m.compute(m.matches, key)
	if m.reuse != nil {
		m.ByKey = &ByKey{Find: m.lookupOf(keys, ids)}
		return nil
	}
	return m.plan(&m.Find, claimable(keys), ids)
}

// planRows makes the statement's expressions columns of its plan.
func (m *modification) planRows() (_ *Modify, err error) {
	if m.Checks, err = m.bindChecks(m.Table); err != nil {
		return nil, err
	}
	var outputs expr.List
	output := func(e expr.Expr) expr.Expr { return &expr.Column{Index: outputs.Intern(e), T: e.Type()} }
	m.Key, m.Row, m.RowID = expr.MapAll(m.Key, output), expr.MapAll(m.Row, output), expr.MapAll(m.RowID, output)
	for _, condition := range []*expr.Expr{&m.Lowers, &m.Loads, &m.Marks, &m.Repeats} {
		if *condition != nil {
			*condition = output(*condition)
		}
	}
	if m.Returning != nil {
		m.Returning.Exprs = expr.MapAll(m.Returning.Exprs, output)
	}
	node, ids := m.compute(m.node, outputs.Exprs)
	if m.reuse != nil {
		if m.ByKey != nil {
			m.ByKey.Rows = m.lookupOf(node, ids)
		}
		return &m.Modify, nil
	}
	return &m.Modify, m.plan(&m.Plan, node, ids)
}
