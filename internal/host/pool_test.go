package host

import (
	"testing"
	"time"
)

func TestBackgroundWorkGetsItsShareOfTimeAndNotOfTurns(t *testing.T) {
	step := func() bool { return true }
	p := newPool(0)
	p.submit(task{step, foreground})
	p.submit(task{step, background})
	stepTime := [...]time.Duration{foreground: time.Millisecond, background: 4 * time.Millisecond}
	var spent [2]time.Duration
	next := p.next(task{}, 0)
	for range 10 * (4*foregroundShare + 1) {
		spent[next.priority] += stepTime[next.priority]
		next = p.next(next, stepTime[next.priority])
	}
	if spent[background] == 0 || spent[foreground] != foregroundShare*spent[background] {
		t.Errorf("other work had %v, and background work %v", spent[foreground], spent[background])
	}
}

func TestStepsThatStallDoNotHoldUpOthers(t *testing.T) {
	p := newPool(1)
	p.relieves = true
	ran := make(chan struct{})
	for range 3 {
		p.submit(task{step: func() bool { <-ran; return false }})
	}
	p.submit(task{step: func() bool { close(ran); return false }})
	<-ran
	p.close()
}
