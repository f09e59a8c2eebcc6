package server_test

import (
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/kafka"
	"github.com/troupe-db/troupe/wire/pg"
)

// broker is a Kafka cluster in the test's process, with the topic "events".
type broker struct {
	*kfake.Cluster
	t        *testing.T
	producer *kgo.Client

	mu     sync.Mutex
	isDown bool
	conns  []net.Conn
}

func startBroker(t *testing.T, partitions int32, options ...kfake.Opt) *broker {
	b := &broker{t: t}
	listen := func(string, string) (net.Listener, error) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		return gate{listener, b}, err
	}
	var err error
	b.Cluster, err = kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(2), kfake.ListenFn(listen), kfake.SeedTopics(partitions, "events")}, options...)...)
	harness.Check(t, err)
	t.Cleanup(b.Close)
	b.producer = b.client()
	return b
}

// gate hangs up while its broker is down. The port stays the test's.
type gate struct {
	net.Listener
	broker *broker
}

func (g gate) Accept() (net.Conn, error) {
	conn, err := g.Listener.Accept()
	if err == nil {
		g.broker.mu.Lock()
		defer g.broker.mu.Unlock()
		if g.broker.conns = append(g.broker.conns, conn); g.broker.isDown {
			conn.Close()
		}
	}
	return conn, err
}

func (b *broker) setDown(isDown bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.isDown = isDown
	for _, conn := range b.conns {
		conn.Close()
	}
	b.conns, b.producer = nil, b.client()
}

func (b *broker) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.ListenAddrs()...), kgo.DefaultProduceTopic("events"), kgo.ProducerLinger(0),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond), kgo.DisableClientMetrics())...)
	harness.Check(b.t, err)
	b.t.Cleanup(client.Close)
	return client
}

func (b *broker) produce(partition int32, values ...string) {
	b.t.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Partition: partition, Value: []byte(value)})
	}
	b.send(records...)
}

func (b *broker) send(records ...*kgo.Record) {
	b.t.Helper()
	harness.Check(b.t, b.producer.ProduceSync(b.t.Context(), records...).FirstErr())
}

// source returns the end of a CREATE ROUTINE LOAD, with further names and values.
func (b *broker) source(more ...string) string {
	list := []string{fmt.Sprintf(`"kafka_broker_list" = "%s", "kafka_topic" = "events"`, strings.Join(b.ListenAddrs(), ","))}
	for ; len(more) > 0; more = more[2:] {
		list = append(list, fmt.Sprintf(`"%s" = "%s"`, more[0], more[1]))
	}
	return " FROM KAFKA (" + strings.Join(list, ", ") + ")"
}

func (b *broker) fromBeginning() string {
	return b.source("property.kafka_default_offsets", "OFFSET_BEGINNING")
}

// consumer is a node in the test's process whose jobs are quick to notice and to retry. It has the table t, and its job is j.
type consumer struct {
	t       *testing.T
	dir     string
	conn    *pgconn.PgConn
	notices []string
	stop    func()
	// patience is that of the next start.
	patience time.Duration
}

func startConsumer(t *testing.T) *consumer {
	c := &consumer{t: t, dir: t.TempDir(), patience: time.Minute}
	c.start()
	c.run("CREATE TABLE t (k INT, v TEXT)")
	return c
}

func (c *consumer) start() {
	t, logger := c.t, slog.New(slog.NewTextHandler(c.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	node, err := supervision.Start(supervision.Config{DataDir: c.dir, MemoryBytes: 64 << 20, Threads: 2, Logger: logger, Limits: supervision.DefaultLimits()})
	harness.Check(t, err)
	const tick = 5 * time.Millisecond
	jobs := kafka.Start(node, logger, kafka.Timing{Pace: tick, Survey: 4 * tick, FirstRetry: tick, LastRetry: 4 * tick, Patience: c.patience})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	server := pg.Serve(listener, node, logger)
	c.stop = sync.OnceFunc(func() {
		jobs.Close()
		harness.Check(t, server.Close())
		harness.Check(t, node.Stop())
	})
	t.Cleanup(c.stop)
	c.conn = harness.Connect(t, listener.Addr().String(), func(config *pgconn.Config) {
		config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { c.notices = append(c.notices, notice.Message) }
	})
}

// run returns the notices.
func (c *consumer) run(sql string) string {
	c.t.Helper()
	c.notices = nil
	harness.Query(c.t, c.conn, sql)
	return strings.Join(c.notices, "\n")
}

// await waits until a query gives some rows.
func (c *consumer) await(sql string, rows ...string) {
	c.t.Helper()
	harness.Eventually(c.t, func() error {
		if got, want := strings.Join(harness.Query(c.t, c.conn, sql), "\n"), strings.Join(rows, "\n"); got != want {
			return fmt.Errorf("%s\ngot:\n%s\nwant:\n%s\nthe job: %q", sql, got, want, harness.Query(c.t, c.conn, "SHOW ALL ROUTINE LOAD"))
		}
		return nil
	})
}

func (c *consumer) awaitKeys(keys string) {
	c.t.Helper()
	c.await("SELECT string_agg(k::text, ' ' ORDER BY k) FROM t", keys)
}

// awaitShown waits until a column of the newest job in SHOW ROUTINE LOAD holds a text, and returns all of it.
func (c *consumer) awaitShown(column, text string) (shown string) {
	c.t.Helper()
	harness.Eventually(c.t, func() error {
		result := c.conn.ExecParams(c.t.Context(), "SHOW ALL ROUTINE LOAD FOR j", nil, nil, nil, nil).Read()
		harness.Check(c.t, result.Err)
		for i, field := range result.FieldDescriptions {
			if shown = string(result.Rows[len(result.Rows)-1][i]); field.Name == column && strings.Contains(shown, text) {
				return nil
			}
		}
		return fmt.Errorf("%s lacks %q: %q", column, text, result.Rows)
	})
	return shown
}

// awaitPause waits until the job has paused for a reason, and returns what runs the statements that this suggests.
func (c *consumer) awaitPause(reason string) (takeAdvice func()) {
	c.t.Helper()
	c.awaitShown("State", "PAUSED")
	_, advice, _ := strings.Cut(c.awaitShown("ReasonOfStateChanged", reason), ", run ")
	return func() { c.run(advice) }
}
