package encoding

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/troupe-db/troupe/internal/catalog"
)

// Codec is a general-purpose compression. The numbers are stored, so they never change.
type Codec byte

const (
	Raw         Codec = 0
	lz4Block    Codec = 1
	zstdFrame   Codec = 2
	snappyBlock Codec = 3
	zlibStream  Codec = 4
)

// CodecOf returns a table's codec. LZ4 is the default.
func CodecOf(c catalog.Compression) Codec {
	switch c {
	case catalog.LZ4, "":
		return lz4Block
	case catalog.Zstd:
		return zstdFrame
	case catalog.Snappy:
		return snappyBlock
	case catalog.Zlib:
		return zlibStream
	case catalog.Uncompressed:
		return Raw
	default:
		panic("encoding: unknown compression " + string(c))
	}
}

// minCompressedBytes is the size below which no codec earns its time.
const minCompressedBytes = 64

// With a concurrency of one and whole buffers, zstd starts no goroutine.
var (
	lz4Compressors = sync.Pool{New: func() any { return new(lz4.Compressor) }}
	zlibWriters    = sync.Pool{New: func() any { return zlib.NewWriter(nil) }}
	zstdEncoders   = sync.Pool{New: func() any {
		return must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<18)))
	}}
	zstdDecoders = sync.Pool{New: func() any {
		return must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)))
	}}
)

// must is for calls that only a mistake in this file can make fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Compress appends src to dst, and returns the codec that it used: Raw unless c saves a tenth.
func (c Codec) Compress(dst, src []byte) ([]byte, Codec) {
	if c != Raw && len(src) >= minCompressedBytes {
		out := c.compress(dst, src)
		if size := len(out) - len(dst); size > 0 && size*10 <= len(src)*9 {
			return out, c
		}
		dst = out[:len(dst)]
	}
	return append(dst, src...), Raw
}

// compress appends nothing if the codec gives up.
func (c Codec) compress(dst, src []byte) []byte {
	switch c {
	case lz4Block:
		compressor := lz4Compressors.Get().(*lz4.Compressor)
		defer lz4Compressors.Put(compressor)
		// An error says only that the result would outgrow src.
		dst = slices.Grow(dst, len(src))
		size, err := compressor.CompressBlock(src, dst[len(dst):len(dst)+len(src)])
		if err != nil {
			return dst
		}
		return dst[:len(dst)+size]
	case zstdFrame:
		encoder := zstdEncoders.Get().(*zstd.Encoder)
		defer zstdEncoders.Put(encoder)
		return encoder.EncodeAll(src, dst)
	case snappyBlock:
		room := snappy.MaxEncodedLen(len(src))
		dst = slices.Grow(dst, room)
		return append(dst, snappy.Encode(dst[len(dst):len(dst)+room], src)...)
	default:
		writer, out := zlibWriters.Get().(*zlib.Writer), bytes.NewBuffer(dst)
		defer zlibWriters.Put(writer)
		writer.Reset(out)
		must(writer.Write(src))
		return must(out, writer.Close()).Bytes()
	}
}

// Padded returns sizeBytes of no meaning, with Padding. They are in buffer if that is large enough.
func Padded(buffer []byte, sizeBytes int) []byte {
	if cap(buffer) >= sizeBytes+Padding {
		return buffer[:sizeBytes]
	}
	// A buffer that is used again grows with room to spare, since the next page may be a little larger.
	return make([]byte, sizeBytes, sizeBytes+Padding+min(cap(buffer), sizeBytes/4))
}

// Decompress returns the sizeBytes that src was made from, as Padded does.
func (c Codec) Decompress(buffer, src []byte, sizeBytes int) ([]byte, error) {
	dst := Padded(buffer, sizeBytes)
	size, err := c.decompress(dst, src)
	if err == nil && size != sizeBytes {
		err = errors.New("the size is wrong")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot decompress: %w", err)
	}
	return dst, nil
}

func (c Codec) decompress(dst, src []byte) (size int, err error) {
	switch c {
	case lz4Block:
		return lz4.UncompressBlock(src, dst)
	case zstdFrame:
		decoder := zstdDecoders.Get().(*zstd.Decoder)
		defer zstdDecoders.Put(decoder)
		out, err := decoder.DecodeAll(src, dst[:0])
		// Copying does nothing unless the decoder moved to a buffer of its own.
		copy(dst, out)
		return len(out), err
	case snappyBlock:
		if size, err = snappy.DecodedLen(src); err == nil && size == len(dst) {
			_, err = snappy.Decode(dst, src)
		}
		return size, err
	case zlibStream:
		reader, err := zlib.NewReader(bytes.NewReader(src))
		if err != nil {
			return 0, err
		}
		return io.ReadFull(reader, dst)
	default:
		return 0, fmt.Errorf("codec %d is unknown", c)
	}
}
