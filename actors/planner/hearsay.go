package planner

import (
	"github.com/troupe-db/troupe/actors/clerk"
	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// hearsay shows the binder all nodes' records in place of its own node's. Binding
// never waits, so it notes what is wanted, and the statement starts over once it has that.
type hearsay struct {
	activity.Connection
	clerk.Records
	heard, wanted clerk.Topics
}

func (h *hearsay) Loads() []activity.Load {
	h.wanted |= clerk.Loads
	return h.Records.Loads
}

func (h *hearsay) Builds() []activity.Build {
	h.wanted |= clerk.Builds
	return h.Records.Builds
}

func (h *hearsay) Job(id catalog.ID) activity.Job {
	h.wanted |= clerk.Jobs
	return h.Jobs[id]
}

func (h *hearsay) Subscriber(id catalog.ID) activity.Subscriber {
	h.wanted |= clerk.Subscribers
	return h.Subscribers[id]
}

func (h *hearsay) Failure(view *catalog.Table) string {
	h.wanted |= clerk.Failures
	return h.Failures[view.ID]
}

// outlook returns what the binder sees of connections and nodes.
func (s *statement) outlook() activity.Connection {
	if s.env.Seat == nil || s.activity == nil {
		return s.activity
	}
	if s.hearsay == nil {
		s.hearsay = &hearsay{Connection: s.activity}
	}
	return s.hearsay
}

// inquires reports whether the statement was bound without records that it shows. It then asks for them.
func (s *statement) inquires() bool {
	h := s.hearsay
	if h == nil || h.wanted&^h.heard == 0 {
		return false
	}
	if s.rerun == nil {
		s.abort(sqlerr.New(sqlerr.SerializationFailure, "the statement has had to start over too often"))
		return true
	}
	s.askClerks(clerk.Question{Topics: h.wanted}, func(all *clerk.Records) {
		s.hearsay = &hearsay{Connection: s.activity, Records: *all, heard: h.wanted}
		s.startOver()
	})
	return true
}

func (s *statement) askClerks(question clerk.Question, then func(*clerk.Records)) {
	c := &canvass[clerk.Told]{s: s, name: clerk.Name, then: func(answers []clerk.Told) { then(clerk.Unite(answers)) }}
	c.build = func(id uint64, to cluster.Post) host.Message {
		return clerk.Ask{ID: id, Post: to, Question: question, ReplyTo: s.self.PID()}
	}
	c.start()
}

// listBuilds gets those of all nodes, after it has told one to stop, unless that is 0.
func (s *statement) listBuilds(cancel uint64, then func([]activity.Build)) {
	if s.env.Seat != nil {
		s.askClerks(clerk.Question{Topics: clerk.Builds, CancelBuild: cancel}, func(all *clerk.Records) { then(all.Builds) })
		return
	}
	s.activity.CancelBuild(cancel)
	then(s.activity.Builds())
}
