package window

import (
	"bytes"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// marking is the operator.Work that finds where partitions and groups start. Each lane has a stretch of pages.
type marking []markingLane

type markingLane struct {
	table     *table
	page, end int
	// last has the keys of the row before page. A lane starts a page early, only to learn them.
	last []types.Value

	reader    spill.Reader
	scratch   *vector.Batch
	heldBytes int64
	differs   []bool
}

func newMarking(t *table, env *operator.Env) marking {
	const minPagesPerLane = 16
	m := make(marking, max(min(env.Lanes, len(t.pages)/minPagesPerLane), 1))
	for i := range m {
		m[i] = markingLane{table: t, page: max(i*len(t.pages)/len(m)-1, 0), end: (i + 1) * len(t.pages) / len(m)}
	}
	return m
}

func (m marking) Lanes() int { return len(m) }

func (m marking) Step(lane int) (done bool, err error) {
	const pagesPerStep = 8
	l := &m[lane]
	if l.scratch == nil {
		l.scratch = vector.NewBatch(l.table.types)
	}
	for end := min(l.page+pagesPerStep, l.end); l.page < end; l.page++ {
		rows, err := l.table.pages[l.page].Load(&l.reader, l.scratch)
		if err != nil {
			return false, err
		}
		l.mark(rows)
	}
	if l.page == l.end {
		l.table.release(l.heldBytes)
		return true, nil
	}
	grown := l.scratch.SizeBytes() - l.heldBytes
	l.heldBytes += grown
	return false, l.table.reserve(grown)
}

func (l *markingLane) mark(rows *vector.Batch) {
	t, keys, hasLast := l.table, l.table.layout.keys, l.last != nil
	if !hasLast {
		l.last = make([]types.Value, len(keys))
	}
	l.differs = operator.Resized(l.differs, rows.Len)
	clear(l.differs)
	for i, key := range keys {
		v := rows.Columns[key.Column]
		if hasLast && !same(v.Type, l.last[i], v.Value(0)) {
			l.differs[0] = true
		}
		l.last[i] = v.Value(rows.Len - 1)
		findChanges(v, l.differs)
		if i+1 == t.layout.partitionKeys {
			t.partitions.set(t.firsts[l.page], l.differs)
		}
	}
	t.groups.set(t.firsts[l.page], l.differs)
}

func same(t types.Type, a, b types.Value) bool {
	if a.Null || b.Null {
		return a.Null == b.Null
	}
	return types.Compare(t, a, b) == 0
}

// findChanges sets differs for each row but the first whose value is not that of the row before.
func findChanges(v *vector.Vector, differs []bool) {
	if v.Type.Class() == types.Integral && v.Type.Kind != types.Numeric && !v.IsWide() && !v.HasNulls() {
		for row := 1; row < len(differs); row++ {
			differs[row] = differs[row] || v.Ints[row] != v.Ints[row-1]
		}
		return
	}
	isText := v.Type.Class() == types.Textual
	for row := 1; row < len(differs); row++ {
		switch {
		case differs[row]:
		case v.IsNull(row) || v.IsNull(row-1):
			differs[row] = v.Nulls[row] != v.Nulls[row-1]
		case isText:
			differs[row] = !bytes.Equal(v.Text(row), v.Text(row-1))
		default:
			differs[row] = types.Compare(v.Type, v.Value(row), v.Value(row-1)) != 0
		}
	}
}

// set marks some of the rows from first on. Another lane may have rows in the same word.
func (m marks) set(first int64, marked []bool) {
	var word uint64
	for i, isMarked := range marked {
		row := first + int64(i)
		if isMarked {
			word |= 1 << (row & 63)
		}
		if row&63 == 63 || i == len(marked)-1 {
			atomic.OrUint64(&m[row>>6], word)
			word = 0
		}
	}
}
