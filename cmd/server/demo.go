package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/troupe-db/troupe"
)

const (
	demoDuration   = 2 * time.Minute
	reportInterval = 2 * time.Second
	// reminderInterval keeps the directions on the screen as the reports scroll by.
	reminderInterval = 7 * time.Second
	upsertInterval   = 100 * time.Millisecond
	rowsPerUpsert    = 200
	// demoOrders is few enough that most upserts soon replace a row.
	demoOrders = 20_000

	demoTable = `CREATE TABLE IF NOT EXISTS demo_orders (
		order_id BIGINT NOT NULL, status VARCHAR(16), amount DECIMAL(10,2), updated_at TIMESTAMP
	) UNIQUE KEY(order_id) DISTRIBUTED BY HASH(order_id) BUCKETS 4`
	demoQuery = `SELECT status, count(*) AS orders, sum(amount) AS revenue FROM demo_orders GROUP BY status ORDER BY status`
)

var demoStatuses = []string{"placed", "paid", "paid", "shipped", "shipped", "delivered", "delivered", "delivered"}

var passingStates = []string{"40001", "40003", "57P03", "72000"}

// runDemo upserts orders for a while, and prints a report over them as they change.
func runDemo(ctx context.Context, db *troupe.Instance, ways directions, out io.Writer) error {
	create := func() error {
		_, err := db.Exec(ctx, demoTable)
		return err
	}
	if err := persist(ctx, create); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nStreaming upserts into demo_orders. Try this in the console, or in psql:\n\n  %s;\n", demoQuery)

	ticker := time.NewTicker(upsertInterval)
	defer ticker.Stop()
	for tick := range int(demoDuration / upsertInterval) {
		step := func() error {
			_, err := db.Exec(ctx, randomUpsert(time.Now()))
			if err == nil && tick%int(reportInterval/upsertInterval) == 0 {
				err = printReport(ctx, db, (tick+1)*rowsPerUpsert, out)
			}
			return err
		}
		if err := persist(ctx, step); err != nil {
			return err
		}
		if (tick+1)%int(reminderInterval/upsertInterval) == 0 {
			fmt.Fprint(out, "\n", ways)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
	}
	fmt.Fprintf(out, "\nThe demo has stopped streaming. Troupe keeps serving until Ctrl-C.\n\n%s", ways)
	return nil
}

// persist repeats a step through what a cluster does to statements while its nodes come and go.
func persist(ctx context.Context, step func() error) error {
	for {
		err := step()
		if e, ok := errors.AsType[*troupe.Error](err); !ok || !slices.Contains(passingStates, e.Code) || ctx.Err() != nil {
			return err
		}
		time.Sleep(upsertInterval)
	}
}

func randomUpsert(now time.Time) string {
	rows := make([]string, rowsPerUpsert)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d, '%s', %d.%02d, '%s')", 1+rand.IntN(demoOrders),
			demoStatuses[rand.IntN(len(demoStatuses))], 5+rand.IntN(195), rand.IntN(100), now.UTC().Format(time.DateTime))
	}
	return "INSERT INTO demo_orders VALUES " + strings.Join(rows, ", ")
}

func printReport(ctx context.Context, db *troupe.Instance, upserted int, out io.Writer) error {
	started := time.Now()
	rows, err := db.Query(ctx, demoQuery)
	if err != nil {
		return err
	}
	defer rows.Close()
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	lines := "status\torders\trevenue\t\n"
	for rows.Next() {
		// Anyone may write to the table, NULLs too.
		var status, orders, revenue sql.NullString
		if err := rows.Scan(&status, &orders, &revenue); err != nil {
			return err
		}
		lines += fmt.Sprintf("%s\t%s\t%s\t\n", status.String, orders.String, revenue.String)
	}
	if err := rows.Err(); err != nil {
		return err
	}
	fmt.Fprintf(out, "\n%d rows upserted; this report took %.1f ms\n", upserted, time.Since(started).Seconds()*1000)
	fmt.Fprint(table, lines)
	return table.Flush()
}
