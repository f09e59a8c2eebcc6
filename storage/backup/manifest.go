package backup

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
)

// manifest is stored as JSON, and then a line with the checksum of that. Those two and Format mean the same in every format.
type manifest struct {
	Format   uint64
	Database uint64 `json:",string"`
	Commit   meta.CommitNumber
	Time     time.Time
	Metadata file
	Segments []file

	name string
}

// file is one that a backup needs. Its checksum is the XXH3-64 of all its bytes.
type file struct {
	Name     string
	Bytes    int64
	Checksum uint64 `json:",string"`
}

func (m *manifest) files() []file { return append([]file{m.Metadata}, m.Segments...) }

// segment returns what the metadata says of a segment's file.
func (f file) segment() meta.File {
	n, _ := parseName(f.Name)
	return meta.File{ID: n.id, Bytes: f.Bytes, Checksum: f.Checksum}
}

const (
	sealBytes = 17
	// manifestReadBytes holds about 500 files, since each read may be a request.
	manifestReadBytes = 64 << 10
)

func sealOf(text []byte) []byte { return fmt.Appendf(nil, "%016x\n", xxh3.Hash(text)) }

func (m *manifest) encode() ([]byte, error) {
	text, err := json.MarshalIndent(m, "", "\t")
	text = append(text, '\n')
	return append(text, sealOf(text)...), err
}

// readManifest gives XX001 for one that is not whole.
func readManifest(place blob.FS, name string) (*manifest, error) {
	path := place.Path(name)
	in, err := place.Open(name)
	if err != nil {
		return nil, blob.OpenFault(err, path)
	}
	defer in.Close()
	stored, err := io.ReadAll(bufio.NewReaderSize(io.NewSectionReader(in, 0, math.MaxInt64), manifestReadBytes))
	if err != nil {
		return nil, blob.ReadFault(err, path, int64(len(stored)))
	}
	text := stored[:max(len(stored)-sealBytes, 0)]
	if !bytes.Equal(stored[len(text):], sealOf(text)) {
		return nil, damaged(path, "it fails its checksum")
	}
	// Format is decoded even if other fields do not fit.
	m := &manifest{name: name}
	if err = json.Unmarshal(text, m); m.Format > meta.Format {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "the backup %q has format %d, and this release reads up to %d", path, m.Format, meta.Format).
			WithHint("Run the release that wrote it, or a later one.")
	} else if err != nil {
		return nil, damaged(path, err.Error())
	}
	for _, f := range m.files() {
		if _, isOwn := parseName(f.Name); !isOwn || f.Bytes <= 0 {
			return nil, damaged(path, fmt.Sprintf("it lists %q, which is no file of a backup", f.Name))
		}
	}
	return m, nil
}

func damaged(path, reason string) error {
	return sqlerr.New(sqlerr.DataCorrupted, "file %q is damaged: %s", path, reason)
}
