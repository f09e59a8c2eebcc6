package rowset

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/blob"
)

// finder looks keys up among the live rows of a merge-on-write tablet, of which a key has at most one.
type finder struct {
	store *Store
	table *catalog.Table
	// pieces are in the order of the search: newest first, until learn knows better.
	pieces []piece
	// doomed are rows that count as dead, though their marks are not committed.
	doomed []Losers
}

// hit is the live row of a key.
type hit struct {
	key   int32
	piece int32
	row   uint32
}

func (f *finder) rowID(h hit) (blob.ID, uint32) {
	if p := &f.pieces[h.piece]; p.span == nil {
		return p.file.ID, h.row
	}
	return f.pieces[h.piece].span.rowID(int32(h.row))
}

func (f *finder) isDoomed(h hit) bool {
	return slices.ContainsFunc(f.doomed, func(l Losers) bool { return len(l) > 0 && l.contains(f.rowID(h)) })
}

// find takes the indexes in block of distinct keys, which ascend as the keys do.
// It returns the hits piece by piece, and the keys that it did not find, in wanted's space.
func (f *finder) find(block *keys.Block, wanted []int32) (hits []hit, missed []int32, err error) {
	for i := range f.pieces {
		if len(wanted) == 0 {
			break
		}
		before := len(hits)
		if hits, err = f.findIn(int32(i), block, wanted, hits); err != nil {
			return nil, nil, err
		}
		if found := hits[before:]; len(found) > 0 {
			wanted = slices.DeleteFunc(wanted, func(key int32) bool {
				if len(found) == 0 || found[0].key != key {
					return false
				}
				found = found[1:]
				return true
			})
		}
	}
	return hits, wanted, nil
}

func (f *finder) findIn(index int32, block *keys.Block, wanted []int32, hits []hit) ([]hit, error) {
	p := &f.pieces[index]
	if p.span != nil {
		spared := func(row int32) bool { return !f.isDoomed(hit{piece: index, row: uint32(row)}) }
		for _, key := range wanted {
			if row, found := p.span.find(block.At(int(key)), spared); found {
				hits = append(hits, hit{key, index, uint32(row)})
			}
		}
		return hits, nil
	}
	if !mayHold(p, block.At(int(wanted[0])), block.At(int(wanted[len(wanted)-1]))) {
		return hits, nil
	}
	before := len(hits)
	err := f.store.reader(p.file).Probe(block, wanted, func(key int32, row uint32) { hits = append(hits, hit{key, index, row}) })
	found := withoutMarked(hits[before:], p.dead.folded)
	for _, marks := range p.dead.recent {
		found = withoutMarked(found, marks.Rows)
	}
	for _, losers := range f.doomed {
		found = withoutMarked(found, losers[p.file.ID])
	}
	return hits[:before+len(found)], err
}

// withoutMarked drops from hits, whose rows ascend, those in a bitmap that may be nil.
func withoutMarked(hits []hit, marked *roaring.Bitmap) []hit {
	// From so many hits on, it is quicker to walk the bitmap than to search it for each.
	const walkingHits = 32
	switch {
	case marked == nil:
		return hits
	case len(hits) < walkingHits:
		return slices.DeleteFunc(hits, func(h hit) bool { return marked.Contains(h.row) })
	}
	rows := marked.Iterator()
	return slices.DeleteFunc(hits, func(h hit) bool {
		rows.AdvanceIfNeeded(h.row)
		return rows.HasNext() && rows.PeekNext() == h.row
	})
}

// learn puts first the pieces that had the most hits, since a key that is found is looked for no further,
// and a load's next keys are likely to be where its last were. The hits then no longer name their pieces.
func (f *finder) learn(hits []hit) {
	type ranked struct {
		piece
		hits int
	}
	ranking := make([]ranked, len(f.pieces))
	for i, p := range f.pieces {
		ranking[i].piece = p
	}
	for _, h := range hits {
		ranking[h.piece].hits++
	}
	slices.SortStableFunc(ranking, func(a, b ranked) int { return cmp.Compare(b.hits, a.hits) })
	for i, r := range ranking {
		f.pieces[i] = r.piece
	}
}

// mayHold reports whether a piece may have a key from low to high.
func mayHold(p *piece, low, high []byte) bool {
	return p.span != nil || bytes.Compare(p.file.MinKey, high) <= 0 && bytes.Compare(low, p.file.MaxKey) <= 0
}

// mark adds the rows of hits to losers.
func (f *finder) mark(hits []hit, losers Losers) {
	var segment blob.ID
	var rows []uint32
	for _, h := range hits {
		id, row := f.rowID(h)
		if id != segment {
			losers.add(segment, rows...)
			segment, rows = id, rows[:0]
		}
		rows = append(rows, row)
	}
	losers.add(segment, rows...)
}

func sortByKey(hits []hit) {
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Compare(a.key, b.key) })
}

// fetch reads columns of the rows of hits, which are in key order, and so in each file's order too.
func (f *finder) fetch(hits []hit, columns []int) (*vector.Batch, error) {
	rows := make([][]uint32, len(f.pieces))
	picks := make([]vector.Pick, len(hits))
	for i, h := range hits {
		if picks[i] = (vector.Pick{Source: h.piece, Row: int32(h.row)}); f.pieces[h.piece].span == nil {
			picks[i].Row, rows[h.piece] = int32(len(rows[h.piece])), append(rows[h.piece], h.row)
		}
	}
	batches := make([]*vector.Batch, len(f.pieces))
	for i, p := range f.pieces {
		var err error
		if p.span != nil {
			batches[i] = p.span.project(f.table, columns)
		} else if rows[i] != nil {
			if batches[i], err = f.store.take(f.table, p.file, columns, rows[i]); err != nil {
				return nil, err
			}
		}
	}
	fetched := &vector.Batch{Len: len(hits)}
	sources := make([]*vector.Vector, len(batches))
	for c, column := range columns {
		for i, batch := range batches {
			if batch != nil {
				sources[i] = batch.Columns[c]
			}
		}
		v := vector.New(f.table.Columns[column].StoredType())
		v.AppendPicks(sources, picks)
		fetched.Columns = append(fetched.Columns, v)
	}
	return fetched, nil
}

func everyColumn(table *catalog.Table) []int {
	columns := make([]int, len(table.Columns))
	for i := range columns {
		columns[i] = i
	}
	return columns
}
