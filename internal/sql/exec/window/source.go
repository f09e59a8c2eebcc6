package window

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/vector"
)

// function computes one call for the rows of a part, in order.
type function interface {
	// next appends to out, which is empty, the values of some of rows, from the first on. Those are all in r.here.
	// It may append none if fuel runs out, and stops when the text in out reaches operator.BatchBytes.
	next(r *reader, rows interval, out *vector.Vector) error
	sizeBytes() int64
}

// column is a call's values for some rows, of which the first may have been yielded.
type column struct {
	function
	values *vector.Vector
	rows   interval
}

// source yields one part of the result.
type source struct {
	reader
	// rest are the rows still to yield.
	rest    interval
	columns []column
	// unfreed is the first page that is still held and has no row of a partition that an earlier part reads.
	unfreed int
	out     vector.Batch
	meter   operator.Meter
}

func newSource(t *table, env *operator.Env, from, to int64) *source {
	s := &source{rest: interval{from, to}, meter: operator.Meter{Account: env.Account}}
	if from > 0 {
		s.unfreed = t.pageOf(t.partitions.next(from, t.rows)-1) + 1
	}
	s.reader = reader{table: t, limitBytes: env.PartBytes() / 4 / int64(env.Lanes)}
	for i := range t.layout.calls {
		c := &t.layout.calls[i]
		s.columns = append(s.columns, column{newFunction(c, t), vector.New(c.Result), interval{from, from}})
	}
	return s
}

func newFunction(c *call, t *table) function {
	switch {
	case c.Func == "":
		return newAggregator(c, t)
	case c.isRanking():
		return &ranker{call: c}
	case c.isShift():
		return &shifter{picker: newPicker(c)}
	default:
		return &framePicker{picker: newPicker(c), framer: newFramer(c)}
	}
}

// Next implements vector.Source.
func (s *source) Next() (_ *vector.Batch, err error) {
	if s.rest.rows() == 0 {
		return nil, nil
	}
	s.fuel = callFuel
	if !s.here.has(s.rest.from) {
		s.freePassed()
		if s.here, err = s.load(s.pageOf(s.rest.from)); err != nil {
			return nil, err
		}
	}
	wanted := interval{s.rest.from, min(s.here.to, s.rest.to)}
	ready, size, hasWorked := wanted, int64(0), false
	for i := range s.columns {
		c := &s.columns[i]
		if c.rows.to == wanted.from && (s.fuel > 0 || !hasWorked) {
			c.values.Reset()
			if err := c.next(&s.reader, wanted, c.values); err != nil {
				return nil, err
			}
			c.rows, hasWorked = interval{wanted.from, wanted.from + int64(c.values.Len())}, true
			s.fuel -= c.rows.rows()
		}
		ready.to = min(ready.to, c.rows.to)
		size += c.values.SizeBytes() + c.sizeBytes()
	}
	s.rest.from = ready.to
	return s.slice(ready), s.meter.Set(size + s.cachedBytes)
}

func (s *source) slice(rows interval) *vector.Batch {
	s.out.Columns, s.out.Len = s.out.Columns[:0], int(rows.rows())
	add := func(v *vector.Vector, first int64) {
		s.out.Columns = append(s.out.Columns, v.Slice(int(rows.from-first), int(rows.to-first)))
	}
	for _, v := range s.here.batch.Columns[:s.layout.inputs] {
		add(v, s.here.from)
	}
	for _, c := range s.columns {
		add(c.values, c.rows.from)
	}
	return &s.out
}

// freePassed frees the pages before the one just finished, if a partition has started since.
func (s *source) freePassed() {
	if s.partitions.next(s.here.from, s.here.to) == s.here.to {
		return
	}
	for ; s.firsts[s.unfreed] < s.here.from; s.unfreed++ {
		s.pages[s.unfreed].Free()
	}
}

// Close implements vector.Source.
func (s *source) Close() { s.meter.Release() }
