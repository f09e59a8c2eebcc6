package pgcatalog

import "github.com/troupe-db/troupe/internal/catalog"

// part is an object of PostgreSQL's that has no id in a catalog: a default, a NOT NULL constraint or a view's rule.
type part struct {
	// home is the catalog that lists it.
	home, relation catalog.ID
	column         catalog.ColumnID
}

func (a attribute) part(home catalog.ID) part { return part{home, a.oid, a.column().ID} }

// Derived oids are far above a catalog's ids, and still fit the signed integers in which drivers keep them.
const derivedBits = 30

func isDerived(oid catalog.ID) bool { return oid>>derivedBits == 1 }

func derivedOID(hash uint64) catalog.ID {
	const goldenRatio = 0x9e3779b97f4a7c15
	return catalog.ID(1<<derivedBits | hash*goldenRatio>>(64-derivedBits))
}

// place returns the first of a part's oids that no other part has.
func place(taken map[catalog.ID]part, p part) catalog.ID {
	for hash := uint64(p.relation)<<32 ^ uint64(p.column)<<16 ^ uint64(p.home); ; hash++ {
		if holder, isTaken := taken[derivedOID(hash)]; !isTaken || holder == p {
			return derivedOID(hash)
		}
	}
}

func (r *Reader) oidOf(p part) catalog.ID { return place(r.parts(), p) }

// placeParts goes by age, so that a part keeps its oid unless an older one that had the same hash is dropped.
func (r *Reader) placeParts() map[catalog.ID]part {
	ids := r.Catalog.Relations()
	parts := make(map[catalog.ID]part, len(ids))
	add := func(p part) { parts[place(parts, p)] = p }
	for _, id := range ids {
		if table := r.Catalog.TableByID(id); table != nil {
			for i := range table.Visible() {
				column := &table.Columns[i]
				if hasDefault(column) {
					add(part{pgAttrdef, id, column.ID})
				}
				if column.NotNull {
					add(part{pgConstraint, id, column.ID})
				}
			}
		}
		if r.Catalog.QueryOf(id) != nil {
			add(part{pgRewrite, id, 0})
		}
	}
	return parts
}

// partOf returns a nil class unless a catalog lists a part with that oid.
func (r *Reader) partOf(home, oid catalog.ID) (*class, catalog.ColumnID) {
	if !isDerived(oid) || r.parts()[oid].home != home {
		return nil, 0
	}
	p := r.parts()[oid]
	return r.class(p.relation), p.column
}
