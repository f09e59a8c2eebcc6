package tablet

import (
	"fmt"
	"maps"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
)

// directory is the tablets' parent. It starts a tablet on its first message
// and stops it when idle. As every message passes through it, it can tell that
// none is on its way to a tablet that it stops. In a cluster it passes those
// for other nodes' tablets to their directories.
type directory struct {
	self     *host.Self
	env      *Env
	running  map[catalog.TabletID]*child
	sweeping bool
}

type child struct {
	pid   *actor.PID
	epoch uint64
	// forwarded counts the messages sent on, and swept is its value at the last sweep.
	forwarded, swept uint64
}

type sweep struct{}

// idleCheck comes back from a tablet that holds nothing but what is stored.
type idleCheck struct {
	tablet    catalog.TabletID
	pid       *actor.PID
	forwarded uint64
}

// Directory produces the actor through which all tablets are reached.
func Directory(env *Env) host.Producer {
	return func(self *host.Self) host.Actor {
		return &directory{self: self, env: env, running: map[catalog.TabletID]*child{}}
	}
}

func (d *directory) Receive(message host.Message) {
	switch m := message.(type) {
	case addressed:
		if d.env.Seat == nil {
			d.forward(m, 0)
		} else {
			d.route(m)
		}
	case routed:
		d.arrive(m)
	case host.Restarted:
		d.stopMoved()
	case sweep:
		d.sweep()
	case idleCheck:
		if c := d.running[m.tablet]; c != nil && c.pid == m.pid && c.forwarded == m.forwarded {
			d.stop(m.tablet)
		}
	}
}

func (d *directory) stop(id catalog.TabletID) {
	d.self.Stop(d.running[id].pid)
	delete(d.running, id)
}

func (d *directory) forward(m addressed, epoch uint64) {
	address := m.address()
	c := d.running[address.Tablet]
	if c != nil && c.epoch != epoch {
		d.stop(address.Tablet)
		c = nil
	}
	if c == nil {
		c = &child{pid: d.self.Spawn(fmt.Sprint("tablet", address.Tablet), produce(d.env, address, epoch)), epoch: epoch}
		d.running[address.Tablet] = c
		d.scheduleSweep()
	}
	c.forwarded++
	d.self.Pass(c.pid, m)
}

func (d *directory) scheduleSweep() {
	if !d.sweeping && len(d.running) > 0 {
		d.sweeping = true
		d.self.After(d.env.IdleAfter, sweep{})
	}
}

func (d *directory) sweep() {
	for _, id := range slices.Sorted(maps.Keys(d.running)) {
		c := d.running[id]
		if c.swept == c.forwarded {
			d.self.Send(c.pid, idleCheck{id, c.pid, c.forwarded})
		}
		c.swept = c.forwarded
	}
	d.sweeping = false
	d.scheduleSweep()
}
