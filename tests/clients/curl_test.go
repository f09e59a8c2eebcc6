//go:build clients && unix

package clients_test

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestCurlLoads(t *testing.T) {
	certFile, keyFile := harness.Certificate(t)
	p := harness.Start(t, t.TempDir(), "--tls-cert", certFile, "--tls-key", keyFile)
	conn, dir := harness.Connect(t, p.PG), t.TempDir()
	harness.Query(t, conn, "CREATE TABLE t (k INT, v TEXT); CREATE USER shipper PASSWORD 'secret'; GRANT INSERT ON t TO shipper")
	const prelude = `curl() { command curl -q -sS --noproxy '*' --cacert "$CERT" --location-trusted -u shipper:secret "$@"; }; load=$API/t/_stream_load; `
	for _, c := range []struct{ script, output, rows string }{
		{`printf 'V,K\r\n"a,b",1\r\n' >small.csv; curl -T small.csv -H format:csv_with_names -H column_separator:, $load`, `"Success"`, "1"},
		// Past a mebibyte, curl waits for 100 Continue.
		{`seq 400000 | sed 's/$/\tx/' >large.tsv; curl -T large.tsv -H label:large $load`, `"NumberLoadedRows": 400000`, "400001"},
		{`curl -T large.tsv -H label:large -w 'sent %{size_upload}' $load`, `(?s)"FINISHED".*sent 0$`, "400001"},
		{`curl -T large.tsv -H label:large -H Expect: $load`, `"Label Already Exists"`, "400001"},
		{`(echo oops; cat large.tsv large.tsv large.tsv) >bad.tsv; curl -T bad.tsv $load >reply; curl $(grep -o 'https://[^"]*' reply)`, `src line \[oops\]`, "400001"},
		{`echo '{"k": 2}' | gzip | curl -T - -H format:json -H compress_type:gz $load`, `"Success"`, "400002"},
		{`gzip <large.tsv | head -c 500000 | curl -T - -H compress_type:gz $load`, `gzip data is cut short`, "400002"},
		{`printf '3\tc' | curl -T - -H label:two -H two_phase_commit:true $load; curl "$API/get_load_state?label=two"`, `"data": "PRECOMMITTED"`, "400002"},
		{`curl -X PUT -H label:two -H txn_operation:commit $API/_stream_load_2pc`, `commit successfully`, "400003"},
		{`curl -T large.tsv -u shipper:wrong -w '%{http_code}' $load`, `(?s)authentication failed.*401$`, "400003"},
	} {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", prelude+c.script)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "CERT=" + certFile, "API=https://" + p.HTTP + "/api/troupe"}
		if output, err := cmd.CombinedOutput(); err != nil || !regexp.MustCompile(c.output).Match(output) {
			t.Fatalf("%s\ngave %v:\n%s", c.script, err, output)
		}
		harness.Expect(t, conn, "SELECT count(*) FROM t", c.rows)
	}
}
