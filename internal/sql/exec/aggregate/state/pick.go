package state

import (
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// pick keeps one row for each slot, and yields its first column: the row
// whose last column is least or greatest or, with no direction, the first to come.
type pick struct {
	// The cells have each slot's place in rows plus one, or 0 for none.
	flat[int32]
	rows held
	// direction is how a better key compares with a worse one.
	direction int
	// laterWins settles ties as PostgreSQL does, where equal values may look different.
	laterWins bool
	// staleRows and staleBytes count what has been replaced in rows.
	staleRows, staleBytes int
	// taking lists the rows on offer that have won so far. Cells count them as if they had been appended.
	taking []int32
	// Scratch for the slots that another pick has rows for, and those rows.
	offerSlots, offerRows []int32
}

func newPick(args []types.Type, direction int) *pick {
	kind := args[0].Kind
	return &pick{
		rows: held{vector.NewBatch(args)}, direction: direction,
		laterWins: kind == types.Numeric || kind == types.Interval || kind == types.Array || kind == types.Record,
	}
}

func (p *pick) reset() {
	p.flat.reset()
	p.rows.Reset()
	p.staleRows, p.staleBytes = 0, 0
}

func (p *pick) sizeBytes() int64 {
	return p.flat.sizeBytes() + p.rows.SizeBytes() + int64(4*(cap(p.taking)+cap(p.offerSlots)+cap(p.offerRows)))
}

func (p *pick) beats(keys *vector.Vector, row int32, best *vector.Vector, bestRow int32) bool {
	if p.direction == 0 {
		return false
	}
	order := compareRows(keys, int(row), best, int(bestRow))
	return order == p.direction || order == 0 && p.laterWins
}

func (p *pick) scatter(slots, rows []int32, args []*vector.Vector) error {
	offered, kept, count := args[len(args)-1], p.rows.Columns[len(args)-1], int32(p.rows.Len)
	p.taking = p.taking[:0]
	for i, row := range rows {
		switch cell := &p.cells[slots[i]]; {
		case *cell > count:
			if taken := &p.taking[*cell-count-1]; p.beats(offered, row, offered, *taken) {
				*taken = row
			}
		case *cell == 0 || p.beats(offered, row, kept, *cell-1):
			if *cell != 0 {
				p.staleRows, p.staleBytes = p.staleRows+1, p.staleBytes+textBytes(p.rows.Columns, *cell-1)
			}
			p.taking = append(p.taking, row)
			*cell = count + int32(len(p.taking))
		}
	}
	if err := p.rows.take(args, p.taking); err != nil {
		return err
	}
	return p.dropStale()
}

// dropStale moves the rows that count to new buffers, once enough others are there to pay for it.
func (p *pick) dropStale() error {
	const rowBytes, leastBytes = 8, 1 << 10
	all := rowBytes * (p.rows.Len + len(p.cells))
	for _, v := range p.rows.Columns {
		all += len(v.Bytes)
	}
	if 2*(rowBytes*p.staleRows+p.staleBytes) < all+leastBytes {
		return nil
	}
	// Slots that were merged within this pick share rows.
	old, moved, live := p.rows, make([]int32, p.rows.Len+1), []int32(nil)
	for slot, cell := range p.cells {
		if cell != 0 && moved[cell] == 0 {
			live = append(live, cell-1)
			moved[cell] = int32(len(live))
		}
		p.cells[slot] = moved[cell]
	}
	p.rows, p.staleRows, p.staleBytes = held{vector.NewBatch(old.Types())}, 0, 0
	return p.rows.take(old.Columns, live)
}

func (p *pick) merge(slots, rows []int32, from state) error {
	other := from.(*pick)
	if other == p {
		keys := p.rows.Columns[len(p.rows.Columns)-1]
		for i, row := range rows {
			if cell, offer := &p.cells[slots[i]], p.cells[row]; offer != 0 && (*cell == 0 || p.beats(keys, offer-1, keys, *cell-1)) {
				*cell = offer
			}
		}
		return nil
	}
	p.offerSlots, p.offerRows = p.offerSlots[:0], p.offerRows[:0]
	for i, row := range rows {
		if cell := other.cells[row]; cell != 0 {
			p.offerSlots, p.offerRows = append(p.offerSlots, slots[i]), append(p.offerRows, cell-1)
		}
	}
	return p.scatter(p.offerSlots, p.offerRows, other.rows.Columns)
}

func (p *pick) resultBytes(slot int) int {
	if p.cells[slot] == 0 {
		return 0
	}
	return textBytes(p.rows.Columns[:1], p.cells[slot]-1)
}

func (p *pick) appendResults(out *vector.Vector, _ *expr.Aggregate, from int, counts []int64) error {
	p.taking = p.taking[:0]
	for _, cell := range p.cells[from:][:len(counts)] {
		p.taking = append(p.taking, cell-1)
	}
	out.AppendRows(p.rows.Columns[0], p.taking)
	return nil
}

func (p *pick) save(dst []byte, from, to int) []byte {
	for _, cell := range p.cells[from:to] {
		if dst = append(dst, byte(asInt(cell != 0))); cell != 0 {
			dst = p.rows.saveRow(dst, int(cell-1))
		}
	}
	return dst
}

func (p *pick) load(src []byte, slots int) []byte {
	p.reset()
	p.grow(slots)
	for slot := range slots {
		filled := src[0] != 0
		if src = src[1:]; filled {
			src = p.rows.loadRow(src)
			p.cells[slot] = int32(p.rows.Len)
		}
	}
	return src
}
