package supervision

import (
	"cmp"
	"errors"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/sequencer"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/replica"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Cluster makes a node one of many.
type Cluster struct {
	// Address is the node's own. Join is any member's, or empty to found a cluster, and counts again only while the node finds no leader.
	Address, Join string
	Observer      bool
	Network       cluster.Network
	// The rest have defaults.
	Timing cluster.Timing
	// Groups is how many a new cluster's tablets fall in.
	Groups int
	// KeptBytes is how much of the log is kept for nodes that lag.
	KeptBytes int64
}

const (
	// defaultGroups lets a hundred nodes own two or three each.
	defaultGroups    = 256
	defaultKeptBytes = 16 << 20
)

func (n *Node) openMeta(config Config, storage *Storage, files *blob.Store) (_ *meta.Store, err error) {
	c := config.Cluster
	if c == nil && storage.isAdopted {
		return nil, errors.Join(errAdopted, storage.Log.Close(), storage.KV.Close())
	} else if c == nil {
		return meta.Open(storage.Log, storage.KV, config.Limits.LogBytes)
	}
	// Raft keeps 0 and the greatest ids for itself.
	origin := replica.Origin{ID: replica.NodeID(n.host.Random()>>1 | 1), Address: c.Address, Observer: c.Observer, Groups: cmp.Or(c.Groups, defaultGroups)}
	if c.Join == "" {
		origin.Found = func(store *meta.Store) error {
			if storage.isAdopted {
				return errAdopted
			} else if c.Observer {
				return sqlerr.New(sqlerr.InvalidParameterValue, "an observer cannot found a cluster").WithHint("Give --join.")
			}
			_, err := n.recover(store, files)
			return err
		}
	}
	if n.replica, err = replica.Open(storage.Log, storage.KV, config.Limits.LogBytes, origin); err != nil {
		return nil, err
	}
	if c.Join == "" && n.replica.State().Roster.Epoch == 0 {
		return nil, errors.Join(errAdopted, n.replica.Meta.Close())
	}
	n.identity = storage.Identity
	return n.replica.Meta, nil
}

func (n *Node) wireCluster(c *Cluster, files *blob.Store) {
	n.rowsets.Others, n.envs.planners.Node = n.seat.Writing, c.Address
	n.envs.sequencer, n.envs.planners.Sequences = &sequencer.Env{Seat: n.seat, Meta: n.meta}, sequencer.Keeper{Tree: n.tree}
	n.envs.cluster = &cluster.Env{
		Seat: n.seat, Replica: n.replica, Rowsets: n.rowsets, Network: c.Network, Timing: cmp.Or(c.Timing, cluster.DefaultTiming()),
		Address: c.Address, Join: c.Join, Store: n.identity, KeptBytes: cmp.Or(c.KeptBytes, defaultKeptBytes),
		Follow: n.follow, Held: func() meta.Held { return n.snapshots.Held(n.rowsets) }, Renew: n.renew, Busy: n.busy,
		Routers: []string{tabletsName},
	}
}

func (n *Node) follow(applied meta.Applied, news []byte) {
	for _, id := range applied.Unlisted {
		n.segments.Forget(id)
	}
	if files, unlisted := n.envs.janitor.Files, applied.Unlisted; len(unlisted) > 0 && files.IsRemote() {
		n.host.IO(func() {
			for _, id := range unlisted {
				files.Evict(id)
			}
		})
	}
	if n.snapshots.Follow(applied, news, n.meta) && n.seat.Leads() {
		n.tree.Send(n.tree.Child(refresherName), publisher.Outdated{})
	}
}

var errLapsed = sqlerr.New(sqlerr.SnapshotTooOld, "terminating connection because this node was out of touch with the cluster for too long").
	WithDetail("Its snapshots, transactions and temporary tables have been given up.").WithHint("Connect again.")

// endOfLife returns why the sessions of the node's last life end.
func (n *Node) endOfLife() error {
	view := n.seat.View()
	if self := view.Member(view.Self); self == nil || self.Leaving {
		return sqlerr.New(sqlerr.AdminShutdown, "terminating connection because this node is being removed from the cluster").WithHint("Use another node.")
	}
	return errLapsed
}

func (n *Node) renew(life replica.Life) {
	if n.rowsets.Renew(uint64(life)); life != 0 {
		n.tree.NumberFrom(rowset.FirstOf(uint64(life)))
	}
	for _, s := range n.connections.all() {
		s.Terminate(n.endOfLife())
	}
}

func (n *Node) busy() (sessions int) {
	for _, s := range n.connections.all() {
		if s.backend.row().State != activity.Idle {
			sessions++
		}
	}
	return sessions
}

// Seat returns what the node knows of its cluster, or nil if it is alone.
func (n *Node) Seat() *cluster.Seat { return n.seat }

// Deliver takes a frame from another node. Any goroutine may call it.
func (n *Node) Deliver(frame []byte) { n.seat.Deliver(frame) }

// Peers returns the addresses of the other members.
func (n *Node) Peers() (addresses []string) {
	view := n.seat.View()
	for _, m := range view.Members {
		if m.ID != view.Self {
			addresses = append(addresses, m.Address)
		}
	}
	return addresses
}

// Trouble returns why the node refuses new work, or nil.
func (n *Node) Trouble() error {
	if n.seat != nil && n.isLeaving() {
		return errLeaving
	}
	return n.seat.Trouble()
}

func (n *Node) isLeaving() bool {
	view := n.seat.View()
	self := view.Member(view.Self)
	return self != nil && self.Leaving
}

// AwaitAdmission waits until the node has its part in the cluster, is refused, or stops.
func (n *Node) AwaitAdmission() error { return n.await(cluster.Admission) }

// AwaitRemoval waits until the node has been dismissed, or stops.
func (n *Node) AwaitRemoval() (isDismissed bool) { return n.await(cluster.Removal) == nil }

// CatchUp waits until the node has every commit that any node has acknowledged. One that is alone always has.
func (n *Node) CatchUp() error {
	if n.seat == nil {
		return nil
	}
	return n.await(cluster.CatchUp)
}

func (n *Node) await(what cluster.Event) error {
	inbox := n.tree.NewInbox()
	defer inbox.Close()
	// The root passes it on, as it has started its children by then.
	inbox.Watch(n.tree.Root())
	defer inbox.Unwatch(n.tree.Root())
	n.tree.Send(n.tree.Root(), cluster.Await{What: what, ReplyTo: inbox.PID()})
	for {
		switch m := inbox.Take().(type) {
		case cluster.Answer:
			return m.Err
		case *actor.Terminated:
			return ErrShutdown
		}
	}
}
