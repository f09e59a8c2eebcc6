package exec

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// matchWork is about what hashing and comparing one value costs.
const matchWork = 4

// matching returns the operator of one run of a Match. Its lanes share the rows that are left to find.
func matching(node *plan.Match) opener {
	matcher := node.Rows.NewMatcher()
	return func(*expr.Workspace) operator.Streamer {
		numbers := vector.New(types.Of(types.BigInt))
		var found []int32
		var out vector.Batch
		return &mapper{rowWork: matchWork * node.Rows.Width(), apply: func(in *vector.Batch) (*vector.Batch, error) {
			numbers.Ints, found = operator.Resized(numbers.Ints, in.Len), operator.Resized(found, in.Len)[:0]
			for _, row := range operator.Rows(in) {
				if number, isFound := matcher.Take(in.Columns, int(row)); isFound {
					numbers.Ints[row], found = int64(number), append(found, row)
				}
			}
			out = operator.Narrowed(in.Project(node.Columns), found)
			out.Columns = append([]*vector.Vector{numbers}, out.Columns...)
			return &out, nil
		}}
	}
}
