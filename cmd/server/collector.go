package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Many small statements on a small heap would have the collector run every few milliseconds. So while it
// is costly, the heap may grow further between collections. The process's memory limit holds all the same.
const (
	leastGrowthPercent, mostGrowthPercent = 100, 800
	// The growth doubles when collection takes more than costlyShare of the processor time, and halves below cheapShare.
	costlyShare, cheapShare = 0.04, 0.015
	// Such growth may take one part in slackShare of the memory limit, up to mostSlackBytes. A large heap gains less than its fresh pages cost.
	slackShare, mostSlackBytes = 16, 192 << 20
)

// pacer is the collector's state after a cycle.
type pacer struct {
	slackBytes                   uint64
	percent                      int
	collectSeconds, otherSeconds float64
	at                           time.Time
}

// paceCollector leaves the pace to GOGC, if that is set.
func paceCollector(memoryBytes int64) {
	if os.Getenv("GOGC") == "" {
		pacer{slackBytes: uint64(min(memoryBytes/slackShare, mostSlackBytes)), percent: leastGrowthPercent, at: time.Now()}.awaitCycle()
	}
}

func (p pacer) awaitCycle() {
	// Tiny objects share their memory with others, which could keep this one from being collected.
	runtime.AddCleanup(new(*pacer), func(p pacer) {
		samples := []metrics.Sample{{Name: "/cpu/classes/gc/total:cpu-seconds"}, {Name: "/cpu/classes/user:cpu-seconds"}, {Name: "/gc/heap/live:bytes"}}
		metrics.Read(samples)
		next := p.after(time.Now(), samples[0].Value.Float64(), samples[1].Value.Float64(), samples[2].Value.Uint64())
		if next.percent != p.percent {
			debug.SetGCPercent(next.percent)
		}
		next.awaitCycle()
	}, p)
}

// after takes the process's totals of processor time.
func (p pacer) after(now time.Time, collectSeconds, otherSeconds float64, liveBytes uint64) pacer {
	collecting := collectSeconds - p.collectSeconds
	// An idle server does little but collect, and should stay small.
	switch all := max(collecting+otherSeconds-p.otherSeconds, now.Sub(p.at).Seconds()/2); {
	case collecting > costlyShare*all:
		p.percent *= 2
	case collecting < cheapShare*all:
		p.percent /= 2
	}
	p.percent = max(min(p.percent, mostGrowthPercent, int(100*p.slackBytes/max(liveBytes, 1))), leastGrowthPercent)
	p.collectSeconds, p.otherSeconds, p.at = collectSeconds, otherSeconds, now
	return p
}
