package bind

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/pgcatalog"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// reader is made for the few statements that need one.
func (s *session) reader() *pgcatalog.Reader {
	s.openReader.Do(func() {
		s.opened = pgcatalog.NewReader(pgcatalog.Env{
			Speller: s.env.Speller(), Settings: s.env.Settings, Connection: s.env.Connection, Sizes: s.env.Sizes, Binder: catalogBinder{s.env},
		})
	})
	return s.opened
}

func (s *session) Catalogs() expr.Catalogs { return s.reader() }

func (s *session) NameOf(kind types.Kind, oid uint32) string { return s.reader().NameOf(kind, oid) }

func (s *session) OIDOf(kind types.Kind, name string) (uint32, error) {
	return s.reader().OIDOf(kind, name)
}

// catalogItem reads a relation of pg_catalog or information_schema.
func (s scope) catalogItem(named relation, n *parse.TableRef) (*fromItem, error) {
	// As with any table, it is reading that is checked, and not the definition of a view.
	if named.virtual.IsSecret && s.views.references == nil && !s.env.stillHolds(func(c *catalog.Catalog) bool { return c.IsSuperuser(s.role()) }) {
		return nil, deniedCatalog(named.virtual)
	}
	scan := &logical.VirtualScan{Table: s.build.Session.(*session).reader().Table(named.virtual)}
	source := &source{name: n.Name.Last(), relation: named}
	add := func(position int, column catalog.Column, hidden bool) {
		id := s.newColumn(column.Type, origin{})
		scan.Positions, scan.Columns = append(scan.Positions, position), append(scan.Columns, id)
		source.fields = append(source.fields, field{name: column.Name, id: id, hidden: hidden})
	}
	for position, column := range named.columns()[:s.knownColumns(named, n.Name)] {
		add(position, column, false)
	}
	for i, column := range named.virtual.Unlisted {
		add(len(named.columns())+i, column, true)
	}
	return s.item(scan, source, n.Alias)
}

func deniedCatalog(r *pgcatalog.Relation) *sqlerr.Error {
	if r.IsView {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for view %s", r.Name)
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for table %s", r.Name)
}

func unchangeableCatalog(r *pgcatalog.Relation, name parse.Name) error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied: "%s" is a system catalog`, r.Name).At(name.Position())
}

// catalogBinder implements pgcatalog.Binder.
type catalogBinder struct{ Env }

func (c catalogBinder) Progress(of *catalog.Sequence) (catalog.Progress, error) {
	if err := c.require(c.Settings.Role(), of.ID, catalog.Select|catalog.Usage); err != nil {
		return catalog.Progress{}, err
	}
	return c.Sequences.Progress(of)
}

func (c catalogBinder) ResolveType(name parse.TypeName) (types.Type, error) { return resolveType(name) }

// TypeOf takes an expression that was bound when it was stored.
func (c catalogBinder) TypeOf(table *catalog.Table, sql string) types.Type {
	b := &binder{env: c.Env, build: c.builder()}
	if node, err := parse.ParseExpr(sql); err == nil {
		if e, err := b.rowScope(table).scalar(node); err == nil {
			return e.Type()
		}
	}
	return types.Of(types.Unknown)
}

func (c catalogBinder) ResolveRelation(parts []string) (catalog.ID, error) {
	const mostParts = 3
	name := parse.Name{Parts: parts}
	if len(parts) > mostParts {
		return 0, sqlerr.New(sqlerr.SyntaxError, "improper relation name (too many dotted names): %s", name)
	}
	schemas, err := (&binder{env: c.Env}).schemasOf(name)
	if err != nil && !sqlerr.Is(err, sqlerr.InvalidSchemaName) {
		return 0, unplaced(err)
	}
	for _, schema := range schemas {
		if virtual := pgcatalog.Named(schema, name.Last()); virtual != nil {
			return virtual.OID, nil
		} else if c.Catalog.KindOf(schema, name.Last()) != "" {
			return c.Catalog.Named(schema, name.Last()), nil
		}
	}
	return 0, undefinedRelation(name)
}
