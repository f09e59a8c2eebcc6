package planner

import (
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// begin returns nil for a request that is meant for another incarnation, or that it has answered with an error.
func (p *planner) begin(m Request, parsed parse.Statement) *statement {
	if m.Incarnation != p.incarnation {
		return nil
	}
	txn, err := p.transactionFor(m)
	s := &statement{planner: p, Ref: m.Ref, txn: txn, serial: p.self.Unique(), sees: len(txn.steps), settings: m.Settings, activity: m.Activity, account: p.env.Memory.NewAccount()}
	s.sleeper.Host = p.self.Host
	p.statements = append(p.statements, s)
	if err == nil {
		err = txn.status.Admits(parsed)
	}
	if err != nil {
		s.end(Ended{Err: err})
		return nil
	}
	return s
}

// takeSnapshot returns false if it has ended the statement.
func (s *statement) takeSnapshot(reads bool) bool {
	s.startTimeout(s.self.Now().Sub(s.began))
	if s.snapshot = s.txn.nextSnapshot(reads, s.settings); s.txn.snapshot != nil {
		s.marked = s.txn.snapshot.Retain()
	}
	var err error
	if s.catalog, err = s.txn.catalogAt(s.snapshot); err != nil {
		s.end(Ended{Err: err})
	}
	return err == nil
}

// bind gives work all that the statement's meaning depends on.
func (s *statement) bind(work func(bind.Env) error, next func()) {
	env := bind.Env{Catalog: s.catalog, Settings: s.settings, Connection: s.connection, Activity: s.outlook(), Now: s.txn.began, StatementBegan: s.began, Host: &s.sleeper}
	env.StoredBytes, env.Scans = s.env.Meta.StoredBytes, !s.mayLookUp()
	env.History, s.bound = s.newHistory(), s.snapshot.Retain()
	env.Sequences, s.savedMoves = s.sequences, s.sequences.Moves()
	if env.Sizes, env.Since = &s.sizes, s.changedSinceSnapshot(); s.alone() {
		env.Now = s.began
	}
	if s.env.Seat != nil {
		env.IsLarge = s.env.isLarge
	}
	env.Tiers = s.tiers()
	var notices []sqlerr.Notice
	env.Notify = func(notice sqlerr.Notice) { notices = append(notices, notice) }
	s.bindInformed(env, work, func() {
		s.hintNotices = notices
		next()
	})
}

func (p *planner) fail(m Fail) {
	if s := p.begin(m.Request, nil); s != nil {
		s.end(Ended{Err: errFailed})
	}
}

func (p *planner) inspect(m Inspect) {
	m.Gather = false
	if s := p.begin(m.Request, nil); s != nil {
		if s.began = p.self.Now(); s.takeSnapshot(false) {
			s.end(Ended{Catalog: s.catalog})
		}
	}
}

func (p *planner) describe(m Describe) {
	m.Gather = false // It leaves nothing to commit.
	s := p.begin(m.Request, m.Statement)
	if s == nil {
		return
	}
	if _, isControl := m.Statement.(*parse.Transaction); isControl {
		s.end(Ended{})
		return
	}
	var description bind.Description
	if s.began = p.self.Now(); !s.takeSnapshot(false) {
		return
	}
	s.bind(func(env bind.Env) (err error) {
		env.Statistics, env.Postpone = nil, nil
		description, err = bind.Describe(m.Statement, env, m.Declared)
		return err
	}, func() { s.end(Ended{Description: description}) })
}

func (p *planner) execute(m Execute, earlier attempt) {
	s := p.begin(m.Request, m.Statement)
	if s == nil {
		return
	}
	if c, isControl := m.Statement.(*parse.Transaction); isControl {
		s.startTimeout(0)
		s.control(c)
		return
	}
	if s.attempt = earlier; s.reruns < maxReruns {
		s.rerun = func(next attempt) { p.execute(m, next) }
	}
	if s.arguments = m.Params; !s.takeSnapshot(takesSnapshot(m.Statement)) {
		return
	}
	if kept, isWanted := s.recall(m.Repeated); kept != nil {
		s.bound = s.snapshot.Retain()
		s.start(kept)
	} else {
		s.bindAndStart(m, isWanted)
	}
}

func (s *statement) bindAndStart(m Execute, forReuse bool) {
	var bound bind.Statement
	var reusable bind.Reusable
	spread := s.explainer(m.Statement)
	s.bind(func(env bind.Env) (err error) {
		if env.Spread = spread; forReuse {
			reusable = bind.BindForReuse(m.Statement, env, m.Params)
		}
		if reusable != nil {
			bound = reusable.With(m.Params)
		}
		if bound == nil {
			bound, err = bind.Bind(m.Statement, env, m.Params)
		}
		return err
	}, func() {
		if s.inquires() {
			return
		}
		if forReuse {
			s.keep(m, reusable)
		}
		s.start(bound)
	})
}

// takesSnapshot reports whether a statement settles a transaction's isolation level, and under REPEATABLE READ its snapshot.
func takesSnapshot(parsed parse.Statement) bool {
	switch parsed.(type) {
	case *parse.Set, *parse.Reset, *parse.Show, *parse.Use, *parse.Forget, *parse.DiscardSequences, *parse.LockTables:
		return false
	default:
		return true
	}
}

// start runs a statement once the transaction's batches are steps that it can read.
func (s *statement) start(bound bind.Statement) {
	if err := s.checkReadOnly(bound); err != nil {
		s.abort(err)
	} else if s.adoptsLater(targetOf(bound)) {
		s.startOver()
	} else {
		s.reconfirm(func() { s.sealAndRun(bound) })
	}
}

func (s *statement) sealAndRun(bound bind.Statement) {
	if insert, isInsert := bound.(*bind.Insert); isInsert && isListed(insert.Plan) && !s.sizes.AreWanted() {
		s.run(bound)
	} else {
		s.sealAll(func() { s.measureSizes(func() { s.run(bound) }) })
	}
}

// checkReadOnly lets a read-only transaction change only the rows of temporary tables.
func (s *statement) checkReadOnly(bound bind.Statement) error {
	if !s.settings.ReadOnly() {
		return nil
	}
	var command string
	var table *catalog.Table
	switch b := bound.(type) {
	case *bind.Analyze:
		return s.checkReadOnly(b.Statement)
	case *bind.Locking:
		for _, lock := range b.Locks {
			if err := s.checkWritable("SELECT "+lock.Strength, lock.Table); err != nil {
				return err
			}
		}
		return s.checkReadOnly(b.Statement)
	case *bind.Insert:
		command, table = "INSERT", b.Table
	case *bind.Overwrite:
		command, table = strings.TrimSuffix(b.Tag, " 0"), b.Table
	case *bind.CopyFrom:
		command, table = "COPY FROM", b.Table
	case *bind.Modify:
		command, table = b.Tag, b.Table
	case *bind.Build:
		command = b.Tag
	case *bind.Settle:
		command = b.Tag
	case *bind.Refresh:
		command = bind.RefreshTag
	case *bind.Decommission:
		command = bind.DecommissionTag
	case *bind.Fill:
		command = "CREATE TABLE AS"
	case *bind.Define:
		command = b.Tag
	}
	return s.checkWritable(command, table)
}

// checkWritable is for a read-only transaction. The command is empty if it writes nothing, and the table may be nil.
func (s *statement) checkWritable(command string, table *catalog.Table) error {
	if temporary := s.catalog.Temporary(s.connection); command == "" || table != nil && temporary != nil && table.Schema == temporary.ID {
		return nil
	}
	return sqlerr.New(sqlerr.ReadOnlyTransaction, "cannot execute %s in a read-only transaction", command)
}

func (s *statement) run(bound bind.Statement) {
	s.noteTarget(bound)
	s.heedSkippedFiles(bound)
	switch b := bound.(type) {
	case *bind.Query:
		s.result = Result{Command: b.Tag, Counted: b.Tag == "SELECT"}
		s.tellBegun(Begun{Columns: append([]bind.Column{}, b.Columns...)})
		s.stream(b.Plan)
	case *bind.Lookup:
		s.get(b)
	case *bind.FindByKey:
		s.result = Result{Command: "SELECT", Counted: true}
		s.findByKey(b)
	case *bind.CopyTo:
		s.result = Result{Command: "COPY", Counted: true}
		s.tellBegun(Begun{Columns: append([]bind.Column{}, b.Query.Columns...), CopyOut: &b.Options, File: b.File})
		s.stream(b.Query.Plan)
	case *bind.Insert:
		s.result = Result{Command: "INSERT 0", Counted: true}
		s.insert(b)
	case *bind.Overwrite:
		s.result = Result{Command: b.Tag, Counted: b.Tag == "INSERT 0"}
		s.overwrite(b)
	case *bind.CopyFrom:
		s.result = Result{Command: "COPY", Counted: true}
		s.copyFrom(b)
	case *bind.Modify:
		s.result = Result{Command: b.Tag, Counted: true}
		s.modify(b)
	case *bind.Locking:
		s.lock(b)
	case *bind.LockTables:
		s.result = Result{Command: "LOCK TABLE"}
		s.lockTables(b, b.Tables)
	case *bind.Settle:
		s.result = Result{Command: b.Tag}
		s.settle(b)
	case *bind.CancelBuild:
		s.result = Result{Command: "CANCEL ALTER TABLE"}
		s.cancelBuild(b)
	case *bind.Build:
		s.result = Result{Command: b.Tag, Notices: b.Notices}
		s.build(b)
	case *bind.Fill:
		s.result = Result{Command: "SELECT", Counted: true, Notices: b.Notices}
		s.fill(b)
	case *bind.Refresh:
		s.result = Result{Command: bind.RefreshTag}
		s.refresh(b, b.View)
	case *bind.CheckTable:
		s.checkTable(b)
	case *bind.Compact:
		s.result = Result{Command: b.Tag}
		s.compact(b)
	case *bind.Decommission:
		s.result = Result{Command: bind.DecommissionTag}
		s.decommission(b)
	case *bind.Backup:
		s.result = Result{Command: "BACKUP"}
		s.backUp(b)
	case *bind.Define:
		s.result = Result{Command: b.Tag, Notices: b.Notices}
		s.define(b)
	case *bind.Analyze:
		s.analyze(b)
	case *bind.Set:
		if s.result = (Result{Command: b.Tag}); b.Local && s.alone() {
			s.warn(sqlerr.NoActiveTransaction, "SET LOCAL can only be used in transaction blocks")
		}
		if b.ForgetsSequences {
			s.sequences.Discard()
		}
		s.set(b.Settings)
	default:
		panic(fmt.Sprintf("planner: unhandled statement %T", b))
	}
}
