package supervision

import (
	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/vector"
)

// Result is what a statement did.
type Result = planner.Result

// Execution is a statement that has started. It must be closed.
type Execution struct {
	// Columns is nil unless the statement yields rows.
	Columns []bind.Column
	// CopyOut is set for a COPY TO.
	CopyOut *format.Options
	// CopyIn is set for a COPY FROM, whose lines have CopyInFields fields.
	CopyIn       bool
	CopyInFields int
	CopyInBinary bool
	// Txn names the transaction of a COPY FROM or a load.
	Txn uint64
	// Binary is set for the rows of a BINARY cursor.
	Binary bool
	// Unfinished is set once a portal has yielded all the rows that it was asked for, and may have more.
	Unfinished bool

	// window is set if the rows are a portal's, and the execution is none of the planner's.
	window  *window
	outlook outlook

	session   *Session
	ref       planner.Ref
	mayCommit bool
	concludes bool
	begun     bool
	committed bool
	suspended bool
	last      *planner.Ended
	// file is set for a COPY to or from one of the server's.
	file string
	// cause is why the statement was abandoned, if that was for an error.
	cause error
	// isLeft is set if it was abandoned only because its client had all the rows that it wanted.
	isLeft bool

	// rows have arrived and have not been taken.
	rows       []*vector.Batch
	owesCredit bool
	// isCursor is set if the rows may wait for long, beside those of many others. waitingBytes is what they are counted as.
	isCursor     bool
	waitingBytes int64

	input
}

func (e *Execution) begin(m planner.Begun) {
	e.begun, e.Columns, e.CopyOut, e.file = true, m.Columns, m.CopyOut, m.File
	if e.committed, e.in = m.Committed, m.CopyIn; e.in != nil {
		e.CopyIn, e.CopyInFields, e.CopyInBinary = true, len(e.in.Fields), e.in.Options.Kind.IsBinary()
		if e.in.Options.Kind == format.Parquet {
			e.spool = &spool{scratch: e.session.node.rowsets.NewScratch()}
		}
		e.Txn = uint64(e.in.Txn)
		e.startListing(e.in)
	}
}

func (e *Execution) end(last *planner.Ended) {
	if last.Err != nil && e.cause != nil {
		last.Err = e.cause
	}
	if last.Batch != nil {
		if e.begun, e.Columns = true, last.Columns; last.Batch.Len > 0 {
			e.arrive(last.Batch)
		}
		last.Batch = nil
	}
	e.spool.remove()
	e.last, e.tally = last, last.Tally
	e.showProgress()
	e.unlist()
}

func (e *Execution) arrive(batch *vector.Batch) {
	e.rows = append(e.rows, batch)
	e.outlook.query.rows.Add(int64(batch.Len))
	e.countWaiting(batch)
}

// becomeCursor counts the rows of a lookup, which have all arrived.
func (e *Execution) becomeCursor() {
	e.isCursor = true
	for _, batch := range e.rows {
		e.countWaiting(batch)
	}
}

func (e *Execution) countWaiting(batch *vector.Batch) {
	// The planner counts a huge batch itself.
	if e.isCursor && planner.HugeBytes(batch) == 0 {
		if more := batchesAhead*batch.SizeBytes() - e.waitingBytes; more > 0 {
			e.session.held.rows.Charge(more)
			e.waitingBytes += more
		}
	}
}

func (e *Execution) hasEnded() bool { return e.last != nil }

func (e *Execution) mayHaveCommitted() bool {
	return e.mayCommit && (!e.begun || e.inputEnded) || e.committed
}

// Next returns the next rows of the result, with no Sel, or nil at its end.
func (e *Execution) Next() (*vector.Batch, error) {
	if e.window != nil {
		return e.nextOfWindow()
	}
	batch, err := e.receive()
	if err == nil {
		err = e.takeEffects()
	}
	if err != nil {
		e.session.Fail()
		return nil, err
	}
	return batch, nil
}

// takeEffects gives the session what the statement's functions have done so far. A client need not read the last row for that.
func (e *Execution) takeEffects() error {
	s := e.session
	if e.hasEnded() {
		e.last.Notices = append(e.last.Notices, e.outlook.takeWarnings()...)
	}
	changed, err := e.outlook.changes.Apply(s.settings)
	if err != nil || changed == s.settings {
		return err
	}
	if s.settings = changed; s.standing.Status == planner.Idle {
		s.settings = changed.Concluded()
	}
	s.observe()
	return nil
}

func (e *Execution) receive() (*vector.Batch, error) {
	if e.suspended {
		e.suspended = false
		e.session.send(planner.Resume{Ref: e.ref})
		e.session.repeatCancel()
		e.session.observe()
	}
	e.credit()
	e.session.await(func() bool { return len(e.rows) > 0 || e.hasEnded() })
	if len(e.rows) == 0 {
		return nil, e.last.Err
	}
	batch := e.rows[0]
	e.rows[0], e.rows = nil, e.rows[1:]
	if e.owesCredit = true; planner.HugeBytes(batch) == 0 {
		e.credit()
	}
	return batch, nil
}

func (e *Execution) credit() {
	if e.owesCredit && !e.hasEnded() {
		e.session.send(planner.Credit{Ref: e.ref})
	}
	e.owesCredit = false
}

// Suspend says that the client has asked for no more rows yet. As in PostgreSQL, the wait for it
// does not count towards statement_timeout, which starts afresh with the next call of Next.
func (e *Execution) Suspend() {
	if !e.suspended && !e.hasEnded() && e.window == nil {
		e.suspended = true
		e.session.send(planner.Suspend{Ref: e.ref})
		e.session.observe()
	}
}

// Finish ends the input, if there is one, and waits for the outcome. Rows that were not taken are dropped.
func (e *Execution) Finish() (Result, error) {
	if e.CopyIn && !e.inputEnded {
		e.endInput()
	}
	for {
		if batch, err := e.Next(); err != nil {
			return Result{}, err
		} else if batch == nil {
			return e.last.Result, nil
		}
	}
}

// abandon ends the statement, unless it has ended. Its error is then the cause, if one is given.
func (e *Execution) abandon(cause error) {
	if !e.hasEnded() {
		// In the midst of a request, only a fault makes a connection drop rows.
		e.cause, e.isLeft = cause, e.Columns != nil && (e.suspended || !e.session.backend.attended.Load())
		e.session.send(planner.Abandon{Ref: e.ref})
		e.session.await(e.hasEnded)
	}
}

// Close abandons the statement if it has not ended.
func (e *Execution) Close() {
	if e.window != nil {
		e.window.portal.rest()
	} else {
		e.abandon(nil)
	}
	if e.waitingBytes > 0 {
		e.session.held.rows.Release(e.waitingBytes)
	}
	e.rows, e.waitingBytes = nil, 0
}
