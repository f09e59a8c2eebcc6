package supervision

import (
	"math"

	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

// cursor is a place in the rows of a running statement. It only moves forward.
type cursor struct {
	// source is nil until the statement starts, and after end, which sets err.
	source *Execution
	err    error
	// unread are rows that have left the source and that nobody has read.
	unread *vector.Batch
	// taken counts the rows that were read or passed. position counts those that were asked for,
	// so a reader that stops early still moves the cursor by its whole count.
	taken, position int64
	exhausted       bool
}

func (c *cursor) end(err error) {
	if c.source != nil {
		c.source.Close()
	}
	c.source, c.unread, c.err = nil, nil, err
}

// rest stops the statement's timeout until its next rows are read.
func (c *cursor) rest() {
	if c.source != nil {
		c.source.Suspend()
	}
}

// take returns at most limit rows, or nil after the last.
func (c *cursor) take(limit int64) (batch *vector.Batch, err error) {
	for batch = c.unread; batch == nil || batch.Len == 0; {
		if batch, err = c.source.Next(); batch == nil {
			c.exhausted = true
			return nil, err
		}
	}
	if c.unread = nil; int64(batch.Len) > limit {
		batch, c.unread = batch.Slice(0, int(limit)), batch.Slice(int(limit), batch.Len)
	}
	c.taken += int64(batch.Len)
	return batch, nil
}

// window is the rows from next up to end of a portal, as one FETCH or one run of the portal reads them.
type window struct {
	portal    *Portal
	next, end int64
	// result has no Command if it is to be that of the portal's statement.
	result Result
}

// read passes some rows, and returns an execution that yields some more.
func (p *Portal) read(skip, count int64, command string) (*Execution, error) {
	if p.source == nil {
		return nil, p.spent()
	}
	w := &window{portal: p, result: Result{Command: command, Counted: true}}
	w.next = p.position + min(skip, math.MaxInt64-p.position)
	w.end = w.next + min(count, math.MaxInt64-w.next)
	p.position = w.end
	return &Execution{Columns: p.Columns, session: p.session, window: w}, nil
}

func (e *Execution) nextOfWindow() (*vector.Batch, error) {
	if e.hasEnded() {
		return nil, e.last.Err
	}
	w, p := e.window, e.window.portal
	batch, err := w.rows()
	switch {
	case batch != nil:
		return batch, nil
	case err != nil:
		p.end(err)
		e.session.Fail()
	case w.result.Command != "":
		p.source.Suspend()
	case p.exhausted:
		// A tag counts only the rows of the last run.
		var own Result
		own, err = p.source.Finish()
		own.Rows, p.source.last.Notices = w.result.Rows, nil
		w.result = own
	default:
		e.Unfinished = true
		p.source.Suspend()
	}
	e.last = &planner.Ended{Result: w.result, Err: err}
	return nil, err
}

func (w *window) rows() (*vector.Batch, error) {
	p := w.portal
	if p.source == nil {
		return nil, p.err
	}
	if p.taken > w.next {
		return nil, sqlerr.New(sqlerr.ObjectNotInState, `cursor "%s" has moved past the rows of this FETCH`, p.Name)
	}
	for w.next < w.end && p.taken < w.next {
		if passed, err := p.take(w.next - p.taken); passed == nil {
			return nil, err
		}
	}
	if w.next == w.end {
		return nil, nil
	}
	batch, err := p.take(w.end - w.next)
	if batch != nil {
		w.next += int64(batch.Len)
		w.result.Rows += int64(batch.Len)
	}
	return batch, err
}

func (s *Session) declare(command *parse.Declare, arguments []expr.Const) (err error) {
	inBlock := s.gathers || s.standing.Status != planner.Idle
	if !command.Hold && !inBlock {
		return sqlerr.New(sqlerr.NoActiveTransaction, "DECLARE CURSOR can only be used in transaction blocks")
	}
	p := &Portal{
		Cursor:    activity.Cursor{Name: command.Name.Text, SQL: command.SQL, Holdable: command.Hold, Binary: command.Binary},
		statement: command.Query, arguments: arguments, repetition: new(Repetition), lasting: !inBlock,
	}
	if err := s.open(p); err != nil {
		return err
	}
	if err := p.start(); err != nil {
		p.Close()
		return err
	}
	p.Columns = p.source.Columns
	p.source.Suspend()
	return nil
}

func (s *Session) cursorNamed(name string) (*Portal, error) {
	if p := s.held.portals[name]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, `cursor "%s" does not exist`, name)
}

// columnsOf describes a FETCH, whose cursor need not exist until it runs.
func (s *Session) columnsOf(command *parse.Fetch) []bind.Column {
	if p := s.held.portals[command.Cursor.Text]; p != nil && !command.Move {
		return p.Columns
	}
	return nil
}

func (s *Session) fetch(command *parse.Fetch) (*Execution, error) {
	p, err := s.cursorNamed(command.Cursor.Text)
	if err != nil {
		return nil, err
	}
	if p.Columns == nil || p.isFetch() {
		return nil, sqlerr.Unsupported("FETCH or MOVE in a portal that is not a query's")
	}
	if !p.ran {
		if err := p.start(); err != nil {
			return nil, err
		}
	}
	skip, count, err := p.aim(command)
	if err != nil {
		return nil, err
	}
	if command.Move {
		return p.move(skip, count)
	}
	if count == 0 && p.isOnRow() {
		return nil, backward(p)
	}
	e, err := p.read(skip, count, "FETCH")
	if err == nil {
		e.Binary = p.Binary
	}
	return e, err
}

func (p *Portal) isFetch() bool {
	_, is := p.statement.(*parse.Fetch)
	return is
}

func (c *cursor) isOnRow() bool { return c.position > 0 && (!c.exhausted || c.position <= c.taken) }

// aim returns how many rows a FETCH passes, and how many it then reads.
func (p *Portal) aim(command *parse.Fetch) (skip, count int64, err error) {
	ahead := command.Count
	if command.Direction == parse.Absolute {
		if ahead -= p.position; p.exhausted && command.Count > p.taken {
			ahead = 1
		}
	}
	switch {
	case ahead < 0:
		return 0, 0, backward(p)
	case command.Direction == parse.Forward || ahead == 0:
		return 0, ahead, nil
	default:
		return ahead - 1, 1, nil
	}
}

func backward(p *Portal) error {
	return sqlerr.Unsupported(`fetching a row again, or moving backward, in cursor "%s"`, p.Name).WithHint("Cursors only scan forward.")
}

func (p *Portal) move(skip, count int64) (*Execution, error) {
	e, err := p.read(skip, count, "MOVE")
	if err != nil {
		return nil, err
	}
	result, err := e.Finish()
	if count == 0 && p.isOnRow() {
		result.Rows = 1
	}
	return p.session.done(result, err)
}

// closeCommand carries out a CLOSE.
func (s *Session) closeCommand(name string) error {
	if name == "" {
		s.closeAllPortals()
		return nil
	}
	p, err := s.cursorNamed(name)
	if err == nil {
		p.Close()
	}
	return err
}
