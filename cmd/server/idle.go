package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// idlePeriod outlasts the pauses within a piece of work, whose next step would have to fault its pages in again.
	idlePeriod = 12 * time.Second
	// A period is idle if it allocates less than idleBytes, which leaves room for an open console and a scraper of metrics.
	idleBytes = 8 << 20
	// worthBytes is the least allocation that is cleaned up after.
	worthBytes = 64 << 20
)

// returnIdleMemory gives the system what work has left behind, once the work has ended.
// Left alone, the runtime takes minutes to notice, and then keeps twice what is in use.
func returnIdleMemory(ctx context.Context) {
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var atLastTick, atLastReturn uint64
	for ticks := time.Tick(idlePeriod); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		metrics.Read(allocated)
		now := allocated[0].Value.Uint64()
		if now-atLastTick < idleBytes && now-atLastReturn >= worthBytes {
			runtime.GC() // A sync.Pool lets go only in the second collection.
			debug.FreeOSMemory()
			atLastReturn = now
		}
		atLastTick = now
	}
}
