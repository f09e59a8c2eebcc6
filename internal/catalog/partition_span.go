package catalog

import (
	"slices"
	"sort"
)

// Span is the values of a partition column from Low to High, both included.
type Span struct{ Low, High Datum }

// maxPrefixes bounds the combinations of the leading columns' values by which the later columns narrow a search.
const maxPrefixes = 1024

// Within returns, in order, the positions of the partitions that may have a key within the spans, which ascend for each column.
func (t *Table) Within(spans [][]Span) (positions []int) {
	if slices.ContainsFunc(spans, func(column []Span) bool { return len(column) == 0 }) {
		return nil
	}
	lookup := t.lookup()
	for _, prefix := range prefixesOf(spans) {
		for _, span := range spans[len(prefix)] {
			low, high := padded(prefix, span.Low, MinValue, len(spans)), padded(prefix, span.High, MaxValue, len(spans))
			if t.Partitioning.Kind == ByList {
				positions = lookup.appendListed(positions, low, high, spans)
				continue
			}
			for at := t.firstEndingAfter(low); at < len(t.Partitions) && t.Partitions[at].Low.Compare(high) <= 0; at++ {
				positions = append(positions, at)
			}
		}
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

// prefixesOf returns the values of the leading columns that have only single ones. It leaves out the last column.
func prefixesOf(spans [][]Span) []PartitionKey {
	prefixes := []PartitionKey{nil}
	for i, column := range spans[:len(spans)-1] {
		if len(prefixes)*len(column)*len(spans[i+1]) > maxPrefixes || slices.ContainsFunc(column, func(s Span) bool { return s.Low != s.High }) {
			break
		}
		var longer []PartitionKey
		for _, prefix := range prefixes {
			for _, span := range column {
				longer = append(longer, append(slices.Clip(prefix), span.Low))
			}
		}
		prefixes = longer
	}
	return prefixes
}

func padded(prefix PartitionKey, next, rest Datum, width int) PartitionKey {
	key := slices.Repeat(PartitionKey{rest}, width)
	key[copy(key, prefix)] = next
	return key
}

// appendListed adds the lists with a key from low to high and within the spans, and the default one if any such key may be unlisted.
func (l *partitionLookup) appendListed(positions []int, low, high PartitionKey, spans [][]Span) []int {
	first := sort.Search(len(l.listed), func(i int) bool { return l.listed[i].key.Compare(low) >= 0 })
	end := first
	for ; end < len(l.listed) && l.listed[end].key.Compare(high) <= 0; end++ {
		if l.listed[end].key.isWithin(spans) {
			positions = append(positions, l.listed[end].partition)
		}
	}
	if l.fallback >= 0 && (end == first || !slices.Equal(low, high)) {
		positions = append(positions, l.fallback)
	}
	return positions
}

func (k PartitionKey) isWithin(spans [][]Span) bool {
	for i, column := range spans {
		at := sort.Search(len(column), func(s int) bool { return column[s].High.Compare(k[i]) >= 0 })
		if at == len(column) || column[at].Low.Compare(k[i]) > 0 {
			return false
		}
	}
	return true
}
