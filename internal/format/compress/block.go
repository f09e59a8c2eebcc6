package compress

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"
)

// No block of these formats grows by more, so a length that claims more gets no memory.
const (
	snappyMaxRatio = 22
	lz4MaxRatio    = 255
)

var errBadBlock = errors.New("a block is cut short or damaged")

// hadoopReader reads Hadoop's blocks, whose integers are in network order:
//
//	+------------------+------------------+-------+------------------+-------+-----+
//	| plain length(4B) | chunk length(4B) | chunk | chunk length(4B) | chunk | ... |
//	+------------------+------------------+-------+------------------+-------+-----+
//
// Each chunk is compressed alone, and the next block starts once they have given the plain length.
type hadoopReader struct {
	in io.Reader
	// decode reuses dst for a chunk's plain bytes, of which there may be at most limit.
	decode func(dst, chunk []byte, limit int) ([]byte, error)
	chunk  bytes.Buffer
	// unread is the end of plain, and owedBytes is what the block's later chunks must give.
	plain, unread []byte
	owedBytes     int
}

func (h *hadoopReader) Read(p []byte) (n int, err error) {
	for len(h.unread) == 0 {
		if h.owedBytes == 0 {
			h.owedBytes, err = h.readLength()
		} else {
			err = unexpected(h.readChunk())
		}
		if err != nil {
			return 0, err
		}
	}
	n = copy(p, h.unread)
	h.unread = h.unread[n:]
	return n, nil
}

func (h *hadoopReader) readLength() (int, error) {
	var length uint32
	if err := binary.Read(h.in, binary.BigEndian, &length); err != nil {
		return 0, err
	}
	if length > maxHeldBytes {
		return 0, errTooLarge
	}
	return int(length), nil
}

func (h *hadoopReader) readChunk() error {
	length, err := h.readLength()
	if err != nil {
		return err
	}
	h.chunk.Reset()
	if _, err := io.CopyN(&h.chunk, h.in, int64(length)); err != nil {
		return err
	}
	if h.plain, err = h.decode(h.plain[:0], h.chunk.Bytes(), h.owedBytes); err != nil {
		return err
	}
	h.unread, h.owedBytes = h.plain, h.owedBytes-len(h.plain)
	return nil
}

func decodeLZ4(dst, chunk []byte, limit int) ([]byte, error) {
	limit = min(limit, lz4MaxRatio*len(chunk))
	dst = slices.Grow(dst, limit)[:limit]
	n, err := lz4.UncompressBlock(chunk, dst)
	return dst[:max(n, 0)], err
}

func decodeSnappy(dst, chunk []byte, limit int) ([]byte, error) {
	switch length, err := snappy.DecodedLen(chunk); {
	case err != nil || length > snappyMaxRatio*len(chunk):
		return nil, errBadBlock
	case length > maxHeldBytes:
		return nil, errTooLarge
	case length > limit:
		return nil, errBadBlock
	}
	return snappy.DecodeStrict(dst[:cap(dst)], chunk)
}

// readRawSnappy holds the whole block, as any part of it may repeat any earlier one.
func readRawSnappy(in io.Reader) (io.Reader, error) {
	block, err := io.ReadAll(io.LimitReader(in, maxHeldBytes+1))
	if err != nil {
		return nil, err
	}
	if len(block) > maxHeldBytes {
		return nil, errTooLarge
	}
	plain, err := decodeSnappy(nil, block, maxHeldBytes)
	return bytes.NewReader(plain), err
}
