package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	spec "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

var errWrongSize = errors.New("its size is not the one declared")

// decompress fills dst, which has the size that the page declares. No codec may write more.
func decompress(codec spec.CompressionCodec, dst, src []byte) error {
	undo, known := decompressors[codec]
	if !known {
		return sqlerr.Unsupported("the Parquet compression %s", codec)
	}
	if len(dst) == 0 {
		return nil
	}
	if err := undo(dst, src); err != nil {
		return damaged("a page cannot be decompressed as %s: %v", codec, err)
	}
	return nil
}

var decompressors = map[spec.CompressionCodec]func(dst, src []byte) error{
	spec.Uncompressed: func(dst, src []byte) error {
		copy(dst, src)
		return filled(dst, len(src), nil)
	},
	spec.Snappy: func(dst, src []byte) error {
		n, err := snappy.DecodedLen(src)
		if err = filled(dst, n, err); err == nil {
			_, err = snappy.Decode(dst, src)
		}
		return err
	},
	spec.Gzip: func(dst, src []byte) error {
		in, err := gzip.NewReader(bytes.NewReader(src))
		if err != nil {
			return err
		}
		return readExactly(dst, in)
	},
	spec.Brotli: func(dst, src []byte) error { return readExactly(dst, brotli.NewReader(bytes.NewReader(src))) },
	spec.Zstd:   undoZstd,
	spec.Lz4Raw: undoLZ4,
	// Writers disagreed on whether this one has Hadoop's frames.
	spec.Lz4: func(dst, src []byte) error {
		if undoHadoopLZ4(dst, src) {
			return nil
		}
		return undoLZ4(dst, src)
	},
}

func filled(dst []byte, n int, err error) error {
	if err == nil && n != len(dst) {
		return errWrongSize
	}
	return err
}

// readExactly reads on to the end of in, where its checksum is.
func readExactly(dst []byte, in io.Reader) error {
	if _, err := io.ReadFull(in, dst); err != nil {
		return err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(in, 1))
	return filled(dst, len(dst)+int(more), err)
}

// A decoder of concurrency 1 starts no goroutine.
var zstdDecoders = sync.Pool{New: func() any {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		panic(err)
	}
	return decoder
}}

func undoZstd(dst, src []byte) error {
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	defer zstdDecoders.Put(decoder)
	out, err := decoder.DecodeAll(src, dst[:0])
	return filled(dst, len(out), err)
}

func undoLZ4(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst)
	return filled(dst, n, err)
}

// undoHadoopLZ4 reads blocks that each start with their two sizes, and reports whether src is such.
func undoHadoopLZ4(dst, src []byte) bool {
	for len(src) >= 8 {
		plain, packed := int(binary.BigEndian.Uint32(src)), int(binary.BigEndian.Uint32(src[4:]))
		if src = src[8:]; plain > len(dst) || packed > len(src) || undoLZ4(dst[:plain], src[:packed]) != nil {
			return false
		}
		dst, src = dst[plain:], src[packed:]
	}
	return len(dst) == 0 && len(src) == 0
}
