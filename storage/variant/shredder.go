package variant

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
)

// These override a table's larger pages, since a writer, and a merge for each of its inputs, holds a page of every column.
const (
	maxPageBytes    = 64 << 10
	sharedPageBytes = 4 << 20
)

// Page is the rows [From, To) of a path's column.
type Page struct {
	// Path counts the paths in the order that they first got a column.
	Path     int
	From, To int
	Kind     Kind
	Strays   Strays
	// Values is NULL in each row whose value is absent or a stray.
	Values *vector.Vector
}

// Shredder splits a segment's documents, a chunk at a time. It allocates only as its buffers grow, and for a new path.
type Shredder struct {
	tablePageBytes, pageBytes int
	store                     func(Page)

	root    node
	paths   int
	columns []*column
	// row is the number of the next document, and chunkFrom that of its chunk's first.
	row, chunkFrom int
	ends           []uint32
	page           vector.Vector
}

// column is the page that a path is filling.
type column struct {
	node *node
	kind Kind
	// values has the rows [from, to), of which the last has a value.
	from, to   int
	values     vector.Vector
	strays     Strays
	strayBytes int
	// taken counts its values in this chunk. isIdle says that the one before had few.
	taken  int
	isIdle bool
	// thinChunks counts those that had few but some, since the last that had more.
	thinChunks int
}

// NewShredder returns one that hands each page to store, for the length of that call.
func NewShredder(pageBytes int, store func(Page)) *Shredder {
	return &Shredder{tablePageBytes: pageBytes, store: store}
}

// Split takes the values that columns hold from the chunk's next document, and appends what is left to rest.
func (s *Shredder) Split(rest, documents *vector.Vector, row int) {
	switch document := jsonb.Value(documents.Text(row)); {
	case documents.IsNull(row):
		rest.AppendNull()
	case document.Kind() != jsonb.Object || len(s.root.live) == 0:
		rest.AppendText(document)
	default:
		rest.AppendText(nil)
		rest.Bytes = s.split(rest.Bytes, s.root.live, document)
		rest.Offsets[len(rest.Offsets)-1] = uint32(len(rest.Bytes))
	}
	s.row++
}

func (s *Shredder) split(dst []byte, nodes []*node, object jsonb.Value) []byte {
	tag, base := len(dst), len(s.ends)
	dst = append(dst, byte(jsonb.Object))
	for key, member := range object.Members() {
		var beneath []*node
		isKnown := len(nodes) > 0 && string(nodes[0].key) == string(key)
		if !isKnown {
			var at int
			at, isKnown = place(nodes, key)
			nodes = nodes[at:]
		}
		if isKnown {
			n := nodes[0]
			if nodes, beneath = nodes[1:], n.live; n.column != nil && s.take(n.column, member) {
				continue
			}
		}
		dst = append(dst, key...)
		if s.ends = append(s.ends, uint32(len(dst)-tag-1)); len(beneath) > 0 && member.Kind() == jsonb.Object {
			dst = s.split(dst, beneath, member)
		} else {
			dst = append(dst, member...)
		}
		s.ends = append(s.ends, uint32(len(dst)-tag-1))
	}
	dst, s.ends = jsonb.EndContainer(dst, tag, s.ends[base:]), s.ends[:base]
	return dst
}

// take adds a value to a column, or notes it as a stray.
func (s *Shredder) take(c *column, v jsonb.Value) bool {
	kind, n, scale := classify(v)
	if kind != c.kind {
		switch c.strayBytes += len(v); {
		case v.Kind() == jsonb.Null:
			c.strays = max(c.strays, NullStrays)
		case c.strayBytes > 2*maxPageBytes:
			c.strays = AnyStrays
		default:
			c.strays = max(c.strays, SmallStrays)
		}
		return false
	}
	if s.row > c.to {
		PadNulls(&c.values, s.row-c.from)
	}
	switch c.to, c.taken = s.row+1, c.taken+1; kind {
	case String:
		c.values.AppendText(v.Scalar())
	case Array:
		c.values.AppendText(v)
	case Decimal:
		c.values.Scales = append(c.values.Scales, scale)
		fallthrough
	default:
		c.values.AppendInt128(types.Int128Of(n))
	}
	if len(c.values.Bytes) >= 2*s.pageBytes {
		s.endPage(c, s.row+1)
	}
	return true
}

// EndChunk stores the pages that are full, by choice where a scan's batch ends.
func (s *Shredder) EndChunk() {
	limit := 2 * s.pageBytes
	if s.row%vector.BatchRows == 0 {
		limit = s.pageBytes - s.pageBytes/8
	}
	for _, c := range s.columns {
		rowBytes := 8
		if c.values.Type.Class() == types.Textual {
			rowBytes = 4
		}
		if (s.row-c.from)*rowBytes+len(c.values.Bytes) >= limit {
			s.endPage(c, s.row)
		}
		if c.isIdle = c.taken*idleShare < s.row-s.chunkFrom; !c.isIdle {
			c.thinChunks = 0
		} else if c.taken > 0 {
			c.thinChunks++
		}
		c.taken = 0
	}
}

// Finish stores the last page of each column.
func (s *Shredder) Finish() {
	for _, c := range s.columns {
		s.endPage(c, s.row)
	}
}

func (s *Shredder) endPage(c *column, to int) {
	if to == c.from {
		return
	}
	PadNulls(&c.values, to-c.from)
	kind := c.kind
	if s.page = c.values; kind == Decimal && slices.Max(s.page.Scales) == 0 {
		kind, s.page.Type, s.page.Scales = Integer, Integer.Type(), nil
	}
	s.store(Page{Path: c.node.number, From: c.from, To: to, Kind: kind, Strays: c.strays, Values: &s.page})
	c.values.Reset()
	c.from, c.to, c.strays, c.strayBytes = to, to, NoStrays, 0
}

// SizeBytes returns about the memory that s holds.
func (s *Shredder) SizeBytes() int64 {
	size := int64(s.paths) * maxPathBytes
	for _, c := range s.columns {
		size += c.values.SizeBytes()
	}
	return size
}
