package catalog

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// Model is what a table does with rows of equal key.
type Model string

const (
	Duplicate Model = "duplicate" // keeps them all
	Aggregate Model = "aggregate" // combines them, column by column
	Unique    Model = "unique"    // keeps the last
)

// Aggregation is how a value column of an Aggregate table combines rows.
type Aggregation string

const (
	Sum              Aggregation = "SUM"
	Min              Aggregation = "MIN"
	Max              Aggregation = "MAX"
	Replace          Aggregation = "REPLACE"
	ReplaceIfNotNull Aggregation = "REPLACE_IF_NOT_NULL"
	BitmapUnion      Aggregation = "BITMAP_UNION"
	HLLUnion         Aggregation = "HLL_UNION"
	Generic          Aggregation = "GENERIC"
)

// United returns the kind of sketch whose union the aggregation is, or else Unknown.
func (a Aggregation) United() types.Kind {
	switch a {
	case BitmapUnion:
		return types.Bitmap
	case HLLUnion:
		return types.HLL
	case Generic:
		return types.AggState
	default:
		return types.Unknown
	}
}

// Compression names the codec of a table's pages.
type Compression string

const (
	LZ4          Compression = "lz4"
	Zstd         Compression = "zstd"
	Snappy       Compression = "snappy"
	Zlib         Compression = "zlib"
	Uncompressed Compression = "no_compression"
)

// ColumnID names a column within its table for good, whatever its name or position.
type ColumnID uint32

// The hidden columns of a Unique table have fixed ids. Declared columns follow. The delete
// sign is stored as 1 or NULL, and a row with the sign has the time of its deletion, in UTC.
const (
	DeleteSignID ColumnID = iota + 1
	SequenceID
	DeletedAtID
	absentID
	firstDeclaredID ColumnID = 16
)

// DeclaredID returns the id that CreateTable gives the column at a position.
func DeclaredID(position int) ColumnID { return firstDeclaredID + ColumnID(position) }

// HiddenColumns returns the columns that follow a Unique table's declared ones.
func HiddenColumns() []Column {
	return []Column{
		{ID: DeleteSignID, Name: "__doris_delete_sign__", Type: types.Of(types.TinyInt)},
		{ID: SequenceID, Name: "__doris_sequence_col__", Type: types.Of(types.LargeInt)},
		{ID: DeletedAtID, Name: "__doris_deleted_at__", Type: types.Of(types.Timestamp)},
	}
}

// Column is one column of a table.
type Column struct {
	ID          ColumnID
	Name        string
	Type        types.Type
	NotNull     bool        `json:",omitzero"`
	Aggregation Aggregation `json:",omitzero"`
	// NotNullName is set if that constraint was given a name.
	NotNullName string `json:",omitzero"`
	// Proved is the table's, as of when that constraint was added with no claim.
	Proved uint32 `json:",omitzero"`
	// Default is an expression, or zero for NULL. A column with a Counter has none.
	Default Text   `json:",omitzero"`
	Comment string `json:",omitzero"`
	// Counter is set if the column generates its values.
	Counter *Counter `json:",omitzero"`
	// Since is the Version that added the column, or 0. Rows from before that read as Missing, which is nil for NULL.
	Since   uint32    `json:",omitzero"`
	Missing *Constant `json:",omitzero"`
	// Variant has segments store the frequent paths of a jsonb column as columns of their own.
	Variant bool `json:",omitzero"`
	// Path is set only in a scan's copy of a table. Such a column reads, from the JSON column whose ID
	// it has, what these keys lead to: as -> gives it if its Type is jsonb, as ->> does if that is text, and as ? tests the last if boolean.
	Path []string `json:"-"`
	// Cast, unless zero, has a path column hold the cast's results, with NULL where it fails; or if its Type is jsonb, only the values for which it fails.
	Cast types.JSONCast `json:"-"`
}

// TypesOf returns the type of each column.
func TypesOf(columns []Column) []types.Type {
	all := make([]types.Type, len(columns))
	for i := range columns {
		all[i] = columns[i].Type
	}
	return all
}

// Hidden reports whether the column is the engine's own.
func (c *Column) Hidden() bool { return c.ID != 0 && c.ID < firstDeclaredID }

// IsCombined reports whether the column's value may come from several writes, of which each sees only its own.
func (c *Column) IsCombined() bool { return c.Aggregation != "" && c.Aggregation != Replace }

// StoredType returns the type in which the column is stored. A SUM is wider
// than declared, so that it overflows for the query that reads it and never for a merge.
func (c *Column) StoredType() types.Type {
	switch {
	case c.Aggregation != Sum:
		return c.Type
	case c.Type.IsInteger():
		return types.Of(types.LargeInt)
	case c.Type.Kind == types.Decimal:
		return types.DecimalOf(types.MaxDigits, int(c.Type.Scale))
	case c.Type.Kind == types.Real:
		return types.Of(types.Double)
	default:
		return c.Type
	}
}

// Table is the definition of a table. Once in a catalog, it never changes.
type Table struct {
	ID      ID
	Schema  ID
	Name    string
	Comment string `json:",omitzero"`
	// Version counts the changes to Columns. Each rowset names the one it was written under.
	Version uint32
	// Columns are in declared order, with the hidden ones last.
	Columns []Column
	// withoutPaths is set in a table from WithPaths.
	withoutPaths *Table
	// Dropped are what it takes to read the columns that are gone. Their ids are never used again.
	Dropped []Column `json:",omitzero"`

	Model Model
	// Key lists the positions of the columns that rows are sorted by. A Duplicate table may have none.
	Key []int `json:",omitzero"`
	// MergeOnWrite makes a Unique table mark replaced rows as it writes, so that reads need not merge.
	MergeOnWrite bool `json:",omitzero"`
	// PrimaryKey names the constraint, if a write must not replace a row unless it says so.
	PrimaryKey string     `json:",omitzero"`
	KeyObjects KeyObjects `json:",omitzero"`
	Checks     []Check    `json:",omitzero"`
	// Tightened counts the CHECK and NOT NULL constraints that have been added. Rows that were tested against fewer must not commit.
	Tightened uint32 `json:",omitzero"`
	// Proved counts apart the NOT NULL constraints that were added with no claim. Tablets test the rows that were written without them.
	Proved uint32 `json:",omitzero"`
	// Sequence is the column whose greater value wins between a Unique table's rows of equal key:
	// a declared one, SequenceID, or 0 for none. NULL ranks lowest, and ties go to the later write.
	Sequence ColumnID `json:",omitzero"`

	// HashedOn lists the positions of the columns that pick a row's bucket. With none, any bucket will do.
	HashedOn []int `json:",omitzero"`
	// Partitioning is nil for a table of one partition, which is named after it.
	Partitioning *Partitioning `json:",omitzero"`
	// Partitions ascend by their keys. With Partitioning there may be none.
	Partitions      []Partition
	partitionLookup *partitionLookup `pack:"-"`
	// whole is set in a table from Only, and finds the partitions of the one that it is from.
	whole *partitionLookup
	// Temporary are partitions that only a statement which names them reads or writes. They too ascend.
	Temporary []Partition `json:",omitzero"`
	// Rotation may be nil.
	Rotation *Rotation `json:",omitzero"`
	// Plane is that of the base's tablets.
	Plane   Plane   `json:",omitzero"`
	Indexes []Index `json:",omitzero"`
	// Filters are the structures of bloom_filter_columns, which belong to no index.
	Filters []Structure `json:",omitzero"`
	// Indexed counts the statements that have added a Structure. A segment that was written under a lower count may lack one.
	Indexed uint32 `json:",omitzero"`
	// RowStore has segments keep each row's values together too, in pages of about RowPageBytes unless that is 0.
	RowStore     bool `json:",omitzero"`
	RowPageBytes int  `json:",omitzero"`

	// Rollups ascend by plane. LastPlane is the greatest that the table has given out.
	Rollups     []Rollup    `json:",omitzero"`
	LastPlane   Plane       `json:",omitzero"`
	indexTables indexTables `pack:"-"`
	// Base and Rollup are set in a table that Index has derived, which no catalog stores.
	Base   ID      `json:"-"`
	Rollup *Rollup `json:"-"`
	// HasParts is set in such a table if it groups. A group may lie in several tablets, so every reader combines its rows.
	HasParts bool `json:"-"`

	// View is set if the table is an asynchronous view.
	View *Materialized `json:",omitzero"`

	Compression           Compression
	PageBytes             int
	DisableAutoCompaction bool `json:",omitzero"`
	Compaction            Compaction
	// DeleteSignSeconds is how long a delete sign outlives base compaction, in a table with a sequence.
	DeleteSignSeconds int64 `json:",omitzero"`
	// StoragePolicy, unless empty, names that of the partitions which have none of their own.
	StoragePolicy string `json:",omitzero"`
}

// Compaction is a table's choice of how its rowsets are merged.
type Compaction struct {
	// ColumnsPerGroup is how many value columns a merge holds at once.
	ColumnsPerGroup int
	// TimeSeries picks that policy in place of the size-based one. The other fields are its thresholds.
	TimeSeries   bool `json:",omitzero"`
	GoalBytes    int64
	Files        int
	Seconds      int64
	EmptyRowsets int
	Levels       int
}

// Position returns where a column is in Columns, or -1.
func (t *Table) Position(id ColumnID) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.ID == id })
}

func (t *Table) positions(ids []ColumnID) (positions []int) {
	for _, id := range ids {
		positions = append(positions, t.Position(id))
	}
	return positions
}

// rowIDColumns follow a table's own. They are stored nowhere: a scan that does not merge computes them.
var rowIDColumns = []Column{
	{Name: "__tablet__", Type: types.Of(types.BigInt), NotNull: true},
	{Name: "__segment_writer__", Type: types.Of(types.BigInt), NotNull: true},
	// The segment's counter in the high 32 bits, and the row's number in the low.
	{Name: "__segment_row__", Type: types.Of(types.BigInt), NotNull: true},
}

// RowID returns the positions of the three columns that together say where a row is stored.
func (t *Table) RowID() []int { return []int{len(t.Columns), len(t.Columns) + 1, len(t.Columns) + 2} }

// Column returns the column at a position, which may be one of RowID.
func (t *Table) Column(position int) *Column {
	if position >= len(t.Columns) {
		return &rowIDColumns[position-len(t.Columns)]
	}
	return &t.Columns[position]
}

// NullError refuses a NULL in the NOT NULL column at a position.
func (t *Table) NullError(position int) *sqlerr.Error {
	return sqlerr.NullIn(t.Name, t.Columns[position].Name)
}

// Visible returns the declared columns.
func (t *Table) Visible() []Column {
	if first := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Hidden() }); first >= 0 {
		return t.Columns[:first]
	}
	return t.Columns
}

// MergesOnRead reports whether a read must combine rows of equal key.
func (t *Table) MergesOnRead() bool { return t.Model != Duplicate && !t.MergeOnWrite }

// StoredTypes returns the stored type of every column.
func (t *Table) StoredTypes() []types.Type {
	stored := make([]types.Type, len(t.Columns))
	for i := range t.Columns {
		stored[i] = t.Columns[i].StoredType()
	}
	return stored
}

// FindColumn returns the position of the column of a name or, failing that, of the name in another letter case. It is -1 if there is none.
func FindColumn(columns []Column, name string) int {
	if i := slices.IndexFunc(columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}
