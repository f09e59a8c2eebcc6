// Package segment writes and reads segments: immutable files of rows in key
// order, stored by column. It is a part of the engine and may change.
//
//	+--------+--------+-----------------+-------------+------------+-----------+
//	| blocks | footer | footer size(4B) | version(4B) | crc32c(4B) | "TRSG"(4B)|
//	+--------+--------+-----------------+-------------+------------+-----------+
//
// Fixed-width integers are little-endian, and n is an unsigned varint. The
// checksum covers the footer, its size and the version. The last 16 bytes keep
// their meaning in every version, so a newer file is told from a damaged one.
//
// Every page and index is a block. Its checksum covers the rest of it, and starts
// from the low 32 bits of its offset, so a block in the wrong place fails too.
//
//	| payload | uncompressed size(4B) | codec(1B) | crc32c(4B) |
//
// A directory says where each index lies, and the indexes where each page does.
// So blocks may come in any order, and a reader passes over parts that it does
// not know. The directory is sorted by name, and cut into blocks that the footer lists.
//
//	footer     | rows(n) | for each directory block: its first name | extent |
//	directory  | for each part: name | extent |
//	name       | column id, or 0 for the whole segment(n) | kind(n) |
package segment

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
)

const (
	formatVersion = 1
	magic         = "TRSG"
	trailerBytes  = 16

	blockTrailerBytes = 9
	// directoryParts is how many parts a block of the directory lists: about a kilobyte.
	directoryParts = 128
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// partKind numbers are stored, so they never change.
type partKind uint32

const (
	ordinalIndex  partKind = 1
	shortKeyIndex partKind = 2
	keyIndex      partKind = 3
	statistics    partKind = 4
	structures    partKind = 5
)

// part is an entry of the directory or of the footer.
type part struct {
	column catalog.ColumnID
	kind   partKind
	at     index.Extent
}

func compareNames(a, b part) int {
	return cmp.Or(cmp.Compare(a.column, b.column), cmp.Compare(a.kind, b.kind))
}

// directory is parts in order of name.
type directory []part

func (d directory) append(dst []byte) []byte {
	for _, p := range d {
		dst = p.at.Append(encoding.AppendCount(encoding.AppendCount(dst, int(p.column)), int(p.kind)))
	}
	return dst
}

func readDirectory(f *encoding.Fields) (directory, error) {
	var d directory
	for f.More() {
		d = append(d, part{catalog.ColumnID(f.Count(math.MaxUint32)), partKind(f.Count(math.MaxUint32)), index.ReadExtent(f)})
	}
	f.Require(slices.IsSortedFunc(d, compareNames), "the directory is out of order")
	return d, f.Finish()
}

func (d directory) SizeBytes() int64 {
	const partBytes = 24
	return partBytes * int64(cap(d))
}

type footer struct {
	rows int
	// directory lists the blocks of the directory, each under the name of its first part.
	directory
}

func (f *footer) append(dst []byte) []byte {
	start := len(dst)
	dst = f.directory.append(encoding.AppendCount(dst, f.rows))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(dst)-start))
	dst = binary.LittleEndian.AppendUint32(dst, formatVersion)
	return append(appendChecksum(dst, start, 0), magic...)
}

// appendBlock appends the block that will lie at an offset in its file.
func appendBlock(dst, data []byte, codec encoding.Codec, offset int) []byte {
	start := len(dst)
	dst, codec = codec.Compress(dst, data)
	dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(data))), byte(codec))
	return appendChecksum(dst, start, uint32(offset))
}

// open returns the data of the stored block, which lies at an offset in its file.
func (b *blockBuffers) open(offset int) (data []byte, err error) {
	block := b.stored
	if len(block) < blockTrailerBytes || !hasChecksum(block, uint32(offset)) {
		return nil, errors.New("a block fails its checksum")
	}
	payload, trailer := block[:len(block)-blockTrailerBytes], block[len(block)-blockTrailerBytes:]
	if codec := encoding.Codec(trailer[4]); codec != encoding.Raw {
		b.opened, err = codec.Decompress(b.opened, payload, int(binary.LittleEndian.Uint32(trailer)))
		return b.opened, err
	}
	return payload, nil
}

// appendChecksum appends the checksum of dst[start:].
func appendChecksum(dst []byte, start int, seed uint32) []byte {
	return binary.LittleEndian.AppendUint32(dst, crc32.Update(seed, castagnoli, dst[start:]))
}

// hasChecksum reports whether data ends in the checksum of the rest of it.
func hasChecksum(data []byte, seed uint32) bool {
	end := len(data) - crc32.Size
	return end >= 0 && crc32.Update(seed, castagnoli, data[:end]) == binary.LittleEndian.Uint32(data[end:])
}
