package rowset

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/blob"
)

// tape records where each row of one output file comes from, so that other columns can follow the key's.
// It is frames of entries, packed as in package kernel. A frame ends with a whole group.
//
//	frame  | entries(4B) | least entry(8B) | width(1B) | packed entries |
//	entry  | rows of the input passed over | input | 1 if the group goes on |
//
// Whenever the frames pass a bound they go to a file as one chunk, whose checksum stays in memory.
type tape struct {
	store      *Store
	newID      func() blob.ID
	boundBytes int
	inputBits  uint

	// starts and ends have, for each input, the rows between which the tape takes from it.
	starts, ends []uint32
	entries      []int64
	frames       []byte

	id     blob.ID
	file   *blob.Writer
	chunks []tapeChunk
}

type tapeChunk struct {
	sizeBytes int
	checksum  uint32
}

const frameHeaderBytes = 13

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func newTape(store *Store, inputs, boundBytes int, newID func() blob.ID) *tape {
	return &tape{
		store: store, newID: newID, boundBytes: boundBytes, inputBits: uint(bits.Len(uint(inputs - 1))),
		starts: make([]uint32, inputs), ends: make([]uint32, inputs),
	}
}

// add records a row. Those of one input ascend.
func (t *tape) add(input int32, row uint32, groupGoesOn bool) {
	entry := (int64(row-t.ends[input])<<t.inputBits | int64(input)) << 1
	if groupGoesOn {
		entry |= 1
	}
	t.entries, t.ends[input] = append(t.entries, entry), row+1
}

// endFrame packs the rows added since the last call.
func (t *tape) endFrame() error {
	if len(t.entries) == 0 {
		return nil
	}
	least, most := kernel.Bounds(t.entries)
	width := kernel.Width(least, most)
	t.frames = binary.LittleEndian.AppendUint32(t.frames, uint32(len(t.entries)))
	t.frames = append(binary.LittleEndian.AppendUint64(t.frames, uint64(least)), byte(width))
	if t.frames, t.entries = kernel.Pack(t.frames, t.entries, width, least), t.entries[:0]; len(t.frames) < t.boundBytes {
		return nil
	}
	return t.spill()
}

func (t *tape) spill() (err error) {
	if t.file == nil {
		t.id = t.newID()
		if t.file, err = t.store.createIn(t.store.ScratchFiles, t.id); err != nil {
			return err
		}
	}
	t.chunks = append(t.chunks, tapeChunk{len(t.frames), crc32.Checksum(t.frames, castagnoli)})
	_, err = t.file.Write(t.frames)
	t.frames = t.frames[:0]
	return err
}

// erase empties the tape and removes its file. It goes on from the rows that it had reached.
func (t *tape) erase() {
	if t.file != nil {
		t.file.Discard()
	}
	copy(t.starts, t.ends)
	t.file, t.chunks, t.frames = nil, nil, t.frames[:0]
}

func (t *tape) sizeBytes() int64 { return int64(cap(t.frames) + 8*cap(t.entries) + 8*len(t.ends)) }

// tapeReader reads a tape that has ended, from its start.
type tapeReader struct {
	tape *tape
	// chunk is the next to read. The one after the last is the frames that stayed in memory.
	chunk          int
	offset         int64
	buffer, frames []byte
	entries        []int64
}

func (r *tapeReader) rewind() { r.chunk, r.offset, r.frames = 0, 0, nil }

// next returns a frame's entries, which are valid until the next call, or none at the end.
func (r *tapeReader) next() ([]int64, error) {
	for len(r.frames) == 0 {
		if r.chunk > len(r.tape.chunks) {
			return nil, nil
		}
		if err := r.readChunk(); err != nil {
			return nil, err
		}
	}
	count, least, width := int(binary.LittleEndian.Uint32(r.frames)), int64(binary.LittleEndian.Uint64(r.frames[4:])), int(r.frames[12])
	r.entries = slices.Grow(r.entries[:0], count)[:count]
	kernel.Unpack(r.entries, r.frames[frameHeaderBytes:], 0, width, least)
	r.frames = r.frames[frameHeaderBytes+kernel.PackedBytes(count, width):]
	return r.entries, nil
}

func (r *tapeReader) readChunk() error {
	t := r.tape
	if r.chunk++; r.chunk > len(t.chunks) {
		r.frames = t.frames
		return nil
	}
	chunk := t.chunks[r.chunk-1]
	r.buffer = slices.Grow(r.buffer[:0], chunk.sizeBytes)[:chunk.sizeBytes]
	if err := t.store.ScratchFiles.ReadAt(t.id, r.buffer, r.offset); err != nil {
		return err
	}
	if crc32.Checksum(r.buffer, castagnoli) != chunk.checksum {
		return sqlerr.Damaged(t.store.ScratchFiles.Path(t.id), r.offset, "a compaction's tape fails its checksum")
	}
	r.frames, r.offset = r.buffer, r.offset+int64(chunk.sizeBytes)
	return nil
}

func (r *tapeReader) sizeBytes() int64 { return int64(cap(r.buffer) + 8*cap(r.entries)) }
