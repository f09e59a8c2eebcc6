package cluster

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/replica"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Name is that of the actor among the root's children.
const Name = "cluster"

// Seat is what a node's actors know of the cluster. Any thread may use it. It is nil on a node that is alone, which leads and owns all.
type Seat struct {
	Meters Meters

	tree *host.Tree
	pid  *actor.PID
	// gossip is replaced after view.
	view   atomic.Pointer[View]
	gossip atomic.Pointer[gossip]
	// freshAt is a moment whose commits have all been applied.
	freshAt atomic.Pointer[time.Time]
	trouble atomic.Pointer[error]
}

// Meters count since the node started.
type Meters struct {
	SentBytes, SentFrames, ReceivedBytes, ReceivedFrames atomic.Int64
	// Losses are gaps in what other nodes' actors have sent, Epochs rosters, and Images those that it has sent or taken.
	Losses, Epochs, Images atomic.Int64
}

// View is the roster as one node has it. It is replaced before any snapshot holds a commit of the next epoch.
type View struct {
	*replica.Roster
	Self replica.NodeID
	// Life is 0 while the node has none.
	Life replica.Life
}

// gossip is what the nodes last said of themselves.
type gossip struct {
	writers map[replica.Life]rowset.Writers
	held    meta.Held
	nodes   []NodeState
}

// NodeState describes a member.
type NodeState struct {
	Address string
	// Role is leader, follower or observer.
	Role           string
	Alive, Leaving bool
	// Groups counts those that it owns, and Applied is how far it has come in the log.
	Groups  int
	Applied uint64
	// Silence is how long this node has not heard from it.
	Silence time.Duration
}

// NewSeat makes a tree's messages to other nodes go through the actor that is to be its child of that Name.
func NewSeat(tree *host.Tree, r *replica.Replica) *Seat {
	s := &Seat{tree: tree, pid: tree.Child(Name)}
	s.view.Store(&View{Roster: r.State().Roster, Self: r.ID})
	s.gossip.Store(&gossip{held: unknownHeld})
	tree.Abroad = func(to *actor.PID, message host.Message) { tree.Send(s.pid, outbound{to, message}) }
	return s
}

// unknownHeld keeps everything.
var unknownHeld = meta.Held{0}

// PID returns the address of the node's actor.
func (s *Seat) PID() *actor.PID { return s.pid }

// Deliver takes a frame from the network.
func (s *Seat) Deliver(frame []byte) { s.tree.Send(s.pid, Frame(frame)) }

// View returns the present one.
func (s *Seat) View() *View { return s.view.Load() }

// Leads reports whether the node runs the publisher. One that has been deposed may not know it yet, but can commit nothing.
func (s *Seat) Leads() bool { return s == nil || s.View().Leads() }

// Owns reports whether the node runs a tablet, likewise.
func (s *Seat) Owns(tablet catalog.TabletID) bool { return s == nil || s.View().Owns(tablet) }

// Leads is the Seat's.
func (v *View) Leads() bool { return v.Life != 0 && v.Leader == v.Self }

// Owns is the Seat's.
func (v *View) Owns(tablet catalog.TabletID) bool {
	return v.Life != 0 && v.Group(tablet).Owner == v.Self
}

// An actor of another node has that node's life for its address, and so is never mistaken for one of a later start.
const lifePrefix = "life:"

func addressOf(life replica.Life) string { return lifePrefix + strconv.FormatUint(uint64(life), 10) }

func lifeOf(pid *actor.PID) (life replica.Life, isAbroad bool) {
	digits, isAbroad := strings.CutPrefix(pid.Address, lifePrefix)
	if !isAbroad {
		return 0, false
	}
	number, _ := strconv.ParseUint(digits, 10, 64)
	return replica.Life(number), true
}

// Child returns the root's child of a name on a member's node. Messages to that of a nil member go nowhere.
func (s *Seat) Child(m *replica.Member, name string) *actor.PID {
	view := s.View()
	switch {
	case m == nil:
		return actor.NewPID(addressOf(0), name)
	case m.ID == view.Self && m.Life == view.Life:
		return s.tree.Child(name)
	default:
		// Roots have different names where nodes are embedded.
		return actor.NewPID(addressOf(m.Life), "/"+name)
	}
}

// Reaches reports whether an actor is on this node, or on one that is present.
func (s *Seat) Reaches(pid *actor.PID) bool {
	if s == nil {
		return true
	}
	life, isAbroad := lifeOf(pid)
	m := s.View().Living(life)
	return !isAbroad || m != nil && !m.Absent
}

// Writing is rowset.Store.Others.
func (s *Seat) Writing(writer uint64) bool {
	// In this order, since gossip loses a life only after the view has.
	life, heard, view := replica.Life(rowset.EpochOf(writer)), s.gossip.Load(), s.View()
	if view.Living(life) == nil {
		return life > view.LastLife
	}
	return heard.writers[life].Writing(writer)
}

// Held returns the commits of the snapshots that all nodes hold.
func (s *Seat) Held() meta.Held { return s.gossip.Load().held }

// unite returns what is held on any of some nodes. The last of each stands for all later commits.
func unite(each []meta.Held) meta.Held {
	all := slices.Concat(each...)
	slices.Sort(all)
	all = slices.Compact(all)
	for _, held := range each {
		end, _ := slices.BinarySearch(all, held[len(held)-1]+1)
		all = all[:end]
	}
	return all
}

// Nodes describes the members.
func (s *Seat) Nodes() []NodeState { return s.gossip.Load().nodes }

// IsFresh reports whether the node has applied all that was committed up to a while ago.
func (s *Seat) IsFresh(within time.Duration) bool {
	at := s.freshAt.Load()
	return at != nil && s.tree.Now().Sub(*at) < within
}

// Trouble returns why the node would refuse a statement at once, or nil.
func (s *Seat) Trouble() error {
	if s == nil {
		return nil
	} else if err := s.trouble.Load(); err != nil {
		return *err
	}
	return nil
}
