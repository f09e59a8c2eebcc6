package pins

import (
	"archive/zip"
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
	return startNode(t, supervision.Config{DataDir: unpack(t, filepath.Join(pin, "data.zip")), Limits: supervision.DefaultLimits()}, openedAt)
}

func forEachPin(t *testing.T, test func(t *testing.T, pin string)) {
	t.Parallel()
	for _, pin := range listPins(t) {
		t.Run(filepath.Base(pin), func(t *testing.T) { test(t, pin) })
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
	forEachPin(t, func(t *testing.T, pin string) {
		n, contents := open(t, pin), read(t, filepath.Join(pin, "contents.txt"))
		n.expect("at first", contents)
		n.survives(contents)
	})
}

func TestPinsCanBeUsed(t *testing.T) {
	forEachPin(t, func(t *testing.T, pin string) {
		n := open(t, pin)
		n.expect("at first", read(t, filepath.Join(pin, "uses.txt")))
		n.survives(n.recordTables())
	})
}
