package supervision

import (
	"bytes"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/backup"
)

func restore(place, dir string) error {
	return Restore("file://"+place, Config{DataDir: dir, Logger: slog.New(slog.DiscardHandler)})
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) (undo func()) {
	original, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, change(bytes.Clone(original)), 0o600))
	return func() { must(t, os.WriteFile(path, original, 0o600)) }
}

func flipBit(t *testing.T, path string) (undo func()) {
	return rewrite(t, path, func(data []byte) []byte {
		data[len(data)/2] ^= 1
		return data
	})
}

// fingerprint changes with any write beneath a folder.
func fingerprint(t *testing.T, dir string) (lines string) {
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			lines += fmt.Sprintln(path, info.Size(), info.ModTime())
		}
		return err
	}))
	return lines
}

func expectUntouched(t *testing.T, dir, before string) {
	t.Helper()
	if after := fingerprint(t, dir); after != before {
		t.Fatalf("the folder was\n%sand is\n%s", before, after)
	}
}

func TestADamagedOrPartialBackupIsRefusedByName(t *testing.T) {
	_, _, place := startBackedUp(t)
	dir, paths := t.TempDir(), glob(t, place, "troupe-*")
	if len(paths) != 4 {
		t.Fatalf("the backup has %v", paths)
	}
	for _, path := range paths {
		for _, damage := range []func() (undo func()){
			func() func() { return flipBit(t, path) },
			func() func() { return rewrite(t, path, func(data []byte) []byte { return data[:len(data)-1] }) },
			func() func() { return rewrite(t, path, func(data []byte) []byte { return append(data, 0) }) },
			func() func() { return rewrite(t, path, func(data []byte) []byte { return make([]byte, len(data)) }) },
			func() func() { return rewrite(t, path, func([]byte) []byte { return nil }) },
			func() func() {
				must(t, os.Rename(path, path+".away"))
				return func() { must(t, os.Rename(path+".away", path)) }
			},
		} {
			undo := damage()
			expectError(t, restore(place, dir), sqlerr.DataCorrupted, path)
			undo()
		}
	}
	// The two are sound, and alike but for their values.
	other, err := os.ReadFile(paths[1])
	must(t, err)
	undo := rewrite(t, paths[0], func([]byte) []byte { return other })
	expectError(t, restore(place, dir), sqlerr.DataCorrupted, paths[0]+`" is damaged: it fails its checksum`)
	undo()

	_, err = Start(Config{DataDir: dir, MemoryBytes: 256 << 20, Limits: DefaultLimits()})
	expectError(t, err, sqlerr.ObjectNotInState, "did not finish")
	before := fingerprint(t, place)
	must(t, restore(place, dir))
	expectUntouched(t, place, before)
	startNode(t, dir, fileLimits()).client().expect("SELECT * FROM t ORDER BY k", "1 10|2 20")
}

func TestARestoreNeedsABackupThatItCanReadAndAnEmptyFolder(t *testing.T) {
	n, _, place := startBackedUp(t)
	n.stop()
	papers := t.TempDir()
	must(t, os.WriteFile(filepath.Join(papers, "notes.txt"), nil, 0o600))
	for _, dir := range []string{n.dir, papers, place} {
		before := fingerprint(t, dir)
		expectError(t, restore(place, dir), sqlerr.ObjectNotInState, "it is not empty")
		expectUntouched(t, dir, before)
	}

	parent := t.TempDir()
	dir, before := filepath.Join(parent, "data"), fingerprint(t, parent)
	for _, nothing := range []string{papers, n.dir, filepath.Join(parent, "absent"), filepath.Join(papers, "notes.txt")} {
		expectError(t, restore(nothing, dir), sqlerr.UndefinedFile, "there is no backup")
	}
	expectState(t, Restore(place, Config{DataDir: t.TempDir()}), sqlerr.InvalidParameterValue)
	manifest := glob(t, place, "*.manifest")[0]
	reseal := func(old, new string) (undo func()) {
		return rewrite(t, manifest, func(data []byte) []byte {
			text := strings.Replace(string(data[:len(data)-17]), old, new, 1)
			return fmt.Appendf(nil, "%s%016x\n", text, xxh3.HashString(text))
		})
	}
	undo := reseal(`"Name": "`, `"Name": "../`)
	expectError(t, restore(place, dir), sqlerr.DataCorrupted, "no file of a backup")
	undo()
	undo = reseal(`"Format": 1`, `"Segments": 0, "Format": 2`)
	expectError(t, restore(place, dir), sqlerr.FeatureNotSupported, "has format 2")
	_, err := startNode(t, n.dir, fileLimits()).client().try(backupTo(place))
	expectError(t, err, sqlerr.FeatureNotSupported, "has format 2")
	undo()
	expectUntouched(t, parent, before)

	// A new disk, a copy without the lock, and a later backup that was cut short in its manifest.
	must(t, os.MkdirAll(filepath.Join(dir, "lost+found"), 0o700))
	must(t, os.Remove(filepath.Join(place, "troupe.lock")))
	must(t, os.WriteFile(filepath.Join(place, "troupe-00000002.manifest"), []byte("{"), 0o600))
	before = fingerprint(t, place)
	must(t, restore(place, dir))
	expectUntouched(t, place, before)
	startNode(t, dir, fileLimits()).client().expect("SELECT * FROM t ORDER BY k", "1 10|2 20")
}

func TestARestoreWaitsForABackupAndKeepsTheNextOut(t *testing.T) {
	_, _, place := startBackedUp(t)
	writing, err := backup.OpenFolder(place)
	must(t, err)
	waited := false
	reading, err := backup.ReadFolder(place, func() { waited = writing.Close() == nil })
	must(t, err)
	defer reading.Close()
	if _, err := backup.OpenFolder(place); !waited || err != backup.ErrBusy {
		t.Fatalf("waited: %t; the next backup got %v", waited, err)
	}
	expectRestored(t, place, "1 10|2 20")
}
