package rowset

import (
	"bytes"
	"sort"

	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// input is one sorted source of a merge.
type input struct {
	source vector.Source
	// floor, if known, is not above any of its keys. The merge does not read it before it gets that far.
	floor []byte
}

// cursor is a merge's place in one input.
type cursor struct {
	// age orders the inputs, oldest first.
	age    int32
	source vector.Source
	batch  *vector.Batch
	keys   keys.Block
	// rows are those of the batch that are still to be merged.
	rows []int32
	// key is that of the first row, or the floor until there is a batch. Its prefix settles most comparisons.
	key    []byte
	prefix uint64
}

// everyRow is the selection of a batch that has none.
var everyRow = allRows(vector.BatchRows)

func selected(batch *vector.Batch) []int32 {
	if batch.Sel == nil {
		return everyRow[:batch.Len]
	}
	return batch.Sel
}

// refill reads the input's next batch, which may bring no rows.
func (c *cursor) refill(key []int) (ended bool, err error) {
	if c.batch, err = c.source.Next(); c.batch == nil || err != nil {
		c.keys, c.key = keys.Block{}, nil
		return true, err
	}
	if c.rows = selected(c.batch); len(c.rows) > 0 && len(key) > 0 {
		encodeColumns(&c.keys, c.batch, key)
		c.skip(0)
	}
	return false, nil
}

// isUnread reports whether the key of a cursor in the heap is only a floor.
func (c *cursor) isUnread() bool { return len(c.rows) == 0 }

func (c *cursor) skip(rows int) {
	if c.rows = c.rows[rows:]; len(c.rows) > 0 && c.keys.Len() > 0 {
		c.key = c.keys.At(int(c.rows[0]))
		c.prefix = keys.Prefix(c.key)
	}
}

// rowsBelow returns how many of the cursor's rows have keys below limit, or at it too.
func (c *cursor) rowsBelow(limit []byte, orAt bool) int {
	return sort.Search(len(c.rows), func(i int) bool {
		order := bytes.Compare(c.keys.At(int(c.rows[i])), limit)
		return order > 0 || order == 0 && !orAt
	})
}

func (c *cursor) before(other *cursor) bool {
	if c.prefix != other.prefix {
		return c.prefix < other.prefix
	}
	if order := bytes.Compare(c.key, other.key); order != 0 {
		return order < 0
	}
	// All the rows of a key must be at hand before the first is taken.
	if c.isUnread() != other.isUnread() {
		return c.isUnread()
	}
	return c.age < other.age
}

// cursorHeap has the cursor with the least key on top; of equal keys, the oldest.
type cursorHeap []*cursor

func (h *cursorHeap) push(c *cursor) {
	heap := append(*h, c)
	for i := len(heap) - 1; i > 0 && heap[i].before(heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i], heap[(i-1)/2] = heap[(i-1)/2], heap[i]
	}
	*h = heap
}

func (h *cursorHeap) pop() {
	last := len(*h) - 1
	(*h)[0] = (*h)[last]
	if *h = (*h)[:last]; last > 0 {
		h.sink()
	}
}

// sink moves the top cursor down to its place.
func (h cursorHeap) sink() {
	i, sinking := 0, h[0]
	for child := 1; child < len(h); child = 2*i + 1 {
		if child+1 < len(h) && h[child+1].before(h[child]) {
			child++
		}
		if !h[child].before(sinking) {
			break
		}
		h[i], i = h[child], child
	}
	h[i] = sinking
}

// runnerUp returns the cursor that would be on top without the top one, or nil.
func (h cursorHeap) runnerUp() *cursor {
	switch {
	case len(h) < 2:
		return nil
	case len(h) > 2 && h[2].before(h[1]):
		return h[2]
	default:
		return h[1]
	}
}
