package state

import (
	"encoding/binary"
	"unsafe"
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
