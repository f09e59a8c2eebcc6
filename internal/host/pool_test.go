package host

import (
	"sync"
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

func TestJobsThatAwaitLendTheirThread(t *testing.T) {
	m := NewMachine(1)
	m.cpu.relieves = false
	var queues []Queue
	var awake sync.WaitGroup
	for range 100 {
		q := m.Queue()
		queues = append(queues, q)
		awake.Add(1)
		m.Compute(func() bool { m.Await(q); awake.Done(); return false })
	}
	m.Compute(func() bool {
		for _, q := range queues {
			q.Put(struct{}{})
		}
		return false
	})
	awake.Wait()
	for isSettled := false; !isSettled; time.Sleep(time.Millisecond) {
		m.cpu.mu.Lock()
		isSettled = m.cpu.idle == m.cpu.started
		m.cpu.mu.Unlock()
	}
	if m.cpu.started != 1 {
		t.Errorf("the pool of one thread is left with %d", m.cpu.started)
	}
	m.Close()
}
