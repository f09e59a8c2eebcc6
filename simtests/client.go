package simtests

import (
	"cmp"
	"fmt"

	"github.com/troupe-db/troupe/internal/format/formattest"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/model"
	"github.com/troupe-db/troupe/simtests/world"
	"github.com/troupe-db/troupe/supervision"
)

// client sends statements through a Session, as a connection of the server does. It outlives the node's crashes.
type client struct {
	*simulation
	// machine is the one that it connects to. In a cluster it is nil between two.
	*machine
	name string
	todo []*statement
	// database, unless empty, is the one to connect to.
	database string

	// running is set while it has a process, and connecting while that waits for a session.
	running, connecting bool
	session             *supervision.Session
	// prepared are the session's, by their text.
	prepared map[string]*supervision.Repetition
	// txn is nil outside a block.
	txn *transaction
	// current is the statement under way.
	current *statement
	// commanding is set during a statement about a subscription, which connects too.
	commanding bool
	// lastRead is the serial of the subscription's position when it last read the mirrors.
	lastRead uint64
}

// answer is how a statement ended.
type answer struct {
	count         int
	columns, rows []string
	err           error
}

var errLeft = sqlerr.New(sqlerr.ConnectionFailure, "the client left")

func (s *simulation) newClient(name string) *client {
	c := &client{simulation: s, name: name}
	if s.cluster == nil {
		c.machine = s.machines[0]
	}
	return c
}

// begin starts the process that sends its statements.
func (c *client) begin() {
	var on *world.Host
	if c.running = true; c.machine != nil {
		on = c.host
	}
	c.world.Go(on, c.name, c.work)
}

// loseMachine follows the end of its process. In a cluster it goes on elsewhere.
func (c *client) loseMachine() {
	wasRunning := c.running
	c.session, c.prepared, c.txn, c.running, c.connecting = nil, nil, nil, false, false
	if c.cluster == nil {
		return
	}
	if c.machine, c.current = nil, nil; wasRunning && len(c.todo) > 0 {
		c.begin()
	}
}

func (c *client) work() {
	for len(c.todo) > 0 {
		if c.world.Sleep(c.todo[0].pause); c.cluster != nil {
			c.roam()
		} else if c.stopping {
			break
		}
		next := c.todo[0]
		if next.drains != nil {
			c.askRemoval(next)
			continue
		}
		c.todo = c.todo[1:]
		c.begun++
		switch {
		case next.block != nil:
			c.transact(next)
		case next.batch != nil:
			c.consume(next)
		case next.errand != 0:
			c.run(next)
		case next.sql == backsUp:
			c.backUp(next)
		case next.passes > 0:
			c.passTime(next.passes)
		default:
			c.perform(next)
		}
	}
	c.disconnect()
	c.running = false
}

func (c *client) disconnect() {
	if session := c.session; session != nil {
		c.session, c.prepared = nil, nil
		session.Close()
	}
}

func (c *client) nameOf(s *statement) string {
	if c.txn != nil {
		return fmt.Sprintf("%s #%d.%d", c.name, c.txn.number, s.number)
	}
	return fmt.Sprintf("%s #%d", c.name, s.number)
}

// perform connects and sets variables as a statement needs, and then calls it.
func (c *client) perform(s *statement) answer {
	c.commanding = isAboutSubscription(s.sql)
	defer func() { c.commanding = false }()
	if err := c.connect(); err != nil {
		c.excuse(c.nameOf(s), err)
		return answer{err: err}
	}
	for _, set := range c.settingsFor(s) {
		if a := c.call(set); a.err != nil {
			return a
		}
	}
	return c.call(s)
}

// call sends a statement, and notes what came of it for the checks.
func (c *client) call(s *statement) answer {
	name := c.nameOf(s)
	c.observe("%s sends %.200s", name, s)
	call := &model.Call{Name: fmt.Sprintf("%s: %.200s", name, s), Op: s.op, Column: s.column, Begin: c.world.Tick()}
	if s.shows != nil {
		call.Begin = c.fresh[s.shows].since
	} else if s.staleness > 0 {
		call.Begin = c.momentBefore(s.staleness)
	}
	if s.table != nil {
		call.Table = s.table.place
	}
	if c.txn != nil {
		c.enlist(s, call)
	}
	c.beginCall(call)
	c.beginCreation(s, call)
	c.noteDDL(s)
	c.beginDeferral(s)
	c.current = s
	lastTicket := c.tickets.last
	a := c.send(s)
	c.endDeferral(s, a)
	if c.current = nil; s.drawsTickets {
		c.checkTickets(name, a.rows, lastTicket)
	}
	if c.findsUnbuilt(s, call, a) {
		c.observe("%s finds a view that is not built", name)
		c.reach(unbuiltRead)
		c.dropCall(call)
		c.takeDoubt(call)
		return a
	}
	c.endCall(name, s, call, a)
	c.endCreation(s, a)
	if s.reads != nil && call.Result != "" {
		c.checkCopy(s.reads, call, a.count)
	}
	if s.refreshes != nil && a.err == nil {
		c.refreshed(s.refreshes, call.Begin)
	} else if s.shows != nil && a.err == nil {
		c.skipRepeat(s.shows, call, a.rows)
	}
	if a.err == nil {
		c.alertWitnesses(s)
	}
	if c.txn != nil && a.err == nil {
		c.succeeded(s, call)
	}
	if sqlerr.Is(a.err, sqlerr.AdminShutdown) || sqlerr.Is(a.err, sqlerr.SnapshotTooOld) || a.err == errLeft && s.manner == vanishes {
		c.disconnect()
	}
	return a
}

func (c *client) connect() (err error) {
	if c.session == nil {
		c.connecting = true
		c.session, err = c.node.Connect("troupe", cmp.Or(c.database, "troupe"), nil)
		c.connecting = false
	}
	return err
}

// settingsFor returns the statements that give the session the variables which another needs.
func (c *client) settingsFor(s *statement) (sets []*statement) {
	current := c.session.Settings()
	set := func(differs bool, name, value string) {
		if differs {
			sets = append(sets, &statement{number: s.number, sql: "SET " + name + " = " + value, control: configures})
		}
	}
	c.happened["timeout"] = c.happened["timeout"] || s.timeout > 0
	set(s.timeout != current.StatementTimeout(), "statement_timeout", fmt.Sprint(s.timeout.Milliseconds()))
	set(s.lockTimeout != current.LockTimeout(), "lock_timeout", fmt.Sprint(s.lockTimeout.Milliseconds()))
	set(s.staleness != current.MaxStaleness(), "max_staleness", fmt.Sprint(s.staleness.Milliseconds()))
	set(s.partial != current.PartialUpdate(), "enable_unique_key_partial_update", fmt.Sprint(s.partial))
	return sets
}

func (c *client) send(s *statement) (a answer) {
	if s.sql == syncs {
		return answer{err: c.session.Sync()}
	}
	e, err := c.execute(s)
	if err != nil {
		return answer{err: err}
	}
	for _, column := range e.Columns {
		a.columns = append(a.columns, column.Name)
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

func (c *client) execute(s *statement) (*supervision.Execution, error) {
	if s.load != nil {
		return c.session.Execute(s.load, nil)
	}
	parsed, err := c.session.Parse(s.sql)
	if err != nil {
		return nil, err
	}
	if s.arguments != nil {
		return c.repeat(s, parsed[0])
	} else if s.isPreparedWrite(parsed[0]) {
		return c.repeatWrite(parsed[0])
	}
	return c.session.Execute(parsed[0], nil)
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
