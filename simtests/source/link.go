package source

import (
	"context"
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Peer is the machine that a client runs on.
type Peer interface {
	Now() time.Time
	// Await blocks until the condition holds or the deadline has come, by that clock.
	Await(deadline time.Time, holds func() bool)
	// IsFrozen reports whether it has stopped answering, for which a server hangs up.
	IsFrozen() bool
	// Confirms hears of each place that its client lets a slot move on to, and the index of the state there. It may not call the server.
	Confirms(place replication.LSN, state int)
}

// Dialer implements replication.Dialer, for one program.
type Dialer struct {
	server  *Server
	peer    Peer
	isEnded bool
}

// Dialer returns one that reaches the server by any connection string.
func (s *Server) Dialer(peer Peer) *Dialer { return &Dialer{server: s, peer: peer} }

// End is the death of the program. From then on its calls fail at once.
func (d *Dialer) End() {
	s := d.server
	s.mu.Lock()
	defer s.mu.Unlock()
	d.isEnded = true
	for _, l := range slices.Clone(s.links) {
		if l.Dialer == d {
			l.sever()
			l.close()
		}
	}
}

// link is a connection.
type link struct {
	*Dialer
	ctx  context.Context
	kind string

	isBroken bool
	// noticed is when the server finds that it is broken or closed.
	noticed time.Time
}

var errBroken = sqlerr.New(sqlerr.ConnectionFailure, "the connection to the source has failed")

// open returns a link that has answered once. Like all below, it needs the server's lock.
func (d *Dialer) open(ctx context.Context, kind string) (*link, error) {
	l := &link{Dialer: d, ctx: ctx, kind: kind, isBroken: d.isEnded}
	if err := l.call(); err != nil {
		return nil, err
	}
	d.server.links = append(d.server.links, l)
	return l, nil
}

func (l *link) err() error {
	if l.ctx.Err() != nil {
		return sqlerr.From(context.Cause(l.ctx))
	} else if l.isBroken || l.isEnded {
		return errBroken
	}
	return nil
}

func (l *link) sever() {
	if s := l.server; !l.isBroken {
		l.isBroken, l.noticed = true, s.Now().Add(time.Duration(s.chance.IntN(3))*s.Beat)
	}
}

// count counts a call, which may break the link.
func (l *link) count() {
	if s := l.server; l.err() == nil && s.callsToBreak > 0 {
		if s.callsToBreak--; s.callsToBreak == 0 {
			l.sever()
		}
	}
}

// call waits for an answer.
func (l *link) call() error {
	l.count()
	l.await(l.peer.Now().Add(l.server.latency()), func() bool { return false })
	return l.err()
}

func (s *Server) latency() time.Duration { return time.Duration(s.chance.Int64N(int64(s.Latency) + 1)) }

// await lets go of the lock meanwhile. It returns early if the link fails.
func (l *link) await(deadline time.Time, holds func() bool) {
	if l.err() != nil || holds() || !l.peer.Now().Before(deadline) {
		return
	}
	mu := &l.server.mu
	mu.Unlock()
	defer mu.Lock()
	l.peer.Await(deadline, func() bool {
		mu.Lock()
		defer mu.Unlock()
		return l.err() != nil || holds()
	})
}

func (l *link) close() {
	l.isBroken = true
	l.server.links = slices.DeleteFunc(l.server.links, func(other *link) bool { return other == l })
}

// lock returns what undoes it.
func (l *link) lock() (unlock func()) {
	l.server.mu.Lock()
	return l.server.mu.Unlock
}

// Close implements the method of a source, a snapshot and a stream.
func (l *link) Close() {
	defer l.lock()()
	l.close()
}

// isBusy hangs up on a reader that is frozen.
func (s *Server) isBusy(slot *slot) bool {
	r := slot.reader
	if r != nil && !r.isBroken && r.peer.IsFrozen() {
		r.isBroken = true
	}
	return r != nil && (!r.isBroken || s.Now().Before(r.noticed))
}
