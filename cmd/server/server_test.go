package main

import (
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-db/troupe"
)

// parse takes a command line as a shell does: variables, and then flags.
func parse(line string) (options, error) {
	words := strings.Fields(line)
	variables := 0
	for variables < len(words) && strings.HasPrefix(words[variables], "TROUPE_") {
		variables++
	}
	return parseOptions(words[variables:], newEnvironment(words[:variables]))
}

func TestOptions(t *testing.T) {
	defaults := options{config: troupe.Config{DataDir: "troupe-data", PGAddr: "127.0.0.1:5433", HTTPAddr: "127.0.0.1:8030", MaxConnections: 1000}}
	withPassword := defaults
	withPassword.config.Password = "a=b"
	inCluster := defaults
	inCluster.config.ClusterSecret, inCluster.config.JoinAddr, inCluster.config.ClusterAddr, inCluster.config.Role = "s", "a:1", "b:2", troupe.Observer
	every := options{
		config: troupe.Config{
			DataDir: "d", RestoreFrom: "file:///b", PGAddr: "localhost:1", HTTPAddr: "[::1]:2", ResetPassword: true, TLSCertFile: "c", TLSKeyFile: "k",
			MemoryBytes: 1 << 30, Threads: 3, MaxConnections: 4, SlowQuery: 250 * time.Millisecond,
			Store: "s3://b/p", StoreCacheBytes: 2 << 30,
		},
		passwordFile: "p", logLevel: slog.LevelWarn, logJSON: true, demo: true,
	}
	for line, want := range map[string]options{
		"":                            defaults,
		"TROUPE_DATA= TROUPE_MEMORY=": defaults,
		"TROUPE_CLUSTER_SECRET=s TROUPE_JOIN=a:1 --cluster b:2 --role Observer": inCluster,
		"TROUPE_PASSWORD=a=b": withPassword,
		"TROUPE_DATA=d TROUPE_DEMO=1 TROUPE_SLOW_QUERY=nonsense --data e --data troupe-data --demo=false --slow-query off": defaults,
		"TROUPE_THREADS=nonsense -h":        {help: true},
		"TROUPE_THREADS=nonsense --version": {version: true},
		`--data d --restore file:///b --pg localhost:1 --http=[::1]:2 --reset-password --tls-cert c --tls-key k --memory 1GiB --threads 3
			--max-connections 4 --slow-query 250ms --password-file p --log-level warn --log-format json --demo --store s3://b/p --store-cache 2G`: every,
		`TROUPE_DATA=d TROUPE_RESTORE=file:///b TROUPE_PG=localhost:1 TROUPE_HTTP=[::1]:2 TROUPE_RESET_PASSWORD=true TROUPE_TLS_CERT=c
			TROUPE_TLS_KEY=k TROUPE_MEMORY=1GiB TROUPE_THREADS=3 TROUPE_MAX_CONNECTIONS=4 TROUPE_SLOW_QUERY=250ms TROUPE_PASSWORD_FILE=p
			TROUPE_LOG_LEVEL=WARN TROUPE_LOG_FORMAT=JSON TROUPE_DEMO=yes TROUPE_STORE=s3://b/p TROUPE_STORE_CACHE=2G`: every,
	} {
		if got, err := parse(line); err != nil || got != want {
			t.Errorf("%q: got %+v, %v", line, got, err)
		}
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for name, lines := range map[string][]string{
		"stray":           {"stray", "--demo stray"},
		"--colour":        {"--colour"},
		"--data":          {"--data", "--data=", "--data --demo"},
		"--pg":            {"--pg 5433", "--pg="},
		"--http":          {"--http localhost:65536"},
		"--cluster":       {"--cluster 7000", "--cluster"},
		"--join":          {"--join a:1,b:1"},
		"--role":          {"--role leader", "--role="},
		"--threads":       {"--threads 0", "--threads -1", "--threads 1.5", "--threads 0 --threads 1"},
		"--memory":        {"--memory 0", "--memory -1G", "--memory G", "--memory 1X", "--memory 1e9", "--memory 9999999T"},
		"--slow-query":    {"--slow-query 100", "--slow-query 0", "--slow-query -1s"},
		"--log-level":     {"--log-level loud"},
		"--log-format":    {"--log-format xml"},
		"TROUPE_MEMORY":   {"TROUPE_MEMORY=lots"},
		"TROUPE_DEMO":     {"TROUPE_DEMO=maybe"},
		"TROUPE_PASSWORD": {"TROUPE_PASSWORD=a --password-file b"},
	} {
		for _, line := range lines {
			if _, err := parse(line); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("%q: got %v", line, err)
			}
		}
	}
}

func TestStrayVariables(t *testing.T) {
	for variables, want := range map[string][]string{
		"HOME=/ TROUPE_DATA=d TROUPE_PASSWORD=p TROUPE_CLUSTER_SECRET=s TROUPE_UNSET=": nil,
		"TROUPE_PASWORD=p TROUPE_DATA_DIR=d TROUPE_PORT=5434":                          {"TROUPE_DATA_DIR", "TROUPE_PASWORD", "TROUPE_PORT"},
		`TROUPE_SERVICE_HOST=h TROUPE_SERVICE_PORT=1 TROUPE_SERVICE_PORT_PG=1 TROUPE_PORT=tcp://h:1 TROUPE_PORT_1_TCP_ADDR=h
			TROUPE_HTTP_SERVICE_HOST=h TROUPE_HTTP_PORT=tcp://h:2 TROUPE_PG_PORT=3`: {"TROUPE_PG_PORT"},
	} {
		if got := newEnvironment(strings.Fields(variables)).strays(); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", variables, got)
		}
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"512MiB": 512 << 20, "1GB": 1e9, "2G": 2 << 30, "1.5 gib": 3 << 29, "100mb": 1e8, "123456789": 123456789,
	} {
		if got, err := parseSize(text); err != nil || got != want {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestHelpFitsAndTheManualHasEveryOption(t *testing.T) {
	for line := range strings.Lines(help()) {
		if len(line) > 80 {
			t.Errorf("too long: %s", line)
		}
	}
	manual, err := os.ReadFile("../../docs/server.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range new(options).all() {
		flag := strings.TrimSpace("--" + o.name + " " + o.operand)
		if !strings.Contains(help(), "\n  "+flag+"  ") || !strings.Contains(string(manual), "| `"+flag+"` | `"+o.variable()+"` |") {
			t.Errorf("the help or the manual lacks %s", flag)
		}
	}
}

func TestPasswordFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "password")
	for content, want := range map[string]string{
		"é b": "é b", "é b\n": "é b", "\ufeffé b\r\n\r\n": "é b",
		"": "", "\n": "", "a\nb\n": "", "a \n": "", "\xff\xfea\x00": "", "a\x00b\x00": "", "\xe9": "", strings.Repeat("a", 5000): "",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := readPassword(path); got != want || (err != nil) != (want == "") {
			t.Errorf("%.20q: got %q, %v", content, got, err)
		}
	}
}

func TestVersions(t *testing.T) {
	commit := []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123"}}
	for want, build := range map[string]debug.BuildInfo{
		"troupe v1.2.3 (commit 0123456789ab, go1, ": {Main: debug.Module{Version: "v1.2.3"}, Settings: commit},
		"troupe v1.2.3 (go1, ":                      {Main: debug.Module{Version: "v1.2.3"}},
		"troupe devel (go1, ":                       {Main: debug.Module{Version: "(devel)"}},
	} {
		if build.GoVersion = "go1"; !strings.HasPrefix(version(&build), want) {
			t.Errorf("got %s, want %s…", version(&build), want)
		}
	}
}

func TestDirectionsNameAddressesThatCanBeCalled(t *testing.T) {
	d := directions{&net.TCPAddr{IP: net.IPv6unspecified, Port: 1}, &net.TCPAddr{IP: net.IPv6loopback, Port: 2}, true}
	if got := d.String(); got != "  Console  https://[::1]:2/\n  SQL      psql -h localhost -p 1 -U troupe troupe\n" {
		t.Errorf("got:\n%s", got)
	}
}
