package segment

import (
	"errors"
	"fmt"
	"slices"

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
	var room [16]cell
	cells := room[:0]
	for i, position := range columns {
		var isThere bool
		if values[i], isThere, err = stored.value(&table.Columns[position]); err != nil {
			return 0, r.damaged(stored.offset, err.Error())
		} else if isThere {
			continue
		}
		isSplit, err := s.isSplit(&table.Columns[position])
		if isSplit {
			values[i], err = s.document(table, position, row)
			pages++
		} else if err == nil {
			cells, err = s.locate(cells, &table.Columns[position], int(row), &values[i])
		}
		if err != nil {
			return 0, err
		}
	}
	// With no lock between them, these reads wait for memory side by side.
	for _, c := range cells {
		*c.value = c.page.Value(c.row)
	}
	pages += len(cells)
	r.store.pagesRead.Add(int64(pages))
	return pages, nil
}

// document puts a VARIANT together, which may be too long a task for a caller that cannot wait.
func (s opened) document(table *catalog.Table, position int, row uint32) (types.Value, error) {
	if s.onlyCached {
		return types.Null, ErrNotCached
	}
	taken, err := s.Take(table, []int{position}, []uint32{row})
	if err != nil {
		return types.Null, err
	}
	return taken.Columns[0].Value(0), nil
}

// cell is a row of a page, and where its value is wanted.
type cell struct {
	page  *encoding.Page
	row   int
	value *types.Value
}

// locate adds the cell of a column's row. If that needs no page, it sets the value itself.
func (s opened) locate(cells []cell, column *catalog.Column, row int, value *types.Value) ([]cell, error) {
	list, err := s.pageList(column)
	if *value = types.Null; err != nil {
		return nil, err
	} else if list.starts == nil {
		if column.Missing != nil {
			*value = column.Missing.Value()
		}
		return cells, nil
	}
	next, _ := slices.BinarySearch(list.starts, uint32(row+1))
	from, to, ref := int(list.starts[next-1]), int(list.starts[next]), &list.pages[next-1]
	if ref.at.Size == 0 {
		return cells, nil
	}
	page, isCached := s.store.cache.getBy(&ref.shortcut, cacheKey{s.id, ref.at.Offset}).(*encoding.Page)
	if !isCached {
		page, err = load(s.Reader, ref.at, func(data []byte) (*encoding.Page, error) { return encoding.Parse(data, column.StoredType(), to-from) })
	}
	return append(cells, cell{page, row - from, value}), err
}

// pageList is a column's ordinal index without its zones. A lookup's time goes in waiting
// for memory, and this is found with no look at the directory, and searched in a few cache lines.
type pageList struct {
	// starts has each page's first row, and then the count of rows. It is nil if the segment lacks the column.
	starts []uint32
	pages  []listedPage
}

// listedPage has no extent if its rows are all NULL.
type listedPage struct {
	at       index.Extent
	shortcut shortcut
}

func (l *pageList) SizeBytes() int64 {
	const listBytes, pageBytes = 48, 28
	return listBytes + pageBytes*int64(cap(l.starts))
}

func (s opened) pageList(column *catalog.Column) (*pageList, error) {
	key := cacheKey{s.id, -1 - int(column.ID)} // No block has such an offset.
	if list, isCached := s.store.cache.get(key).(*pageList); isCached {
		return list, nil
	}
	ordinal, err := s.ordinal(column)
	if err != nil {
		return nil, err
	}
	list := new(pageList)
	if !ordinal.IsMissing {
		list.starts, list.pages = make([]uint32, len(ordinal.Pages)+1), make([]listedPage, len(ordinal.Pages))
		for i := range ordinal.Pages {
			list.starts[i+1], list.pages[i].at = uint32(ordinal.Pages[i].To), ordinal.Pages[i].Extent
		}
	}
	s.store.cache.add(key, list)
	return list, nil
}
