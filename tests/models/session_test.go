package models

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// session is a node and one connection to it, which checks every answer.
type session struct {
	t      *testing.T
	config supervision.Config
	conn   *pgconn.PgConn
	stop   func()
	// history has each table's writes, to show with a failure.
	history map[string][]string
	covered map[string]int
	// asked has the tables that ADMIN COMPACT has named since the node started.
	asked map[string]bool
}

func newSession(t *testing.T, config supervision.Config) *session {
	s := &session{t: t, config: config, history: map[string][]string{}, covered: map[string]int{}}
	s.start()
	return s
}

func (s *session) start() {
	var addr string
	addr, s.stop = harness.StartNode(s.t, s.config)
	s.conn, s.asked = harness.Connect(s.t, addr), map[string]bool{}
}

func (s *session) restart() {
	s.noteCompactions()
	s.stop()
	s.start()
	for name := range s.history {
		s.history[name] = append(s.history[name], "-- restart")
	}
}

// noteCompactions fails on a compaction that did, and counts those that nobody asked for.
func (s *session) noteCompactions() {
	harness.ExpectNoFailedCompaction(s.t, s.conn)
	for _, name := range harness.Query(s.t, s.conn, "SELECT table_name FROM sys.compactions WHERE state = 'done'") {
		if !s.asked[name] {
			s.covered[name+": compaction unasked"]++
		}
	}
}

// runWith runs a statement while a setting is on.
func (s *session) runWith(setting string, tab *table, st statement) {
	s.t.Helper()
	harness.Query(s.t, s.conn, "SET "+setting+" = true")
	s.run(tab, st)
	harness.Query(s.t, s.conn, "SET "+setting+" = false")
}

func (s *session) run(tab *table, st statement) {
	s.t.Helper()
	if strings.HasPrefix(st.sql, "ADMIN") {
		s.noteCompactions()
		s.asked[tab.name] = true
	}
	if st.kind != "" {
		s.history[tab.name] = append(s.history[tab.name], fmt.Sprintf("%.600s; -- %s: %s %.200q", st.sql, st.kind, st.tag, st.csv))
	}
	if !strings.HasSuffix(st.tag, " 0") {
		s.covered[tab.name+": "+st.kind]++
	}
	if err := st.runOn(s.t, s.conn); err != nil {
		s.t.Fatalf("%.600s\n%v\nwith %+v\nafter:\n%s", st.sql, err, s.config.Limits, strings.Join(s.history[tab.name], "\n"))
	}
}

// runOn describes how the answer is wrong, if it is.
func (st statement) runOn(t *testing.T, conn *pgconn.PgConn) error {
	var answer pgconn.Result
	if st.csv != "" {
		answer.CommandTag, answer.Err = conn.CopyFrom(t.Context(), strings.NewReader(st.csv), st.sql)
	} else {
		answer = *conn.ExecParams(t.Context(), st.sql, nil, nil, nil, nil).Read()
	}
	if answer.Err != nil || st.state != "" {
		if st.state == "" || harness.State(answer.Err) != st.state {
			return fmt.Errorf("got the error %v, want %q", answer.Err, st.state)
		}
		return nil
	}
	if got := answer.CommandTag.String(); st.tag != "" && got != st.tag {
		return fmt.Errorf("got the tag %q, want %q", got, st.tag)
	}
	got, want := slices.Sorted(slices.Values(harness.Lines(answer.Rows))), slices.Sorted(slices.Values(st.rows))
	if slices.Equal(got, want) {
		return nil
	}
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	return fmt.Errorf("got %d rows, want %d; from row %d\ngot:  %.300q\nwant: %.300q",
		len(got), len(want), same, strings.Join(got[same:], "|"), strings.Join(want[same:], "|"))
}
