package logical

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func (c *catalogs) describe(t *table, beganEmpty map[attachment]bool) *replication.Published {
	p := &replication.Published{
		SourceTable: catalog.SourceTable{
			OID: t.root.oid, Schema: t.root.schema, Name: t.root.name, LastNumber: t.root.lastNumber,
			Identity: t.identity, Key: t.key, Terms: c.terms(t.root), HasAllChanges: t.hasAllChanges, ViaRoot: t.viaRoot,
		},
		Refusal:  t.refusal,
		Remarks:  slices.Concat(t.remarks, t.leftOut),
		LeftOut:  slices.Clip(t.leftOut),
		MayLapse: !slices.ContainsFunc(c.publications, func(p *publication) bool { return p.tables[t.root.oid] != nil }) || t.root.isPartitioned(),
		Rows:     -1,
	}
	c.describeColumns(t, p)
	for _, l := range t.leaves {
		stay := l.attachment()
		p.Parts = append(p.Parts, catalog.SourcePart{OID: l.oid, Schema: l.schema, Name: l.name, File: l.file, Toast: l.toast, Attached: stay.attached, Filter: l.filter, Bounds: l.bounds})
		if beganEmpty[stay] {
			put(&p.BeganEmpty, l.oid, true)
		}
		if l.identityKind != 'f' && l.identityKey() == nil {
			put(&p.Unidentified, l.oid, true)
		}
		if p.Bytes += l.bytes; l.rows >= 0 {
			p.Rows = max(p.Rows, 0) + l.rows
		}
		for i := range l.attributes {
			if a := &l.attributes[i]; a.hasMissing && slices.Contains(t.columns, a.Name) {
				byPart := p.Missing[a.Name]
				put(&byPart, l.oid, a.missing)
				put(&p.Missing, a.Name, byPart)
			}
		}
		if p.Unreadable == nil {
			p.Unreadable = c.whyUnreadable(l.relation)
		}
	}
	return p
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func (c *catalogs) describeColumns(t *table, p *replication.Published) {
	p.Columns = make([]catalog.SourceColumn, 0, len(t.columns))
	for _, a := range t.root.attributes {
		if next := len(p.Columns); next == len(t.columns) || t.columns[next] != a.Name {
			if a.generated != 0 {
				remark := fmt.Sprintf("column %s of table %s is left out, since it is generated and not published", quoteName(a.Name), t.root)
				p.Remarks, p.LeftOut = append(p.Remarks, remark), append(p.LeftOut, remark)
			}
			continue
		}
		h := c.types.holderOf(a.TypeOID, a.Modifier)
		a.Type, a.Labels = h.Type, h.labels
		if p.Columns = append(p.Columns, a.SourceColumn); h.isStandIn {
			name := c.types[a.TypeOID].name
			if strings.TrimSuffix(name, "[]") == "numeric" {
				name = pgtype.Format(a.TypeOID, a.Modifier)
			}
			p.Remarks = append(p.Remarks, fmt.Sprintf("column %s of table %s has the type %s, and arrives as %s", quoteName(a.Name), t.root, name, h.Type))
		}
	}
}

func columnNames(columns []catalog.SourceColumn) []string {
	names := make([]string, len(columns))
	for i := range columns {
		names[i] = columns[i].Name
	}
	return names
}

// terms lists the rows of the catalogs by which a table is published. One that is deleted and made again has a new OID,
// and a publication that is altered and altered back a new version.
func (c *catalogs) terms(root *relation) string {
	var terms []string
	for _, p := range c.publications {
		if p.topmost(root) == nil {
			continue
		}
		term := fmt.Sprintf("%d:%d", p.oid, p.version)
		for r := root; r != nil; r = r.parent {
			if l := p.tables[r.oid]; l != nil {
				term += fmt.Sprintf(",t%d", l.oid)
			}
			if oid := p.schemas[r.schemaOID]; oid != 0 {
				term += fmt.Sprintf(",s%d@%d", oid, r.placed)
			}
		}
		terms = append(terms, term)
	}
	return strings.Join(terms, " ")
}

func (s *server) whyUnreadable(r *relation) error {
	if !r.mayRead {
		return s.mayNotRead(r.schema, r.name)
	} else if r.hasPolicy {
		return s.errorf(sqlerr.InsufficientPrivilege, "row-level security may hide rows of table %s from user %s", r, quoteName(s.config.User)).
			WithHint("At the source, run ALTER ROLE %s BYPASSRLS;", quoteName(s.config.User))
	}
	return nil
}

func (s *server) mayNotRead(schema, table string) error {
	return s.errorf(sqlerr.InsufficientPrivilege, "user %s may not read table %s.%s", quoteName(s.config.User), schema, table).
		WithHint("At the source, run GRANT USAGE ON SCHEMA %[1]s TO %[3]s; GRANT SELECT ON %[1]s.%[2]s TO %[3]s; or for all tables, GRANT pg_read_all_data TO %[3]s;",
			quoteName(schema), quoteName(table), quoteName(s.config.User))
}
