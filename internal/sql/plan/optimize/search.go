package optimize

import (
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// addSearches leaves to a scan the conjuncts that have a MATCH, and those that indexes can answer.
// What indexes can tell of the rest, it adds as a hint.
func (l *lowering) addSearches(scan *logical.Scan, conditions []filter.Condition, conjuncts []expr.Expr) (_ []filter.Condition, rest []expr.Expr) {
	hasIndexes := len(scan.Table.Indexes)+len(scan.Table.Filters) > 0
	if l.Unindexed || !hasIndexes && !slices.ContainsFunc(conjuncts, expr.HasMatch) {
		return conditions, conjuncts
	}
	study := searchStudy{lowering: l, scan: scan, structures: map[ID][]catalog.Structure{}}
	var exact, implied []filter.Search
	for _, e := range conjuncts {
		if expr.Size(e) > maxStudied {
			rest = append(rest, e)
		} else if s, ok := study.exact(e, true); ok && study.pays(&s) {
			exact = append(exact, s)
		} else if rest = append(rest, e); hasIndexes {
			if s, ok := study.implied(e, true); ok {
				implied = append(implied, s)
			}
		}
	}
	if exact != nil {
		conditions = append(conditions, joined(exact, true).AsCondition())
	}
	if implied != nil {
		hint := joined(implied, true).AsCondition()
		hint.Hint = true
		conditions = append(conditions, hint)
	}
	return conditions, rest
}

// addLeaves leaves to a scan the exclusions and infixes that no index answers.
// It tests them on its pages, and then reads other columns only for the rows that pass.
func (l *lowering) addLeaves(scan *logical.Scan, conditions []filter.Condition, conjuncts []expr.Expr) (_ []filter.Condition, rest []expr.Expr) {
	study := searchStudy{lowering: l, scan: scan}
	var exclusions, infixes []filter.Search
	for _, e := range conjuncts {
		switch leaf, ok := expr.AsLeaf(e); {
		case !ok || len(exclusions)+len(infixes) == maxPageTests || !study.isStored(&leaf):
			rest = append(rest, e)
		case leaf.Infix == "":
			exclusions = append(exclusions, filter.Search{Leaf: &leaf})
		default:
			infixes = append(infixes, filter.Search{Leaf: &leaf})
		}
	}
	if leaves := append(exclusions, infixes...); leaves != nil {
		c := joined(leaves, true).AsCondition()
		c.Unindexed = true
		conditions = append(conditions, c)
	}
	return conditions, rest
}

// maxPageTests bounds the memory and the work that they add to each step of a scan.
const maxPageTests = 16

// isStored reports whether pages hold the very values that a leaf tests.
func (s *searchStudy) isStored(leaf *filter.Leaf) bool {
	table, position := s.scan.Table, s.position(leaf)
	return position < len(table.Columns) && table.Columns[position].Path == nil && table.CanIndex(position)
}

// joined returns some searches under AND, or else under OR.
func joined(parts []filter.Search, all bool) filter.Search {
	switch {
	case len(parts) == 1:
		return parts[0]
	case all:
		return filter.Search{All: parts}
	default:
		return filter.Search{Any: parts}
	}
}

// searchStudy restates conditions on one scan as searches. Their leaves name columns by ID.
type searchStudy struct {
	*lowering
	scan       *logical.Scan
	structures map[ID][]catalog.Structure
}

// operands takes apart "e has a truth value", and says whether all the operands must have theirs or any.
// Moving NOT inwards keeps SQL's three values: an AND is false just if some operand is.
func operands(e expr.Expr, truth bool) (parts []expr.Expr, theirs, all bool) {
	if negated := expr.Negated(e); negated != nil {
		e, truth = negated, !truth
	}
	if parts = expr.Conjuncts(e); len(parts) > 1 {
		return parts, truth, truth
	}
	return expr.Disjuncts(e), truth, !truth
}

// exact returns a search for just the rows where e has a truth value.
func (s *searchStudy) exact(e expr.Expr, truth bool) (filter.Search, bool) {
	s.spend(conjunctWork)
	parts, theirs, all := operands(e, truth)
	if len(parts) == 1 {
		return expr.AsSearch(parts[0], theirs)
	}
	// An IN list that holds a NULL, and x = 1 OR x = 2, are one leaf.
	if truth {
		if c, ok := asCondition(e, s.columns.Type); ok {
			return filter.Search{Leaf: &filter.Leaf{Condition: c}}, true
		}
	}
	searches := make([]filter.Search, len(parts))
	for i, part := range parts {
		var ok bool
		if searches[i], ok = s.exact(part, theirs); !ok {
			return filter.Search{}, false
		}
	}
	return joined(searches, all), true
}

// implied returns a search, all of whose leaves have indexes, for at least the rows where e has a truth value.
func (s *searchStudy) implied(e expr.Expr, truth bool) (filter.Search, bool) {
	s.spend(conjunctWork)
	parts, theirs, all := operands(e, truth)
	if len(parts) == 1 {
		return s.impliedByTest(parts[0], theirs)
	}
	var searches []filter.Search
	for _, part := range parts {
		if found, ok := s.implied(part, theirs); ok {
			searches = append(searches, found)
		} else if !all {
			return filter.Search{}, false
		}
	}
	return joined(searches, all), searches != nil
}

func (s *searchStudy) impliedByTest(e expr.Expr, truth bool) (filter.Search, bool) {
	if found, ok := expr.AsSearch(e, truth); ok && everyLeaf(&found, s.isServed) {
		return found, true
	}
	var infixes []filter.Search
	for _, leaf := range expr.Infixes(e) {
		if truth && len(infixes) < maxInfixes && s.isServed(&leaf) {
			infixes = append(infixes, filter.Search{Leaf: &leaf})
		}
	}
	return joined(infixes, true), infixes != nil
}

// maxInfixes is how many parts of a pattern are looked up. More would hardly rule out further pages.
const maxInfixes = 16

// pays reports whether the scan can do better than a filter after it. Only a key is known before rows are merged.
func (s *searchStudy) pays(found *filter.Search) bool {
	hasMatch := !everyLeaf(found, func(leaf *filter.Leaf) bool { return leaf.Query == nil })
	return everyLeaf(found, s.isServed) || hasMatch && everyLeaf(found, func(leaf *filter.Leaf) bool { return s.scan.Table.CanIndex(s.position(leaf)) })
}

func everyLeaf(s *filter.Search, holds func(*filter.Leaf) bool) bool {
	all := true
	s.EachLeaf(func(leaf *filter.Leaf) { all = all && holds(leaf) })
	return all
}

func (s *searchStudy) position(leaf *filter.Leaf) int {
	return s.scan.Positions[slices.Index(s.scan.Columns, leaf.Column)]
}

func (s *searchStudy) isServed(leaf *filter.Leaf) bool {
	column := s.scan.Table.Column(s.position(leaf))
	structures, isKnown := s.structures[leaf.Column]
	if !isKnown {
		structures = s.scan.Table.Structures(column.ID)
		s.structures[leaf.Column] = structures
	}
	return slices.ContainsFunc(structures, func(structure catalog.Structure) bool { return plan.Serves(structure, column, leaf) })
}

const (
	// termShare is that of the rows that have a word which someone looks for.
	termShare = 0.02
	// furtherTermShare is that of those rows which have the next word too. Words that are sought together tend to occur together.
	furtherTermShare = 0.5
)

func matchShare(q *search.Query) float64 {
	switch terms := float64(len(q.Terms)); {
	case q.Kind == search.Regexp:
		return narrowShare
	case q.Kind == search.Any || terms == 0:
		return 1 - math.Pow(1-termShare, terms)
	default:
		return termShare * math.Pow(furtherTermShare, min(terms-1, 4))
	}
}
