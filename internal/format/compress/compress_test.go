package compress

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/pierrec/lz4/v4"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

const sample = "id,name\n1,a\n2,b\n"

// Go has no bzip2 writer. These are sample, and 100 million zero bytes, as the bzip2 program writes them.
var (
	bzipSample, _ = hex.DecodeString("425a6839314159265359a0307b7e000006d900001000043000362320003100d34d0403102041459746f5edf8bb9229c284850183dbf0")
	bzipBomb, _   = hex.DecodeString("425a68393141592653590e09e2df015f8e4000c0000008200030804d4642a025a90a80973141592653590e09e2df015f8e4000c00000" +
		"08200030804d4642a025a90a8097314159265359c4600a55003ed14002c00000400008200030cc09aa69a548836a2a441e2ee48a70a121c0a8892e")
)

func packed(plain []byte, open func(io.Writer) io.WriteCloser) []byte {
	var out bytes.Buffer
	w := open(&out)
	if _, err := w.Write(plain); errors.Join(err, w.Close()) != nil {
		panic("cannot compress")
	}
	return out.Bytes()
}

func written(c Codec, plain []byte) []byte {
	return packed(plain, func(out io.Writer) io.WriteCloser { w, _ := c.Writer(out); return w })
}

// hadoopBlock has two chunks.
func hadoopBlock(plain []byte, encode func([]byte) []byte) []byte {
	out := binary.BigEndian.AppendUint32(nil, uint32(len(plain)))
	for part := range slices.Chunk(plain, len(plain)/2+1) {
		chunk := encode(part)
		out = append(binary.BigEndian.AppendUint32(out, uint32(len(chunk))), chunk...)
	}
	return out
}

func rawSnappy(plain []byte) []byte { return snappy.Encode(nil, plain) }

func rawLZ4(plain []byte) []byte {
	out := make([]byte, lz4.CompressBlockBound(len(plain)))
	n, _ := lz4.CompressBlock(plain, out, nil)
	return out[:n]
}

type stream struct {
	name  string
	codec Codec
	data  []byte
	// repeats says that streams may follow each other.
	repeats bool
}

func streamsOf(plain []byte) []stream {
	return []stream{
		{"gzip", Gzip, written(Gzip, plain), true},
		{"zstd", Zstd, written(Zstd, plain), true},
		{"lz4", LZ4, packed(plain, func(out io.Writer) io.WriteCloser { return lz4.NewWriter(out) }), true},
		{"framed snappy", Snappy, packed(plain, func(out io.Writer) io.WriteCloser { return snappy.NewBufferedWriter(out) }), true},
		{"raw snappy", Snappy, rawSnappy(plain), false},
		{"lz4_block", LZ4Block, hadoopBlock(plain, rawLZ4), true},
		{"snappy_block", SnappyBlock, hadoopBlock(plain, rawSnappy), true},
		{"zlib", Deflate, packed(plain, func(out io.Writer) io.WriteCloser { return zlib.NewWriter(out) }), false},
		{"raw deflate", Deflate, packed(plain, func(out io.Writer) io.WriteCloser { w, _ := flate.NewWriter(out, 6); return w }), false},
	}
}

func sampleStreams() []stream {
	return append(streamsOf([]byte(sample)), stream{"bz2", Bzip2, bzipSample, true})
}

func read(c Codec, in io.Reader) (string, error) {
	r, _ := c.Reader(in)
	defer r.Close()
	plain, err := io.ReadAll(r)
	return string(plain), err
}

func TestWholeStreams(t *testing.T) {
	var log []byte
	for i := range 30_000 {
		log = fmt.Appendf(log, "%d,GET /healthz,200\n", i*i)
	}
	for plain, streams := range map[string][]stream{sample: sampleStreams(), string(log): streamsOf(log)} {
		for _, s := range streams {
			times := 1
			if s.repeats {
				times = 3
			}
			if got, err := read(s.codec, iotest.HalfReader(bytes.NewReader(bytes.Repeat(s.data, times)))); err != nil || got != strings.Repeat(plain, times) {
				t.Errorf("%s: got %d bytes, %v", s.name, len(got), err)
			}
			if got, err := read(s.codec, strings.NewReader("")); err != nil || got != "" {
				t.Errorf("%s of no bytes: got %q, %v", s.name, got, err)
			}
		}
	}
}

func TestEveryCutIsAnError(t *testing.T) {
	failure := errors.New("connection lost")
	for _, s := range sampleStreams() {
		data := s.data
		if s.repeats {
			data = bytes.Repeat(data, 2)
		}
		for end := range len(data) + 1 {
			if _, err := read(s.codec, io.MultiReader(bytes.NewReader(data[:end]), iotest.ErrReader(failure))); err != failure {
				t.Errorf("%s failing after %d bytes: got %v", s.name, end, err)
			}
			whole := end%len(s.data) == 0 || bytes.HasSuffix(data[:end], []byte(snappyMagic))
			if _, err := read(s.codec, bytes.NewReader(data[:end])); !whole && (err == nil || !strings.Contains(err.Error(), "cut short")) {
				t.Errorf("%s cut after %d of %d bytes: got %v", s.name, end, len(data), err)
			}
		}
	}
}

func TestOtherDataIsAnError(t *testing.T) {
	for _, s := range sampleStreams() {
		for _, data := range []string{sample, string(s.data) + "\n", string(s.data) + "\x00\x00\x00", string(s.data) + sample} {
			if _, err := read(s.codec, strings.NewReader(data)); err == nil || sqlerr.Is(err, sqlerr.InternalError) {
				t.Errorf("%s of %q: got %v", s.name, data, err)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	f := func(c Codec, data []byte, want string) {
		t.Helper()
		r, _ := c.Reader(bytes.NewReader(data))
		if n, err := io.Copy(io.Discard, r); !strings.Contains(fmt.Sprint(err), want) || err != nil && n > freeBytes {
			t.Errorf("%s: got %d bytes, %v; want %s", c, n, err, want)
		}
	}
	newlines := bytes.Repeat([]byte{'\n'}, 4<<20)
	f(Gzip, bytes.Repeat(written(Gzip, newlines), 1000), "past the limit of 500 times")
	f(Zstd, bytes.Repeat(written(Zstd, newlines), 1000), "past the limit of 500 times")
	f(Bzip2, bzipBomb, "past the limit of 500 times")
	var log []byte
	for i := range 50_000 {
		log = fmt.Appendf(log, "2026-01-02 03:04:%02d.%03d INFO the health check of the upstream server passed\n", i/1000, i%1000)
	}
	f(Zstd, bytes.Repeat(written(Zstd, log), freeBytes/len(log)+2), "<nil>")

	f(Zstd, []byte("\x28\xb5\x2f\xfd\x00\x88\x01\x00\x00"), "window past the limit of 64 MiB")
	f(LZ4Block, []byte("\x7f\x00\x00\x00"), "block or a window past the limit")
	f(Snappy, binary.AppendUvarint(nil, 1<<31), "cut short or damaged")
	f(LZ4, []byte(legacyLZ4Magic), "legacy format")
}

func TestNoGoroutineIsStarted(t *testing.T) {
	streams := streamsOf(bytes.Repeat([]byte(sample), 20_000))
	before := runtime.NumGoroutine()
	for _, s := range streams {
		r, _ := s.codec.Reader(bytes.NewReader(s.data))
		if _, err := r.Read(make([]byte, 1)); err != nil || runtime.NumGoroutine() > before {
			t.Errorf("%s: %d goroutines after %d, %v", s.name, runtime.NumGoroutine(), before, err)
		}
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]Codec{"": None, "identity": None, "GZ": Gzip, "gzip": Gzip, "lz4_block": LZ4Block, "snappy": Snappy} {
		if got, err := Named(name); got != want || err != nil {
			t.Errorf("%q: got %s, %v", name, got, err)
		}
	}
	if _, err := Named("lzo"); fmt.Sprint(err) != `the compression "lzo" is not supported` {
		t.Errorf("got %v", err)
	}
	if c, rest := OfPath("a.b/trips.csv.GZ"); c != Gzip || rest != "a.b/trips.csv" {
		t.Errorf("got %s, %s", c, rest)
	}
	if _, err := Bzip2.Writer(io.Discard); !sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		t.Errorf("got %v", err)
	}
}
