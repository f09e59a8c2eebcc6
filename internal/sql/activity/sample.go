package activity

import "time"

// Sample is a row of sys.samples.
type Sample struct {
	Time time.Time

	MemoryBytes, MemoryLimitBytes, CacheBytes int64
	// DiskFreeBytes is negative if the system would not tell.
	DiskBytes, DiskFreeBytes     int64
	Connections, CompactionScore int64

	// These count from the node's start.
	Queries, Commits, RowsRead, RowsWritten, CompactionBytes, Restarts int64
}
