package meta

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/troupe-db/troupe/internal/catalog"
)

// The fields of a position's value. Its job is in the key.
const (
	positionSerial = iota + 1
	positionGeneration
	positionPartition
	positionOffset // of the partition before it
	positionStream
)

func encodePosition(p catalog.Position) []byte {
	v := appendNumber(appendNumber(nil, positionSerial, p.Serial), positionGeneration, p.Generation)
	for _, partition := range slices.Sorted(maps.Keys(p.Offsets)) {
		// Partition 0 is written too, as it tells whose offset follows.
		v = protowire.AppendVarint(protowire.AppendTag(v, positionPartition, protowire.VarintType), uint64(partition))
		v = appendNumber(v, positionOffset, p.Offsets[partition])
	}
	return appendBytes(v, positionStream, []byte(p.Stream))
}

func decodePosition(value []byte) (catalog.Position, error) {
	p, f := catalog.Position{Offsets: map[int32]int64{}}, fields{rest: value}
	var partition int32
	for f.next() {
		switch f.tag {
		case positionSerial:
			p.Serial = f.number
		case positionGeneration:
			p.Generation = f.number
		case positionPartition:
			partition = int32(f.number)
			p.Offsets[partition] = 0
		case positionOffset:
			p.Offsets[partition] = int64(f.number)
		case positionStream:
			p.Stream = string(f.bytes)
		}
	}
	return p, f.err
}

func (b *batch) addAdvance(a *catalog.Advance, current *state) {
	old, err := decodePosition(b.replace(kindPosition, a.Job, encodePosition(a.Position()), current))
	if b.fail(err); old.Serial != a.Serial {
		b.refuse("the position of job %d has moved %d times, but rows were read after %d", a.Job, old.Serial, a.Serial)
	}
}

func (s *state) positions() (positions map[catalog.ID]catalog.Position, err error) {
	positions = map[catalog.ID]catalog.Position{}
	for name, value := range s.values {
		if name.kind == kindPosition && err == nil {
			positions[name.id], err = decodePosition(value)
		}
	}
	return positions, err
}
