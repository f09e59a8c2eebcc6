package access

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/pg"
)

func TestOnlySuperusersReadFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.csv")
	harness.Check(t, os.WriteFile(path, []byte("k\n1\n"), 0o600))
	query := "SELECT * FROM read_csv('" + path + "')"
	s := serve(t, pg.Admission{}, "CREATE USER ann; CREATE USER bob SUPERUSER; GRANT CREATE ON SCHEMA public TO ann; CREATE VIEW v AS "+query+"; GRANT SELECT ON v TO ann")
	ann, bob := s.as("user=ann"), s.as("user=bob")
	for _, sql := range []string{
		query, "EXPLAIN " + query, "PREPARE p AS " + query, "CREATE VIEW w AS " + query, "CREATE TABLE t AS " + query, "TABLE v",
		"SELECT * FROM read_json('" + path + "')", "SELECT * FROM read_parquet('" + path + ".absent') AS t(k int)",
	} {
		fails(t, ann, sql, "42501")
	}
	if _, err := ann.Prepare(t.Context(), "", query, nil); harness.State(err) != "42501" {
		t.Errorf("describing gave %v", err)
	}

	harness.Query(t, bob, "CREATE VIEW bobs AS "+query+"; PREPARE p AS "+query)
	harness.Expect(t, bob, "EXECUTE p", "1")
	harness.Expect(t, s.admin, "TABLE bobs", "1")
	harness.Query(t, s.admin, "ALTER USER bob NOSUPERUSER")
	fails(t, bob, "EXECUTE p", "42501")
	fails(t, s.admin, "TABLE bobs", "42501")
}
