package spill_test

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/sql/exec/spill/spilltest"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

var columns = []types.Type{
	types.Of(types.LargeInt), types.Of(types.Numeric), types.Of(types.Double), types.Of(types.Text), types.Of(types.Text),
}

// randomBatch may be a view that starts inside its buffers, with a selection. Its last column has a dictionary.
func randomBatch(r *rand.Rand, rows int) *vector.Batch {
	b, nulls, wide := vector.NewBatch(columns), r.IntN(2) == 0, r.Int64N(2)
	for range rows {
		row := []types.Value{
			{Int: types.Int128{Low: uint64(r.Int64()), High: wide * r.Int64()}},
			{Int: types.Int128Of(r.Int64()), Scale: uint8(r.IntN(9))},
			types.FloatValue(r.Float64()), types.TextValue(strings.Repeat("x", r.IntN(9))), {},
		}
		if nulls {
			row[r.IntN(4)] = types.Null
		}
		b.AppendValues(row...)
	}
	coded := &vector.Vector{Type: columns[4], Dict: vector.New(columns[4])}
	coded.Dict.AppendText([]byte("yes"))
	coded.Dict.AppendText([]byte("no"))
	for range rows {
		coded.Ints = append(coded.Ints, r.Int64N(2))
	}
	b.Columns[4] = coded
	if b = b.Slice(r.IntN(rows/2+1), rows); r.IntN(2) == 0 {
		b.Sel = []int32{}
		for row := range b.Len {
			if r.IntN(3) > 0 {
				b.Sel = append(b.Sel, int32(row))
			}
		}
	}
	return b
}

func appended(t *testing.T, file *spill.File, b *vector.Batch) spill.Block {
	t.Helper()
	block, err := file.Append(b)
	if err != nil {
		t.Fatal(err)
	}
	return block
}

func TestBlocksReadBackInAnyOrder(t *testing.T) {
	r, disk := rand.New(rand.NewPCG(1, 2)), &spilltest.Disk{}
	store := spill.NewStore(disk)
	files := []*spill.File{store.NewFile(), store.NewFile(), store.NewFile()}
	var blocks []spill.Block
	var written []*vector.Batch
	for range 200 {
		b := randomBatch(r, r.IntN(40))
		blocks, written = append(blocks, appended(t, files[r.IntN(2)], b)), append(written, b.Clone())
	}
	var reader spill.Reader
	got := vector.NewBatch(columns)
	for _, i := range r.Perm(len(blocks)) {
		if err := reader.Read(blocks[i], got); err != nil || got.Len != written[i].Len || blocks[i].Rows != got.Len {
			t.Fatalf("block %d: %d rows for %d, error %v", i, got.Len, written[i].Len, err)
		}
		for c, want := range written[i].Columns {
			for row := range got.Len {
				if value := got.Columns[c].Value(row); value != want.Value(row) {
					t.Fatalf("block %d, column %d, row %d: got %v, want %v", i, c, row, value, want.Value(row))
				}
			}
		}
	}
	files[0].Remove()
	files[0].Remove()
	if disk.Created.Load() != 2 || disk.Open.Load() != 1 {
		t.Errorf("%d files made and %d open, want 2 and 1", disk.Created.Load(), disk.Open.Load())
	}
	if store.Close(); disk.Open.Load() != 0 {
		t.Errorf("%d files outlive the store", disk.Open.Load())
	}
}

// blank is a disk, and its one file, which forgets what is written.
type blank struct{ writeErr error }

func (b blank) Create() (spill.Temporary, error)    { return b, nil }
func (b blank) Write(p []byte) (int, error)         { return len(p), b.writeErr }
func (blank) ReadAt(p []byte, _ int64) (int, error) { clear(p); return len(p), nil }
func (blank) Name() string                          { return "blank" }
func (blank) Remove()                               {}

func TestAppendAllocatesNothing(t *testing.T) {
	r, file := rand.New(rand.NewPCG(1, 3)), spill.NewStore(blank{}).NewFile()
	for range 10 {
		b := randomBatch(r, 500)
		if n := testing.AllocsPerRun(10, func() { appended(t, file, b) }); n != 0 {
			t.Errorf("%v allocations", n)
		}
	}
}

func TestFaultsOfTheDiskAreErrors(t *testing.T) {
	b, full := randomBatch(rand.New(rand.NewPCG(1, 4)), 50), errors.New("full")
	if _, err := spill.NewStore(blank{full}).NewFile().Append(b); err != full {
		t.Errorf("a failed write gave %v", err)
	}
	var reader spill.Reader
	err := reader.Read(appended(t, spill.NewStore(blank{}).NewFile(), b), vector.NewBatch(columns))
	if e, ok := errors.AsType[*sqlerr.Error](err); !ok || e.State != sqlerr.DataCorrupted || !strings.Contains(e.Message, "blank") {
		t.Errorf("a damaged block gave %v", err)
	}
}
