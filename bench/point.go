package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	pointRound = 500 * time.Millisecond
	listedKeys = 10
)

// operation is a prepared statement that clients run as fast as they can.
type operation struct {
	name, sql string
	run       func(*pointClient, context.Context) error
	// besideScan has another connection scan the table all the while.
	besideScan bool
}

var (
	lookUpOne  = operation{name: "lookups", sql: "SELECT * FROM orders WHERE id = $1", run: func(c *pointClient, ctx context.Context) error { return c.lookUp(ctx, 1) }}
	lookUpList = operation{name: "lists of 10 keys", sql: "SELECT * FROM orders WHERE id IN ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ORDER BY id",
		run: func(c *pointClient, ctx context.Context) error { return c.lookUp(ctx, listedKeys) }}
	upsertOne = operation{name: "upserts", sql: `INSERT INTO orders VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (id) DO UPDATE SET
		customer = excluded.customer, region = excluded.region, status = excluded.status, quantity = excluded.quantity,
		amount = excluded.amount, ordered = excluded.ordered, updated = excluded.updated`, run: (*pointClient).upsert}
	// upsertIfChanged depends on the stored row, and so must read it.
	upsertIfChanged = operation{name: "upserts with a condition", run: (*pointClient).upsert, sql: upsertOne.sql + `
		WHERE orders.customer <> excluded.customer OR orders.amount <> excluded.amount OR orders.updated <> excluded.updated`}
	lookUpBesideScan = operation{name: "lookups beside a running scan", sql: lookUpOne.sql, run: lookUpOne.run, besideScan: true}
	// lookUpFirst fills Troupe's cache, which unlike PostgreSQL's takes no pages from a load.
	lookUpFirst   = operation{name: "first lookups after the load", sql: lookUpOne.sql, run: lookUpOne.run}
	lookUpChanged = operation{name: "lookups after upserts", sql: lookUpOne.sql, run: lookUpOne.run}
)

// pointServer is an engine with what its table should hold.
type pointServer struct {
	contender
	connect func(context.Context) (*pgconn.PgConn, error)
	// lastBatch is as in an orderBook.
	lastBatch []uint8
}

// runPoint reads and writes single rows of random keys. Every row that is read is checked.
func runPoint(ctx context.Context, c config) (*report, error) {
	rows, path := c.scaled(upsertTableRows), filepath.Join(c.scratchDir, "orders.csv")
	progress("generating orders")
	if err := writeCSV(path, new(orderBook).upserts(0, rows, 0)); err != nil {
		return nil, err
	}
	all, err := startAll(ctx, c)
	defer stopAll(all)
	if err != nil {
		return nil, err
	}
	servers := make([]pointServer, len(all))
	for i, next := range all {
		client, isServer := next.engine.(interface {
			connect(context.Context) (*pgconn.PgConn, error)
		})
		if !isServer {
			return nil, fmt.Errorf("%s does not speak PostgreSQL's protocol", next.name)
		}
		servers[i] = pointServer{next, client.connect, make([]uint8, rows)}
	}
	r := &report{contenders: all, title: fmt.Sprintf("Prepared statements on random keys of %d rows; medians of %d rounds of %v; every answer checked", rows, c.runs, pointRound)}
	if err := measureLoad(ctx, r, all, []table{{"orders", "CREATE TABLE orders (" + ordersColumns + ", PRIMARY KEY (id))", path}}); err != nil {
		return nil, err
	}
	if _, err := each(all, func(c contender) (float64, error) { return 0, c.settle(ctx) }); err != nil {
		return nil, err
	}
	for _, op := range []operation{lookUpFirst, lookUpOne, lookUpList, lookUpBesideScan, upsertOne, upsertIfChanged, lookUpChanged} {
		for _, connections := range []int{1, 16} {
			if err := measureOperation(ctx, r, servers, op, connections, c.runs); err != nil {
				return nil, err
			}
		}
	}
	for _, s := range servers {
		if err := s.checkTotals(ctx); err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return r, nil
}

func (s pointServer) checkTotals(ctx context.Context) error {
	var book orderBook
	for id, batch := range s.lastBatch {
		book.put(id, batch)
	}
	_, err := book.query().timeOn(ctx, s.contender)
	return err
}

type roundFigures struct{ count, rate, p99Milliseconds, cpuMicroseconds float64 }

// measureOperation gives each engine one round to warm up and then its timed ones, in turns.
func measureOperation(ctx context.Context, r *report, servers []pointServer, op operation, connections, runs int) error {
	label := fmt.Sprintf("%s, %d at once", op.name, connections)
	progress("running %s", label)
	rounds := make([][]roundFigures, len(servers))
	for range 1 + runs {
		for i, s := range servers {
			// No round repeats another's keys, and the engines get the same ones.
			figures, err := s.round(ctx, op, connections, uint64(len(r.lines)<<16+len(rounds[i])))
			if err != nil {
				return fmt.Errorf("%s: %s: %w", s.name, label, err)
			}
			rounds[i] = append(rounds[i], figures)
		}
	}
	add := func(label string, figure func(roundFigures) float64) {
		addEach(r, label, rounds, func(own []roundFigures) float64 {
			var figures []float64
			for _, round := range own[1:] {
				figures = append(figures, figure(round))
			}
			return median(figures)
		})
	}
	add(label+" (a second)", func(f roundFigures) float64 { return f.rate })
	add("p99 (ms)", func(f roundFigures) float64 { return f.p99Milliseconds })
	if !op.besideScan {
		add("server CPU for each (µs)", func(f roundFigures) float64 { return f.cpuMicroseconds })
	}
	return nil
}

func (s pointServer) round(ctx context.Context, op operation, connections int, seed uint64) (f roundFigures, failure error) {
	clients := make([]pointClient, connections)
	for i := range clients {
		conn, err := s.connect(ctx)
		if err != nil {
			return f, err
		}
		defer conn.Close(ctx)
		if _, err := conn.Prepare(ctx, preparedName, op.sql, nil); err != nil {
			return f, err
		}
		clients[i] = pointClient{conn: conn, lastBatch: s.lastBatch, number: i, of: connections, random: rand.New(rand.NewPCG(seed, uint64(i)))}
	}
	if op.besideScan {
		stop, err := s.keepScanning(ctx)
		if err != nil {
			return f, err
		}
		defer func() { failure = errors.Join(failure, stop()) }()
	}
	cpuBefore, err := cpuTime(s.pid())
	if err != nil {
		return f, err
	}
	var running sync.WaitGroup
	milliseconds, failures, began := make([][]float64, connections), make([]error, connections), time.Now()
	for i := range clients {
		running.Go(func() { milliseconds[i], failures[i] = clients[i].repeat(op, began.Add(pointRound)) })
	}
	running.Wait()
	took := time.Since(began)
	cpuAfter, err := cpuTime(s.pid())
	if err := errors.Join(append(failures, err)...); err != nil {
		return f, err
	}
	times := slices.Sorted(slices.Values(slices.Concat(milliseconds...)))
	count := float64(len(times))
	return roundFigures{count, count / took.Seconds(), times[len(times)*99/100], float64((cpuAfter - cpuBefore).Microseconds()) / count}, nil
}

// keepScanning repeats a GROUP BY over the whole table until stop is called. It returns once the first has ended.
func (s pointServer) keepScanning(ctx context.Context) (stop func() error, _ error) {
	conn, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	scan := func() error { return conn.Exec(ctx, ordersSQL).Close() }
	if err := scan(); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	var stopped atomic.Bool
	ended := make(chan error)
	go func() {
		var err error
		for err == nil && !stopped.Load() {
			err = scan()
		}
		ended <- errors.Join(err, conn.Close(ctx))
	}()
	return func() error {
		stopped.Store(true)
		return <-ended
	}, nil
}

const preparedName = "point"

// pointClient is one connection of so many.
type pointClient struct {
	conn       *pgconn.PgConn
	number, of int
	random     *rand.Rand
	lastBatch  []uint8

	ids       []int
	params    [][]byte
	got, want []byte
}

// repeat takes no context, since the driver's watching one would be a good part of each operation.
func (c *pointClient) repeat(op operation, until time.Time) (milliseconds []float64, _ error) {
	for began := time.Now(); milliseconds == nil || began.Before(until); {
		if err := op.run(c, context.Background()); err != nil {
			return nil, err
		}
		ended := time.Now()
		milliseconds, began = append(milliseconds, ended.Sub(began).Seconds()*1e3), ended
	}
	return milliseconds, nil
}

func (c *pointClient) lookUp(ctx context.Context, keys int) (err error) {
	c.ids, c.params, c.got, c.want = c.ids[:0], c.params[:0], c.got[:0], c.want[:0]
	for range keys {
		id := c.random.IntN(len(c.lastBatch))
		c.ids, c.params = append(c.ids, id), append(c.params, strconv.AppendInt(nil, int64(id), 10))
	}
	c.got, err = appendLines(c.got, c.conn.ExecPrepared(ctx, preparedName, c.params, nil, nil))
	slices.Sort(c.ids)
	for _, id := range slices.Compact(c.ids) {
		c.want = orderAt(id, c.lastBatch[id]).appendCSV(c.want)
	}
	if err != nil || bytes.Equal(c.got, c.want) {
		return err
	}
	return fmt.Errorf("got %q, want %q", c.got, c.want)
}

// upsert replaces a row that no other client writes, so that the outcome is known.
func (c *pointClient) upsert(ctx context.Context) error {
	if c.number >= len(c.lastBatch) {
		return errors.New("the table has fewer rows than there are clients")
	}
	id := c.number + c.of*c.random.IntN((len(c.lastBatch)-c.number-1)/c.of+1)
	c.lastBatch[id]++
	line := orderAt(id, c.lastBatch[id]).appendCSV(nil)
	_, err := c.conn.ExecPrepared(ctx, preparedName, bytes.Split(line[:len(line)-1], []byte(",")), nil, nil).Close()
	return err
}
