package loader

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/placement"
	"github.com/troupe-db/troupe/internal/sql/change"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

// inPlaceValues is the most values that are routed in Receive, which is quicker than a trip to the pool.
const inPlaceValues = 256

// input is the rows on their way to the buffers. Pieces are prepared side by
// side but buffered in order, since input order decides between equal keys.
type input struct {
	splitter format.Splitter
	pieces   []*piece
	// started counts the leading pieces that have been given to a preparer.
	started int
	// idle are the preparers without a job, and busy counts the others.
	idle []*preparer
	busy int
	// turn picks the bucket of the next piece, where any will do.
	turn  uint64
	ended bool
	// routes has the partitions that rows go to, and lacks is set while more are awaited.
	routes *catalog.Table
	lacks  bool
}

// piece is one input, and what a preparer made of it. It belongs to its job until it comes back as a message.
type piece struct {
	block format.Block
	batch *vector.Batch
	// stored is the tablet that a conversion's batch is from.
	stored catalog.TabletID
	// heldBytes is the memory charged for the input.
	heldBytes int64

	preparer *preparer
	routes   *catalog.Table
	tally    change.Tally
	runs     []rowset.Run
	mirrored []mirroredRun
	err      error
	// ready is the loader's alone.
	ready bool
}

func (l *loader) addRows(batch *vector.Batch) {
	l.owed++
	l.addPiece(&piece{batch: batch, heldBytes: batch.SizeBytes()})
}

func (l *loader) addText(data []byte) {
	l.owed++
	l.addBlock(l.splitter.Split(data))
}

func (l *loader) endInput() {
	if l.splitter != nil {
		l.addBlock(l.splitter.Finish())
	}
	l.ended = true
}

// addBlock queues an error too, so that one in an earlier row is reported first.
func (l *loader) addBlock(block format.Block, err error) {
	if err != nil || block.SizeBytes() > 0 {
		l.addPiece(&piece{block: block, heldBytes: block.SizeBytes(), err: err})
	}
}

func (l *loader) addPiece(p *piece) {
	l.account.Charge(p.heldBytes)
	l.pieces = append(l.pieces, p)
	if p.batch != nil && p.batch.Len*len(p.batch.Columns) <= inPlaceValues && l.started == len(l.pieces)-1 && l.mayPrepare() && !l.mayWait() {
		l.takePreparer(p).prepare(p, l.nextTurn())
		l.prepared(p)
	}
}

// mayWait reports whether preparing rows may ask the leader for a sequence's values, which only a job can.
func (l *loader) mayWait() bool {
	return l.env.Seat != nil && (len(l.Generate) > 0 || !l.Checks.AreBrief())
}

// mayPrepare takes one piece at a time where values are generated, so that they ascend in input order.
func (l *loader) mayPrepare() bool {
	return l.busy == 0 || l.busy < l.self.Threads() && len(l.Generate) == 0
}

func (l *loader) startPieces() {
	for l.started < len(l.pieces) && l.mayPrepare() {
		p := l.pieces[l.started]
		preparer, turn := l.takePreparer(p), l.nextTurn()
		l.self.Compute(func() host.Message {
			preparer.prepare(p, turn)
			return p
		})
	}
}

func (l *loader) nextTurn() uint64 {
	if l.turn == 0 {
		l.turn = l.self.Random() >> 1
	}
	l.turn++
	return l.turn
}

func (l *loader) takePreparer(p *piece) *preparer {
	l.started++
	return l.lendPreparer(p)
}

func (l *loader) lendPreparer(p *piece) *preparer {
	if len(l.idle) == 0 {
		l.idle = append(l.idle, &preparer{Order: l.Order, modes: l.modes})
	}
	p.preparer, l.idle = l.idle[len(l.idle)-1], l.idle[:len(l.idle)-1]
	p.routes = l.routes
	l.busy++
	return p.preparer
}

// dismissPreparers frees those of an idle load that is one of many. Each keeps its last piece, which no account counts.
func (l *loader) dismissPreparers() {
	const manyLoads = 8
	if len(l.pieces) == 0 && l.env.LargeLoads() > manyLoads {
		l.idle = nil
	}
}

func (l *loader) prepared(p *piece) {
	p.ready, l.idle = true, append(l.idle, p.preparer)
	l.busy--
}

func (l *loader) bufferPrepared() error {
	for len(l.pieces) > 0 && l.pieces[0].ready {
		p := l.pieces[0]
		if keys, isLacking := p.err.(placement.Lacking); isLacking {
			l.awaitPartitions(p, keys)
			return nil
		} else if p.err != nil {
			return p.err
		}
		l.pieces = slices.Delete(l.pieces, 0, 1)
		l.started--
		if l.tally.Include(p.tally); l.Copy != nil && l.Copy.MaxFilterRatio == 0 && l.tally.Count > 0 {
			return l.tally.Check(0)
		}
		l.account.Release(p.heldBytes)
		for _, run := range p.runs {
			if err := l.buffer(l.bucket(run.Tablet), run.Rows); err != nil {
				return err
			}
		}
		for _, run := range p.mirrored {
			if err := l.buffer(l.bucket(run.tablet), run.rows); err != nil {
				return err
			}
		}
	}
	return nil
}
