package pgcatalog

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/stats"
)

// pageBytes is the unit of relpages.
const pageBytes = 8192

// measuredColumns are those for which tablets must be asked.
var measuredColumns = map[string]bool{"reltuples": true, "relpages": true, "n_live_tup": true, "n_dead_tup": true}

// WantSizes implements expr.Catalogs.
func (r *Reader) WantSizes(oid uint32) {
	classes := []*class{r.class(catalog.ID(oid))}
	if oid == 0 {
		classes = r.classes()
	}
	for _, c := range classes {
		if c != nil && c.isStored() {
			r.Sizes.Want(c.table)
		}
	}
}

// WantAllSizes implements expr.Catalogs.
func (r *Reader) WantAllSizes() {
	for _, table := range r.Catalog.AllTables() {
		r.Sizes.Want(table)
	}
}

func (r *Reader) sizeOf(c *class) stats.Size {
	size, _ := r.Sizes.Of(c.oid)
	return size
}

// errUnmeasured also keeps a call from being folded while its statement is bound.
var errUnmeasured = sqlerr.Unsupported("a size in this place").WithHint("Ask for it in a SELECT.")

// RelationSize implements expr.Catalogs. An index is stored in its table's segments, and so only a table has one.
func (r *Reader) RelationSize(oid uint32) (value, error) {
	c := r.class(catalog.ID(oid))
	if c == nil || !c.isStored() {
		return only(c != nil, number(0)), nil
	}
	size, isKnown := r.Sizes.Of(c.oid)
	if !isKnown {
		return null, errUnmeasured
	}
	return number(size.Bytes), nil
}

// DatabaseSize implements expr.Catalogs.
func (r *Reader) DatabaseSize(database expr.Object) (_ value, err error) {
	id := catalog.ID(database.Number)
	if database.IsNamed {
		id, err = r.databaseNamed(database.Name)
	}
	if err != nil || r.Catalog.DatabaseByID(id) == nil {
		return null, err
	}
	if err := r.Catalog.Require(r.role, id, catalog.Connect); err != nil {
		return null, err
	}
	var total int64
	for _, table := range r.tablesByDatabase()[id] {
		size, isKnown := r.Sizes.Of(table)
		if !isKnown {
			return null, errUnmeasured
		}
		total += size.Bytes
	}
	return number(total), nil
}

func (r *Reader) groupTables() map[catalog.ID][]catalog.ID {
	tables := map[catalog.ID][]catalog.ID{}
	for _, table := range r.Catalog.AllTables() {
		database := r.Catalog.SchemaByID(table.Schema).Database
		tables[database] = append(tables[database], table.ID)
	}
	return tables
}

// pgStatTables leaves NULL the counters that Troupe does not keep.
func (r *Reader) pgStatTables() rows {
	return rowsOf(kept(r.classes(), (*class).isStored), columns[*class]{
		"relid":      func(c *class) value { return number(c.oid) },
		"schemaname": func(c *class) value { return text(r.schemaName(c.schema)) },
		"relname":    func(c *class) value { return text(c.name) },
		"n_live_tup": func(c *class) value { return number(r.sizeOf(c).Rows) },
		"n_dead_tup": func(c *class) value { return number(r.sizeOf(c).DeadRows) },
	})
}
