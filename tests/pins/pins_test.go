package pins

import (
	"archive/zip"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

const pinsDir = "testdata/pins"

func listPins(t *testing.T) []string {
	pins, err := filepath.Glob(filepath.Join(pinsDir, "*"))
	if err != nil || len(pins) == 0 {
		t.Fatal("there is no pin", err)
	}
	return pins
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	harness.Check(t, err)
	return string(text)
}

func unpack(t *testing.T, path string) (dir string) {
	archive, err := zip.OpenReader(path)
	harness.Check(t, err)
	defer archive.Close()
	dir = t.TempDir()
	harness.Check(t, os.CopyFS(dir, archive))
	return dir
}

// open starts a node on a copy of a pin's data folder.
func open(t *testing.T, pin string) *node {
	c := loadCloud(t, filepath.Join(pin, "cold.zip"))
	return startNode(t, supervision.Config{DataDir: unpack(t, filepath.Join(pin, "data.zip")), Limits: supervision.DefaultLimits(), DialS3: c.dial}, openedAt)
}

// restore starts a node on what a pin's backup gives.
func restore(t *testing.T, pin string) *node {
	dir := t.TempDir()
	harness.Check(t, supervision.Restore("file://"+unpack(t, filepath.Join(pin, "backup.zip")), supervision.Config{DataDir: dir, Logger: slog.New(slog.DiscardHandler)}))
	return startNode(t, supervision.Config{DataDir: dir, Limits: supervision.DefaultLimits(), DialS3: newCloud().dial}, openedAt)
}

// forEachPin gives a test a node of each data folder and of each backup, with one of the pin's files of answers.
func forEachPin(t *testing.T, answers string, test func(n *node, recorded string)) {
	t.Parallel()
	for _, pin := range listPins(t) {
		recorded := read(t, filepath.Join(pin, answers))
		t.Run(filepath.Base(pin)+"/data", func(t *testing.T) { test(open(t, pin), recorded) })
		t.Run(filepath.Base(pin)+"/backup", func(t *testing.T) { test(restore(t, pin), recorded) })
	}
}

// survives compacts every table and restarts, and expects the same answers after each.
func (n *node) survives(recorded string) {
	n.onEveryTable("ADMIN CHECK TABLE")
	n.onEveryTable("ADMIN COMPACT TABLE")
	n.expect("after compaction", recorded)
	n.restart()
	n.expect("after a restart", recorded)
	n.onEveryTable("ADMIN CHECK TABLE")
}

func TestPinsKeepTheirContents(t *testing.T) {
	forEachPin(t, "contents.txt", func(n *node, contents string) {
		n.expect("at first", contents)
		n.survives(contents)
	})
}

func TestPinsCanBeUsed(t *testing.T) {
	forEachPin(t, "uses.txt", func(n *node, uses string) {
		n.expect("at first", uses)
		n.survives(n.recordTables())
	})
}
