package supervision

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/format/formattest"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
	_ "github.com/troupe-db/troupe/internal/testheap"
)

// spy is a host that sees each message before its actor does, and may hold it up or panic.
type spy struct {
	host.Host
	see atomic.Pointer[func(host.Message)]
	// alive counts the actors that have started and not been told to stop.
	alive atomic.Int64
	// holdIO, while set, delays every I/O job until it is closed.
	holdIO atomic.Pointer[chan struct{}]
	heldIO atomic.Int64
	// longTimer is the one that After has kept back, or nil.
	longTimer atomic.Pointer[func()]
}

func (s *spy) watch(see func(host.Message)) { s.see.Store(&see) }

func (s *spy) Mailbox(name string) actor.Mailbox { return spyMailbox{s.Host.Mailbox(name), s} }

func (s *spy) IO(job func()) {
	hold := s.holdIO.Load()
	s.Host.IO(func() {
		if hold != nil {
			s.heldIO.Add(1)
			<-*hold
		}
		job()
	})
}

type spyMailbox struct {
	actor.Mailbox
	spy *spy
}

func (m spyMailbox) RegisterHandlers(invoker actor.MessageInvoker, dispatcher actor.Dispatcher) {
	m.spy.alive.Add(1)
	m.Mailbox.RegisterHandlers(&spyInvoker{MessageInvoker: invoker, spy: m.spy}, dispatcher)
}

type spyInvoker struct {
	actor.MessageInvoker
	spy     *spy
	stopped bool
}

func (i *spyInvoker) InvokeUserMessage(message host.Message) {
	if see := i.spy.see.Load(); see != nil {
		(*see)(host.Unrelayed(message))
	}
	i.MessageInvoker.InvokeUserMessage(message)
}

func (i *spyInvoker) InvokeSystemMessage(message host.Message) {
	if _, isStop := message.(*actor.Stop); isStop && !i.stopped {
		i.stopped = true
		i.spy.alive.Add(-1)
	}
	i.MessageInvoker.InvokeSystemMessage(message)
}

type testNode struct {
	*Node
	*spy
	t   *testing.T
	dir string
}

func startNode(t *testing.T, dir string, limits Limits) *testNode {
	t.Helper()
	n := &testNode{spy: &spy{Host: host.NewMachine(2)}, t: t, dir: dir}
	node, err := Start(Config{DataDir: dir, MemoryBytes: 256 << 20, Limits: limits, Host: n.spy})
	if err != nil {
		t.Fatal(err)
	}
	n.Node = node
	t.Cleanup(n.stop)
	return n
}

func (n *testNode) stop() {
	if err := n.Stop(); err != nil {
		n.t.Error(err)
	}
}

func (n *testNode) files() int {
	entries, err := os.ReadDir(filepath.Join(n.dir, "segments"))
	if err != nil {
		n.t.Fatal(err)
	}
	return len(entries)
}

type client struct {
	*Session
	t *testing.T
}

func (n *testNode) client() client {
	s, err := n.Connect("troupe", "troupe", nil)
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(s.Close)
	return client{s, n.t}
}

func (c client) start(sql string) (*Execution, error) {
	statements, err := c.Parse(sql)
	if err != nil {
		return nil, err
	}
	return c.Execute(statements[0], nil)
}

// try returns a statement's rows, with | between rows.
func (c client) try(sql string) (string, error) {
	e, err := c.start(sql)
	if err != nil {
		return "", err
	}
	return drain(e)
}

func drain(e *Execution) (string, error) {
	defer e.Close()
	var rows []string
	for {
		batch, err := e.Next()
		if batch == nil {
			return strings.Join(rows, "|"), err
		}
		for row := range batch.Len {
			rows = append(rows, formattest.PrintRow(batch, row))
		}
	}
}

func (c client) run(sql string) string {
	c.t.Helper()
	rows, err := c.try(sql)
	if err != nil {
		c.t.Fatalf("%.100s: %v", sql, err)
	}
	return rows
}

func (c client) expect(sql, want string) {
	c.t.Helper()
	if got := c.run(sql); got != want {
		c.t.Fatalf("%s\ngot:  %.300s\nwant: %.300s", sql, got, want)
	}
}

// pairs returns the lines "k,v" for k from first on.
func pairs(first, count, v int) []byte {
	var text []byte
	for k := first; k < first+count; k++ {
		text = fmt.Appendf(text, "%d,%d\n", k, v)
	}
	return text
}

func (c client) startCopy(table string, text []byte) (*Execution, error) {
	e, err := c.start("COPY " + table + " FROM STDIN CSV")
	if err != nil {
		return nil, err
	}
	return e, e.Write(text)
}

func (c client) copy(table string, text []byte) error {
	e, err := c.startCopy(table, text)
	if err != nil {
		return err
	}
	defer e.Close()
	_, err = e.Finish()
	return err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectState(t *testing.T, err error, state sqlerr.State) {
	t.Helper()
	if !sqlerr.Is(err, state) {
		t.Fatalf("got %v, want state %s", err, state)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: ", what)
		}
	}
}
