package supervision

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/troupe-db/troupe/internal/meter"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// consolePoll is the application_name under which the console refreshes its pages.
	consolePoll = "troupe console (live)"
	// maxLoggedBytes is as much of a slow statement as is logged. Collectors of logs cut or split longer lines.
	maxLoggedBytes = 8 << 10
)

// QueryKind sorts statements whose times have little in common.
type QueryKind uint8

const (
	otherQuery QueryKind = iota
	selectQuery
	writeQuery
	loadQuery
	consoleQuery
	queryKinds
)

func (k QueryKind) String() string {
	return [...]string{"other", "select", "write", "load", "console"}[k]
}

func kindOf(statement parse.Statement) QueryKind {
	switch statement := statement.(type) {
	case *parse.Select, *parse.Find:
		return selectQuery
	case *parse.Insert, *parse.Update, *parse.Delete, *parse.Merge, *parse.Remove:
		return writeQuery
	case *parse.Load:
		return loadQuery
	case *parse.Copy:
		if statement.From {
			return loadQuery
		}
		return selectQuery
	default:
		return otherQuery
	}
}

// query is a statement on its way to sys.queries. It has no id if it is the server's own.
type query struct {
	id   int64
	kind QueryKind
	// sql is for the session's goroutine alone.
	sql, clipped string
	started      time.Time
	// rows counts those that have been returned or loaded.
	rows     atomic.Int64
	progress meter.Progress
}

// openQuery gives a statement the noted text.
func (s *Session) openQuery(q *query, statement parse.Statement) {
	n := &s.noted
	q.id, q.kind, q.sql, q.clipped, q.started = s.node.queries.lastID.Add(1), kindOf(statement), n.sql, n.clipped, n.at
	if !n.isFresh {
		q.started = s.node.host.Now()
	}
	if s.backend.shown.Application == consolePoll {
		q.kind = consoleQuery
	}
	n.spend()
}

// list shows an execution as running, unless the session is gone.
func (s *Session) list(e *Execution, statement parse.Statement) {
	q, b := &e.outlook.query, &s.backend
	if q.progress.AllRead = &s.node.queries.shard(s.pid).rowsRead; s.noted.clipped == "" || e.hasEnded() {
		return
	}
	s.openQuery(q, statement)
	b.mu.Lock()
	b.running = append(b.running, q)
	b.mu.Unlock()
}

// listRefusal records a statement, which may be nil, that has failed before it could run.
func (s *Session) listRefusal(statement parse.Statement, err error) {
	if err != nil && s.noted.isFresh {
		var q query
		s.openQuery(&q, statement)
		s.closeQuery(&q, err, false)
	}
}

// unlist records the outcome of an execution that has just ended.
func (e *Execution) unlist() {
	s, q, last := e.session, &e.outlook.query, e.last
	if q.id == 0 {
		return
	}
	err := last.Err
	switch {
	case err == nil:
		if last.Counted {
			q.rows.Store(last.Rows)
		}
	case e.isLeft && e.cause == nil && sqlerr.Is(err, sqlerr.QueryCanceled):
		err = nil
	default:
		err = cmp.Or(e.listing.cause, err)
	}
	// SELECT is also the tag of CREATE TABLE AS.
	onlyReads := e.begun && e.in == nil && (last.Command == "SELECT" || last.Command == "COPY")
	s.closeQuery(q, err, last.Counted && !onlyReads)

	// It is among the recent ones by now, so a reader may find it twice but cannot miss it.
	b := &s.backend
	b.mu.Lock()
	at := slices.Index(b.running, q)
	b.running = slices.Delete(b.running, at, at+1)
	b.mu.Unlock()
}

func (s *Session) closeQuery(q *query, err error, hasWritten bool) {
	var row activity.Query
	s.describeQuery(&row, q, s.node.host.Now())
	if err == nil {
		row.State, row.Progress = activity.QueryDone, meter.Whole
	} else {
		cause := sqlerr.From(err)
		row.State, row.Failure = activity.QueryFailed, &activity.Failure{State: cause.State, Message: strings.ToValidUTF8(clip(cause.Message), "")}
		if cause.State == sqlerr.QueryCanceled || cause.State == sqlerr.AdminShutdown {
			row.State = activity.QueryCancelled
		}
	}
	s.node.queries.add(&row, q.kind, hasWritten)
	if s.settings.IsSlow(row.Took) {
		s.logSlow(&row, q.sql)
	}
	q.sql = ""
}

// describeQuery needs the backend's lock, except on the session's goroutine.
func (s *Session) describeQuery(row *activity.Query, q *query, now time.Time) {
	shown := &s.backend.shown
	*row = activity.Query{
		ID: q.id, PID: s.pid, State: activity.QueryRunning, Role: shown.Role, User: shown.User, Database: shown.Database, Application: shown.Application,
		Text: q.clipped, Started: q.started, Took: max(now.Sub(q.started), 0),
		Rows: q.rows.Load(), ScannedRows: q.progress.RowsRead(), Progress: q.progress.Fraction(),
	}
}

func (s *Session) appendRunning(rows []activity.Query, now time.Time) []activity.Query {
	s.backend.mu.Lock()
	defer s.backend.mu.Unlock()
	for _, q := range s.backend.running {
		rows = append(rows, activity.Query{})
		s.describeQuery(&rows[len(rows)-1], q, now)
	}
	return rows
}

// logSlow leaves out an error's message, which may quote a row.
func (s *Session) logSlow(row *activity.Query, sql string) {
	log := s.node.tree.Log.With("duration_ms", activity.Milliseconds(row.Took), "state", row.State.String())
	if row.Failure != nil {
		log = log.With("error_code", string(row.Failure.State))
	}
	log.Warn("slow statement", "id", row.ID, "pid", row.PID, "user", row.User, "database", row.Database, "application", row.Application,
		"rows", row.Rows, "scanned_rows", row.ScannedRows, "query", activity.ShownUpTo(sql, maxLoggedBytes))
}

func (o *outlook) Progress() *meter.Progress { return &o.query.progress }
