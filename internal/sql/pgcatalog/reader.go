package pgcatalog

import (
	"sync"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sql/spell"
	"github.com/troupe-db/troupe/internal/stats"
	"github.com/troupe-db/troupe/internal/types"
)

// Env is what one statement sees.
type Env struct {
	// Speller has the catalog, the database and the search path.
	spell.Speller
	Settings   *settings.Settings
	Connection catalog.Connection
	Sizes      *stats.Sizes
	Binder
}

// Binder knows what a catalog does not say. Any thread may use it.
type Binder interface {
	IsSuperuser() bool
	Backends() []activity.Backend
	PreparedStatements() []activity.Prepared
	Cursors() []activity.Cursor
	// Progress fails with 42501 if the role may not read the sequence.
	Progress(*catalog.Sequence) (catalog.Progress, error)
	// TypeOf returns that of an expression over a table's row.
	TypeOf(table *catalog.Table, sql string) types.Type
	ResolveType(parse.TypeName) (types.Type, error)
	// ResolveRelation finds a relation of any kind.
	ResolveRelation(parts []string) (catalog.ID, error)
}

// Reader reads the catalogs for one statement. Any thread may call its functions.
type Reader struct {
	Env
	role, database catalog.ID

	// These are listed at most once, and only if the statement needs them.
	schemas            func() []catalog.ID
	classes            func() []*class
	constraints        func() []constraint
	parts              func() map[catalog.ID]part
	tablesByConstraint func() map[catalog.ID]catalog.ID
	tablesByDatabase   func() map[catalog.ID][]catalog.ID
	// listed is used only while the statement is planned.
	listed map[*Relation]rows
	// failure is set by a column whose value could not be had, and fails the scan.
	failure *atomic.Pointer[error]
}

// NewReader does no work yet.
func NewReader(env Env) *Reader {
	r := &Reader{Env: env, role: env.Settings.Role(), listed: map[*Relation]rows{}, failure: new(atomic.Pointer[error])}
	if database := env.Catalog.Database(env.Database); database != nil {
		r.database = database.ID
	}
	r.schemas, r.classes, r.constraints = sync.OnceValue(r.listSchemas), sync.OnceValue(r.listClasses), sync.OnceValue(r.listConstraints)
	r.parts, r.tablesByConstraint, r.tablesByDatabase = sync.OnceValue(r.placeParts), sync.OnceValue(r.indexConstraints), sync.OnceValue(r.groupTables)
	return r
}
