package secondary

import (
	"encoding/binary"
	"math/bits"
)

// rankedRow is a row of a term, with the number of its rows that come before.
type rankedRow struct{ row, rank uint16 }

// rankRows returns those of a term's rows that are within some. They are valid until the next call, and scratch is overwritten.
func (r *dictionaryReader) rankRows(e *entry, within, scratch rowSet) ([]rankedRow, error) {
	ranked := r.ranked[:0]
	if e.rows <= maxInlineRows {
		for rank, row := range r.block.rows[e.at:][:e.rows] {
			if within.has(int(row)) {
				ranked = append(ranked, rankedRow{row, uint16(rank)})
			}
		}
	} else {
		clear(scratch)
		if err := r.addRows(scratch, e); err != nil {
			return nil, err
		}
		before := 0
		for i, word := range scratch {
			for wanted := word & within[i]; wanted != 0; wanted &= wanted - 1 {
				lower := (wanted - 1) &^ wanted
				ranked = append(ranked, rankedRow{uint16(64*i + bits.TrailingZeros64(wanted)), uint16(before + bits.OnesCount64(word&lower))})
			}
			before += bits.OnesCount64(word)
		}
	}
	r.ranked = ranked
	return ranked, nil
}

// appendOccurrences appends those of a term that lie in some rows. It reads no positions if there are none.
func (r *dictionaryReader) appendOccurrences(dst []occurrence, e *entry, within, scratch rowSet) ([]occurrence, error) {
	rows, err := r.rankRows(e, within, scratch)
	if len(rows) == 0 {
		return dst, err
	}
	at := r.groups[r.group].positions
	if r.positions == nil {
		if r.positions, err = load(r.file, at, func(data []byte) (positionBlock, error) { return data, nil }); err != nil {
			return dst, err
		}
		*r.work += blockWork
	}
	var steps []byte
	if int(e.positionsTo) <= len(r.positions) {
		steps = r.positions[e.positionsFrom:e.positionsTo]
	}
	*r.work += occurrenceWork*Work(len(rows)) + Work(len(steps)/8)
	if len(steps) > int(rows[len(rows)-1].rank) && len(steps) == int(e.rows) {
		// Each row has one byte, as is usual in short texts.
		for _, wanted := range rows {
			dst = append(dst, occurrenceAt(int(wanted.row), int(steps[wanted.rank]>>1)))
		}
		return dst, nil
	}
	passed := 0
	for _, wanted := range rows {
		steps, passed = skipRows(steps, int(wanted.rank)-passed), int(wanted.rank)+1
		for o, step := occurrenceAt(int(wanted.row), 0), uint64(1); step&1 != 0; {
			var size int
			step, size = binary.Uvarint(steps)
			if o += occurrence(step >> 1); size <= 0 || o.row() != int(wanted.row) {
				return dst, r.file.Damaged(at, "the positions of a term do not fit its rows")
			}
			dst, steps = append(dst, o), steps[size:]
		}
	}
	return dst, nil
}

// skipRows passes over the positions of so many rows. It returns nothing if there are fewer.
func skipRows(steps []byte, rows int) []byte {
	const lowBits, highBits = 0x0101010101010101, 0x8080808080808080
	for rows > 0 {
		if len(steps) >= 8 {
			word := binary.LittleEndian.Uint64(steps)
			if ended := bits.OnesCount64(^word & lowBits); word&highBits == 0 && ended < rows {
				steps, rows = steps[8:], rows-ended
				continue
			}
		}
		step, size := binary.Uvarint(steps)
		if size <= 0 {
			return nil
		}
		steps, rows = steps[size:], rows-int(^step&1)
	}
	return steps
}
