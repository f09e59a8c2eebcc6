package segment

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/stats"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

var addGoldens = flag.Bool("add-goldens", false, "write the golden files that are missing")

// sample is what the golden files hold, so it never changes. With 1,100 rows it has every scheme, and every form that is stored.
func sample(count int, compression catalog.Compression) (*catalog.Table, *vector.Batch) {
	b := vector.NewBatch([]types.Type{
		types.Of(types.BigInt), types.Of(types.Text), types.Of(types.Text), types.Of(types.Int), types.Of(types.Int),
		types.Of(types.Numeric), types.Of(types.Real), types.Of(types.Double), types.Of(types.Date),
	})
	for row := range int64(count) {
		note, ratio := types.TextValue(fmt.Sprint("a note on row ", row)), types.FloatValue(0.1)
		if row%7 == 0 || row > 200 {
			note = types.Null
		}
		if row < 300 {
			ratio.Float = float64(row-3) / 7
		}
		b.AppendValues(
			types.IntValue(3*row+row/1024*100_000), types.TextValue([]string{"red", "green", ""}[row%3]), note,
			types.IntValue(row/100), types.IntValue(row%4*1000),
			types.Value{Int: types.Int128{Low: uint64(row % 5), High: row % 2}, Scale: uint8(row % 3)},
			types.FloatValue(float64(row%9)/4), ratio, types.Null,
		)
	}
	table := tableOf(b, 2)
	table.MergeOnWrite, table.Compression = true, compression
	return table, b
}

// readEverything uses every byte of a sample, and fails if an answer is wrong.
func readEverything(reader Reader, table *catalog.Table, rows *vector.Batch) error {
	// The condition brings in the short-key index.
	spec := Spec{Table: table, Columns: upTo[int](len(table.Columns)), Conditions: []filter.Condition{between(0, 1, 1<<40)}}
	for _, from := range []int{1, 0} {
		got, err := drain(reader.Scan(spec, 0, uint32(rows.Len), nil), spec)
		if err != nil {
			return err
		}
		if err := differ(got, rows.Slice(from, rows.Len)); err != nil {
			return err
		}
		spec.Conditions = nil
	}
	for i := range table.Columns {
		if err := reader.Tally(&table.Columns[i], new(stats.ColumnTally)); err != nil {
			return err
		}
	}
	hits, err := probe(reader, keysOf(rows, 2), upTo[int32](rows.Len))
	if err == nil && (len(hits) != rows.Len || slices.ContainsFunc(hits, func(h hit) bool { return uint32(h.key) != h.row })) {
		return fmt.Errorf("found %v", hits)
	}
	return err
}

func golden(t *testing.T, name string, fresh []byte) []byte {
	path := filepath.Join("testdata", name)
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) && *addGoldens {
		data, err = fresh, os.WriteFile(path, fresh, 0o644)
	}
	must(t, err)
	return data
}

// Golden files stand for data in the field: each must open for good. A codec's
// library may change its output, so only uncompressed bytes are compared.
func TestGoldenFiles(t *testing.T) {
	for _, compression := range compressions {
		table, rows := sample(1100, compression)
		fresh, _ := encode(t, table, rows, 100)
		stored := golden(t, fmt.Sprintf("v1-%s.seg", compression), fresh)
		must(t, readEverything(newFolder(t).put(stored, plenty), table, rows))
		if compression == catalog.Uncompressed && !bytes.Equal(fresh, stored) {
			t.Error("the writer's bytes have changed")
		}
	}
	table, rows := sample(20, "")
	fresh := EncodeInline(table, rows)
	stored := golden(t, "v1.inline", fresh)
	got, err := DecodeInline(table, stored)
	must(t, err)
	if must(t, differ(got, rows)); !bytes.Equal(fresh, stored) {
		t.Error("the inline bytes have changed")
	}
}

func TestEveryByteIsChecked(t *testing.T) {
	table, rows := sample(40, catalog.LZ4)
	table.PageBytes = 100
	data, _ := encode(t, table, rows, rows.Len)
	folder := newFolder(t)
	must(t, readEverything(folder.put(data, plenty), table, rows))
	path := folder.files.Path(folder.last)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	defer file.Close()
	expectDamage := func(what string, at, sizeBytes int) {
		err := readEverything(folder.reopen(sizeBytes, plenty), table, rows)
		if !sqlerr.Is(err, sqlerr.DataCorrupted) || !strings.Contains(err.Error(), path) {
			t.Fatalf("%s at %d of %d: %v", what, at, len(data), err)
		}
	}
	for at, b := range data {
		_, err := file.WriteAt([]byte{b ^ 1<<(at%8)}, int64(at))
		must(t, err)
		expectDamage("flipped", at, len(data))
		_, err = file.WriteAt([]byte{b}, int64(at))
		must(t, err)
	}
	for size := len(data) - 1; size >= 0; size-- {
		must(t, file.Truncate(int64(size)))
		expectDamage("cut", size, len(data))
		expectDamage("cut, and listed so", size, size)
	}

	inline := EncodeInline(table, rows)
	for at := range inline {
		flipped := bytes.Clone(inline)
		flipped[at] ^= 1 << (at % 8)
		for _, damaged := range [][]byte{flipped, inline[:at]} {
			if _, err := DecodeInline(table, damaged); !sqlerr.Is(err, sqlerr.DataCorrupted) {
				t.Fatalf("inline damage at %d: %v", at, err)
			}
		}
	}
}

func TestNewerVersionsAreRefusedByName(t *testing.T) {
	table, rows := sample(5, "")
	data, _ := encode(t, table, rows, rows.Len)
	trailer := len(data) - trailerBytes
	start := trailer - int(binary.LittleEndian.Uint32(data[trailer:]))
	data = append(appendChecksum(binary.LittleEndian.AppendUint32(data[:trailer+4], 2), start, 0), magic...)
	_, inlineErr := DecodeInline(table, appendChecksum([]byte{2}, 0, 0))
	for _, err := range []error{readEverything(newFolder(t).put(data, plenty), table, rows), inlineErr} {
		if !sqlerr.Is(err, sqlerr.FeatureNotSupported) || !strings.Contains(err.Error(), "version 2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestInlineRoundTrips(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		rows := randomRows(r, r.IntN([]int{3, 50, 2500}[seed%3]), 1+r.IntN(5), 0, false)
		table := tableOf(rows, 0)
		data := EncodeInline(table, rows)
		got, err := DecodeInline(table, data)
		must(t, err)
		clear(data)
		if err := differ(got, rows); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, sqlerr.New(sqlerr.DiskFull, "no room") }

func TestWriteFaultsReachTheCaller(t *testing.T) {
	table, rows := sample(5, "")
	w := NewWriter(fullDisk{}, table)
	must(t, w.Append(rows))
	if _, err := w.Finish(); !sqlerr.Is(err, sqlerr.DiskFull) {
		t.Errorf("got %v", err)
	}
}
