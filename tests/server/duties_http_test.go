package server_test

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/web"
)

// site is where a member serves HTTP.
type site struct {
	t    *testing.T
	addr string
}

func serveSite(t *testing.T, m *harness.Member) site {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	server := web.Admission{}.Serve(listener, m.Node, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { harness.Check(t, server.Close()) })
	return site{t, listener.Addr().String()}
}

// call takes the names and values of headers, and returns an error unless the reply has a text.
func (s site) call(want, method, path string, body io.Reader, headers ...string) error {
	request := must(http.NewRequestWithContext(s.t.Context(), method, "http://"+s.addr+path, body))
	request.SetBasicAuth("troupe", "")
	for ; len(headers) > 0; headers = headers[2:] {
		request.Header.Set(headers[0], headers[1])
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if text := string(must(io.ReadAll(response.Body))); !strings.Contains(text, want) {
		return fmt.Errorf("%s lacks %q:\n%s", path, want, text)
	}
	return nil
}

func TestALoadIsFollowedAndSettledOnAnyNode(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 3)
	leader, others := roles(c)
	here, there, conn := serveSite(t, others[0]), serveSite(t, others[1]), leader.Connect()
	harness.Query(t, conn, "CREATE DATABASE d; CREATE TABLE d.t (k INT); USE d")
	const load, state = "/api/d/t/_stream_load", "/api/d/get_load_state?label=l"
	harness.Check(t, there.call("UNKNOWN", "GET", state, nil))

	body, rows := io.Pipe()
	defer rows.Close()
	loaded := make(chan error, 1)
	go func() { loaded <- here.call("Success", "PUT", load, body, "label", "l", "two_phase_commit", "true") }()
	must(io.WriteString(rows, "1\n2\n"))
	harness.Eventually(t, func() error { return there.call(`"PREPARE"`, "GET", state, nil) })
	harness.Expect(t, conn, "SELECT label, state, node FROM sys.loads", "l running "+others[0].Address)
	rows.Close()
	harness.Check(t, <-loaded)

	harness.Check(t, there.call("PRECOMMITTED", "GET", state, nil))
	harness.Check(t, there.call("Success", "PUT", load+"_2pc", nil, "label", "l", "txn_operation", "commit"))
	harness.Check(t, here.call("VISIBLE", "GET", state, nil))
	harness.Check(t, there.call("Label Already Exists", "PUT", load, strings.NewReader("3\n"), "label", "l"))
	harness.Expect(t, conn, "SELECT count(*), (SELECT min(state) FROM sys.loads) FROM t", "2 finished")

	harness.Check(t, here.call(`"online_backend_num": 3`, "GET", "/api/health", nil))
	harness.Check(t, here.call("\ntroupe_cluster_is_leader 0\n", "GET", "/metrics", nil))
	harness.Check(t, here.call(`troupe_cluster_nodes{state="alive"} 3`, "GET", "/metrics", nil))
	harness.Check(t, serveSite(t, leader).call("\ntroupe_cluster_is_leader 1\n", "GET", "/metrics", nil))
}

func TestABackupOnAFollowerKeepsItsFiles(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 2, eager)
	leader, others := roles(c)
	writer, conn := leader.Connect(), others[0].Connect()
	harness.Query(t, writer, uncompactedTable)
	for range 4 {
		fill(t, writer, "t", 4)
		backingUp := conn.Exec(t.Context(), "BACKUP TO 'file://"+t.TempDir()+"'")
		harness.Query(t, writer, "TRUNCATE t FORCE")
		harness.Check(t, backingUp.Close())
	}
}
