package segment

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
	"github.com/troupe-db/troupe/storage/variant"
)

// variantPaths lists the paths that have been split from a column's documents. Its ordinal index then has their rest.
//
//	paths  | for each, in the order of a document: depth(n) | key(s) | extent of its pages, or 0 0 if it only leads to others |
//	pages  | for each: first row(n) | rows(n) | kind(n) | strays(n) | values(n) | an ordinal index of that one page(s) |
const variantPaths partKind = 10

// storedPath is a node of the tree of a column's paths. The root has no key.
type storedPath struct {
	key      []byte
	pages    index.Extent
	children []*storedPath
}

func (p *storedPath) SizeBytes() int64 {
	size := int64(unsafe.Sizeof(*p)) + int64(len(p.key)+8*cap(p.children))
	for _, child := range p.children {
		size += child.SizeBytes()
	}
	return size
}

func (p *storedPath) hasPages() bool { return p.pages.Size > 0 }

// noPath is any path that has no column at or beneath it.
var noPath = new(storedPath)

func (p *storedPath) find(keys []string) *storedPath {
	for _, key := range keys {
		at, found := slices.BinarySearchFunc(p.children, []byte(key), func(child *storedPath, key []byte) int { return jsonb.CompareKeys(child.key, key) })
		if !found {
			return noPath
		}
		p = p.children[at]
	}
	return p
}

// paths returns the root of a column's, or noPath.
func (s opened) paths(column catalog.ColumnID) (*storedPath, error) {
	at, found, err := s.find(column, variantPaths)
	if !found {
		return noPath, err
	}
	return load(s.Reader, at, parsePaths)
}

// isSplit reports whether a column has documents that must be put together.
func (s opened) isSplit(column *catalog.Column) (isSplit bool, err error) {
	if column.Type.Kind == types.JSONB {
		_, isSplit, err = s.find(column.ID, variantPaths)
	}
	return isSplit, err
}

func parsePaths(data []byte) (*storedPath, error) {
	f, open := encoding.ReadFields(data), []*storedPath{{}}
	for f.More() {
		depth := f.Count(min(len(open), variant.MaxDepth) - 1)
		parent, path := open[depth], &storedPath{key: bytes.Clone(f.Sized()), pages: index.ReadExtent(&f)}
		last := len(parent.children) - 1
		f.Require(last < 0 || jsonb.CompareKeys(parent.children[last].key, path.key) < 0, "the paths are out of order")
		parent.children, open = append(parent.children, path), append(open[:depth+1], path)
	}
	return open[0], f.Finish()
}

// pathPages covers every row of a segment. Where the path had no column, it has a page of no values and any strays.
type pathPages struct {
	index.Ordinal
	contents []pageContent
}

type pageContent struct {
	kind   variant.Kind
	strays variant.Strays
	values int
}

func (p *pathPages) SizeBytes() int64 {
	return p.Ordinal.SizeBytes() + int64(cap(p.contents))*int64(unsafe.Sizeof(pageContent{}))
}

func (s opened) pagesOf(path *storedPath) (*pathPages, error) {
	return load(s.Reader, path.pages, func(data []byte) (*pathPages, error) { return parsePathPages(data, s.rows) })
}

func parsePathPages(data []byte, segmentRows int) (*pathPages, error) {
	f, p, covered := encoding.ReadFields(data), new(pathPages), 0
	skipTo := func(row int) {
		if row > covered {
			p.Pages = append(p.Pages, index.Page{From: covered, To: row, Zone: filter.Zone{HasNull: true}})
			p.contents = append(p.contents, pageContent{strays: variant.AnyStrays})
		}
	}
	var one index.Ordinal
	for f.More() {
		from := f.Count(segmentRows)
		rows := f.Count(segmentRows - from)
		content := pageContent{variant.Kind(f.Count(int(variant.Kinds) - 1)), variant.Strays(f.Count(int(variant.AnyStrays))), f.Count(rows)}
		if err := one.Reparse(f.Sized(), content.kind.Type(), rows); err != nil {
			return nil, err
		}
		if f.Require(from >= covered && len(one.Pages) == 1, "a path's pages overlap") {
			skipTo(from)
			covered = from + rows
			p.Pages = append(p.Pages, index.Page{From: from, To: covered, Extent: one.Pages[0].Extent, Zone: one.Pages[0].Zone})
			p.contents = append(p.contents, content)
		}
	}
	skipTo(segmentRows)
	return p, f.Finish()
}

// PathUse describes the pages of one kind that a segment has for a path.
type PathUse struct {
	Keys          []string
	Kind          variant.Kind
	Values, Bytes int64
}

// Paths lists those that are stored apart from a column's documents.
func (r Reader) Paths(column catalog.ColumnID) (uses []PathUse, err error) {
	s, err := r.open()
	if err != nil {
		return nil, err
	}
	root, err := s.paths(column)
	if err != nil {
		return nil, err
	}
	return s.appendUses(nil, root, nil)
}

func (s opened) appendUses(uses []PathUse, path *storedPath, keys []string) (_ []PathUse, err error) {
	if path.hasPages() {
		pages, err := s.pagesOf(path)
		if err != nil {
			return nil, err
		}
		var kinds [variant.Kinds]PathUse
		for i, content := range pages.contents {
			use := &kinds[content.kind]
			*use = PathUse{keys, content.kind, use.Values + int64(content.values), use.Bytes + int64(pages.Pages[i].Extent.Size)}
		}
		uses = append(uses, slices.DeleteFunc(kinds[:], func(use PathUse) bool { return use.Values == 0 })...)
	}
	for i := 0; i < len(path.children) && err == nil; i++ {
		uses, err = s.appendUses(uses, path.children[i], append(slices.Clip(keys), string(path.children[i].key)))
	}
	return uses, err
}
