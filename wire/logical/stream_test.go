//go:build clients

package logical

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func next(t testing.TB, stream replication.Stream) replication.Event {
	t.Helper()
	event, err := stream.Next(time.Now().Add(time.Minute))
	if err != nil || event == nil {
		t.Fatal("no event:", err)
	}
	return event
}

// nextTransaction checks that no heartbeat has covered it.
func nextTransaction(t testing.TB, stream replication.Stream) (events []replication.Event) {
	t.Helper()
	for covered := replication.LSN(0); ; {
		switch e := next(t, stream).(type) {
		case *replication.Heartbeat:
			covered = e.Sent
		case *replication.Commit:
			if begin := events[0].(*replication.Begin); begin.At < covered || e.End <= begin.At {
				t.Errorf("a commit from %s to %s follows a heartbeat at %s", begin.At, e.End, covered)
			}
			return append(events, e)
		default:
			events = append(events, e)
		}
	}
}

func spellAll(events []replication.Event) string {
	var texts []string
	for _, event := range events {
		texts = append(texts, spell(event))
	}
	return strings.Join(texts, "; ")
}

func failure(stream replication.Stream) error {
	for {
		if _, err := stream.Next(time.Time{}); err != nil {
			return err
		}
	}
}

func testStream(d *database) {
	const publication = `it's, "Odd" \`
	d.run(`CREATE TABLE t (id int PRIMARY KEY, v varchar(9), big text); ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
		INSERT INTO t VALUES (1, 'a', repeat('x', 9000)); CREATE TABLE f (a int); ALTER TABLE f REPLICA IDENTITY FULL;
		CREATE PUBLICATION p FOR TABLE f; CREATE PUBLICATION ` + quoteName(publication) + ` FOR TABLE t;
		SELECT pg_replication_origin_create('elsewhere')`)
	ctx, cancel := context.WithCancel(d.Context())
	defer cancel()
	s := d.dial(ctx, "")
	stream := d.stream(s, "p", publication)
	const position = "SELECT write_lsn, flush_lsn, replay_lsn, confirmed_flush_lsn FROM pg_stat_replication JOIN pg_replication_slots ON pid = active_pid WHERE database = current_database()"
	fourTimes := func(lsn any) string { return fmt.Sprintf("%s %[1]s %[1]s %[1]s", lsn) }
	start := d.run("SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE database = current_database()")

	d.run("SELECT pg_replication_origin_session_setup('elsewhere')")
	d.run("UPDATE t SET v = ''; UPDATE t SET id = 2, v = NULL; DELETE FROM t")
	first := nextTransaction(d.T, stream)
	equal(d.T, spellAll(first), "begin; relation id:23/-1* v:1043/13 big:25/-1; update -> '1' '' unchanged; update '1' null null -> '2' null unchanged; delete '2' null null ->; commit")
	d.run("INSERT INTO f VALUES (1); UPDATE f SET a = 2; TRUNCATE t, f")
	second := spellAll(nextTransaction(d.T, stream))
	equal(d.T, second, "begin; relation a:23/-1*; insert -> '1'; update '1' -> '2'; relation id:23/-1* v:1043/13 big:25/-1; relation a:23/-1*; truncate 2; commit")
	d.await(position, fourTimes(start))
	end := first[len(first)-1].(*replication.Commit).End
	stream.Confirm(end)
	stream.Confirm(end - 1)
	d.await(position, fourTimes(end))

	// Heartbeats follow the log past what is not published.
	d.run("CREATE TABLE unpublished AS SELECT 1")
	for at := d.survey(s, "p").At; next(d.T, stream).(*replication.Heartbeat).Sent < at; {
	}
	for event := replication.Event(new(replication.Heartbeat)); event != nil; {
		var err error
		event, err = stream.Next(time.Now())
		check(d.T, err)
	}

	stream.Close()
	stream, err := s.Stream(d.name, []string{"p", publication}, end)
	check(d.T, err)
	defer stream.Close()
	again := nextTransaction(d.T, stream)
	if equal(d.T, spellAll(again), second); again[0].(*replication.Begin).Age <= 0 {
		d.Error("a transaction that is sent again has no age")
	}
	cancel()
	fails(d.T, failure(stream), sqlerr.QueryCanceled)
}

func testRoleSettings(d *database) {
	d.addRole("odd", "SUPERUSER")
	settings := []string{"client_encoding = LATIN1", "DateStyle = 'SQL, DMY'", "TimeZone = 'Asia/Tokyo'", "IntervalStyle = sql_standard", "extra_float_digits = -5",
		"bytea_output = escape", "standard_conforming_strings = off", "statement_timeout = 1", "lock_timeout = 1", "idle_in_transaction_session_timeout = 1",
		"default_transaction_isolation = serializable", "default_transaction_read_only = on", "quote_all_identifiers = on", "idle_session_timeout = '1h'"}
	if d.version >= 17 {
		settings = append(settings, "transaction_timeout = '1h'")
	}
	for _, setting := range settings {
		d.run("ALTER ROLE odd SET " + setting)
	}
	d.run(`CREATE TABLE t (a text, b timestamptz, c interval, d float8, e bytea, f regclass); CREATE PUBLICATION p FOR TABLE t WHERE (a <> '\')`)
	s := d.dial(d.Context(), "user=odd options='-c TimeZone=Asia/Tokyo'")
	equal(d.T, insertAndCopy(d, s, []string{"p"}, `INSERT INTO t VALUES ('é€', '2031-02-03 04:05+01', '1 day -2 s', 0.1::float8 + 0.2, 'a', 't'), ('\', NULL, NULL, NULL, NULL, NULL)`),
		`t: é€ | 2031-02-03 03:05:00+00 | 1 day -00:00:02 | 0.30000000000000004 | \\x61 | public.t`+"\n")
	var timeouts string
	check(d.T, s.(*source).control.query(d.Context(), "SELECT max(setting) FROM pg_settings WHERE name IN ('idle_session_timeout', 'transaction_timeout')", func(r *row) { timeouts = r.text() }))
	equal(d.T, timeouts, "0")
}

// gate relays to the source while it is not locked.
type gate struct{ sync.RWMutex }

type gatedWriter struct {
	*gate
	io.Writer
}

func (w gatedWriter) Write(p []byte) (int, error) {
	w.RLock()
	defer w.RUnlock()
	return w.Writer.Write(p)
}

func (g *gate) listen(d *database) (port int) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(d.T, err)
	d.Cleanup(func() { listener.Close() })
	relay := func(to, from net.Conn) {
		io.Copy(gatedWriter{g, to}, from)
		to.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", "127.0.0.1:"+d.server.Port); err == nil {
				go relay(server, client)
				go relay(client, server)
			}
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func testSilence(d *database) {
	d.run("CREATE TABLE t (n int); CREATE PUBLICATION p FOR ALL TABLES")
	var g gate
	s := d.dial(d.Context(), fmt.Sprint("port=", g.listen(d)))
	feed, snapshot := d.stream(s, "p"), d.snapshot(s)
	g.Lock()
	defer g.Unlock()
	s.(*source).server.patience, feed.(*stream).reader.patience = 100*time.Millisecond, 100*time.Millisecond
	fails(d.T, failure(feed), sqlerr.ConnectionFailure, "has not answered")
	feed.Close()
	_, err := copyAll(snapshot, 1)
	fails(d.T, err, sqlerr.ConnectionFailure, "has not answered")
}

// One stream is read and the other is not, and neither confirms what it has been sent.
func testShutdown(d *database) {
	d.run("CREATE TABLE t (n int); CREATE PUBLICATION p FOR ALL TABLES")
	s := d.source()
	reading := d.stream(s, "p")
	check(d.T, s.CreateSlot("busy"))
	busy, err := s.Stream("busy", []string{"p"}, 1)
	check(d.T, err)
	defer busy.Close()
	d.run("INSERT INTO t VALUES (1)")
	nextTransaction(d.T, reading)
	d.admin.Close(d.Context())
	ended := make(chan error)
	go func() { ended <- failure(reading) }()
	d.server.StopWhenIdle()
	fails(d.T, <-ended, sqlerr.AdminShutdown, "shutting down")
	fails(d.T, failure(busy), sqlerr.AdminShutdown, "shutting down")
	if asks := reading.(*stream).asks.Load(); asks > int64(10*shutdownCheckPeriod/statusGap) {
		d.Errorf("the source has asked for a status %d times", asks)
	}
	d.server.Start()
}
