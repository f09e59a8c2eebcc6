// Package sequence gives out the values of sequences, and so of serial, identity
// and AUTO_INCREMENT columns. It works in memory, and says what is to be saved.
package sequence

import (
	"maps"
	"sync"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Store knows how far each of a node's sequences has come. Any thread may use it.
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

func (s *Store) progress(of *catalog.Sequence) catalog.Progress {
	if progress, hasMoved := s.byState[of.State]; hasMoved {
		return progress
	}
	return catalog.Progress{Last: of.First}
}

// move keeps what change makes of a sequence's progress, also if it fails, and returns that.
func (s *Store) move(of *catalog.Sequence, change func(*catalog.Progress) error) (catalog.Progress, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	progress := s.progress(of)
	err := change(&progress)
	progress.Moves++
	s.byState[of.State] = progress
	return progress, err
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
