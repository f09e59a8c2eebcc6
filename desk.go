package troupe

import (
	"cmp"
	"context"
	"fmt"

	"github.com/asynkron/protoactor-go/actor"
)

// desk is the actor that takes requests. It only keeps their order: each runs on a goroutine, as a connection does.
type desk struct {
	instance *Instance
	// requesters have a request or a transaction in progress. Those that gave no address share the key "".
	requesters map[string]*requester
	// busy counts the goroutines, some of which may serve requesters that are gone.
	busy      int
	isClosing bool
}

// requester is one sender of requests.
type requester struct {
	system *actor.ActorSystem
	desk   *actor.PID
	// pid and process are nil if it gave no address. A process, unlike a name, never passes to another actor.
	pid     *actor.PID
	process actor.Process
	// isActor is false for a future, which takes one message of any kind and so cannot be watched.
	isActor bool
	// relay is the sender of its replies.
	relay *actor.PID

	// ctx is that of the requests since the last Cancel.
	ctx    context.Context
	cancel context.CancelFunc
	// The first of jobs is running.
	jobs []*job
	// conn is set while a transaction is open. It belongs to the running job, if there is one.
	conn *conn
}

// These come from the desk itself, from its jobs and from Close.
type (
	gone    struct{ requester *requester }
	closing struct{}
	served  struct {
		requester *requester
		last      Reply
	}
)

func (in *Instance) openDesk() {
	props := actor.PropsFromProducer(func() actor.Actor { return &desk{instance: in, requesters: map[string]*requester{}} })
	in.deskStopped = make(chan struct{})
	in.desk = actor.NewRootContext(in.config.System, nil).SpawnPrefix(props, "troupe-requests")
}

// closeDesk returns once every request has had its last reply.
func (in *Instance) closeDesk() {
	in.config.System.Root.Send(in.desk, closing{})
	<-in.deskStopped
}

func (d *desk) Receive(ctx actor.Context) {
	switch m := ctx.Message().(type) {
	case Request:
		d.take(ctx, m)
	case *Request:
		d.take(ctx, *cmp.Or(m, new(Request)))
	case More, *More:
		if r := d.requesterOf(ctx); r != nil && len(r.jobs) > 0 {
			r.jobs[0].credit()
		}
	case Cancel, *Cancel:
		if r := d.requesterOf(ctx); r != nil {
			d.cancel(r)
		}
	case served:
		d.served(ctx, m)
	case *actor.Terminated:
		// This overtakes the actor's last requests, which must not run outside the transaction that it began.
		if r := d.requesters[m.Who.Id]; r != nil {
			ctx.Send(ctx.Self(), gone{r})
		}
	case gone:
		d.cancel(m.requester)
	case closing:
		d.isClosing = true
		for _, r := range d.requesters {
			d.cancel(r)
		}
		d.stopIfDone(ctx)
	case *actor.Stopped:
		close(d.instance.deskStopped)
	case *actor.Started, *actor.Stopping:
	default:
		d.instance.config.Logger.Warn("a message is not a Request, a More or a Cancel", "type", fmt.Sprintf("%T", m))
	}
}

func (d *desk) requesterOf(ctx actor.Context) *requester {
	if ctx.Sender() == nil {
		d.instance.config.Logger.Warn("a message has no sender: use Respond or Request", "type", fmt.Sprintf("%T", ctx.Message()))
		return nil
	}
	return d.requesters[ctx.Sender().Id]
}

func (d *desk) take(ctx actor.Context, request Request) {
	var process actor.Process
	sender := ctx.Sender()
	if sender != nil {
		var isAlive bool
		if process, isAlive = ctx.ActorSystem().ProcessRegistry.Get(sender); !isAlive {
			return
		}
	}
	r := d.requesters[sender.GetId()]
	if r != nil && r.process != process {
		d.cancel(r)
		r = nil
	}
	if r == nil {
		r = &requester{system: ctx.ActorSystem(), desk: ctx.Self(), pid: sender, process: process}
		r.ctx, r.cancel = context.WithCancel(d.instance.life)
		d.requesters[sender.GetId()] = r
		if _, r.isActor = process.(*actor.ActorProcess); r.isActor {
			registry := r.system.ProcessRegistry
			r.relay, _ = registry.Add(relay{r}, r.desk.Id+"/relay"+registry.NextId())
			ctx.Watch(sender)
		}
	}
	d.enqueue(r, &job{ctx: r.ctx, request: &request, more: make(chan struct{}, 1)})
}

// cancel ends what a requester has begun, and leaves it free to begin more.
func (d *desk) cancel(r *requester) {
	if len(r.jobs) == 0 && r.conn == nil {
		return
	}
	r.cancel()
	r.ctx, r.cancel = context.WithCancel(d.instance.life)
	d.enqueue(r, new(job))
}

func (d *desk) enqueue(r *requester, j *job) {
	if r.jobs = append(r.jobs, j); len(r.jobs) == 1 {
		d.start(r)
	}
}

func (d *desk) start(r *requester) {
	d.busy++
	go func(j *job) { r.system.Root.Send(r.desk, served{r, j.run(d.instance, r)}) }(r.jobs[0])
}

func (d *desk) served(ctx actor.Context, m served) {
	r := m.requester
	d.busy--
	switch hasRequest := r.jobs[0].request != nil; {
	case hasRequest && r.pid != nil:
		r.reply(m.last)
	case m.last.Err != nil:
		d.instance.config.Logger.Error("a request that has no sender failed", "id", m.last.ID, "error", m.last.Err)
	}
	switch r.jobs[0], r.jobs = nil, r.jobs[1:]; {
	case len(r.jobs) > 0:
		d.start(r)
	case r.conn == nil:
		d.forget(ctx, r)
	}
	d.stopIfDone(ctx)
}

func (d *desk) forget(ctx actor.Context, r *requester) {
	r.cancel()
	if d.requesters[r.pid.GetId()] == r {
		delete(d.requesters, r.pid.GetId())
	}
	if r.isActor {
		r.system.ProcessRegistry.Remove(r.relay)
		r.process.SendSystemMessage(r.pid, &actor.Unwatch{Watcher: ctx.Self()})
	}
}

func (d *desk) stopIfDone(ctx actor.Context) {
	if d.isClosing && d.busy == 0 {
		ctx.Stop(ctx.Self())
	}
}

// reply may be called from any goroutine.
func (r *requester) reply(reply Reply) {
	r.process.SendUserMessage(r.pid, &actor.MessageEnvelope{Message: reply, Sender: r.relay})
}

// relay names the sender of a message for the desk, which Respond does not do.
type relay struct{ requester *requester }

func (p relay) SendUserMessage(_ *actor.PID, message any) {
	r := p.requester
	r.system.Root.RequestWithCustomSender(r.desk, actor.UnwrapEnvelopeMessage(message), r.pid)
}

func (relay) SendSystemMessage(*actor.PID, any) {}
func (relay) Stop(*actor.PID)                   {}
