package pins

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/storage/s3"
	"github.com/troupe-db/troupe/storage/s3/s3test"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// cloud stands for S3, with a bucket for the resource of build.sql and one for a cluster's store.
type cloud map[string]*s3test.Bucket

const clusterStore = "s3://store"

func newCloud() cloud { return cloud{"cold": s3test.NewBucket(), "store": s3test.NewBucket()} }

func (c cloud) dial(l s3.Location) (s3.Objects, error) { return c[l.Bucket], nil }

// save writes a zip with a folder for each bucket.
func (c cloud) save(t *testing.T, path string) {
	dir := t.TempDir()
	for bucket, objects := range c {
		for _, name := range objects.Names() {
			file := filepath.Join(dir, bucket, name)
			harness.Check(t, os.MkdirAll(filepath.Dir(file), 0o755))
			harness.Check(t, os.WriteFile(file, objects.Bytes(name), 0o644))
		}
	}
	pack(t, dir, path)
}

func loadCloud(t *testing.T, path string) cloud {
	c, dir := newCloud(), unpack(t, path)
	harness.Check(t, fs.WalkDir(os.DirFS(dir), ".", func(file string, entry fs.DirEntry, err error) error {
		if bucket, name, _ := strings.Cut(file, "/"); err == nil && !entry.IsDir() {
			c[bucket].Set(name, []byte(read(t, filepath.Join(dir, file))))
		}
		return err
	}))
	return c
}
