package catalog

import "slices"

// WithPaths returns a scan's copy of the table, in which path columns follow the others. It is t if there are none.
func (t *Table) WithPaths(paths ...Column) *Table {
	if len(paths) == 0 {
		return t
	}
	copied := *t
	copied.Columns, copied.withoutPaths = slices.Concat(t.Columns, paths), t.WithoutPaths()
	return &copied
}

// WithoutPaths returns the table of which t is a scan's copy, or else t.
func (t *Table) WithoutPaths() *Table {
	if t.withoutPaths != nil {
		return t.withoutPaths
	}
	return t
}

// Paths returns the path columns of a scan's copy.
func (t *Table) Paths() []Column { return t.Columns[len(t.WithoutPaths().Columns):] }

// IsCast reports whether the column is a path's value after a Cast. A scan that has a condition on it fails where the cast does.
func (c *Column) IsCast() bool { return c.Path != nil && c.Cast.To == c.Type }

// TypeSQL returns the column's type as it is declared.
func (c *Column) TypeSQL() string {
	if c.Variant {
		return "variant"
	}
	return c.Type.String()
}
