//go:build clients && unix

package mirror

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

var manualBlock = regexp.MustCompile("(?s)```pgsql (source|troupe)\n\\s*(.*?)\\s*```")

// The README's statement runs on the source that the manual has prepared.
func TestManual(t *testing.T) {
	t.Parallel()
	server := harness.StartSource(t, 18)
	connect(t, server.Connection("postgres")).must("CREATE DATABASE shop")
	source := connect(t, server.Connection("shop"))
	source.must(`CREATE TABLE customers (id int PRIMARY KEY, country text); CREATE TABLE orders (id int PRIMARY KEY, customer int REFERENCES customers, total numeric(10,2));
		INSERT INTO customers VALUES (1, 'PT'), (2, 'NO'); INSERT INTO orders SELECT g, 1 + g % 2, g FROM generate_series(1, 10) g`)
	var reports []string
	for _, page := range []string{"../../docs/mirror.md", "../../README.md"} {
		text, err := os.ReadFile(page)
		harness.Check(t, err)
		troupe := connect(t, troupeURL(harness.Start(t, t.TempDir()).PG, "troupe"))
		for _, block := range manualBlock.FindAllStringSubmatch(string(text), -1) {
			for statement := range strings.Lines(block[2]) {
				switch {
				case block[1] == "source":
					source.must(statement)
				case strings.HasPrefix(statement, "SELECT"):
					reports = append(reports, statement)
				case strings.Contains(statement, "CONNECTION") && !strings.Contains(statement, "host=127.0.0.1 port=5432 "):
					t.Fatalf("%s: this would not reach the test's source: %s", page, statement)
				default:
					troupe.must(strings.Replace(statement, "port=5432", "port="+server.Port, 1))
				}
			}
		}
		troupe.await("SELECT name, state FROM sys.subscriptions", "shop following")
		for _, report := range reports {
			if got, want := troupe.must(report), source.must(report); len(got) == 0 || !slices.Equal(got, want) {
				t.Errorf("%s gives %q, and at the source %q", report, got, want)
			}
		}
		troupe.must("DROP SUBSCRIPTION shop")
	}
	if len(reports) == 0 {
		t.Error("the manual has no report")
	}
}
