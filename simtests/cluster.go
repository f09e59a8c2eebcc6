package simtests

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/sql/spread"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/disk"
	"github.com/troupe-db/troupe/simtests/model"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/replica"
	"github.com/troupe-db/troupe/storage/s3"
	"github.com/troupe-db/troupe/supervision"
)

const (
	mostNodes     = 5
	storeIdentity = 1
)

// clusterConfig is how a cluster is made. It has no nodes if one runs alone.
type clusterConfig struct {
	nodes           []nodeConfig
	timing          cluster.Timing
	groups          int
	keptBytes       int64
	storeCacheBytes int64
	latency         time.Duration
	// roams is about how many statements a client sends before it turns to another node.
	roams int
	// skipsUpkeep leaves out the checks that compaction goes on by itself, which would take a third of the run.
	skipsUpkeep  bool
	hasWitnesses bool
}

type nodeConfig struct {
	observer bool
	// spare says that it starts only when a fault has it join.
	spare bool
	// ahead is how far its clock is at first.
	ahead time.Duration
}

// coarseTiming has few ticks to each wait, as most of a run's time passes at rest.
func coarseTiming(tick time.Duration) cluster.Timing {
	return cluster.Timing{Tick: tick, Election: 4 * tick, Absence: 6 * tick, Lease: 16 * tick, Patience: 12 * tick}
}

// distribute moves a plan to a cluster.
func (p *plan) distribute(d dice) {
	p.faults = append(p.faults, randomFaults(d, clusterFaults)...)
	if slices.ContainsFunc(p.statements, func(s *statement) bool { _, swaps := s.op.(model.Swap); return swaps }) {
		// A write that cannot run again follows its table to the other name once a move has lost its claim, and the model cannot.
		p.statements = slices.DeleteFunc(p.statements, func(s *statement) bool { return s.input != "" || s.block != nil })
	}
	voters := oneOf(d, 1, 2, 3, 3, 3, 3, 3, 3, 4, 5)
	for i := range voters + max(oneOf(d, 0, 0, 0, 1), 2-voters) {
		p.nodes = append(p.nodes, nodeConfig{observer: i >= voters})
	}
	p.nodes = append(p.nodes, nodeConfig{observer: d.oneIn(2), spare: true})
	p.nodes = p.nodes[:min(len(p.nodes), mostNodes)]
	for i := range p.nodes {
		p.nodes[i].ahead = oneOf(d, 0, 0, 3*ms, 700*ms)
	}
	p.timing, p.latency = coarseTiming(oneOf(d, 50*ms, 100*ms, 100*ms, 100*ms)), oneOf(d, 0, 0, ms/4, ms)
	p.groups, p.roams = oneOf(d, 2, 5, 8), oneOf(d, 2, 6, 1000)
	p.keptBytes, p.storeCacheBytes = oneOf[int64](d, 1, 4<<10, 1<<20), oneOf[int64](d, 4<<10, 1<<20, 1<<20)
	p.limits.Janitor, p.limits.Compaction.Every = oneOf(d, 40*ms, 100*ms, 100*ms), 25*ms
	p.limits.IdleTablet = oneOf(d, 10*ms, 50*ms, 150*ms)
	p.limits.RemoteRestTicks, p.limits.WindowBytes = 1, oneOf[int64](d, 0, 256, 1<<20)
	if !d.oneIn(3) {
		p.limits.Spread = spread.Limits{Prefer: oneOf(d, spread.Cheapest, spread.Replicating, spread.ReplicatingProbe, spread.Broadcasting, spread.Shuffling)}
	}
	if p.skipsUpkeep, p.hasWitnesses = !d.oneIn(4), d.oneIn(2); d.oneIn(3) {
		p.allowStaleReads(d)
	}
}

// allowStaleReads leaves most reads as they are, since a long one doubles the model's search.
func (p *plan) allowStaleReads(d dice) {
	for _, s := range p.statements {
		if s.op != nil && model.Reads(s.op) && !s.throughView && d.oneIn(4) {
			s.staleness = oneOf(d, 5*ms, 30*ms, 2*p.timing.Absence)
		}
	}
}

// commons is what several machines share.
type commons struct {
	bucket *disk.Bucket
	wires  []*wire
	// straysUntil is the time after dawn by which every frame that was delayed or repeated has arrived.
	straysUntil time.Duration
	commits     ledger
	// staleSwaps have been seen on a node where their tablets had already moved.
	staleSwaps map[tablet.ChangeID]bool
}

// membership is a machine's part in a cluster.
type membership struct {
	observer bool
	port     port
	// belongs is set from its first start until it has been removed, and serves while its node has been admitted.
	belongs, serves bool
	// sponsor is the one that it was last told to join by. wasAdmitted says that its present disk needs none any more.
	sponsor     *machine
	wasAdmitted bool
	// halted says that its node has left the cluster until it starts again.
	halted bool
	// wiped and drained say that this has been done to it, or begun.
	wiped, drained bool
	// view, records and images are the last that its node was seen to have.
	view      *cluster.View
	endedLife replica.Life
	records   uint64
	images    int64
	// lacks, unless nil, is a table with an acknowledged commit that its node has not applied before that many records.
	lacks       *table
	lacksRecord uint64
}

func (m *machine) isPaused() bool { return m.node != nil && m.host.Paused }

func (s *simulation) formCluster(chance *rand.Rand) {
	s.cluster = &commons{bucket: disk.NewBucket(), staleSwaps: map[tablet.ChangeID]bool{}, commits: ledger{moments: map[meta.TxnID]int64{}}}
	s.cluster.bucket.Note, s.cluster.bucket.Deleting = s.diskFault, s.checkUnlisted
	for i, n := range s.nodes {
		s.machines = append(s.machines, &machine{
			name: fmt.Sprint("n", i+1), disk: s.newDisk(disk.New(chance)), clock: s.world.NewClock(n.ahead),
			membership: membership{observer: n.observer, belongs: !n.spare},
		})
	}
	s.layWires()
}

// enrol makes a start that of a cluster's node. The first founds it.
func (s *simulation) enrol(m *machine, config *supervision.Config) error {
	if s.cluster == nil {
		return nil
	}
	c := &supervision.Cluster{Address: m.name, Observer: m.observer, Network: m.port, Timing: s.timing, Groups: s.groups, KeptBytes: s.keptBytes}
	if m.belongs = true; m != s.machines[0] || m.wiped {
		m.sponsor = s.pickSponsor(m)
		c.Join = m.sponsor.name
	}
	m.disk.ClearFiles()
	cache, err := s3.OpenCache(m.disk.Cache(), s.storeCacheBytes)
	if err == nil {
		config.Cluster, config.Storage.Identity, config.Storage.Scratch = c, storeIdentity, config.Storage.Files
		config.Storage.Files = s3.NewFiles(context.Background(), s.cluster.bucket, cache, storeIdentity, nil)
	}
	return err
}

// pickSponsor returns a member for a machine to join by: one that has been admitted, and has not been asked to leave.
func (s *simulation) pickSponsor(m *machine) *machine {
	return s.pick(s.machinesThat(func(other *machine) bool { return other != m && other.wasAdmitted && !other.drained }), s.machines[0])
}

func (s *simulation) pick(among []*machine, otherwise *machine) *machine {
	if len(among) == 0 {
		return otherwise
	}
	return among[s.world.Random()%uint64(len(among))]
}

// serve does what the server's main function does.
func (s *simulation) serve(m *machine) {
	err := m.node.AwaitAdmission()
	switch {
	case m.stopping:
		return
	case err != nil && !(m.drained && sqlerr.Is(err, sqlerr.AdminShutdown)):
		s.halt(m, err.Error())
		return
	case err == nil:
		s.observe("%s serves", m.name)
		s.reachIf(nodeJoined, s.nodes[slices.Index(s.machines, m)].spare)
		s.reachIf(wipedReturned, m.wiped)
		s.tryRestore()
		if s.hasWitnesses && s.phase <= faulty {
			s.witness(m)
		}
		if m.serves, m.wasAdmitted = true, true; !m.node.AwaitRemoval() {
			return
		} else if !m.drained {
			s.fail("start", "%s has been removed, though nobody asked for that", m.name)
		}
	}
	s.observe("%s has been removed", m.name)
	s.reach(nodeDrained)
	m.belongs, m.serves = false, false
	if s.world.WaitUntil(func() bool { return m.stopping || s.mayStop(m) }); !m.stopping {
		s.stop(m)
	}
}

// leader returns one that takes itself for that, or nil.
func (s *simulation) leader() *machine {
	return cmp.Or(s.machinesThat(func(m *machine) bool { return m.serves && m.node.Seat().Leads() })...)
}

func (s *simulation) servers() []*machine {
	return s.machinesThat(func(m *machine) bool { return m.serves && !m.stopping })
}

// anyServer returns nil if there is none. It seldom returns one that is paused, or all clients would soon wait there.
func (s *simulation) anyServer() *machine {
	m := s.pick(s.servers(), nil)
	for tries := 0; m != nil && m.isPaused() && tries < 2; tries++ {
		m = s.pick(s.servers(), nil)
	}
	return m
}

// roam finds a client a node for its next statement.
func (c *client) roam() {
	if c.machine != nil && c.serves && !c.stopping && c.world.Random()%uint64(c.roams) > 0 {
		return
	}
	for c.moveTo(c.anyServer()); c.machine == nil || c.stopping; c.moveTo(c.anyServer()) {
		c.world.Sleep(c.timing.Tick)
	}
}

// moveTo leaves the client's node for another, or for none.
func (c *client) moveTo(m *machine) {
	if m == c.machine {
		return
	}
	c.disconnect()
	if m == nil || !m.serves {
		c.machine = nil
		c.world.MoveTo(nil)
		return
	}
	c.machine = m
	c.world.MoveTo(m.host)
}

// canSpare reports whether the cluster would outlive the loss of a machine's disk, even with others down for a while.
func (s *simulation) canSpare(m *machine) bool {
	voters := slices.DeleteFunc(slices.Clone(s.nodes), func(n nodeConfig) bool { return n.observer || n.spare })
	return !s.hasLostOne() && (m.observer || len(voters) >= 3)
}

func (s *simulation) canDrain(m *machine) bool {
	return !s.hasLostOne() && m.serves && slices.ContainsFunc(s.machines, func(other *machine) bool { return other != m && other.serves && !other.observer })
}

func (s *simulation) hasLostOne() bool {
	return slices.ContainsFunc(s.machines, func(m *machine) bool { return m.wiped || m.drained })
}

// drain starts a client that asks for a node's removal until it has had it.
func (s *simulation) drain(m *machine) {
	c := s.newClient("drainer")
	c.todo = []*statement{{sql: fmt.Sprintf("ALTER SYSTEM DECOMMISSION NODE '%s'", m.name), drains: m, pause: s.timing.Tick, tolerates: []sqlerr.State{sqlerr.UndefinedObject, sqlerr.ObjectNotInState, sqlerr.ObjectInUse}}}
	m.drained, s.clients = true, append(s.clients, c)
	c.begin()
}

func (c *client) askRemoval(st *statement) {
	if err := c.perform(st).err; err == nil || sqlerr.Is(err, sqlerr.UndefinedObject) {
		c.todo = nil
	}
	c.moveTo(nil) // No node removes itself.
}

// segments returns where the rowsets' files are, with no cache or fault in between.
func (s *simulation) segments() blob.FS {
	if s.cluster == nil {
		return s.machines[0].disk.Storage().Files
	}
	return s3.ReadOnly(context.Background(), s.cluster.bucket)
}

func (s *simulation) segmentFiles() []string {
	if s.cluster == nil {
		return withoutPlaces(s.machines[0].disk.Files())
	}
	return s.cluster.bucket.Names()
}
