package backup

import (
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/storage/blob"
)

// chunkBytes is how much is copied at a time.
const chunkBytes = 1 << 20

// checkedReader reads a file from start to end, and fails in place of giving the last bytes of one that is damaged.
type checkedReader struct {
	file
	path   string
	readAt func(p []byte, offset int64) error
	offset int64
	sum    xxh3.Hasher
}

func (r *checkedReader) leftBytes() int64 { return r.Bytes - r.offset }

func (r *checkedReader) Read(p []byte) (int, error) {
	if r.leftBytes() == 0 {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.leftBytes())]
	if err := r.readAt(p, r.offset); err != nil {
		return 0, err
	}
	if r.sum.Write(p); int64(len(p)) == r.leftBytes() && r.sum.Sum64() != r.Checksum {
		return 0, damaged(r.path, "it fails its checksum")
	}
	r.offset += int64(len(p))
	return len(p), nil
}

// withFile lends out a file of a place, if that is there and has its size.
func withFile(place blob.FS, f file, use func(*checkedReader) error) error {
	path := place.Path(f.Name)
	in, err := place.Open(f.Name)
	if err != nil {
		return blob.OpenFault(err, path)
	}
	defer in.Close()
	switch n, err := in.ReadAt(make([]byte, 2), f.Bytes-1); {
	case n < 2 && err != io.EOF:
		return blob.ReadFault(err, path, f.Bytes-1)
	case n != 1:
		return damaged(path, fmt.Sprintf("it is not %d bytes long", f.Bytes))
	}
	return use(&checkedReader{file: f, path: path, readAt: func(p []byte, offset int64) error {
		if n, err := in.ReadAt(p, offset); n < len(p) {
			return blob.ReadFault(err, path, offset+int64(n))
		}
		return nil
	}})
}

func checkPresent(place blob.FS, f file) error {
	return withFile(place, f, func(*checkedReader) error { return nil })
}
