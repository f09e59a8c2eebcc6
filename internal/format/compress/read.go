package compress

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// Past its first freeBytes, a stream may grow to maxRatio times its size. Logs stay far below
	// that ratio, a run of one byte passes it even in gzip, and a shipper's batch is within freeBytes.
	maxRatio  = 500
	freeBytes = 64 << 20
	// maxHeldBytes bounds what a stream can make its reader hold: zstd's window, or a block.
	maxHeldBytes = 64 << 20
	bufferBytes  = 32 << 10

	snappyMagic    = "\xff\x06\x00\x00sNaPpY"
	legacyLZ4Magic = "\x02\x21\x4c\x18"
)

var (
	errTrailing = errors.New("other data follows its end")
	errTooLarge = errors.New("too large")
)

// Reader returns what in holds. It starts no goroutine, and reads nothing before its first Read.
//
// An input of no bytes is empty. One that is cut short, is damaged, has more after its end or passes
// a limit gives a *sqlerr.Error, and an error of in is passed on as it is. Framed snappy and
// Hadoop's formats do not mark their end, so no reader can see a cut between two of their blocks.
func (c Codec) Reader(in io.Reader) (io.ReadCloser, error) {
	if c == None {
		return io.NopCloser(in), nil
	}
	r := &reader{codec: c, source: source{in: in}}
	r.buffered = bufio.NewReaderSize(&r.source, bufferBytes)
	return r, nil
}

// source counts the compressed bytes, and keeps the error that ended them, which a library may reword.
type source struct {
	in        io.Reader
	readBytes int64
	err       error
}

func (s *source) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.in.Read(p)
		s.readBytes += int64(n)
	}
	return n, s.err
}

type reader struct {
	codec    Codec
	source   source
	buffered *bufio.Reader
	decoder  io.Reader
	outBytes int64
	err      error
}

func (r *reader) Read(p []byte) (n int, err error) {
	if r.err != nil {
		return 0, r.err
	}
	if n, err = r.decode(p); err != nil {
		r.err = r.explain(err)
	}
	r.outBytes += int64(n)
	if r.outBytes > max(freeBytes, maxRatio*(r.source.readBytes-int64(r.buffered.Buffered()))) {
		n, r.err = 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "%s data expands past the limit of %d times its size", r.codec, maxRatio).
			WithHint("Load it uncompressed, or in parts of at most %d MiB.", freeBytes>>20)
	}
	return n, r.err
}

func (r *reader) Close() error {
	r.decoder, r.err = nil, io.ErrClosedPipe
	return nil
}

func (r *reader) decode(p []byte) (n int, err error) {
	if r.decoder == nil {
		if _, err := r.buffered.Peek(1); err != nil {
			return 0, err
		}
		if r.decoder, err = r.codec.decoder(r.buffered); err != nil {
			return 0, unexpected(err)
		}
	}
	if n, err = r.decoder.Read(p); err == io.EOF && startsWith(r.buffered, 1) != "" {
		err = errTrailing
	}
	return n, err
}

func (r *reader) explain(err error) error {
	if errors.Is(err, snappy.ErrCorrupt) {
		err = errBadBlock // It says no more than that.
	}
	switch {
	case r.source.err != nil && r.source.err != io.EOF:
		return r.source.err
	case err == io.EOF:
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return sqlerr.New(sqlerr.BadCopyFormat, "%s data is cut short: it ends unexpectedly after %d bytes", r.codec, r.source.readBytes)
	case err == errTooLarge || errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "%s data has a block or a window past the limit of %d MiB", r.codec, maxHeldBytes>>20).
			WithHint("Check that it is compressed with %s, and in smaller blocks.", r.codec)
	case r.outBytes == 0:
		return sqlerr.New(sqlerr.BadCopyFormat, "invalid %s data: %v", r.codec, err).WithHint("Check that it is compressed, and with %s.", r.codec)
	default:
		return sqlerr.New(sqlerr.BadCopyFormat, "invalid %s data: %v", r.codec, err)
	}
}

// decoder returns a reader that takes no byte of in past the end of its stream.
func (c Codec) decoder(in *bufio.Reader) (io.Reader, error) {
	switch c {
	case Gzip:
		return gzip.NewReader(in)
	case Zstd:
		return zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxHeldBytes))
	case LZ4:
		if startsWith(in, len(legacyLZ4Magic)) == legacyLZ4Magic {
			return nil, errors.New("the legacy format, which does not mark its end, is not supported")
		}
		return lz4.NewReader(in), nil
	case Snappy:
		if startsWith(in, len(snappyMagic)) == snappyMagic {
			return snappy.NewReader(in), nil
		}
		return readRawSnappy(in)
	case LZ4Block:
		return &hadoopReader{in: in, decode: decodeLZ4}, nil
	case SnappyBlock:
		return &hadoopReader{in: in, decode: decodeSnappy}, nil
	case Bzip2:
		return bzip2.NewReader(in), nil
	default:
		if isZlibHeader(startsWith(in, 2)) {
			return zlib.NewReader(in)
		}
		return flate.NewReader(in), nil
	}
}

// startsWith returns the next n bytes, or as many as there are. The source keeps any error.
func startsWith(in *bufio.Reader, n int) string {
	next, _ := in.Peek(n)
	return string(next)
}

// isZlibHeader checks the method, the window and the check bits of RFC 1950.
func isZlibHeader(start string) bool {
	return len(start) == 2 && start[0]&0x8f == 8 && (int(start[0])<<8|int(start[1]))%31 == 0
}

func unexpected(err error) error {
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}
