package main

import (
	"testing"
	"time"
)

func TestTheHeapGrowsOnlyWhileCollectionIsCostly(t *testing.T) {
	p := pacer{slackBytes: 1000, percent: leastGrowthPercent}
	for i, cycle := range []struct {
		collecting float64
		liveBytes  uint64
		want       int
	}{{0.2, 10, 200}, {0.1, 10, 400}, {0.03, 10, 400}, {0.05, 10, 800}, {0.05, 10, 800}, {0.01, 10, 400}, {0.2, 300, 333}, {0.2, 5000, 100}, {0, 10, 100}} {
		if p = p.after(p.at.Add(time.Second), p.collectSeconds+cycle.collecting, p.otherSeconds+1-cycle.collecting, cycle.liveBytes); p.percent != cycle.want {
			t.Fatalf("after cycle %d the heap may grow by %d%%, want %d%%", i, p.percent, cycle.want)
		}
	}
	p.percent = 400
	if p = p.after(p.at.Add(time.Minute), p.collectSeconds+0.01, p.otherSeconds, 10); p.percent != 200 {
		t.Errorf("after an idle minute the heap may grow by %d%%, want 200%%", p.percent)
	}
}
