package expr

import (
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

var (
	limitCount  = rowCountCheck("LIMIT", sqlerr.InvalidLimit)
	offsetCount = rowCountCheck("OFFSET", sqlerr.InvalidOffset)
)

// LimitCount is the BIGINT e, which must not be negative, as the argument of LIMIT.
func LimitCount(e Expr) Expr { return newCall(limitCount, e.Type(), e) }

// OffsetCount is LimitCount for OFFSET.
func OffsetCount(e Expr) Expr { return newCall(offsetCount, e.Type(), e) }

func rowCountCheck(clause string, ifNegative sqlerr.State) *function {
	return &function{name: clause, body: func(s *step) error {
		return s.eachValue(func(row int32) (types.Value, error) {
			count := s.args[0].intAt(row)
			if count < 0 {
				return types.Value{}, sqlerr.New(ifNegative, "%s must not be negative", clause)
			}
			return types.IntValue(count), nil
		})
	}}
}
