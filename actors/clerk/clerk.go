// Package clerk has the actor that tells other nodes what its own has only in memory: its loads and builds and, on
// the leader, how jobs, subscriptions and refreshes are doing. One node needs none.
//
// It is a part of the engine and may change.
package clerk

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/activity"
)

// Name is that of the root's child.
const Name = "clerk"

// Topics is a set of the parts of Records.
type Topics uint8

const (
	Loads Topics = 1 << iota
	Builds
	Jobs
	Failures
	Subscribers
)

// Records are those of one node, or of several. Only the leader has Jobs, Subscribers, and the Failures of views' refreshes.
type Records struct {
	Loads       []activity.Load
	Builds      []activity.Build
	Jobs        map[catalog.ID]activity.Job
	Failures    map[catalog.ID]string
	Subscribers map[catalog.ID]activity.Subscriber
}

// Ask may be sent again. The answer is a Told.
type Ask struct {
	ID uint64
	cluster.Post
	Question
	ReplyTo *actor.PID
}

// Question is what an Ask wants.
type Question struct {
	Topics Topics
	// Label, unless empty, is that of the only Loads that are wanted.
	Label string
	// CancelBuild, unless 0, is a build to fail if it runs there.
	CancelBuild uint64
	// AwaitJob, unless 0, puts the answer off until that job has tried to start.
	AwaitJob catalog.ID
}

// Told answers an Ask.
type Told struct {
	ID uint64
	cluster.Post
	Records
}

// Office is the clerk's node. None of its calls waits.
type Office interface {
	Records(topics Topics, label string) Records
	CancelBuild(id uint64)
	// AfterStart calls then, on any thread, once a job has tried to start.
	AfterStart(job catalog.ID, then func())
}

type clerk struct {
	self   *host.Self
	office Office
}

// Produce returns the producer of a node's one clerk.
func Produce(office Office) host.Producer {
	return func(self *host.Self) host.Actor { return &clerk{self, office} }
}

func (c *clerk) Receive(message host.Message) {
	m, isAsk := message.(Ask)
	if !isAsk {
		return
	}
	if m.CancelBuild != 0 {
		c.office.CancelBuild(m.CancelBuild)
	}
	if job := m.AwaitJob; job != 0 {
		m.AwaitJob = 0
		tree, pid := c.self.Tree, c.self.PID()
		c.office.AfterStart(job, func() { tree.Send(pid, m) })
		return
	}
	c.self.Send(m.ReplyTo, Told{m.ID, m.Post, c.office.Records(m.Topics, m.Label)})
}
