package pgcatalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
)

// constraint is a CHECK, a column's NOT NULL, or else a table's primary key.
type constraint struct {
	*class
	check *catalog.Check
	// notNull is the number of the column.
	notNull int
}

func (c constraint) isKey() bool { return c.check == nil && c.notNull == 0 }

func (c constraint) constraintName() string {
	switch {
	case c.check != nil:
		return c.check.Name
	case c.notNull != 0:
		return c.table.NotNullName(c.notNull - 1)
	default:
		return c.table.PrimaryKey
	}
}

// constrained returns the numbers of its columns, or nil.
func (c constraint) constrained() (numbers []int) {
	switch {
	case c.check != nil:
		for _, id := range c.check.Expr.Columns() {
			numbers = append(numbers, c.table.Position(id)+1)
		}
		return numbers
	case c.notNull != 0:
		return []int{c.notNull}
	default:
		return mapped(c.table.Key, func(position int) int { return position + 1 })
	}
}

func (c constraint) constraintComment() string {
	if c.check != nil {
		return c.check.Comment
	}
	return either(c.isKey(), c.table.KeyObjects.Comment, "")
}

func (r *Reader) constraintOID(c constraint) catalog.ID {
	switch {
	case c.check != nil:
		return c.check.ID
	case c.notNull != 0:
		return r.oidOf(attribute{c.class, c.notNull}.part(pgConstraint))
	default:
		return c.table.KeyObjects.Constraint
	}
}

func (r *Reader) listConstraints() (all []constraint) {
	for _, c := range r.userTables() {
		for i := range c.table.Checks {
			all = append(all, constraint{class: c, check: &c.table.Checks[i]})
		}
		for i := range c.columns {
			if c.columns[i].NotNull {
				all = append(all, constraint{class: c, notNull: i + 1})
			}
		}
		if c.table.PrimaryKey != "" {
			all = append(all, constraint{class: c})
		}
	}
	return all
}

func (r *Reader) indexConstraints() map[catalog.ID]catalog.ID {
	tables := map[catalog.ID]catalog.ID{}
	for _, table := range r.Catalog.AllTables() {
		if table.PrimaryKey != "" {
			tables[table.KeyObjects.Constraint] = table.ID
		}
		for i := range table.Checks {
			tables[table.Checks[i].ID] = table.ID
		}
	}
	return tables
}

func (r *Reader) constraint(oid catalog.ID) (_ constraint, exists bool) {
	if c, column := r.partOf(pgConstraint, oid); c != nil {
		return constraint{class: c, notNull: c.table.Position(column) + 1}, true
	}
	c := r.class(r.tablesByConstraint()[oid])
	if c == nil {
		return constraint{}, false
	}
	if i := slices.IndexFunc(c.table.Checks, func(check catalog.Check) bool { return check.ID == oid }); i >= 0 {
		return constraint{class: c, check: &c.table.Checks[i]}, true
	}
	return constraint{class: c}, true
}

func (r *Reader) pgConstraint() rows {
	return rowsOf(r.constraints(), columns[constraint]{
		"oid":          func(c constraint) value { return number(r.constraintOID(c)) },
		"conname":      func(c constraint) value { return text(c.constraintName()) },
		"connamespace": func(c constraint) value { return number(c.schema) },
		"contype":      func(c constraint) value { return text(either(c.isKey(), "p", either(c.check != nil, "c", "n"))) },
		"convalidated": func(c constraint) value { return boolean(c.check == nil || !c.check.NotValid) },
		"conrelid":     func(c constraint) value { return number(c.oid) },
		"conindid":     func(c constraint) value { return number(either(c.isKey(), c.table.KeyObjects.Index, 0)) },
		"connoinherit": func(c constraint) value { return boolean(c.isKey()) },
		"conkey":       func(c constraint) value { return array(types.SmallInt, c.constrained(), number[int]) },
		"conbin": func(c constraint) value {
			if c.check == nil {
				return null
			}
			return text(r.expression(c.table, c.check.Expr, false))
		},
	})
}
