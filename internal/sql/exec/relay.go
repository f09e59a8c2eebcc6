package exec

import (
	"io"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

// piecesPerLane is enough work in a wave that lanes spend little of it idle at its end.
const piecesPerLane = 8

// relay reads a vector.Stream on every lane, in waves that are each a pipeline. One part of a wave
// cuts the pieces of the next, while each other part takes a piece of this one. If order matters those
// only prepare their pieces, and the first lane yields them all in the next wave. So no lane waits for another.
type relay struct {
	stream  vector.Stream
	ordered bool
	meter   operator.Meter
	// A piece moves from each of these to the next, a wave at a time.
	cut, taken, prepared []vector.Piece
	// A wave cuts no more once it has mostPieces or mostBytes. The former starts at 1, for the sake of a LIMIT.
	mostPieces                     int
	mostBytes, cutBytes, heldBytes int64
	ended                          bool
}

func (s *scheduler) relay(n *plan.VirtualScan, out *outlet, tally *tally) {
	r := &relay{stream: n.Stream(s.options.Account), ordered: n.Ordered, meter: operator.Meter{Account: s.options.Account}}
	s.relays = append(s.relays, r)
	var wave func()
	wave = func() {
		r.mostPieces, r.mostBytes = min(2*r.mostPieces+1, piecesPerLane*s.options.Lanes), s.options.Account.Allowance()/4
		parts := r.nextWave()
		if len(parts)+len(r.prepared) == 0 || out.isSatisfied() {
			r.close()
			s.relays = slices.DeleteFunc(s.relays, func(other *relay) bool { return other == r })
			return
		}
		p := &Pipeline{scans: []vector.Scan{parts}, out: out, tally: tally, spaces: s.spaces, callWork: scanCallWork, idleWork: stepWork}
		if s.stage = p; len(r.prepared) > 0 {
			// A sink keeps the order only of rows that come on one lane.
			p.pinned = &yielding{r.prepared}
		}
		s.then(wave)
	}
	wave()
}

func (r *relay) nextWave() (parts sources) {
	var finished []vector.Piece
	if r.ordered {
		finished, r.prepared = r.prepared, r.taken
	} else {
		finished = r.taken
	}
	for _, piece := range finished {
		r.heldBytes -= piece.SizeBytes()
		piece.Close()
	}
	r.taken, r.cut, r.cutBytes = r.cut, nil, 0
	if !r.ended {
		parts = append(parts, cutting{r})
	}
	for _, piece := range r.taken {
		parts = append(parts, &preparing{Piece: piece, yields: !r.ordered})
	}
	return parts
}

func (r *relay) close() {
	r.stream.Close()
	for _, piece := range slices.Concat(r.cut, r.taken, r.prepared) {
		piece.Close()
	}
	r.meter.Release()
}

// sources is a Scan of parts that are open already.
type sources []vector.Source

func (s sources) Parts() int                  { return len(s) }
func (s sources) Open(part int) vector.Source { return s[part] }

// noRows ends a lane's step.
var noRows = &vector.Batch{}

type cutting struct{ *relay }

func (c cutting) Next() (*vector.Batch, error) {
	if c.ended || len(c.cut) >= c.mostPieces || c.cutBytes > c.mostBytes {
		return nil, nil
	}
	piece, err := c.stream.Cut()
	switch c.ended = err != nil; {
	case err == io.EOF:
		return nil, nil
	case err != nil:
		// An error in an earlier row comes first, and a LIMIT may spare both.
		piece = failure{err}
	case piece == nil:
		return noRows, nil
	}
	c.cut, c.cutBytes = append(c.cut, piece), c.cutBytes+piece.SizeBytes()
	c.heldBytes += piece.SizeBytes()
	return noRows, c.meter.Set(c.heldBytes)
}

func (cutting) Close() {}

type failure struct{ err error }

func (f failure) Next() (*vector.Batch, error) { return nil, f.err }
func (failure) Prepare()                       {}
func (failure) SizeBytes() int64               { return 0 }
func (failure) Close()                         {}

type preparing struct {
	vector.Piece
	yields, isPrepared bool
}

func (p *preparing) Next() (*vector.Batch, error) {
	switch {
	case !p.isPrepared:
		p.isPrepared = true
		p.Prepare()
		return noRows, nil
	case p.yields:
		return p.Piece.Next()
	default:
		return nil, nil
	}
}

func (p *preparing) Close() {
	if p.yields {
		p.Piece.Close()
	}
}

type yielding struct{ pieces []vector.Piece }

func (y *yielding) Next() (*vector.Batch, error) {
	for ; len(y.pieces) > 0; y.pieces = y.pieces[1:] {
		if b, err := y.pieces[0].Next(); b != nil || err != nil {
			return b, err
		}
		y.pieces[0].Close()
	}
	return nil, nil
}

func (*yielding) Close() {}
