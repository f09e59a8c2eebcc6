package publisher

import (
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/pack"
)

// Name is that of the publisher, or of its proxy, among the root's children.
const Name = "publisher"

// proxy stands for the publisher on each node of a cluster. The leader's starts one for each epoch, and the others pass messages on to that.
// No message is kept for a later epoch: its sender hears of that, and asks again.
type proxy struct {
	self *host.Self
	env  *Env
	// view is the last that it has seen, and child the publisher of that, or nil.
	view  *cluster.View
	child *actor.PID
}

// forwarded is a message for the publisher of an epoch.
type forwarded struct {
	Epoch   uint64
	Message host.Message
}

func init() {
	pack.Register[forwarded]()
	pack.Register[someTables]()
}

func (p *proxy) Receive(message host.Message) {
	if _, isEnding := message.(host.Ending); isEnding {
		return
	}
	p.follow()
	// The leader may not have heard that a writer has ended, though an earlier leader has, and has removed its files. Whatever
	// ends after these checks does so after this epoch began, when no earlier leader can pass a barrier.
	switch m := message.(type) {
	case Commit:
		if !p.env.Rowsets.Writing(uint64(m.Txn)) {
			p.self.Send(m.ReplyTo, Outcome{Txn: m.Txn, Sending: m.Sending, Err: errAbandoned})
		} else if p.child == nil {
			p.forward(m.narrowed(p.env.Snapshots.current.Load().Catalog))
		} else {
			p.forward(m)
		}
	case tablet.Offer:
		if p.env.Rowsets.Writing(m.Writer) {
			p.forward(m)
		} else {
			p.self.Send(p.env.Tablets, tablet.Outcome{Address: m.Address, Change: m.Swap, Err: errAbandoned})
		}
	case Ask, tablet.Proposal, tablet.Recall, tablet.Waits:
		p.forward(m)
	case Reclaim, Barrier:
		// Only this node's publisher knows of all the writers that its janitor has seen end.
		if p.child != nil {
			p.forward(m)
		}
	case forwarded:
		if p.child != nil && m.Epoch == p.view.Epoch {
			p.forward(m.Message)
		}
	}
}

func (p *proxy) follow() {
	view := p.env.Seat.View()
	if p.view != nil && view.Epoch == p.view.Epoch && view.Life == p.view.Life {
		return
	}
	if p.child != nil {
		p.self.Stop(p.child)
	}
	if p.view, p.child = view, nil; view.Leads() {
		p.child = p.self.Spawn(Name, produce(p.env, view.Roster))
	}
}

func (p *proxy) forward(message host.Message) {
	if p.child != nil {
		p.self.Pass(p.child, message)
	} else {
		p.self.Send(p.env.Seat.Child(p.view.Member(p.view.Leader), Name), forwarded{p.view.Epoch, message})
	}
}

// someTables are Definitions that may cross to another node.
type someTables []*catalog.Table

func (tables someTables) TableByID(id catalog.ID) *catalog.Table {
	if at := slices.IndexFunc(tables, func(t *catalog.Table) bool { return t.ID == id }); at >= 0 {
		return tables[at]
	}
	return nil
}

// narrowed keeps of the catalog that it was bound in only the tables that it alters. Only a later catalog, such as now, has the ids that it has reserved.
func (m Commit) narrowed(now *catalog.Catalog) Commit {
	bound, isWhole := m.BoundIn.(*catalog.Catalog)
	if !isWhole {
		return m
	}
	var edits []catalog.Edit
	for _, step := range m.Steps {
		if step.Edit != nil {
			edits = append(edits, step.Edit)
		}
	}
	var tables someTables
	if len(edits) > 0 {
		edited, err := now.Apply(edits)
		if err != nil { // The publisher is the judge, and may find otherwise.
			tables = bound.AllTables()
		}
		for _, altered := range edited.Diff.Added.Tables {
			if table := bound.TableByID(altered.ID); table != nil {
				tables = append(tables, table)
			}
		}
	}
	m.BoundIn = tables
	return m
}
