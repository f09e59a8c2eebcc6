package bind

import (
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Statement is a command that is ready to run.
type Statement interface{ statement() }

// Query returns rows.
type Query struct {
	Plan    plan.Node
	Columns []Column
	// Tag is "SELECT", "SHOW" or "EXPLAIN".
	Tag string
}

// Load says how the rows of an INSERT or a COPY become the table's. They have
// Table.Visible() or all of Table.Columns, in declared types. The loader tests them against the constraints.
type Load struct {
	// Generate lists the positions of the columns whose NULLs take their counter's next values.
	Generate []int
	// MustBeNew makes a key that is already there an error.
	MustBeNew bool
	// Given is set for a partial update. It says of each of Table.Columns whether
	// the rows supply it. The others hold their defaults, which only new keys take.
	Given []bool
	// Flexible lets each row give any of the others too. The rows then end with catalog.AbsentColumn, which Row reads after the Fields.
	Flexible bool
	// SignRefusal, unless nil, is the error for such a row with the delete sign.
	SignRefusal error
	Checks      Checks
}

// Insert loads the rows of a plan.
type Insert struct {
	Table *catalog.Table
	// Plan yields the rows, with defaults filled in. After their columns come the answers to the subqueries of
	// OnConflict and Returning, which read them as further columns of the proposed row and the loaded one.
	Plan plan.Node
	Load
	// OnConflict and Returning may be nil. Returning reads the rows that are loaded.
	OnConflict *OnConflict
	Returning  *Returning
}

// OnConflict says what becomes of a proposed row whose key is already there. Its
// expressions read all of Table.Columns of the stored row, and then the proposed row.
type OnConflict struct {
	// Row is what to load in place of the proposed row, or nil for DO NOTHING.
	Row []expr.Expr
	// Where, unless nil, picks the rows to update.
	Where expr.Expr
	// Lowers, unless nil, holds for a row whose sequence would fall.
	Lowers expr.Expr
	// Replaces says that the outcome is always the proposed row, whatever is stored.
	Replaces bool
}

// Returning is the result of a statement that changes rows.
type Returning struct {
	Columns []Column
	Exprs   []expr.Expr
}

// CopyFrom loads rows that the client sends, or those of the server's File if that is set.
type CopyFrom struct {
	Table *catalog.Table
	File  string
	// Fields are the columns that each line holds, in order.
	Fields  []catalog.Column
	Options format.Options
	// Defaults has nil for a field, or what replaces it in the rows that lack it. That reads the field, and whether it is absent.
	Defaults []expr.Expr
	// Row computes the rows to load from a batch of Fields, of which Where, unless nil, picks some.
	Row   []expr.Expr
	Where expr.Expr
	// MaxFilterRatio is the share of the rows that may be bad, if the Options are Tolerant.
	MaxFilterRatio float64
	Load
	// Label and Advance may be nil.
	Label   *Label
	Advance *catalog.Advance
}

// MaxClaimedKeys is the most keys that a statement claims one by one. Past it, one claim on the table is cheaper.
const MaxClaimedKeys = 1024

// Modify is an UPDATE, a DELETE or a MERGE.
type Modify struct {
	// Tag is "UPDATE", "DELETE" or "MERGE".
	Tag   string
	Table *catalog.Table
	// Find yields the key columns, in the order of Table.Key, of at most
	// MaxClaimedKeys+1 rows to claim. It is nil if the whole table must be claimed.
	Find plan.Node
	// Plan yields a row for each that changes. The expressions below read its columns.
	Plan plan.Node
	// ByKey, unless nil, stands in for Find and Plan.
	ByKey *ByKey
	// Key is the changed row's key, if there is a Find.
	Key []expr.Expr
	// Row, unless nil, is a row to load, and RowID says where the row to mark is stored.
	Row, RowID []expr.Expr
	// Loads and Marks, unless nil, pick the rows that have a Row and a RowID.
	Loads, Marks expr.Expr
	// Repeats, unless nil, holds for a change to a stored row that has had one already.
	Repeats expr.Expr
	// Lowers, unless nil, holds for a row whose sequence would fall.
	Lowers expr.Expr
	// Predicate, unless nil, is all that a DELETE stores.
	Predicate *filter.Predicate
	// MarksReplaced says that it loads the key of each row that it marks.
	MarksReplaced bool
	// MustBeNew makes it an error to load a key that an unmarked row has.
	MustBeNew bool
	Checks    Checks
	Returning *Returning
}

// Fill creates a table together with its rows.
type Fill struct {
	Create catalog.CreateTable
	// Plan yields the table's declared columns.
	Plan    plan.Node
	Notices []sqlerr.Notice
}

// Compact merges a table's rowsets now, or gives them the structures that they lack.
type Compact struct {
	Tag   string
	Table *catalog.Table
	// Kind is "CUMULATIVE", "BASE", "FULL" or "INDEX".
	Kind string
}

// CopyTo sends a query's rows to the client, or to the server's File if that is set.
type CopyTo struct {
	File    string
	Query   *Query
	Options format.Options
}

// Define changes the catalog. It has no Edits if IF EXISTS has already excused them all.
type Define struct {
	Tag     string
	Edits   []catalog.Edit
	Notices []sqlerr.Notice
	// Excludes are the tables whose writers it waits for, and keeps out until its transaction ends.
	Excludes []*catalog.Table
	// Enters, unless nil, is a table whose partitions it changes. It keeps writers out only of Empties, which are among those.
	Enters  *catalog.Table
	Empties []catalog.Partition
	// Proofs run once those are out.
	Proofs []Proof
	// Online, unless nil, are the Edits for a statement that is its whole transaction. It then need keep no writer out of its one table.
	Online []catalog.Edit
	// Probes, unless nil, is a new resource that must first be seen to work.
	Probes *catalog.Resource
	// Advance, unless nil, moves a position in the transaction's commit, in place of an earlier statement's.
	Advance *catalog.Advance
}

// Proof is a plan that must yield no row. Err is the error if it does.
type Proof struct {
	Plan plan.Node
	Err  error
	// Blame, unless nil, returns Err with what the first of some rows adds to it.
	Blame func(*vector.Batch) error
}

// Analyze runs a statement, and returns what its plan did in place of its rows.
type Analyze struct {
	// Statement is a *Query, a *Lookup, an *Insert, an *Overwrite or a *Modify.
	Statement Statement
	Columns   []Column
	// Report returns the rows, given the profile of all that ran and how long the statement took.
	Report func(profile plan.Profile, elapsed time.Duration) *vector.Batch
}

// Set replaces the connection's settings.
type Set struct {
	Tag      string
	Settings *settings.Settings
	// Local says that the change lasts only as long as the transaction.
	Local bool
	// ForgetsSequences leaves currval and lastval undefined.
	ForgetsSequences bool
}

func (*Query) statement()    {}
func (*Insert) statement()   {}
func (*CopyFrom) statement() {}
func (*Modify) statement()   {}
func (*Fill) statement()     {}
func (*Compact) statement()  {}
func (*CopyTo) statement()   {}
func (*Define) statement()   {}
func (*Analyze) statement()  {}
func (*Set) statement()      {}
