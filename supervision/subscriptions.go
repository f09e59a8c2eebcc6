package supervision

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/actors/subscriber"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Mirrorer does the work of the catalog's subscriptions. Any goroutine may call it.
type Mirrorer interface {
	// Command carries out a superuser's CREATE, DROP or REFRESH PUBLICATION, which is in no transaction, on a node that is fresh.
	// ctx ends once the statement is cancelled or its time is up, or its session or the node ends. Its cause is the error to return.
	Command(ctx context.Context, role, database catalog.ID, command parse.SubscriptionCommand) ([]sqlerr.Notice, error)
	// Show checks a connection string, and returns what may be shown of it.
	Show(connection string) (string, error)
	subscriber.Attempter
}

// MirrorBy names the node's mirrorer. Without one, subscriptions are only kept, and their statements are refused.
func (n *Node) MirrorBy(m Mirrorer) {
	n.mirrorer.Store(&m)
	n.wakeSubscribers()
}

// Now returns the time by the node's host.
func (n *Node) Now() time.Time { return n.host.Now() }

func (n *Node) wakeSubscribers() { n.tree.Send(n.tree.Child(subscriber.Name), subscriber.Changed{}) }

func (n *Node) attempter() subscriber.Attempter {
	if m := n.mirrorer.Load(); m != nil {
		return *m
	}
	return nil
}

// Subscriber returns how a subscription is doing, if the node leads. It sends no message.
func (n *Node) Subscriber(id catalog.ID) activity.Subscriber {
	report := n.envs.subscribers.Reports.Of(id)
	report.Node = n.envs.planners.Node
	// A position that cannot be read is the attempt's to report.
	if stored, err := replication.MarkOf(n.Position(id)); err == nil {
		if report.Applied = cmp.Or(report.Applied, stored.LSN); report.AsOf.IsZero() {
			report.AsOf = stored.AsOf
		}
	}
	return report
}

func (o *outlook) Subscriber(id catalog.ID) activity.Subscriber { return o.session.node.Subscriber(id) }

// subscriptionCommand is listed like any statement, though the planner never hears of it.
func (s *Session) subscriptionCommand(command parse.SubscriptionCommand) (*Execution, error) {
	if err := s.freshen(command); err != nil {
		return nil, err
	}
	if alter, isAlter := command.(*parse.AlterSubscription); isAlter && alter.Action != parse.RefreshPublication {
		return s.alterSubscription(*alter)
	}
	e := s.begin(false)
	if e.hasEnded() {
		return nil, e.last.Err
	}
	s.list(e, command)
	last := &planner.Ended{Result: Result{Command: command.Tag()}}
	// Deferred, so that a panic leaves no statement listed.
	defer func() {
		e.end(last)
		delete(s.running, e.ref)
		s.observe()
	}()
	last.Notices, last.Err = s.askMirrorer(command)
	return e, last.Err
}

// alterSubscription starts a statement that asks nothing of the source.
func (s *Session) alterSubscription(alter parse.AlterSubscription) (_ *Execution, err error) {
	if alter.Action != parse.SetConnection {
		return s.start(&alter, nil)
	}
	// A connection string can name the server's files.
	mirrorer, err := s.mirrorerFor(&alter)
	if err == nil {
		alter.Source, err = mirrorer.Show(alter.Connection)
	}
	if err != nil {
		return nil, err
	}
	return s.start(&alter, nil)
}

func (s *Session) mirrorerFor(command parse.SubscriptionCommand) (Mirrorer, error) {
	switch mirrorer := s.node.mirrorer.Load(); {
	case !s.node.Catalog().IsSuperuser(s.settings.Role()):
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for %s", command.Tag()).WithDetail("Only a superuser may manage subscriptions.")
	case mirrorer == nil:
		return nil, sqlerr.Unsupported("%s on this node", command.Tag())
	default:
		return *mirrorer, nil
	}
}

func (s *Session) askMirrorer(command parse.SubscriptionCommand) ([]sqlerr.Notice, error) {
	mirrorer, err := s.mirrorerFor(command)
	database := s.node.Catalog().Database(s.settings.Database())
	switch {
	case s.settings.ReadOnly():
		return nil, sqlerr.New(sqlerr.ReadOnlyTransaction, "cannot execute %s in a read-only transaction", command.Tag())
	case err != nil:
		return nil, err
	case s.standing.Status != planner.Idle || s.isInScript:
		// What it does at the source cannot be rolled back.
		return nil, sqlerr.New(sqlerr.ActiveTransaction, "%s cannot run inside a transaction block", command.Tag())
	case database == nil:
		return nil, sqlerr.New(sqlerr.InvalidDatabaseName, `database "%s" does not exist`, s.settings.Database())
	}
	ctx, release := s.statementContext()
	defer release()
	notices, err := mirrorer.Command(ctx, s.settings.Role(), database.ID, command)
	switch {
	case err == nil || sqlerr.Is(err, sqlerr.CompletionUnknown):
	case ctx.Err() != nil:
		// The error may be only how the interruption showed.
		err = context.Cause(ctx)
	case sqlerr.Is(err, sqlerr.AdminShutdown):
		// It is the source that has shut down. That code would close the client's connection.
		lost := *sqlerr.From(err)
		lost.State = sqlerr.ConnectionFailure
		err = &lost
	}
	return notices, err
}

// innerSession is the key under which a statement's context has the session that works for it.
type innerSession struct{}

// EndWith passes on to the session whatever interrupts the statement whose context a Mirrorer's Command was given.
// context.AfterFunc would do that on a goroutine of its own, beyond the simulator.
func (s *Session) EndWith(ctx context.Context) {
	s.Attend()
	if ctx.Value(innerSession{}).(*atomic.Pointer[Session]).Store(s); ctx.Err() != nil {
		s.interruptFor(context.Cause(ctx))
	}
}

// interruptFor lets a commit that is under way outlast a cancel, so that its outcome is known.
func (s *Session) interruptFor(cause error) {
	if sqlerr.Is(cause, sqlerr.QueryCanceled) {
		s.Cancel()
	} else {
		s.Terminate(cause)
	}
}

// statementContext is for a statement that runs on the session's goroutine. It ends for what would end one of the planner's.
func (s *Session) statementContext() (ctx context.Context, release func()) {
	inner := new(atomic.Pointer[Session])
	ctx, cancel := context.WithCancelCause(context.WithValue(s.node.life, innerSession{}, inner))
	interrupt := func(cause error) {
		cancel(cause)
		if session := inner.Load(); session != nil {
			session.interruptFor(cause)
		}
	}
	b := &s.backend
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.interrupt = interrupt; b.cause != nil {
		interrupt(b.cause)
	} else if s.isCanceled() {
		interrupt(planner.ErrCanceled)
	}
	stopTimer := func() {}
	if limit := s.settings.StatementTimeout(); limit > 0 {
		stopTimer = s.node.host.After(limit, func() { interrupt(planner.ErrTimeout) })
	}
	return ctx, func() {
		stopTimer()
		inner.Store(nil)
		cancel(nil)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.interrupt = nil
	}
}
