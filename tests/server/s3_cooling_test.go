//go:build clients

package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/troupe-db/troupe/storage/s3"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

func testCooling(t *testing.T, s *harness.S3) {
	dir := t.TempDir()
	place, err := s3.ParseURL(s.NewURL(t))
	harness.Check(t, err)
	server, want := startWithNoise(t, dir)
	conn := harness.Connect(t, server.PG)
	const createResource = `CREATE RESOURCE r PROPERTIES ("type" = "s3", "s3.endpoint" = "%s", "s3.bucket" = "%s", "s3.root.path" = "%s")`
	if _, err := conn.Exec(t.Context(), fmt.Sprintf(createResource, place.Endpoint, "Bad", place.Prefix)).ReadAll(); harness.State(err) != "22023" {
		t.Errorf("a bucket that cannot exist gives %v", err)
	}
	harness.Query(t, conn, fmt.Sprintf(createResource, place.Endpoint, place.Bucket, place.Prefix))
	harness.Query(t, conn, `CREATE STORAGE POLICY p PROPERTIES ("storage_resource" = "r", "cooldown_ttl" = "1")`)
	harness.Query(t, conn, `ALTER TABLE t SET ("storage_policy" = "p")`)
	local := func(pattern string) []string {
		paths, err := filepath.Glob(filepath.Join(dir, "segments", pattern))
		harness.Check(t, err)
		return paths
	}
	harness.Eventually(t, func() error {
		if left := local("*.seg"); len(left) > 0 {
			return fmt.Errorf("the disk still has %v", left)
		}
		return nil
	})
	folder := strings.TrimSuffix(filepath.Base(local("*.place")[0]), ".place")
	url := "s3://" + place.Bucket + "/" + place.Prefix + folder + "?endpoint=" + place.Endpoint
	if objects := s.Names(t, url); len(objects) == 0 || len(objects) != len(local("*.cold")) {
		t.Fatalf("S3 has %v, and the stubs are %v", objects, local("*.cold"))
	}
	if stored, err := os.ReadFile(local("*.place")[0]); err != nil || strings.Contains(string(stored), os.Getenv("AWS_SECRET_ACCESS_KEY")) {
		t.Errorf("the place's file has %s, %v", stored, err)
	}

	server.Stop(syscall.SIGKILL)
	conn = harness.Connect(t, harness.Start(t, dir).PG)
	harness.Expect(t, conn, "SELECT DISTINCT resource, remote_bytes = bytes FROM sys.rowsets WHERE row_count > 0", "r t")
	harness.Expect(t, conn, sumNoise, want...)
	harness.Expect(t, conn, "ADMIN CHECK TABLE t AS ROWS")

	harness.Query(t, conn, `ALTER TABLE t SET ("storage_policy" = "")`)
	harness.Eventually(t, func() error {
		if left := append(s.Names(t, url), local("*.cold")...); len(left) > 0 {
			return fmt.Errorf("%v are left", left)
		}
		return nil
	})
	harness.Expect(t, conn, sumNoise, want...)
}
