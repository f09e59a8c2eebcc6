package meta

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/blob"
)

// A replica is a store whose log is a cluster's. One node prepares a record, and all apply it once they have agreed on it.
// Whoever keeps that log stores a place with each checkpoint, which says where in it the KV stands.

// Redo repeats what a replica had applied after its last checkpoint.
type Redo struct{ store *Store }

// OpenReplica is Open for a node of a cluster. If the store has a place, it leaves the log to redo. If not, it is one node's until Adopt.
func OpenReplica(log Log, kv KV, logBytes int64, redo func(place []byte, r Redo) error) (*Store, error) {
	s := newStore(log, kv, logBytes)
	err := s.readSummary()
	if s.isReplica = s.summary.place != ""; err == nil && !s.isReplica {
		err = s.recover()
	} else if err == nil {
		s.recent.from = s.summary.last + 1
		if err = redo([]byte(s.summary.place), Redo{s}); err == nil {
			err = s.load()
		}
	}
	return s.opened(err)
}

// Record is Store.Apply.
func (r Redo) Record(record []byte) error {
	p, err := decodePrepared(record)
	if err != nil {
		return damaged(r.store.log.Path(), err)
	}
	for _, outcome := range p.outcomes {
		r.store.recent.add(outcome)
	}
	return r.store.replay(r.store.summary.index+1, p.body)
}

// RaiseEpoch is Store.RaiseEpoch.
func (r Redo) RaiseEpoch(epoch uint64) { r.store.RaiseEpoch(epoch) }

// Install is Store.Install.
func (r Redo) Install(dump, place []byte) error {
	installed, err := r.store.overwrite(dump, place)
	r.store.summary, r.store.recent = installed, outcomes{from: installed.last + 1}
	clear(r.store.unapplied)
	return err
}

// Adopt makes one node's store a replica, for good. The log is the caller's from then on, and holds records up to the one that place is given.
func (s *Store) Adopt(place func(logged uint64) []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.Checkpoint(); err != nil {
		return err
	}
	s.isReplica = true
	return s.Cut().Save(place(s.summary.index))
}

// RaiseEpoch notes that writers' ids of an epoch are in use, so that a restored copy gives out later ones.
func (s *Store) RaiseEpoch(epoch uint64) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.summary.epoch = max(s.summary.epoch, epoch)
}

// Prepare returns the record of some commits, and changes nothing. It holds until another is applied.
func (s *Store) Prepare(commits []Commit) ([]byte, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.batch.start(s.summary)
	var p prepared
	for i := range commits {
		if s.batch.addCommit(&commits[i], &s.state); commits[i].Txn != 0 {
			p.outcomes = append(p.outcomes, Outcome{commits[i].Txn, commits[i].Number})
		}
	}
	p.body = s.batch.finish()
	return p.encode(), s.batch.err
}

// PlanReclaim is the part of Reclaim that reads, for a replica. It returns nil if there is nothing to forget. A plan holds until another's record is applied.
func (s *Store) PlanReclaim(held Held) (*Reclamation, error) {
	s.reclaiming.Lock()
	defer s.reclaiming.Unlock()
	r, err := s.planReclaim(held)
	if err != nil {
		return nil, err
	}
	if s.looked = held[len(held)-1]; r.isEmpty() {
		return nil, nil
	}
	return r, nil
}

// PrepareReclaim is Prepare for a plan.
func (s *Store) PrepareReclaim(r *Reclamation) ([]byte, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.startReclaim(r)
	return prepared{body: s.batch.finish(), garbage: r.garbage, losses: slices.Concat(r.trimmed, r.dropped)}.encode(), s.batch.err
}

// Applied is what a record has changed for readers.
type Applied struct {
	Last CommitNumber
	// Catalog and Positions are nil if they are as before. The catalog shares the objects that are.
	Catalog   *catalog.Objects
	Positions map[catalog.ID]catalog.Position
	// Unlisted are the files that it has left to no rowset.
	Unlisted []blob.ID
}

// Apply follows a record that the cluster has agreed on. It does no I/O. One goroutine calls it and Current.
func (s *Store) Apply(record []byte) (applied Applied, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	p, malformed := decodePrepared(record)
	var operations []operation
	encoded, malformedBody := decodeRecord(p.body, func(op operation) { operations = append(operations, op) })
	after, err := decodeSummary(encoded, s.log.Path())
	if err = cmp.Or(err, damaged(s.log.Path(), cmp.Or(malformed, malformedBody))); err != nil {
		return Applied{}, err
	} else if after.index != s.summary.index+1 {
		return Applied{}, damaged(s.log.Path(), fmt.Errorf("record %d follows record %d", after.index, s.summary.index))
	}

	redefined, moved := after.nextID != s.summary.nextID, false
	s.mu.Lock()
	for _, op := range operations {
		s.keep(op)
		if s.state.apply(op); op.Key != nil {
			moved = moved || kindOf(op.Key) == kindPosition
			if kindOf(op.Key) == kindObject {
				redefined = true
				s.definitions.forget(catalog.ID(numberOf(op.Key)))
			}
		}
	}
	applied.Unlisted = s.state.reclaim(p.garbage, p.losses)
	s.summary = after
	s.unappliedBytes.Add(int64(len(record)))
	s.noteGarbage()
	s.mu.Unlock()

	for _, outcome := range p.outcomes {
		s.recent.add(outcome)
	}
	return s.describe(applied, redefined, moved)
}

// Current returns what readers start from, as if one record had brought it all.
func (s *Store) Current() (Applied, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.describe(Applied{}, true, true)
}

func (s *Store) describe(applied Applied, redefined, moved bool) (_ Applied, err error) {
	if applied.Last = s.summary.last; redefined {
		applied.Catalog, err = s.definitions.assemble(s.state.values, s.summary.nextID)
	}
	if moved && err == nil {
		applied.Positions, err = s.state.positions()
	}
	return applied, damaged(s.kv.Path(), err)
}

// Recent returns those parts of a Head.
func (s *Store) Recent() (recent []Outcome, from CommitNumber) {
	s.writing.Lock()
	defer s.writing.Unlock()
	return slices.Clone(s.recent.list), s.recent.from
}

// Revision returns a tablet's.
func (s *Store) Revision(id catalog.TabletID) Revision {
	state, _ := s.lookUp(id)
	return state.revision
}

var errOverwritten = errors.New("the node has fallen behind, and taken a new copy of the metadata")

func errIsReplica(path string) error {
	return sqlerr.New(sqlerr.ObjectNotInState, "%q belongs to a node of a cluster", path).
		WithHint("Start it with --cluster. To run its data on one node, restore a backup.")
}
