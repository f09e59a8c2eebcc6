package segment

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/variant"
)

// everyRow is the selection of a batch that has none.
var everyRow = func() (rows [vector.BatchRows]int32) {
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}()

// pathReader serves the cursor of a path column, or of documents that have been split.
type pathReader struct {
	segment opened
	column  *catalog.Column
	reading variant.Reading
	paths   *storedPath
	// view is nil for whole documents. method is that of the cursor's page.
	view   *pathView
	method variant.Method

	// rest reads the column as it is stored. root and lanes are opened for the first row that must be computed.
	rest  cursor
	root  *variant.Branch
	lanes []*lane
	// computed counts the cursor's pages that were made from those of rest and lanes.
	computed int
	// text is the buffer of the cursor's vector, whose bytes are otherwise a page's.
	text []byte
}

// lane reads the column of one stored path.
type lane struct {
	cursor
	pages  *pathPages
	branch *variant.Branch
	strays variant.Strays
}

// openJSON opens a jsonb column or a path of one. The segment, not the table, tells whether its documents are split.
func (c *cursor) openJSON(s opened, column *catalog.Column) error {
	paths, err := s.paths(column.ID)
	if err != nil {
		return err
	} else if paths == noPath && column.Path == nil {
		return c.openStored(s, column)
	}
	p := &pathReader{segment: s, column: column, reading: variant.NewReading(column), paths: paths}
	p.rest.vector.Type = types.Of(types.JSONB)
	if err := p.rest.openStored(s, &catalog.Column{ID: column.ID, Type: p.rest.vector.Type, Missing: column.Missing}); err != nil {
		return err
	}
	if column.Path == nil || !p.rest.ordinal.Zone.HasValue {
		c.paths, c.ordinal = p, p.rest.ordinal
		return nil
	}
	if p.view, err = p.openView(paths.find(column.Path)); err != nil {
		return err
	}
	if c.paths, c.ordinal = p, &p.view.Ordinal; s.uncached && c.own == nil {
		c.own = new(cursorBuffers)
	}
	return nil
}

// loadComputed turns to a page that has values, and reports whether it is other than a stored one.
func (c *cursor) loadComputed() (isComputed bool, err error) {
	p := c.paths
	if p.view != nil {
		p.method = p.view.methods[p.view.Find(c.ref.From)]
	}
	switch {
	case p.view == nil:
		// No condition on whole documents tests more than NULL, for which their rest stands in.
		p.rest.jump(c.ref.From)
		err = p.rest.load(p.segment.Reader)
		c.page, p.computed = p.rest.page, p.computed+1
	case p.method == variant.Assembled:
		c.page, p.computed = encoding.Nulls, p.computed+1 // No matcher takes that, so its rows are decoded.
	case p.method == variant.Converted:
		c.page, err = p.convert(c.ref)
	default:
		return false, nil
	}
	c.pagesRead++
	return true, err
}

// isAssembling is for a cursor whose page is loaded.
func (c *cursor) isAssembling() bool {
	return c.paths != nil && c.ref.Zone.HasValue && c.paths.method == variant.Assembled
}

// fewRows of a batch are quicker to compute each time than their whole page is once.
const fewRows = 8

// skipsConversion reports whether so many rows are to be assembled without loading the cursor's page.
func (c *cursor) skipsConversion(rows int) bool {
	p := c.paths
	return p != nil && p.view != nil && c.page == nil && rows <= fewRows && p.view.methods[p.view.Find(c.ref.From)] == variant.Converted
}

// assemble is decode for such a cursor.
func (c *cursor) assemble(from, n int, sel []int32) error {
	if sel == nil {
		sel = everyRow[:n]
	}
	c.vector.Reset()
	c.vector.Bytes = c.paths.text[:0]
	if err := c.paths.read(&c.vector, from, sel, true); err != nil {
		return err
	}
	variant.PadNulls(&c.vector, n)
	c.paths.text, c.decodedFrom = c.vector.Bytes, from
	return nil
}

func (p *pathReader) openLanes() (err error) {
	keys := p.column.Path
	path := p.paths.find(keys)
	if p.reading.TestsPresence() {
		sought := &storedPath{pages: path.pages}
		path = &storedPath{pages: p.paths.find(keys[:len(keys)-1]).pages, children: []*storedPath{sought}}
	}
	p.root, err = p.openBranch(path)
	return err
}

func (p *pathReader) openBranch(path *storedPath) (_ *variant.Branch, err error) {
	b := &variant.Branch{Key: path.key, Children: make([]*variant.Branch, len(path.children))}
	if path.hasPages() {
		l := &lane{branch: b}
		if l.pages, err = p.segment.pagesOf(path); err != nil {
			return nil, err
		}
		if l.ordinal, p.lanes = &l.pages.Ordinal, append(p.lanes, l); p.segment.uncached {
			l.own = new(cursorBuffers)
		}
	}
	for i, child := range path.children {
		if b.Children[i], err = p.openBranch(child); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// read appends the values of some rows, which ascend and count from `from`. If spaced, NULLs stand for the rows between them.
func (p *pathReader) read(out *vector.Vector, from int, rows []int32, spaced bool) error {
	if p.root == nil {
		if err := p.openLanes(); err != nil {
			return err
		}
	}
	for len(rows) > 0 {
		end := p.seek(from + int(rows[0]))
		count, _ := slices.BinarySearch(rows, int32(min(end-from, vector.BatchRows)))
		rest, err := p.fetch(from, rows[:count])
		if err != nil {
			return err
		}
		if spaced {
			for i, row := range rows[:count] {
				variant.PadNulls(out, int(row))
				p.reading.Append(out, p.root, rest, i)
			}
		} else {
			p.reading.AppendRun(out, p.root, rest, count)
		}
		rows = rows[count:]
	}
	return nil
}

// seek moves every cursor to a row, and returns where the first of their pages ends.
func (p *pathReader) seek(row int) (end int) {
	p.rest.jump(row)
	end = p.rest.ref.To
	for _, l := range p.lanes {
		if l.jump(row) {
			content := l.pages.contents[l.ordinal.Find(row)]
			l.branch.Kind, l.vector.Type, l.strays = content.kind, content.kind.Type(), content.strays
		}
		end = min(end, l.ref.To)
	}
	return end
}

// fetch gives the branches some rows of their pages, and returns the rest of those documents if it is needed.
func (p *pathReader) fetch(from int, rows []int32) (rest *vector.Vector, err error) {
	for _, l := range p.lanes {
		if l.branch.Values = nil; l.ref.Zone.HasValue {
			if l.branch.Values, err = l.gather(p.segment.Reader, from, rows); err != nil {
				return nil, err
			}
		}
	}
	p.root.Relink(len(rows))
	if len(p.lanes) > 0 && p.lanes[0].branch == p.root && !p.reading.NeedsRest(p.lanes[0].strays) {
		return nil, nil
	}
	return p.rest.gather(p.segment.Reader, from, rows)
}

// jump is seek that may also go back, since a batch may be read twice. It reports whether the page is another.
func (c *cursor) jump(row int) bool {
	if c.ref != nil && c.ref.From <= row && row < c.ref.To {
		return false
	}
	c.ref = nil
	c.seek(row)
	return true
}

// gather returns just some rows of the page, which count from `from`.
func (c *cursor) gather(r Reader, from int, rows []int32) (*vector.Vector, error) {
	if first := int(rows[0]); int(rows[len(rows)-1]) == first+len(rows)-1 {
		c.decodedFrom = -1
		return &c.vector, c.decode(r, from+first, len(rows), nil)
	}
	return &c.picked, c.pick(r, from, rows)
}

// furtherPages is how many more pages were read than the cursor has counted. p may be nil.
func (p *pathReader) furtherPages() int {
	if p == nil {
		return 0
	}
	pages := p.rest.pagesRead - p.computed
	for _, l := range p.lanes {
		pages += l.pagesRead
	}
	return pages
}

func (p *pathReader) sizeBytes() int64 {
	size := p.rest.sizeBytes() + int64(cap(p.text))
	for _, l := range p.lanes {
		size += l.sizeBytes()
	}
	return size
}
