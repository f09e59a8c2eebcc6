package sequence

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

// Client is one connection's use of sequences. Any thread may use it.
type Client struct {
	keeper Keeper
	lapses atomic.Uint64

	mu sync.Mutex
	// current has the last value that it took from each sequence, and last is the sequence that it took from last.
	current map[catalog.ID]int64
	last    catalog.ID
	// unsaved has its moves by state, and moves counts all that it has made.
	unsaved map[catalog.ID]Move
	moves   uint64
	// term is that of all in unsaved.
	term uint64
}

// Move is how far a sequence has come in one of its states.
type Move struct {
	Sequence, State catalog.ID
	catalog.Progress
	// Term is, in a cluster, that of the leader whose Store made it. No other leader may save it.
	Term uint64
}

// IsIn reports whether a catalog or its recycle bin has the sequence in that state.
func (m Move) IsIn(c *catalog.Catalog) bool { return c.KeepsState(m.Sequence, m.State) }

// ErrLapsed fails what holds values that the present leader may give again.
var ErrLapsed = sqlerr.New(sqlerr.SerializationFailure, "the cluster's leader changed before the values taken from a sequence were saved").
	WithHint("Run the transaction again.")

// NewClient returns one that has taken no value.
func NewClient(keeper Keeper) *Client {
	return &Client{keeper: keeper, current: map[catalog.ID]int64{}, unsaved: map[catalog.ID]Move{}}
}

// Progress returns how far a sequence has come, whoever moved it.
func (c *Client) Progress(of *catalog.Sequence) (catalog.Progress, error) {
	move, err := c.keeper.Do(Op{Sequence: of}, nil)
	return move.Progress, err
}

// move holds no lock while the keeper works, so the moves of two threads may come back in either order.
func (c *Client) move(op Op, values []int64) error {
	move, err := c.keeper.Do(op, values)
	if move.State == 0 {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if move.Term < c.term {
		return ErrLapsed
	} else if c.enter(move.Term) {
		err = ErrLapsed
	}
	if c.moves++; move.Moves <= c.unsaved[move.State].Moves {
		return err
	}
	if c.unsaved[move.State] = move; err == nil && move.Called {
		c.current[move.Sequence] = move.Last
	}
	if err == nil && !op.Sets {
		c.last = move.Sequence
	}
	return err
}

// Enter forgets the unsaved moves of earlier terms, and what Current would return of them.
func (c *Client) Enter(term uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.enter(term)
}

func (c *Client) enter(term uint64) (forgets bool) {
	if term <= c.term {
		return false
	}
	if c.term = term; len(c.unsaved) == 0 {
		return false
	}
	for _, move := range c.unsaved {
		delete(c.current, move.Sequence)
	}
	clear(c.unsaved)
	c.lapses.Add(1)
	return true
}

// Lapses grows whenever unsaved moves are forgotten.
func (c *Client) Lapses() uint64 { return c.lapses.Load() }

// Take fills values with a sequence's next ones.
func (c *Client) Take(from *catalog.Sequence, values []int64) error {
	return c.move(Op{Sequence: from, Count: len(values)}, values)
}

// Set makes a value a sequence's last or, unless called, its next.
func (c *Client) Set(of *catalog.Sequence, value int64, called bool) error {
	if value < of.Min || value > of.Max {
		return sqlerr.New(sqlerr.NumericOutOfRange, `setval: value %d is out of bounds for sequence "%s" (%d..%d)`, value, of.Name, of.Min, of.Max)
	}
	return c.move(Op{Sequence: of, Sets: true, To: value, Called: called}, nil)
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
// It fails if Lapses has grown since the caller began.
func (c *Client) Unsaved(lapses uint64) (moves []Move, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if lapses != c.Lapses() {
		return nil, ErrLapsed
	}
	for _, state := range slices.Sorted(maps.Keys(c.unsaved)) {
		moves = append(moves, c.unsaved[state])
	}
	return moves, nil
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
