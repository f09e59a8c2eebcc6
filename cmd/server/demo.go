package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	demoDuration   = 2 * time.Minute
	reportInterval = 2 * time.Second
	upsertInterval = 100 * time.Millisecond
	rowsPerUpsert  = 200
	// demoOrders is few enough that most upserts soon replace a row.
	demoOrders = 20_000

	demoTable = `CREATE TABLE IF NOT EXISTS demo_orders (
		order_id BIGINT NOT NULL, status VARCHAR(16), amount DECIMAL(10,2), updated_at TIMESTAMP
	) UNIQUE KEY(order_id) DISTRIBUTED BY HASH(order_id) BUCKETS 4`
	demoQuery = `SELECT status, count(*) AS orders, sum(amount) AS revenue FROM demo_orders GROUP BY status ORDER BY status`
)

var demoStatuses = []string{"placed", "paid", "paid", "shipped", "shipped", "delivered", "delivered", "delivered"}

// runDemo is an ordinary client: it upserts orders for a while, and prints a report over them as they change.
func runDemo(ctx context.Context, server net.Addr, duration time.Duration, out io.Writer) error {
	host, port, err := net.SplitHostPort(server.String())
	if err != nil {
		return err
	}
	conn, err := connectDemo(ctx, host, port)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if err := conn.Exec(ctx, demoTable).Close(); err != nil {
		return err
	}
	psql := fmt.Sprintf("psql -h %s -p %s -U troupe troupe", host, port)
	fmt.Fprintf(out, "\nStreaming upserts into demo_orders. Query it from another terminal:\n\n  %s\n  %s;\n", psql, demoQuery)

	ticker := time.NewTicker(upsertInterval)
	defer ticker.Stop()
	for tick := range int(duration / upsertInterval) {
		if err := conn.Exec(ctx, randomUpsert(time.Now())).Close(); err != nil {
			return err
		}
		if tick%int(reportInterval/upsertInterval) == 0 {
			if err := printReport(ctx, conn, (tick+1)*rowsPerUpsert, out); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
	}
	fmt.Fprintf(out, "\nThe demo has stopped streaming. Troupe keeps serving until Ctrl-C:\n\n  %s\n", psql)
	return nil
}

func connectDemo(ctx context.Context, host, port string) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig(fmt.Sprintf(
		"host=%s port=%s user=troupe dbname=troupe sslmode=disable target_session_attrs=any", host, port))
	if err != nil {
		return nil, err
	}
	// Settings in the user's PG* variables are meant for some other server.
	clear(config.RuntimeParams)
	return pgconn.ConnectConfig(ctx, config)
}

func randomUpsert(now time.Time) string {
	rows := make([]string, rowsPerUpsert)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d, '%s', %d.%02d, '%s')", 1+rand.IntN(demoOrders),
			demoStatuses[rand.IntN(len(demoStatuses))], 5+rand.IntN(195), rand.IntN(100), now.UTC().Format(time.DateTime))
	}
	return "INSERT INTO demo_orders VALUES " + strings.Join(rows, ", ")
}

func printReport(ctx context.Context, conn *pgconn.PgConn, upserted int, out io.Writer) error {
	started := time.Now()
	result := conn.ExecParams(ctx, demoQuery, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return result.Err
	}
	fmt.Fprintf(out, "\n%d rows upserted; this report took %.1f ms\n", upserted, time.Since(started).Seconds()*1000)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "status\torders\trevenue\t")
	for _, row := range result.Rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t\n", row[0], row[1], row[2])
	}
	return table.Flush()
}
