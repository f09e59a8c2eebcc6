// Package refresher has the actor that refreshes asynchronous views, on their schedules and after commits to their tables.
// What is due follows from the snapshot alone, so a restart loses nothing. In a cluster only the leader's works.
//
// It is a part of the engine and may change.
package refresher

import (
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// maxRunning leaves threads and memory to queries, yet lets small views pass a large one.
	maxRunning = 4
	// lockTimeout frees a place that a transaction holds up by refreshing the same view.
	lockTimeout = "10s"
	// minRest spaces a view's refreshes, each of which changes the catalog.
	minRest = 100 * time.Millisecond
	// The pause after a failure doubles, from the first to the longest.
	firstBackoff, longestBackoff = time.Second, 5 * time.Minute
)

// Env is what the refresher needs of its node.
type Env struct {
	Planners *planner.Env
	Failures *Failures
}

type refresher struct {
	self *host.Self
	env  *Env
	// runs are under way, each on a planner of its own.
	runs  []*run
	rests map[catalog.ID]rest
	// alarm, unless zero, is when the timer that stopAlarm ends will ring.
	alarm     time.Time
	stopAlarm func()
}

type run struct {
	view    *catalog.Table
	request planner.Execute
	planner *actor.PID
	began   time.Time
}

// rest keeps a view from being refreshed again too soon.
type rest struct {
	until   time.Time
	backoff time.Duration
}

type ring struct{}

// Produce returns the producer of a node's one refresher.
func Produce(env *Env) host.Producer {
	return func(self *host.Self) host.Actor {
		return &refresher{self: self, env: env, rests: map[catalog.ID]rest{}}
	}
}

func (r *refresher) Receive(message host.Message) {
	switch m := message.(type) {
	case ring:
		r.alarm = time.Time{}
	case planner.Ready:
		r.ready(m)
	case planner.Ended:
		if at := slices.IndexFunc(r.runs, func(run *run) bool { return run.request.Ref == m.Ref }); at >= 0 {
			r.end(r.runs[at], m.Err)
		}
	case host.Started, host.Restarted, publisher.Outdated:
	default:
		return
	}
	if r.env.Planners.Seat.Leads() {
		r.startWhatIsDue()
	} else {
		r.standDown()
	}
}

// standDown leaves the views to the leader's refresher, which finds due whatever has not committed.
func (r *refresher) standDown() {
	for _, run := range r.runs {
		r.self.Stop(run.planner)
	}
	r.runs = nil
	clear(r.rests)
	r.env.Failures.byView.Store(nil)
}

func (r *refresher) startWhatIsDue() {
	snapshot := r.env.Planners.Snapshots.Acquire()
	defer snapshot.Release()
	c, now := snapshot.Catalog, r.self.Now()
	lastChange := func(table *catalog.Table) uint64 { return uint64(snapshot.LastChange(c, table, r.env.Planners.Meta)) }
	var due []*catalog.Table
	rests := map[catalog.ID]rest{}
	for _, view := range c.AsyncViews() {
		policy, at := view.View.Policy, r.rests[view.ID].until
		if view.View.Paused || policy.Trigger == catalog.OnManual {
			continue
		}
		rests[view.ID] = r.rests[view.ID]
		if policy.Trigger == catalog.OnSchedule && view.View.NextRefresh().After(at) {
			at = view.View.NextRefresh()
		}
		switch {
		case slices.ContainsFunc(r.runs, func(run *run) bool { return run.view.ID == view.ID }):
		case policy.Trigger == catalog.OnCommit && c.IsCurrent(view, lastChange):
		case at.After(now):
			r.ringBy(at)
		default:
			due = append(due, view)
		}
	}
	r.rests = rests
	slices.SortStableFunc(due, func(a, b *catalog.Table) int { return a.View.Built.At.Compare(b.View.Built.At) })
	for _, view := range due[:min(len(due), maxRunning-len(r.runs))] {
		r.start(c, view)
	}
}

func (r *refresher) ringBy(at time.Time) {
	if !r.alarm.IsZero() && !at.Before(r.alarm) {
		return
	}
	if r.stopAlarm != nil {
		r.stopAlarm()
	}
	r.alarm, r.stopAlarm = at, r.self.After(at.Sub(r.self.Now()), ring{})
}

func (r *refresher) start(c *catalog.Catalog, view *catalog.Table) {
	settings, err := bind.OwnerSettings(c, view, catalog.Superuser)
	if err == nil {
		settings, err = settings.Set("lock_timeout", []string{lockTimeout})
	}
	if err != nil {
		panic("refresher: " + err.Error())
	}
	// The statement is the server's, but any refresh runs its query as the view's owner.
	request := planner.Execute{
		Request:   planner.Request{Settings: settings, Status: planner.Idle},
		Statement: &parse.Refresh{Name: parse.Name{Parts: []string{c.SchemaByID(view.Schema).Name, view.Name}}},
	}
	pid := r.self.Spawn("planner", planner.Produce(r.env.Planners, r.self.PID(), 0))
	r.runs = append(r.runs, &run{view: view, request: request, planner: pid, began: r.self.Now()})
}

func (r *refresher) ready(m planner.Ready) {
	at := slices.IndexFunc(r.runs, func(run *run) bool { return run.planner.Equal(m.Planner) })
	if at < 0 {
		return
	}
	if run := r.runs[at]; run.request.Incarnation != 0 {
		r.end(run, sqlerr.New(sqlerr.InternalError, "the refresh failed; the server's log has the cause"))
	} else {
		run.request.Incarnation = m.Incarnation
		r.self.Send(run.planner, run.request)
	}
}

func (r *refresher) end(ended *run, err error) {
	r.runs = slices.DeleteFunc(r.runs, func(other *run) bool { return other == ended })
	r.self.Stop(ended.planner)
	view, now := ended.view, r.self.Now()
	if r.env.Failures.note(view, err); err == nil {
		// Resting as long as it worked, a view whose tables never stand still is refreshed for half of the time at most.
		r.rests[view.ID] = rest{until: now.Add(max(now.Sub(ended.began), minRest))}
		return
	}
	backoff := min(max(2*r.rests[view.ID].backoff, firstBackoff), longestBackoff)
	r.rests[view.ID] = rest{now.Add(backoff), backoff}
	r.self.Log.Warn("cannot refresh a materialized view", "view", view.Name, "error", err, "retry", backoff)
}
