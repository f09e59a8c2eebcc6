package pg

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func TestClaimedLengthAllocatesNothing(t *testing.T) {
	const arrived = 100 << 10
	r := reader{source: strings.NewReader("Q\x03\xff\xff\xff" + strings.Repeat(" ", arrived))}
	if _, err := r.next(); err != nil {
		t.Fatal(err)
	}
	if _, err := r.take(r.remaining); err == nil || len(r.buffer) > 2*arrived {
		t.Errorf("got %v, with a buffer of %d bytes", err, len(r.buffer))
	}
}

type countingReader struct {
	io.Reader
	reads int
}

func (r *countingReader) Read(p []byte) (int, error) {
	r.reads++
	return r.Reader.Read(p)
}

func TestSmallCopyMessagesShareReadsAndAllocateNothing(t *testing.T) {
	const messages = 100_000
	source := &countingReader{Reader: bytes.NewReader(bytes.Repeat([]byte("d\x00\x00\x00\x081\ta\n"), messages))}
	r := reader{source: source, copying: true}
	allocations := testing.AllocsPerRun(1, func() {
		for range messages / 2 {
			if kind, err := r.next(); kind != msgCopyData {
				t.Fatal(kind, err)
			}
		}
	})
	if allocations > 0 || source.reads > 4 {
		t.Errorf("%v allocations and %d reads", allocations, source.reads)
	}
}

func TestRowsAreEncodedWithoutAllocating(t *testing.T) {
	var columns []types.Type
	var row []types.Value
	for kind := types.Bool; kind <= types.Timestamp; kind++ {
		columns = append(columns, types.Of(kind))
		row = append(row, types.Value{Int: types.Int128Of(1), Float: 0.1, Text: "text", Scale: 3})
	}
	batch := vector.NewBatch(columns)
	batch.AppendValues(row...)
	buffer := make([]byte, 0, 1024)
	for _, formats := range []formatCodes{{textFormat}, {binaryFormat}} {
		if n := testing.AllocsPerRun(10, func() { appendRow(buffer, batch, 0, formats, types.Clock{}) }); n > 0 {
			t.Errorf("format %v: %v allocations for a row", formats, n)
		}
	}
}
