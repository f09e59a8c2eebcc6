package rowset

import (
	"sort"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/storage/blob"
)

// mapBlockRows is how many rows of a trail are unpacked to find one.
const mapBlockRows = 1024

// rowMap says where a merge put the rows of the files that it rewrote. A row's
// place counts from 1 through all the files that the merge wrote.
type rowMap struct {
	trails  map[blob.ID]*trail
	outputs []mappedFile
	// copies has the successor of each file whose rows all kept their numbers.
	copies map[blob.ID]blob.ID
}

// mappedFile holds the places above after, up to the next file's.
type mappedFile struct {
	id    blob.ID
	after int64
}

// trail has the place of each row of one input. Places ascend, so it keeps the step from one to
// the next, and 0 for a dropped row. That takes a few bits a row, and none where rows stay together.
type trail struct {
	blocks      []trailBlock
	packedBytes int
	// steps are those of the block in hand, which follow the place before.
	steps        []int64
	before, last int64
}

// trailBlock packs the steps of mapBlockRows rows that follow a place.
type trailBlock struct {
	before, least int64
	width         int
	packed        []byte
}

// add gives a row its place. The rows since the last one were dropped.
func (t *trail) add(row uint32, place int64) {
	for len(t.blocks) < int(row/mapBlockRows) {
		t.seal()
	}
	for len(t.steps) < int(row%mapBlockRows) {
		t.steps = append(t.steps, 0)
	}
	if t.last == 0 {
		t.before, t.last = place-1, place-1
	}
	t.steps, t.last = append(t.steps, place-t.last), place
}

func (t *trail) seal() {
	t.steps = append(t.steps, make([]int64, mapBlockRows-len(t.steps))...)
	least, most := kernel.Bounds(t.steps)
	width := kernel.Width(least, most)
	packed := kernel.Pack(nil, t.steps, width, least)
	t.blocks, t.packedBytes = append(t.blocks, trailBlock{t.before, least, width, packed}), t.packedBytes+cap(packed)
	t.steps, t.before = t.steps[:0], t.last
}

// finish makes the trail ready to read.
func (t *trail) finish() {
	t.seal()
	t.steps = nil
}

// places fills out with the places of a block's rows, and 0 for those dropped.
func (t *trail) places(block int, out *[mapBlockRows]int64) {
	b := t.blocks[block]
	kernel.Unpack(out[:], b.packed, 0, b.width, b.least)
	for i, step := range out {
		if b.before += step; step > 0 {
			out[i] = b.before
		}
	}
}

// convert adds the new ids of some rows of a segment to into. A row that the merge dropped has none.
func (m rowMap) convert(segment blob.ID, rows *roaring.Bitmap, into Losers) {
	if successor, isCopied := m.copies[segment]; isCopied && !rows.IsEmpty() {
		into.include(Losers{successor: rows})
	}
	t := m.trails[segment]
	if t == nil {
		return
	}
	var places [mapBlockRows]int64
	moved, unpacked := make([][]uint32, len(m.outputs)), -1
	for row := range roaring.Values(rows) {
		block := int(row / mapBlockRows)
		if block >= len(t.blocks) {
			break
		}
		if block != unpacked {
			t.places(block, &places)
			unpacked = block
		}
		if place := places[row%mapBlockRows]; place > 0 {
			file := sort.Search(len(m.outputs), func(i int) bool { return m.outputs[i].after >= place }) - 1
			moved[file] = append(moved[file], uint32(place-1-m.outputs[file].after))
		}
	}
	for file, rows := range moved {
		into.add(m.outputs[file].id, rows...)
	}
}

func (m rowMap) sizeBytes() (size int64) {
	const trailBytes, blockBytes = 160, 48
	for _, t := range m.trails {
		size += int64(trailBytes + blockBytes*cap(t.blocks) + t.packedBytes + 8*cap(t.steps))
	}
	return size
}
