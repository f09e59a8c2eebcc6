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

func derivedOID(hash uint64) catalog.ID {
	const goldenRatio = 0x9e3779b97f4a7c15
	return catalog.ID(1<<derivedBits | hash*goldenRatio>>(64-derivedBits))
}

func (r *Reader) oidOf(p part) catalog.ID { return r.derivedOIDs()[p] }

// deriveOIDs hashes each part, so that it keeps its oid unless an older one that had the same hash is dropped.
func (r *Reader) deriveOIDs() map[part]catalog.ID {
	var parts []part
	for _, a := range attributesOf(r.userTables()) {
		if a.hasDefault() {
			parts = append(parts, a.part(pgAttrdef))
		}
		if a.isNotNull() {
			parts = append(parts, a.part(pgConstraint))
		}
	}
	for _, c := range r.userViews() {
		parts = append(parts, part{pgRewrite, c.oid, 0})
	}
	oids, taken := make(map[part]catalog.ID, len(parts)), make(map[catalog.ID]bool, len(parts))
	for _, p := range parts {
		hash := uint64(p.relation)<<32 ^ uint64(p.column)<<16 ^ uint64(p.home)
		for taken[derivedOID(hash)] {
			hash++
		}
		oids[p], taken[derivedOID(hash)] = derivedOID(hash), true
	}
	return oids
}
