package server_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestPasswordsAndGrantsOutliveRestarts(t *testing.T) {
	dir := t.TempDir()
	certFile, keyFile := harness.Certificate(t)
	var p *harness.Process
	var logged string
	restart := func(password string, flags ...string) {
		if p != nil {
			_, stderr := p.Stop(os.Kill)
			logged += stderr
		}
		t.Setenv("TROUPE_PASSWORD", password)
		p = harness.Start(t, dir, append(flags, "--tls-cert", certFile, "--tls-key", keyFile)...)
	}
	expect := func(user, sql, state string) {
		t.Helper()
		conn, err := pgconn.Connect(t.Context(), fmt.Sprintf("postgres://%s@%s/troupe?sslmode=verify-full&sslrootcert=%s", user, p.PG, certFile))
		if err == nil {
			defer conn.Close(t.Context())
			_, err = conn.Exec(t.Context(), sql).ReadAll()
		}
		if (err == nil) != (state == "") || err != nil && harness.State(err) != state {
			t.Errorf("%s: %s: got %v, want %q", user, sql, err, state)
		}
	}

	restart("hunter1")
	expect("troupe:wrong", "", "28P01")
	expect("troupe:hunter1", `CREATE ROLE team; CREATE USER ann PASSWORD 'hunter2' IN ROLE team; CREATE USER gone PASSWORD 'hunter2';
		CREATE TABLE t (k INT); GRANT SELECT, INSERT ON t TO team; CREATE TABLE own (k INT); ALTER TABLE own OWNER TO ann`, "")
	expect("troupe:hunter1", "DROP USER gone; REVOKE INSERT ON t FROM team", "")
	expectHealthyOverTLS(t, p.HTTP, certFile)

	restart("")
	expect("troupe:wrong", "", "28P01")
	expect("gone:hunter2", "", "28P01")
	expect("ann:hunter2", "TABLE t; DROP TABLE own", "")
	expect("ann:hunter2", "INSERT INTO t VALUES (1)", "42501")

	restart("hunter3")
	expect("troupe:hunter3", "", "28P01")
	expect("troupe:hunter1", "ALTER USER troupe NOLOGIN VALID UNTIL '2001-01-01'; ALTER USER troupe SET default_transaction_read_only = on", "")

	restart("hunter3", "--reset-password")
	expect("troupe:hunter1", "", "28P01")
	expect("troupe:hunter3", "TABLE t", "")
	if strings.Count(logged, "keeps its stored password") != 1 || regexp.MustCompile("hunter|SCRAM").MatchString(logged) {
		t.Errorf("the log has:\n%s", logged)
	}
}

func expectHealthyOverTLS(t *testing.T, addr, certFile string) {
	certificate, err := os.ReadFile(certFile)
	harness.Check(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	for scheme, want := range map[string]int{"https": http.StatusOK, "http": http.StatusBadRequest} {
		response, err := client.Get(scheme + "://" + addr + "/healthz")
		harness.Check(t, err)
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("%s: %s", scheme, response.Status)
		}
	}
}
