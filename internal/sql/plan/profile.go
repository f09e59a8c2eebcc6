package plan

import (
	"fmt"
	"time"

	"github.com/troupe-db/troupe/internal/vector"
)

// Profile is what the nodes of a plan did in one run. It lacks those that never ran.
type Profile map[Node]Actual

// Add counts more of what a node did.
func (p Profile) Add(node Node, more Actual) {
	sum := p[node]
	sum.Rows, sum.Time = sum.Rows+more.Rows, sum.Time+more.Time
	sum.Pages.Read, sum.Pages.Skipped = sum.Pages.Read+more.Pages.Read, sum.Pages.Skipped+more.Pages.Skipped
	sum.SpilledBytes, sum.SentBytes = sum.SpilledBytes+more.SpilledBytes, sum.SentBytes+more.SentBytes
	p[node] = sum
}

// Actual is what one node did, over all its lanes and runs.
type Actual struct {
	// Rows counts those that it yielded, and Time is its own, without its inputs'.
	Rows         int64
	Time         time.Duration
	Pages        vector.Pages
	SpilledBytes int64
	// SentBytes are those of an exchange's rows that went to other nodes.
	SentBytes int64
}

// PageCounts returns the line that EXPLAIN ANALYZE adds to a node which reads a table.
func (a Actual) PageCounts() string {
	return fmt.Sprintf("pages read=%d skipped=%d", a.Pages.Read, a.Pages.Skipped)
}
