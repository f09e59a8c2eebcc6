//go:build clients

package server_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// TestS3 has one real S3 server for all that needs it.
func TestS3(t *testing.T) {
	s := harness.StartS3(t)
	// These change the keys, and so run alone.
	t.Run("wrong keys", func(t *testing.T) { testWrongKeys(t, s) })
	t.Run("backups", func(t *testing.T) { testS3Backups(t, s) })
	for name, test := range map[string]func(*testing.T, *harness.S3){
		"conformance": testS3Conformance, "listings": testS3Listings, "parts": testS3Parts,
		"wrong places": testWrongPlaces, "outage": testS3Outage, "silence": testS3Silence, "cooling": testCooling,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

const (
	createNoise = "CREATE TABLE t (k INT, noise TEXT) UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 2"
	sumNoise    = "SELECT count(*), sum(k), sum(length(noise)), max(noise) FROM t"
)

// startWithNoise returns the answer to sumNoise too.
func startWithNoise(t *testing.T, dir string, flags ...string) (*harness.Process, []string) {
	server := harness.Start(t, dir, flags...)
	conn := harness.Connect(t, server.PG)
	harness.Query(t, conn, createNoise)
	harness.Check(t, copyNoise(t, conn, "t", 50_000))
	return server, harness.Query(t, conn, sumNoise)
}

func expectNoStart(t *testing.T, dir, cause string, flags ...string) {
	t.Helper()
	code, stderr := harness.Launch(t, dir, flags...).Wait()
	if expectExit(t, 1, cause, code, stderr); strings.Contains(stderr, os.Getenv("AWS_SECRET_ACCESS_KEY")) {
		t.Errorf("the secret is in %s", stderr)
	}
}

func emptyCache(t *testing.T, dir string) {
	harness.Check(t, os.RemoveAll(filepath.Join(dir, "cache")))
}

func testWrongKeys(t *testing.T, s *harness.S3) {
	dir, url := t.TempDir(), s.NewURL(t)
	for _, c := range []struct{ key, secret, cause string }{
		{harness.S3Key, "hunter2", "SignatureDoesNotMatch"},
		{"nobody", "hunter2", "InvalidAccessKeyId"},
		{"", "hunter2", "AWS_ACCESS_KEY_ID"},
		{harness.S3ReaderKey, harness.S3ReaderSecret, "AccessDenied"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			t.Setenv("AWS_ACCESS_KEY_ID", c.key)
			t.Setenv("AWS_SECRET_ACCESS_KEY", c.secret)
			expectNoStart(t, dir, c.cause, "--store", url)
		})
	}
	harness.Start(t, dir, "--store", url)
}

func testWrongPlaces(t *testing.T, s *harness.S3) {
	url, proxy := s.NewURL(t), s.NewProxy(t)
	harness.Start(t, t.TempDir(), "--store", url)
	before := s.Names(t, url)
	expectNoStart(t, t.TempDir(), "belongs to another database", "--store", url)
	expectNoStart(t, t.TempDir(), "NoSuchBucket", "--store", strings.Replace(url, harness.S3Bucket, "elsewhere", 1))
	expectNoStart(t, t.TempDir(), "HTTP response to HTTPS", "--store", strings.Replace(url, "http:", "https:", 1))
	proxy.Cut()
	expectNoStart(t, t.TempDir(), "out of reach", "--store", proxy.Through(url))
	if after := s.Names(t, url); !slices.Equal(after, before) {
		t.Errorf("the store had %v, and has %v", before, after)
	}
}

func testS3Backups(t *testing.T, s *harness.S3) {
	place, target := s.NewURL(t), s.NewURL(t)
	server, want := startWithNoise(t, t.TempDir())
	conn := harness.Connect(t, server.PG)
	harness.Query(t, conn, "BACKUP TO '"+place+"'")
	harness.Query(t, conn, "BACKUP TO '"+place+"' VERIFY")

	conn = harness.Connect(t, harness.Start(t, t.TempDir(), "--restore", place, "--store", target).PG)
	harness.Expect(t, conn, sumNoise, want...)
	harness.Query(t, conn, "ADMIN COMPACT TABLE t")
	harness.Query(t, conn, "ADMIN CHECK TABLE t")
	harness.Query(t, conn, "BACKUP TO '"+place+"'")

	t.Setenv("AWS_ACCESS_KEY_ID", harness.S3ReaderKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", harness.S3ReaderSecret)
	harness.Expect(t, harness.Connect(t, harness.Start(t, t.TempDir(), "--restore", place).PG), sumNoise, want...)
}

func metric(t *testing.T, server *harness.Process, name string) string {
	response, err := http.Get("http://" + server.HTTP + "/metrics")
	harness.Check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	harness.Check(t, err)
	match := regexp.MustCompile("(?m)^" + regexp.QuoteMeta(name) + " (.*)$").FindSubmatch(text)
	if match == nil {
		t.Fatalf("there is no metric %s", name)
	}
	return string(match[1])
}

func testS3Outage(t *testing.T, s *harness.S3) {
	dir, proxy := t.TempDir(), s.NewProxy(t)
	flags := []string{"--store", proxy.Through(s.NewURL(t))}
	server, _ := startWithNoise(t, dir, flags...)
	conn := harness.Connect(t, server.PG)
	proxy.Cut()
	if err := copyNoise(t, conn, "t", 60_000); harness.State(err) != "58030" || !strings.Contains(err.Error(), "out of reach") {
		t.Fatal(err)
	}
	for k := range 10 {
		harness.Query(t, conn, fmt.Sprintf("INSERT INTO t VALUES (%d, 'small')", 49_995+k))
	}
	harness.Expect(t, conn, "SELECT count(*) FROM t", "50005")
	proxy.Mend()
	harness.Eventually(t, func() error { return copyNoise(t, conn, "t", 20_000) })
	want := harness.Query(t, conn, sumNoise)
	for name, isZero := range map[string]bool{
		`troupe_s3_bytes_total{kind="put"}`: false, "troupe_s3_failures_total": false, "troupe_s3_cache_hits_total": false, "troupe_s3_cache_misses_total": true,
	} {
		if value := metric(t, server, name); (value == "0") != isZero {
			t.Errorf("%s is %s", name, value)
		}
	}

	for _, isCold := range []bool{false, true} {
		if server.Stop(os.Kill); isCold {
			emptyCache(t, dir)
		}
		server = harness.Start(t, dir, flags...)
		conn = harness.Connect(t, server.PG)
		harness.Expect(t, conn, sumNoise, want...)
		if misses := metric(t, server, "troupe_s3_cache_misses_total"); (misses != "0") != isCold {
			t.Errorf("%s misses", misses)
		}
	}
	harness.Query(t, conn, "ADMIN CHECK TABLE t")
}

func testS3Silence(t *testing.T, s *harness.S3) {
	dir, proxy := t.TempDir(), s.NewProxy(t)
	flags := []string{"--store", proxy.Through(s.NewURL(t))}
	server, _ := startWithNoise(t, dir, flags...)
	stopCleanly(t, server, syscall.SIGTERM)
	emptyCache(t, dir)
	server = harness.Start(t, dir, flags...)
	conn := harness.Connect(t, server.PG)
	proxy.Stall()
	if _, err := execute(t.Context(), conn, "SET statement_timeout = 200; "+sumNoise); harness.State(err) != "57014" {
		t.Fatal(err)
	}
	harness.Query(t, conn, "CREATE TABLE log (k INT); INSERT INTO log VALUES (1)")
	// The requests were ended by the stop, and not by their own deadlines.
	if code, stderr := server.Stop(syscall.SIGTERM); code != 0 || strings.Contains(stderr, "out of reach") {
		t.Error(code, stderr)
	}
}
