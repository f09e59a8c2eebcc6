package planner

import (
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/storage/replica"
)

type nodeAnswer interface{ Origin() cluster.Post }

// canvass is a question to one actor of each present node. Only answers of one epoch count, so
// no tablet and no duty of the leader's can slip from a node that has yet to answer to one that has.
type canvass[A nodeAnswer] struct {
	request
	s *statement
	// name is that of the root's child. alone is its address on one node.
	name  string
	alone *actor.PID
	build func(id uint64, to cluster.Post) host.Message
	// settles, unless nil, holds for an answer that makes the others needless.
	settles func(A) bool
	then    func([]A)

	epoch   uint64
	asked   []addressee
	answers []A
}

type addressee struct {
	node     replica.NodeID
	address  string
	pid      *actor.PID
	answered bool
}

func (c *canvass[A]) start() {
	c.id, c.send, c.answer = c.s.self.Unique(), c.askUnanswered, c.hear
	c.s.request, c.asked = &c.request, []addressee{{address: c.s.env.Node, pid: c.alone}}
	c.askUnanswered()
}

// followEpoch starts over if there is a new one.
func (c *canvass[A]) followEpoch() (isNew bool) {
	seat := c.s.env.Seat
	if seat == nil {
		return false
	}
	view := seat.View()
	if view.Epoch == c.epoch {
		return false
	}
	c.epoch, c.asked, c.answers = view.Epoch, nil, nil
	for _, member := range view.Present() {
		c.asked = append(c.asked, addressee{node: member.ID, address: member.Address, pid: seat.Child(member, c.name)})
	}
	return true
}

func (c *canvass[A]) askUnanswered() {
	c.followEpoch()
	for _, a := range c.asked {
		if !a.answered {
			c.s.self.Send(a.pid, c.build(c.id, cluster.Post{Node: a.node, Epoch: c.epoch}))
		}
	}
}

func (c *canvass[A]) hear(message host.Message) {
	if c.followEpoch() {
		c.askUnanswered()
	}
	answer := message.(A)
	at := slices.IndexFunc(c.asked, func(a addressee) bool {
		return !a.answered && answer.Origin() == cluster.Post{Node: a.node, Epoch: c.epoch}
	})
	if at < 0 {
		return
	}
	c.asked[at].answered, c.answers = true, append(c.answers, answer)
	if len(c.answers) == len(c.asked) || c.settles != nil && c.settles(answer) {
		c.s.dropRequest()
		c.then(c.answers)
	}
}

// placement names the nodes that own tablets, as of one epoch.
func (env *Env) placement() func(catalog.TabletID) string {
	if env.Seat == nil {
		return func(catalog.TabletID) string { return env.Node }
	}
	view := env.Seat.View()
	return func(id catalog.TabletID) string {
		if owner := view.Owner(id); owner != nil {
			return owner.Address
		}
		return ""
	}
}

func (s *statement) decommission(b *bind.Decommission) {
	if s.standsOutside(bind.DecommissionTag) {
		s.releaseSnapshot()
		s.dismiss(b.Addresses)
	}
}

func (s *statement) dismiss(addresses []string) {
	if len(addresses) == 0 {
		s.end(Ended{})
		return
	}
	id := s.self.Unique()
	s.ask(id, func() {
		s.self.Send(s.env.Seat.PID(), cluster.Dismiss{ID: id, Address: addresses[0], ReplyTo: s.self.PID()})
	}, func(answer host.Message) {
		s.request = nil
		if err := answer.(cluster.Answer).Err; err != nil {
			s.abort(err)
		} else {
			s.dismiss(addresses[1:])
		}
	})
}
