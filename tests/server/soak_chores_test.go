//go:build unix

package server_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// chores are paced to take about half a core together.
func (s *soak) chores() []chore {
	all := []chore{
		{"reports", 3 * time.Second, s.report},
		{"changes of orders", 20 * time.Second, s.alterOrders},
		{"copies of orders", 10 * time.Second, s.copyOrders},
		{"days of events", time.Second, s.rotateEvents},
		{"console", 2 * time.Second, s.browse},
		{"backups", 5 * time.Second, s.backUp},
	}
	for n, l := range s.orders {
		all = append(all, chore{fmt.Sprint("writer ", n), 50 * time.Millisecond, l.write})
	}
	return all
}

func (s *soak) checkOrders(c *soakConn, from string) error {
	return s.orders.check(func() ([]string, error) { return c.query(fmt.Sprintf(digestQuery, from)) })
}

// reportSources all hold the rows of orders.
var reportSources = []string{
	"orders",
	"orders JOIN (SELECT id FROM orders WHERE amount >= 0) kept USING (id)",
	"(SELECT lane, id, revision, amount, left(note, 1) AS note, row_number() OVER (PARTITION BY lane ORDER BY amount) AS rank FROM orders) ranked WHERE rank > 0",
	"(SELECT DISTINCT " + orderColumns + " FROM orders) spilled",
}

// report connects anew each time, and hangs up within a transaction that has a cursor and a temporary table.
func (s *soak) report(c *soakConn, round int) error {
	conn, err := pgconn.Connect(c.ctx, "postgres://troupe@"+s.server.PG+"/troupe?sslmode=disable")
	if err != nil {
		return err
	}
	defer conn.Conn().Close()
	c = &soakConn{c.ctx, conn}
	return inTurn(
		func() error { return s.checkOrders(c, reportSources[round%len(reportSources)]) },
		func() error { return checkEvents(c) },
		func() error {
			return c.run("CREATE TEMP TABLE mine AS SELECT 1 AS n", "BEGIN; DECLARE c CURSOR FOR SELECT n FROM events; FETCH 3 FROM c")
		},
	)
}

// alterOrders never rewrites the table, whose tablets must live long enough to show a leak.
func (s *soak) alterOrders(c *soakConn, round int) error {
	extra := fmt.Sprint("extra", round)
	return inTurn(
		func() error { return c.run("ALTER TABLE orders ADD COLUMN " + extra + " INT NOT NULL DEFAULT 7") },
		func() error { return s.checkOrders(c, "orders WHERE "+extra+" = 7") },
		func() error {
			return c.run("ALTER TABLE orders DROP COLUMN "+extra, "CREATE INDEX lanes ON orders (lane) USING INVERTED")
		},
		func() error { return s.checkOrders(c, "orders WHERE lane IN (0, 1, 2)") },
		func() error {
			return c.run("DROP INDEX lanes", "ALTER TABLE orders ADD ROLLUP again ("+orderColumns+")")
		},
		func() error { return s.checkOrders(c, "/*+ USE_MV(orders.again) */ orders") },
		func() error { return c.run("ALTER TABLE orders DROP ROLLUP again") },
	)
}

func (s *soak) copyOrders(c *soakConn, round int) error {
	table := fmt.Sprint("copy", round)
	return s.orders.check(func() ([]string, error) {
		err := c.run("CREATE TABLE "+table+" AS SELECT id, lane, revision, amount, left(note, 2) AS note FROM orders",
			"ALTER TABLE "+table+" ALTER COLUMN amount TYPE NUMERIC(12)")
		if err != nil {
			return nil, err
		}
		rows, err := c.query(fmt.Sprintf(digestQuery, table))
		if err != nil {
			return nil, err
		}
		return rows, c.run("DROP TABLE " + table + " FORCE")
	})
}

const (
	daysKept, eventsInDay = 8, 5_000

	eventsTables = `CREATE TABLE events (day INT NOT NULL, n INT, amount BIGINT) DUPLICATE KEY(day, n)
			PARTITION BY RANGE(day) () DISTRIBUTED BY HASH(n) BUCKETS 2;
		CREATE MATERIALIZED VIEW daily WITH (synchronous) AS SELECT day, count(*) AS events, sum(amount) AS amount FROM events GROUP BY day;
		CREATE TABLE totals (n INT, events BIGINT SUM, last_day INT MAX) AGGREGATE KEY(n)`
)

// rotateEvents gives each day a partition and a Stream Load, adds it to the totals, and drops the oldest day.
func (s *soak) rotateEvents(c *soakConn, day int) error {
	var lines bytes.Buffer
	for n := range eventsInDay {
		fmt.Fprintf(&lines, "%d\t%d\t%d\n", day, n, day+n)
	}
	return inTurn(
		func() error {
			return c.run(fmt.Sprintf("ALTER TABLE events ADD PARTITION d%d VALUES [(%[1]d), (%d))", day, day+1))
		},
		func() error {
			_, err := s.fetch(c.ctx, http.MethodPut, "/api/troupe/events/_stream_load", &lines)
			return err
		},
		func() error {
			return c.run(fmt.Sprint("INSERT INTO totals SELECT n, 1, day FROM events WHERE day = ", day),
				fmt.Sprintf("ALTER TABLE events DROP PARTITION IF EXISTS \"d%d\" FORCE", day-daysKept))
		},
		func() error {
			first := max(day-daysKept+1, 0)
			return c.expect("SELECT min(day), max(day), count(*), (SELECT sum(events) FROM totals) FROM events",
				fmt.Sprint(first, day, (day-first+1)*eventsInDay, (day+1)*eventsInDay))
		},
	)
}

// checkEvents lists what is not whole, at any moment: a day in the table or in its view, or a total.
func checkEvents(c *soakConn) error {
	days := fmt.Sprintf(`SELECT day FROM events GROUP BY day HAVING count(*) <> %d OR sum(amount) <> %[1]d * day + %d`,
		eventsInDay, eventsInDay*(eventsInDay-1)/2)
	return inTurn(
		func() error { return c.expect("/*+ USE_MV(daily) */ " + days) },
		func() error { return c.expect("/*+ NO_USE_MV */ " + days) },
		func() error { return c.expect("SELECT n FROM totals WHERE events <> last_day + 1") },
	)
}

var consoleQueries = []string{
	"TABLE sys.queries", "TABLE sys.actors", "TABLE sys.samples", "TABLE sys.tablets", "TABLE sys.rowsets", "TABLE sys.compactions",
	"TABLE sys.loads", "TABLE information_schema.columns", "EXPLAIN (ANALYZE, FORMAT JSON) SELECT count(*) FROM events",
}

// browse asks what the console asks, and leaves a large result after its first bytes.
func (s *soak) browse(c *soakConn, _ int) error {
	if _, err := s.fetch(c.ctx, http.MethodGet, "/", nil); err != nil {
		return err
	}
	for _, sql := range consoleQueries {
		if _, err := s.queryByHTTP(c.ctx, sql); err != nil {
			return err
		}
	}
	response, err := s.send(c.ctx, http.MethodPost, "/api/query", queryBody("TABLE orders"))
	if err != nil {
		return err
	}
	response.Body.Close()
	return s.orders.check(func() ([]string, error) { return s.queryByHTTP(c.ctx, fmt.Sprintf(digestQuery, "orders")) })
}

func (s *soak) backUp(c *soakConn, _ int) error {
	earliest := s.orders.acknowledged()
	err := c.run("BACKUP TO '" + s.backupURL + "'")
	s.backedUp = [2]revisions{earliest, s.orders.sent()}
	return err
}

func queryBody(sql string) io.Reader {
	body, _ := json.Marshal(map[string]string{"sql": sql, "values": "text"})
	return bytes.NewReader(body)
}

func (s *soak) queryByHTTP(ctx context.Context, sql string) (rows []string, _ error) {
	body, err := s.fetch(ctx, http.MethodPost, "/api/query", queryBody(sql))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", sql, err)
	}
	var reply struct {
		Rows    [][]string
		Command string
	}
	if err := json.Unmarshal(body, &reply); err != nil || reply.Command == "" {
		return nil, fmt.Errorf("%s: the reply ends in %s", sql, body[max(len(body)-300, 0):])
	}
	for _, row := range reply.Rows {
		rows = append(rows, strings.Join(row, " "))
	}
	return rows, nil
}

func (s *soak) fetch(ctx context.Context, method, path string, body io.Reader) ([]byte, error) {
	response, err := s.send(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// send returns a response whose status is 200.
func (s *soak) send(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+s.server.HTTP+path, body)
	if err != nil {
		return nil, err
	}
	if request.SetBasicAuth("troupe", ""); method == http.MethodPost {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := s.web.Do(request)
	if err == nil && response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		reason, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reason)
	}
	return response, err
}
