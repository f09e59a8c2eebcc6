package state

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// piles is a slice of bounded length for each slot, with a fixed header beside it. Neither holds a pointer.
type piles[Header, Item comparable] struct {
	headers flat[Header]
	items   [][]Item
	// capacity is that of all the slices.
	capacity int
}

func (p *piles[Header, Item]) grow(slots int) {
	p.headers.grow(slots)
	p.items = extended(p.items, slots)
}

func (p *piles[Header, Item]) reset() {
	p.headers.reset()
	clear(p.items)
	p.items, p.capacity = p.items[:0], 0
}

func (p *piles[Header, Item]) push(slot int32, items ...Item) {
	before := cap(p.items[slot])
	p.items[slot] = append(p.items[slot], items...)
	p.capacity += cap(p.items[slot]) - before
}

func (p *piles[Header, Item]) sizeBytes() int64 {
	var item Item
	return p.headers.sizeBytes() + int64(cap(p.items))*int64(unsafe.Sizeof(p.items)) + int64(p.capacity)*int64(unsafe.Sizeof(item))
}

func (p *piles[Header, Item]) save(dst []byte, from, to int) []byte {
	dst = p.headers.save(dst, from, to)
	for _, items := range p.items[from:to] {
		dst = append(binary.AppendUvarint(dst, uint64(len(items))), bytesOf(items)...)
	}
	return dst
}

func (p *piles[Header, Item]) load(src []byte, slots int) []byte {
	p.reset()
	src, p.items = p.headers.load(src, slots), extended(p.items, slots)
	for slot := range p.items {
		count, size := binary.Uvarint(src)
		p.items[slot], p.capacity = make([]Item, count), p.capacity+int(count)
		src = src[size+copy(bytesOf(p.items[slot]), src[size:]):]
	}
	return src
}

// keptHashes makes a count exact up to so many values, and gives larger ones a standard error of 1.1%.
const keptHashes = 8192

// distinctSketches is approx_count_distinct. It keeps the least hashes: the more values there are, the
// closer those lie. A slot's header counts its leading hashes that ascend; those after them may repeat.
type distinctSketches struct {
	piles[int, uint64]
	key []byte
}

func (d *distinctSketches) offer(slot int32, hash uint64) {
	settled := d.items[slot][:d.headers.cells[slot]]
	if len(settled) == keptHashes && hash >= settled[keptHashes-1] {
		return
	}
	if _, known := slices.BinarySearch(settled, hash); !known {
		if d.push(slot, hash); len(d.items[slot]) >= 2*len(settled)+4 {
			d.settle(int(slot))
		}
	}
}

func (d *distinctSketches) settle(slot int) []uint64 {
	slices.Sort(d.items[slot])
	hashes := slices.Compact(d.items[slot])
	d.items[slot] = hashes[:min(len(hashes), keptHashes)]
	d.headers.cells[slot] = len(d.items[slot])
	return d.items[slot]
}

func (d *distinctSketches) scatter(slots, rows []int32, args []*vector.Vector) error {
	v := args[0]
	for i, row := range rows {
		if v.Type.Class() == types.Textual {
			d.offer(slots[i], keys.Hash(v.Text(int(row))))
		} else {
			d.key = keys.AppendValue(d.key[:0], v.Type, v.Value(int(row)))
			d.offer(slots[i], keys.Hash(d.key))
		}
	}
	return nil
}

func (d *distinctSketches) merge(slots, rows []int32, from state) error {
	other := from.(*distinctSketches)
	for i, row := range rows {
		for _, hash := range other.items[row] {
			d.offer(slots[i], hash)
		}
	}
	return nil
}

func (d *distinctSketches) appendResults(out *vector.Vector, _ *expr.Aggregate, from int, counts []int64) error {
	for i, rows := range counts {
		hashes := d.settle(from + i)
		count := int64(len(hashes))
		if count == keptHashes {
			count = min(rows, int64(math.Round((keptHashes-1)*0x1p64/float64(hashes[keptHashes-1]))))
		}
		out.Append(types.IntValue(count))
	}
	return nil
}
