package order

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// marksPerTop is how finely runs are sampled: the cutoff admits up to one such part too many for each run.
const marksPerTop = 16

// cutoff is a key that at least Top of a lane's rows sort at or before.
type cutoff struct {
	// key is nil until there are that many rows.
	key []byte
	// leading holds for the first key column of every row before key that is not NULL there.
	leading    filter.Condition
	hasLeading bool
	// ahead is leading without its ties, and second holds for the second key column of those that are before key.
	ahead, second filter.Condition
	hasSecond     bool

	marks                  []mark
	markedRows, marksBytes int64

	candidates *vector.Batch
	keys       keys.Block
	selected   []int32
	admitted   []int32
}

// mark stands for a row of a run, and for the rows between it and the run's previous mark.
type mark struct {
	key             []byte
	leading, second types.Value
	rows            int
}

func (c *cutoff) sizeBytes() int64 {
	if c.candidates == nil {
		return c.marksBytes
	}
	return c.marksBytes + c.candidates.SizeBytes() + c.keys.SizeBytes()
}

func (m mark) sizeBytes() int64 {
	return int64(unsafe.Sizeof(m)) + int64(len(m.key)+len(m.leading.Text)+len(m.second.Text))
}

// tighten takes a new run into account, which is the given rows of b, and reports whether the cutoff has moved.
func (c *cutoff) tighten(s *Sort, b *vector.Batch, block *keys.Block, order []int32) bool {
	stride := int(min(max(s.top/marksPerTop, 1), runRows))
	for rows := range slices.Chunk(order, stride) {
		last := int(rows[len(rows)-1])
		m := mark{key: append([]byte{}, block.At(last)...), leading: types.Null, second: types.Null, rows: len(rows)}
		if len(s.keyColumns) > 0 {
			m.leading = b.Columns[s.keyColumns[0]].Value(last)
		}
		if len(s.keyColumns) > 1 {
			m.second = b.Columns[s.keyColumns[1]].Value(last)
		}
		c.marks = append(c.marks, m)
		c.marksBytes += m.sizeBytes()
		c.markedRows += int64(m.rows)
	}
	// Sorting is put off until it can find a cutoff.
	if c.markedRows < s.top {
		return false
	}
	slices.SortStableFunc(c.marks, func(a, b mark) int { return bytes.Compare(a.key, b.key) })
	last := len(c.marks) - 1
	for ; c.markedRows-int64(c.marks[last].rows) >= s.top; last-- {
		c.markedRows -= int64(c.marks[last].rows)
		c.marksBytes -= c.marks[last].sizeBytes()
	}
	c.marks = slices.Delete(c.marks, last+1, len(c.marks))
	if c.key != nil && bytes.Equal(c.key, c.marks[last].key) {
		return false
	}
	c.moveTo(s, c.marks[last])
	return true
}

func (c *cutoff) moveTo(s *Sort, m mark) {
	if c.key, c.hasLeading = m.key, !m.leading.Null; !c.hasLeading {
		return
	}
	c.leading, c.ahead = s.before(0, m.leading, len(s.keyColumns) > 1), s.before(0, m.leading, false)
	if c.hasSecond = !m.second.Null; c.hasSecond {
		c.second = s.before(1, m.second, true)
	}
	if s.tightened != nil {
		s.tightened(c.leading)
	}
}

// before returns the condition for the values of a key that sort before one, or perhaps with it.
func (s *Sort) before(key int, value types.Value, orWith bool) filter.Condition {
	bound := filter.Bound{Set: true, Inclusive: orWith, Value: value}
	if s.orders[key].Descending {
		return filter.Condition{Low: bound}
	}
	return filter.Condition{High: bound}
}

// canTest reports whether a key column has no NULL that a condition would wrongly rule out.
func (s *Sort) canTest(key int, b *vector.Batch) bool {
	return s.orders[key].NullsLast || !b.Columns[s.keyColumns[key]].HasNulls()
}

// dropBeaten frees the pages that start after the cutoff.
func (l *lane) dropBeaten() {
	for _, r := range l.runs {
		for len(r.pages) > 0 {
			last := len(r.pages) - 1
			p := r.pages[last]
			first := p.first
			if p.IsResident() {
				first = p.keys.At(0)
			}
			if bytes.Compare(first, l.cutoff.key) <= 0 {
				break
			}
			if p.IsResident() {
				l.residentBytes -= p.meter.heldBytes
			}
			p.Free()
			r.pages = slices.Delete(r.pages, last, last+1)
		}
	}
	isEmpty := func(r *run) bool { return len(r.pages) == 0 }
	l.runs, l.resident = slices.DeleteFunc(l.runs, isEmpty), slices.DeleteFunc(l.resident, isEmpty)
}

// admit lists the rows of b that sort before the cutoff. Most fall to a test
// of one or two columns, before any key is encoded.
func (c *cutoff) admit(s *Sort, b *vector.Batch) []int32 {
	rows := operator.Rows(b)
	if c.hasLeading && s.canTest(0, b) {
		v := b.Columns[s.keyColumns[0]]
		c.selected = c.leading.Select(v, b.Sel, c.selected)
		if c.hasSecond && s.canTest(1, b) {
			// If all that are left tie, as small counts do, the next key decides.
			if c.admitted = c.ahead.Select(v, c.selected, c.admitted); len(c.admitted) == 0 {
				c.selected = c.second.Select(b.Columns[s.keyColumns[1]], c.selected, c.selected)
			}
		}
		rows = c.selected
	}
	if c.candidates == nil {
		c.candidates = &vector.Batch{}
		for _, column := range s.keyColumns {
			c.candidates.Columns = append(c.candidates.Columns, vector.New(s.types[column]))
		}
	}
	c.candidates.Reset()
	for i, column := range s.keyColumns {
		c.candidates.Columns[i].AppendRows(b.Columns[column], rows)
	}
	c.keys.Encode(c.candidates.Columns, s.orders, len(rows))
	c.admitted = c.admitted[:0]
	for i, row := range rows {
		if bytes.Compare(c.keys.At(i), c.key) < 0 {
			c.admitted = append(c.admitted, row)
		}
	}
	return c.admitted
}
