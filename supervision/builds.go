package supervision

import (
	"cmp"
	"slices"
	"sync"

	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/sql/activity"
)

// recentBuilds is how many builds are remembered once they have ended.
const recentBuilds = 200

// builds are the rows of SHOW ALTER TABLE. Any goroutine may use them.
type builds struct {
	mu sync.Mutex
	// all ascend by id.
	all []listedBuild
}

type listedBuild struct {
	activity.Build
	// pid is that of its connection.
	pid int32
}

func (b *builds) find(id uint64) (at int, found bool) {
	return slices.BinarySearchFunc(b.all, id, func(listed listedBuild, id uint64) int { return cmp.Compare(listed.ID, id) })
}

func (o *outlook) ShowBuild(build activity.Build) {
	b := &o.session.node.builds
	b.mu.Lock()
	defer b.mu.Unlock()
	at, found := b.find(build.ID)
	if found {
		b.all[at].Build = build
		return
	}
	b.all = slices.Insert(b.all, at, listedBuild{build, o.PID()})
	if oldest := slices.IndexFunc(b.all, func(listed listedBuild) bool { return !listed.Ended.IsZero() }); oldest >= 0 && len(b.all) > recentBuilds {
		b.all = slices.Delete(b.all, oldest, oldest+1)
	}
}

func (o *outlook) Builds() []activity.Build { return o.session.node.builds.list() }

func (b *builds) list() (all []activity.Build) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, listed := range b.all {
		all = append(all, listed.Build)
	}
	return all
}

func (o *outlook) CancelBuild(id uint64) { o.session.node.cancelBuild(id) }

func (n *Node) cancelBuild(id uint64) {
	b := &n.builds
	b.mu.Lock()
	defer b.mu.Unlock()
	if at, found := b.find(id); found && b.all[at].Ended.IsZero() {
		if s := n.connections.find(b.all[at].pid); s != nil {
			s.send(planner.Cancel{Build: id})
		}
	}
}
