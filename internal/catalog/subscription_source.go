package catalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

// SourceTable is a table of PostgreSQL, as its publications show it. The stream tells of no DDL, so
// it has enough of the source's catalog to tell, by comparing two of them, whether rows have changed unseen.
type SourceTable struct {
	OID          uint32
	Schema, Name string
	// Columns are the published ones, in order.
	Columns []SourceColumn
	// LastNumber is the greatest that any of its columns has had, published or not.
	LastNumber int16
	// Identity names the columns by which an update or a delete gives its row, in the order of Columns. It has all of them under REPLICA IDENTITY FULL.
	Identity []string `json:",omitzero"`
	// Key, unless nil, names published columns that are unique at every instant, in the order of their index. If there is an Identity, it has them all.
	Key []string `json:",omitzero"`
	// Terms differ once the table has left a publication and come back, or the publication itself has been altered.
	Terms string
	// HasAllChanges says that inserts, updates, deletes and truncations are all published.
	HasAllChanges bool `json:",omitzero"`
	// ViaRoot says that changes come under OID, and not under those of its partitions.
	ViaRoot bool `json:",omitzero"`
	// Parts hold the rows: its leaf partitions, or else the table itself. They ascend by OID.
	Parts []SourcePart `json:",omitzero"`
}

// SourceColumn is a column of a SourceTable.
type SourceColumn struct {
	Name string
	// Number is its attnum, which a rename keeps.
	Number int16
	// TypeOID and Modifier are as the stream gives them.
	TypeOID  uint32
	Modifier int32
	// Type is the one that holds its values here.
	Type types.Type
	// Version is the transaction that last changed its definition.
	Version uint32
	// Labels are those of its enum, or of its elements', oldest first.
	Labels []string `json:",omitzero"`
}

// SourcePart is a relation that holds rows of a SourceTable.
type SourcePart struct {
	OID          uint32
	Schema, Name string
	// File is its relfilenode, which a rewrite or a truncation changes.
	File uint32
	// Toast is the OID of the table of its large values, or 0. A rewrite by ALTER TABLE changes it, and one by VACUUM FULL or a truncation does not.
	Toast uint32 `json:",omitzero"`
	// Attached differs once it, or a partition above it, has been detached and attached again.
	Attached uint32 `json:",omitzero"`
	// Filter, unless empty, is the condition that its published rows meet.
	Filter string `json:",omitzero"`
	// Bounds is nil unless one column tells its rows from those of the table's other partitions.
	Bounds *Bounds `json:",omitzero"`
}

// Bounds are the values of a column that a partition holds, as text.
type Bounds struct {
	Column string
	// In is a list. Without one, the values are those from From and below To, each of which is empty for no limit.
	In       []string `json:",omitzero"`
	From, To string   `json:",omitzero"`
}

// FitsIn reports whether a type keeps every value of the column as it is, or else refuses it.
func (c *SourceColumn) FitsIn(t types.Type) bool {
	isExact := c.Type.IsInteger() || c.Type.Kind == types.Decimal
	return Widens(c.Type, t) || t.Kind == types.Text || t.Kind == types.Varchar && t.Length == 0 || isExact && t.Kind == types.Numeric
}

// Column returns the column of that name, or nil.
func (t *SourceTable) Column(name string) *SourceColumn {
	if at := slices.IndexFunc(t.Columns, func(c SourceColumn) bool { return c.Name == name }); at >= 0 {
		return &t.Columns[at]
	}
	return nil
}

// Part returns the part that has an OID, or nil.
func (t *SourceTable) Part(oid uint32) *SourcePart {
	if at, has := slices.BinarySearchFunc(t.Parts, oid, func(p SourcePart, oid uint32) int { return int(p.OID) - int(oid) }); has {
		return &t.Parts[at]
	}
	return nil
}

func (t *SourceTable) String() string { return t.Schema + "." + t.Name }
