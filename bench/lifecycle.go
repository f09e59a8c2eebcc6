package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	lifecycleRows                 = 10_000_000
	fewRows                       = 10
	manyPartitions, fewPartitions = 10_000, 10
	rowsInPartition               = 100
	// quickRuns multiplies the runs of a statement that takes about a millisecond.
	quickRuns = 40
)

// runLifecycle sets statements on a large table against the same on a small one, or on a rollup. No peer has rollups or such partitions.
func runLifecycle(ctx context.Context, c config) (*report, error) {
	c.engines = []string{"troupe"}
	all, err := startAll(ctx, c)
	defer stopAll(all)
	if err != nil {
		return nil, err
	}
	r := &report{contenders: all, title: "Schema change, a rollup and many partitions; medians of runs that alternate; every answer checked"}
	server, rows := all[0], c.scaled(lifecycleRows)
	progress("loading %d rows", rows)
	if err := errors.Join(createSales(ctx, server, "sales", rows), createSales(ctx, server, "few_sales", fewRows)); err != nil {
		return nil, err
	}
	for _, measure := range []func(context.Context, config, *report, contender) error{measureRollup, measureAddColumn, measurePartitions} {
		if err := measure(ctx, c, r, server); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func runAll(ctx context.Context, e engine, statements ...string) error {
	for _, sql := range statements {
		if _, _, err := e.query(ctx, sql); err != nil {
			return fmt.Errorf("%.80s: %w", sql, err)
		}
	}
	return nil
}

// counting is a query whose answer is one row of integers.
func counting(sql string, want ...int) query {
	q := query{name: sql, sql: sql, want: result{nil}}
	for _, n := range want {
		q.want[0] = append(q.want[0], cell{Text: strconv.Itoa(n)})
	}
	return q
}

// side is one of two statements that are compared. It may differ from run to run.
type side struct {
	label string
	query func(run int) query
}

// compare reports the medians of two statements after a warm-up, and the first over the second.
func compare(ctx context.Context, r *report, server contender, runs int, sides [2]side) error {
	progress("timing %s", sides[0].label)
	var times [2][]float64
	for run := range 1 + runs {
		for i, s := range sides {
			took, err := s.query(run).timeOn(ctx, server)
			if err != nil {
				return err
			}
			times[i] = append(times[i], took)
		}
	}
	r.addRatio(sides[0].label, sides[1].label, median(times[0][1:]), median(times[1][1:]))
	return nil
}

func createSales(ctx context.Context, server contender, table string, rows int) error {
	return runAll(ctx, server,
		"CREATE TABLE "+table+" (id BIGINT, day INT, region INT, amount INT) DUPLICATE KEY(id)",
		fmt.Sprintf("INSERT INTO %s SELECT n, n * 7919 %% 365, n * 104729 %% 11, n * 31 %% 1000 FROM generate_series(1::bigint, %d) n", table, rows),
		"ADMIN COMPACT TABLE "+table)
}

func measureRollup(ctx context.Context, c config, r *report, server contender) (err error) {
	const totals = "region, sum(amount), count(*) FROM sales GROUP BY region ORDER BY region"
	with, without := query{name: "with the rollup", sql: "SELECT " + totals}, query{name: "without the rollup", sql: "SELECT /*+ NO_USE_MV(daily) */ " + totals}
	if with.want, _, err = server.query(ctx, with.sql); err != nil {
		return err
	}
	without.want = with.want
	_, took, err := server.query(ctx, "CREATE MATERIALIZED VIEW daily AS SELECT day, region, sum(amount) AS amount, count(*) AS n FROM sales GROUP BY day, region")
	if err != nil {
		return err
	}
	r.add("building the rollup (s)", []float64{took.Seconds()})
	for _, q := range []query{with, without} {
		plan, _, err := server.query(ctx, "EXPLAIN "+q.sql)
		if err != nil || strings.Contains(fmt.Sprint(plan), "daily") != (q.sql == with.sql) {
			return errors.Join(err, fmt.Errorf("the query %s has the plan %v", q.name, plan))
		}
	}
	return compare(ctx, r, server, c.runs, [2]side{
		{"a query without the rollup", func(int) query { return without }},
		{"with it", func(int) query { return with }},
	})
}

func measureAddColumn(ctx context.Context, c config, r *report, server contender) error {
	rows := c.scaled(lifecycleRows)
	adding := func(table string) func(int) query {
		return func(run int) query {
			return query{name: "ADD COLUMN", sql: fmt.Sprintf("ALTER TABLE %s ADD COLUMN c%d INT NOT NULL DEFAULT 2", table, run)}
		}
	}
	err := compare(ctx, r, server, quickRuns*c.runs, [2]side{
		{fmt.Sprintf("ADD COLUMN on %d rows", rows), adding("sales")},
		{fmt.Sprintf("on %d", fewRows), adding("few_sales")},
	})
	if err == nil {
		_, err = counting("SELECT sum(c1) FROM sales", 2*rows).timeOn(ctx, server)
	}
	return err
}

// createPartitioned makes a table with a partition for each day. A day's rows all have the same k, and so are in one bucket.
func createPartitioned(ctx context.Context, server contender, table string, partitions, buckets int) error {
	progress("loading %d partitions", partitions)
	return runAll(ctx, server,
		fmt.Sprintf(`CREATE TABLE %s (day INT NOT NULL, k INT, v INT) DUPLICATE KEY(day, k)
			PARTITION BY RANGE(day) (FROM (0) TO (%d) INTERVAL 1) DISTRIBUTED BY HASH(k) BUCKETS %d`, table, partitions, buckets),
		fmt.Sprintf("INSERT INTO %s SELECT n / %d, n / %[2]d, 1 FROM generate_series(0, %d) n", table, rowsInPartition, partitions*rowsInPartition-1))
}

func measurePartitions(ctx context.Context, c config, r *report, server contender) error {
	var reads, writes [2]side
	for i, partitions := range []int{c.scaled(manyPartitions), fewPartitions} {
		// Both use as many partitions, so that they differ only in how many the table has.
		table, step := fmt.Sprint("days", i), partitions/fewPartitions
		if err := createPartitioned(ctx, server, table, partitions, 1); err != nil {
			return err
		}
		reads[i] = side{fmt.Sprintf("a query of one in %d partitions", partitions), func(run int) query {
			return counting(fmt.Sprintf("SELECT sum(v) FROM %s WHERE day = %d", table, run%fewPartitions*step), rowsInPartition)
		}}
		writes[i] = side{fmt.Sprintf("an INSERT into one of %d partitions", partitions), func(run int) query {
			return query{name: "INSERT", sql: fmt.Sprintf("INSERT INTO %s VALUES (%d, 0, 1)", table, run%fewPartitions*step)}
		}}
	}
	runs := quickRuns * c.runs
	if err := errors.Join(compare(ctx, r, server, runs, reads), compare(ctx, r, server, runs, writes)); err != nil {
		return err
	}
	_, err := counting("SELECT sum(v) FROM days0", c.scaled(manyPartitions)*rowsInPartition+1+runs).timeOn(ctx, server)
	return err
}
