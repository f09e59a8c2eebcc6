package sequence

import (
	"maps"
	"slices"
	"sync"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

// Client is one connection's use of sequences. Any thread may use it.
type Client struct {
	store *Store

	mu sync.Mutex
	// current has the last value that it took from each sequence, and last is the sequence that it took from last.
	current map[catalog.ID]int64
	last    catalog.ID
	// unsaved has its moves by state, and moves counts all that it has made.
	unsaved map[catalog.ID]Move
	moves   uint64
}

// Move is how far a sequence has come in one of its states.
type Move struct {
	Sequence, State catalog.ID
	catalog.Progress
}

// IsIn reports whether a catalog or its recycle bin has the sequence in that state.
func (m Move) IsIn(c *catalog.Catalog) bool { return c.KeepsState(m.Sequence, m.State) }

// NewClient returns one that has taken no value.
func (s *Store) NewClient() *Client {
	return &Client{store: s, current: map[catalog.ID]int64{}, unsaved: map[catalog.ID]Move{}}
}

// Progress returns how far a sequence has come, whoever moved it.
func (c *Client) Progress(of *catalog.Sequence) catalog.Progress {
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	return c.store.progress(of)
}

// move needs c.mu.
func (c *Client) move(of *catalog.Sequence, change func(*catalog.Progress) error) error {
	progress, err := c.store.move(of, change)
	c.unsaved[of.State] = Move{of.ID, of.State, progress}
	c.moves++
	if err == nil && progress.Called {
		c.current[of.ID] = progress.Last
	}
	return err
}

// Take fills values with a sequence's next ones.
func (c *Client) Take(from *catalog.Sequence, values []int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.move(from, func(p *catalog.Progress) error {
		for i := range values {
			if err := advance(from, p); err != nil {
				return err
			}
			values[i] = p.Last
		}
		c.last = from.ID
		return nil
	})
}

// Set makes a value a sequence's last or, unless called, its next.
func (c *Client) Set(of *catalog.Sequence, value int64, called bool) error {
	if value < of.Min || value > of.Max {
		return sqlerr.New(sqlerr.NumericOutOfRange, `setval: value %d is out of bounds for sequence "%s" (%d..%d)`, value, of.Name, of.Min, of.Max)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.move(of, func(p *catalog.Progress) error {
		p.Last, p.Called = value, called
		return nil
	})
}

// Current returns the value that the connection last had from a sequence.
func (c *Client) Current(of *catalog.Sequence) (int64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	value, isDefined := c.current[of.ID]
	if !isDefined {
		return 0, sqlerr.New(sqlerr.ObjectNotInState, `currval of sequence "%s" is not yet defined in this session`, of.Name)
	}
	return value, nil
}

// Last returns the sequence that the connection last took from, or 0.
func (c *Client) Last() catalog.ID {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last
}

// Discard forgets what Current and Last return.
func (c *Client) Discard() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.current)
	c.last = 0
}

// Moves grows whenever the connection moves a sequence.
func (c *Client) Moves() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.moves
}

// Unsaved returns what a commit must store, so that no value which the connection has had is given again.
func (c *Client) Unsaved() (moves []Move) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, state := range slices.Sorted(maps.Keys(c.unsaved)) {
		moves = append(moves, c.unsaved[state])
	}
	return moves
}

// Saved takes some of Unsaved's answer off the list, unless they have moved on.
func (c *Client) Saved(moves []Move) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, move := range moves {
		if c.unsaved[move.State] == move {
			delete(c.unsaved, move.State)
		}
	}
}

// Fill returns a batch in which the NULLs of the given columns have their counters'
// next values, in row order. It shares the other columns with rows, which is not changed.
func (c *Client) Fill(table *catalog.Table, rows *vector.Batch, columns []int) (*vector.Batch, error) {
	if rows.Sel != nil {
		rows = rows.Clone()
	}
	filled := &vector.Batch{Columns: slices.Clone(rows.Columns), Len: rows.Len}
	for _, position := range columns {
		given, column := rows.Columns[position], &table.Columns[position]
		missing := 0
		for _, null := range given.Nulls {
			if null {
				missing++
			}
		}
		if missing == 0 {
			continue
		}
		values, fresh := slices.Clone(given.Ints), make([]int64, missing)
		if err := c.Take(&column.Counter.Sequence, fresh); err != nil {
			return nil, err
		}
		for row, null := range given.Nulls {
			if null {
				values[row], fresh = fresh[0], fresh[1:]
			}
		}
		filled.Columns[position] = &vector.Vector{Type: column.Type, Ints: values}
	}
	return filled, nil
}
