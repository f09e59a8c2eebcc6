package pgcatalog

import "github.com/troupe-db/troupe/internal/catalog"

// address is an object or one of its columns, and the catalog that lists it.
type address struct {
	home, oid catalog.ID
	column    int
}

// dependency is a row of pg_depend, by which pg_dump orders what it writes.
type dependency struct {
	from, on address
	kind     byte
}

const (
	// A normal dependency keeps its object from being dropped. An automatic one is dropped with it, and an internal one is a part of it.
	normal    = 'n'
	automatic = 'a'
	internal  = 'i'
)

type dependencies []dependency

func (d *dependencies) add(from address, kind byte, home, oid catalog.ID, column int) {
	*d = append(*d, dependency{from, address{home, oid, column}, kind})
}

func (d *dependencies) addColumns(from address, table *catalog.Table, numbers []int) {
	if len(numbers) == 0 {
		numbers = []int{0}
	}
	for _, number := range numbers {
		d.add(from, automatic, pgClass, table.ID, number)
	}
}

func (d *dependencies) addSequences(from address, text catalog.Text) {
	for _, id := range text.Sequences() {
		d.add(from, normal, pgClass, id, 0)
	}
}

func (r *Reader) addDependenciesOf(d *dependencies, c *class) {
	self := address{pgClass, c.oid, 0}
	if c.index == nil {
		d.add(self, normal, pgNamespace, c.schema, 0)
	}
	switch {
	case c.index != nil && c.isPrimary():
		d.add(self, internal, pgConstraint, c.table.KeyObjects.Constraint, 0)
	case c.index != nil:
		d.addColumns(self, c.table, kept(mapped(c.attributes(), attribute.tableColumn), func(number int) bool { return number > 0 }))
	case c.sequence != nil && c.sequence.Table != 0:
		table := r.Catalog.TableByID(c.sequence.Table)
		kind := either[byte](r.Catalog.CounterOf(c.sequence).IsIdentity(), internal, automatic)
		d.add(self, kind, pgClass, table.ID, table.Position(c.sequence.Column)+1)
	case c.view != nil:
		rule := address{pgRewrite, r.oidOf(part{pgRewrite, c.oid, 0}), 0}
		d.add(rule, internal, pgClass, c.oid, 0)
		for _, id := range c.view.Reads() {
			if r.class(id) != nil {
				d.add(rule, normal, pgClass, id, 0)
			}
		}
		// A table cannot be given its primary key once it has a synchronous view.
		if base := r.Catalog.TableByID(c.view.Base); base != nil && base.PrimaryKey != "" {
			d.add(rule, normal, pgConstraint, base.KeyObjects.Constraint, 0)
		}
		for _, id := range c.view.Keyed {
			if keyed := r.class(id); keyed != nil {
				d.add(rule, normal, pgConstraint, keyed.table.KeyObjects.Constraint, 0)
			}
		}
	}
}

func (r *Reader) pgDepend() rows {
	var d dependencies
	for _, c := range r.classes() {
		if c.system == nil {
			r.addDependenciesOf(&d, c)
		}
	}
	for _, a := range r.defaults() {
		self := address{pgAttrdef, r.oidOf(a.part(pgAttrdef)), 0}
		d.addColumns(self, a.table, []int{a.number})
		d.addSequences(self, a.column().ShownDefault())
	}
	for _, c := range r.constraints() {
		d.addColumns(address{pgConstraint, r.constraintOID(c), 0}, c.table, c.constrained())
	}
	for _, defaults := range r.defaultACLs() {
		if defaults.schema != 0 {
			d.add(address{pgDefaultACL, defaults.ID, 0}, automatic, pgNamespace, defaults.schema, 0)
		}
	}
	return rowsOf(d, columns[dependency]{
		"classid":     func(d dependency) value { return number(d.from.home) },
		"objid":       func(d dependency) value { return number(d.from.oid) },
		"refclassid":  func(d dependency) value { return number(d.on.home) },
		"refobjid":    func(d dependency) value { return number(d.on.oid) },
		"refobjsubid": func(d dependency) value { return number(d.on.column) },
		"deptype":     func(d dependency) value { return char(d.kind) },
	})
}
