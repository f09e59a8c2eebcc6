// Package web serves HTTP: queries, Doris's Stream Load, and the other routes that its clients call. It only
// translates between requests and a session's calls. It is a part of the engine and may change.
package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/troupe-db/troupe/internal/password"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/wire/internal/lobby"
)

const (
	// requestTimeout frees the connections of clients that stall while sending headers or reading a reply.
	requestTimeout = 10 * time.Second
	// defaultStallTimeout is long because Flink keeps a load open from one checkpoint to the next, with or without rows.
	defaultStallTimeout = 10 * time.Minute
	idleTimeout         = 2 * time.Minute
	// farewellTimeout is how long Close waits for clients to take their replies.
	farewellTimeout = time.Second
	maxHeaderBytes  = 64 << 10
	minLobby        = 256
)

// Admission says how clients get in. Its zero value has the default limits, and no TLS.
type Admission struct {
	// Certificate has the server speak only TLS.
	Certificate *tls.Certificate
	// MaxConnections counts the requests that have a session, with the node's SQL clients.
	// As many other sockets, and minLobby at least, may be open.
	MaxConnections int
	// StallTimeout is how long a load that names no timeout may send nothing, and the client of a query read nothing.
	StallTimeout time.Duration
}

// Server answers the requests of one listener.
type Server struct {
	node      *supervision.Node
	log       *slog.Logger
	admission Admission
	// local is set if only this machine can reach the listener.
	local     bool
	lobby     *lobby.Lobby
	passwords *password.Checker
	errorLogs errorLogs

	http *http.Server
	// life ends when Close begins.
	life context.Context
	end  context.CancelFunc
	// running counts the loop that accepts, and the connections.
	running sync.WaitGroup
}

// socketKey finds a request's socket in its context.
type socketKey struct{}

// Serve answers requests in the background until Close, which also closes l.
// Start it after SQL is served and close it before, since /healthz says that SQL is.
func (a Admission) Serve(l net.Listener, node *supervision.Node, log *slog.Logger) *Server {
	a.MaxConnections, a.StallTimeout = cmp.Or(a.MaxConnections, supervision.DefaultMaxConnections), cmp.Or(a.StallTimeout, defaultStallTimeout)
	if a.Certificate != nil {
		l = tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{*a.Certificate}})
	}
	s := &Server{
		node: node, log: log, admission: a, local: lobby.IsLoopback(l.Addr()),
		lobby: lobby.New(max(a.MaxConnections, minLobby)), passwords: password.NewChecker(),
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.http = &http.Server{
		Handler: s.guard(s.routes()), ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn), MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, IdleTimeout: idleTimeout, ConnState: s.track,
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, socketKey{}, socketOf(c))
		},
	}
	s.running.Go(func() {
		if err := s.http.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			log.Error("HTTP is no longer served", "error", err)
		}
	})
	return s
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	routeConsole(mux)
	for pattern, answer := range map[string]func(*request) reply{
		"GET /console/login":                     (*request).consoleLogin,
		"GET /healthz":                           (*request).healthz,
		"GET /metrics":                           metricsOf(s.node),
		"GET /debug/pprof/{$}":                   forSuperusers((*request).profiles),
		"GET /debug/pprof/{name}":                forSuperusers((*request).profile),
		"GET /api/health":                        (*request).health,
		"GET /api/bootstrap":                     (*request).health,
		"GET /api/_load_error_log":               (*request).errorLog,
		"POST /api/query":                        (*request).query,
		"POST /api/infer":                        (*request).infer,
		"GET /api/backends":                      authenticated((*request).backends),
		"GET /api/{db}/{table}/_schema":          authenticated((*request).schema),
		"GET /api/{db}/get_load_state":           authenticated((*request).loadState),
		"PUT /api/{db}/{table}/_stream_load":     authenticated((*request).streamLoad),
		"PUT /api/{db}/_stream_load_2pc":         authenticated((*request).settle),
		"PUT /api/{db}/{table}/_stream_load_2pc": authenticated((*request).settle),
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			q := newRequest(s, w, r)
			q.send(answer(q))
		})
	}
	return mux
}

// socketOf returns what lies beneath TLS, whose own Close may wait.
func socketOf(c net.Conn) net.Conn {
	if encrypted, ok := c.(*tls.Conn); ok {
		return encrypted.NetConn()
	}
	return c
}

func (s *Server) track(c net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.running.Add(1)
		s.lobby.Enter(socketOf(c))
	case http.StateClosed:
		s.lobby.Leave(socketOf(c))
		s.running.Done()
	}
}

// Close stops accepting, fails the loads that are not committing, and waits for every request to end.
func (s *Server) Close() error {
	s.end()
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
	defer cancel()
	err := s.http.Shutdown(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = s.http.Close()
	}
	s.running.Wait()
	return err
}
