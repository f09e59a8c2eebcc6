package supervision

import (
	"slices"
	"time"

	"github.com/troupe-db/troupe/actors/clerk"
	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// office implements clerk.Office.
type office struct{ node *Node }

func (o office) Records(topics clerk.Topics, label string) (r clerk.Records) {
	n := o.node
	if topics&clerk.Loads != 0 {
		r.Loads = slices.DeleteFunc(n.Loads(), func(l activity.Load) bool { return label != "" && l.Label != label })
	}
	if topics&clerk.Builds != 0 {
		r.Builds = n.builds.list()
	}
	if topics&clerk.Jobs != 0 && n.Leads() {
		r.Jobs = map[catalog.ID]activity.Job{}
		for _, job := range n.Catalog().Jobs() {
			r.Jobs[job.ID] = n.job(job.ID)
		}
	}
	if topics&clerk.Failures != 0 && n.Leads() {
		r.Failures = map[catalog.ID]string{}
		for _, view := range n.Catalog().AsyncViews() {
			r.Failures[view.ID] = n.envs.failures.Failure(view)
		}
	}
	if topics&clerk.Subscribers != 0 && n.Leads() {
		r.Subscribers = map[catalog.ID]activity.Subscriber{}
		for _, s := range n.Catalog().Subscriptions() {
			r.Subscribers[s.ID] = n.Subscriber(s.ID)
		}
	}
	return r
}

func (o office) CancelBuild(id uint64) { o.node.cancelBuild(id) }

func (o office) AfterStart(job catalog.ID, then func()) {
	if runner := o.node.runner.Load(); runner != nil {
		(*runner).AfterStart(job, then)
	} else {
		then()
	}
}

const (
	// inquireEvery is how often a question is repeated. A session hears of no loss and no new epoch.
	inquireEvery = 250 * time.Millisecond
	// mostInquiries outlast a failover and then a job's start.
	mostInquiries = 60
)

type inquireAgain struct{}

// inquire asks each present node of a cluster, and waits until all have answered in one epoch.
func (n *Node) inquire(question clerk.Question) (*clerk.Records, error) {
	seat, inbox, id := n.Seat(), n.tree.NewInbox(), n.tree.Unique()
	defer inbox.Close()
	var answers []clerk.Told
	for range mostInquiries {
		view := seat.View()
		answers = slices.DeleteFunc(answers, func(told clerk.Told) bool { return told.Epoch != view.Epoch })
		hasAnswered := func(post cluster.Post) bool {
			return slices.ContainsFunc(answers, func(told clerk.Told) bool { return told.Post == post })
		}
		present := view.Present()
		for _, member := range present {
			if post := (cluster.Post{Node: member.ID, Epoch: view.Epoch}); !hasAnswered(post) {
				n.tree.Send(seat.Child(member, clerk.Name), clerk.Ask{ID: id, Post: post, Question: question, ReplyTo: inbox.PID()})
			}
		}
		cancel := n.host.After(inquireEvery, func() { n.tree.Send(inbox.PID(), inquireAgain{}) })
		for told, is := inbox.Take().(clerk.Told); is; told, is = inbox.Take().(clerk.Told) {
			if told.Epoch == view.Epoch && !hasAnswered(told.Post) {
				answers = append(answers, told)
			}
			if len(answers) == len(present) && seat.View().Epoch == view.Epoch {
				cancel()
				return clerk.Unite(answers), nil
			}
		}
	}
	return nil, sqlerr.New(sqlerr.ConnectionFailure, "a node of the cluster does not answer")
}
