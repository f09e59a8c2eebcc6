package exec

import (
	"errors"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// streamCallWork is what a call of a streaming operator costs, however few rows it has.
const streamCallWork = 64

// lane is one thread's place in a pipeline.
type lane struct {
	pipeline *Pipeline
	index    int
	space    *expr.Workspace
	source   vector.Source
	// Of the source's rows, progress has been told that so many are read, and that so many are not yet passed.
	reportedRows, rowsAhead int64
	// narrowedTo is the cutoff that the source has been told of.
	narrowedTo *filter.Condition
	// busy is a stack of the operators that have more to yield, with the nearest to the sink on top.
	busy []visit
	// pending holds the rows that the sink, which is at end, has yet to be given.
	pending cutter
	end     *outlet
	// portions has the most rows to give at once to each outlet that has lately found a batch too much.
	portions map[*outlet]int
}

// visit is a batch on its way through a streaming operator.
type visit struct {
	outlet *outlet
	batch  *vector.Batch
	// rows are those not done with. The operator is working on the first given of them.
	rows  []int32
	given int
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
		spent += work + l.space.TakeWork()
	}
	return spent, done, err
}

// portion returns how many rows an outlet may be given at once. It creeps back up, since the next may be shorter.
func (l *lane) portion(o *outlet) int {
	rows, isCut := l.portions[o]
	if !isCut {
		return vector.BatchRows
	}
	l.portions[o] = min(rows+rows/8+1, vector.BatchRows)
	return rows
}

// cutPortion reports whether so many rows have failed only for their number, and if so makes the next try smaller.
func (l *lane) cutPortion(o *outlet, rows int, err error) bool {
	if !errors.Is(err, expr.ErrTooManyRows) {
		return false
	}
	if l.portions == nil {
		l.portions = map[*outlet]int{}
	}
	l.portions[o] = max(rows/4, 1)
	return true
}

func (l *lane) consume() (work int, pause bool, err error) {
	began, rows := l.end.tally.begin(), l.pending.rows
	piece, sizeBytes, err := l.pending.next(l.portion(l.end))
	if err == nil {
		if pause, err = l.end.sink.Consume(l.index, piece); l.cutPortion(l.end, piece.Rows(), err) {
			l.pending.rows, err = rows, nil
		}
	}
	l.end.tally.end(began, nil)
	return sizeBytes / 16, pause, err
}

func (l *lane) stream() (work int, done bool, err error) {
	v := &l.busy[len(l.busy)-1]
	o := v.outlet
	if o.next.isSatisfied() {
		return 0, true, nil
	}
	began, streamer := o.tally.begin(), o.streamers(l.index)
	if v.given == 0 {
		piece := v.batch
		if v.given = min(len(v.rows), l.portion(o)); v.given < piece.Rows() {
			piece = new(operator.Narrowed(piece, v.rows[:v.given]))
		}
		streamer.Start(piece)
	}
	y, err := streamer.Next()
	if l.cutPortion(o, v.given, err) {
		v.given = 0
		o.tally.end(began, nil)
		return streamCallWork, false, nil
	} else if err != nil {
		return 0, false, err
	}
	o.tally.end(began, y.Batch)
	if !y.More {
		if v.rows, v.given = v.rows[v.given:], 0; len(v.rows) == 0 {
			l.busy = l.busy[:len(l.busy)-1]
		}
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
		if l.source, l.rowsAhead = p.claim(); l.source == nil {
			return 0, true, nil
		}
		l.narrowedTo, l.reportedRows = nil, 0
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
	if b.Rows() == 0 {
		return p.callWork + p.idleWork, false, nil
	}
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
		l.busy = append(l.busy, visit{outlet: to, batch: b, rows: operator.Rows(b)})
	}
}

func (l *lane) closeSource() {
	if l.source != nil {
		l.pipeline.tally.addPages(l.source)
		l.report(true)
		l.source.Close()
		l.source = nil
	}
}
