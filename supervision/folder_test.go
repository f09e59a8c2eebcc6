package supervision

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// deepListing has the name, mode, time and digest of everything in a folder, and of the folder.
func deepListing(t *testing.T, dir string) string {
	var lines []string
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		must(t, err)
		var content []byte
		if !info.IsDir() {
			content, err = os.ReadFile(path)
		}
		lines = append(lines, fmt.Sprintf("%s %v %v %x", path, info.Mode(), info.ModTime(), sha256.Sum256(content)))
		return err
	}))
	return strings.Join(lines, "\n")
}

func expectRefusedUntouched(t *testing.T, dir string, state sqlerr.State, text string) {
	t.Helper()
	// A write within the clock's tick would not show.
	must(t, filepath.Walk(dir, func(path string, _ fs.FileInfo, _ error) error {
		return os.Chtimes(path, time.Time{}, time.Unix(1e9, 0))
	}))
	before := deepListing(t, dir)
	_, err := Start(Config{DataDir: dir, MemoryBytes: 64 << 20, Threads: 1, Limits: DefaultLimits()})
	if expectState(t, err, state); !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q in it", err, text)
	}
	if after := deepListing(t, dir); after != before {
		t.Errorf("the folder was\n%s\nand is\n%s", before, after)
	}
}

func TestAFolderOfANewerFormatIsRefusedUntouched(t *testing.T) {
	// An upgrade may have been cut short between the two.
	for _, log := range []string{"a.log", "b.log"} {
		n, _ := startWithFiles(t, "CREATE TABLE t AS SELECT 1 AS k")
		n.stop()
		path := filepath.Join(n.dir, "meta", "log", log)
		content, err := os.ReadFile(path)
		must(t, err)
		ours := binary.LittleEndian.Uint32(content[12:])
		binary.LittleEndian.PutUint32(content[12:], ours+6)
		binary.LittleEndian.PutUint32(content, crc32.Checksum(content[4:4096], crc32.MakeTable(crc32.Castagnoli)))
		must(t, os.WriteFile(path, content, 0o600))
		message := fmt.Sprintf("format %d, and this release reads up to %d", ours+6, ours)
		expectRefusedUntouched(t, n.dir, sqlerr.FeatureNotSupported, message)
		// A later release may have no use for these.
		for _, name := range []string{"lock", "segments", "meta/ballast", "meta/badger"} {
			must(t, os.RemoveAll(filepath.Join(n.dir, name)))
		}
		expectRefusedUntouched(t, n.dir, sqlerr.FeatureNotSupported, message)
	}
}

func folderWith(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("theirs"), 0o600))
	}
	return dir
}

func TestAFolderOfOtherFilesIsRefusedUntouched(t *testing.T) {
	for _, name := range []string{"PG_VERSION", "photos/1.jpg", "meta/notes.txt", "segments/1.ts"} {
		expectRefusedUntouched(t, folderWith(t, name, "lock"), sqlerr.ObjectNotInState, strings.TrimSuffix(name, "/1.jpg"))
	}
	dir := folderWith(t, "lost+found/1", ".profile")
	startNode(t, dir, DefaultLimits()).stop()
	must(t, os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600))
	startNode(t, dir, DefaultLimits())
}
