// Package bind resolves the names of a parsed statement against a catalog,
// checks its types, and yields plans and catalog edits. It runs nothing.
package bind

import (
	"fmt"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sql/sequence"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/stats"
	"github.com/troupe-db/troupe/internal/types"
)

// Env is all that the meaning of a statement depends on.
type Env struct {
	Catalog  *catalog.Catalog
	Settings *settings.Settings
	// Since is set if the statement reads a snapshot from before it began.
	Since Changed
	// Connection owns the temporary tables and views that the statement sees.
	Connection catalog.Connection
	// Activity is nil outside a connection.
	Activity activity.Connection
	// Now is when the transaction began.
	Now, StatementBegan time.Time
	// Host gives functions such as random() their values. Only they need it.
	Host Host
	// Sequences is the connection's use of them.
	Sequences *sequence.Client
	// History is needed only for asynchronous views.
	History History
	// Statistics describes a table to the optimizer, or returns nil.
	Statistics func(*catalog.Table) *stats.Table
	// Sizes, unless nil, is told the tables whose sizes the statement shows.
	Sizes *stats.Sizes
	// StoredBytes returns the room that some partitions take. Only sys.recycle_bin needs it.
	StoredBytes func([]catalog.Partition) int64
	// IsLarge and Spread are those of optimize.Options and plan.ExplainOptions. Both are nil on one node.
	IsLarge func(*catalog.Table) bool
	Spread  func(plan.Node) plan.Node
	// Tiers is nil on a node whose store is in S3.
	Tiers Tiers
	// Postpone, unless nil, is offered the steps that finish the statement's plans. It takes them
	// once Statistics has lacked an answer, to run them in order when that has been got.
	Postpone func(step func() error) (taken bool)
	// Stopped, unless nil, reports that the statement has ended, so that planning it can.
	Stopped func() bool
	// Scans keeps a query from becoming a Lookup.
	Scans bool
	// Notify, unless nil, takes what the client is told of the statement's hints.
	Notify func(sqlerr.Notice)
}

// Host is the time and randomness of the world outside. Any thread may use it.
type Host interface {
	Now() time.Time
	Random() uint64
	// Sleep returns at once. It moves Now ahead, and holds the statement's results back until that time has come.
	Sleep(time.Duration)
}

// Description is what a client learns of a statement before it runs.
type Description struct {
	Params []types.Type
	// Columns is nil if the statement returns no rows, as with COPY.
	Columns []Column
}

// binder binds one statement.
type binder struct {
	env    Env
	build  expr.Builder
	params parameters
	// reuse is set if the statement is bound for any arguments.
	reuse *reuseState

	columns logical.Columns
	// origins has one for each of columns.
	origins []origin
	// uses logs the columns that the text has named, and positions says where. A construct finds what
	// it contains by looking back to a mark. A finished query leaves only the columns from around it.
	uses      []*expr.Column
	positions map[*expr.Column]int
	// volatiles grows with each volatile expression.
	volatiles int
	// searches says that a MATCH has been bound.
	searches bool

	subqueries  map[logical.ID]*subqueryInfo
	nestedNames map[*parse.Nested]string
	// refusesSubqueries, unless empty, names a clause that is evaluated outside any plan.
	refusesSubqueries string

	// mergeAction is the value of merge_action(), once a MERGE has come to its RETURNING.
	mergeAction expr.Expr

	// mapping has the names of an expression of a load.
	mapping *mapping

	locks   lockState
	hints   hintState
	rollups rollupState
	// onlyExplains keeps VALUES from being computed at once, which could move a sequence.
	onlyExplains bool

	naming naming
	shapes shapes
	views  viewState
	// noting is set while a text for the catalog is being bound, and stored while one from it is.
	noting, stored *catalog.Text
	access         accessState

	// recursiveClauses counts the WITH RECURSIVE clauses under way. bindingDepth is
	// the depth of all WITH queries and views under way, and deepestRead that of those which the innermost has read.
	recursiveClauses, bindingDepth, deepestRead int
}

// Describe infers the types of the parameters that are Unknown or beyond those declared, and of the result.
func Describe(s parse.Statement, env Env, declared []types.Type) (Description, error) {
	b := &binder{env: env, build: env.builder(), params: inferring(declared)}
	columns, err := b.describe(s)
	if err != nil {
		return Description{}, err
	}
	params, err := b.params.inferred()
	return Description{Params: params, Columns: columns}, err
}

// describe leaves commands that have neither parameters nor a result unchecked,
// since a client may prepare one before what it names exists.
func (b *binder) describe(s parse.Statement) ([]Column, error) {
	switch s := s.(type) {
	case *parse.Insert:
		bound, err := b.bindInsert(s)
		if err != nil {
			return nil, err
		}
		return bound.Returning.columns(), nil
	case *parse.Update, *parse.Delete, *parse.Merge:
		bound, err := b.bind(s)
		if err != nil {
			return nil, err
		}
		return bound.(*Modify).Returning.columns(), nil
	case *parse.CreateTable:
		if s.Query == nil {
			return nil, nil
		}
		_, err := b.bindQuery(s.Query)
		return nil, err
	case *parse.Execute:
		return b.describeExecute(s)
	case *parse.Backup:
		return BackupColumns(), nil
	case *parse.CheckTable:
		return problemColumns(s), nil
	case *parse.Declare:
		_, err := b.describe(s.Query)
		return nil, err
	case *parse.Explain:
		e, err := explainOptions(s.Options)
		if err == nil {
			_, err = b.describe(s.Statement)
		}
		return e.newListing().columns, err
	case *parse.Select, *parse.Show, *parse.ShowCreateTable, *parse.ShowCreateMaterializedView, *parse.ShowTables, *parse.ShowStorage, *parse.ShowDynamicPartitions,
		*parse.ShowDatabases, *parse.ShowIndexes, *parse.Describe, *parse.ShowBin, *parse.ShowBuilds, *parse.ShowBuildIndex, *parse.ShowRoutineLoad, *parse.ShowNodes,
		*parse.ShowResources, *parse.ShowStoragePolicy:
		bound, err := b.bind(s)
		if err != nil {
			return nil, err
		}
		// SELECT with an empty list still returns rows.
		return append([]Column{}, bound.(*Query).Columns...), nil
	default:
		return nil, nil
	}
}

// Bind readies a statement to run. The parameters are constants of the described types.
func Bind(s parse.Statement, env Env, params []expr.Const) (Statement, error) {
	b := &binder{env: env, build: env.builder(), params: given(params)}
	if len(env.Catalog.AsyncViews()) > 0 {
		b.views.scans = map[catalog.ID]int{}
	}
	b.locks.outermost, _ = s.(*parse.Select)
	bound, err := b.bind(s)
	if err == nil {
		err = b.authorize(bound)
	}
	if build, isBuild := bound.(*Build); isBuild && err == nil {
		err = b.finishBuild(build)
	}
	if err == nil && b.hints.Demands != nil {
		err = b.whenInformed(b.checkDemands)
	}
	if err != nil {
		return nil, err
	}
	return b.withLocks(bound)
}

func (b *binder) bind(s parse.Statement) (Statement, error) {
	if err := b.takeHints(s); err != nil {
		return nil, err
	}
	switch s := s.(type) {
	case *parse.Select:
		return b.bindSelect(s)
	case *parse.Insert:
		if s.Overwrite {
			return b.bindOverwrite(s)
		}
		return b.bindInsert(s)
	case *parse.Update:
		return b.bindUpdate(s)
	case *parse.Delete:
		return b.bindDelete(s)
	case *parse.Merge:
		return b.bindMerge(s)
	case *parse.LockTables:
		return b.bindLockTables(s)
	case *parse.Load:
		return b.bindLoad(s)
	case *parse.AlterSubscription:
		return b.bindAlterSubscription(s)
	case *parse.Amend:
		return b.bindAmend(s)
	case *parse.Remove:
		return b.bindRemove(s)
	case *parse.Find:
		return b.bindFind(s)
	case *parse.Settle:
		return b.bindSettle(s)
	case *parse.Copy:
		return b.bindCopy(s)
	case *parse.Explain:
		return b.bindExplain(s)
	case *parse.CreateDatabase:
		return b.bindCreateDatabase(s)
	case *parse.CreateSchema:
		return b.bindCreateSchema(s)
	case *parse.CreateTable:
		return b.bindCreateTable(s)
	case *parse.CreateView:
		return b.bindCreateView(s)
	case *parse.CreateMaterializedView:
		return b.bindCreateMaterializedView(s)
	case *parse.DropMaterializedViews:
		return b.bindDropMaterializedViews(s)
	case *parse.ShowCreateMaterializedView:
		return b.bindShowCreateMaterializedView(s)
	case *parse.Refresh:
		return b.bindRefresh(s)
	case *parse.AlterMaterializedView:
		return b.bindAlterMaterializedView(s)
	case *parse.CreateIndex:
		return b.bindCreateIndex(s)
	case *parse.DropIndex:
		return b.bindDropIndex(s)
	case *parse.ShowIndexes:
		return b.bindShowIndexes(s)
	case *parse.AlterTable:
		return b.bindAlterTable(s)
	case *parse.Rename:
		return b.bindRename(s)
	case *parse.RenameRollup:
		return b.bindRenameRollup(s)
	case *parse.SetSchema:
		return b.bindSetSchema(s)
	case *parse.Comment:
		return b.bindComment(s)
	case *parse.CreateSequence:
		return b.bindCreateSequence(s)
	case *parse.AlterSequence:
		return b.bindAlterSequence(s)
	case *parse.Truncate:
		return b.bindTruncate(s)
	case *parse.Maintain:
		return b.bindMaintain(s)
	case *parse.CheckTable:
		return b.bindCheckTable(s)
	case *parse.Compact:
		return b.bindCompact(s)
	case *parse.Backup:
		return b.bindBackup(s)
	case *parse.DropDatabase:
		return b.bindDropDatabase(s)
	case *parse.DropSchema:
		return b.bindDropSchema(s)
	case *parse.DropRelations:
		return b.bindDropRelations(s)
	case *parse.Recover:
		return b.bindRecover(s)
	case *parse.BuildIndex:
		return b.bindBuildIndex(s)
	case *parse.ShowBuildIndex:
		return b.bindShowBuildIndex(s)
	case *parse.ShowNodes:
		return b.bindShowNodes(s)
	case *parse.Decommission:
		return b.bindDecommission(s)
	case *parse.ShowBuilds:
		return b.bindShowBuilds(s)
	case *parse.CancelBuild:
		return b.bindCancelBuild(s)
	case *parse.ShowBin:
		return b.bindShowBin(s)
	case *parse.FreeBin:
		return b.bindFreeBin(s)
	case *parse.CreateRole:
		return b.bindCreateRole(s)
	case *parse.AlterRole:
		return b.bindAlterRole(s)
	case *parse.DropRoles:
		return b.bindDropRoles(s)
	case *parse.GrantRoles:
		return b.bindGrantRoles(s)
	case *parse.Grant:
		return b.bindGrant(s)
	case *parse.AlterDefaultPrivileges:
		return b.bindAlterDefaultPrivileges(s)
	case *parse.AlterOwner:
		return b.bindAlterOwner(s)
	case *parse.ReassignOwned:
		return b.bindReassignOwned(s)
	case *parse.DropOwned:
		return b.bindDropOwned(s)
	case *parse.CreateRoutineLoad:
		return b.bindCreateRoutineLoad(s)
	case *parse.AlterRoutineLoad:
		return b.bindAlterRoutineLoad(s)
	case *parse.ControlRoutineLoad:
		return b.bindControlRoutineLoad(s)
	case *parse.ShowRoutineLoad:
		return b.bindShowRoutineLoad(s)
	case *parse.DefineStorage:
		return b.bindDefineStorage(s)
	case *parse.ShowResources:
		return b.bindShowResources()
	case *parse.ShowStoragePolicy:
		return b.bindShowStoragePolicy(s)
	case *parse.DiscardTemporary:
		return b.bindDiscardTemporary(), nil
	case *parse.DiscardAll:
		return b.bindDiscardAll()
	case *parse.DiscardSequences:
		return &Set{Tag: "DISCARD SEQUENCES", Settings: b.env.Settings, ForgetsSequences: true}, nil
	case *parse.Forget:
		return &Set{Tag: s.Tag, Settings: b.env.Settings}, nil
	case *parse.Execute:
		return b.bindExecute(s)
	case *parse.Set:
		return b.bindSet(s)
	case *parse.Reset:
		return b.bindReset(s)
	case *parse.Use:
		return b.bindUse(s)
	case *parse.Show:
		return b.bindShow(s)
	case *parse.ShowCreateTable:
		return b.bindShowCreateTable(s)
	case *parse.Describe:
		return b.bindDescribeTable(s)
	case *parse.ShowStorage:
		return b.bindShowStorage(s)
	case *parse.ShowDynamicPartitions:
		return b.bindShowDynamicPartitions(s)
	case *parse.ShowTables:
		return b.bindShowTables(s)
	case *parse.ShowDatabases:
		return b.bindShowDatabases(), nil
	default:
		panic(fmt.Sprintf("bind: unhandled statement %T", s))
	}
}
