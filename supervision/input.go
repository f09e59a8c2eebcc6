package supervision

import (
	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/files"
	"github.com/troupe-db/troupe/internal/sql/change"
)

// A load's input goes to the loader in pieces: large enough to sort and route
// efficiently, and small enough that those in flight suit the memory limit.
const (
	minPieceBytes = 64 << 10
	// minGrowingPieceBytes is the least for rows that the omitted columns make much larger.
	minGrowingPieceBytes = 2 << 10
	piecesPerLimit       = 256
	piecesPerThread      = 2
	// The pieces that all of a session's loads are filling take one fillingShare of the limit.
	fillingShare = 16
)

// Tally says what has become of a load's rows.
type Tally = change.Tally

// input is the side of an Execution that takes rows.
type input struct {
	in *planner.CopyIn
	// piece is input that has not been sent, and unanswered counts the pieces that have had no credit.
	piece      []byte
	unanswered int
	inputEnded bool
	// spool is set if the input is Parquet.
	spool *spool
	// asRead is set if the input is read as a function reads a file.
	asRead  *files.Options
	tally   Tally
	listing listing
}

// Tally is that of the input so far. It is final once the statement has ended, even by failing.
func (e *Execution) Tally() Tally { return e.tally }

// PieceBytes is the size that suits a block.
func (e *Execution) PieceBytes() int {
	node := e.session.node
	pieces := int64(max(piecesPerLimit, fillingShare*len(e.session.running)))
	pieceBytes := int(min(max(node.budget.Limit()/pieces, minPieceBytes), int64(node.limits.PieceBytes)))
	return max(pieceBytes/e.in.Growth, min(pieceBytes, minGrowingPieceBytes))
}

// Write adds a copy of data to the input of a load. It waits while the loader has no room.
func (e *Execution) Write(data []byte) error {
	for pieceBytes := e.PieceBytes(); len(data) > 0; {
		n := min(len(data), max(pieceBytes-len(e.piece), 0))
		e.piece, data = append(e.piece, data[:n]...), data[n:]
		e.listing.row.Bytes += int64(n)
		if len(e.piece) < pieceBytes {
			break
		}
		if e.sendPiece(); !e.awaitRoom() {
			return e.last.Err
		}
		e.piece = make([]byte, 0, pieceBytes)
	}
	return nil
}

// WriteBlock is Write for input that is already cut into rows. It takes the block over.
func (e *Execution) WriteBlock(block format.Block) error {
	e.session.send(planner.Input{Ref: e.ref, Block: &block})
	if e.unanswered++; !e.awaitRoom() {
		return e.last.Err
	}
	return nil
}

func (e *Execution) sendPiece() {
	input := planner.Input{Ref: e.ref, Data: e.piece}
	if e.piece = nil; e.spool != nil && !e.hasEnded() {
		if err := e.spool.add(input.Data); err != nil {
			e.abandon(err)
			return
		}
		// Waiting for the credit of an empty block is how the session hears of a cancel or a timeout.
		input = planner.Input{Ref: e.ref, Block: &format.Block{}}
	}
	e.session.send(input)
	e.unanswered++
}

// awaitRoom reports false if the statement has ended instead.
func (e *Execution) awaitRoom() bool {
	e.session.await(func() bool { return e.unanswered < piecesPerThread*e.session.node.tree.Threads() || e.hasEnded() })
	return !e.hasEnded()
}

func (e *Execution) credited(m planner.InputCredit) {
	e.unanswered--
	e.tally = m.Tally
	e.showProgress()
}

func (e *Execution) endInput() {
	if len(e.piece) > 0 {
		e.sendPiece()
	}
	if e.spool != nil && !e.hasEnded() {
		e.loadParquet(e.spool.file, e.spool.sizeBytes)
	}
	e.session.send(planner.EndInput{Ref: e.ref})
	e.inputEnded = true
}
