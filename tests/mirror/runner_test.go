//go:build clients && unix

package mirror

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// runner is the state of one script.
type runner struct {
	t         *testing.T
	server    *harness.Source
	database  string
	gate      *gate
	variables *strings.Replacer

	process *harness.Process
	dir     string
	flags   []string
	// log is that of the processes which have been killed.
	log string

	source, troupe *client
	apart          map[string]*client
	later          chan error
	// said is the last error or reason for a pause.
	said    string
	tablets []string
	copies  int
}

func runScript(t *testing.T, version int, server *harness.Source, records []record) {
	r := &runner{t: t, server: server, dir: t.TempDir(), flags: []string{"--memory", "256MiB"}, apart: map[string]*client{}, later: make(chan error, 1)}
	for ; records[0].directive == "own"; records = records[1:] {
		if words := records[0].words; words[0] == "source" {
			r.server = harness.StartSource(t, version, words[1:]...)
		} else {
			r.flags = words[1:]
		}
	}
	r.database, r.gate = r.server.Database(t), openGate(t, r.server)
	_, closed, err := net.SplitHostPort(harness.FreeAddress(t))
	harness.Check(t, err)
	r.variables = strings.NewReplacer("$source", r.server.Connection(r.database), "$gated", r.gate.connection(r.database),
		"$database", r.database, "$slot", r.database+"_slot", "$port", r.server.Port, "$closed", closed)
	r.source = r.connect("source")
	r.source.must(markerDefinition)
	r.start()

	line := 0
	defer func() {
		if t.Failed() {
			status, err := r.troupe.rows("SELECT name, state, error, last_error, remark FROM sys.subscriptions")
			t.Logf("that was the record at line %d; the subscriptions: %q, %v", line, status, err)
		}
	}()
	for _, record := range records {
		line = record.line
		r.run(record)
	}
	r.expectNoPanic()
}

func (r *runner) start() {
	r.process = harness.Start(r.t, r.dir, r.flags...)
	r.troupe = r.connect("troupe")
	delete(r.apart, "troupe")
}

func (r *runner) connect(side string) *client {
	if side == "source" {
		return connect(r.t, r.server.Connection(r.database)+plainOutput)
	}
	return connect(r.t, troupeURL(r.process.PG, "troupe"))
}

func (r *runner) run(record record) {
	t := r.t
	for _, lines := range [][]string{record.statements, record.expected} {
		for i := range lines {
			lines[i] = r.variables.Replace(lines[i])
		}
	}
	switch record.directive {
	case "source", "troupe":
		r.statements(record)
	case "subscribe":
		record.directive, record.statements = "troupe", []string{r.subscription("$slot", record.statements...)}
		r.statements(record)
	case "same":
		r.same(record)
	case "copy":
		r.copy()
	case "paused":
		r.troupe.await("SELECT state FROM sys.subscriptions WHERE name = 's'", "paused")
		r.said = r.troupe.must("SELECT error FROM sys.subscriptions WHERE name = 's'")[0]
		harness.Check(t, hasParts(r.said, record.expected))
	case "kill":
		r.expectNoPanic()
		_, log := r.process.Stop(os.Kill)
		r.log += log
		r.start()
	case "do":
		r.do(record.words)
	case "gate":
		limit := math.MaxInt
		if !record.has("open") {
			limit = number(t, record.words[0])
		}
		r.gate.allow(limit)
	case "stalled":
		r.gate.awaitStall()
	case "join":
		harness.Check(t, <-r.later)
	case "hidden":
		r.expectHidden(record.words[0])
	case "resident":
		peak := r.process.PeakBytes() >> 20
		if t.Logf("the server's peak was %d MiB", peak); peak >= number(t, record.words[0]) {
			t.Fatal("that is too much")
		}
	default:
		t.Fatalf("there is no directive %q", record.directive)
	}
}

func (r *runner) subscription(slot string, options ...string) string {
	options = append(options, "slot_name = '"+slot+"'")
	return r.variables.Replace("CREATE SUBSCRIPTION s CONNECTION '$source' PUBLICATION p, marker WITH (" + strings.Join(options, ", ") + ")")
}

func (r *runner) do(words []string) {
	switch words[0] {
	case "stop":
		r.server.Stop()
	case "crash":
		r.server.Crash()
		r.gate.cut()
	default:
		r.server.Restart(words[1:]...)
		r.source = r.connect("source")
		delete(r.apart, "source")
	}
}

func (r *runner) statements(record record) {
	side := record.directive
	c := map[string]*client{"source": r.source, "troupe": r.troupe}[side]
	if record.has("apart") || record.has("later") {
		if r.apart[side] == nil {
			r.apart[side] = r.connect(side)
		}
		c = r.apart[side]
	}
	if record.has("advised") {
		harness.Check(r.t, hasParts(r.said, record.statements))
	}
	switch {
	case record.has("later"):
		go func() {
			_, err := record.try(c)
			r.later <- err
		}()
	case record.has("eventually"):
		eventually(r.t, func() error {
			_, err := record.try(c)
			return err
		})
	default:
		said, err := record.try(c)
		harness.Check(r.t, err)
		if said != "" {
			r.said = said
		}
	}
}

// try runs a record's statements, and returns the error that it expects of them, if any.
func (r record) try(c *client) (said string, err error) {
	var rows []string
	c.notices = ""
	for i, statement := range r.statements {
		if rows, err = c.rows(statement); err != nil && i < len(r.statements)-1 {
			return "", err
		}
	}
	switch state := r.after("error"); {
	case r.has("lost") && err != nil && c.conn.IsClosed():
		return "", nil
	case r.has("lost"):
		return "", fmt.Errorf("want a lost connection, and got %v", err)
	case state != "" && harness.State(err) != state:
		return "", fmt.Errorf("want error %s, and got %v", state, err)
	case state != "":
		return spell(err), hasParts(spell(err), r.expected)
	case err != nil:
		return "", err
	case r.has("notice"):
		return "", hasParts(c.notices, r.expected)
	case r.expected != nil && !slices.Equal(rows, r.expected):
		return "", fmt.Errorf("got:\n%s\nwant:\n%s", strings.Join(rows, "\n"), strings.Join(r.expected, "\n"))
	}
	return "", nil
}

func hasParts(text string, parts []string) (err error) {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			err = errors.Join(err, fmt.Errorf("%q is not in: %s", part, text))
		}
	}
	return err
}

func (r *runner) same(record record) {
	catchUp(r.source, r.troupe)
	check := func() error {
		expectRunning(r.troupe)
		return compare(r.source, r.troupe)
	}
	if record.has("eventually") {
		eventually(r.t, check)
	} else {
		harness.Check(r.t, check())
	}
	before := r.tablets
	r.tablets = r.troupe.must("SELECT tablet_id FROM sys.tablets")
	if record.has("in-place") && slices.ContainsFunc(before, func(id string) bool { return !slices.Contains(r.tablets, id) }) {
		r.t.Fatal("a table has been copied again")
	}
}

func (r *runner) copy() {
	r.copies++
	database := fmt.Sprint("copy", r.copies)
	r.troupe.must("CREATE DATABASE " + database)
	troupe := connect(r.t, troupeURL(r.process.PG, database))
	troupe.must(r.subscription("$slot_copy"))
	catchUp(r.source, troupe)
	harness.Check(r.t, compare(r.source, troupe))
	troupe.must("DROP SUBSCRIPTION s")
}

func (r *runner) expectHidden(secret string) {
	response, err := http.Get("http://" + r.process.HTTP + "/metrics")
	harness.Check(r.t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	harness.Check(r.t, errors.Join(err, hasParts(string(metrics), []string{"troupe_subscription"})))
	places := map[string]string{"the metrics": string(metrics), "the log": r.log + r.process.Log()}
	views := []string{"pg_subscription", "pg_stat_activity"}
	for _, name := range r.troupe.must("SHOW TABLES FROM sys") {
		views = append(views, "sys."+name)
	}
	for _, view := range views {
		places[view] = strings.Join(r.troupe.must("SELECT * FROM "+view), "\n")
	}
	harness.Check(r.t, errors.Join(hasParts(places["sys.queries"], []string{"SUBSCRIPTION"}), hasParts(places["pg_subscription"], []string{r.server.Port})))
	for place, text := range places {
		if at := strings.Index(text, secret); at >= 0 {
			r.t.Errorf("%s has the secret: %s", place, text[max(0, at-200):at+len(secret)])
		}
	}
}

// expectNoPanic is needed because a subscriber that is restarted may well get the right rows in the end.
func (r *runner) expectNoPanic() {
	if log := r.process.Log(); strings.Contains(log, "panic") {
		r.t.Fatal("the server has panicked")
	}
}

func number(t *testing.T, text string) int {
	n, err := strconv.Atoi(text)
	harness.Check(t, err)
	return n
}
