package logical

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// table is the relations that become one mirror, with what pgoutput will send of each.
type table struct {
	root *relation
	// leaves ascend by OID.
	leaves  []leaf
	viaRoot bool
	// columns, identity and key are names.
	columns, identity, key []string
	hasAllChanges          bool
	// discord, unless empty, says why the leaves must be tables of their own.
	discord string
	refusal error
	// leftOut has a remark for each partition whose rows are not published.
	remarks, leftOut []string
}

type leaf struct {
	*relation
	actions actions
	filter  string
}

func (p *publication) names(r *relation) bool {
	return p.hasAllTables || p.tables[r.oid] != nil || p.schemas[r.schemaOID] != 0
}

// topmost returns the highest of a relation and its ancestors that the publication names, or nil if it does not cover the relation.
func (p *publication) topmost(r *relation) (top *relation) {
	for ; r != nil; r = r.parent {
		if p.names(r) {
			top = r
		}
	}
	return top
}

// route is how a relation's changes are sent.
type route struct {
	// as is the relation under whose OID they come, and by is the publications whose row filters and column lists count.
	as      *relation
	by      []*publication
	actions actions
}

// routeOf follows pgoutput: the highest ancestor that any publication publishes via wins.
func (c *catalogs) routeOf(r *relation) route {
	best := route{as: r}
	for _, p := range c.publications {
		as := p.topmost(r)
		if as == nil {
			continue
		}
		if best.actions |= p.actions; !p.viaRoot {
			as = r
		}
		if as == best.as {
			best.by = append(best.by, p)
		} else if as.depth() < best.as.depth() {
			best.as, best.by = as, []*publication{p}
		}
	}
	return best
}

func (r *relation) depth() (depth int) {
	for ; r.parent != nil; r = r.parent {
		depth++
	}
	return depth
}

// filter returns the condition of the publications that have one of some actions, or of all of them for 0.
func (r route) filter(of actions) string {
	var filters []string
	for _, p := range r.by {
		if of != 0 && p.actions&of == 0 {
			continue
		}
		l := p.tables[r.as.oid]
		if l == nil || l.filter == "" || p.schemas[r.as.schemaOID] != 0 {
			return ""
		}
		filters = append(filters, l.filter)
	}
	slices.Sort(filters)
	// The source prints any operator's expression in parentheses.
	return strings.Join(slices.Compact(filters), " OR ")
}

// hasAllChanges is false too if the rows of a copy are not those that each kind of change is sent for.
func (r route) hasAllChanges() bool {
	filter := r.filter(0)
	return r.actions == allActions && r.filter(inserts) == filter && r.filter(updates) == filter && r.filter(deletes) == filter
}

// columns returns those that a publication sends, in the order of the root's.
func (r route) columns(p *publication, root *relation) []string {
	l := p.tables[r.as.oid]
	hasList := l != nil && l.columns != nil
	names := make([]string, 0, len(root.attributes))
	for i := range root.attributes {
		a := &root.attributes[i]
		if r.as != root {
			a = cmp.Or(r.as.attribute(a.Name), a)
		}
		if hasList && slices.Contains(l.columns, a.Name) || !hasList && (a.generated == 0 || a.generated == 's' && p.hasGenerated) {
			names = append(names, a.Name)
		}
	}
	return names
}

// gather needs all of the root's attributes.
func (c *catalogs) gather(root *relation) *table {
	t := &table{root: root, hasAllChanges: true}
	t.viaRoot = root.isPartitioned() && slices.ContainsFunc(c.publications, func(p *publication) bool { return p.viaRoot && p.names(root) })
	t.addLeaves(root)
	slices.SortFunc(t.leaves, func(a, b leaf) int { return cmp.Compare(a.oid, b.oid) })
	for i := range t.leaves {
		l := &t.leaves[i]
		route := c.routeOf(l.relation)
		l.actions, l.filter = route.actions, route.filter(0)
		c.addRoute(t, route)
		if route.as != root && route.as != l.relation {
			t.refuse(c.errorf(sqlerr.FeatureNotSupported, "table %s is published by its partitions, and its partition %s as a whole", root, route.as).
				WithHint("At the source, give the publications the same publish_via_partition_root."))
		}
	}
	if len(t.leaves) == 0 {
		route := c.routeOf(root)
		if c.addRoute(t, route); !t.viaRoot {
			// A column list on a partitioned table does not hold for its partitions.
			t.columns = route.columns(&publication{hasGenerated: route.by[0].hasGenerated}, root)
		}
	}
	if len(t.columns) == 0 {
		t.refuse(c.errorf(sqlerr.FeatureNotSupported, "table %s has no published column", root).WithHint("At the source, add a column to it, or take it out of the publication."))
	}
	if c.identify(t); t.refusal != nil {
		t.discord = ""
	}
	return t
}

func (t *table) addLeaves(r *relation) {
	switch {
	case r.isPartitioned():
		for _, child := range r.children {
			t.addLeaves(child)
		}
	case r.kind == 'f':
		t.leftOut = append(t.leftOut, fmt.Sprintf("table %s lacks the rows of its partition %s, since PostgreSQL does not publish a foreign table", t.root, r))
	case r.persistence != 'p':
		t.leftOut = append(t.leftOut, fmt.Sprintf("table %s lacks the rows of its partition %s, since PostgreSQL does not publish an unlogged table", t.root, r))
	default:
		t.leaves = append(t.leaves, leaf{relation: r})
	}
}

func (c *catalogs) addRoute(t *table, r route) {
	t.hasAllChanges = t.hasAllChanges && r.hasAllChanges()
	columns := r.columns(r.by[0], t.root)
	for _, p := range r.by[1:] {
		if !slices.Equal(columns, r.columns(p, t.root)) {
			t.refuse(c.errorf(sqlerr.FeatureNotSupported, "publications %s and %s have different columns of table %s", quoteName(r.by[0].name), quoteName(p.name), r.as).
				WithHint("At the source, give the table the same column list in both, or take it out of one."))
		}
	}
	if t.columns == nil {
		t.columns = columns
	} else if !slices.Equal(t.columns, columns) {
		t.discord = fmt.Sprintf("the partitions of %s publish different columns", t.root)
	}
}

func (t *table) refuse(err error) { t.refusal = cmp.Or(t.refusal, err) }

func (t *table) hasGenerated() bool {
	isPublished := func(a attribute) bool { return a.generated != 0 && slices.Contains(t.columns, a.Name) }
	return slices.ContainsFunc(t.leaves, func(l leaf) bool { return slices.ContainsFunc(l.attributes, isPublished) })
}
