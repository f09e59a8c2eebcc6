package spread

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
)

// split is the rule by which a stream's rows are on their nodes: a hash of some values. The zero split is no known rule.
type split struct {
	// columns has, for each of the values, those that hold it.
	columns [][]int
	// buckets is nil if the hash is a shuffle's.
	buckets *buckets
}

// buckets says which node reads each bucket of some scans, should the plan come to rely on that.
type buckets struct {
	readers   []int32
	sizeBytes int64
	isRelied  bool
	// leader, unless nil, decides in its place.
	leader *buckets
}

func (b *buckets) root() *buckets {
	for b.leader != nil {
		b = b.leader
	}
	return b
}

// rely has the scans keep to the rule.
func (s split) rely() {
	if s.buckets != nil {
		s.buckets.root().isRelied = true
	}
}

// canAlign reports whether equal values can be on the same node under both rules.
func (s split) canAlign(other split) bool {
	if len(s.columns) != len(other.columns) || (s.buckets == nil) != (other.buckets == nil) {
		return false
	}
	return s.buckets == nil || len(s.buckets.readers) == len(other.buckets.readers)
}

// align sees that they are: the smaller tables' buckets are read where the larger's are.
func (s split) align(other split) {
	if s.buckets == nil {
		return
	}
	if large, small := s.buckets.root(), other.buckets.root(); large != small {
		if large.sizeBytes < small.sizeBytes {
			large, small = small, large
		}
		small.leader = large
	}
	s.rely()
}

// among returns, for each of the values, a key that is it and passes a test. It returns nil unless all
// are found, which means that rows with equal keys are on one node.
func (s split) among(keys []expr.Expr, suits func(value, key int) bool) (found []int) {
	for value, columns := range s.columns {
		key := 0
		for key < len(keys) && !(slices.Contains(columns, columnIn(keys[key])) && (suits == nil || suits(value, key))) {
			key++
		}
		if key == len(keys) {
			return nil
		}
		found = append(found, key)
	}
	return found
}

// through returns the rule for a node whose columns are, in order, those of its input at some positions. -1 is none of those.
func (s split) through(sources []int) split {
	out := split{columns: make([][]int, len(s.columns)), buckets: s.buckets}
	for column, source := range sources {
		for value := range s.columns {
			if slices.Contains(s.columns[value], source) {
				out.columns[value] = append(out.columns[value], column)
			}
		}
	}
	return out
}

func columnsIn(exprs []expr.Expr) (columns []int) {
	for _, e := range exprs {
		columns = append(columns, columnIn(e))
	}
	return columns
}
