package rowset

import (
	"cmp"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
)

// A reader unites a segment's marks for itself. Folding saves readers that
// work but copies the whole bitmap, so it waits for this many versions or rows.
const (
	foldVersions = 32
	foldRows     = 1024
)

// Once one row in maskShare is dead, a bit for each row takes at most twice the room of a bitmap.
const maskShare = 32

// deleteBitmap is the dead rows of one file, by version. A copy is unaffected by later changes.
type deleteBitmap struct {
	// folded holds the marks that every snapshot sees. It may be nil.
	folded *roaring.Bitmap
	// recent ascend by version.
	recent []meta.Marks
}

func (d deleteBitmap) countThrough(version meta.Version) int {
	n := len(d.recent)
	for n > 0 && d.recent[n-1].Version > version {
		n--
	}
	return n
}

// at leaves out the marks that are newer than version.
func (d deleteBitmap) at(version meta.Version) deleteBitmap {
	return deleteBitmap{d.folded, d.recent[:d.countThrough(version)]}
}

// rows returns the dead rows, read-only, or nil if there are none.
func (d deleteBitmap) rows() *roaring.Bitmap {
	bitmaps := make([]*roaring.Bitmap, 0, len(d.recent)+1)
	if d.folded != nil {
		bitmaps = append(bitmaps, d.folded)
	}
	for _, marks := range d.recent {
		bitmaps = append(bitmaps, marks.Rows)
	}
	switch len(bitmaps) {
	case 0:
		return nil
	case 1:
		return bitmaps[0]
	default:
		return roaring.FastOr(bitmaps...)
	}
}

// mask returns the dead among a file's rows, or nil unless that is quicker than to unite them as a bitmap.
func (d deleteBitmap) mask(fileRows uint32) []uint64 {
	if d.folded == nil || len(d.recent) == 0 {
		return nil
	}
	folded := d.folded.GetCardinality()
	if folded < uint64(fileRows)/maskShare || d.roughCount() > 2*folded {
		return nil
	}
	mask := make([]uint64, kernel.MaskWords(int(fileRows)))
	d.folded.WriteDenseTo(mask)
	var buffer [256]uint32
	for _, marks := range d.recent {
		rows := marks.Rows.ManyIterator()
		for n := rows.NextMany(buffer[:]); n > 0; n = rows.NextMany(buffer[:]) {
			for _, row := range buffer[:n] {
				mask[row/64] |= 1 << (row % 64)
			}
		}
	}
	return mask
}

func (d deleteBitmap) contains(row uint32) bool {
	return d.folded != nil && d.folded.Contains(row) ||
		slices.ContainsFunc(d.recent, func(marks meta.Marks) bool { return marks.Rows.Contains(row) })
}

// roughCount counts the dead rows without uniting them, and so counts a row that was marked twice as two.
func (d deleteBitmap) roughCount() (rows uint64) {
	if d.folded != nil {
		rows = d.folded.GetCardinality()
	}
	for _, marks := range d.recent {
		rows += marks.Rows.GetCardinality()
	}
	return rows
}

// fold unites the marks through a version that every snapshot has passed, if that is worth it.
func (d deleteBitmap) fold(version meta.Version) deleteBitmap {
	passed := d.at(version)
	if len(passed.recent) < foldVersions && (deleteBitmap{recent: passed.recent}).roughCount() < foldRows {
		return d
	}
	return deleteBitmap{passed.rows(), slices.Clone(d.recent[len(passed.recent):])}
}

// thin leaves one entry of marks for each of some versions, which ascend.
func (d deleteBitmap) thin(versions []meta.Version) deleteBitmap {
	thinned := deleteBitmap{folded: d.folded}
	for _, version := range versions {
		if n := d.countThrough(version); n > 0 {
			united := d.recent[n-1]
			united.Rows = deleteBitmap{recent: d.recent[:n]}.rows()
			thinned.recent, d.recent = append(thinned.recent, united), d.recent[n:]
		}
	}
	thinned.recent = append(thinned.recent, d.recent...)
	return thinned
}

// Losers are rows by segment, such as those that one write replaces: its private delete bitmap.
type Losers map[blob.ID]*roaring.Bitmap

func (l Losers) add(segment blob.ID, rows ...uint32) {
	if len(rows) == 0 {
		return
	}
	if l[segment] == nil {
		l[segment] = roaring.New()
	}
	l[segment].AddMany(rows)
}

func (l Losers) contains(segment blob.ID, row uint32) bool {
	rows := l[segment]
	return rows != nil && rows.Contains(row)
}

// include adds the rows of other, and shares nothing with it.
func (l Losers) include(other Losers) {
	for segment, rows := range other {
		if held := l[segment]; held != nil {
			held.Or(rows)
		} else {
			l[segment] = rows.Clone()
		}
	}
}

func (l Losers) clone() Losers {
	clone := Losers{}
	clone.include(l)
	return clone
}

// Count returns the number of rows.
func (l Losers) Count() (rows uint64) {
	for _, bitmap := range l {
		rows += bitmap.GetCardinality()
	}
	return rows
}

// marks returns the losers as of a version, in a fixed order.
func (l Losers) marks(version meta.Version) []meta.Marks {
	var marks []meta.Marks
	for _, segment := range slices.SortedFunc(maps.Keys(l), compareIDs) {
		l[segment].RunOptimize()
		marks = append(marks, meta.Marks{Segment: segment, Version: version, Rows: l[segment]})
	}
	return marks
}

func compareIDs(a, b blob.ID) int {
	return cmp.Or(cmp.Compare(a.Writer, b.Writer), cmp.Compare(a.Seq, b.Seq))
}
