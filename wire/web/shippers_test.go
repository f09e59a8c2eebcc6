package web_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestWhatVectorSends(t *testing.T) {
	s := serve(t, "CREATE TABLE other (k INT)")
	if a := s.call("GET", "/api/bootstrap", nil, "as:"); a.code != 200 || a.Msg != "success" {
		t.Errorf("the health check got %s", a.text)
	}
	attempt := 0
	send := func(headers ...string) answer {
		if attempt++; len(headers) == 0 {
			headers = []string{fmt.Sprint("label:vector_troupe_t_1924992000000_0b6f2f0e-", attempt)}
		}
		batch := `{"at":"2031-01-01T10:00:00.123456789Z","host":"a","message":"up","extra":{"k":1}}` + "\n" + `{"host":"b","message":"é\n"}`
		return s.load(gzipped(batch), append(headers, "Content-Type:text/plain;charset=utf-8", "Expect:100-continue", "Content-Encoding:gzip",
			"format:json", "read_json_by_line:true", "strip_outer_array:false", "load_to_single_tablet:true")...)
	}
	// Vector drops a batch that gets a 4xx, and sends one again whose Status is not Success.
	s.fails(send(), "does not exist")
	s.query("CREATE TABLE t (at TIMESTAMPTZ, host TEXT, message TEXT)")
	if a := s.succeeds(send()); a.NumberLoadedRows != 2 {
		t.Error(a.text)
	}
	s.succeeds(send("group_commit:async_mode"))
	s.expect("SELECT *, count(*) FROM t GROUP BY 1, 2, 3 ORDER BY host", "2031-01-01 10:00:00.123457+00 a up 2; NULL b é\n 2")
}

func TestWhatFlinkAsks(t *testing.T) {
	s := serve(t, `CREATE TABLE t (k BIGINT COMMENT 'the key', price DECIMAL(9,2) SUM, note TEXT REPLACE) AGGREGATE KEY(k); CREATE TABLE u (k INT PRIMARY KEY)`)
	host, port, _ := net.SplitHostPort(s.addr)
	s.says(s.call("GET", "/", nil, "as:"), 200, "Troupe")
	for path, want := range map[string]string{
		"/api/health":                 `{"online_backend_num":1,"total_backend_num":1}`,
		"/api/backends?is_alive=true": fmt.Sprintf(`{"backends":[{"ip":%q,"http_port":%s,"is_alive":true}]}`, host, port),
		"/api/troupe/u/_schema":       `{"status":200,"keysType":"UNIQUE_KEYS","properties":[{"name":"k","type":"INT","comment":"","aggregation_type":""}]}`,
		"/api/troupe/t/_schema": `{"status":200,"keysType":"AGG_KEYS","properties":[{"name":"k","type":"BIGINT","comment":"the key","aggregation_type":""},` +
			`{"name":"price","type":"DECIMAL128","comment":"","precision":"9","scale":"2","aggregation_type":"SUM"},` +
			`{"name":"note","type":"STRING","comment":"","aggregation_type":"REPLACE"}]}`,
	} {
		var data bytes.Buffer
		if a := s.call("GET", path, nil); json.Compact(&data, a.Data) != nil || a.Msg != "success" || data.String() != want {
			t.Errorf("%s: %s", path, a.text)
		}
	}
}

// flink is a sink's subtask.
type flink struct {
	*server
	properties []string
}

func (f flink) headers(checkpoint int) []string {
	return slices.Concat(f.properties, []string{
		"Expect:100-continue", "two_phase_commit:true", fmt.Sprint("label:job_troupe_t_0_", checkpoint), "compress_type:gz", "Content-Encoding:gzip",
	})
}

// recover aborts what an earlier run has precommitted from a checkpoint on, and returns how many those were.
func (f flink) recover(checkpoint int) (aborted int) {
	for ; ; aborted++ {
		a := f.load("", f.headers(checkpoint+aborted)...)
		holder := regexp.MustCompile(`Label \[.*\] has already been used, relate to txn \[(\d+)\]`).FindStringSubmatch(a.Message)
		if a.TwoPhaseCommit != "true" || a.ExistingJobStatus == "FINISHED" {
			f.t.Fatal(a.text)
		}
		if holder == nil {
			f.succeeds(f.settle(txn(f.succeeds(a)), abort))
			return aborted
		}
		f.succeeds(f.settle("txn_id:"+holder[1], abort))
	}
}

func (f flink) precommit(checkpoint int, rows ...string) answer {
	headers := append(f.headers(checkpoint), "hidden_columns:__DORIS_DELETE_SIGN__")
	return f.succeeds(f.call("PUT", loadPath, chunked(gzipped(strings.Join(rows, "\n"))), headers...))
}

func TestWhatFlinkSends(t *testing.T) {
	for name, row := range map[string]string{"csv": "%d\t%s\t%d", "json": `{"k":%d,"v":%q,"__DORIS_DELETE_SIGN__":"%d"}`} {
		t.Run(name, func(t *testing.T) {
			f := flink{serve(t, "CREATE TABLE t (k INT PRIMARY KEY, v TEXT)"), []string{"format:" + name}}
			if name == "json" {
				f.properties = append(f.properties, "read_json_by_line:true")
			}
			put := func(k int, v string) string { return fmt.Sprintf(row, k, v, 0) }
			remove := func(k int) string { return fmt.Sprintf(row, k, "gone", 1) }
			if aborted := f.recover(1); aborted != 0 {
				t.Errorf("a new job aborted %d loads", aborted)
			}
			first := f.precommit(1, put(1, "a"), put(2, "b"))
			f.succeeds(f.settle(txn(first), commit))
			second, lost := f.precommit(2, remove(1), put(3, "c")), f.precommit(3, put(4, "lost"))
			f.precommit(4, remove(2))

			// The job starts again from checkpoint 2, and repeats the commits that it holds.
			f.server = f.restart()
			if aborted := f.recover(3); aborted != 2 {
				t.Errorf("the job aborted %d loads", aborted)
			}
			f.fails(f.settle(txn(first), commit), fmt.Sprintf("transaction [%d] is already visible, not pre-committed.", first.TxnID))
			f.fails(f.settle(txn(first), abort), fmt.Sprintf("transaction [%d] is already", first.TxnID))
			f.fails(f.settle(txn(lost), abort), fmt.Sprintf("transaction [%d] not found", lost.TxnID))
			f.expect("SELECT * FROM t ORDER BY k", "1 a; 2 b")
			f.succeeds(f.settle(txn(second), commit))
			f.succeeds(f.settle(txn(f.precommit(3, put(4, "d"))), commit))
			f.succeeds(f.settle(txn(f.precommit(4)), commit))
			f.expect("SELECT * FROM t ORDER BY k", "2 b; 3 c; 4 d")
		})
	}
}
