//go:build clients && unix

package clients_test

import (
	"context"
	"flag"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/supervision/mirrortest"
	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/web"
)

var screenshots = flag.String("screenshots", "", "an absolute path of a folder for pictures of the console")

// browse runs node in the folder of the browser's tests, and its output must match ran.
func browse(t *testing.T, ran string, env []string, args ...string) {
	const dir = "testdata/browser"
	// This tells go test's cache of the scripts and the page.
	_, err := os.ReadDir(dir)
	harness.Check(t, err)
	harness.Check(t, filepath.WalkDir("../../wire/web/console", func(_ string, _ fs.DirEntry, err error) error { return err }))
	// Each of the scripts' waits has a limit. One on their sum would fail a machine for being slow.
	cmd := exec.CommandContext(t.Context(), "node", args...)
	cmd.Dir, cmd.Env = dir, append(env, "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir(), "TMPDIR="+os.TempDir())
	output, err := cmd.CombinedOutput()
	if err != nil || !regexp.MustCompile(ran).Match(output) {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	t.Logf("%s", output)
}

func TestConsoleTypes(t *testing.T) {
	t.Parallel()
	browse(t, `console/page/main\.js`, nil, "node_modules/typescript/bin/tsc", "--listFiles")
}

func TestConsole(t *testing.T) {
	t.Parallel()
	chromium, err := exec.LookPath("chromium")
	harness.Check(t, err)
	server := harness.Start(t, t.TempDir(), "--memory", "1GiB")
	env := []string{"CONSOLE_URL=http://" + server.HTTP, "CHROMIUM=" + chromium, "SCRATCH=" + t.TempDir(), "SCREENSHOTS=" + *screenshots}
	browse(t, `pass [1-9]`, env, "--test-reporter=spec", "console.test.js")
}

// showSubscriptions gives a leader one that copies, one that fails, one that follows and one that has paused.
func showSubscriptions(t *testing.T, node *supervision.Node) {
	script := mirrortest.New()
	node.MirrorBy(script)
	session, err := node.Connect("troupe", "troupe", nil)
	harness.Check(t, err)
	defer session.Close()
	subscribe := func(name string, tables ...string) *mirrortest.Attempt {
		for _, table := range tables {
			statements, err := session.Parse(`CREATE TABLE "` + table + `" (k INT)`)
			harness.Check(t, err)
			_, err = session.Execute(statements[0], nil)
			harness.Check(t, err)
		}
		harness.Amend(t, node, nil, mirrortest.Subscribe(node.Catalog(), name, tables...))
		return mirrortest.Await(t, script.Attempts)
	}
	a := subscribe("archive", "orders", "<i>items</i>", "users")
	a.Tell(activity.Attempt{Phase: activity.Copying, Copies: []activity.Copy{
		{Table: a.Mirrors[0].Table, Rows: 250_000, Expected: 1_000_000, HasBegun: true}, {Table: a.Mirrors[1].Table, Expected: -1},
		{Table: a.Mirrors[2].Table, Rows: 500_000, Expected: 480_000, HasBegun: true, IsDone: true},
	}})

	subscribe("<b>crm</b>").End(sqlerr.New(sqlerr.ConnectionFailure, "<img src=x> is away").WithHint("Start it."))
	mirrortest.Await(t, script.Attempts)
	subscribe("shop").End(sqlerr.New(sqlerr.ConnectionFailure, "the source has restarted"))
	mirrortest.Await(t, script.Attempts).Tell(activity.Attempt{Phase: activity.Following, IsCurrent: true, Remark: "table public.returns is new", Counts: activity.Counts{Changes: 1234}})

	a = subscribe("stock")
	a.Tell(activity.Attempt{Phase: activity.Following, Applied: 1, SourceEnd: 1 + 3<<20, AsOf: node.Now().Add(-2 * time.Hour)})
	pause := a.Altered()
	pause.Pause = &catalog.Pause{Reason: "the source has given up the slot. Run ALTER SUBSCRIPTION stock REFRESH PUBLICATION to copy its tables again.", At: node.Now()}
	harness.Amend(t, node, nil, pause)
}

func TestConsoleShowsSubscriptionsAndNodes(t *testing.T) {
	t.Parallel()
	chromium, err := exec.LookPath("chromium")
	harness.Check(t, err)
	// A browser's start may take all the cores for a while, which must not change the leader.
	c := harness.StartCluster(t, 3, func(config *supervision.Config) { config.Cluster.Timing.Election = 3 * time.Second })
	c.Add(true)
	c.Members[2].Stop()
	c.Settle()
	node := c.Members[0].Node
	showSubscriptions(t, node)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	defer web.Admission{}.Serve(listener, node, slog.New(slog.DiscardHandler)).Close()

	ctx, stop := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop()
	watching.Go(func() {
		for ctx.Err() == nil && node.Catalog().Role("stop_another") == nil {
			time.Sleep(20 * time.Millisecond)
		}
		c.Members[1].Stop()
	})
	env := []string{"CONSOLE_URL=http://" + listener.Addr().String(), "CHROMIUM=" + chromium, "SCREENSHOTS=" + *screenshots}
	browse(t, `pass 2`, env, "--test-reporter=spec", "nodes.test.js")
}
