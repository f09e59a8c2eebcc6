package backup

import (
	"io"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
)

// restoreChunkBytes is large, since each read may be a request, and nothing else needs the memory yet.
const restoreChunkBytes = 16 << 20

// Found is a backup whose files are all there.
type Found struct {
	Commit meta.CommitNumber
	Time   time.Time
	// PassedOver, unless nil, is the fault of a newer manifest, such as a backup leaves that is cut short in its last write.
	PassedOver error

	place    blob.FS
	manifest *manifest
}

// Find returns a place's newest backup. It reads little but the manifest.
func Find(place blob.FS) (*Found, error) {
	c, err := survey(place)
	switch {
	case err != nil:
		return nil, err
	case c.backups != nil:
	case c.torn != nil:
		return nil, c.torn
	case c.newest != 0:
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the backup is unfinished or incomplete: file %q is missing", place.Path(nameFor(c.newest, manifestEnding)))
	default:
		return nil, noBackup(place.Path(""))
	}
	m := c.backups[0]
	for _, f := range m.files() {
		if err := checkPresent(place, f); err != nil {
			return nil, err
		}
	}
	return &Found{m.Commit, m.Time, c.torn, place, m}, nil
}

func noBackup(path string) error {
	return sqlerr.New(sqlerr.UndefinedFile, "there is no backup in %q", path)
}

// Restore copies the backup durably into empty storage, and checks every byte. After an error, that storage must not be opened.
func (f *Found) Restore(files blob.FS, kv meta.KV) error {
	err := withFile(f.place, f.manifest.Metadata, func(in *checkedReader) error { return meta.LoadImage(in, in.path, kv) })
	if err != nil {
		return err
	}
	var largestBytes int64
	for _, segment := range f.manifest.Segments {
		largestBytes = max(largestBytes, segment.Bytes)
	}
	buffer := make([]byte, min(largestBytes, restoreChunkBytes))
	for _, segment := range f.manifest.Segments {
		err := withFile(f.place, segment, func(in *checkedReader) error {
			out, err := blob.Create(files, segment.segment().ID.String())
			if err != nil {
				return err
			}
			if _, err := io.CopyBuffer(out, in, buffer); err != nil {
				out.Discard()
				return err
			}
			return out.Sync()
		})
		if err != nil {
			return err
		}
	}
	return nil
}
