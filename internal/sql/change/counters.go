package change

import (
	"maps"
	"slices"
	"sync"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

// Counters gives out the values of a node's AUTO_INCREMENT, serial and identity columns. Any thread may use it.
type Counters struct {
	mu   sync.Mutex
	used map[catalog.ID]int64
}

// NewCounters goes on from how many values each counter has given out.
func NewCounters(used map[catalog.ID]int64) *Counters {
	c := &Counters{used: map[catalog.ID]int64{}}
	maps.Copy(c.used, used)
	return c
}

// Used returns how many values a counter has given out.
func (c *Counters) Used(id catalog.ID) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.used[id]
}

// Fill returns a batch in which the NULLs of the given columns have their counters'
// next values, in row order. It shares the other columns with rows, which is not changed.
func (c *Counters) Fill(table *catalog.Table, rows *vector.Batch, columns []int) (*vector.Batch, error) {
	rows = dense(rows)
	filled := &vector.Batch{Columns: slices.Clone(rows.Columns), Len: rows.Len}
	for _, position := range columns {
		given, column := rows.Columns[position], &table.Columns[position]
		var missing int64
		for _, null := range given.Nulls {
			if null {
				missing++
			}
		}
		if missing == 0 {
			continue
		}
		next, ok := c.take(column, missing)
		if !ok {
			return nil, sqlerr.New(sqlerr.SequenceLimitExceeded, `column "%s" of relation "%s" has no more values of type %s to generate`,
				column.Name, table.Name, column.Type)
		}
		values := slices.Clone(given.Ints)
		for row, null := range given.Nulls {
			if null {
				values[row] = next
				next += column.Counter.Step
			}
		}
		filled.Columns[position] = &vector.Vector{Type: column.Type, Ints: values}
	}
	return filled, nil
}

// take returns the first of count values, unless the column's type has too few left.
func (c *Counters) take(column *catalog.Column, count int64) (first int64, ok bool) {
	counter := column.Counter
	low, high := counter.Min, counter.Max
	room, stride := uint64(high-counter.Start), uint64(counter.Step)
	if counter.Step < 0 {
		room, stride = uint64(counter.Start-low), uint64(-counter.Step)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	used := c.used[counter.ID]
	if uint64(used)+uint64(count-1) > room/stride {
		return 0, false
	}
	c.used[counter.ID] = used + count
	return counter.Start + used*counter.Step, true
}
