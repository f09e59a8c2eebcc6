package supervision

import (
	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/vector"
)

// A COPY's input goes to the loader in pieces: large enough to sort and route
// efficiently, and small enough that those in flight suit the memory limit.
const (
	minPieceBytes = 64 << 10
	// minGrowingPieceBytes is the least for rows that the omitted columns make much larger.
	minGrowingPieceBytes = 2 << 10
	piecesPerLimit       = 256
	piecesPerThread      = 2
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

	// rows have arrived and have not been taken.
	rows       []*vector.Batch
	owesCredit bool
	// isCursor is set if the rows may wait for long, beside those of many others. waitingBytes is what they are counted as.
	isCursor     bool
	waitingBytes int64

	growth int
	// piece is input that has not been sent, and unanswered counts the pieces that have had no credit.
	piece      []byte
	unanswered int
	inputEnded bool
}

func (e *Execution) begin(m planner.Begun) {
	e.begun, e.Columns, e.CopyOut = true, m.Columns, m.CopyOut
	e.committed, e.growth = m.Committed, m.CopyInGrowth
	e.CopyIn, e.CopyInFields, e.CopyInBinary = m.CopyInFields > 0, m.CopyInFields, m.CopyInBinary
}

func (e *Execution) arrive(batch *vector.Batch) {
	// The planner counts a huge batch itself.
	if e.rows = append(e.rows, batch); e.isCursor && planner.HugeBytes(batch) == 0 {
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

// Write adds a copy of data to the input of a COPY FROM. It waits while the loader has no room.
func (e *Execution) Write(data []byte) error {
	node := e.session.node
	pieceBytes := int(min(max(node.budget.Limit()/piecesPerLimit, minPieceBytes), int64(node.limits.PieceBytes)))
	pieceBytes = max(pieceBytes/e.growth, min(pieceBytes, minGrowingPieceBytes))
	for len(data) > 0 {
		n := min(len(data), pieceBytes-len(e.piece))
		e.piece, data = append(e.piece, data[:n]...), data[n:]
		if len(e.piece) < pieceBytes {
			break
		}
		e.sendPiece()
		e.session.await(func() bool { return e.unanswered < piecesPerThread*node.tree.Threads() || e.hasEnded() })
		if e.hasEnded() {
			return e.last.Err
		}
		e.piece = make([]byte, 0, pieceBytes)
	}
	return nil
}

func (e *Execution) sendPiece() {
	e.session.send(planner.Input{Ref: e.ref, Data: e.piece})
	e.piece = nil
	e.unanswered++
}

// Finish ends the input, if there is one, and waits for the outcome. Rows that were not taken are dropped.
func (e *Execution) Finish() (Result, error) {
	if e.CopyIn && !e.inputEnded {
		e.sendPiece()
		e.session.send(planner.EndInput{Ref: e.ref})
		e.inputEnded = true
	}
	for {
		if batch, err := e.Next(); err != nil {
			return Result{}, err
		} else if batch == nil {
			return e.last.Result, nil
		}
	}
}

// Close abandons the statement if it has not ended.
func (e *Execution) Close() {
	if e.window != nil {
		e.window.portal.rest()
	} else if !e.hasEnded() {
		e.session.send(planner.Abandon{Ref: e.ref})
		e.session.await(e.hasEnded)
	}
	if e.waitingBytes > 0 {
		e.session.held.rows.Release(e.waitingBytes)
	}
	e.rows, e.waitingBytes = nil, 0
}
