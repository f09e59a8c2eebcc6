package order

import (
	"bytes"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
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
	marks      []mark

	candidates *vector.Batch
	keys       keys.Block
	selected   []int32
	admitted   []int32
}

// mark stands for a row of a run, and for the rows between it and the run's previous mark.
type mark struct {
	run       *run
	row, rows int
}

func (m mark) key() []byte { return m.run.keys.At(m.row) }

func (c *cutoff) sizeBytes() int64 {
	if c.candidates == nil {
		return 0
	}
	return c.candidates.SizeBytes() + c.keys.SizeBytes()
}

// tighten takes the last of runs into account, and returns those that still matter.
func (c *cutoff) tighten(s *Sort, runs []*run) []*run {
	added := runs[len(runs)-1]
	stride := int(min(max(s.top/marksPerTop, 1), vector.BatchRows))
	for from := 0; from < added.rows.Len; from += stride {
		to := min(from+stride, added.rows.Len)
		c.marks = append(c.marks, mark{run: added, row: to - 1, rows: to - from})
	}
	// Sorting is put off until it can find a cutoff.
	if int64(len(c.marks)*stride) < s.top {
		return runs
	}
	slices.SortStableFunc(c.marks, func(a, b mark) int { return bytes.Compare(a.key(), b.key()) })
	var reached int64
	for i, m := range c.marks {
		if reached += int64(m.rows); reached >= s.top {
			c.marks = slices.Delete(c.marks, i+1, len(c.marks))
			c.moveTo(s, m)
			return slices.DeleteFunc(runs, func(r *run) bool {
				beaten := bytes.Compare(r.keys.At(0), c.key) > 0
				if beaten {
					r.meter.Release()
				}
				return beaten
			})
		}
	}
	return runs
}

func (c *cutoff) moveTo(s *Sort, m mark) {
	c.key = m.key()
	if len(s.keyColumns) == 0 {
		return
	}
	bound := filter.Bound{Set: true, Inclusive: len(s.keyColumns) > 1, Value: m.run.rows.Columns[s.keyColumns[0]].Value(m.row)}
	c.leading, c.hasLeading = filter.Condition{High: bound}, !bound.Value.Null
	if s.orders[0].Descending {
		c.leading = filter.Condition{Low: bound}
	}
}

// admit lists the rows of b that sort before the cutoff. Most fall to a test
// of one column, before any key is encoded.
func (c *cutoff) admit(s *Sort, b *vector.Batch) []int32 {
	rows := operator.Rows(b)
	if c.hasLeading {
		if v := b.Columns[s.keyColumns[0]]; s.orders[0].NullsLast || !v.HasNulls() {
			c.selected = c.leading.Select(v, b.Sel, c.selected)
			rows = c.selected
		}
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
