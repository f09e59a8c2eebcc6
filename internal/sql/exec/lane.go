package exec

import (
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// streamCallWork is what a call of a streaming operator costs, however few rows it has.
const streamCallWork = 64

// lane is one thread's place in a pipeline.
type lane struct {
	pipeline *Pipeline
	index    int
	source   vector.Source
	// narrowedTo is the cutoff that the source has been told of.
	narrowedTo *filter.Condition
	// busy is a stack of the operators that have more to yield, with the nearest to the sink on top.
	busy []*outlet
	// pending holds the rows that the sink, which is at end, has yet to be given.
	pending cutter
	end     *outlet
}

// step always moves the rows that are nearest to the sink, so no batch is overwritten while it is in use.
func (l *lane) step(budget int) (spent int, done bool, err error) {
	for spent < budget && !done && err == nil {
		var work int
		switch {
		case !l.pending.isEmpty():
			var pause bool
			if work, pause, err = l.consume(); pause {
				work = budget
			}
		case len(l.busy) > 0:
			work, done, err = l.stream()
		default:
			work, done, err = l.pull()
		}
		spent += work
	}
	return spent, done, err
}

func (l *lane) consume() (work int, pause bool, err error) {
	began := l.end.tally.begin()
	piece, sizeBytes, err := l.pending.next()
	if err == nil {
		pause, err = l.end.sink.Consume(l.index, piece)
	}
	l.end.tally.end(began, nil)
	return sizeBytes / 16, pause, err
}

func (l *lane) stream() (work int, done bool, err error) {
	o := l.busy[len(l.busy)-1]
	if o.next.isSatisfied() {
		return 0, true, nil
	}
	began := o.tally.begin()
	y, err := o.streamers(l.index).Next()
	if err != nil {
		return 0, false, err
	}
	o.tally.end(began, y.Batch)
	if !y.More {
		l.busy = l.busy[:len(l.busy)-1]
	}
	l.offer(y.Batch, o.next)
	return streamCallWork + y.Work, false, nil
}

func (l *lane) pull() (work int, done bool, err error) {
	p := l.pipeline
	if p.out.isSatisfied() {
		return 0, true, nil
	}
	began := p.tally.begin()
	if l.source == nil {
		if l.source, l.narrowedTo = p.claim(), nil; l.source == nil {
			return 0, true, nil
		}
	}
	if p.cutoff != nil {
		l.narrowedTo = p.cutoff.narrow(l.source, l.narrowedTo)
	}
	b, err := l.source.Next()
	if err != nil || b == nil {
		l.closeSource()
		p.tally.end(began, nil)
		return p.callWork, false, err
	}
	p.tally.end(began, b)
	l.offer(b, p.out)
	return p.callWork + b.Rows()*len(b.Columns), false, nil
}

func (l *lane) offer(b *vector.Batch, to *outlet) {
	switch {
	case b == nil || b.Rows() == 0:
	case to.sink != nil:
		l.pending.start(b)
		l.end = to
	default:
		to.streamers(l.index).Start(b)
		l.busy = append(l.busy, to)
	}
}

func (l *lane) closeSource() {
	if l.source != nil {
		l.pipeline.tally.addPages(l.source)
		l.source.Close()
		l.source = nil
	}
}
