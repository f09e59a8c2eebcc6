package order

import (
	"bytes"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

const (
	// markBytes is how much of a key a page remembers. Bounds of ranges are no longer, so they compare with it as with the whole.
	markBytes = 64
	// entryBytes is about what a page costs wherever its rows are.
	entryBytes = 320
	// fixedBytes is about what a value takes beside its text, and fixedKeyBytes what its part of a key does.
	fixedBytes    = 8
	fixedKeyBytes = 13
)

// run is rows in order.
type run struct {
	pages []*Page
	// file has those of the pages that are on disk.
	file *spill.File
}

// Page is from 1 to vector.BatchRows sorted rows, in memory or on disk. Any thread may load it.
type Page struct {
	Rows int
	// TextBytes is at least the size of any one row's text.
	TextBytes int

	// batch is nil if the rows are in block. A batch that is still to be merged has keys.
	batch *vector.Batch
	keys  keys.Block
	block spill.Block
	// loadBytes is about what the rows and their keys take when read from disk.
	loadBytes int64
	meter     meter

	// first is the start of the first row's key, and sample that of a row from anywhere in the page.
	first, sample []byte
	// readers counts the merges that have yet to pass the page.
	readers atomic.Int32
}

// Load returns the page's rows, which are read-only. It reads them into scratch if they are on disk.
func (p *Page) Load(reader *spill.Reader, scratch *vector.Batch) (*vector.Batch, error) {
	if p.batch != nil {
		return p.batch, nil
	}
	return scratch, reader.Read(p.block, scratch)
}

// IsResident reports whether Load has nothing to read.
func (p *Page) IsResident() bool { return p.batch != nil }

// Free gives up the page's memory. It cannot be loaded afterwards.
func (p *Page) Free() {
	p.batch, p.keys = nil, keys.Block{}
	p.meter.release()
}

// newPage describes rows, which the caller then has it keep or write.
func (s *Sort) newPage(rows *vector.Batch) *Page {
	p := &Page{Rows: rows.Len, meter: meter{sort: s}, loadBytes: int64(usedBytes(rows))}
	for _, v := range rows.Columns {
		if v.Type.Class() == types.Textual {
			var longest uint32
			for row := range rows.Len {
				longest = max(longest, v.Offsets[row+1]-v.Offsets[row])
			}
			p.TextBytes += int(longest)
		}
	}
	for _, column := range s.keyColumns {
		p.loadBytes += int64(fixedKeyBytes*rows.Len + len(rows.Columns[column].Bytes))
	}
	return p
}

func (p *Page) keep(rows *vector.Batch) error {
	p.batch = rows
	return p.meter.set(entryBytes + rows.SizeBytes() + p.keys.SizeBytes())
}

func (p *Page) write(rows *vector.Batch, file *spill.File) (err error) {
	if p.block, err = file.Append(rows); err != nil {
		return err
	}
	p.batch, p.keys = nil, keys.Block{}
	return p.meter.set(entryBytes)
}

// mark notes where the page lies among keys. Its sample is by its place among all that one thread makes,
// since runs of like data would otherwise all offer the same few keys.
func (p *Page) mark(keyAt func(row int) []byte, place int) {
	start := func(key []byte) []byte { return bytes.Clone(key[:min(len(key), markBytes)]) }
	p.first, p.sample = start(keyAt(0)), start(keyAt(scatter(place, p.Rows)))
}

// scatter spreads consecutive numbers evenly over those below limit.
func scatter(n, limit int) int {
	const goldenRatio = 0x9E3779B9
	return int(uint64(uint32(n)*goldenRatio) * uint64(limit) >> 32)
}

// loadBytes is the most that a merge holds of the run, beside what is resident anyway.
func (r *run) loadBytes() (most int64) {
	if r.file == nil {
		return 0
	}
	for _, p := range r.pages {
		most = max(most, p.loadBytes)
	}
	return most
}

// usedBytes is about what b's rows take, apart from spare capacity.
func usedBytes(b *vector.Batch) int {
	size := fixedBytes * b.Len * len(b.Columns)
	for _, v := range b.Columns {
		size += len(v.Bytes)
	}
	return size
}

// textBytes is the size of one row's text, in a batch without dictionaries.
func textBytes(b *vector.Batch, row int) (size int) {
	for _, v := range b.Columns {
		if len(v.Offsets) > 0 {
			size += int(v.Offsets[row+1] - v.Offsets[row])
		}
	}
	return size
}

// encoder makes the keys of whole batches for one thread.
type encoder struct{ columns []*vector.Vector }

func (e *encoder) encode(s *Sort, b *vector.Batch, into *keys.Block) {
	e.columns = e.columns[:0]
	for _, column := range s.keyColumns {
		e.columns = append(e.columns, b.Columns[column])
	}
	into.Encode(e.columns, s.orders, b.Len)
}
