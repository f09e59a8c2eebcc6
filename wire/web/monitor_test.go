package web_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
)

// scrape returns the value of each series, which is named as in the text. Prometheus's own parser and linter must take that.
func (s *server) scrape() map[string]float64 {
	s.t.Helper()
	a := s.call("GET", "/metrics", nil)
	s.says(a, http.StatusOK, "# TYPE")
	for _, problem := range must(promlint.New(strings.NewReader(a.text)).Lint()) {
		s.t.Error(problem)
	}
	values := map[string]float64{}
	for line := range strings.Lines(a.text) {
		if at := strings.LastIndexByte(line, ' '); line[0] != '#' {
			values[line[:at]] = must(strconv.ParseFloat(strings.TrimSpace(line[at:]), 64))
		}
	}
	return values
}

func TestMetricsNameNobodyAndAreDocumented(t *testing.T) {
	s := serve(t, "CREATE USER unheard_of; CREATE TABLE unheard_of (k INT); INSERT INTO unheard_of VALUES (1)")
	a := s.call("GET", "/metrics", nil, "as:")
	if kind := a.header.Get("Content-Type"); !strings.HasPrefix(kind, "text/plain; version=0.0.4") || strings.Contains(a.text, "unheard_of") {
		t.Errorf("got %s\n%s", kind, a.text)
	}
	s.says(a, http.StatusOK, "\ngo_goroutines ")
	s.says(a, http.StatusOK, "\nprocess_cpu_seconds_total ")
	page := string(must(os.ReadFile("../../docs/monitoring.md")))
	for _, match := range regexp.MustCompile(`# TYPE troupe_(\w+)`).FindAllStringSubmatch(a.text, -1) {
		if !strings.Contains(page, "`"+match[1]+"`") {
			t.Errorf("the manual lacks %s", match[1])
		}
	}
}

func TestMetricsCountWhatIsDone(t *testing.T) {
	s := serve(t, "CREATE TABLE t (k INT, v TEXT) DUPLICATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1")
	before, body := s.scrape(), lines(20_000)
	s.succeeds(s.load(body))
	s.fails(s.load("x\ty\n"), "")
	s.query("INSERT INTO t VALUES (-1, 'a'), (-2, 'b')")
	s.expect("SELECT count(*) FROM t WHERE length(v) > 0", "20002")
	s.expect("SELECT count(*) FROM t WHERE length(v) > 0", "20002")
	s.sql.Exec(t.Context(), "SELECT 1 / 0").ReadAll()
	after := s.scrape()
	for series, want := range map[string]int{
		`queries_total{kind="load",outcome="done"}`: 1, `queries_total{kind="load",outcome="failed"}`: 1,
		`queries_total{kind="write",outcome="done"}`: 1, `queries_total{kind="select",outcome="done"}`: 2, `queries_total{kind="select",outcome="failed"}`: 1,
		`query_duration_seconds_count{kind="select"}`: 3, `query_duration_seconds_bucket{kind="select",le="600"}`: 3,
		`loads_total{outcome="done"}`: 1, `loads_total{outcome="failed"}`: 1, "load_bytes_total": len(body) + 4, "load_filtered_rows_total": 1,
		"rows_written_total": 20_002, "rows_read_total": 40_004, "commits_total": 2, "tablets": 1, "queries_running": 0, "connections": 0,
	} {
		if now, exists := after["troupe_"+series]; !exists || now-before["troupe_"+series] != float64(want) {
			t.Errorf("%s went from %v to %v, want %d more", series, before["troupe_"+series], now, want)
		}
	}
	for _, series := range []string{"cache_hits_total", "cache_misses_total", "cache_bytes", "disk_used_bytes", "disk_read_bytes_total", "memory_used_bytes", "commit_sync_duration_seconds_sum"} {
		if after["troupe_"+series] <= before["troupe_"+series] {
			t.Errorf("%s has not grown from %v", series, before["troupe_"+series])
		}
	}
}

func TestWhoMayReadMetricsAndProfiles(t *testing.T) {
	s := serve(t, "CREATE USER ann PASSWORD 'a'; CREATE ROLE team SUPERUSER PASSWORD 't'")
	expect := func(path string, codes map[string]int) {
		t.Helper()
		for header, code := range codes {
			if a := s.call("GET", path, nil, header); a.code != code {
				t.Errorf("%s with %s: got %d, want %d", path, header, a.code, code)
			}
		}
	}
	expect("/metrics", map[string]int{"as:": 200, "Host:evil.example": 403, "Origin:http://evil.example": 403})
	expect("/debug/pprof/heap", map[string]int{"as:": 401, "as:troupe:": 200, "as:ann:a": 403})

	s.query("ALTER USER troupe PASSWORD 'master'")
	expect("/metrics", map[string]int{"as:": 401, "as:troupe:": 401, "as:ann:wrong": 401, "as:nobody:a": 401, "as:team:t": 403, "as:ann:a": 200})
	for _, path := range []string{"/debug/pprof/", "/debug/pprof/heap", "/debug/pprof/goroutine?debug=2"} {
		expect(path, map[string]int{"as:": 401, "as:ann:a": 403, "as:team:t": 403, "as:troupe:master": 200})
	}
	expect("/debug/pprof/profile", map[string]int{"as:": 401, "as:ann:a": 403})
}

func TestProfiles(t *testing.T) {
	s := serve(t, "SELECT")
	get := func(path string) answer { return s.call("GET", "/debug/pprof/"+path, nil) }
	s.says(get(""), http.StatusOK, "/debug/pprof/heap\n")
	s.says(get("goroutine?debug=1"), http.StatusOK, "web.(*request).profile")
	s.says(get("nothing"), http.StatusNotFound, "no such profile")
	s.says(get("heap?seconds=5"), http.StatusBadRequest, `parameter "seconds" is unknown`)
	s.says(get("heap?debug=1&debug=2"), http.StatusBadRequest, "given twice")
	s.says(get("heap?debug=1;gc=1"), http.StatusBadRequest, "cannot be read")
	for _, path := range []string{"profile?seconds=0", "profile?seconds=601", "profile?seconds=x", "trace?seconds=11"} {
		s.says(get(path), http.StatusBadRequest, "seconds must be")
	}
	for path, kind := range map[string]string{"heap?gc=1": "inuse_space", "profile?seconds=1": "nanoseconds"} {
		if profile := must(io.ReadAll(must(gzip.NewReader(strings.NewReader(get(path).text))))); !strings.Contains(string(profile), kind) {
			t.Errorf("%s has no %s", path, kind)
		}
	}

	// One of two is refused at once, and the other ends with the server.
	answers := make(chan answer)
	for range 2 {
		go func() { answers <- get("profile?seconds=600") }()
	}
	s.says(<-answers, http.StatusConflict, "one at a time")
	s.stop()
	s.says(<-answers, http.StatusServiceUnavailable, "interrupted")
}

func TestLoadsShowTheirProgress(t *testing.T) {
	s := serve(t, "CREATE TABLE t (k INT, v TEXT)")
	body := lines(100_000)
	u := s.begin(fmt.Sprint("Content-Length: ", len(body)))
	fmt.Fprint(u, body[:len(body)/2])
	s.await("SELECT progress BETWEEN 0.3 AND 0.5 FROM sys.loads WHERE state = 'running'", "t")
	s.expect("SELECT state, progress BETWEEN 0.3 AND 0.5, rows > 0 FROM sys.queries WHERE query = 'PUT "+loadPath+"'", "running t t")
	if now := s.scrape(); now["troupe_loads_running"] != 1 || now["troupe_queries_running"] != 1 {
		t.Errorf("%v loads and %v statements are running", now["troupe_loads_running"], now["troupe_queries_running"])
	}
	fmt.Fprint(u, body[len(body)/2:])
	s.succeeds(u.answer())
	s.expect("SELECT state, progress FROM sys.loads", "finished 1")

	u = s.start()
	u.chunk(body)
	s.await("SELECT loaded_rows > 0, progress FROM sys.loads WHERE state = 'running'", "t NULL")
	s.succeeds(u.finish())

	// A load that fails stays where it was.
	s.query("CREATE TABLE small (k INT CHECK (k < 50000), v TEXT)")
	for _, name := range []string{"t.csv", "t.csv.gz", "t.parquet"} {
		path, format := filepath.Join(t.TempDir(), name), strings.Split(name, ".")[1]
		s.query(fmt.Sprintf("COPY (SELECT i AS k, md5(i::text) AS v FROM generate_series(1, 100000) i) TO '%s' (FORMAT %s)", path, format))
		s.sql.Exec(t.Context(), fmt.Sprintf("COPY small FROM '%s' (FORMAT %s)", path, format)).ReadAll()
		s.expect("SELECT state, CASE WHEN progress BETWEEN 0.3 AND 0.9 THEN 'midway' ELSE progress::text END FROM sys.loads ORDER BY started DESC LIMIT 1", "failed midway")
	}
}
