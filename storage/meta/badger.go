package meta

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/troupe-db/troupe/storage/internal/disk"
)

const (
	// memTableBytes may rise but never fall: Badger exits if it recovers a larger table than it has room for.
	memTableBytes = 4 << 20
	// valueThresholdBytes keeps inline rowsets and marks out of the value log, and is under the 15% of a memtable that a transaction holds.
	valueThresholdBytes = 256 << 10
	valueLogBytes       = 16 << 20
)

// badgerKV is the real KV. Badger writes through mapped memory, where a full disk is SIGBUS and not an error.
// So it is written only while a reserve is free, is opened read-only without one, and has a ballast to close with.
type badgerKV struct {
	folder  folder
	ballast ballast
	// failure ends all writing: Badger's own log may have a hole, behind which recovery would find nothing.
	failure error
	// overheadBytes is what the files took beyond the entries after the last Shrink.
	overheadBytes int64

	mu sync.RWMutex // guards the reopening of db
	db *badger.DB
}

func (k *badgerKV) Path() string { return k.folder.badgerDir() }

func (k *badgerKV) options() badger.Options {
	return badger.DefaultOptions(k.Path()).
		WithLogger(badgerLogger{k.folder.logger}).
		WithMetricsEnabled(false).
		WithSyncWrites(true).
		WithDetectConflicts(false).
		WithChecksumVerificationMode(options.OnBlockRead).
		WithVerifyValueChecksum(true).
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithMemTableSize(memTableBytes).
		WithNumMemtables(1).
		WithNumCompactors(2).
		WithNumLevelZeroTables(2).
		WithValueThreshold(valueThresholdBytes).
		WithValueLogFileSize(valueLogBytes)
}

func (k *badgerKV) open(o badger.Options) (err error) {
	defer catch(k.Path(), &err, debug.SetPanicOnFault(true))
	db, err := badger.Open(o)
	if err == nil {
		k.db = db
	}
	return err
}

func (k *badgerKV) isWritable() bool { return k.db != nil && !k.db.Opts().ReadOnly }

// catch, deferred, turns a panic or memory fault over damaged bytes into an error.
func catch(path string, err *error, panicOnFault bool) {
	debug.SetPanicOnFault(panicOnFault)
	if r := recover(); r != nil {
		reason, _, _ := strings.Cut(strings.TrimSpace(fmt.Sprint(r)), "\n")
		*err = damaged(path, fmt.Errorf("it cannot be decoded (%s)", reason))
	}
}

func (k *badgerKV) Scan(prefix []byte, visit func(Entry) error) (err error) {
	k.mu.RLock()
	defer k.mu.RUnlock()
	if k.db == nil {
		return k.failure
	}
	defer catch(k.Path(), &err, debug.SetPanicOnFault(true))
	return k.db.View(func(txn *badger.Txn) error {
		items := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
		defer items.Close()
		for items.Rewind(); items.Valid(); items.Next() {
			item := items.Item()
			if err := item.Value(func(value []byte) error { return visit(Entry{item.Key(), value}) }); err != nil {
				return err
			}
		}
		return nil
	})
}

func (k *badgerKV) Write(entries []Entry) error {
	if k.failure != nil {
		return k.failure
	}
	var sizeBytes int64
	for _, e := range entries {
		sizeBytes += e.sizeBytes() + entryOverheadBytes
	}
	// Each byte goes to Badger's own log and then to a table.
	if err := k.folder.needRoom(k.Path(), badgerReserveBytes+2*sizeBytes); err != nil {
		return err
	}
	if err := k.ballast.add(sizeBytes); err != nil {
		return err
	}
	if !k.isWritable() {
		if err := k.reopen(k.options()); err != nil {
			return err
		}
	}
	if k.failure = k.commit(entries); k.failure != nil {
		return k.failure
	}
	k.collectValues()
	return nil
}

// collectValues rewrites one file of the value log that is mostly dead, and reports whether there was one.
func (k *badgerKV) collectValues() bool {
	err := k.db.RunValueLogGC(0.5)
	if err != nil && !errors.Is(err, badger.ErrNoRewrite) {
		k.folder.logger.Warn("could not shrink Badger's value log", "error", err)
	}
	return err == nil
}

// reopen closes Badger and opens it again, once for each set of options.
func (k *badgerKV) reopen(each ...badger.Options) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, o := range each {
		k.failure, k.db = k.db.Close(), nil
		if k.failure == nil {
			k.failure = k.open(o)
		}
		if k.failure != nil {
			break
		}
	}
	return k.failure
}

// commit writes as many transactions as it takes, each synced before the next begins.
func (k *badgerKV) commit(entries []Entry) error {
	for len(entries) > 0 {
		err := k.db.Update(func(txn *badger.Txn) error {
			for taken := 0; len(entries) > 0; taken, entries = taken+1, entries[1:] {
				var err error
				if e := entries[0]; e.Value == nil {
					err = txn.Delete(e.Key)
				} else {
					err = txn.Set(e.Key, e.Value)
				}
				if errors.Is(err, badger.ErrTxnTooBig) && taken > 0 {
					break
				} else if err != nil {
					return err
				}
			}
			return nil
		})
		if err == nil {
			// Badger does not sync the name of a new memtable's file.
			err = disk.SyncDir(k.Path())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (k *badgerKV) Close() error {
	if k.db == nil {
		return nil
	}
	if k.isWritable() {
		if err := k.makeRoomToFlush(); err != nil {
			return err // Left open, Badger's files are as a crash leaves them.
		}
	}
	return disk.Fault(k.db.Close(), "close", k.Path())
}

// badgerLogger passes on Badger's warnings, and drops its account of routine work.
type badgerLogger struct{ logger *slog.Logger }

func (l badgerLogger) Errorf(format string, args ...any) { l.Warningf(format, args...) }
func (l badgerLogger) Infof(string, ...any)              {}
func (l badgerLogger) Debugf(string, ...any)             {}

func (l badgerLogger) Warningf(format string, args ...any) {
	l.logger.Warn("badger: " + strings.TrimSpace(fmt.Sprintf(format, args...)))
}
