package simtests

import (
	"fmt"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/model"
)

var viewOperations = []operation{
	{weight: 6, always: true, write: (*author).refresh},
	{weight: 6, always: true, write: (*author).readView},
	{weight: 6, always: true, write: (*author).readRewritten},
	{weight: 1, write: (*author).remakeView},
	{weight: 1, write: func(a *author) *statement { return a.pass(2*time.Minute, 6) }},
}

// materialized is an asynchronous view. It must show what its query gave at one moment, no earlier than its last refresh began.
type materialized struct {
	name          string
	create, query *statement
	// isManual says that nothing but a statement refreshes it.
	isManual bool
	// awaitsCommit says that it stays empty until a commit after its creation.
	awaitsCommit bool
}

// freshness is what a run has seen of a view.
type freshness struct {
	since int64
	// shown are the results that the model is already to explain from that moment on.
	shown map[model.Result]bool
	// deferring counts the creations with BUILD DEFERRED that may yet commit, and deferred is when the last other one ended.
	deferring int
	deferred  int64
}

// openViews gives each table one.
func (a *author) openViews() (statements []*statement) {
	for _, a.table = range a.tables {
		v, columns, partitioning := &materialized{name: a.name + "_kept", query: readAll(a.table)}, "", ""
		switch a.IntN(3) {
		case 0:
			v.query, columns = a.join(), " (k, a, b, s, note, k2, a2, b2, s2, note2)"
		case 1:
			v.query = &statement{sql: fmt.Sprintf("SELECT "+groupsByK, a.name), op: model.Groups{}}
		}
		if a.Count > 0 && v.query.join == nil && !a.oneIn(3) {
			partitioning = " PARTITION BY (k)"
		}
		build, trigger := oneOf(a.dice, "IMMEDIATE", "IMMEDIATE", "DEFERRED"), oneOf(a.dice, "MANUAL", "COMMIT", "COMMIT", "SCHEDULE EVERY 1 MINUTE")
		v.create = &statement{table: a.table}
		if build == "DEFERRED" {
			v.create.defers, v.awaitsCommit = v, trigger == "COMMIT"
		}
		v.create.sql = fmt.Sprintf("CREATE MATERIALIZED VIEW IF NOT EXISTS %s%s BUILD %s REFRESH %s ON %s%s DISTRIBUTED BY HASH(k) BUCKETS %d AS %s",
			v.name, columns, build, oneOf(a.dice, "AUTO", "AUTO", "COMPLETE"), trigger, partitioning, a.between(1, 2), v.query.sql)
		v.isManual, a.kept = trigger == "MANUAL", v
		statements = append(statements, v.create)
	}
	return statements
}

func (a *author) refresh() *statement {
	s := &statement{sql: "REFRESH MATERIALIZED VIEW " + a.kept.name + oneOf(a.dice, "", " AUTO", " AUTO", " COMPLETE"), refreshes: a.kept}
	s.then = []*statement{a.readView()}
	return s
}

func (a *author) readView() *statement { return readingView(a.table) }

func readingView(t *table) *statement {
	return &statement{table: t, sql: "SELECT * FROM " + t.kept.name, op: t.kept.query.op, join: t.kept.query.join, shows: t.kept, throughView: true}
}

// readRewritten sends the view's query. Whether or not the view answers it, it must be as fresh as any read.
func (a *author) readRewritten() *statement {
	s := &statement{sql: a.kept.query.sql, op: a.kept.query.op, join: a.kept.query.join}
	if a.oneIn(2) {
		s.sql, s.tolerates = strings.Replace(s.sql, "SELECT", "SELECT /*+ USE_MV("+a.kept.name+") */", 1), []sqlerr.State{sqlerr.ObjectNotInState, sqlerr.UndefinedObject}
	}
	return s
}

func (a *author) remakeView() *statement {
	return &statement{sql: dropsKept + a.kept.name, then: []*statement{new(*a.kept.create)}}
}

// refreshed notes that a view has all that was committed by a moment.
func (s *simulation) refreshed(v *materialized, moment int64) {
	if f := s.fresh[v]; moment > f.since {
		f.since, f.shown = moment, map[model.Result]bool{}
		s.fresh[v] = f
	}
}

func (s *simulation) beginDeferral(st *statement) {
	if f := s.fresh[st.defers]; st.defers != nil {
		f.deferring++
		s.fresh[st.defers] = f
	}
}

func (s *simulation) endDeferral(st *statement, a answer) {
	if f := s.fresh[st.defers]; st.defers != nil && !isInDoubt(st, a.err) {
		f.deferring, f.deferred = f.deferring-1, s.world.Tick()
		s.fresh[st.defers] = f
	}
}

// findsUnbuilt reports whether a read of a view is empty, and that view may have been created since its last refresh began.
func (s *simulation) findsUnbuilt(st *statement, call *model.Call, a answer) bool {
	f := s.fresh[st.shows]
	return a.err == nil && a.rows == nil && (f.deferring > 0 || f.deferred > call.Begin)
}

// skipRepeat spares the model a read that says no more than an earlier one. Each lasts long, and so doubles its search.
func (s *simulation) skipRepeat(v *materialized, call *model.Call, rows []string) {
	if f, result := s.fresh[v], model.Success(0, rows); call.Begin == f.since && f.shown != nil {
		if f.shown[result] {
			s.dropCall(call)
		}
		f.shown[result] = true
	}
}
