package simtests

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/model"
)

// transaction is what a client knows of the block that it is in.
type transaction struct {
	*statement
	model  *model.Transaction
	failed bool
	// calls are those that have succeeded and have not been rolled back.
	calls      []*model.Call
	savepoints []mark
	cursors    []openCursor
}

// mark is how many calls and cursors there were at a savepoint.
type mark struct {
	name           string
	calls, cursors int
}

// openCursor has the call that declared it, which is to get the rows.
type openCursor struct {
	*cursor
	call *model.Call
}

func (t *transaction) declared(c *cursor) *model.Call {
	if i := slices.IndexFunc(t.cursors, func(open openCursor) bool { return open.cursor == c }); i >= 0 {
		return t.cursors[i].call
	}
	return nil
}

// succeeded follows each of the transaction's statements that has.
func (c *client) succeeded(s *statement, call *model.Call) {
	switch t := c.txn; {
	case call.Op != nil:
		t.calls = append(t.calls, call)
	case s.declares != nil:
		t.cursors = append(t.cursors, openCursor{s.declares, call})
	case s.fetches != nil && t.declared(s.fetches) != nil:
		read := t.declared(s.fetches)
		read.Op, read.Result = s.fetches.read.op, call.Result
		c.calls = append(c.calls, read)
	}
}

// transact sends a block. As a careless client would, it goes on after an error, unless that has ended the transaction.
func (c *client) transact(s *statement) {
	b := s.block
	if c.perform(&statement{number: s.number, sql: "SELECT", timeout: s.timeout, lockTimeout: s.lockTimeout}).err != nil {
		return
	}
	t := &transaction{statement: s, model: &model.Transaction{Repeatable: b.repeatable}}
	if c.txn = t; b.implicit {
		c.session.Gather()
	}
	t.failed = c.call(&statement{sql: b.opening(), control: configures}).err != nil
	for i, begun := 0, !t.failed; i < len(b.steps) && begun && c.session != nil && !(b.implicit && t.failed); i++ {
		c.world.Sleep(b.steps[i].pause)
		if c.step(*b.steps[i], i+1); b.steps[i].rival != nil {
			c.startRival(b.steps[i].rival, fmt.Sprintf("rival%d.%d", s.number, i+1))
		}
	}
	if c.session != nil {
		c.conclude()
	}
	c.txn = nil
}

// startRival gives a statement a client, and a while to end. It may have to wait for the transaction that starts it.
func (s *simulation) startRival(st *statement, name string) {
	rival := s.newClient(name)
	if s.cluster != nil {
		rival.machine = s.anyServer()
	}
	if rival.machine == nil {
		return
	}
	rival.running, s.clients = true, append(s.clients, rival)
	s.world.Go(rival.host, name, func() {
		if !rival.stopping {
			rival.perform(st)
		}
		rival.disconnect()
		rival.running, s.clients = false, slices.DeleteFunc(s.clients, func(c *client) bool { return c == rival })
	})
	for i := 0; i < 5 && rival.running; i++ {
		s.world.Sleep(3 * ms)
	}
}

func (c *client) step(s statement, number int) {
	t := c.txn
	s.number, s.timeout, s.lockTimeout = number, t.timeout, t.lockTimeout
	at := len(t.savepoints) - 1
	for at >= 0 && t.savepoints[at].name != s.savepoint {
		at--
	}
	send := c.call
	switch {
	case t.failed && s.control != returns:
		s.op, s.join, s.want = nil, nil, errorResult(sqlerr.InFailedTransaction)
	case at < 0 && (s.control == returns || s.control == releases):
		s.want = errorResult(sqlerr.InvalidSavepoint)
	case s.fetches != nil && t.declared(s.fetches) == nil:
		s.want = errorResult(sqlerr.InvalidCursorName)
	case s.control == "":
		send = c.perform
	}
	switch err := send(&s).err; {
	case err == errLeft && s.input == "": // To close a query early is no error.
		t.failed = c.session != nil && c.session.Status() == planner.Failed && c.happened["panic"]
	case err != nil:
		t.failed = true
	case s.want.Failed():
	case s.control == saves:
		t.savepoints = append(t.savepoints, mark{s.savepoint, len(t.calls), len(t.cursors)})
	case s.control == releases:
		t.savepoints = t.savepoints[:at]
	case s.control == returns:
		to := t.savepoints[at]
		c.reachIf(savepointUsed, slices.ContainsFunc(t.calls[to.calls:], isLoad))
		t.failed, t.savepoints, t.calls, t.cursors = false, t.savepoints[:at+1], slices.Clip(t.calls[:to.calls]), t.cursors[:to.cursors]
	}
	// A planner that has been stopped leaves the status as it was.
	if mayBeGone := t.failed && c.isExcused(sqlerr.AdminShutdown); c.session != nil && !t.block.implicit && !mayBeGone {
		if status := c.session.Status(); status == planner.Idle || t.failed != (status == planner.Failed) {
			c.fail("result", "%s leaves its block with the status %c", c.nameOf(&s), status)
		}
	}
}

func isLoad(call *model.Call) bool {
	_, is := call.Op.(model.Load)
	return is
}

func (c *client) conclude() {
	t := c.txn
	last := &statement{number: len(t.block.steps) + 1, sql: string(t.block.ending), lockTimeout: t.lockTimeout}
	switch {
	case t.block.ending == hangsUp:
		c.reachIf(blockDropped, slices.ContainsFunc(t.calls, isLoad))
		c.disconnect()
		return
	case t.block.implicit:
		last.sql = syncs
	}
	if t.block.ending == commits && !t.failed {
		last.op = model.Commit{}
	}
	err := c.call(last).err
	c.reachIf(blockCommitted, err == nil && last.op != nil && slices.ContainsFunc(t.calls, isLoad))
	// With that error the planner may be gone for good.
	if c.session != nil && c.session.Status() != planner.Idle && !sqlerr.Is(err, sqlerr.CompletionUnknown) {
		c.fail("result", "%s leaves its block open", c.nameOf(last))
	}
	for _, open := range t.cursors {
		if open.held && err == nil && last.op != nil && c.session != nil {
			c.call(open.fetch())
		}
	}
}

// enlist makes a call one of the client's transaction.
func (c *client) enlist(s *statement, call *model.Call) {
	t := c.txn
	if t.model.Begin == 0 && s.control == "" {
		t.model.Begin = call.Begin
	}
	call.In, call.Follows = t.model, slices.Clip(t.calls)
}
