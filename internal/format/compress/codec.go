// Package compress undoes the compression of a load's input, and compresses files that are written.
package compress

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Codec is a format of compressed data.
type Codec uint8

const (
	None Codec = iota
	Gzip
	Zstd
	// LZ4 is the frame format, which the lz4 program writes.
	LZ4
	// Snappy is the framed format, or one raw block as Vector sends it.
	Snappy
	// LZ4Block and SnappyBlock are Hadoop's.
	LZ4Block
	SnappyBlock
	Bzip2
	// Deflate is zlib's format, as HTTP defines it, or the raw stream that some clients send under that name.
	Deflate
)

var codecs = [...]struct{ names, extensions []string }{
	None:        {names: []string{"none", "", "plain", "identity", "uncompressed"}},
	Gzip:        {[]string{"gzip", "gz", "x-gzip"}, []string{".gz", ".gzip"}},
	Zstd:        {[]string{"zstd", "zst"}, []string{".zst", ".zstd"}},
	LZ4:         {[]string{"lz4", "lz4frame"}, []string{".lz4"}},
	Snappy:      {[]string{"snappy", "x-snappy-framed"}, []string{".sz"}},
	LZ4Block:    {names: []string{"lz4_block"}},
	SnappyBlock: {[]string{"snappy_block"}, []string{".snappy"}},
	Bzip2:       {[]string{"bz2", "bzip2"}, []string{".bz2"}},
	Deflate:     {[]string{"deflate", "zlib"}, []string{".deflate", ".zz"}},
}

func (c Codec) String() string { return codecs[c].names[0] }

// Named returns the codec that Doris's compress_type or HTTP's Content-Encoding names.
func Named(name string) (Codec, error) {
	folded := strings.ToLower(strings.TrimSpace(name))
	for c, codec := range codecs {
		if slices.Contains(codec.names, folded) {
			return Codec(c), nil
		}
	}
	return None, sqlerr.Unsupported("the compression %q", name).
		WithHint("Use gzip, zstd, lz4, lz4_block, snappy, snappy_block, bz2 or deflate.")
}

// OfPath returns the codec that a file's extension names, and the path without that extension.
func OfPath(path string) (c Codec, rest string) {
	extension := filepath.Ext(path)
	for c, codec := range codecs {
		if slices.Contains(codec.extensions, strings.ToLower(extension)) {
			return Codec(c), strings.TrimSuffix(path, extension)
		}
	}
	return None, path
}

// Writer compresses into out. Its Close ends the stream, and leaves out open.
func (c Codec) Writer(out io.Writer) (io.WriteCloser, error) {
	switch c {
	case None:
		return plainWriter{out}, nil
	case Gzip:
		return gzip.NewWriter(out), nil
	case Zstd:
		return zstd.NewWriter(out, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	default:
		return nil, sqlerr.Unsupported("writing with the compression %s", c).WithHint("Use gzip or zstd.")
	}
}

type plainWriter struct{ io.Writer }

func (plainWriter) Close() error { return nil }
