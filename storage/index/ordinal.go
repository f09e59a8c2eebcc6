package index

import (
	"math"
	"slices"
	"sort"
	"unsafe"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/encoding"
)

// Ordinal is a column's ordinal index: which page holds a row, with each page's zone map.
//
//	| types.Kind(1) | for each page: rows(n) | zone map | extent, unless every row is NULL |
type Ordinal struct {
	Pages []Page
	// Zone covers the whole column.
	Zone filter.Zone
	// IsMissing says that the segment lacks the column, whose one page is stored nowhere.
	IsMissing bool
}

// Page describes the rows [From, To) of a column. If they are all NULL, it has no Extent.
type Page struct {
	From, To int
	Extent   Extent
	Zone     filter.Zone
}

// AppendPage adds a page to the stored ordinal index of a column of type t, which starts empty.
func AppendPage(dst []byte, t types.Type, rows int, zone *filter.Zone, at Extent) []byte {
	if len(dst) == 0 {
		dst = append(dst, byte(t.Kind))
	}
	if dst = appendZone(encoding.AppendCount(dst, rows), t, zone); zone.HasValue {
		dst = at.Append(dst)
	}
	return dst
}

// ParseOrdinal reads the ordinal index of a column that has that many rows of type t.
func ParseOrdinal(data []byte, t types.Type, rows int) (*Ordinal, error) {
	o := new(Ordinal)
	err := o.Reparse(data, t, rows)
	o.Pages = slices.Clone(o.Pages) // It may be kept for long, so it has no room to spare.
	return o, err
}

// Reparse is ParseOrdinal in the buffer of o, which nothing may use any more.
func (o *Ordinal) Reparse(data []byte, t types.Type, rows int) error {
	f, from := encoding.ReadFields(data), 0
	*o = Ordinal{Pages: o.Pages[:0]}
	stored := types.Of(types.Kind(f.Byte()))
	f.Require(stored.Class() == t.Class() && (stored.Kind == types.Numeric) == (t.Kind == types.Numeric), "a column holds another type")
	for f.More() {
		page := Page{From: from, To: from + f.Count(math.MaxInt32), Zone: readZone(&f, t)}
		if page.Zone.HasValue {
			page.Extent = ReadExtent(&f)
		}
		f.Require(page.To > from, "a page has no rows")
		o.Zone.Widen(t, &page.Zone)
		o.Pages, from = append(o.Pages, page), page.To
	}
	f.Require(from == rows, "a column's pages do not cover the segment")
	return f.Finish()
}

// AllNull is the ordinal index of a column that a segment lacks, and that reads as NULL there.
var AllNull = &Ordinal{Pages: []Page{{To: math.MaxInt, Zone: filter.Zone{HasNull: true}}}, Zone: filter.Zone{HasNull: true}, IsMissing: true}

// Find returns the position of the page that holds a row.
func (o *Ordinal) Find(row int) int {
	return sort.Search(len(o.Pages), func(i int) bool { return o.Pages[i].To > row })
}

// SizeBytes returns the memory that o takes.
func (o *Ordinal) SizeBytes() int64 {
	size := int(unsafe.Sizeof(*o)) + cap(o.Pages)*int(unsafe.Sizeof(Page{}))
	for i := range o.Pages {
		size += len(o.Pages[i].Zone.Min.Text) + len(o.Pages[i].Zone.Max.Text)
	}
	return int64(size)
}
