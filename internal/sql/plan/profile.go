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

// Summary returns what EXPLAIN ANALYZE adds to the node's title.
func (a Actual) Summary(withTime bool) string {
	if withTime {
		return fmt.Sprintf(" (actual time=%.3f ms rows=%d)", a.Time.Seconds()*1000, a.Rows)
	}
	return fmt.Sprintf(" (actual rows=%d)", a.Rows)
}

// PageCounts returns the line that it adds to a node which reads a table.
func (a Actual) PageCounts() string {
	return fmt.Sprintf("pages read=%d skipped=%d", a.Pages.Read, a.Pages.Skipped)
}
