// Package supervision assembles a node: it opens storage, starts the actor
// tree, restarts what panics, and stops it all in order. Its Session is how a
// goroutine outside the tree talks to it.
//
// It is a part of the engine and may change.
package supervision

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/compactor"
	"github.com/troupe-db/troupe/actors/janitor"
	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/refresher"
	"github.com/troupe-db/troupe/actors/subscriber"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/actors/worker"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec"
	"github.com/troupe-db/troupe/internal/sql/sequence"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sql/spread"
	"github.com/troupe-db/troupe/storage/backup"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/replica"
	"github.com/troupe-db/troupe/storage/rowset"
	"github.com/troupe-db/troupe/storage/s3"
	"github.com/troupe-db/troupe/storage/segment"
	"github.com/troupe-db/troupe/storage/tier"
)

// Config is what a node needs to start.
type Config struct {
	DataDir     string
	MemoryBytes int64
	Threads     int
	Logger      *slog.Logger
	Limits      Limits
	// Store, unless empty, is the URL of the prefix in S3 that has the segments. StoreCacheBytes bounds the cache of S3 on the disk; zero is 10 GiB.
	Store           string
	StoreCacheBytes int64
	// DialS3, if set, takes the place of the network beneath every S3 URL.
	DialS3 func(s3.Location) (s3.Objects, error)
	// SlowQuery, if positive, is the default of log_min_duration_statement.
	SlowQuery time.Duration
	// SampleEvery is how often sys.samples gains a row. Zero is 5 s on the machine, and never on another Host.
	SampleEvery time.Duration
	// System, if set, takes the node's actors beside those that it has. Otherwise they get one of their own.
	System *actor.ActorSystem
	// Host, if set, takes the place of the machine and of Threads. Storage takes that of DataDir.
	Host    host.Host
	Storage *Storage
	// OpenPlace, if set, takes the place of the folders that BACKUP names.
	OpenPlace backup.Opener
	// Cluster is nil for a node that is alone.
	Cluster *Cluster
}

// Storage is all that a node keeps.
type Storage struct {
	Files blob.FS
	// Scratch, unless nil, takes the temporary files, which otherwise lie among Files.
	Scratch blob.FS
	Log     meta.Log
	KV      meta.KV
	// Identity is that of Files, where nodes share them.
	Identity uint64
	// isAdopted says that Files were a cluster's before this node came.
	isAdopted bool
}

// Limits are the sizes at which the engine changes its ways. None but Bin changes a result.
type Limits struct {
	// SmallWriteBytes is the largest write that travels in its commit record.
	SmallWriteBytes int
	// A tablet's small writes go to a file once they take TailBytes of memory, or number TailRowsets.
	TailBytes, TailRowsets int
	// SegmentRows is the most rows in a load's file.
	SegmentRows int
	// PieceBytes is the most of a COPY's input that one job parses.
	PieceBytes int
	// CacheBytes bounds the page cache, if that is less than its share of the memory.
	CacheBytes int64
	// SpillBytes, if positive, sends any larger state of a query's operator to disk even though memory is free.
	SpillBytes int64
	// Spread says which queries the nodes of a cluster share, and how. WindowBytes is how far one sends rows ahead of another's reading.
	Spread      spread.Limits
	WindowBytes int64
	// LogBytes is the size at which the commit log starts over, or 0 for meta's own choice.
	LogBytes int64
	// IdleTablet is how long a tablet's actor outlives its last message, at least.
	IdleTablet time.Duration
	Compaction compactor.Limits
	Merge      rowset.MergeLimits
	// SlowWritesAbove is how many sorted runs of a tablet may wait for compaction before its writers are slowed.
	SlowWritesAbove int
	// Labels is how many labels of committed loads are kept. Each takes about 300 bytes of memory.
	Labels int
	// Janitor is how often the janitor looks for work, and a tablet for memory to free.
	Janitor time.Duration
	// RemoteRestTicks is how many of the janitor's looks pass between two listings of S3, at least.
	RemoteRestTicks int
	// Bin is how long the recycle bin keeps what has been dropped.
	Bin time.Duration
	// LateUploads is how long a failed move to S3 may still take effect.
	LateUploads time.Duration
}

// DefaultLimits returns the limits of a server.
func DefaultLimits() Limits {
	return Limits{
		SmallWriteBytes: 64 << 10, TailBytes: 8 << 20, TailRowsets: 2048, SegmentRows: 1 << 20,
		PieceBytes: 1 << 20, CacheBytes: math.MaxInt64, IdleTablet: 30 * time.Second, Labels: 100_000, Bin: 24 * time.Hour, LateUploads: 10 * time.Minute,
		Compaction: compactor.DefaultLimits(), Merge: rowset.DefaultMergeLimits(), SlowWritesAbove: 200, Janitor: 500 * time.Millisecond,
		Spread: spread.Limits{LeastBytes: 2 << 20}, WindowBytes: 2 << 20, RemoteRestTicks: 120,
	}
}

// Shares of the memory limit. The cache also gives way whenever work needs the room.
const (
	cacheShare = 2
	tailsShare = 8
)

// Node is one running database.
type Node struct {
	connections connections
	loads       loads
	builds      builds
	queries     queries
	samples     samples
	seats       seats
	runner      atomic.Pointer[JobRunner]
	mirrorer    atomic.Pointer[Mirrorer]

	host      host.Host
	limits    Limits
	defaults  settings.Defaults
	envs      envs
	freeBytes func() (int64, error)
	meta      *meta.Store
	// replica and seat are nil on one node.
	replica   *replica.Replica
	seat      *cluster.Seat
	identity  uint64
	segments  *segment.Store
	rowsets   *rowset.Store
	tree      *host.Tree
	snapshots *publisher.Snapshots
	budget    *memory.Budget
	// dataDir is nil if the storage is in none.
	dataDir   fs.FileInfo
	openPlace backup.Opener
	buckets   *buckets
	// tiers is nil unless the segments are on this node's own disk.
	tiers *tier.Store
	// scratch is nil unless the temporary files lie apart.
	scratch *blob.Store
	// storage is closed last to first.
	storage []io.Closer

	// gate keeps a connection from starting while the tree stops.
	gate    sync.RWMutex
	stopped bool
	// life ends as the node stops.
	life    context.Context
	endLife context.CancelCauseFunc
}

// Start recovers the data folder and starts the actors.
func Start(config Config) (*Node, error) {
	n := &Node{host: config.Host, limits: config.Limits, budget: memory.NewBudget(config.MemoryBytes)}
	n.life, n.endLife = context.WithCancelCause(context.Background())
	if n.host == nil {
		machine := host.NewMachine(config.Threads)
		if config.Cluster != nil {
			machine.ShareCores()
		}
		n.host, config.SampleEvery = machine, cmp.Or(config.SampleEvery, defaultSampleEvery)
	}
	if config.SlowQuery > 0 {
		n.defaults = settings.Defaults{settings.LogStatementsFrom(config.SlowQuery)}
	}
	if n.openPlace = config.OpenPlace; n.openPlace == nil {
		n.openPlace = n.openPlaceAt
	}
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	config.Host = n.host
	n.buckets = newBuckets(config)
	if err := n.start(config); err != nil {
		return nil, errors.Join(err, n.closeStorage())
	}
	if config.SampleEvery > 0 {
		n.sample(config.SampleEvery)
	}
	return n, nil
}

func (n *Node) start(config Config) error {
	files, store, err := n.openStorage(config)
	if err != nil {
		return err
	}
	n.meta = store
	if n.replica != nil {
		n.snapshots, err = publisher.Resume(store)
	} else {
		n.snapshots, err = n.recover(store, files)
	}
	if err != nil {
		return err
	}
	n.snapshots.Redefined = func() {
		n.wakeRunner()
		n.wakeSubscribers()
	}
	n.explainIdlePolicies(config)
	system, name := config.System, rootName
	if system == nil {
		system = NewSystem()
	} else {
		// No name is used twice, so the address of a stopped node's actor reaches nobody.
		name += system.ProcessRegistry.NextId()
	}
	n.tree = host.NewTree(n.host, system, name, &restartAlways{n.host, config.Logger}, config.Logger)
	if n.replica != nil {
		n.seat = cluster.NewSeat(n.tree, n.replica)
	}
	if n.envs = n.wire(config.Limits, files, store); n.seat != nil {
		n.wireCluster(config.Cluster, files)
	}
	return n.tree.Start(produceRoot(n.envs))
}

func (n *Node) recover(store *meta.Store, files *blob.Store) (*publisher.Snapshots, error) {
	store.Identify(n.host.Random)
	return publisher.Recover(store, files)
}

// NewSystem returns an actor system that logs nothing. Its log would hold only panics, which the strategy reports.
func NewSystem() *actor.ActorSystem {
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }))
	// Its registry has 1,024 buckets of 32 maps each. A map keeps its room once used, so brief
	// actors would leave 10 MB behind for every collection to walk. One bucket is enough.
	registry := system.ProcessRegistry.LocalPIDs
	for _, bucket := range registry.LocalPIDs[1:] {
		bucket.IterCb(registry.LocalPIDs[0].Set)
	}
	registry.LocalPIDs = slices.Clone(registry.LocalPIDs[:1])
	return system
}

func (n *Node) openStorage(config Config) (*blob.Store, *meta.Store, error) {
	storage := config.Storage
	if storage == nil {
		if err := admitFolder(config.DataDir); err != nil {
			return nil, nil, err
		}
		lock, err := blob.Lock(config.DataDir)
		if err != nil {
			return nil, nil, err
		}
		n.storage = append(n.storage, lock)
		if err := checkRestored(config.DataDir); err != nil {
			return nil, nil, err
		}
		if n.dataDir, err = os.Stat(config.DataDir); err != nil {
			return nil, nil, err
		}
		if storage, err = n.buckets.openFolder(config.Cluster != nil && config.Cluster.Join != ""); err != nil {
			return nil, nil, err
		}
	}
	tiered, err := n.openTiers(config, storage.Files)
	if err != nil {
		return nil, nil, err
	}
	files := blob.NewStore(tiered)
	n.storage, n.freeBytes = append(n.storage, files), storage.Files.FreeBytes
	if storage.Scratch != nil {
		n.scratch = blob.NewStore(storage.Scratch)
		n.storage = append(n.storage, n.scratch)
	}
	store, err := n.openMeta(config, storage, files)
	if err != nil {
		return nil, nil, err
	}
	n.storage = append(n.storage, store)
	return files, store, nil
}

// OpenFolder opens the storage in a data folder, or creates it.
func OpenFolder(dir string, logBytes int64, logger *slog.Logger) (storage *Storage, err error) {
	storage = new(Storage)
	if storage.Files, err = blob.Disk(filepath.Join(dir, "segments")); err == nil {
		storage.Log, storage.KV, err = meta.OpenFolder(filepath.Join(dir, "meta"), logBytes, logger)
	}
	return storage, err
}

// wire gives each kind of actor what it needs of the others.
func (n *Node) wire(limits Limits, files *blob.Store, store *meta.Store) envs {
	publisherPID, tabletsPID, compactorPID := n.tree.Child(publisherName), n.tree.Child(tabletsName), n.tree.Child(compactorName)
	n.segments = segment.NewStore(files, n.budget, min(n.budget.Limit()/cacheShare, limits.CacheBytes))
	rowsets := rowset.NewStore(files, n.segments, store.Epoch())
	n.rowsets, rowsets.MergeLimits = rowsets, limits.Merge
	rowsets.ScratchFiles, rowsets.Tiers = cmp.Or(n.scratch, files), n.tiers
	pipelines, failures := new(exec.Registry), new(refresher.Failures)
	return envs{
		failures:    failures,
		office:      office{n},
		subscribers: &subscriber.Env{Seat: n.seat, Catalog: n.Catalog, Attempter: n.attempter, Reports: new(subscriber.Reports)},
		publisher:   &publisher.Env{Seat: n.seat, Meta: store, Rowsets: rowsets, Snapshots: n.snapshots, Tablets: tabletsPID, Refresher: n.tree.Child(refresherName), MaxLabels: limits.Labels},
		tablets: &tablet.Env{
			Seat: n.seat, Meta: store, Current: n.current,
			Publisher: publisherPID, Compactor: compactorPID, Rowsets: rowsets, Pipelines: pipelines,
			Tails: n.budget.NewAccount(), AllTailsBytes: n.budget.Limit() / tailsShare,
			TailBytes: int64(limits.TailBytes), TailWrites: limits.TailRowsets, IdleAfter: limits.IdleTablet,
			PollEvery: limits.Janitor, LeaseTerm: limits.Compaction.LeaseTerm, SlowWritesAbove: limits.SlowWritesAbove,
		},
		compactor: &compactor.Env{
			Seat: n.seat, Tablets: tabletsPID, Rowsets: rowsets, Memory: n.budget, Catalog: n.Catalog, Written: store.Written, Limits: limits.Compaction,
		},
		janitor: &janitor.Env{Seat: n.seat, Publisher: publisherPID, Snapshots: n.snapshots, Meta: store, Files: files, Segments: n.segments, Rowsets: rowsets, Every: limits.Janitor, RemoteRestTicks: limits.RemoteRestTicks, Bin: limits.Bin},
		worker: &worker.Env{
			Seat: n.seat, Tablets: tabletsPID, Pipelines: pipelines, Memory: n.budget, Rowsets: rowsets, IsWritten: store.IsWritten,
			SpillBytes: limits.SpillBytes, WindowBytes: limits.WindowBytes,
		},
		planners: &planner.Env{
			Worker: n.tree.Child(worker.Name), Spread: limits.Spread,
			Node: "local", Seat: n.seat, Publisher: publisherPID, Tablets: tabletsPID, Snapshots: n.snapshots, Pipelines: pipelines, Memory: n.budget,
			Compactor: compactorPID, Labels: store, Meta: store, Written: store.Written, Compaction: limits.Compaction, SpillBytes: limits.SpillBytes, Sequences: sequence.NewStore(store.Counters()),
			Backups: &backup.Env{Meta: store, Files: files, Open: n.openPlace, Abandon: rowsets.Abandon},
			Loads: &loader.Env{
				Seat: n.seat, Tablets: tabletsPID, Rowsets: rowsets, Memory: n.budget,
				SmallWriteBytes: int64(limits.SmallWriteBytes), SegmentRows: limits.SegmentRows,
			},
		},
	}
}

// Memory returns the node's budget, and how much of it the page cache holds.
func (n *Node) Memory() (budget *memory.Budget, cacheBytes int64) {
	return n.budget, n.segments.Stats().CacheBytes
}

// Catalog returns the definitions at the last commit.
func (n *Node) Catalog() *catalog.Catalog {
	c, _ := n.current()
	return c
}

func (n *Node) current() (*catalog.Catalog, meta.CommitNumber) {
	snapshot := n.snapshots.Acquire()
	defer snapshot.Release()
	return snapshot.Catalog, snapshot.Commit
}

// WrittenTablets returns those that have stored rowsets. Dropped ones stay until the janitor has come.
func (n *Node) WrittenTablets() []catalog.TabletID { return n.meta.Written() }

// Stores returns the node's metadata and its writers, to be looked at.
func (n *Node) Stores() (*meta.Store, *rowset.Store) { return n.meta, n.rowsets }

// Position returns how far a job had loaded at the last commit. It is zero if the job never has.
func (n *Node) Position(job catalog.ID) catalog.Position {
	snapshot := n.snapshots.Acquire()
	defer snapshot.Release()
	return snapshot.Positions[job]
}

// Stop stops the actors, then waits for their jobs, then closes storage. Sessions that are still open end with 57P01.
func (n *Node) Stop() error {
	n.gate.Lock()
	defer n.gate.Unlock()
	if n.stopped {
		return nil
	}
	n.stopped = true
	n.endLife(ErrShutdown)
	n.BeginStop()
	n.samples.stop()
	inbox := n.tree.NewInbox()
	defer inbox.Close()
	inbox.Watch(n.tree.Root())
	n.tree.Stop(n.tree.Root())
	inbox.Take()
	n.host.Close()
	return n.closeStorage()
}

func (n *Node) closeStorage() error {
	err := n.buckets.Close()
	for _, closer := range slices.Backward(n.storage) {
		err = errors.Join(err, closer.Close())
	}
	return err
}
