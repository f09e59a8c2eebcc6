package segment

import (
	"math"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/index"
)

// Apart returns a store of the same files that neither sees nor disturbs this one's cache.
func (s *Store) Apart(cacheBytes int64) *Store {
	return NewStore(s.files, memory.NewBudget(cacheBytes), cacheBytes)
}

// Rows returns how many the segment says that it has.
func (r Reader) Rows() (int, error) {
	s, err := r.open()
	if err != nil {
		return 0, err
	}
	return s.rows, nil
}

// KeyWalker yields the keys of a segment's key index, row by row.
type KeyWalker struct {
	reader Reader
	index  *index.KeyIndex
	// page has the keys of the rows from first on.
	page       keys.Block
	first, row int
}

// WalkKeys starts at the first row. The table must merge on write, and the segment have a row.
func (r Reader) WalkKeys() (*KeyWalker, error) {
	s, err := r.open()
	if err != nil {
		return nil, err
	}
	keyPages, err := loadPart(s, keyIndex, index.ParseKeyIndex)
	return &KeyWalker{reader: r, index: keyPages}, err
}

// Next returns a key that is valid until the next call. There must be a further row.
func (w *KeyWalker) Next() ([]byte, error) {
	if w.row == w.first+w.page.Len() {
		page, err := w.reader.keyPage(w.index.PageOf(w.row))
		if err != nil {
			return nil, err
		}
		w.page.Reset()
		page.AppendKeys(&w.page, 0, math.MaxInt)
		w.first = w.row
	}
	w.row++
	return w.page.At(w.row - 1 - w.first), nil
}
