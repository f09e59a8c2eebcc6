package s3

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/storage/blob"
)

// A file of the cache is never synced, so it checks itself. It is a range of an object, in blocks:
//
//	| 4,096 bytes, or the rest | crc32c(4B) |
//
// A checksum starts from the object's name and the block's place in it, so no block passes for another.
const (
	blockBytes  = 4096
	sumBytes    = 4
	strideBytes = blockBytes + sumBytes
	// batchBlocks are read or written in one call: a page or two.
	batchBlocks = 32
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	batches    = sync.Pool{New: func() any { return new([batchBlocks * strideBytes]byte) }}

	errDamaged = errors.New("its copy on the local disk is damaged")
)

// key names an object among those of all stores.
type key struct {
	store uint64
	name  string
}

// blocks is a file of the cache, which has an object's bytes from start on.
type blocks struct {
	fileName string
	start    int64
	seed     uint32
}

func newBlocks(fileName string, of key, start int64) *blocks {
	return &blocks{fileName, start, uint32(xxh3.HashStringSeed(of.name, of.store)) + uint32(start/blockBytes)}
}

func (b *blocks) String() string { return b.fileName }

func (b *blocks) sum(block int64, data []byte) uint32 {
	return crc32.Update(b.seed+uint32(block), castagnoli, data)
}

// storedBytes returns the size of the file that has so many of an object's bytes.
func storedBytes(length int64) int64 { return length + (length+blockBytes-1)/blockBytes*sumBytes }

// read fills p from an offset in the object. That lies within the file, which has length of the object's bytes.
func (b *blocks) read(handles *blob.Handles[*blocks], length int64, p []byte, offset int64) error {
	batch := batches.Get().(*[batchBlocks * strideBytes]byte)
	defer batches.Put(batch)
	block, skip := (offset-b.start)/blockBytes, int((offset-b.start)%blockBytes)
	for len(p) > 0 {
		count := min((skip+len(p)+blockBytes-1)/blockBytes, batchBlocks)
		stored := batch[:min(int64(count*strideBytes), storedBytes(length)-block*strideBytes)]
		if n, err := handles.ReadAt(b, stored, block*strideBytes); n < len(stored) {
			return errors.Join(errDamaged, err)
		}
		for ; len(stored) > 0; block++ {
			size := min(len(stored), strideBytes) - sumBytes
			if b.sum(block, stored[:size]) != binary.LittleEndian.Uint32(stored[size:]) {
				return errDamaged
			}
			p, stored, skip = p[copy(p, stored[skip:size]):], stored[size+sumBytes:], 0
		}
	}
	return nil
}

// draft is a file of the cache while it is written.
type draft struct {
	*blocks
	cache *Cache
	file  blob.WriteFile // nil once closed
	// The file has length of the object's bytes. Those that follow, less than a block, are in tail.
	length int64
	tail   []byte
	// failure stays, since a part of the write may have been done.
	failure error
}

func (d *draft) Write(p []byte) (int, error) {
	size := len(p)
	if len(d.tail) > 0 {
		taken := min(blockBytes-len(d.tail), len(p))
		if d.tail, p = append(d.tail, p[:taken]...), p[taken:]; len(d.tail) == blockBytes {
			d.writeTail()
		}
	}
	for len(p) >= blockBytes {
		taken := min(len(p)/blockBytes, batchBlocks) * blockBytes
		d.writeBlocks(p[:taken])
		p = p[taken:]
	}
	if d.tail = append(d.tail, p...); d.failure != nil {
		return 0, d.failure
	}
	return size, nil
}

func (d *draft) writeTail() {
	d.writeBlocks(d.tail)
	d.tail = d.tail[:0]
}

// writeBlocks takes up to a batch.
func (d *draft) writeBlocks(data []byte) {
	if d.failure != nil || len(data) == 0 {
		return
	}
	batch := batches.Get().(*[batchBlocks * strideBytes]byte)
	defer batches.Put(batch)
	stored := batch[:0]
	for len(data) > 0 {
		size := min(len(data), blockBytes)
		stored = binary.LittleEndian.AppendUint32(append(stored, data[:size]...), d.sum(d.length/blockBytes, data[:size]))
		data, d.length = data[size:], d.length+int64(size)
	}
	d.cache.grow(int64(len(stored)))
	_, d.failure = d.file.Write(stored)
}

// end writes the last block, and closes the file. It may be called again.
func (d *draft) end() error {
	if d.file != nil {
		d.writeTail()
		d.failure, d.file = errors.Join(d.failure, d.file.Close()), nil
	}
	return d.failure
}

// discard removes the file.
func (d *draft) discard() {
	if d.file != nil {
		_ = d.file.Close()
		d.file = nil
	}
	d.cache.remove(d.blocks)
	d.cache.grow(-storedBytes(d.length))
}
