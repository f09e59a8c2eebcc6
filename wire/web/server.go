// Package web serves HTTP. It is a part of the engine and may change.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/wire/internal/lobby"
)

const (
	// requestTimeout frees the connections of clients that stall while sending or reading.
	requestTimeout = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	// farewellTimeout is how long Close waits for requests in progress.
	farewellTimeout = time.Second
	maxHeaderBytes  = 64 << 10
	// maxConnections keeps clients, none of which authenticates, from taking the descriptors that SQL needs.
	maxConnections = 256
)

// Server answers the requests of one listener.
type Server struct {
	http  *http.Server
	ended chan struct{}
}

// Serve answers requests in the background until Close, which also closes l.
// Start it after SQL is served and close it before, since /healthz says that SQL is.
func Serve(l net.Listener, _ *supervision.Node, log *slog.Logger) *Server {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		io.WriteString(w, "ok\n")
	})
	s := &Server{
		ended: make(chan struct{}),
		http: &http.Server{
			Handler: routes, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn), MaxHeaderBytes: maxHeaderBytes,
			ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, IdleTimeout: idleTimeout, ConnState: bounded(lobby.New(maxConnections)),
		},
	}
	go func() {
		defer close(s.ended)
		if err := s.http.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			log.Error("HTTP is no longer served", "error", err)
		}
	}()
	return s
}

// Encrypted returns a listener that speaks only TLS, or l itself if there is no certificate.
func Encrypted(l net.Listener, certificate *tls.Certificate) net.Listener {
	if certificate == nil {
		return l
	}
	return tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{*certificate}})
}

func bounded(open *lobby.Lobby) func(net.Conn, http.ConnState) {
	return func(socket net.Conn, state http.ConnState) {
		if encrypted, ok := socket.(*tls.Conn); ok {
			socket = encrypted.NetConn()
		}
		switch state {
		case http.StateNew:
			open.Enter(socket)
		case http.StateClosed:
			open.Leave(socket)
		}
	}
}

// Close stops accepting, gives requests in progress a moment, and ends every connection.
func (s *Server) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
	defer cancel()
	err := s.http.Shutdown(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = s.http.Close()
	}
	<-s.ended
	return err
}
