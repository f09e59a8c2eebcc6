package logical

import (
	"cmp"
	"context"
	"slices"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// surveyor remembers the two things that the source tells only under a table's lock, so that later surveys never queue behind DDL.
type surveyor struct {
	// filters go by a listing's filterKey.
	filters    map[string]string
	beganEmpty map[attachment]bool
}

type survey struct {
	replication.Survey
	// hasGenerated has the tables with a generated column among those published, which plain COPY refuses.
	hasGenerated map[uint32]bool
}

// survey needs a transaction that keeps one snapshot.
func (s *surveyor) survey(ctx context.Context, from *conn, publications []string) (*survey, error) {
	c := &catalogs{server: from.server, version: from.version()}
	if err := c.readPublications(ctx, from, publications); err != nil {
		return nil, err
	}
	if err := s.readFilters(ctx, from, c); err != nil {
		return nil, err
	}
	if err := c.readRelations(ctx, from); err != nil {
		return nil, err
	}
	tables, err := c.readTables(ctx, from)
	if err != nil {
		return nil, err
	}
	if err := s.readBeginnings(ctx, from, c); err != nil {
		return nil, err
	}
	found := &survey{Survey: replication.Survey{At: c.at, NextXID: c.nextXID, Running: c.running}, hasGenerated: map[uint32]bool{}}
	for _, t := range tables {
		found.Tables, found.hasGenerated[t.root.oid] = append(found.Tables, c.describe(t, s.beganEmpty)), t.hasGenerated()
	}
	slices.SortFunc(found.Tables, func(a, b *replication.Published) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
	})
	return found, nil
}

// readTables gathers the relations into tables, and reads what describing those needs.
func (c *catalogs) readTables(ctx context.Context, from *conn) ([]*table, error) {
	var roots, leaves, apart []*relation
	for _, r := range c.relations {
		if r.parent == nil {
			roots = append(roots, r)
		} else if !r.isPartitioned() {
			leaves = append(leaves, r)
		}
	}
	if err := cmp.Or(c.readKeys(ctx, from), c.readAttributes(ctx, from, roots, true), c.readAttributes(ctx, from, leaves, false), c.readBounds(ctx, from, leaves)); err != nil {
		return nil, err
	}
	var tables []*table
	remarks := map[*relation][]string{}
	for _, root := range roots {
		t := c.gather(root)
		if t.discord == "" {
			tables = append(tables, t)
			continue
		}
		for _, leaf := range t.leaves {
			apart = append(apart, leaf.relation)
			remarks[leaf.relation] = append(slices.Clip(t.leftOut), "partition "+leaf.String()+" is a table of its own, because "+t.discord)
			t.leftOut = nil
		}
	}
	if err := c.readAttributes(ctx, from, apart, true); err != nil {
		return nil, err
	}
	for _, leaf := range apart {
		t := c.gather(leaf)
		t.remarks = append(remarks[leaf], t.remarks...)
		tables = append(tables, t)
	}
	return tables, c.readTypes(ctx, from)
}

func (s *surveyor) readFilters(ctx context.Context, from *conn, c *catalogs) error {
	unknown := map[uint32]*listing{}
	var oids []uint32
	for _, p := range c.publications {
		for _, l := range p.tables {
			if l.filter = s.filters[l.filterKey]; l.filterKey != "" && l.filter == "" {
				unknown[l.oid], oids = l, append(oids, l.oid)
			}
		}
	}
	if len(oids) > 0 {
		_, err := from.await(ctx, "SELECT oid, pg_get_expr(prqual, prrelid) FROM pg_publication_rel WHERE oid = ANY ("+oidArray(oids)+")", func(r *row) {
			if l := unknown[r.id()]; l != nil {
				l.filter = r.text()
			}
		})
		if err != nil {
			return err
		}
	}
	s.filters = map[string]string{}
	for _, p := range c.publications {
		for _, l := range p.tables {
			if l.filterKey != "" && l.filter == "" {
				return c.errorf(sqlerr.SerializationFailure, "a table of publication %s was dropped while its row filter was being read", quoteName(p.name))
			}
			s.filters[l.filterKey] = l.filter
		}
	}
	return nil
}
