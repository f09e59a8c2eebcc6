package replication

import (
	"encoding/json"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Mark is a subscription's position, which commits with its rows.
type Mark struct {
	// LSN is where a stream has exactly the transactions that the tables lack. It is 0 before the first commit.
	LSN LSN
	// System is that of the Source whose log the LSN is in.
	System string
	// AsOf is the latest time at which the source had committed nothing that the tables lack, or zero.
	AsOf time.Time
}

// storedMark is a position's Stream, as JSON. The LSN is its one offset.
type storedMark struct {
	System string
	AsOf   time.Time
}

// MarkOf reads a stored position. That of a subscription which has committed none is the zero Mark.
func MarkOf(p catalog.Position) (Mark, error) {
	if p.Stream == "" && len(p.Offsets) == 0 {
		return Mark{}, nil
	}
	var stored storedMark
	if err := json.Unmarshal([]byte(p.Stream), &stored); err != nil {
		return Mark{}, sqlerr.New(sqlerr.DataCorrupted, "the stored position of a subscription cannot be read: %w", err)
	}
	return Mark{LSN(p.Offsets[0]), stored.System, stored.AsOf}, nil
}

// Advance stores the mark in place of the position that has a serial.
func (m Mark) Advance(s *catalog.Subscription, serial uint64) *catalog.Advance {
	stream, err := json.Marshal(storedMark{m.System, m.AsOf.UTC()})
	if err != nil {
		panic("replication: " + err.Error())
	}
	return &catalog.Advance{Job: s.ID, Generation: s.Generation, Serial: serial, Offsets: map[int32]int64{0: int64(m.LSN)}, Stream: string(stream)}
}
