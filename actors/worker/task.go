package worker

import (
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/meter"
	"github.com/troupe-db/troupe/internal/sql/exec/exchange"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/sql/plan"
)

const (
	// reportEvery is how often a task that is at work tells its progress.
	reportEvery = 200 * time.Millisecond
	// A node whose order has not come yet is asked again after a pause, which doubles up to the longest.
	firstPause, longestPause = time.Millisecond, 256 * time.Millisecond
)

// task is one node's part in a run.
type task struct {
	self *host.Self
	env  *Env
	order
	// workers are those of the members.
	workers []*actor.PID
	// lead is nil but on the home node.
	*lead

	account  *memory.Account
	scratch  SpillDisk
	disk     spill.Disk
	progress meter.Progress
	reported time.Time

	// nodes are those of the plan, and links its exchanges.
	nodes []plan.Node
	links []*link
	// unfinished counts the fragments that have not ended.
	unfinished int
	// isOver says that it does no more work. It has then failed, or the planner has all that it needs.
	isOver bool
	err    error

	pause    time.Duration
	isPaused bool
}

// link is an exchange as one node has it.
type link struct {
	node   *plan.Exchange
	number int
	// fragment is nil unless this node sends by it, and inbox and reader unless it receives.
	fragment *fragment
	inbox    *exchange.Inbox
	// reader is nil for the planner's gather too.
	reader *fragment
}

type pauseOver struct{}

// produceTask takes the planner's request on the home node, and else nil.
func produceTask(env *Env, o order, request *Run) host.Producer {
	return func(self *host.Self) host.Actor {
		t := &task{self: self, env: env, order: o, pause: firstPause}
		for i := range o.Members {
			t.workers = append(t.workers, env.Seat.Child(&o.Members[i], Name))
		}
		if request != nil {
			t.lead = &lead{request: request, reports: make([]report, len(o.Members))}
		}
		return t
	}
}

func (t *task) Receive(message host.Message) {
	switch m := message.(type) {
	case host.Started:
		if m.Again {
			t.fail(ErrLost)
		} else {
			t.start()
		}
	case Pull:
		t.pulled(m)
	case unknown:
		t.missed(m.Place)
	case probe:
		if t.lead != nil && t.isOver {
			t.send(m.From, Stop{t.ID}) // The first was lost, and a slow client may keep this task for long.
		}
	case host.Restarted:
		t.resume(m)
	case cluster.CutOff:
		t.giveUp()
	case host.Ending:
		t.halt()
		t.self.Afterwards(t.release)
	default:
		if !t.isOver {
			t.work(message)
		}
	}
}

func (t *task) work(message host.Message) {
	switch m := message.(type) {
	case want:
		t.links[m.Exchange].fragment.hear(m.From, m.Want)
	case delivery:
		t.delivered(m)
	case report:
		t.heard(m)
	case tablet.Served:
		for _, l := range t.links {
			if l.fragment != nil && l.fragment.pipelineID == m.Pipeline {
				l.fragment.served(m)
			}
		}
	case opened:
		m.fragment.begin(m.filters)
	case yielded:
		m.fragment.yielded(m)
	case pauseOver:
		t.isPaused = false
		t.repeatWants()
	}
}

func (t *task) start() {
	t.account, t.scratch = t.env.Memory.NewAccount(), NewSpillDisk(t.env.Rowsets)
	t.disk, t.nodes = spill.Limited(t.scratch, t.TempFileBytes), plan.Nodes(t.Gather)
	if t.lead != nil {
		t.giveOrders()
	}
	t.connect(t.Gather, nil)
	if t.lead != nil {
		t.links[0].inbox.OpenUnasked()
	}
	// A node may have gone since the run was laid out, and the word of it have passed this task by.
	if slices.ContainsFunc(t.needed(), func(place int) bool { return !t.env.Seat.Reaches(t.workers[place]) }) {
		t.giveUp()
	} else {
		t.report()
		t.links[0].fragment.hear(t.Home, exchange.Want{Filters: t.Filters})
	}
}

// connect lays out the exchanges at and beneath a node of the plan, which a fragment reads if that runs here.
func (t *task) connect(node plan.Node, reader *fragment) {
	if x, isExchange := node.(*plan.Exchange); isExchange {
		l := &link{node: x, number: len(t.links), reader: reader}
		if t.links = append(t.links, l); reader != nil {
			reader.inlets = append(reader.inlets, l)
		}
		if x.Route != plan.Gather || t.Place == t.Home {
			l.inbox = exchange.NewInbox(x, t.Place, t.Home, t.WindowBytes, operator.Meter{Account: t.account})
		}
		if !x.Lone || t.Place == t.Home {
			l.fragment = t.newFragment(l)
		}
		reader = l.fragment
	}
	for _, input := range plan.InputsInTurn(node) {
		t.connect(input, reader)
	}
}

// send needs no worker between two fragments of this task.
func (t *task) send(to int, message host.Message) {
	if to == t.Place {
		t.self.Send(t.self.PID(), message)
	} else {
		t.self.Send(t.workers[to], message)
	}
}

func (t *task) headerFor(to int) header {
	return header{ID: t.ID, From: t.Place, To: to, ReplyTo: t.self.Parent()}
}

// wanting returns how an exchange's inbox sends.
func (t *task) wanting(l *link) func(int, exchange.Want) {
	return func(to int, w exchange.Want) { t.send(to, want{t.headerFor(to), l.number, w}) }
}

func (t *task) delivered(m delivery) {
	l := t.links[m.Exchange]
	switch err := l.inbox.Receive(m.From, m.Delivery); {
	case err != nil:
		t.fail(err)
	case l.reader == nil:
		t.answer()
	case l.reader.awaits == l:
		l.reader.takeWave()
	}
}

// report says how far the task is.
func (t *task) report() {
	m := report{header: t.headerFor(t.Home), Progress: t.progress.Counts(), IsFinal: t.unfinished == 0, Err: t.err}
	if t.reported = t.self.Now(); m.IsFinal && m.Err == nil && t.Analyzes {
		m.Profile = t.profile()
	}
	t.send(t.Home, m)
}

func (t *task) reportIfDue() {
	if t.unfinished == 0 || t.self.Now().Sub(t.reported) >= reportEvery {
		t.report()
	}
}

func (t *task) profile() (all []profiled) {
	profile := plan.Profile{}
	for _, l := range t.links {
		if f := l.fragment; f != nil && f.profile != nil {
			for node, actual := range f.profile {
				profile.Add(node, actual)
			}
			profile.Add(l.node, plan.Actual{SentBytes: f.sentBytes})
		}
	}
	for i, node := range t.nodes {
		if actual, ran := profile[node]; ran {
			all = append(all, profiled{i, actual})
		}
	}
	return all
}

// missed takes the word that a node has no task for the run. The home node's was there before all others, and gave each its order before any other message.
func (t *task) missed(place int) {
	switch {
	case t.lead != nil || place == t.Home:
		t.giveUp()
	case !t.isOver && !t.isPaused:
		t.self.After(t.pause, pauseOver{})
		t.pause, t.isPaused = min(2*t.pause, longestPause), true
	}
}

// needed returns the places that the task keeps watch on. The home node watches the others, and they it.
func (t *task) needed() (places []int) {
	if t.lead == nil {
		return []int{t.Home}
	}
	for place := range t.workers {
		if place != t.Place && !t.isOver {
			places = append(places, place)
		}
	}
	return places
}

// resume finds out whether the needed tasks are still there, and says again all that may have been lost.
func (t *task) resume(after host.Restarted) {
	for _, place := range t.needed() {
		if !t.env.Seat.Reaches(t.workers[place]) {
			t.giveUp()
			return
		}
		t.send(place, probe{t.headerFor(place)})
	}
	if t.lead == nil {
		t.report()
	}
	t.repeatWants()
	for _, l := range t.links {
		if l.fragment != nil && !t.isOver {
			l.fragment.resume(after)
		}
	}
}

func (t *task) repeatWants() {
	for _, l := range t.links {
		if l.inbox != nil && !t.isOver {
			l.inbox.Repeat(t.wanting(l))
		}
	}
}

// giveUp fails a run that has lost a node. Any other task than the home node's then goes, as it may never be told to.
func (t *task) giveUp() {
	if t.fail(ErrLost); t.lead == nil {
		t.self.Send(t.self.Parent(), Stop{t.ID})
	}
}

func (t *task) fail(err error) {
	if t.isOver {
		return
	}
	t.err = err
	if t.halt(); t.lead != nil {
		t.answer()
	} else {
		t.report()
	}
}

// halt ends all work, on every node if this one is the home.
func (t *task) halt() {
	if t.isOver {
		return
	}
	if t.lead != nil {
		for _, place := range t.needed() {
			t.send(place, Stop{t.ID})
		}
	}
	t.isOver = true
	for _, l := range t.links {
		if l.fragment != nil {
			l.fragment.stop()
		}
	}
}

// release is for when no job is left.
func (t *task) release() {
	if t.account == nil {
		return
	}
	defer t.scratch.Close()
	t.account.Close()
	for _, l := range t.links {
		if f := l.fragment; f != nil && f.run != nil {
			defer f.run.Close()
		}
	}
}
