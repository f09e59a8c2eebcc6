package meta

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/internal/disk"
)

// maxRecent is far more commits than can be in flight when a publisher dies.
const maxRecent = 1 << 16

// Head is where a new writer starts from.
type Head struct {
	Last    CommitNumber
	Catalog catalog.Objects
	// Positions go by job.
	Positions map[catalog.ID]catalog.Position
	// Recent lists the latest commits of this epoch that have a transaction, oldest first.
	Recent []Outcome
	// RecentFrom is the commit from which on Recent is complete.
	RecentFrom CommitNumber
}

// Outcome says that a transaction committed.
type Outcome struct {
	Txn    TxnID
	Number CommitNumber
}

type outcomes struct {
	list []Outcome
	from CommitNumber
}

func (o *outcomes) add(outcome Outcome) {
	if len(o.list) == maxRecent {
		o.from, o.list = o.list[0].Number+1, o.list[1:]
	}
	o.list = append(o.list, outcome)
}

// Writer is the right to change the store, until the next Fence.
type Writer struct{ store *Store }

// Fence keeps every earlier writer from beginning another change. It never waits.
func (s *Store) Fence() *Writer {
	w := &Writer{s}
	s.writer.Store(w)
	return w
}

// Head waits for an earlier writer's change that is under way.
func (w *Writer) Head() (Head, error) {
	s := w.store
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.closed {
		return Head{}, errClosed
	}
	objects, err := new(definitions).assemble(s.state.values, s.summary.nextID)
	positions, malformed := s.state.positions()
	if err := cmp.Or(err, malformed); err != nil {
		return Head{}, damaged(s.kv.Path(), err)
	}
	return Head{Last: s.summary.last, Catalog: *objects, Positions: positions, Recent: slices.Clone(s.recent.list), RecentFrom: s.recent.from}, nil
}

func (w *Writer) mayWrite() error {
	if w != w.store.writer.Load() {
		return sqlerr.New(sqlerr.InternalError, "a newer writer has taken over the metadata")
	}
	return w.store.refusal
}

// Append makes commits durable with one write and one sync. An error means that none of them
// committed, unless it is 40003: then all or none did, and nothing more commits until the store is reopened.
// On a full disk it takes only lots in which every commit drops something for good and changes no tablet.
func (w *Writer) Append(commits []Commit) error {
	s := w.store
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := w.mayWrite(); err != nil {
		if slices.ContainsFunc(commits, func(c Commit) bool { return slices.Contains(s.doubtful, c.Txn) }) {
			return outcomeUnknown(err)
		}
		return err
	}
	if len(commits) == 0 {
		return nil
	}
	s.batch.start(s.summary)
	onlyDrops, fillsBin := true, false
	for i := range commits {
		commit := &commits[i]
		s.batch.addCommit(commit, &s.state)
		drops := len(commit.Unlabel) > 0
		if diff := commit.Catalog; diff != nil {
			drops, fillsBin = len(diff.Removed)+len(diff.DroppedTablets) > 0, len(diff.Added.Bin) > 0
		}
		onlyDrops = onlyDrops && drops && len(commit.Changes) == 0 && commit.Label == nil && commit.Advance == nil
	}
	// A drop into the recycle bin frees nothing, and so must leave the room to one that does.
	err := s.logBatch(onlyDrops && !fillsBin, nil)
	if fillsBin && sqlerr.Is(err, sqlerr.DiskFull) {
		err = sqlerr.From(err).WithHint("Add FORCE to free the space at once, or use DROP CATALOG RECYCLE BIN.")
	}
	for _, commit := range commits {
		switch {
		case commit.Txn == 0:
		case err == nil:
			s.recent.add(Outcome{commit.Txn, commit.Number})
		case s.refusal != nil:
			s.doubtful = append(s.doubtful, commit.Txn)
		}
	}
	return err
}

// logBatch makes the batch durable and then visible. If install is given, it runs at that same instant.
func (s *Store) logBatch(urgent bool, install func()) (err error) {
	if s.batch.err != nil {
		return s.batch.err
	}
	defer func() { s.isFailing.Store(err != nil) }()
	if s.unappliedBytes.Load() >= 4*s.logBytes {
		if err := s.Checkpoint(); err != nil && !urgent {
			return err
		}
	}
	record := s.batch.finish()
	if err := s.log.Reserve(len(record), urgent); err != nil {
		return disk.Fault(err, "extend", s.log.Path())
	}
	if err := s.log.Append(s.batch.summary.index, record); err != nil {
		// The kernel may have dropped the pages that it failed to write, so a second try proves nothing.
		s.refusal = sqlerr.New(sqlerr.IOError, "writes are refused since one to %q failed: %w", s.log.Path(), err).
			WithHint("Check the disk, then restart the server.")
		return outcomeUnknown(disk.Fault(err, "write to", s.log.Path()))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	_, err = decodeRecord(record, func(op operation) {
		s.keep(op)
		s.state.apply(op)
	})
	mustDecode(err)
	if install != nil {
		install()
	}
	s.summary = s.batch.summary
	s.unappliedBytes.Add(loggedBytes(len(record)))
	s.noteGarbage()
	return nil
}

func (s *Store) keep(op operation) { s.unapplied[op.owner] = append(s.unapplied[op.owner], op) }

func outcomeUnknown(cause error) error {
	return sqlerr.New(sqlerr.CompletionUnknown, "the outcome of the commit is unknown: %w", cause).
		WithHint("Check the disk, restart the server, and see whether the change is there.")
}
