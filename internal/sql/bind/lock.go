package bind

import (
	"maps"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Locking is a statement with a clause such as FOR UPDATE.
type Locking struct {
	Statement Statement
	Locks     []RowLock
	// Find is set if a lock has a Key, and Statement is then a *Query. It yields
	// the first MaxClaimedKeys+1 of the query's rows, each after the keys.
	Find plan.Node
}

// RowLock asks for the rows of a table that a query reads.
type RowLock struct {
	Table *catalog.Table
	// Strength is that of parse.RowLock.
	Strength string
	NoWait   bool
	// Key has the positions in Find of the table's key. Without it, the whole table is to be claimed.
	Key []int
}

// IsShared reports whether others may lock the rows in the same way.
func (l RowLock) IsShared() bool { return strings.HasSuffix(l.Strength, "SHARE") }

// LockTables is LOCK TABLE.
type LockTables struct {
	Tables []*catalog.Table
	Mode   parse.LockMode
	NoWait bool
}

func (*Locking) statement()    {}
func (*LockTables) statement() {}

// lockable is what a locking clause finds within a query or a join.
type lockable struct {
	sources []*source
	isJoin  bool
	// obstacle, unless empty, is what keeps a row of the query from being a row of its tables.
	obstacle string
}

// lockState is what the binder keeps of locking clauses.
type lockState struct {
	// outermost is the query whose rows go to the client, or nil. keys are the first columns of find.
	outermost *parse.Select
	keys      []logical.ID
	all       []RowLock
	find      plan.Node
}

func (q *selection) lockable(n *parse.Select) *lockable {
	l := &lockable{}
	if q.names != nil {
		l.sources = q.names.sources
	}
	switch {
	case n.Distinct || n.DistinctOn != nil:
		l.obstacle = "DISTINCT clause"
	case n.GroupBy != nil:
		l.obstacle = "GROUP BY clause"
	case n.Having != nil:
		l.obstacle = "HAVING clause"
	case len(q.level.aggregates.Calls) > 0:
		l.obstacle = "aggregate functions"
	case len(q.level.windows) > 0:
		l.obstacle = "window functions"
	case len(q.level.sets) > 0:
		l.obstacle = "set-returning functions in the target list"
	}
	return l
}

// lockRows applies a query's locking clauses.
func (s scope) lockRows(n *parse.Select, query *lockable) error {
	for _, clause := range n.Locks {
		if s.views.references != nil {
			return sqlerr.Unsupported("%s in a view", clause.Strength).At(clause.Position())
		}
		l := locker{s, clause, n == s.locks.outermost}
		chosen, err := l.choose(query)
		if err == nil {
			err = l.lockAll(chosen, s.role())
		}
		if err != nil {
			return pointAt(clause, err)
		}
	}
	return nil
}

// locker applies one clause.
type locker struct {
	scope
	parse.RowLock
	isOutermost bool
}

// choose returns the part of a query that OF names.
func (l locker) choose(query *lockable) (*lockable, error) {
	if l.Of == nil || query.obstacle != "" {
		return query, nil
	}
	chosen := &lockable{}
	for _, name := range l.Of {
		i := slices.IndexFunc(query.sources, func(s *source) bool { return s.name == name.Text })
		if i < 0 {
			return nil, sqlerr.New(sqlerr.UndefinedTable, `relation "%s" in %s clause not found in FROM clause`, name.Text, l.Strength).At(name.Position())
		}
		named := query.sources[i]
		if named.relation == (relation{}) && (named.within == nil || named.within.isJoin) {
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "%s cannot be applied to a join, a function or a WITH query", l.Strength).At(name.Position())
		}
		chosen.sources = append(chosen.sources, named)
	}
	return chosen, nil
}

// lockAll locks the tables within a query, also those of its subqueries and views in FROM, by the privileges of a role.
func (l locker) lockAll(query *lockable, role catalog.ID) error {
	if query.obstacle != "" {
		return sqlerr.New(sqlerr.FeatureNotSupported, "%s is not allowed with %s", l.Strength, query.obstacle)
	}
	for _, source := range query.sources {
		if source.table == nil && source.within == nil {
			continue
		}
		if source.nullable {
			return sqlerr.New(sqlerr.FeatureNotSupported, "%s cannot be applied to the nullable side of an outer join", l.Strength)
		}
		within, err := l.requireWithin(source.relation, role, catalog.Update)
		if err != nil {
			return err
		}
		if source.table != nil && source.table.View != nil {
			return sqlerr.New(sqlerr.WrongObjectType, `cannot lock rows in materialized view "%s"`, source.table.Name)
		} else if source.table != nil {
			if err := l.refuseMirror(source.table, "lock rows in", lockHint); err != nil {
				return err
			}
			l.lock(source)
		} else if err := l.lockAll(source.within, within); err != nil {
			return err
		}
	}
	return nil
}

func (l locker) lock(source *source) {
	lock := RowLock{Table: source.table, Strength: l.Strength, NoWait: l.NoWait}
	if l.isOutermost && source.table.Model == catalog.Unique {
		for _, id := range identityOf(source) {
			lock.Key, l.locks.keys = append(lock.Key, len(l.locks.keys)), append(l.locks.keys, id)
		}
	}
	l.locks.all = append(l.locks.all, lock)
}

// planLocks makes Locking.Find, whose first columns are the keys.
func (b *binder) planLocks(r *result) error {
	if b.locks.keys == nil {
		return nil
	}
	return b.plan(&b.locks.find, claimable(r.node), slices.Concat(b.locks.keys, r.ids()))
}

// withLocks returns a statement together with its locking clauses.
func (b *binder) withLocks(bound Statement) (Statement, error) {
	if b.locks.all == nil {
		return bound, nil
	}
	locking := &Locking{Statement: bound, Locks: b.locks.all}
	return locking, b.whenInformed(func() error {
		locking.Find = b.locks.find
		return nil
	})
}

// requireWithin is require for a role that may be a view's owner. It returns whose privileges count within the relation.
func (b *binder) requireWithin(named relation, role catalog.ID, anyOf catalog.Privileges) (within catalog.ID, err error) {
	id, _ := named.identity()
	if (named.table != nil || named.view != nil) && !b.params.describing {
		err = b.env.require(role, id, anyOf)
	}
	if named.view != nil {
		return b.env.Catalog.OwnerOf(id), err
	}
	return role, err
}

// lockPrivileges returns those of which any allows a mode.
func lockPrivileges(mode parse.LockMode) catalog.Privileges {
	anyOf := catalog.Update | catalog.Delete | catalog.Truncate | catalog.Maintain
	if mode <= parse.RowExclusive {
		anyOf |= catalog.Insert
	}
	if mode == parse.AccessShare {
		anyOf |= catalog.Select
	}
	return anyOf
}

// bindLockTables takes a view for all the tables that it reads.
func (b *binder) bindLockTables(n *parse.LockTables) (*LockTables, error) {
	type request struct {
		relation
		role catalog.ID
	}
	var requests []request
	for _, ref := range n.Tables {
		named, err := b.lookUp(ref.Name)
		if err != nil {
			return nil, err
		}
		requests = append(requests, request{named, b.role()})
	}
	bound, seen, c := &LockTables{Mode: n.Mode, NoWait: n.NoWait}, map[request]bool{}, b.env.Catalog
	for ; len(requests) > 0; requests = requests[1:] {
		r := requests[0]
		if seen[r] {
			continue
		}
		seen[r] = true
		owner, err := b.requireWithin(r.relation, r.role, lockPrivileges(n.Mode))
		switch {
		case err != nil:
			return nil, err
		case r.table != nil:
			if err := b.refuseMirror(r.table, "keep writers out of", lockHint); n.Mode > parse.RowExclusive && err != nil {
				return nil, err
			}
			bound.Tables = append(bound.Tables, r.table)
		case r.view != nil:
			for _, name := range slices.Sorted(maps.Keys(r.view.References)) {
				id := r.view.References[name].ID
				requests = append(requests, request{relation{table: c.TableByID(id), view: c.ViewByID(id)}, owner})
			}
		}
	}
	return bound, nil
}
