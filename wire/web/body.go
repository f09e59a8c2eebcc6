package web

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// body reads a request's, for as long as that keeps coming. Its errors say why it did not.
type body struct {
	source io.Reader
	socket net.Conn
	// stall bounds the wait for more, unless there is a deadline for the whole.
	stall    time.Duration
	deadline time.Time

	readBytes int64
	waited    time.Duration
	// end is kept because the source reports a cut only once, and a plain end from then on.
	end error

	// Other goroutines interrupt.
	mu           sync.Mutex
	interruption error
	released     bool
}

var errTimeout = sqlerr.New(sqlerr.QueryCanceled, "the load took longer than its timeout")

func (b *body) Read(p []byte) (n int, err error) {
	if b.end != nil {
		return 0, b.end
	}
	began := time.Now()
	if b.end = b.setDeadline(began); b.end != nil {
		return 0, b.end
	}
	n, err = b.source.Read(p)
	b.readBytes += int64(n)
	b.waited += time.Since(began)
	switch {
	case err == nil || err == io.EOF:
		b.end = err
	case b.interrupted() != nil:
		b.end = b.interrupted()
	case !errors.Is(err, os.ErrDeadlineExceeded):
		b.end = sqlerr.New(sqlerr.ConnectionFailure, "the body was cut short after %d bytes: %v", b.readBytes, err)
	case b.deadline.IsZero():
		b.end = sqlerr.New(sqlerr.QueryCanceled, "the client sent nothing for %v", b.stall).WithHint("In a load, the header timeout allows more.")
	default:
		b.end = errTimeout
	}
	return n, b.end
}

func (b *body) setDeadline(now time.Time) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	deadline := b.deadline
	if deadline.IsZero() {
		deadline = now.Add(b.stall)
	}
	// The first read writes 100 Continue.
	b.socket.SetDeadline(deadline)
	return b.interruption
}

// allowWrite gives the client time to take the next part of a reply.
func (b *body) allowWrite() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.interruption == nil {
		b.socket.SetWriteDeadline(time.Now().Add(b.stall))
	} else {
		b.socket.SetWriteDeadline(time.Now().Add(farewellTimeout))
	}
}

func (b *body) isWhole() bool { return b.end == io.EOF }

// interrupt fails the read that is waiting, and all later ones, and leaves a write only a moment. It does not wait.
func (b *body) interrupt(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.interruption == nil && !b.released {
		b.interruption = cause
		b.socket.SetReadDeadline(time.Now())
		b.socket.SetWriteDeadline(time.Now().Add(farewellTimeout))
	}
}

func (b *body) interrupted() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.interruption
}

// release keeps a late interrupt from the connection's next request.
func (b *body) release() (interrupted bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.released = true
	return b.interruption != nil
}

// linger drops what the client goes on sending, until it closes. Many send a whole body before they
// read the reply, and would get a reset in its place. A client that is not known gets a moment in all.
func (b *body) linger(known bool) {
	patience := requestTimeout
	if known && b.end == nil {
		patience = b.stall
	}
	b.socket.SetReadDeadline(time.Now().Add(patience))
	for dropped := make([]byte, 32<<10); ; {
		if _, err := b.socket.Read(dropped); err != nil {
			return
		}
		if known {
			b.socket.SetReadDeadline(time.Now().Add(patience))
		}
	}
}
