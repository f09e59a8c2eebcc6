package troupe

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/supervision"
)

// Config says where an instance keeps its data, where it listens and what it may use.
type Config struct {
	// DataDir is created if it is missing. Only one instance may use it at a time.
	DataDir string
	// Store, unless empty, keeps the data files in S3, as in "s3://bucket/prefix?endpoint=http://127.0.0.1:8333".
	// The keys come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. A data folder has a store at every start, or at none.
	Store string
	// StoreCacheBytes limits what DataDir holds of the files in S3. Zero takes 10 GiB.
	StoreCacheBytes int64
	// RestoreFrom, unless empty, is the URL of a backup, such as "file:///var/backups/troupe" or "s3://bucket/backup".
	// Start first fills DataDir and Store from it, and refuses one that holds data.
	RestoreFrom string
	// ClusterAddr, unless empty, makes the instance a node of a cluster, whose others call it at this HOST:PORT.
	// It needs Store and ClusterSecret, which are the same on all. The secret has at least 16 characters.
	ClusterAddr, ClusterSecret string
	// JoinAddr is the ClusterAddr of any member. A first start without one founds a cluster, and later starts need none.
	JoinAddr string
	// Role is Follower if empty.
	Role Role
	// PGAddr and HTTPAddr are such as "127.0.0.1:5433", and must be loopback unless the superuser has a password.
	// Port 0 picks a free one. An empty address is not served.
	PGAddr, HTTPAddr string
	// Password becomes that of the superuser troupe if it has none yet or, with ResetPassword, whatever it has.
	Password      string
	ResetPassword bool
	// TLSCertFile and TLSKeyFile name PEM files, and turn TLS on for both addresses.
	TLSCertFile, TLSKeyFile string
	// MaxConnections limits the clients of PGAddr and the loads over HTTPAddr, together. Zero takes 1,000.
	MaxConnections int
	// MemoryBytes limits the memory of queries, loads and caches together.
	// Zero takes 60% of the machine's or the container's.
	MemoryBytes int64
	// Threads is how many threads scan, sort and parse. Zero takes GOMAXPROCS.
	Threads int
	// Logger hears of faults, and of the notices of statements that the program runs. Nil is slog's default.
	Logger *slog.Logger
	// SlowQuery has Logger warned of each statement that takes so long, at most 24 days. Zero logs none.
	// It is the default of the setting log_min_duration_statement.
	SlowQuery time.Duration
	// System takes the instance's actors. It may hold other actors and other instances,
	// and Troupe never shuts it down. Nil gives the instance a system of its own.
	System *actor.ActorSystem
}

const (
	// defaultMemoryPercent leaves room for the garbage collector and the system's file cache.
	defaultMemoryPercent = 60
	minMemoryBytes       = 16 << 20
	minStoreCacheBytes   = 16 << 20
	maxThreads           = 4096
	// maxSlowQuery is about the most milliseconds that a setting holds.
	maxSlowQuery = 24 * 24 * time.Hour
)

// resolved checks the configuration and fills in its defaults.
func (c Config) resolved() (Config, error) {
	if c.MemoryBytes == 0 {
		available, err := memory.MachineBytes()
		if err != nil {
			return c, fmt.Errorf("cannot tell how much memory there is, so give a limit: %w", err)
		}
		c.MemoryBytes = available / 100 * defaultMemoryPercent
	}
	c.Threads = cmp.Or(c.Threads, runtime.GOMAXPROCS(0))
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.System == nil {
		c.System = supervision.NewSystem()
	}
	switch {
	case c.DataDir == "":
		return c, errors.New("no data folder is given")
	case c.MemoryBytes < minMemoryBytes:
		return c, fmt.Errorf("a memory limit of %d bytes is too small: the least is %d MiB", c.MemoryBytes, minMemoryBytes>>20)
	case c.StoreCacheBytes != 0 && c.StoreCacheBytes < minStoreCacheBytes:
		return c, fmt.Errorf("a cache of %d bytes for S3 is too small: the least is %d MiB", c.StoreCacheBytes, minStoreCacheBytes>>20)
	case c.Threads < 1 || c.Threads > maxThreads:
		return c, fmt.Errorf("%d threads cannot be used: give 1 to %d", c.Threads, maxThreads)
	case c.SlowQuery < 0 || c.SlowQuery > maxSlowQuery:
		return c, fmt.Errorf("statements cannot be logged as slow from %v: give up to 24 days, or 0 for none", c.SlowQuery)
	}
	return c, c.checkCluster()
}
