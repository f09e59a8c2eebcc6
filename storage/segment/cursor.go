package segment

import (
	"unsafe"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
)

// cursor is a scan's place in one column. It only moves forward, and loads a page only when asked for it.
type cursor struct {
	// column is a position among the table's columns.
	column  int
	ordinal *index.Ordinal // nil until the cursor is opened
	ref     *index.Page
	page    *encoding.Page // nil until loaded
	missing *catalog.Constant
	// own is nil until an uncached reader needs it.
	own *cursorBuffers
	// paths is set for a path column, and for documents that have been split.
	paths *pathReader

	vector vector.Vector
	// decodedFrom is the first row of the batch that vector holds, or -1.
	decodedFrom int
	// picked holds the rows of a batch that has been closed up.
	picked    vector.Vector
	pagesRead int
}

// cursorBuffers hold one column and one page after another, if no cache is to keep them. A merge
// then makes next to no garbage, which would let the heap grow to many times what it holds.
type cursorBuffers struct {
	block   blockBuffers
	ordinal index.Ordinal
	page    encoding.Page
}

func (c *cursor) open(s opened, column *catalog.Column) error {
	if column.Path != nil || column.Type.Kind == types.JSONB {
		return c.openJSON(s, column)
	}
	return c.openStored(s, column)
}

func (c *cursor) openStored(s opened, column *catalog.Column) (err error) {
	if c.missing = column.Missing; !s.uncached {
		c.ordinal, err = s.ordinal(column)
		return err
	}
	if c.own == nil {
		c.own = new(cursorBuffers)
	}
	at, found, err := s.find(column.ID, ordinalIndex)
	if !found {
		c.ordinal = s.missingOrdinal(column)
	} else {
		c.ordinal, err = loadInto(&c.own.block, s.Reader, at, func(data []byte) (*index.Ordinal, error) {
			return &c.own.ordinal, c.own.ordinal.Reparse(data, column.StoredType(), s.rows)
		})
	}
	return err
}

// seek moves to the page that holds a row.
func (c *cursor) seek(row int) {
	if c.ref == nil || row >= c.ref.To {
		c.ref, c.page = &c.ordinal.Pages[c.ordinal.Find(row)], nil
	}
}

func (c *cursor) load(r Reader) (err error) {
	if c.page != nil {
		return nil
	}
	if !c.ref.Zone.HasValue {
		c.page = encoding.Nulls
		return nil
	}
	if c.paths != nil {
		if isComputed, err := c.loadComputed(); isComputed {
			return err
		}
	}
	if c.ordinal.IsMissing {
		c.page, err = encoding.Constant(c.vector.Type, c.missing.Value(), c.ref.To)
		return err
	}
	buffers, rows := new(blockBuffers), c.ref.To-c.ref.From
	if r.uncached {
		buffers = &c.own.block
	}
	page, err := loadInto(buffers, r, c.ref.Extent, func(data []byte) (*encoding.Page, error) {
		if r.uncached {
			return c.own.page.Reparse(data, c.vector.Type, rows)
		}
		return encoding.Parse(data, c.vector.Type, rows)
	})
	if err == nil {
		c.page = page
		c.pagesRead++
	}
	return err
}

// decode fills the vector with the n rows from `from` on, of which it needs those
// of sel, or all if that is nil. A later call for the same batch needs no more than the first.
func (c *cursor) decode(r Reader, from, n int, sel []int32) error {
	if c.decodedFrom == from {
		return nil
	}
	if err := c.load(r); err != nil {
		return err
	}
	if c.isAssembling() {
		return c.assemble(from, n, sel)
	}
	c.page.Decode(&c.vector, from-c.ref.From, n, sel)
	c.decodedFrom = from
	return nil
}

// pick fills picked with the rows of sel, which count from `from`.
func (c *cursor) pick(r Reader, from int, sel []int32) error {
	isDirect := c.skipsConversion(len(sel))
	if !isDirect {
		if err := c.load(r); err != nil {
			return err
		}
	}
	if c.picked.Type = c.vector.Type; isDirect || c.isAssembling() {
		c.picked.Reset()
		return c.paths.read(&c.picked, from, sel, false)
	}
	c.page.Pick(&c.picked, from-c.ref.From, sel)
	return nil
}

func (c *cursor) sizeBytes() int64 {
	var pageBytes int64
	if c.own != nil {
		pageBytes = int64(cap(c.own.block.stored) + cap(c.own.block.opened))
	}
	if c.page != nil {
		pageBytes = max(pageBytes, c.page.SizeBytes())
	}
	// The vector's text is the page's.
	size := pageBytes + c.picked.SizeBytes() + c.vector.SizeBytes() - int64(cap(c.vector.Bytes))
	if c.paths != nil {
		size += c.paths.sizeBytes()
	}
	if c.ordinal != nil {
		size += int64(len(c.ordinal.Pages)) * int64(unsafe.Sizeof(index.Page{}))
	}
	return size
}

// release lets go of all but its own buffers.
func (c *cursor) release() {
	c.vector.Reset()
	c.vector.Bytes = nil
	c.picked.Reset()
	*c = cursor{vector: c.vector, picked: c.picked, own: c.own}
}
