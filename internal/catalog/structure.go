package catalog

import (
	"reflect"
	"slices"

	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/types"
)

// StructureKind is a way to find rows without reading them.
type StructureKind string

const (
	Inverted StructureKind = "inverted"
	// Bloom tells which pages lack a value, and NGram which lack a part of a text.
	Bloom StructureKind = "bloom"
	NGram StructureKind = "ngram"
)

// Structure is what each segment stores about one column for an index. A segment describes those that
// it has, and a scan uses any that fits its conditions. So no answer depends on which have been built.
type Structure struct {
	Kind   StructureKind
	Column ColumnID
	// Path, unless nil, has the keys that lead to the one value of a JSON column to index, as ->> gives it. Without it every path is indexed.
	Path []string `json:",omitzero"`

	// Analyzer makes an inverted index's terms of a text. If it is zero the index has values, and serves no MATCH.
	Analyzer  search.Analyzer `json:",omitzero"`
	Positions bool            `json:",omitzero"`
	// MaxTermBytes is the longest term that it keeps. Rows with longer ones are tested when a search could concern them.
	MaxTermBytes int `json:",omitzero"`

	// FalsePositives is the share that a Bloom filter aims at.
	FalsePositives float64 `json:",omitzero"`
	// GramSize and FilterBytes are those of each page's n-gram filter.
	GramSize    int `json:",omitzero"`
	FilterBytes int `json:",omitzero"`
}

// Parses reports whether the structure decides how MATCH cuts its text.
func (s Structure) Parses() bool { return s.Analyzer.Parser != "" }

// Fits reports whether the structure can be built on a column of a type.
func (s Structure) Fits(t types.Type) bool {
	isText := t.IsText() && t.IsPlain()
	switch {
	case s.Kind == Bloom:
		return t.IsPlain() && t.Kind != types.Bool && t.Kind != types.TinyInt && t.Class() != types.Floating
	case s.Kind == NGram:
		return isText
	case t.Kind == types.JSONB || s.Path != nil:
		return t.Kind == types.JSONB
	case s.Parses():
		return isText
	default:
		return t.IsPlain() || t.Kind == types.Array && t.Element().IsPlain()
	}
}

// CanIndex reports whether a stored value of the column at a position is the one that a query sees.
func (t *Table) CanIndex(position int) bool {
	return !t.MergesOnRead() || slices.Contains(t.Key, position)
}

// Stores reports whether one of the table's structures is of use, which a change of its column's type or of the key can alter.
func (t *Table) Stores(s Structure) bool {
	at := t.Position(s.Column)
	return at >= 0 && t.CanIndex(at) && s.Fits(t.Columns[at].Type)
}

// Structures returns those that the table's new segments store about a column.
func (t *Table) Structures(column ColumnID) (structures []Structure) {
	of := func(list []Structure) {
		for _, s := range list {
			if s.Column == column && t.Stores(s) && !s.isAmong(structures) {
				structures = append(structures, s)
			}
		}
	}
	for i := range t.Indexes {
		of(t.Indexes[i].Structures)
	}
	of(t.Filters)
	return slices.Clip(structures)
}

func (s Structure) isAmong(list []Structure) bool {
	return slices.ContainsFunc(list, func(other Structure) bool { return reflect.DeepEqual(s, other) })
}

// SetFilters replaces those of bloom_filter_columns.
type SetFilters struct {
	Table   ID
	Filters []Structure
}

func (edit SetFilters) apply(e *editor) error {
	return e.alterTable(edit.Table, func(table *Table) error {
		adds := false
		for _, s := range edit.Filters {
			if err := table.requireColumns(s.Column); err != nil {
				return err
			}
			adds = adds || !s.isAmong(table.Filters)
		}
		if table.Filters = edit.Filters; adds {
			table.Indexed++
		}
		return nil
	})
}
