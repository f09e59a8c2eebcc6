// Package server_test runs the real binary: its flags and signals, and what it
// keeps through crashes, damage and want of memory or disk.
package server_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.RunWithServer(m) }

func segmentFiles(t *testing.T, dataDir string) []string {
	t.Helper()
	var paths []string
	harness.Check(t, filepath.WalkDir(dataDir, func(path string, _ fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) { // The server has just removed it.
			return nil
		}
		if filepath.Ext(path) == ".seg" {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// noiseRowBytes is the length of each line that copyNoise sends.
const noiseRowBytes = 9 + 1 + 96 + 1

// copyNoise loads the keys from 0 up to rows, each with a text that no other has and that compresses badly.
func copyNoise(t *testing.T, conn *pgconn.PgConn, table string, rows int) error {
	_, err := conn.CopyFrom(t.Context(), &noise{rows: rows}, "COPY "+table+" FROM STDIN")
	return err
}

type noise struct{ next, rows int }

func (n *noise) Read(p []byte) (int, error) {
	if n.next == n.rows {
		return 0, io.EOF
	}
	lines := p[:0]
	for ; n.next < n.rows && len(lines)+noiseRowBytes <= len(p); n.next++ {
		lines = append(appendNoise(fmt.Appendf(lines, "%09d\t", n.next), n.next), '\n')
	}
	return len(lines), nil
}

func appendNoise(text []byte, seed int) []byte {
	state := uint64(seed)
	for range 96 {
		state = state*6364136223846793005 + 1442695040888963407
		text = append(text, 'a'+byte(state>>60))
	}
	return text
}
