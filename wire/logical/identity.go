package logical

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// identityKey returns the columns of the index that is the replica identity, or nil.
func (r *relation) identityKey() []string {
	for _, k := range r.keys {
		if r.identityKind == 'd' && k.isPrimary || r.identityKind == 'i' && k.isIdentity {
			return k.columns
		}
	}
	return nil
}

// keyWithin returns the first key of a kind whose columns are all among some, or nil.
func (r *relation) keyWithin(columns []string, isOfKind func(uniqueKey) bool) []string {
	for _, k := range r.keys {
		if isOfKind(k) && hasAll(columns, k.columns) {
			return k.columns
		}
	}
	return nil
}

func hasAll(names, some []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(names, name) })
}

func common(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(others, name) })
}

// identify sets a table's identity and key. A leaf with no identity has no say, since the source lets it publish only inserts.
func (c *catalogs) identify(t *table) {
	shared, hasFull, hasKeyed := t.columns, false, false
	var stuck []leaf
	for _, l := range t.leaves {
		key := l.identityKey()
		switch isChanged := l.actions&(updates|deletes) != 0; {
		case l.identityKind == 'f':
			if hasFull = true; isChanged && c.refusesFull(t) {
				stuck = append(stuck, l)
			}
		case key != nil && hasAll(t.columns, key):
			if hasKeyed = true; !slices.Equal(shared, key) {
				shared = common(shared, key)
			}
		case !isChanged:
		case c.version < 18 && slices.ContainsFunc(l.attributes, func(a attribute) bool { return a.generated != 0 && slices.Contains(key, a.Name) }):
			// Such a source sends the changes, but not which rows they are of.
			t.refuse(c.errorf(sqlerr.FeatureNotSupported, "the replica identity of table %s has a generated column, which PostgreSQL %d does not publish", l, c.version).
				WithHint("At the source, run ALTER TABLE %s REPLICA IDENTITY FULL;", l.quoted()))
		default:
			stuck = append(stuck, l)
		}
	}
	if len(stuck) > 0 {
		t.remarks = append(t.remarks, stuckRemark(stuck))
	}
	if hasKeyed {
		t.identity, t.key = shared, t.root.keyWithin(shared, func(uniqueKey) bool { return true })
	} else {
		t.key = t.root.keyWithin(t.columns, func(k uniqueKey) bool { return k.isPrimary })
	}
	switch {
	case hasKeyed && t.key == nil && t.viaRoot:
		t.refuse(c.errorf(sqlerr.FeatureNotSupported, "the partitions of table %s identify their rows by keys that it lacks, so its changes do not say which row they are of", t.root).
			WithHint("At the source, give %s a primary key that is each partition's replica identity, or give each partition REPLICA IDENTITY FULL, "+
				"or set the publication's publish_via_partition_root to false.", t.root.quoted()))
	case hasKeyed && t.key == nil:
		t.discord = fmt.Sprintf("the partitions of %s identify their rows by keys that it lacks", t.root)
	case hasFull && !hasKeyed:
		t.identity = t.columns
	case len(t.leaves) == 0 && t.key != nil: // Its first partition will have this, whatever its own identity.
		t.identity = common(t.columns, t.key)
	}
}

// refusesFull reports whether the source finds a FULL identity not published whole. Before 18 it overlooks generated columns.
func (c *catalogs) refusesFull(t *table) bool {
	return slices.ContainsFunc(t.root.attributes, func(a attribute) bool {
		return len(t.columns) < len(t.root.attributes) && (a.generated == 0 || c.version >= 18) && !slices.Contains(t.columns, a.Name)
	})
}

// stuckRemark is for leaves whose users' UPDATEs and DELETEs the source refuses because they are published.
func stuckRemark(stuck []leaf) string {
	l, others := stuck[0], ""
	if len(stuck) > 1 {
		others = fmt.Sprintf(" (and %d more partitions)", len(stuck)-1)
	}
	if l.identityKind == 'f' || l.identityKey() != nil {
		return fmt.Sprintf("the replica identity of table %s%s has columns that are not published, so the source refuses to UPDATE or DELETE its rows: "+
			"there, publish those columns, or run ALTER TABLE %s REPLICA IDENTITY USING INDEX with a unique index of published ones", l, others, l.quoted())
	}
	return fmt.Sprintf("table %s%s has no replica identity, so the source refuses to UPDATE or DELETE its rows: "+
		"there, give it a primary key, or run ALTER TABLE %s REPLICA IDENTITY FULL", l, others, l.quoted())
}
