package planner

import (
	"slices"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

// locker runs a statement with FOR UPDATE or FOR SHARE. It reads a query's rows and claims their keys. If anything
// has committed meanwhile it reads again, until it has a result whose every row it had claimed beforehand.
type locker struct {
	*statement
	*bind.Locking
	// held has the keys that each lock has claimed.
	held     []map[string]bool
	readings int
}

func (s *statement) lock(b *bind.Locking) {
	l := &locker{statement: s, Locking: b, held: make([]map[string]bool, len(b.Locks))}
	if b.Find == nil {
		l.claimWhole(true, l.proceed)
	} else {
		l.claimWhole(false, l.read)
	}
}

// claimWhole claims the tables of all the locks, or only of those without a key.
func (l *locker) claimWhole(all bool, then func()) {
	shares := make([][]keyShare, len(l.Locks))
	for i, lock := range l.Locks {
		if all || lock.Key == nil {
			shares[i] = wholeTable(lock.Table)
		}
	}
	l.claimEach(shares, 0, then)
}

// claimEach takes what to claim for each lock, from the given one on.
func (l *locker) claimEach(shares [][]keyShare, i int, then func()) {
	for i < len(shares) && len(shares[i]) == 0 {
		i++
	}
	if i == len(shares) {
		then()
		return
	}
	lock, kind := l.Locks[i], tablet.Exclusive
	if lock.IsShared() {
		kind = tablet.Sharing
	} else if lock.Table.Model == catalog.Duplicate {
		kind = tablet.Marking
	}
	l.noWait = lock.NoWait
	l.claimRows(lock.Table, kind, shares[i], func() { l.claimEach(shares, i+1, then) })
}

func (l *locker) read() {
	l.readings++
	l.collect(l.Find, func(found *vector.Batch) {
		if found.Len > bind.MaxClaimedKeys {
			l.claimWhole(true, l.proceed)
			return
		}
		read := l.snapshot.Commit
		l.claimEach(l.unheld(found), 0, func() {
			switch {
			case l.snapshot.Commit == read:
				l.answer(found)
			case l.readings > narrowConflicts:
				l.claimWhole(true, l.proceed)
			default:
				l.read()
			}
		})
	})
}

// unheld returns the keys that each lock has yet to claim, and takes them as held.
func (l *locker) unheld(found *vector.Batch) [][]keyShare {
	shares := make([][]keyShare, len(l.Locks))
	for i, lock := range l.Locks {
		if lock.Key == nil || found.Len == 0 {
			continue
		}
		if l.held[i] == nil {
			l.held[i] = map[string]bool{}
		}
		for _, share := range shareKeys(lock.Table, found.Project(lock.Key)) {
			keys := slices.DeleteFunc(share.keys, func(key string) bool {
				had := l.held[i][key]
				l.held[i][key] = true
				return had
			})
			if len(keys) > 0 {
				shares[i] = append(shares[i], keyShare{Address: share.Address, keys: keys})
			}
		}
	}
	return shares
}

func (l *locker) answer(found *vector.Batch) {
	query := *l.Statement.(*bind.Query)
	query.Plan = &plan.Values{Rows: &vector.Batch{Columns: found.Columns[len(found.Columns)-len(query.Columns):], Len: found.Len}}
	l.run(&query)
}

// proceed runs the statement itself, whose writes the locks' claims do not cover.
func (l *locker) proceed() {
	l.claimed, l.noWait = false, false
	l.run(l.Statement)
}

// lockTables runs LOCK TABLE. No mode keeps readers out, since they read a snapshot.
func (s *statement) lockTables(b *bind.LockTables, tables []*catalog.Table) {
	next := func() { s.lockTables(b, tables[1:]) }
	switch s.noWait = b.NoWait; {
	case s.alone():
		s.abort(sqlerr.New(sqlerr.NoActiveTransaction, "LOCK TABLE can only be used in transaction blocks"))
	case len(tables) == 0 || b.Mode == parse.AccessShare:
		s.end(Ended{})
	case b.Mode <= parse.RowExclusive:
		s.admit(tables[0], next)
	case b.Mode == parse.Share:
		s.share(tables[0], next)
	default:
		s.keepOut(tables[0], next)
	}
}
