package catalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/search"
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

// Structures returns those that the table's new segments store about a column.
func (t *Table) Structures(column ColumnID) (structures []Structure) {
	of := func(list []Structure) {
		for _, s := range list {
			if s.Column == column {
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
