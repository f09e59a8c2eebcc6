// Package operator holds what the executor's operators have in common.
package operator

import (
	"slices"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/vector"
)

// BatchBytes bounds the selected rows of a batch that reaches a Sink, unless
// it is a single row. That keeps each call short, and each copy small.
const BatchBytes = 1 << 20

// Sink is the end of a pipeline. It keeps a state for each lane, so lanes call it side by side.
// Several pipelines may end in one sink, one after another.
type Sink interface {
	// Consume takes the selected rows of b, of which there is at least one.
	// It keeps no part of b. It may ask the lane to pause, which ends its step.
	// If it fails with expr.ErrTooManyRows it has taken none, and they come again in smaller batches.
	Consume(lane int, b *vector.Batch) (pause bool, err error)
}

var everyRow = func() (rows [vector.BatchRows]int32) {
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}()

// Rows lists the rows that count in a batch of at most BatchRows. The list is read-only.
func Rows(b *vector.Batch) []int32 {
	if b.Sel != nil {
		return b.Sel
	}
	return everyRow[:b.Len:b.Len]
}

// Sequence lists the rows [from, to) in scratch.
func Sequence(scratch []int32, from, to int) []int32 {
	rows := Resized(scratch, to-from)
	for i := range rows {
		rows[i] = int32(from + i)
	}
	return rows
}

// Resized returns scratch with the given length, and contents that mean nothing.
func Resized[T any](scratch []T, length int) []T {
	return slices.Grow(scratch[:0], length)[:length]
}

// Meter keeps an account in step with the size of one thing that grows a little at a time.
type Meter struct {
	Account   *memory.Account
	heldBytes int64
}

// Set makes the account hold sizeBytes for the thing, or fails with 53200.
func (m *Meter) Set(sizeBytes int64) error {
	if sizeBytes > m.heldBytes {
		if err := m.Account.Reserve(sizeBytes - m.heldBytes); err != nil {
			return err
		}
	} else if sizeBytes < m.heldBytes {
		m.Account.Release(m.heldBytes - sizeBytes)
	}
	m.heldBytes = sizeBytes
	return nil
}

// HeldBytes returns the size last set.
func (m *Meter) HeldBytes() int64 { return m.heldBytes }

// Release gives everything back.
func (m *Meter) Release() {
	m.Account.Release(m.heldBytes)
	m.heldBytes = 0
}
