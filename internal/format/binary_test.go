package format

import (
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const (
	binaryStart = signature + "\x00\x00\x00\x00\x00\x00\x00\x00"
	rowOneAB    = "\x00\x02\x00\x00\x00\x04\x00\x00\x00\x01\x00\x00\x00\x02ab"
	rowTwoNull  = "\x00\x02\x00\x00\x00\x04\x00\x00\x00\x02\xff\xff\xff\xff"
	rowTwoEmpty = "\x00\x02\x00\x00\x00\x04\x00\x00\x00\x02\x00\x00\x00\x00"
)

// recodeBinary reads a stream in chunks of one size, and writes its rows again.
func recodeBinary(stream string, chunkBytes int) string {
	columns := []catalog.Column{{Name: "n", Type: types.Of(types.Int), NotNull: true}, {Name: "s", Type: types.Of(types.Text)}}
	o := Options{Kind: Binary, Fields: len(columns)}
	splitter, parser, writer := NewSplitter(o), NewParser("t", columns, o), NewWriter([]string{"n", "s"}, o)
	var out []byte
	add := func(block Block, err error) error {
		if err != nil || len(block.Data) == 0 {
			return err
		}
		parsed, err := parser.Parse(block)
		batch := parsed.Batch
		for row := 0; err == nil && row < batch.Len; row++ {
			out = writer.AppendRow(out, batch, row)
		}
		return err
	}
	var err error
	for chunk := range slices.Chunk([]byte(stream), chunkBytes) {
		if err = add(splitter.Split(chunk)); err != nil {
			break
		}
	}
	if err == nil {
		err = add(splitter.Finish())
	}
	if err != nil {
		return strings.TrimSpace(string(sqlerr.From(err).State) + " " + sqlerr.From(err).Where)
	}
	return string(out)
}

func TestBinaryStreamsCutAnywhere(t *testing.T) {
	const rows = rowOneAB + rowTwoNull + rowTwoEmpty
	for _, c := range []struct{ stream, want string }{
		{binaryStart + rows + binaryTrailer, rows},
		{binaryStart + rows, rows},
		{binaryStart, ""},
		{signature + "\x00\x00\x00\x07\x00\x00\x00\x03xyz" + rows, rows},
		{"", "22P04"},
		{"1\tab\n", "22P04"},
		{signature + "\x00\x01\x00\x00\x00\x00\x00\x00", "22P04"},
		{signature + "\x00\x00\x00\x00\x00\x00\x00\x09x", "22P04"},
		{binaryStart + rowOneAB + rowOneAB[:15], "22P04 COPY, line 2"},
		{binaryStart + rowOneAB + binaryTrailer + rowOneAB, "22P04 COPY, line 2"},
		{binaryStart + rowOneAB + "\x00\x03", "22P04 COPY, line 2"},
		{binaryStart + "\x00\x02\xff\xff\xff\xfe", "22P04 COPY, line 1"},
		{binaryStart + "\x00\x02\x7f\xff\xff\xff", "54000 COPY, line 1"},
		{binaryStart + rowOneAB + "\x00\x02\xff\xff\xff\xff\xff\xff\xff\xff\x00\x09", "23502 COPY t, line 2, column n"},
		{binaryStart + "\x00\x02\x00\x00\x00\x05\x00\x00\x00\x00\x01\xff\xff\xff\xff", "22P03 COPY t, line 1, column n"},
		{binaryStart + rowOneAB[:15] + "\xff", "22021 COPY t, line 1, column s"},
	} {
		for chunkBytes := 1; chunkBytes <= len(c.stream)+1; chunkBytes++ {
			if got := recodeBinary(c.stream, chunkBytes); got != c.want {
				t.Fatalf("%q in chunks of %d: got %q, want %q", c.stream, chunkBytes, got, c.want)
			}
		}
	}
}
