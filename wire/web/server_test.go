package web_test

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/troupe-db/troupe/wire/web"
)

func TestRoutesAndClose(t *testing.T) {
	s := serve(t, plainTable)
	s.says(s.call("GET", "/healthz", nil, "as:"), 200, "ok")
	s.says(s.call("POST", "/healthz", nil), 405, "")
	s.says(s.call("GET", "/nothing", nil), 404, "")

	u := s.start("label: cut")
	u.chunk(lines(10))
	closed := make(chan error)
	go func() { closed <- s.web.Close() }()
	s.says(u.answer(), 503, "administrator command")
	u.Close()
	if err := <-closed; err != nil || s.call("GET", "/healthz", nil).code != 0 {
		t.Errorf("Close gave %v, or left the server answering", err)
	}
	s.expect("SELECT count(*), (SELECT count(*) FROM pg_stat_activity) FROM t", "0 1")
}

func TestBodyCutShortLeavesNothing(t *testing.T) {
	s := serve(t, plainTable)
	for _, rows := range []string{lines(3), "k\tv\n" + lines(20000)} {
		format := "format: csv"
		if rows[0] == 'k' {
			format = "format: csv_with_names"
		}
		const inChunks = "Transfer-Encoding: chunked"
		for sent, framing := range map[string]string{
			rows: fmt.Sprint("Content-Length: ", len(rows)+1),
			fmt.Sprintf("%x\r\n%s\r\n", len(rows), rows):                 inChunks,
			fmt.Sprintf("%x\r\n%s", len(rows)+9, rows):                   inChunks,
			fmt.Sprintf("%x\r\n%s\r\nnot a length\r\n", len(rows), rows): inChunks,
		} {
			u := s.begin(framing, format, "label: again")
			io.WriteString(u, sent)
			u.CloseWrite()
			s.fails(u.answer(), "cut short")
		}
	}
	// The cut shows while the header is only peeked at.
	u := s.begin("Content-Length: 99", "format: csv_with_names")
	io.WriteString(u, "k\tv")
	u.CloseWrite()
	s.fails(u.answer(), "cut short")

	s.expect("SELECT count(*) FROM t", "0")
	s.expect("SELECT count(*) FROM sys.loads WHERE state = 'failed' AND error LIKE '%cut short%'", "8")
	s.expectState("again", "ABORTED")
	s.succeeds(s.load("1\ta", "label:again"))
}

func TestRefusalReachesEveryClient(t *testing.T) {
	s := serve(t, plainTable)
	s.succeeds(s.load("1\ta", "label:taken"))
	for _, format := range []string{"format: csv", "format: csv_with_names"} {
		s.says(s.begin("Content-Length: 1000", "Expect: 100-continue", "label: taken", format).answer(), 200, "Label Already Exists")
	}
	// These send more than the sockets hold, and only then read.
	body := "not a number\ta\n" + strings.Repeat(lines(1000), 1000)
	for header, text := range map[string]string{"Expect: 100-continue\r\nlabel: taken": "Already Exists", "label: fresh": "filtered rows", "Origin: null": "web pages"} {
		u := s.begin(fmt.Sprint("Content-Length: ", len(body)), header)
		if _, err := io.WriteString(u, body); err != nil {
			t.Errorf("%s: %v", header, err)
		}
		if a := u.answer(); !strings.Contains(a.text, text) {
			t.Errorf("%s: %s", header, a.text)
		}
	}
	s.expect("SELECT count(*) FROM t", "1")
}

func TestStallsAndTimeouts(t *testing.T) {
	t.Parallel()
	const stall = 500 * time.Millisecond
	s := serveFolder(t, t.TempDir(), web.Admission{StallTimeout: stall})
	s.query("CREATE TABLE t (k INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (-1, 'held')")
	holder := s.connect("troupe")
	must(holder.Exec(t.Context(), "BEGIN; UPDATE t SET v = 'changed' WHERE k = -1").ReadAll())

	stalled, late, patient, steady, blocked := s.start(), s.start("timeout: 1"), s.start("timeout: 600"), s.start(), s.start("timeout: 1")
	stalled.chunk("-2\ta\n")
	late.chunk("-3\ta\n")
	blocked.chunk("-1\ta\n")
	blocked.chunk("")
	rows := 0
	for began := time.Now(); time.Since(began) < 2*stall; rows++ {
		steady.chunk(fmt.Sprint(rows, "\ta\n"))
		time.Sleep(stall / 50)
	}
	s.succeeds(steady.finish())
	patient.chunk("-4\ta\n")
	s.succeeds(patient.finish())
	s.fails(stalled.answer(), "sent nothing for 500ms")
	s.fails(late.answer(), "longer than its timeout")
	s.fails(blocked.answer(), "longer than its timeout")
	s.expect("SELECT count(*) FROM t WHERE k >= 0", fmt.Sprint(rows))
	s.expect("SELECT * FROM t WHERE k < 0 ORDER BY k", "-4 a; -1 held")
}

func TestLoadIsAConnection(t *testing.T) {
	s := serve(t, "CREATE TABLE t (k INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'a')")
	const loads = " FROM pg_stat_activity WHERE query = 'PUT " + loadPath + "'"
	u := s.start()
	u.chunk("2\tb\n")
	s.expect("SELECT state, pg_terminate_backend(pid)"+loads, "active t")
	s.says(u.answer(), 503, "administrator command")

	// One that waits for a row ends with its client, who may be sending it again.
	must(s.connect("troupe").Exec(t.Context(), "BEGIN; UPDATE t SET v = 'held'").ReadAll())
	u = s.start()
	u.chunk("1\tb\n")
	u.chunk("")
	u.Close()
	s.await("SELECT count(*)"+loads, "0")
	s.expect("SELECT * FROM t", "1 a")
}

func TestManySmallLoads(t *testing.T) {
	s := serve(t, plainTable+"; ALTER ROLE troupe PASSWORD 'secret'")
	var clients sync.WaitGroup
	for client := range 64 {
		clients.Go(func() {
			for i := range 10 {
				s.succeeds(s.load(lines(10), "as:troupe:secret", fmt.Sprint("label:", client, "-", i)))
			}
		})
	}
	clients.Wait()
	s.expect("SELECT count(*), sum(k) FROM t", "6400 28800")
}
