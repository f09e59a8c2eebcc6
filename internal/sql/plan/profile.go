package plan

import (
	"fmt"
	"time"

	"github.com/troupe-db/troupe/internal/vector"
)

// Profile is what the nodes of a plan did in one run. It lacks those that never ran.
type Profile map[Node]Actual

// Actual is what one node did, over all its lanes and runs.
type Actual struct {
	// Rows counts those that it yielded, and Time is its own, without its inputs'.
	Rows         int64
	Time         time.Duration
	Pages        vector.Pages
	SpilledBytes int64
}

// PageCounts returns the line that EXPLAIN ANALYZE adds to a node which reads a table.
func (a Actual) PageCounts() string {
	return fmt.Sprintf("pages read=%d skipped=%d", a.Pages.Read, a.Pages.Skipped)
}
