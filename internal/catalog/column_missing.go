package catalog

import (
	"bytes"
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

// Constant is a value other than NULL, in a form that JSON keeps whole.
type Constant struct {
	Int       types.Int128 `json:",omitzero"`
	FloatBits uint64       `json:",omitzero"`
	Bytes     []byte       `json:",omitempty"`
	Scale     uint8        `json:",omitzero"`
}

// ConstantOf returns nil for NULL.
func ConstantOf(v types.Value) *Constant {
	if v.Null {
		return nil
	}
	// No bytes are nil, as they are once stored, so that a column equals its copy on another node.
	return &Constant{v.Int, math.Float64bits(v.Float), append([]byte(nil), v.Text...), v.Scale}
}

// Value returns NULL for nil.
func (c *Constant) Value() types.Value {
	if c == nil {
		return types.Null
	}
	return types.Value{Int: c.Int, Float: math.Float64frombits(c.FloatBits), Text: string(c.Bytes), Scale: c.Scale}
}

func (c *Constant) equals(other *Constant) bool {
	return c == other || c != nil && other != nil &&
		c.Int == other.Int && c.FloatBits == other.FloatBits && c.Scale == other.Scale && bytes.Equal(c.Bytes, other.Bytes)
}

// Widens reports whether every value of a type, as it is stored, is the same value of another.
func Widens(from, to types.Type) bool {
	isText := func(t types.Type) bool { return t.Kind == types.Text || t.Kind == types.Varchar }
	switch {
	case from == to:
		return true
	case from.IsInteger() && to.IsInteger():
		return from.Kind <= to.Kind
	case isText(from) && isText(to):
		return to.Length == 0 || from.Length != 0 && from.Length <= to.Length
	case from.Kind != to.Kind:
		return false
	case from.Kind == types.Array:
		return isText(from.Element()) && Widens(from.Element(), to.Element())
	default:
		return from.Scale == to.Scale && from.Length == to.Length && from.Precision < to.Precision
	}
}

// IsVersionOf reports whether two definitions are of one column, whose type may have widened between them.
// The id alone does not tell: a transaction that has yet to commit may have given it to another.
func (c *Column) IsVersionOf(other *Column) bool {
	return c.ID == other.ID && c.Missing.equals(other.Missing) && (Widens(c.Type, other.Type) || Widens(other.Type, c.Type))
}

// Find is Position for a column that is likely to be at a given one.
func (t *Table) Find(id ColumnID, likely int) int {
	if likely < len(t.Columns) && t.Columns[likely].ID == id {
		return likely
	}
	return t.Position(id)
}

// HasLayoutOf reports whether rows of two versions of a table are alike, position by position.
func (t *Table) HasLayoutOf(other *Table) bool {
	return t == other || slices.EqualFunc(t.Columns, other.Columns, func(a, b Column) bool {
		return a.ID == b.ID && a.Type == b.Type && a.Missing.equals(b.Missing)
	})
}

// Covering returns a definition for storage whose rows can hold those of the table and the given columns too.
// The table's columns keep their positions, and the others follow even its hidden ones. It is t if that will do.
func (t *Table) Covering(columns []Column) *Table {
	covering := t
	own := func() {
		if covering == t {
			covering = new(*t)
			covering.Columns = slices.Clone(t.Columns)
		}
	}
	for i := range columns {
		switch c, at := &columns[i], covering.Find(columns[i].ID, i); {
		case at < 0:
			own()
			covering.Columns = append(covering.Columns, *c)
		case c.Type != covering.Columns[at].Type && Widens(covering.Columns[at].Type, c.Type):
			own()
			covering.Columns[at].Type = c.Type
		}
	}
	return covering
}

// Before returns the table without the columns that were added after a version.
func (t *Table) Before(version uint32) *Table {
	if t.Version <= version {
		return t
	}
	earlier := *t
	earlier.setColumns(slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return c.Since > version }))
	return &earlier
}

// setColumns gives the table other columns, among which are those of its key and its hash.
func (t *Table) setColumns(columns []Column) {
	old := t.Columns
	t.Columns, t.Key, t.HashedOn = columns, slices.Clone(t.Key), slices.Clone(t.HashedOn)
	for _, positions := range [][]int{t.Key, t.HashedOn} {
		for i, position := range positions {
			positions[i] = t.Position(old[position].ID)
		}
	}
}
