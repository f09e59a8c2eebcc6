package parquet

import (
	"bytes"
	"encoding/binary"
	"io"
)

// OpenEnd is Open for the last bytes of a file. Rows can be read only if those are all of it.
func OpenEnd(end []byte, size int64) (*File, error) {
	missing := size - int64(len(end))
	if missing == 0 {
		return Open(bytes.NewReader(end), size)
	}
	if room := int64(len(end) - trailerBytes); room >= 0 && bytes.HasSuffix(end, []byte(magic)) {
		if length := int64(binary.LittleEndian.Uint32(end[room:])); length > room {
			return nil, tooLarge("footer", length, int64(len(end)))
		}
	}
	return Open(fileEnd{bytes.NewReader(end), missing}, size)
}

// fileEnd takes the file to start as it should.
type fileEnd struct {
	end     io.ReaderAt
	missing int64
}

func (f fileEnd) ReadAt(dst []byte, offset int64) (int, error) {
	if offset == 0 && len(dst) == len(magic) {
		return copy(dst, magic), nil
	}
	return f.end.ReadAt(dst, offset-f.missing)
}
