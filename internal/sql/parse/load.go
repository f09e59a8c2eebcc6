package parse

import (
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
)

// Load takes rows as Doris's Stream Load and Routine Load do. It has no spelling in SQL.
type Load struct {
	Pos
	Table  Name
	Format format.Options
	// Columns name the input's fields in order, and compute further columns. Without them, the fields are the table's columns and then Hidden.
	Columns []LoadColumn
	Hidden  []Ident
	// Preceding tests the fields as they are read, and Where the finished row. Either may be nil.
	Preceding, Where Expr
	Merge            MergeType
	// Delete picks the rows that delete their keys, under MergeOrDelete.
	Delete Expr
	// Sequence, unless empty, names the field or the column that gives the sequence.
	Sequence   Ident
	Update     UpdateMode
	Partitions *PartitionChoice
	// MaxFilterRatio is the share of the rows that may be bad.
	MaxFilterRatio float64
	// Label is empty for a load that may commit again.
	Label     string
	Precommit bool
	// Lifetime, unless 0, is how long a precommit waits for its commit.
	Lifetime time.Duration
	// Advance, unless nil, moves a job's position in the commit of the rows, even if there are none.
	Advance *catalog.Advance

	// namesMode is set once unique_key_update_mode has overridden partial_columns.
	namesMode bool
	// mentions counts, by option and then by name in lower case, what the expressions read.
	mentions map[string]map[string]int
}

func (*Load) statement() {}

// LoadColumn is a field of the input or, with a Value, a column that is computed.
type LoadColumn struct {
	Name  Ident
	Value Expr
	// ReadsItself says that Value reads the field of the column's own name.
	ReadsItself bool
}

// MergeType is what a load's rows do to their keys.
type MergeType uint8

const (
	Append MergeType = iota
	DeleteAll
	MergeOrDelete
)

// UpdateMode is what becomes of the columns of a stored row that a load does not give.
type UpdateMode uint8

const (
	// Upsert gives them their defaults.
	Upsert UpdateMode = iota
	// UpdateFixed keeps those that the load does not name.
	UpdateFixed
	// UpdateFlexible keeps those that each row lacks.
	UpdateFlexible
)

// NewLoad returns a load with Doris's defaults.
func NewLoad(table Name) *Load {
	return &Load{Table: table, Format: format.Defaults(format.Delimited)}
}
