//go:build unix

package server_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

type folderSize struct{ wholeBytes, segmentBytes int64 }

// measureFolder counts as du does: a file's holes take no space.
func measureFolder(t *testing.T, dir string) (size folderSize) {
	harness.Check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		var stat syscall.Stat_t
		if err == nil {
			err = syscall.Stat(path, &stat)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if size.wholeBytes += stat.Blocks * 512; filepath.Ext(path) == ".seg" {
			size.segmentBytes += stat.Blocks * 512
		}
		return err
	}))
	return size
}
