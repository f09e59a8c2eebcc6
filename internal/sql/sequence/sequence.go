// Package sequence gives out the values of sequences, and so of serial, identity
// and AUTO_INCREMENT columns. It works in memory, and says what is to be saved.
package sequence

import (
	"maps"
	"sync"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Op is something to do to a sequence. With only Sequence set, it reads.
type Op struct {
	Sequence *catalog.Sequence
	// Count is how many values it takes.
	Count int
	// Sets makes To the last value or, unless Called, the next.
	Sets, Called bool
	To           int64
}

// Apply returns how far the op takes a sequence, also if it fails. It fills values, unless that is nil.
func (op Op) Apply(p catalog.Progress, values []int64) (catalog.Progress, error) {
	if op.Sets {
		p.Last, p.Called = op.To, op.Called
	} else if op.Count == 0 {
		return p, nil
	}
	p.Moves++
	for i := range op.Count {
		if err := advance(op.Sequence, &p); err != nil {
			return p, err
		}
		if values != nil {
			values[i] = p.Last
		}
	}
	return p, nil
}

// Keeper carries ops out. Any thread may use it, but in a cluster only a job, since it then waits for the leader.
type Keeper interface {
	// Do fills values. The Move has no State if the sequence was not reached.
	Do(op Op, values []int64) (Move, error)
}

// Store is the Keeper that knows how far each sequence has come.
type Store struct {
	mu      sync.Mutex
	byState map[catalog.ID]catalog.Progress
}

// NewStore goes on from what was saved.
func NewStore(byState map[catalog.ID]catalog.Progress) *Store {
	s := &Store{byState: map[catalog.ID]catalog.Progress{}}
	maps.Copy(s.byState, byState)
	return s
}

// Do implements Keeper.
func (s *Store) Do(op Op, values []int64) (Move, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	of := op.Sequence
	before, hasMoved := s.byState[of.State]
	if !hasMoved {
		before.Last = of.First
	}
	after, err := op.Apply(before, values)
	if after != before {
		s.byState[of.State] = after
	}
	return Move{Sequence: of.ID, State: of.State, Progress: after}, err
}

// advance makes Last the next value.
func advance(of *catalog.Sequence, p *catalog.Progress) error {
	if !p.Called {
		p.Called = true
		return nil
	}
	next := p.Last + of.Step
	end, limit, again := "maximum", of.Max, of.Min
	isPast := next > of.Max || next < p.Last
	if of.Step < 0 {
		end, limit, again = "minimum", of.Min, of.Max
		isPast = next < of.Min || next > p.Last
	}
	switch {
	case !isPast:
		p.Last = next
	case of.Cycle:
		p.Last = again
	default:
		return sqlerr.New(sqlerr.SequenceLimitExceeded, `nextval: reached %s value of sequence "%s" (%d)`, end, of.Name, limit)
	}
	return nil
}
