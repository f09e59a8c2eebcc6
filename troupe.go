// Package troupe runs a real-time analytical database inside a Go program.
// It stores tables as Apache Doris does, and speaks PostgreSQL's protocol and dialect.
package troupe

import (
	"errors"
	"fmt"
	"net"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/wire/pg"
	"github.com/troupe-db/troupe/wire/web"
)

// Instance is a running database.
type Instance struct {
	config Config
	node   *supervision.Node

	pgListener, httpListener net.Listener
	pg                       *pg.Server
	web                      *web.Server
}

// Start recovers the data folder and serves it.
func Start(config Config) (*Instance, error) {
	config, err := config.resolved()
	if err != nil {
		return nil, err
	}
	in := &Instance{config: config}
	if err := in.start(); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

func (in *Instance) start() (err error) {
	config := in.config
	// The folder comes first, so that a second server on it hears of that and not of the ports.
	in.node, err = supervision.Start(supervision.Config{
		DataDir: config.DataDir, MemoryBytes: config.MemoryBytes, Threads: config.Threads,
		Logger: config.Logger, Limits: supervision.DefaultLimits(),
	})
	if err != nil {
		return err
	}
	if config.PGAddr != "" {
		if in.pgListener, err = net.Listen("tcp", config.PGAddr); err != nil {
			return fmt.Errorf("cannot serve SQL: %w", err)
		}
		in.pg = pg.Serve(in.pgListener, in.node, config.Logger)
	}
	if config.HTTPAddr != "" {
		if in.httpListener, err = net.Listen("tcp", config.HTTPAddr); err != nil {
			return fmt.Errorf("cannot serve HTTP: %w", err)
		}
		in.web = web.Serve(in.httpListener, in.node, config.Logger)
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

// Close stops listening, ends the connections, stops the actors and closes
// the data folder, in that order. Every acknowledged write is already durable.
func (in *Instance) Close() error {
	var err error
	if in.web != nil {
		err = in.web.Close()
	}
	if in.pg != nil {
		err = errors.Join(err, in.pg.Close())
	}
	if in.node != nil {
		err = errors.Join(err, in.node.Stop())
	}
	in.web, in.pg = nil, nil
	return err
}
