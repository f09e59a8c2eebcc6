package harness

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/replica"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/wire/pg"
)

// Cluster is several nodes inside the test's process. Calls stand for their network, and a folder for their store unless they are given one.
type Cluster struct {
	Members  []*Member
	FilesDir string

	t         testing.TB
	configure []func(*supervision.Config)
	// byAddress has each *Member, for the threads that send.
	byAddress sync.Map
}

// Member is one node of a Cluster, through all its starts.
type Member struct {
	// Address is its name in the cluster, and PG where it now serves SQL.
	Address, PG string
	// Dir is its data folder.
	Dir string
	// Node is nil while it is stopped.
	Node *supervision.Node

	cluster    *Cluster
	isObserver bool
	log        *slog.Logger
	server     *pg.Server
	receiver   atomic.Pointer[supervision.Node]
	isCut      atomic.Bool
	isGagged   atomic.Bool
	ailment    atomic.Pointer[func() error]
}

// StartCluster returns so many nodes, with the tablets spread over them. Each of configure runs at each start of each node.
func StartCluster(t testing.TB, nodes int, configure ...func(*supervision.Config)) *Cluster {
	t.Helper()
	c := &Cluster{t: t, configure: configure, FilesDir: t.TempDir()}
	for range nodes {
		c.Add(false)
	}
	c.Settle()
	return c
}

// Add starts a node with an empty disk. The first founds the cluster.
func (c *Cluster) Add(isObserver bool) *Member {
	c.t.Helper()
	m := &Member{Address: fmt.Sprint("node", len(c.Members)+1), cluster: c, Dir: c.t.TempDir(), isObserver: isObserver}
	m.log = slog.New(slog.NewTextHandler(c.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})).With("on", m.Address)
	c.Members = append(c.Members, m)
	c.byAddress.Store(m.Address, m)
	c.t.Cleanup(m.Stop)
	m.Start()
	return m
}

// reachable returns those that run and are not cut off.
func (c *Cluster) reachable() []*Member {
	return slices.DeleteFunc(slices.Clone(c.Members), func(m *Member) bool { return m.Node == nil || m.isCut.Load() })
}

// Leader waits until a node that can be reached leads.
func (c *Cluster) Leader() (leader *Member) {
	c.t.Helper()
	Eventually(c.t, func() error {
		for _, leader = range c.reachable() {
			if leader.Node.Seat().Leads() {
				return nil
			}
		}
		return errors.New("no node leads")
	})
	return leader
}

// Settle waits until the nodes that can be reached agree that just they are present, and each owns tablets.
func (c *Cluster) Settle() {
	c.t.Helper()
	Eventually(c.t, func() error {
		members, epoch := c.reachable(), c.Leader().Node.Seat().View().Epoch
		for _, m := range members {
			view := m.Node.Seat().View()
			isOwn := func(g replica.Group) bool { return g.Owner == view.Self }
			if view.Epoch != epoch || len(view.Present()) != len(members) || !slices.ContainsFunc(view.Groups, isOwn) {
				return fmt.Errorf("%s has not settled: %+v", m.Address, view.Members)
			}
		}
		return nil
	})
}

// Start is Launch and then Await.
func (m *Member) Start() {
	m.cluster.t.Helper()
	m.Launch()
	m.Await()
}

// Launch starts the node. If its disk is empty, it joins through any other that can be reached.
func (m *Member) Launch() {
	c := m.cluster
	c.t.Helper()
	membership := &supervision.Cluster{Address: m.Address, Observer: m.isObserver, Network: network{m}, Timing: cluster.DefaultTiming()}
	if others := c.reachable(); len(others) > 0 {
		membership.Join = others[0].Address
	}
	config := supervision.Config{MemoryBytes: 256 << 20, Threads: 2, Limits: supervision.DefaultLimits(), Logger: m.log, System: system(), Cluster: membership}
	for _, change := range c.configure {
		change(&config)
	}
	if config.DataDir = m.Dir; config.Store == "" {
		config.DataDir, config.Storage = "", m.openStorage(config.Limits)
	}
	var err error
	m.Node, err = supervision.Start(config)
	Check(c.t, err)
	m.receiver.Store(m.Node)
}

func (m *Member) openStorage(limits supervision.Limits) *supervision.Storage {
	c, storage := m.cluster, &supervision.Storage{Identity: 1}
	var err error
	storage.Files, err = blob.Disk(c.FilesDir)
	Check(c.t, err)
	storage.Scratch, err = blob.Disk(filepath.Join(m.Dir, "scratch"))
	Check(c.t, err)
	storage.Log, storage.KV, err = meta.OpenFolder(filepath.Join(m.Dir, "meta"), limits.LogBytes, m.log)
	Check(c.t, err)
	storage.Log = ailingLog{storage.Log, m}
	return storage
}

// Await serves SQL once the node is admitted.
func (m *Member) Await() {
	t, node := m.cluster.t, m.Node
	t.Helper()
	defer time.AfterFunc(patience, func() { node.Stop() }).Stop()
	Check(t, node.AwaitAdmission())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	m.PG, m.server = listener.Addr().String(), pg.Serve(listener, node, m.log)
}

// Connect opens a connection as the superuser.
func (m *Member) Connect() *pgconn.PgConn {
	m.cluster.t.Helper()
	return Connect(m.cluster.t, m.PG)
}

// Stop does nothing to a node that is stopped.
func (m *Member) Stop() {
	var err error
	if m.server != nil {
		err = m.server.Close()
	}
	if m.Node != nil {
		err = errors.Join(err, m.Node.Stop())
	}
	m.receiver.Store(nil)
	if m.server, m.Node = nil, nil; err != nil {
		m.cluster.t.Error(err)
	}
}

// Wipe empties the disk of a node that is stopped.
func (m *Member) Wipe() { Check(m.cluster.t, os.RemoveAll(m.Dir)) }

// Move gives a node that is stopped another address.
func (m *Member) Move(address string) {
	m.cluster.byAddress.Delete(m.Address)
	m.Address = address
	m.cluster.byAddress.Store(address, m)
}

// Cut drops every frame to and from the node, until Mend.
func (m *Member) Cut()  { m.isCut.Store(true) }
func (m *Member) Mend() { m.isCut.Store(false) }

// Gag drops every frame from the node, and Deafen every frame to it, for good.
func (m *Member) Gag()    { m.isGagged.Store(true) }
func (m *Member) Deafen() { m.receiver.Store(nil) }

// Ail has a function come before each write of the node's log, which fails if that does. Nil heals the disk.
func (m *Member) Ail(fault func() error) { m.ailment.Store(&fault) }

type ailingLog struct {
	meta.Log
	of *Member
}

func (l ailingLog) Reserve(sizeBytes int, urgent bool) error {
	if fault := l.of.ailment.Load(); fault != nil && *fault != nil {
		if err := (*fault)(); err != nil {
			return err
		}
	}
	return l.Log.Reserve(sizeBytes, urgent)
}

type network struct{ from *Member }

func (n network) Send(address string, frame []byte) {
	found, isKnown := n.from.cluster.byAddress.Load(address)
	if !isKnown || n.from.isCut.Load() || n.from.isGagged.Load() || found.(*Member).isCut.Load() {
		return
	}
	if node := found.(*Member).receiver.Load(); node != nil {
		node.Deliver(slices.Clone(frame))
	}
}
