package segment

import (
	"cmp"
	"io"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
)

const (
	defaultRowPageBytes = 16 << 10
	// stripeBlockBytes is what a writer holds of each group of columns while it joins their rows.
	stripeBlockBytes = 8 << 10
	// joinStepBytes is about a millisecond of joining.
	joinStepBytes = 256 << 10
)

// Spool is an empty temporary file.
type Spool interface {
	io.Writer
	io.ReaderAt
	Name() string
}

// rowWriter writes a row store. If the columns come in groups, each group's part of the rows goes to a
// spool as a stripe, and the stripes are joined last. Memory then follows the groups, and not the rows.
type rowWriter struct {
	columns []catalog.ColumnID
	// page has `count` rows, or parts of rows, that are not yet stored.
	row, page, listing []byte
	count              int

	// spool is nil if there is one group. spooled counts its bytes, of which unwritten are the last.
	spool     Spool
	spooled   int
	unwritten []byte
	stripes   []stripe
	joined    int
}

// stripe is some columns of every row, in blocks that are laid out as row pages.
type stripe struct {
	blocks  []index.Extent
	buffers blockBuffers
	unread  encoding.Fields
}

// SpoolRows comes before the first row, if the table StoresRows and there will be several groups.
// JoinRows then comes after the last. Without them, the row store has only the first group.
func (w *Writer) SpoolRows(spool Spool) { w.rowWriter.spool = spool }

func (r *rowWriter) append(w *Writer, b *vector.Batch) {
	if w.rows == 0 {
		for _, position := range w.group {
			r.columns = append(r.columns, w.table.Columns[position].ID)
		}
		r.stripes = append(r.stripes, stripe{})
	}
	for row := range b.Len {
		r.row = r.row[:0]
		for _, v := range b.Columns {
			r.row = appendField(r.row, v, row)
		}
		if r.spool == nil {
			r.addRow(w)
		} else if r.page = encoding.AppendSized(r.page, r.row); len(r.page) >= stripeBlockBytes {
			r.spoolPage(w, flushBytes)
		}
	}
}

func (r *rowWriter) addRow(w *Writer) {
	r.page, r.count = encoding.AppendSized(r.page, r.row), r.count+1
	if len(r.page) >= cmp.Or(w.table.RowPageBytes, defaultRowPageBytes) {
		r.storePage(w)
	}
}

func (r *rowWriter) storePage(w *Writer) {
	if r.count > 0 {
		r.listing = w.store(r.page, true).Append(encoding.AppendCount(r.listing, r.count))
		r.page, r.count = r.page[:0], 0
	}
}

// spoolPage ends a block of the last stripe, and writes to the spool if it then holds more than so many bytes.
func (r *rowWriter) spoolPage(w *Writer, mostBytes int) {
	if len(r.page) > 0 {
		last, before := &r.stripes[len(r.stripes)-1], len(r.unwritten)
		r.unwritten, r.page = appendBlock(r.unwritten, r.page, encoding.Raw, r.spooled), r.page[:0]
		at := index.Extent{Offset: r.spooled, Size: len(r.unwritten) - before}
		last.blocks, r.spooled = append(last.blocks, at), r.spooled+at.Size
	}
	if len(r.unwritten) > mostBytes {
		if w.err == nil {
			_, w.err = r.spool.Write(r.unwritten)
		}
		r.unwritten = r.unwritten[:0]
	}
}

func (r *rowWriter) endGroup(w *Writer) {
	if r.spool != nil {
		r.spoolPage(w, flushBytes)
	} else {
		r.finish(w)
	}
}

func (r *rowWriter) finish(w *Writer) {
	if r.storePage(w); len(r.listing) > 0 {
		rowIndex := encoding.AppendCount(nil, len(r.columns))
		for _, id := range r.columns {
			rowIndex = encoding.AppendCount(rowIndex, int(id))
		}
		w.parts = append(w.parts, part{0, rowStore, w.store(append(rowIndex, r.listing...), true)})
	}
	w.rowWriter = nil
}

// JoinRows writes some of the row store from the spool, which is of no more use once it is done.
func (w *Writer) JoinRows() (done bool, err error) {
	if w.err != nil {
		return false, w.err
	}
	r := w.rowWriter
	w.scratch = scratches.Get().(*scratch)
	if r.joined == 0 {
		r.spoolPage(w, 0)
	}
	for size := 0; size < joinStepBytes && r.joined < w.rows && w.err == nil; r.joined++ {
		if w.err = r.joinRow(); w.err == nil {
			size += len(r.row)
			r.addRow(w)
		}
	}
	if done = r.joined == w.rows; done {
		r.finish(w)
	}
	return done, w.endCall()
}

func (r *rowWriter) joinRow() error {
	r.row = r.row[:0]
	for i := range r.stripes {
		s := &r.stripes[i]
		if !s.unread.More() {
			at := s.blocks[0]
			s.blocks, s.buffers.stored = s.blocks[1:], encoding.Padded(s.buffers.stored, at.Size)
			if _, err := r.spool.ReadAt(s.buffers.stored, int64(at.Offset)); err != nil {
				return err
			}
			data, err := s.buffers.open(at.Offset)
			if err != nil {
				return sqlerr.Damaged(r.spool.Name(), int64(at.Offset), err.Error())
			}
			s.unread = encoding.ReadFields(data)
		}
		r.row = append(r.row, s.unread.Sized()...)
	}
	return nil
}

func (r *rowWriter) sizeBytes() int64 {
	const extentBytes = 16
	size := cap(r.row) + cap(r.page) + cap(r.listing) + cap(r.unwritten)
	for i := range r.stripes {
		size += extentBytes*cap(r.stripes[i].blocks) + cap(r.stripes[i].buffers.stored)
	}
	return int64(size)
}
