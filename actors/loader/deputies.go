package loader

import (
	"maps"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/host"
)

// DeputiesName is that of the root's child, on every node of a cluster, which is the deputies' parent.
const DeputiesName = "deputies"

// reviewEvery is how long a deputy whose dismissal was lost may outlast the news that its appointment has ended.
const reviewEvery = 500 * time.Millisecond

type deputies struct {
	self          *host.Self
	env           *Env
	byAppointment map[uint64]*actor.PID
	isReviewDue   bool
}

type review struct{}

// Deputies produces the actor through which other nodes' loaders reach their deputies here.
func Deputies(env *Env) host.Producer {
	return func(self *host.Self) host.Actor {
		return &deputies{self: self, env: env, byAppointment: map[uint64]*actor.PID{}}
	}
}

func (d *deputies) Receive(message host.Message) {
	switch m := message.(type) {
	case appoint:
		d.byAppointment[m.Appointment] = d.self.Spawn("deputy", produceDeputy(d.env, m))
	case consignment:
		if deputy := d.byAppointment[m.Appointment]; deputy != nil {
			d.self.Send(deputy, m)
		}
	case inquiry:
		if deputy := d.byAppointment[m.Appointment]; deputy != nil {
			d.self.Send(deputy, m)
		} else {
			d.self.Send(m.ReplyTo, receipt{Appointment: m.Appointment, IsGone: true})
		}
	case dismissal:
		d.dismiss(m.Appointment)
	case review:
		d.isReviewDue = false
		for _, appointment := range slices.Sorted(maps.Keys(d.byAppointment)) {
			if !d.env.Rowsets.Writing(appointment) {
				d.dismiss(appointment)
			}
		}
	}
	if len(d.byAppointment) > 0 && !d.isReviewDue {
		d.isReviewDue = true
		d.self.After(reviewEvery, review{})
	}
}

func (d *deputies) dismiss(appointment uint64) {
	if deputy := d.byAppointment[appointment]; deputy != nil {
		delete(d.byAppointment, appointment)
		d.self.Stop(deputy)
	}
}
