// Package pg serves PostgreSQL's protocol, version 3.0. It only translates
// between messages and a session's calls: it knows neither SQL nor storage.
// It is a part of the engine and may change.
package pg

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/wire/internal/lobby"
	"github.com/troupe-db/troupe/wire/internal/peer"
)

const (
	// vanishCheckInterval is how often clients are looked for. A statement outlives its client by one or two of them.
	vanishCheckInterval = 500 * time.Millisecond
	// farewellTimeout is how long a client that does not read can delay its connection's end.
	farewellTimeout = time.Second
	// retryInterval paces a failing Accept, and the interrupts of Close.
	retryInterval = 50 * time.Millisecond
)

// Server runs one goroutine for each connection of a listener.
type Server struct {
	listener net.Listener
	node     *supervision.Node
	log      *slog.Logger

	admission Admission
	tls       *tls.Config
	lobby     *lobby.Lobby

	closing  atomic.Bool
	accepted chan struct{} // Closed when no further connection will come.
	ended    chan struct{} // Closed when, after that, every connection has ended.
	watched  chan struct{} // Closed when the watcher has ended too.

	mu    sync.Mutex
	conns map[*conn]struct{}
}

// Serve accepts connections in the background until Close, which also closes l.
func Serve(l net.Listener, node *supervision.Node, log *slog.Logger) *Server {
	return Admission{}.Serve(l, node, log)
}

// Serve is the function Serve on these terms.
func (a Admission) Serve(l net.Listener, node *supervision.Node, log *slog.Logger) *Server {
	a.MaxConnections, a.StartupTimeout = cmp.Or(a.MaxConnections, supervision.DefaultMaxConnections), cmp.Or(a.StartupTimeout, defaultStartupTimeout)
	s := &Server{
		listener: l, node: node, log: log, conns: map[*conn]struct{}{},
		admission: a, lobby: lobby.New(max(a.MaxConnections, minLobby)),
		accepted: make(chan struct{}), ended: make(chan struct{}), watched: make(chan struct{}),
	}
	if a.Certificate != nil {
		s.tls = &tls.Config{Certificates: []tls.Certificate{*a.Certificate}, SessionTicketsDisabled: true}
	}
	go s.accept()
	go s.watch()
	return s
}

// Close stops accepting, ends every connection with 57P01 and waits for them.
func (s *Server) Close() error {
	var err error
	if !s.closing.Swap(true) {
		err = s.listener.Close()
	}
	<-s.accepted
	farewell := time.Now().Add(farewellTimeout)
	for {
		// An interrupt misses a statement that is just starting, so it is repeated.
		s.eachConn(func(c *conn) { c.interrupt(farewell) })
		select {
		case <-s.watched:
			return err
		case <-time.After(retryInterval):
		}
	}
}

func (s *Server) accept() {
	var running sync.WaitGroup
	for {
		socket, err := s.listener.Accept()
		if err == nil {
			s.lobby.Enter(socket)
			c := s.register(socket)
			running.Go(func() {
				defer s.unregister(c)
				c.serve()
			})
			continue
		}
		if s.closing.Load() || errors.Is(err, net.ErrClosed) {
			break
		}
		// Most likely the process is out of descriptors, which passes.
		s.log.Warn("cannot accept a connection", "error", err)
		time.Sleep(retryInterval)
	}
	close(s.accepted)
	running.Wait()
	close(s.ended)
}

// watch cancels the statements of clients that have gone. One sweep for all
// connections costs a quick statement nothing but an atomic store.
func (s *Server) watch() {
	defer close(s.watched)
	ticker := time.NewTicker(vanishCheckInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.ended:
			return
		case <-ticker.C:
			s.eachConn(func(c *conn) {
				// The first sight of it leaves time to serve what the client sent last.
				gone := c.busy.Load() && peer.HasClosed(c.socket)
				if gone && c.seenGone {
					c.cancel()
				}
				c.seenGone = c.seenGone || gone
			})
		}
	}
}

func (s *Server) register(socket net.Conn) *conn {
	c := newConn(s, socket)
	var secret [4]byte
	rand.Read(secret[:])
	c.secret = binary.BigEndian.Uint32(secret[:])

	s.mu.Lock()
	defer s.mu.Unlock()
	s.conns[c] = struct{}{}
	return c
}

func (s *Server) unregister(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
}

func (s *Server) eachConn(visit func(*conn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		visit(c)
	}
}

// cancel serves a CancelRequest. As in PostgreSQL, a wrong key gets no answer.
func (s *Server) cancel(id, secret uint32) {
	s.eachConn(func(c *conn) {
		session := c.cancelable.Load()
		if session != nil && uint32(session.PID()) == id && subtle.ConstantTimeEq(int32(c.secret), int32(secret)) == 1 && c.busy.Load() {
			session.Cancel()
		}
	})
}
