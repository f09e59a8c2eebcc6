package pins

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// nowhere is the network of a cluster's only member.
type nowhere struct{}

func (nowhere) Send(string, []byte) {}

func memberConfig(dir string, c cloud) supervision.Config {
	return supervision.Config{
		DataDir: dir, Store: clusterStore, DialS3: c.dial, Limits: supervision.DefaultLimits(),
		Cluster: &supervision.Cluster{Address: "pinned:7001", Network: nowhere{}},
	}
}

// pinMember founds a cluster, and takes its member's folder as a crash would leave it, with Raft's entries of each kind yet to be applied.
func pinMember(t *testing.T, pin string) {
	c := newCloud()
	config := memberConfig(t.TempDir(), c)
	config.Limits.SmallWriteBytes = 1 << 10
	n := startNode(t, config, writtenAt)
	for _, statement := range readScript(t, "member.sql") {
		(&builder{node: n, stopJobs: func() {}}).run(statement)
	}
	harness.Check(t, os.WriteFile(filepath.Join(pin, "member.txt"), []byte(n.recordTables()), 0o644))
	// What the cache holds is never needed.
	copied := t.TempDir()
	harness.Check(t, errors.Join(os.CopyFS(copied, os.DirFS(config.DataDir)), os.RemoveAll(filepath.Join(copied, "cache"))))
	pack(t, copied, filepath.Join(pin, "member.zip"))
	c.save(t, filepath.Join(pin, "member-store.zip"))
	n.stop()
}

func checkMember(t *testing.T, pin string) {
	config := memberConfig(unpack(t, filepath.Join(pin, "member.zip")), loadCloud(t, filepath.Join(pin, "member-store.zip")))
	n, recorded := startNode(t, config, openedAt), read(t, filepath.Join(pin, "member.txt"))
	n.expect("at first", recorded)
	n.survives(recorded)
}

func TestPinnedMembersKeepTheirContents(t *testing.T) {
	t.Parallel()
	for _, pin := range listPins(t) {
		t.Run(filepath.Base(pin), func(t *testing.T) { checkMember(t, pin) })
	}
}
