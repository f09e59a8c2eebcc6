package pgcatalog

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
)

func (c constraint) constraintPath() (catalog.ID, string) { return c.schema, c.constraintName() }

func (r *Reader) tableConstraints() rows {
	shown := kept(r.constraints(), func(c constraint) bool { return r.isShown(c.class, catalog.TableClass.Privileges()&^catalog.Select) })
	return rowsOf(shown, named(r, "constraint", constraint.constraintPath), named(r, "table", constraint.path), columns[constraint]{
		"constraint_type": func(c constraint) value { return text(either(c.isKey(), "PRIMARY KEY", "CHECK")) },
	})
}

func (r *Reader) checkConstraints() rows {
	shown := kept(r.constraints(), func(c constraint) bool { return !c.isKey() && r.owns(c.class) })
	return rowsOf(shown, named(r, "constraint", constraint.constraintPath), columns[constraint]{
		"check_clause": func(c constraint) value {
			if c.check == nil {
				return text(parse.QuoteName(c.columns[c.notNull-1].Name) + " IS NOT NULL")
			}
			return text(r.expression(c.table, c.check.Expr, false))
		},
	})
}

func (r *Reader) constraintTableUsage() rows {
	shown := kept(r.constraints(), func(c constraint) bool { return c.isKey() && r.owns(c.class) })
	return rowsOf(shown, named(r, "constraint", constraint.constraintPath), named(r, "table", constraint.path))
}

// columnUsage is the column of some number, at a position among a constraint's.
type columnUsage struct {
	constraint
	number, position int
}

func (r *Reader) columnUsages(isShown func(constraint) bool, more columns[columnUsage]) rows {
	var all []columnUsage
	for _, c := range kept(r.constraints(), isShown) {
		for i, number := range c.constrained() {
			all = append(all, columnUsage{c, number, i + 1})
		}
	}
	return rowsOf(all, named(r, "constraint", columnUsage.constraintPath), named(r, "table", columnUsage.path), more, columns[columnUsage]{
		"column_name": func(u columnUsage) value { return text(u.columns[u.number-1].Name) },
	})
}

func (r *Reader) constraintColumnUsage() rows {
	return r.columnUsages(func(c constraint) bool { return r.owns(c.class) }, nil)
}

func (r *Reader) keyColumnUsage() rows {
	return r.columnUsages(func(c constraint) bool { return c.isKey() && r.isShown(c.class, columnPrivileges) }, columns[columnUsage]{
		"ordinal_position": func(u columnUsage) value { return number(u.position) },
	})
}
