package planner

import (
	"slices"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/sql/sequence"
	"github.com/troupe-db/troupe/storage/meta"
)

// saver holds a query's rows back until the sequences that it has moved are durable, so that no crash can have a value given again.
type saver struct {
	// savedMoves is how many of the connection's moves the query need not wait for.
	savedMoves uint64
	held       []func()
	// saving is the writer of the commit that is under way, or 0.
	saving uint64
}

// whenSaved keeps the order of its calls.
func (s *statement) whenSaved(then func()) {
	if s.held = append(s.held, then); s.saving == 0 {
		s.saveSequences()
	}
}

// saveSequences commits apart from the statement's transaction, as no rollback takes a move back.
func (s *statement) saveSequences() {
	var moves []sequence.Move
	if now := s.sequences.Moves(); now != s.savedMoves {
		unsaved, err := s.sequences.Unsaved(s.txn.lapses)
		if err != nil {
			s.abort(err)
			return
		}
		// What only this transaction has yet is saved with it.
		s.savedMoves, moves = now, slices.DeleteFunc(unsaved, func(m sequence.Move) bool { return !m.IsIn(s.snapshot.Catalog) })
	}
	ready := s.held
	s.held = nil
	release := func() {
		for i := 0; i < len(ready) && !s.ended; i++ {
			ready[i]()
		}
	}
	if len(moves) == 0 {
		release()
		return
	}
	s.saving = s.env.Loads.Rowsets.NewWriter()
	s.startCommit(&publisher.Commit{Txn: meta.TxnID(s.saving), Moves: moves}, func(publisher.Outcome) {
		s.stopSaving()
		if s.sequences.Saved(moves); s.interruption != nil {
			s.abort(s.interruption)
		} else if release(); !s.ended && len(s.held) > 0 {
			s.saveSequences()
		}
	})
}

// commitWithMoves is startCommit for a commit that also saves the connection's sequences.
func (s *statement) commitWithMoves(commit *publisher.Commit, then func(publisher.Outcome)) {
	moves, err := s.sequences.Unsaved(s.txn.lapses)
	if err != nil {
		s.abort(err)
		return
	}
	commit.Moves = moves
	s.startCommit(commit, func(m publisher.Outcome) {
		s.sequences.Saved(moves)
		then(m)
	})
}

func (s *statement) stopSaving() {
	if s.saving != 0 {
		s.env.Loads.Rowsets.EndWriter(s.saving)
		s.saving = 0
	}
}
