package races

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// stallingHost has a disk that can be stalled, so that a statement keeps its claims for as long as a test needs.
type stallingHost struct {
	host.Host
	resumed atomic.Pointer[chan struct{}]
	// grants counts the claims that tablets have granted.
	grants atomic.Int64
}

func (h *stallingHost) IO(job func()) {
	resumed := h.resumed.Load()
	h.Host.IO(func() {
		if resumed != nil {
			<-*resumed
		}
		job()
	})
}

func (h *stallingHost) Mailbox(name string) actor.Mailbox {
	return countingMailbox{h.Host.Mailbox(name), &h.grants}
}

type countingMailbox struct {
	actor.Mailbox
	grants *atomic.Int64
}

func (m countingMailbox) PostUserMessage(message host.Message) {
	m.Mailbox.PostUserMessage(message)
	if _, granted := actor.UnwrapEnvelopeMessage(message).(tablet.Claimed); granted {
		m.grants.Add(1)
	}
}

func (a *arena) stallDisk() (resume func()) {
	resumed := make(chan struct{})
	a.host.resumed.Store(&resumed)
	resume = sync.OnceFunc(func() { close(resumed) })
	a.Cleanup(resume)
	return resume
}

// awaitGrants does something, and waits for the grants that must follow.
func (a *arena) awaitGrants(grants int, cause func()) {
	a.Helper()
	before := a.host.grants.Load()
	cause()
	harness.Eventually(a.T, func() error {
		if got := a.host.grants.Load() - before; got < int64(grants) {
			return fmt.Errorf("%d claims were granted, want %d", got, grants)
		}
		return nil
	})
}
