package pg

import (
	"crypto/tls"
	"net"
	"net/netip"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgproto3/v2"

	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/wire/internal/peer"
)

// conn is one client. Only its own goroutine uses it, apart from cancel and interrupt.
type conn struct {
	server *Server
	socket net.Conn
	secret uint32
	// encrypted, unless nil, is TLS over socket.
	encrypted *tls.Conn
	// vacate is set once the connection counts against the limits.
	vacate func()
	// busy is set from a message's arrival until it has been served.
	busy atomic.Bool
	// seenGone belongs to the server's watcher.
	seenGone bool
	// cancelable is session, for other goroutines.
	cancelable atomic.Pointer[supervision.Session]

	in      reader
	out     writer
	session *supervision.Session
	// reported are the settings that the client last heard of in ParameterStatus messages.
	reported *settings.Settings
	// sql is the text that the position of an error refers to.
	sql string
	// skipping is set from an error in the extended protocol until the next Sync.
	skipping bool
}

func newConn(server *Server, socket net.Conn) *conn {
	talk := peer.Talk(socket)
	return &conn{server: server, socket: socket, in: reader{source: talk}, out: writer{sink: talk}}
}

// cancel fails the running statement. Any goroutine may call it.
func (c *conn) cancel() {
	if session := c.cancelable.Load(); session != nil {
		session.Cancel()
	}
}

// interrupt wakes the connection from whatever it waits for. Any goroutine may call it.
func (c *conn) interrupt(farewell time.Time) {
	c.wake(farewell)
	c.cancel()
}

// wake ends the wait for the client. Any goroutine may call it.
func (c *conn) wake(farewell time.Time) {
	c.socket.SetReadDeadline(time.Now())
	c.socket.SetWriteDeadline(farewell)
}

// adopt makes a new session the connection's.
func (c *conn) adopt(session *supervision.Session) {
	c.session, c.in.reserve = session, session.Reserve
	c.cancelable.Store(session)
	client, _ := netip.ParseAddrPort(c.socket.RemoteAddr().String())
	session.Serve(client, func() { c.wake(time.Now().Add(farewellTimeout)) })
}

func (c *conn) serve() {
	defer c.hangUp()
	err := c.guard(c.converse)
	// The session goes first: a client that sees the end may count on its work being abandoned.
	c.guard(c.release)
	c.server.dismiss(c)
	if err == nil {
		return
	}
	// The cause would tell the client that nothing was written.
	if cause := c.terminated(); cause != nil && !sqlerr.Is(err, sqlerr.CompletionUnknown) {
		err = cause
	} else if c.stoppedByServer(err) {
		err = errShutdown
	}
	c.socket.SetWriteDeadline(time.Now().Add(farewellTimeout))
	c.sendError("FATAL", err)
	c.out.flush()
}

// guard turns a panic into an error, so that a bug costs one connection.
func (c *conn) guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.server.log.Error("a connection panicked", "panic", cause, "stack", string(debug.Stack()))
			c.out.dropUnsent()
			err = sqlerr.New(sqlerr.InternalError, "internal error: %v", cause)
		}
	}()
	return work()
}

func (c *conn) release() error {
	if c.session != nil {
		c.cancelable.Store(nil)
		c.session.Close()
	}
	return nil
}

// converse serves messages until the client says goodbye or an error ends the connection.
func (c *conn) converse() error {
	if err := c.startUp(); err != nil || c.session == nil {
		return err
	}
	// A statement may have committed before its Sync, and a client takes any error until then for its failure.
	for !c.server.closing.Load() || c.in.syncFollows(0) {
		c.busy.Store(false)
		kind, err := c.in.next()
		if err != nil || kind == msgTerminate {
			return err
		}
		c.busy.Store(true)
		if err := c.serveMessage(kind); err != nil {
			return err
		}
	}
	return errShutdown
}

// serveMessage answers one message, and returns only errors that end the connection.
func (c *conn) serveMessage(kind byte) error {
	// Copy messages are what remains of a COPY that failed while the client was sending.
	if kind == msgCopyData || kind == msgCopyDone || kind == msgCopyFail || (c.skipping && kind != msgSync) {
		return nil
	}
	c.sql = ""
	c.session.Attend()
	err := c.dispatch(kind)
	switch {
	case err != nil && (isFatal(err) || c.stoppedByServer(err) || c.terminated() != nil):
		return err
	case err != nil:
		c.session.Fail()
		c.sendError("ERROR", err)
	}
	switch {
	case kind == msgQuery || kind == msgSync || kind == msgFunctionCall:
		// After an error there is nothing to commit, but the implicit transaction must still end.
		if err != nil {
			c.session.Sync()
		}
		return c.ready()
	case err != nil:
		// A Flush is skipped from here on, so the error cannot wait for one.
		c.skipping = true
		return c.out.flush()
	case kind == msgFlush:
		return c.out.flush()
	default:
		return c.out.flushIfFull()
	}
}

func (c *conn) dispatch(kind byte) error {
	switch kind {
	case msgQuery:
		return handle(c, c.query)
	case msgParse:
		return handle(c, c.parse)
	case msgBind:
		return handle(c, c.bind)
	case msgDescribe:
		return handle(c, c.describe)
	case msgExecute:
		return handle(c, c.execute)
	case msgClose:
		return handle(c, c.close)
	case msgFunctionCall:
		return sqlerr.Unsupported("the FunctionCall message")
	case msgSync:
		return c.session.Sync()
	default: // Flush has nothing to do yet.
		return nil
	}
}

// handle decodes the current message as the type that its handler takes.
func handle[M any, P interface {
	*M
	pgproto3.FrontendMessage
}](c *conn, handler func(P) error) error {
	message := P(new(M))
	if err := c.in.decode(message); err != nil {
		return err
	}
	return handler(message)
}

// ready ends an exchange.
func (c *conn) ready() error {
	c.skipping, c.sql = false, ""
	c.reportSettings()
	c.session.Rest()
	c.out.send(&pgproto3.ReadyForQuery{TxStatus: byte(c.session.Status())})
	return c.out.flush()
}

// reportSettings tells the client of every reported setting that it has not heard yet.
func (c *conn) reportSettings() {
	current := c.session.Settings()
	if current == c.reported {
		return
	}
	var heard []settings.Setting
	if c.reported != nil {
		heard = c.reported.Reported()
	}
	for _, setting := range current.Reported() {
		if !slices.Contains(heard, setting) {
			c.out.send(&pgproto3.ParameterStatus{Name: setting.Name, Value: clean(setting.Value)})
		}
	}
	c.reported = current
}
