package publisher

import (
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/meter"
)

// Meters tell any thread what the publisher has done.
type Meters struct {
	// Commits counts transactions, and not swaps.
	Commits atomic.Int64
	// Syncs has how long each record took to write and sync.
	Syncs meter.SharedHistogram
}
