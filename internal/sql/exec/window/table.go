package window

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/order"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// table is the sorted rows. Once they are marked, sources share it and only read.
type table struct {
	layout *layout
	types  []types.Type
	rows   int64
	pages  []*order.Page
	// firsts has the first row of each page, and then rows.
	firsts []int64
	// partitions and groups mark the rows that start one, except row 0. A group is rows that are peers.
	partitions, groups marks
	// constants are as long as any page.
	constants []*vector.Vector
	// textBytes is at least the size of any one row's text, with that of the constants.
	textBytes int
	// heldBytes is what the table and its marking have of account.
	heldBytes atomic.Int64
	account   *memory.Account
}

func newTable(pages []*order.Page, l *layout, account *memory.Account) (*table, error) {
	t := &table{layout: l, types: expr.Types(l.stored.Exprs), pages: pages, firsts: make([]int64, 1, len(pages)+1), account: account}
	longest := 0
	for _, p := range pages {
		t.rows += int64(p.Rows)
		t.firsts = append(t.firsts, t.rows)
		t.textBytes, longest = max(t.textBytes, p.TextBytes), max(longest, p.Rows)
	}
	words := t.rows/64 + 1
	size := 2 * 8 * words
	for _, c := range l.constants {
		v := repeated(c, longest)
		t.constants, t.textBytes = append(t.constants, v), t.textBytes+len(c.Value.Text)
		size += v.SizeBytes()
	}
	if err := t.reserve(size); err != nil {
		return nil, err
	}
	t.partitions, t.groups = make(marks, words), make(marks, words)
	return t, nil
}

func (t *table) reserve(sizeBytes int64) error {
	err := t.account.Reserve(sizeBytes)
	if err == nil {
		t.heldBytes.Add(sizeBytes)
	}
	return err
}

func (t *table) release(sizeBytes int64) {
	t.heldBytes.Add(-sizeBytes)
	t.account.Release(sizeBytes)
}

func (t *table) close() { t.release(t.heldBytes.Load()) }

func repeated(c *expr.Const, rows int) *vector.Vector {
	one := vector.New(c.T)
	one.Append(c.Value)
	if c.T.Class() == types.Textual && !c.Value.Null {
		return &vector.Vector{Type: c.T, Dict: one, Ints: make([]int64, rows)}
	}
	v := vector.New(c.T)
	v.AppendRows(one, make([]int32, rows))
	return v
}

// pageOf returns the page that has a row, or the number of pages for the row after the last.
func (t *table) pageOf(row int64) int {
	page, isFirst := slices.BinarySearch(t.firsts, row)
	if !isFirst {
		page--
	}
	return page
}

// marks has a bit for each row.
type marks []uint64

// next returns the first marked row from a given one on, or limit if none comes before that.
func (m marks) next(from, limit int64) int64 {
	for from < limit {
		if word := m[from>>6] >> (from & 63); word != 0 {
			return min(from+int64(bits.TrailingZeros64(word)), limit)
		}
		from = (from | 63) + 1
	}
	return limit
}

// last returns the last marked row up to a given one, or 0.
func (m marks) last(row int64) int64 {
	for ; row >= 0; row = row&^63 - 1 {
		if word := m[row>>6] << (63 - row&63); word != 0 {
			return row - int64(bits.LeadingZeros64(word))
		}
	}
	return 0
}

// count returns how many of some rows are marked.
func (m marks) count(rows interval) (count int64) {
	for from := rows.from; from < rows.to; from = (from | 63) + 1 {
		word := m[from>>6] >> (from & 63)
		if rest := rows.to - from; rest < 64 {
			word &= 1<<rest - 1
		}
		count += int64(bits.OnesCount64(word))
	}
	return count
}

// skip returns the count'th marked row after a given one, or limit if that comes first.
func (m marks) skip(row, count, limit int64) int64 {
	for from := row + 1; count > 0; from = (from | 63) + 1 {
		if from >= limit {
			return limit
		}
		word := m[from>>6] >> (from & 63)
		if here := int64(bits.OnesCount64(word)); here < count {
			count -= here
			continue
		}
		for range count - 1 {
			word &= word - 1
		}
		return min(from+int64(bits.TrailingZeros64(word)), limit)
	}
	return row
}

// interval is the rows [from, to), which are none unless from is the less.
type interval struct{ from, to int64 }

func (i interval) rows() int64 { return max(i.to-i.from, 0) }

// place follows a row that moves forward, one at a time.
type place struct {
	partition, group interval
	// groupNumber counts from 0 in each partition.
	groupNumber int64
}

// moveTo takes any row at first, and then the same as before or the next. It reports whether that has entered a partition.
func (p *place) moveTo(t *table, row int64) bool {
	return row >= p.group.to && p.enterGroup(t, row)
}

func (p *place) enterGroup(t *table, row int64) (isFirst bool) {
	if p.partition.to == 0 {
		p.partition = interval{t.partitions.last(row), t.partitions.next(row+1, t.rows)}
		p.group = interval{t.groups.last(row), t.groups.next(row+1, p.partition.to)}
		p.groupNumber = t.groups.count(interval{p.partition.from + 1, row + 1})
		return true
	}
	p.groupNumber++
	if isFirst = row >= p.partition.to; isFirst {
		p.partition, p.groupNumber = interval{row, t.partitions.next(row+1, t.rows)}, 0
	}
	p.group = interval{row, t.groups.next(row+1, p.partition.to)}
	return isFirst
}

// pageRows returns the rows of a page.
func (t *table) pageRows(page int) interval { return interval{t.firsts[page], t.firsts[page+1]} }

// allRows lists the first so many rows of a page.
func allRows(count int) []int32 { return operator.Rows(&vector.Batch{Len: count}) }
