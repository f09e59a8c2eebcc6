package simtests

import (
	"fmt"
	"time"

	"github.com/troupe-db/troupe/internal/format/formattest"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/model"
	"github.com/troupe-db/troupe/supervision"
)

// client sends statements through a Session, as a connection of the server does. It outlives the node's crashes.
type client struct {
	*simulation
	name string
	todo []*statement

	// running is set while it has a process, and connecting while that waits for a session.
	running, connecting bool
	session             *supervision.Session
	// partial is the session's enable_unique_key_partial_update, and timeout its statement_timeout.
	partial bool
	timeout time.Duration
	// current is the statement under way.
	current *statement
}

// answer is how a statement ended.
type answer struct {
	count int
	rows  []string
	err   error
}

var errLeft = sqlerr.New(sqlerr.ConnectionFailure, "the client left")

func (c *client) work() {
	for len(c.todo) > 0 {
		if c.world.Sleep(c.todo[0].pause); c.stopping {
			break
		}
		next := c.todo[0]
		c.todo = c.todo[1:]
		c.begun++
		c.perform(next)
	}
	c.disconnect()
	c.running = false
}

func (c *client) disconnect() {
	if session := c.session; session != nil {
		c.session = nil
		session.Close()
	}
}

// perform sends a statement, and notes what came of it for the checks.
func (c *client) perform(s *statement) answer {
	name := fmt.Sprintf("%s #%d", c.name, s.number)
	c.current = s
	if err := c.prepare(s); err != nil {
		c.excuse(name, err)
		c.disconnect()
		c.current = nil
		return answer{err: err}
	}
	c.observe("%s sends %.200s", name, s)
	call := &model.Call{Name: fmt.Sprintf("%s: %.200s", name, s), Op: s.op, Begin: c.world.Tick()}
	c.beginCall(c.name, s, call)
	c.beginCreation(s, call)
	a := c.send(s)
	c.current = nil
	c.endCall(name, s, call, a)
	c.endCreation(s, a)
	if s.reads != nil && call.Result != "" {
		c.checkCopy(s.reads, call, a.count)
	}
	if sqlerr.Is(a.err, sqlerr.AdminShutdown) || a.err == errLeft && s.manner == vanishes {
		c.disconnect()
	}
	return a
}

func (c *client) prepare(s *statement) (err error) {
	if c.session == nil {
		c.connecting, c.partial, c.timeout = true, false, 0
		c.session, err = c.node.Connect("troupe", "troupe", nil)
		if c.connecting = false; err != nil {
			return err
		}
	}
	if s.timeout != c.timeout {
		c.timeout, c.happened["timeout"] = s.timeout, true
		if err := c.send(&statement{sql: fmt.Sprint("SET statement_timeout = ", s.timeout.Milliseconds())}).err; err != nil {
			return err
		}
	}
	if s.partial != c.partial {
		c.partial = s.partial
		return c.send(&statement{sql: fmt.Sprint("SET enable_unique_key_partial_update = ", s.partial)}).err
	}
	return nil
}

func (c *client) send(s *statement) (a answer) {
	parsed, err := c.session.Parse(s.sql)
	if err != nil {
		return answer{err: err}
	}
	e, err := c.session.Execute(parsed[0], nil)
	if err != nil {
		return answer{err: err}
	}
	if a.err = c.exchange(s, e, &a); a.err == nil {
		var result supervision.Result
		result, a.err = e.Finish()
		a.count = int(result.Rows)
	}
	// One that vanishes leaves its statement to the end of its session.
	if a.err != errLeft || s.manner != vanishes {
		e.Close()
	}
	return a
}

// exchange sends the statement's input and takes its rows, with the client's manner halfway.
func (c *client) exchange(s *statement, e *supervision.Execution, a *answer) error {
	if !e.CopyIn && e.Columns == nil {
		return nil
	}
	if e.CopyIn {
		if err := e.Write([]byte(s.input[:len(s.input)/2])); err != nil {
			return err
		}
	}
	if s.manner != prompt {
		if c.world.Sleep(c.limits.Compaction.LeaseTerm / 4); s.manner != dawdles {
			return errLeft
		}
	}
	if e.CopyIn {
		return e.Write([]byte(s.input[len(s.input)/2:]))
	}
	for {
		batch, err := e.Next()
		if batch == nil {
			return err
		}
		for row := range batch.Len {
			a.rows = append(a.rows, formattest.PrintRow(batch, row))
		}
	}
}
