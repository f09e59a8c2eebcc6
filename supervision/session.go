package supervision

import (
	"cmp"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/janitor"
	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// Session is one connection's side of its planner. Its calls block. One
// goroutine uses it and its executions, but any may call Cancel.
type Session struct {
	node    *Node
	inbox   *host.Inbox
	planner *actor.PID
	// connection is a writer that lasts as long as the session, and so keeps the janitor from its temporary tables.
	connection catalog.Connection
	// last names the newest statement, and with it the planner's incarnation.
	last     planner.Ref
	settings *settings.Settings
	running  map[planner.Ref]*Execution
	// standing is the planner's last word on transactions, and eras counts those that ended without it.
	standing planner.Standing
	eras     uint64
	// isInScript is set if what it gathers are the statements of one text.
	gathers, isInScript bool
	// outside are the settings from before the open transaction.
	outside *settings.Settings
	// jobsBefore is the catalog from before the open transaction first started a job, or nil.
	jobsBefore *catalog.Catalog
	// gone is set once the planner has stopped.
	gone error
	// caughtUp is the answer to the last catchUp, unless it awaitsAnswer.
	caughtUp     cluster.Answer
	awaitsAnswer bool

	pid           int32
	backend       backend
	noted         noted
	held          held
	portalsOpened uint64
}

// ErrShutdown ends the statements of a node that stops.
var ErrShutdown = sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command")

var errRestarted = sqlerr.New(sqlerr.InternalError, "the statement failed; the server's log has the cause")

// Connect starts a session for a user whom the caller vouches for.
func (n *Node) Connect(user, database string, startup []settings.Setting) (*Session, error) {
	behind := n.CatchUp()
	initial, err := n.logIn(user, database, startup)
	// A node that is cut off takes only a client that has asked for reads as stale as it can give.
	if behind != nil && (err != nil || !n.seat.IsFresh(initial.MaxStaleness())) {
		return nil, behind
	} else if err != nil {
		return nil, err
	}
	return n.open(initial)
}

func (n *Node) open(initial *settings.Settings) (*Session, error) {
	n.gate.RLock()
	defer n.gate.RUnlock()
	if n.stopped {
		return nil, ErrShutdown
	}
	s := &Session{node: n, inbox: n.tree.NewInbox(), settings: initial, running: map[planner.Ref]*Execution{}}
	s.standing.Status = planner.Idle
	s.connection = catalog.Connection(n.rowsets.NewWriter())
	for {
		n.tree.Send(n.tree.Root(), connect{s.inbox.PID(), s.connection})
		if ready, ok := s.inbox.Take().(planner.Ready); ok {
			s.planner, s.last.Incarnation = ready.Planner, ready.Incarnation
			s.inbox.Watch(s.planner)
			s.register()
			return s, nil
		}
	}
}

// Parse splits a text into statements. It needs no actor, so a long text holds up nobody else.
func (s *Session) Parse(sql string) ([]parse.Statement, error) {
	s.Note(sql)
	if !s.backend.attended.Load() {
		s.held.releaseRequest()
	}
	statements, spans, err := parse.ParseWithin(sql, s.Reserve)
	if err != nil {
		s.listRefusal(nil, err)
		s.Fail()
	} else if spans != nil {
		s.noted.script, s.noted.spans = sql, spans
	}
	return statements, err
}

// Describe returns the types of a statement's parameters and result.
func (s *Session) Describe(statement parse.Statement, declared []types.Type) (bind.Description, error) {
	if fetch, isFetch := statement.(*parse.Fetch); isFetch {
		return bind.Description{Params: declared, Columns: s.columnsOf(fetch)}, s.admit(statement)
	}
	if err := s.freshen(statement); err != nil {
		s.listRefusal(statement, err)
		s.Fail()
		return bind.Description{}, err
	}
	e := s.begin(false)
	s.send(planner.Describe{Request: s.request(e), Statement: statement, Declared: declared})
	s.await(e.hasEnded)
	s.listRefusal(statement, e.last.Err)
	return e.last.Description, e.last.Err
}

// start gives the planner a statement. It returns once that is ready to yield or take rows, or has ended.
func (s *Session) start(statement parse.Statement, params []expr.Const) (*Execution, error) {
	if err := s.freshen(statement); err != nil {
		return nil, err
	}
	e := s.begin(s.mayCommit(statement))
	s.list(e, statement)
	switch c := statement.(type) {
	case *parse.Transaction:
		e.concludes = c.Verb == parse.Commit || c.Verb == parse.Rollback
	case *parse.Copy:
		e.listing.row.Kind = activity.CopyLoad
	}
	s.noteJobs(statement)
	s.send(planner.Execute{Request: s.request(e), Statement: statement, Params: params})
	s.repeatCancel()
	s.await(func() bool { return e.begun || e.hasEnded() })
	if s.awaitJobs(e); !e.begun && e.last.Err != nil {
		return nil, e.last.Err
	}
	if e.file != "" {
		return e, e.copyFile()
	}
	return e, nil
}

// Settings returns the session's variables as they stand.
func (s *Session) Settings() *settings.Settings { return s.settings }

// Close abandons the session's statements, its transaction and its temporary tables.
func (s *Session) Close() {
	s.node.tree.Stop(s.planner)
	s.await(func() bool { return s.gone != nil })
	s.inbox.Close()
	s.unregister()
	if s.node.rowsets.EndWriter(uint64(s.connection)); s.node.Catalog().Temporary(s.connection) != nil {
		s.node.tree.Send(s.node.tree.Child(janitorName), janitor.Disconnected{})
	}
}

func (s *Session) send(message host.Message) { s.node.tree.Send(s.planner, message) }

func (s *Session) begin(mayCommit bool) *Execution {
	s.last.Serial++
	e := &Execution{session: s, ref: s.last, mayCommit: mayCommit, outlook: outlook{session: s}}
	if s.gone != nil {
		e.last = &planner.Ended{Err: s.gone}
	} else {
		s.running[e.ref] = e
		s.observe()
	}
	return e
}

// await hands the planner's messages to their executions until done holds.
func (s *Session) await(done func() bool) {
	for !done() {
		message := s.inbox.Take()
		if _, isLast := message.(*actor.Terminated); !isLast && s.hasLapsed() {
			continue
		}
		switch m := message.(type) {
		case cluster.Answer:
			if m.ID == s.caughtUp.ID {
				s.caughtUp, s.awaitsAnswer = m, false
			}
		case planner.Begun:
			s.standing = m.Standing
			s.running[m.Ref].begin(m)
		case planner.Rows:
			s.running[m.Ref].arrive(m.Batch)
		case planner.InputCredit:
			s.running[m.Ref].credited(m)
		case planner.Ended:
			s.doubt(&m)
			s.standing = m.Standing
			s.running[m.Ref].end(&m)
			delete(s.running, m.Ref)
			if m.Settings != nil {
				s.settings = m.Settings
			}
			s.observe()
		case planner.Ready:
			s.last.Incarnation = m.Incarnation
			s.loseTransaction()
			s.failAll(errRestarted)
		case *actor.Terminated:
			if s.standing.Status == planner.InBlock {
				s.standing.Status = planner.Failed
			}
			s.gone = cmp.Or[error](s.Terminated(), ErrShutdown)
			s.failAll(s.gone)
		}
	}
}

// failAll ends the statements of a planner that has died. One that writes may have committed.
func (s *Session) failAll(err error) {
	for _, e := range s.running {
		last := &planner.Ended{Err: err, Tally: e.tally}
		if e.mayHaveCommitted() && (s.gone == nil || e.outlook.hasSentCommit.Load()) {
			last.Err = sqlerr.New(sqlerr.CompletionUnknown, "the statement was interrupted, and may or may not have committed")
		}
		e.end(last)
	}
	clear(s.running)
}
