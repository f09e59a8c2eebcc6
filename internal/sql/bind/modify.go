package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// modification is an UPDATE or a DELETE while it is being bound.
// Until it is finished, its expressions read the stored row, and then that row's id.
type modification struct {
	scope
	Modify
	where expr.Expr
	// outputs are the columns of Plan.
	outputs expr.List
}

func (b *binder) newModification(tag string, ref *parse.TableRef, where parse.Expr, returning []parse.SelectItem) (*modification, error) {
	table, err := b.resolveTable(ref.Name)
	if err != nil {
		return nil, err
	}
	m := &modification{
		scope:  scope{binder: b, from: targetSource(table, ref.Alias.Ident)},
		Modify: Modify{Tag: tag, Table: table},
		where:  expr.Bool(true),
	}
	if where != nil {
		if m.where, err = m.within("WHERE").condition(where, "WHERE"); err != nil {
			return nil, err
		}
	}
	m.Returning, err = b.bindReturning(returning, m.from)
	return m, err
}

func (b *binder) bindUpdate(n *parse.Update) (*Modify, error) {
	m, err := b.newModification("UPDATE", n.Table, n.Where, n.Returning)
	if err != nil {
		return nil, err
	}
	table := m.Table
	if table.Model == catalog.Aggregate {
		return nil, sqlerr.Unsupported("UPDATE of an Aggregate table").At(n.Table.Position()).
			WithDetail("Its values are combined from all the rows that were loaded for a key, so none can be set.").
			WithHint("Insert a row that corrects the value, or delete the key and insert it again.")
	}
	updated, err := m.assignments(n.Set)
	if err != nil {
		return nil, err
	}
	m.Row, m.Lowers = updated.row[:storedWidth(table)], updated.lowers
	if moved := slices.IndexFunc(table.Key, updated.changes); moved >= 0 && table.Model == catalog.Unique {
		if err := checkKeyChange(table, table.Key[moved]); err != nil {
			return nil, pointAt(n.Table, err)
		}
		m.MustBeNew = true
	}
	if m.MustBeNew || table.Model == catalog.Duplicate {
		m.markRows()
	}
	return m.finish(updated.row), nil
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
	m, err := b.newModification("DELETE", n.Table, n.Where, n.Returning)
	if err != nil {
		return nil, err
	}
	table := m.Table
	m.Predicate = storablePredicate(table, m.where)
	switch {
	case m.Predicate != nil:
	case table.Model == catalog.Aggregate:
		// Whether a comparison with a parameter is simple shows only once it has a value.
		if !b.params.describing || valueColumnIn(table, m.where) != nil {
			return nil, pointAt(n.Where, aggregateDeleteError(table, m.where))
		}
	case table.MergesOnRead() || table.Sequence != 0:
		m.signRows()
	default:
		m.markRows()
	}
	return m.finish(m.from.row()), nil
}

func (m *modification) markRows() {
	for _, position := range m.Table.RowID() {
		m.RowID = append(m.RowID, &expr.Column{Index: position, T: m.Table.Column(position).Type})
	}
}

// signRows loads a delete sign for each row. It carries the row's sequence, so that an older event cannot revive the key.
func (m *modification) signRows() {
	table := m.Table
	m.Row = m.from.row()
	isKey := marked(table.Key, len(m.Row))
	for i, column := range table.Columns {
		if !isKey[i] && column.ID != table.Sequence {
			m.Row[i] = expr.Null(column.Type)
		}
	}
	m.signWhere(table, m.Row, expr.Bool(true))
}

// finish makes the plans, which compute all that the statement needs of a row. RETURNING reads the given one.
func (m *modification) finish(returned []expr.Expr) *Modify {
	table, read := m.Table, len(m.Table.Columns)+len(m.RowID)
	rows := &plan.Filter{Input: &plan.Scan{Table: table, Columns: firstPositions(read)}, Condition: m.where}
	if table.Model == catalog.Unique && !m.MustBeNew && m.Predicate == nil {
		var key []expr.Expr
		for _, position := range table.Key {
			key = append(key, m.from.column(position))
		}
		m.Find = &plan.Limit{Input: &plan.Project{Input: rows, Exprs: key}, Count: MaxClaimedKeys + 1}
		m.Key = each(key, m.output)
	}
	m.Row, m.RowID = each(m.Row, m.output), each(m.RowID, m.output)
	if m.Lowers != nil {
		m.Lowers = m.output(m.Lowers)
	}
	if m.Returning != nil {
		m.Returning.Exprs = each(m.Returning.Exprs, func(e expr.Expr) expr.Expr {
			return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
				if column, ok := e.(*expr.Column); ok {
					return m.output(returned[column.Index])
				}
				return e
			})
		})
	}
	m.Plan = &plan.Project{Input: rows, Exprs: m.outputs.Exprs}
	return &m.Modify
}

// output makes e a column of Plan, and returns that.
func (m *modification) output(e expr.Expr) expr.Expr {
	return &expr.Column{Index: m.outputs.Intern(e), T: e.Type()}
}

// each returns nil for no expressions.
func each(exprs []expr.Expr, replace func(expr.Expr) expr.Expr) (replaced []expr.Expr) {
	for _, e := range exprs {
		replaced = append(replaced, replace(e))
	}
	return replaced
}
