package plan

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Serves reports whether a structure on a column can narrow a test of it.
func Serves(s catalog.Structure, column *catalog.Column, leaf *filter.Leaf) bool {
	switch {
	case column.Type.Kind == types.JSONB, s.Path != nil && !slices.Equal(s.Path, column.Path):
		return false
	case column.Path != nil && !column.Type.IsText():
		return column.Type.IsInteger()
	case leaf.Query != nil:
		return s.Analyzer == leaf.Query.Analyzer
	case leaf.Infix != "":
		return s.Kind == catalog.NGram && len(leaf.Infix) >= s.GramSize
	case s.Kind == catalog.Bloom:
		return !leaf.Not && (leaf.Test == filter.In || leaf.Test == filter.Between && leaf.Low.Set && leaf.Low == leaf.High)
	default:
		return s.Kind == catalog.Inverted && (!s.Parses() || s.Analyzer == search.Analyzer{Parser: search.Whole})
	}
}

// describeSearches shows a scan's searches, and the indexes that can serve them or its other conditions.
func describeSearches(d *description, n *Scan) {
	var leaves []*filter.Leaf
	for _, c := range n.Conditions {
		if c.Search == nil {
			leaves = append(leaves, &filter.Leaf{Condition: c})
			continue
		}
		if !c.Unindexed {
			c.Search.EachLeaf(func(leaf *filter.Leaf) { leaves = append(leaves, leaf) })
		}
		label := "Search"
		if c.Hint {
			label = "Narrowed By"
		}
		d.Details = append(d.Details, label+": "+formatSearch(n.Table, c.Search, false))
	}
	if n.Unindexed {
		return
	}
	isUsed := func(s catalog.Structure) bool {
		return n.Table.Stores(s) && slices.ContainsFunc(leaves, func(leaf *filter.Leaf) bool {
			column := n.Table.Column(leaf.Column)
			return column.ID == s.Column && Serves(s, column, leaf)
		})
	}
	var names []string
	for _, index := range n.Table.Indexes {
		if slices.ContainsFunc(index.Structures, isUsed) {
			names = append(names, index.LocalName())
		}
	}
	for _, s := range n.Table.Filters {
		if isUsed(s) {
			names = append(names, "Bloom filter on "+n.Table.Columns[n.Table.Position(s.Column)].Name)
		}
	}
	d.List("Indexes", names, ", ")
}

func formatSearch(table *catalog.Table, s *filter.Search, isNested bool) string {
	if s.Leaf != nil {
		return formatLeaf(table.Column(s.Leaf.Column), s.Leaf)
	}
	parts, separator := s.All, " AND "
	if s.Any != nil {
		parts, separator = s.Any, " OR "
	}
	texts := make([]string, len(parts))
	for i := range parts {
		texts[i] = formatSearch(table, &parts[i], true)
	}
	if isNested && len(parts) > 1 {
		return "(" + strings.Join(texts, separator) + ")"
	}
	return strings.Join(texts, separator)
}

func formatLeaf(column *catalog.Column, leaf *filter.Leaf) (text string) {
	quoted := func(text string) string {
		return expr.Format(&expr.Const{Value: types.TextValue(text), T: types.Of(types.Text)}, nil)
	}
	switch {
	case leaf.Query != nil:
		text = column.Name + " " + string(leaf.Query.Kind) + " " + quoted(leaf.Query.Text)
	case leaf.Infix != "":
		text = column.Name + " CONTAINS " + quoted(leaf.Infix)
	case leaf.Elements:
		text = formatCondition(leaf.Condition, "ANY("+column.Name+")", column.Type.Element())
	default:
		text = formatCondition(leaf.Condition, column.Name, column.Type)
	}
	if leaf.Not {
		return "NOT (" + text + ")"
	}
	return text
}
