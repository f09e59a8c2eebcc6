package replica

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
)

// NodeID is drawn for a data folder when it first joins, and is the node's id in Raft.
type NodeID uint64

// Life numbers one stay of a node in the cluster, and is the epoch of its writers' ids. When it ends, they end, and its snapshots count no more.
type Life uint64

// Roster says who is in a cluster, and who does what. It never changes once it is shared.
type Roster struct {
	// Epoch is the index of its entry in the log, and 0 for a node that has yet to learn of any.
	Epoch uint64
	// Leader runs the publisher, for as long as it leads Raft in Term.
	Term   uint64
	Leader NodeID
	// LastLife is the greatest that has been given out.
	LastLife Life
	// Members are in the order of their joining.
	Members []Member
	// Former have been removed, and may not return.
	Former []NodeID `json:",omitzero"`
	Groups []Group
}

// Member is a node of the cluster.
type Member struct {
	ID       NodeID
	Address  string
	Observer bool `json:",omitzero"`
	// Starts grows with each start of its process, and is that of the one which got its life. Life is 0 once that has ended.
	Starts uint64 `json:",omitzero"`
	Life   Life   `json:",omitzero"`
	// Absent and Leaving members own no tablets.
	Absent  bool `json:",omitzero"`
	Leaving bool `json:",omitzero"`
}

// Group is a share of all tablets.
type Group struct {
	// Owner is Home, or stands in while that is absent.
	Home, Owner NodeID
	// Epoch is that of the roster which gave the group to the owner's present life.
	Epoch uint64
}

// Member returns one, or nil.
func (r *Roster) Member(id NodeID) *Member {
	return r.find(func(m Member) bool { return m.ID == id })
}

// Living returns the member that has a life, or nil.
func (r *Roster) Living(life Life) *Member {
	return r.find(func(m Member) bool { return life != 0 && m.Life == life })
}

// At returns the member at an address, or nil.
func (r *Roster) At(address string) *Member {
	return r.find(func(m Member) bool { return m.Address == address })
}

func (r *Roster) find(matches func(Member) bool) *Member {
	if at := slices.IndexFunc(r.Members, matches); at >= 0 {
		return &r.Members[at]
	}
	return nil
}

// Present returns the members that are not absent.
func (r *Roster) Present() (present []*Member) {
	for i := range r.Members {
		if !r.Members[i].Absent {
			present = append(present, &r.Members[i])
		}
	}
	return present
}

// Group returns a tablet's. A partition's buckets fall in one group after another, and a rollup's tablets with the base's.
func (r *Roster) Group(tablet catalog.TabletID) Group {
	if len(r.Groups) == 0 {
		return Group{}
	}
	return r.Groups[uint64(tablet.InPlane(0))%uint64(len(r.Groups))]
}

// Owner returns the member that runs a tablet, or nil.
func (r *Roster) Owner(tablet catalog.TabletID) *Member { return r.Member(r.Group(tablet).Owner) }

// LifeOf returns a member's, or 0 if it has none or has started again since it got that.
func (r *Roster) LifeOf(id NodeID, starts uint64) Life {
	if m := r.Member(id); m != nil && m.Starts == starts {
		return m.Life
	}
	return 0
}
