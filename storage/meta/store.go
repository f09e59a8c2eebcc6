package meta

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// defaultLogBytes gives a checkpoint about every 256 small appends, which adds under 1% to their syncs.
const defaultLogBytes = 2 << 20

// Store is a node's metadata. It is safe for concurrent use. Its locks are taken in the order declared.
type Store struct {
	log      Log
	kv       KV
	logBytes int64
	epoch    uint64
	// isReplica is set before the store is shared.
	isReplica bool

	// reclaiming lets Reclaim read beside appends: nothing else removes a tablet's entries.
	reclaiming sync.Mutex
	// looked is the commit through which Reclaim has visited the tablets that had a swap.
	looked CommitNumber
	// imaging counts the images that are still reading tablets, and keeps Reclaim, or a replica's checkpoints, from them. It rises under reclaiming.
	imaging atomic.Int32

	writing sync.Mutex
	batch   batch
	recent  outcomes
	// definitions are a replica's.
	definitions definitions
	// refusal is set for good by a failed append, or by Close.
	refusal error
	// doubtful are the transactions of that failed append.
	doubtful []TxnID

	checkpointing sync.Mutex

	// reading is shared while the KV is read, and keeps operations in memory for that long.
	reading sync.RWMutex
	closed  bool // changes under every lock above
	// unusable is why an Install failed, and changes likewise. So does installs, which counts them, under mu too.
	unusable error
	installs int

	// mu is never held during I/O. Summary and state, but for its files, change only under writing too.
	mu        sync.Mutex
	summary   summary
	state     state
	unapplied map[catalog.TabletID][]operation

	isFailing      atomic.Bool
	unappliedBytes atomic.Int64
	reclaimable    atomic.Uint64
	writer         atomic.Pointer[Writer]
}

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the metadata store is closed")

// Open recovers the store that a log and a KV hold, or creates it, and will close them. LogBytes, unless 0, is the
// size at which the log is recycled. A checkpoint is due at half of it, and at four times it Append runs one itself.
func Open(log Log, kv KV, logBytes int64) (*Store, error) {
	s := newStore(log, kv, logBytes)
	err := s.readSummary()
	if err == nil && s.summary.place != "" {
		err = errIsReplica(kv.Path())
	} else if err == nil {
		err = s.recover()
	}
	return s.opened(err)
}

func newStore(log Log, kv KV, logBytes int64) *Store {
	return &Store{log: log, kv: kv, logBytes: cmp.Or(logBytes, defaultLogBytes), state: newState(), unapplied: map[catalog.TabletID][]operation{}}
}

func (s *Store) opened(err error) (*Store, error) {
	if err != nil {
		_, _ = s.log.Close(), s.kv.Close()
		return nil, err
	}
	return s, nil
}

// Epoch counts the times that the store was opened. On a full disk the count becomes
// durable only with this epoch's first record, so an epoch that logged nothing may recur.
func (s *Store) Epoch() uint64 { return s.epoch }

// IsFailing reports whether the last record could not be logged, as on a disk that is full or broken.
func (s *Store) IsFailing() bool { return s.isFailing.Load() }

// Identify gives a new store a random number for its identity, which is durable with the next record.
func (s *Store) Identify(random func() uint64) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.summary.last == 0 {
		s.summary.identity = random()
	}
}

// Identity is the same in a store and in all its copies.
func (s *Store) Identity() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.summary.identity
}

// Close waits for calls under way, and applies the log if the disk has room.
func (s *Store) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.closed {
		return nil
	}
	err := unlessDiskFull(s.Checkpoint())
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	s.reading.Lock()
	defer s.reading.Unlock()
	s.closed, s.refusal = true, errClosed
	return errors.Join(err, s.log.Close(), s.kv.Close())
}

func unlessDiskFull(err error) error {
	if sqlerr.Is(err, sqlerr.DiskFull) {
		return nil
	}
	return err
}
