// Package troupe runs a real-time analytical database inside a Go program.
// It stores tables as Apache Doris does, and speaks PostgreSQL's protocol and dialect.
//
// [Start] returns an [Instance], which a program can reach in three ways with no socket: by its methods,
// such as [Instance.Query]; through database/sql, by [Instance.Connector]; and from its own actors, by a [Request].
package troupe

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/supervision/mirror"
	"github.com/troupe-db/troupe/wire/kafka"
	"github.com/troupe-db/troupe/wire/logical"
	"github.com/troupe-db/troupe/wire/mesh"
	"github.com/troupe-db/troupe/wire/pg"
	"github.com/troupe-db/troupe/wire/web"
)

// Instance is a running database. Any goroutine may call its methods.
type Instance struct {
	config Config
	node   *supervision.Node
	// life ends when Close begins.
	life  context.Context
	end   context.CancelCauseFunc
	close func() error

	calls       *sql.DB
	desk        *actor.PID
	deskStopped chan struct{}

	pgListener, httpListener net.Listener
	pg                       *pg.Server
	web                      *web.Server
	jobs                     *kafka.Service
	mirrors                  *mirror.Service
	// attempts are those of the subscribers.
	attempts sync.WaitGroup

	// mesh is nil on one node. watchers end with the node.
	mesh      *mesh.Mesh
	watchers  sync.WaitGroup
	dismissed chan struct{}
}

// Start recovers the data folder, and returns an instance that is ready for statements.
// A node of a cluster first waits to be admitted, for as long as a majority of the voters is down.
func Start(config Config) (*Instance, error) { return StartContext(context.Background(), config) }

// StartContext is [Start], but gives up waiting for the cluster when ctx ends. A recovery or a restore is finished first.
// Once it has returned, ctx has no effect.
func StartContext(ctx context.Context, config Config) (*Instance, error) {
	config, err := config.resolved()
	if err != nil {
		return nil, err
	}
	in := &Instance{config: config, dismissed: make(chan struct{})}
	in.life, in.end = context.WithCancelCause(context.Background())
	in.close = sync.OnceValue(in.stop)
	if err := in.start(ctx); err != nil {
		return nil, errors.Join(withHint(err), in.Close())
	}
	return in, nil
}

func (in *Instance) start(ctx context.Context) error {
	config := in.config
	admission, err := config.admission()
	if err != nil {
		return err
	}
	membership, err := in.openMesh()
	if err == nil {
		err = in.reachMember(ctx)
	}
	if err != nil {
		return err
	}
	if config.RestoreFrom != "" {
		target := supervision.Config{DataDir: config.DataDir, Store: config.Store, StoreCacheBytes: config.StoreCacheBytes, Logger: config.Logger}
		if err := supervision.Restore(config.RestoreFrom, target); err != nil {
			return err
		}
	}
	// The folder comes first, so that a second server on it hears of that and not of the ports.
	in.node, err = supervision.Start(supervision.Config{
		DataDir: config.DataDir, MemoryBytes: config.MemoryBytes, Threads: config.Threads,
		Store: config.Store, StoreCacheBytes: config.StoreCacheBytes,
		Logger: config.Logger, System: config.System, Limits: supervision.DefaultLimits(), SlowQuery: config.SlowQuery, Cluster: membership,
	})
	if err != nil {
		return err
	}
	if membership != nil {
		if err := in.enterCluster(ctx); err != nil {
			return err
		}
	}
	// Whatever fails from here on, stop finds these open.
	in.openCalls()
	in.openDesk()
	in.jobs = kafka.Start(in.node, config.Logger, kafka.DefaultTiming())
	in.mirrors = mirror.New(in.node, logical.Dialer{}, config.Logger, mirror.DefaultTiming(), in.attempts.Go)
	in.node.MirrorBy(in.mirrors)
	if err := config.secure(in.node); err != nil {
		return err
	}
	if config.PGAddr != "" {
		if in.pgListener, err = net.Listen("tcp", config.PGAddr); err != nil {
			return fmt.Errorf("cannot serve SQL: %w", err)
		}
		in.pg = admission.Serve(in.pgListener, in.node, config.Logger)
	}
	if config.HTTPAddr != "" {
		if in.httpListener, err = net.Listen("tcp", config.HTTPAddr); err != nil {
			return fmt.Errorf("cannot serve HTTP: %w", err)
		}
		terms := web.Admission{Certificate: admission.Certificate, MaxConnections: admission.MaxConnections}
		in.web = terms.Serve(in.httpListener, in.node, config.Logger)
	}
	return nil
}

// PGAddr returns the address that serves SQL, or nil.
func (in *Instance) PGAddr() net.Addr { return addressOf(in.pgListener) }

// HTTPAddr returns the address that serves HTTP, or nil.
func (in *Instance) HTTPAddr() net.Addr { return addressOf(in.httpListener) }

func addressOf(listener net.Listener) net.Addr {
	if listener == nil {
		return nil
	}
	return listener.Addr()
}

// MemoryBytes returns the memory limit in force.
func (in *Instance) MemoryBytes() int64 { return in.config.MemoryBytes }

// Threads returns the number of threads that scan, sort and parse.
func (in *Instance) Threads() int { return in.config.Threads }

// String says where the instance listens and what it uses, for people to read.
func (in *Instance) String() string {
	return fmt.Sprintf("pg=%v http=%v threads=%d memory=%d kernels=%s", in.PGAddr(), in.HTTPAddr(), in.Threads(), in.MemoryBytes(), kernel.Path())
}

// Close ends every statement with 57P01, rolls back open transactions, stops the instance's listeners, actors and goroutines,
// and closes the data folder. Every acknowledged write is already durable. The actor system and its other actors go on.
func (in *Instance) Close() error { return in.close() }

func (in *Instance) stop() (err error) {
	in.end(errClosed)
	if in.jobs != nil {
		err = in.endSessions()
	}
	if in.node != nil {
		err = errors.Join(err, in.node.Stop())
		in.attempts.Wait()
	}
	if in.mesh != nil {
		in.watchers.Wait()
		in.mesh.Close()
	}
	return err
}

func (in *Instance) endSessions() (err error) {
	in.node.BeginStop()
	in.jobs.Close()
	in.mirrors.Close()
	if in.web != nil {
		err = in.web.Close()
	}
	if in.pg != nil {
		err = errors.Join(err, in.pg.Close())
	}
	in.closeDesk()
	return errors.Join(err, in.calls.Close())
}
