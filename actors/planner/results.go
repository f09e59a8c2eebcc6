package planner

import (
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// hugeResultBytes is more than a batch of a result has unless one of its rows is huge.
	hugeResultBytes = 4 << 20
	// printFactor pays for a huge batch, and for the buffer that grows as its client prints it.
	printFactor = 3
)

// HugeBytes returns the size of a batch that is too large to go unaccounted, and otherwise 0.
// The client credits such a batch only when it has done with it.
func HugeBytes(batch *vector.Batch) int64 {
	size := batch.SizeBytes()
	for _, v := range batch.Columns {
		if v.Type.Kind == types.Char {
			// Printing pads it.
			size += int64(v.Type.Length)
		}
	}
	if size < hugeResultBytes {
		return 0
	}
	return size
}

// stream sends a plan's rows to the client.
func (s *statement) stream(root plan.Node) {
	take := func(batch *vector.Batch) {
		q, price := s.query, printFactor*HugeBytes(batch)
		if price > 0 {
			if err := s.account.Reserve(price); err != nil {
				s.abort(err)
				return
			}
		}
		q.prices, q.owedBytes = append(q.prices, price), q.owedBytes+price
		s.result.Rows += int64(batch.Len)
		s.self.Send(s.client, Rows{s.Ref, batch})
	}
	s.streams = true
	s.startQuery(root, sink{func(batch *vector.Batch) { s.whenSaved(func() { take(batch) }) }, s.endStream})
}

// endStream keeps the statement, and so its account, until the client has printed every huge row.
func (s *statement) endStream() {
	s.whenSaved(func() {
		if s.query.owedBytes == 0 {
			s.end(Ended{})
		}
	})
}

// streamCredited takes the client's answer to the oldest batch.
func (s *statement) streamCredited() {
	q := s.query
	if q == nil || len(q.prices) == 0 {
		return
	}
	s.account.Release(q.prices[0])
	q.prices, q.owedBytes = q.prices[1:], q.owedBytes-q.prices[0]
	if q.hasEnded {
		s.endStream()
	} else {
		s.credited()
	}
}
