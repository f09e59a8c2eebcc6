package compactor

import "time"

// Limits say when to merge. None changes a result.
type Limits struct {
	// LeaseTerm is how long a lease lasts without renewal.
	LeaseTerm time.Duration
	// Every is how often the catalog and the clock are looked at, and the first pause after a failure.
	Every time.Duration
	// QuietAfter is how long after its last write a tablet counts as quiet.
	QuietAfter time.Duration

	// A cumulative merge starts at LeastScore or LeastBytes. No merge goes far past MostScore.
	LeastScore, MostScore int
	LeastBytes            int64
	// The promotion size is a twentieth of the base, within these bounds.
	LeastPromotionBytes, MostPromotionBytes int64

	// A base merge starts above BaseRowsets, or when the base is BaseAge old.
	BaseRowsets int
	BaseAge     time.Duration
	// PredicateAge is how long a delete predicate waits for its tablet to be quiet.
	PredicateAge time.Duration

	// Waste below these sizes is left in a quiet tablet, and in one that is being written.
	QuietWasteBytes, BusyWasteBytes int64
}

// DefaultLimits returns the limits of a server. Those that Doris has are at its defaults.
func DefaultLimits() Limits {
	return Limits{
		LeaseTerm: 80 * time.Second, Every: time.Second, QuietAfter: 5 * time.Second,
		LeastScore: 5, MostScore: 1000, LeastBytes: 64 << 20,
		LeastPromotionBytes: 128 << 20, MostPromotionBytes: 1 << 30,
		BaseRowsets: 5, BaseAge: 24 * time.Hour, PredicateAge: 30 * time.Second,
		QuietWasteBytes: 4 << 10, BusyWasteBytes: 4 << 20,
	}
}
