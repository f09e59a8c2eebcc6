package bind

import (
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// RefreshTag is the command tag of a refresh.
const RefreshTag = "REFRESH MATERIALIZED VIEW"

// History tells when rows last changed, as of a statement's snapshot. Any thread may use it.
type History interface {
	// Commit is the snapshot's.
	Commit() uint64
	// LastChange returns the commit that last changed a table's rows, and LastChangeIn those of some of its partitions,
	// which may be after the snapshot. Both are above all commits if the transaction HasWritten the table.
	LastChange(*catalog.Table) uint64
	LastChangeIn(*catalog.Table, []catalog.Partition) uint64
	HasWritten(table catalog.ID) bool
}

// Refresh recomputes an asynchronous view.
type Refresh struct {
	View *catalog.Table
	// Prepare is called, on a new snapshot, once no other refresh of the view is under way.
	Prepare func(Env) (*Reload, error)
}

// Reload puts partitions that are filled by a plan in place of others.
type Reload struct {
	View *catalog.Table
	Old  []catalog.ID
	Kept []catalog.Partition
	// Filled and Empty have no tablets yet. Plan is nil if there are no Filled.
	Filled, Empty []catalog.Partition
	Plan          plan.Node
	Load          Load
	Record        catalog.RecordRefresh
	// Proofs, unless nil, tests the view as it is to be against its unique indexes.
	Proofs func(*catalog.Table) ([]Proof, error)
}

func (*Refresh) statement() {}

func (b *binder) bindRefresh(s *parse.Refresh) (Statement, error) {
	named, err := b.resolveFor(s.Name, catalog.Maintain)
	switch {
	case err != nil:
		return nil, err
	case named.view != nil && named.view.Base != 0 && (s.NoData || s.Partitions != nil):
		return nil, sqlerr.New(sqlerr.WrongObjectType, `"%s" is a synchronous view, which always has all its rows`, s.Name.Last()).At(s.Name.Position())
	case named.view != nil && named.view.Base != 0:
		return &Define{Tag: RefreshTag}, nil
	case named.table == nil || named.table.View == nil:
		return nil, catalog.MaterializedKind.Mismatch(s.Name.Last()).At(s.Name.Position())
	}
	id := named.table.ID
	return &Refresh{View: named.table, Prepare: func(env Env) (*Reload, error) {
		view := env.Catalog.TableByID(id)
		if view == nil || refreshesOf(env.Since.Then, id) != refreshesOf(env.Since.Now, id) {
			return nil, sqlerr.New(sqlerr.SerializationFailure, "could not serialize access: materialized view %q was changed by another transaction", s.Name.Last())
		}
		r, err := env.newRefresher(view, env.Catalog.OwnerOf(id), !s.NoData)
		if err == nil && view.Partitioning != nil {
			err = r.follow(view.PartitionColumns()[0])
		}
		if err != nil {
			return nil, err
		}
		reload, err := r.reload(s)
		if err == nil {
			env.requireUnique(reload)
		}
		return reload, err
	}}, nil
}

// refreshesOf takes a catalog that may be nil, or lack the view.
func refreshesOf(c *catalog.Catalog, view catalog.ID) uint64 {
	if c == nil || c.TableByID(view) == nil {
		return 0
	}
	return c.TableByID(view).View.Built.Serial
}

// refresher has bound the query of a view for the view's own sake.
type refresher struct {
	*binder
	view   *catalog.Table
	owner  catalog.ID
	origin catalog.Origin
	result *result
	// parts are the partitions that the view is to have.
	parts []*viewPart
	// lineage is nil unless the view is partitioned.
	lineage *lineage
}

// viewPart is a partition of a view.
type viewPart struct {
	catalog.Partition
	// sources are the partitions of the lineage's table that its rows come from.
	sources []catalog.Partition
}

// newRefresher binds a view's query as a connection of its owner would, in the view's time zone. So no
// function in it acts for, or on the connection of, whoever asks for the refresh. It checks what it must only if the query runs.
func (env Env) newRefresher(view *catalog.Table, owner catalog.ID, runs bool) (*refresher, error) {
	var err error
	if env.Settings, err = OwnerSettings(env.Catalog, view, owner); err != nil {
		return nil, err
	}
	env.Activity = nil
	r := &refresher{binder: &binder{env: env, build: env.builder()}, view: view, owner: owner, origin: env.Catalog.OriginOf(view)}
	r.params.describing, r.views.scans = !runs, map[catalog.ID]int{}
	r.hints.Off = !env.Settings.Optimizes()
	if r.result, err = r.statementScope().readView(view.Definition()); err != nil {
		return nil, err
	}
	for i, column := range view.Visible() {
		if now := r.result.items[i].value.Type(); now != column.Type {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" of materialized view "%s" is of type %s, but its query now yields %s`, column.Name, view.Name, column.Type, now)
		}
	}
	r.parts = []*viewPart{{Partition: catalog.Partition{Name: view.Name, Buckets: view.Buckets()}}}
	return r, nil
}

// OwnerSettings returns those under which a view is refreshed.
func OwnerSettings(c *catalog.Catalog, view *catalog.Table, owner catalog.ID) (*settings.Settings, error) {
	database := c.DatabaseByID(c.SchemaByID(view.Schema).Database)
	current, err := settings.Defaults{}.ForWork(*c.RoleByID(owner), database.Name, nil)
	if err != nil {
		return nil, err
	}
	return current.InZone(view.View.Definition.Zone), nil
}

func (r *refresher) reload(s *parse.Refresh) (*Reload, error) {
	redone, err := r.choose(s)
	if err != nil {
		return nil, err
	}
	reload := &Reload{View: r.view, Record: catalog.RecordRefresh{View: r.view.ID, Built: r.built(redone)}}
	if s.NoData {
		reload.Record.Built = r.emptied(false)
	}
	kept, sources := map[catalog.ID]bool{}, []catalog.Partition(nil)
	for _, part := range r.parts {
		isRedone := len(redone) > 0 && redone[0] == part
		switch stored := r.stored(part); {
		case isRedone:
			reload.Filled, sources, redone = append(reload.Filled, part.Partition), append(sources, part.sources...), redone[1:]
		case stored == nil || s.NoData:
			reload.Empty = append(reload.Empty, part.Partition)
		default:
			kept[stored.ID], reload.Kept = true, append(reload.Kept, *stored)
		}
	}
	for _, stored := range r.view.Partitions {
		if !kept[stored.ID] {
			reload.Old = append(reload.Old, stored.ID)
		}
	}
	if len(reload.Filled) == 0 {
		return reload, nil
	}
	if len(reload.Filled) < len(r.parts) {
		r.lineage.scan.Table = r.lineage.table.Only(sources)
	}
	reload.Load.Checks.Clock = r.build.Clock
	return reload, r.plan(&reload.Plan, r.result.node, r.result.ids())
}

// choose returns the parts to redo, in order.
func (r *refresher) choose(s *parse.Refresh) ([]*viewPart, error) {
	view := r.view.View
	switch {
	case s.NoData:
		return nil, nil
	case s.Partitions != nil:
		return r.named(s.Partitions)
	case s.Method == "complete" || s.Method == "" && view.Policy.Complete:
		return r.parts, nil
	case r.isSeparable():
		return slices.DeleteFunc(slices.Clone(r.parts), r.isFresh), nil
	case r.env.isFresh(r.view) && !slices.ContainsFunc(r.parts, func(part *viewPart) bool { return r.stored(part) == nil }):
		return nil, nil
	default:
		return r.parts, nil
	}
}

func (r *refresher) named(names []parse.Ident) ([]*viewPart, error) {
	if r.lineage == nil {
		return nil, r.view.NotPartitioned()
	}
	if obstacle := r.lineage.obstacle; obstacle != "" {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "partitions of materialized view %q cannot be refreshed one by one", r.view.Name).WithDetail("%s", obstacle)
	}
	wanted, isNamed := r.view.WithPartitions(partitionsOf(r.parts)), map[string]bool{}
	for _, name := range names {
		partition := wanted.PartitionNamed(name.Text)
		if partition == nil {
			return nil, r.view.NoPartitionNamed(name.Text).At(name.Position())
		}
		isNamed[partition.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(r.parts), func(part *viewPart) bool { return !isNamed[part.Name] }), nil
}

func partitionsOf(parts []*viewPart) []catalog.Partition {
	partitions := make([]catalog.Partition, len(parts))
	for i, part := range parts {
		partitions[i] = part.Partition
	}
	return partitions
}

func (r *refresher) isSeparable() bool { return r.lineage != nil && r.lineage.obstacle == "" }

// stored returns the partition that the view has for a part, or nil.
func (r *refresher) stored(part *viewPart) *catalog.Partition {
	if r.lineage == nil {
		return &r.view.Partitions[0]
	}
	if p := r.view.PartitionNamed(part.Name); p != nil && p.Name == part.Name && p.SameKeys(&part.Partition) {
		return p
	}
	return nil
}

// isFresh is for a view that isSeparable.
func (r *refresher) isFresh(part *viewPart) bool {
	basis, history := r.view.View.Built.Partitions[part.Name], r.env.History
	return basis.Commit != 0 && basis.Digest == r.digestOf(part) && r.stored(part) != nil && !*r.build.Unsteady &&
		r.lineage.othersChanged <= basis.Commit && history.LastChangeIn(r.lineage.table, part.sources) <= basis.Commit
}

// digestOf leaves the lineage's other partitions out of the origin's digest.
func (r *refresher) digestOf(part *viewPart) uint64 {
	return r.origin.Digest - r.lineage.layout + catalog.Layout(part.sources)
}

// built returns the record of a refresh that redoes some of the parts, given in order.
func (r *refresher) built(redone []*viewPart) catalog.Built {
	was, built := r.view.View.Built, r.emptied(true)
	built.Deferred, built.Redone, built.Since = false, len(redone), r.env.Now.UTC()
	if !r.isSeparable() {
		return built
	}
	built.Partitions = make(map[string]catalog.Basis, len(r.parts))
	for _, part := range r.parts {
		isRedone := len(redone) > 0 && redone[0] == part
		if isRedone {
			redone = redone[1:]
		}
		if isRedone || r.isFresh(part) {
			built.Partitions[part.Name] = catalog.Basis{Commit: r.env.History.Commit(), Digest: r.digestOf(part)}
			continue
		}
		isStored := r.stored(part) != nil
		if built.Whole = (catalog.Basis{}); isStored {
			built.Partitions[part.Name] = was.Partitions[part.Name]
		}
		// A partition that is left empty, or with another query's rows, makes the view older than any time.
		if !isStored || was.Texts != built.Texts {
			built.Since = time.Time{}
		} else if was.Since.Before(built.Since) {
			built.Since = was.Since
		}
	}
	return built
}

// emptied returns the record of a view that has no rows. Its basis only says from when on a change makes it due.
func (r *refresher) emptied(readable bool) catalog.Built {
	return catalog.Built{
		Serial: r.view.View.Built.Serial + 1, At: r.env.StatementBegan.UTC(), Populated: readable, Deferred: readable, Unsteady: *r.build.Unsteady,
		Whole: catalog.Basis{Commit: r.env.History.Commit(), Digest: r.origin.Digest}, Texts: r.origin.Texts,
	}
}

// isFresh reports whether a view holds just what its query would yield.
func (env Env) isFresh(view *catalog.Table) bool {
	built := &view.View.Built
	return built.Populated && !built.Deferred && !built.Unsteady && env.Catalog.IsCurrent(view, env.History.LastChange)
}
