package filter

import (
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Narrower is a vector.Source that can leave out more rows than it was opened to.
type Narrower interface {
	// Narrow lets later batches lack the rows that are not NULL in c's column and fail c. It replaces the last call's.
	Narrow(c Condition)
}

// KeySet gathers the keys of a join's build side, on one thread, for the scans of its other side.
type KeySet struct{}

// NewKeySet prepares for so many keys of a plain type, which may repeat. For an
// integral type that is not Numeric, they lie from low to high if those are not NULL.
func NewKeySet(t types.Type, keys int, low, high types.Value) *KeySet { return &KeySet{} }

// Add takes some rows of v, and passes over NULLs.
func (s *KeySet) Add(v *vector.Vector, rows []int32) {}

// SizeBytes returns the memory that s takes.
func (s *KeySet) SizeBytes() int64 { return 0 }

// Conditions returns tests of a column that every key passes, and few other values do. Nothing may be added afterwards.
func (s *KeySet) Conditions(column int) []Condition { return nil }
