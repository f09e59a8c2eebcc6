package join

import (
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// none stands for no row. A table stores row+1, so that zeroed memory says none.
const none = -1

// table is build rows, with an index from a key to the first of the chain of rows that have it.
type table struct {
	*layout
	rows int
	// columns have at least one row, so that row 0 can stand in for none.
	columns, keys []*vector.Vector
	// dicts has a view of each textual column that can serve as a dictionary.
	dicts []*vector.Vector
	// longest bounds the bytes of text in a row.
	longest int

	// A table with keys has one of dense and hashed.
	dense  *denseIndex
	hashed *hashIndex
	// links gives each row the next of those that have equal keys. It is nil if there are none such.
	links []int32
	// marks has a bit for each row that has had a match, if the join needs them.
	marks []uint32

	account   *memory.Account
	heldBytes int64
}

// finder is one lane's scratch for work on an index.
type finder struct {
	hasher      operator.Hasher
	matchable   []int32
	rows, heads []int32
	slots       []uint64
	values      []int64
}

// find returns those of rows whose keys the table has, and the first build row with each's key.
// The lists are f's. The second means nothing if the join wants only keys.
func (t *table) find(f *finder, keys []*vector.Vector, rows []int32) (found, heads []int32) {
	f.rows, f.heads = operator.Resized(f.rows, len(rows)), operator.Resized(f.heads, len(rows))
	count := 0
	switch {
	case t.rows == 0:
	case t.dense != nil:
		count = t.dense.find(f, keys[0], rows)
	case t.hashed != nil:
		count = t.hashed.find(f, keys, t.layout.matchable(keys, rows, &f.matchable))
	default:
		count = copy(f.rows, rows)
		clear(f.heads)
	}
	return f.rows[:count], f.heads[:count]
}

// gather replaces the rows of dst by some of a column's. Text is not copied: its codes are the rows.
func (t *table) gather(dst *vector.Vector, column int, rows []int32) {
	src := t.columns[column]
	dst.Reset()
	if src.Type.Class() != types.Textual {
		dst.AppendRows(src, rows)
		return
	}
	codes := operator.Resized(dst.Ints, len(rows))[:len(rows)]
	for i, row := range rows {
		codes[i] = int64(row)
	}
	dst.Dict, dst.Ints = t.dicts[column], codes
	if src.HasNulls() {
		dst.Nulls = operator.Picked(dst.Nulls, src.Nulls, rows)
	}
}

func (t *table) isMarked(row int32) bool {
	return atomic.LoadUint32(&t.marks[row>>5])>>(row&31)&1 != 0
}

// mark notes a match, and reports whether it is the row's first. Lanes that only read a word do not fight over it.
func (t *table) mark(row int32) (isFirst bool) {
	bit := uint32(1) << (row & 31)
	return !t.isMarked(row) && atomic.OrUint32(&t.marks[row>>5], bit)&bit == 0
}

// charge puts the finished table on the account. Its rows have reserved as much while they were a pile.
func (t *table) charge(account *memory.Account, extraBytes int64) {
	size := extraBytes + int64(4*(len(t.links)+len(t.marks)))
	for _, v := range t.columns {
		size += v.SizeBytes()
	}
	if t.dense != nil {
		size += int64(8*len(t.dense.words) + 4*len(t.dense.heads))
	} else if t.hashed != nil {
		size += int64(8 * len(t.hashed.slots))
	}
	t.account, t.heldBytes = account, size
	account.Charge(size)
}

func (t *table) release() {
	if t != nil && t.account != nil {
		t.account.Release(t.heldBytes)
		t.heldBytes = 0
	}
}
