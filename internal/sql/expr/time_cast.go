package expr

import "github.com/troupe-db/troupe/internal/types"

// temporalCast returns the cast between two temporal types, if there is one.
func temporalCast(from, to types.Type) (conversion, bool) { return conversion{}, false }

// intervalKey is OrderKey for an interval.
func intervalKey(e Expr) Expr { return e }
