package segment

import (
	"errors"
	"fmt"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
)

// ErrNotCached is the error of a Cached reader that would have to read its file.
var ErrNotCached = errors.New("a block is not in the cache")

// Cached returns a reader that never waits for a disk.
func (r Reader) Cached() Reader {
	r.onlyCached = true
	return r
}

// Find is Probe for one key.
func (r Reader) Find(key []byte) (row uint32, found bool, err error) {
	s, err := r.open()
	if err != nil || s.rows == 0 {
		return 0, false, err
	}
	keyPages, err := loadPart(s, keyIndex, index.ParseKeyIndex)
	if err != nil {
		return 0, false, err
	}
	ref := keyPages.PageFor(key)
	if bloom, err := load(r, ref.Bloom, index.ParseBloom); err != nil || !bloom.MayHold(keys.Hash(key)) {
		return 0, false, err
	}
	page, err := r.keyPage(ref)
	if err != nil {
		return 0, false, err
	}
	cursor := page.Start()
	position, found := cursor.Seek(key)
	return uint32(ref.From + position), found, nil
}

// Get fills values with some columns of one row, and returns how many pages that took. Their text may be the cache's.
func (r Reader) Get(table *catalog.Table, columns []int, row uint32, values []types.Value) (pages int, err error) {
	s, err := r.open()
	if err != nil {
		return 0, err
	} else if int(row) >= s.rows {
		return 0, r.damaged(r.sizeBytes, fmt.Sprintf("it has no row %d", row))
	}
	stored, err := s.storedRow(int(row))
	if err != nil {
		return 0, err
	} else if stored.index != nil {
		pages++
	}
	for i, position := range columns {
		var isThere, readsPage bool
		if values[i], isThere, err = stored.value(&table.Columns[position]); err != nil {
			return 0, r.damaged(stored.offset, err.Error())
		} else if isThere {
			continue
		}
		if values[i], readsPage, err = s.value(table, position, int(row)); err != nil {
			return 0, err
		} else if readsPage {
			pages++
		}
	}
	r.store.pagesRead.Add(int64(pages))
	return pages, nil
}

// value reads one row of a column.
func (s opened) value(table *catalog.Table, position, row int) (_ types.Value, readsPage bool, _ error) {
	column := &table.Columns[position]
	if isSplit, err := s.isSplit(column); err != nil {
		return types.Null, false, err
	} else if isSplit {
		taken, err := s.Take(table, []int{position}, []uint32{uint32(row)})
		if err != nil {
			return types.Null, false, err
		}
		return taken.Columns[0].Value(0), true, nil
	}
	ordinal, err := s.ordinal(column)
	if err != nil {
		return types.Null, false, err
	}
	ref := &ordinal.Pages[ordinal.Find(row)]
	if !ref.Zone.HasValue {
		return types.Null, false, nil
	} else if ordinal.IsMissing {
		return column.Missing.Value(), false, nil
	}
	page, err := load(s.Reader, ref.Extent, func(data []byte) (*encoding.Page, error) {
		return encoding.Parse(data, column.StoredType(), ref.To-ref.From)
	})
	if err != nil {
		return types.Null, false, err
	}
	return page.Value(row - ref.From), true, nil
}
