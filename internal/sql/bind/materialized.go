package bind

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const createMaterializedTag = "CREATE MATERIALIZED VIEW"

// bindCreateMaterializedView makes a synchronous view if it can, unless the statement says which kind it wants.
func (b *binder) bindCreateMaterializedView(s *parse.CreateMaterializedView) (Statement, error) {
	s, insists, err := takeSynchronous(s)
	if err != nil {
		return nil, err
	}
	at, err := b.creationPlace(s.Name, false)
	if err != nil {
		return nil, err
	}
	defining := &binder{env: b.env, build: b.build}
	view, err := defining.defineView(&parse.CreateView{Name: s.Name, Columns: s.Columns, Query: s.Query, QuerySQL: s.QuerySQL})
	switch taken := catalog.Duplicated(view.Name); {
	case err != nil:
		return nil, err
	case at.owner != 0 || slices.ContainsFunc(view.Reads(), b.isTemporary):
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "materialized views must not be temporary, or use temporary tables or views")
	case b.env.Catalog.KindOf(at.schema, view.Name) == "":
	case s.IfNotExists:
		return &Define{Tag: createMaterializedTag, Notices: []sqlerr.Notice{sqlerr.Noticef(taken.State, "%s, skipping", taken)}}, nil
	default:
		return nil, taken
	}
	for i, comment := range s.ColumnComments {
		view.Columns[i].Comment = comment
	}
	if s.Asynchronous && !insists {
		return b.bindAsyncView(s, view, at, nil)
	}
	return b.bindSynchronousView(s, view, at, insists)
}

// bindSynchronousView settles for an asynchronous one, unless the statement insists.
func (b *binder) bindSynchronousView(s *parse.CreateMaterializedView, query catalog.View, at place, insists bool) (Statement, error) {
	view, name := query, query.Name
	view.Schema, view.Comment = at.schema, s.Comment
	_, notices, refused := effectiveProperties(s.Properties, func(string) bool { return false })
	table, rollup, obstacle := b.synchronousRollup(s.Query, &view)
	if refused != nil || s.Key != nil || s.PartitionBy != nil || s.Distribution != nil || s.Refresh != nil || s.Deferred {
		obstacle = errors.New("it has clauses that only a view with a table of its own can have")
	}
	switch {
	case obstacle != nil && insists:
		state := sqlerr.FeatureNotSupported
		if errors.Is(obstacle, errAnothersTable) {
			state = sqlerr.InsufficientPrivilege
		}
		return nil, sqlerr.New(state, `materialized view "%s" cannot be synchronous, because %v`, name, obstacle)
	case obstacle != nil:
		notice := sqlerr.Noticef(sqlerr.Success, `materialized view "%s" is refreshed by hand, with REFRESH MATERIALIZED VIEW`, name)
		notice.Detail = "It cannot be synchronous, because " + obstacle.Error() + "."
		return b.bindAsyncView(s, query, at, []sqlerr.Notice{notice})
	}
	view.Base = table.ID
	notices = append(notices, sqlerr.Noticef(sqlerr.Success, `materialized view "%s" is synchronous: every write to "%s" keeps it up`, name, table.Name))
	edit := catalog.CreateView{View: view}
	return &Build{Tag: createMaterializedTag, Table: table, Rollups: []catalog.Rollup{rollup}, Edits: []catalog.Edit{edit}, Notices: notices}, nil
}

// takeSynchronous returns a statement without that property, and whether it had it. pg_dump passes it on, beside WITH NO DATA.
func takeSynchronous(s *parse.CreateMaterializedView) (_ *parse.CreateMaterializedView, insists bool, _ error) {
	at := slices.IndexFunc(s.Properties, func(p parse.Property) bool { return strings.EqualFold(p.Name, catalog.SynchronousProperty) })
	if at < 0 {
		return s, false, nil
	}
	property := s.Properties[at]
	if !strings.EqualFold(property.Value, "true") {
		return nil, false, sqlerr.New(sqlerr.InvalidParameterValue, `the property "%s" can only be true`, catalog.SynchronousProperty).
			At(property.Position()).WithHint("A view with REFRESH or WITH DATA is asynchronous.")
	}
	s = new(*s)
	s.Properties = slices.Concat(s.Properties[:at], s.Properties[at+1:])
	return s, true, nil
}

// viewOn returns the full name of a synchronous view that is named with its table, as in Doris.
func (b *binder) viewOn(name, tableName parse.Name) (parse.Name, error) {
	r, err := b.lookUp(tableName)
	if err != nil {
		return name, err
	}
	if r.table == nil {
		return name, catalog.TableKind.Mismatch(tableName.String()).At(tableName.Position())
	}
	if len(name.Parts) == 1 {
		name.Parts = append(slices.Clip(tableName.Qualifiers()), name.Last())
	}
	if named, _ := b.lookUp(name); named.view == nil || named.view.Base != r.table.ID {
		return name, sqlerr.New(sqlerr.UndefinedTable, `materialized view "%s" of table "%s" does not exist`, name.Last(), r.table.Name).At(name.Position())
	}
	return name, nil
}

func (b *binder) bindDropMaterializedViews(s *parse.DropMaterializedViews) (*Define, error) {
	kind, define := catalog.MaterializedKind, b.checkedByEdits("DROP MATERIALIZED VIEW")
	paths, err := define.findAll(s.Names, s.IfExists, func(name parse.Name) (_ catalog.Path, err error) {
		if s.Table.Parts != nil {
			if name, err = b.viewOn(name, s.Table); err != nil {
				return catalog.Path{}, err
			}
		}
		return b.relationToDrop(kind, name)
	})
	if paths != nil {
		define.Edits = []catalog.Edit{catalog.DropRelations{Kind: kind, Paths: paths, IfExists: s.IfExists, Cascade: s.Cascade}}
	}
	return define, err
}

func (b *binder) bindShowCreateMaterializedView(s *parse.ShowCreateMaterializedView) (_ *Query, err error) {
	name := s.Name
	if s.Table.Parts != nil {
		name, err = b.viewOn(name, s.Table)
	}
	r, refused := b.resolveFor(name, catalog.Select)
	if err := cmp.Or(err, refused); err != nil {
		return nil, err
	}
	l := newListing("Materialized View", "Create Materialized View")
	switch {
	case r.table != nil && r.table.View != nil:
		l.add(r.table.Name, b.asyncViewSQL(r.table))
	case r.view != nil && r.view.Base != 0:
		l.add(r.view.Name, b.createViewSQL(r.view))
	default:
		return nil, catalog.MaterializedKind.Mismatch(name.String()).At(name.Position())
	}
	return l.query("SHOW"), nil
}
