package sql

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/troupe-db/troupe"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// sandbox is a new database for one page of the manual. The paths, brokers and endpoints that its examples name become the test's own.
type sandbox struct {
	t    *testing.T
	conn *pgconn.PgConn
	// root stands for both / and the checkout.
	root    string
	brokers []*kfake.Cluster
}

var (
	pathLiteral  = regexp.MustCompile(`'(file://)?((?:/|examples/)[^']*)'`)
	urlScheme    = regexp.MustCompile(`\w+://`)
	brokerList   = regexp.MustCompile(`(kafka_broker_list['"]\s*=\s*['"])[^'"]*`)
	s3Endpoint   = regexp.MustCompile(`(s3\.endpoint['"]\s*=\s*['"])[^'"]*`)
	topicName    = regexp.MustCompile(`kafka_topic['"]\s*=\s*['"]([^'"]*)`)
	shownFailure = regexp.MustCompile(`^ ERROR (\w{5}): (.+)$`)
)

func newSandbox(t *testing.T) *sandbox {
	root := t.TempDir()
	harness.Check(t, os.CopyFS(filepath.Join(root, "examples"), os.DirFS(filepath.Join(checkout, "examples"))))
	db, err := troupe.Start(troupe.Config{
		DataDir: t.TempDir(), PGAddr: "127.0.0.1:0", MemoryBytes: 256 << 20, Threads: 2,
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	harness.Check(t, err)
	s := &sandbox{t: t, root: root}
	t.Cleanup(func() {
		harness.Check(t, db.Close())
		for _, broker := range s.brokers {
			broker.Close()
		}
	})
	s.conn = harness.Connect(t, db.PGAddr().String())
	return s
}

// runPage stops at the first mistake, since later examples build on earlier ones.
func (s *sandbox) runPage(p page) error {
	for _, b := range p.blocks {
		if b.language != "sql" {
			continue
		}
		examples, err := b.examples()
		if err != nil {
			return fmt.Errorf("%d: %w", b.line, err)
		}
		for _, e := range examples {
			if err := s.run(e); err != nil {
				return fmt.Errorf("%d: %s%w", e.line, e.sql, err)
			}
		}
	}
	return nil
}

func (s *sandbox) run(e example) error {
	sql, err := s.confine(e.sql)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), recordTimeout)
	defer cancel()
	results, err := s.conn.Exec(ctx, sql).ReadAll()
	if failure := shownFailure.FindStringSubmatch(strings.Join(e.shown, "\n")); failure != nil {
		return checkError(record{state: failure[1], errorText: failure[2]}, err)
	}
	if err != nil || e.shown == nil {
		return err
	}
	return checkShown(printResult(results[len(results)-1]), e.shown)
}

func (s *sandbox) confine(sql string) (string, error) {
	for _, scheme := range urlScheme.FindAllString(sql, -1) {
		if scheme != "file://" {
			return "", errors.New("the test has no stand-in for " + scheme)
		}
	}
	if s3Endpoint.MatchString(sql) {
		store := httptest.NewServer(http.NotFoundHandler())
		s.t.Cleanup(store.Close)
		sql = s3Endpoint.ReplaceAllString(sql, "${1}"+store.URL)
	}
	sql = pathLiteral.ReplaceAllStringFunc(sql, func(literal string) string {
		parts := pathLiteral.FindStringSubmatch(literal)
		path := filepath.Join(s.root, filepath.Clean("/"+parts[2]))
		harness.Check(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
		return "'" + parts[1] + path + "'"
	})
	if !strings.Contains(sql, "kafka_broker_list") {
		return sql, nil
	}
	topic := topicName.FindStringSubmatch(sql)
	if topic == nil || !brokerList.MatchString(sql) {
		return "", errors.New("the test cannot find the brokers and the topic")
	}
	listen := func(string, string) (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.ListenFn(listen), kfake.SeedTopics(1, topic[1]))
	harness.Check(s.t, err)
	s.brokers = append(s.brokers, broker)
	return brokerList.ReplaceAllString(sql, "${1}"+broker.ListenAddrs()[0]), nil
}

// printResult gives a header and the rows. As in psql, NULL is empty.
func printResult(result *pgconn.Result) []string {
	var names []string
	for _, field := range result.FieldDescriptions {
		names = append(names, field.Name)
	}
	lines := []string{strings.Join(names, " | ")}
	for _, row := range result.Rows {
		lines = append(lines, string(bytes.Join(row, []byte(" | "))))
	}
	return lines
}

// checkShown ignores alignment, and the arrows of a plan. A shown line of … stands for any lines.
func checkShown(got, shown []string) error {
	plain := func(line string) string {
		return strings.TrimPrefix(strings.Join(strings.Fields(line), " "), "-> ") + "\n"
	}
	var text, pattern strings.Builder
	for _, line := range got {
		text.WriteString(plain(line))
	}
	for _, line := range shown {
		if plain(line) == "…\n" {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(regexp.QuoteMeta(plain(line)))
		}
	}
	if !regexp.MustCompile("^" + pattern.String() + "$").MatchString(text.String()) {
		return fmt.Errorf("got:\n%s\nthe page shows:\n%s", strings.Join(got, "\n"), strings.Join(shown, "\n"))
	}
	return nil
}
