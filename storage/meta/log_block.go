package meta

import (
	"encoding/binary"
	"slices"
)

// A log file is blocks, of which the first is its header. A record takes whole blocks, because a
// disk that loses power may spoil all of the sector that it is writing: no write ever touches a
// sector of an acknowledged record. Each block has its own label, so the bytes of a user's row
// never stand where a label is looked for, and old blocks are told from new by their index.
//
//	header: | crc32c(4) | "TROUPLOG" | format(4) | first size in blocks(4) | zeros |
//	block:  | crc32c(4) | record's crc32c(4) | index(8) | record's length(8) | part(4) | file's blocks(4) | bytes, zeros |
//
// Integers are little-endian. The first checksum covers the rest of the block.
const (
	blockBytes   = 4096
	labelBytes   = 32
	payloadBytes = blockBytes - labelBytes
	logMagic     = "TROUPLOG"
)

var le = binary.LittleEndian

// label is what all the blocks of a record have in common.
type label struct {
	checksum uint32
	index    uint64
	length   uint64
	// fileBlocks is the durable size of the file, by which a file that was cut short is noticed.
	fileBlocks uint32
}

// loggedBytes returns the room that a record takes.
func loggedBytes(recordBytes int) int64 {
	return int64(recordBytes+payloadBytes-1) / payloadBytes * blockBytes
}

func seal(block []byte) { le.PutUint32(block, checksum(block[4:])) }

func isSealed(block []byte) bool { return le.Uint32(block) == checksum(block[4:]) }

func encodeHeader(sizeBytes int64) []byte {
	block := make([]byte, blockBytes)
	copy(block[4:], logMagic)
	le.PutUint32(block[12:], uint32(formatVersion))
	le.PutUint32(block[16:], uint32(sizeBytes/blockBytes))
	seal(block)
	return block
}

func decodeHeader(block []byte) (format uint64, sizeBytes int64, ok bool) {
	return uint64(le.Uint32(block[12:])), int64(le.Uint32(block[16:])) * blockBytes, isSealed(block) && string(block[4:12]) == logMagic
}

func appendBlocks(dst []byte, index uint64, record []byte, fileBytes int64) []byte {
	dst = slices.Grow(dst, int(loggedBytes(len(record))))
	sum := checksum(record)
	for part := 0; part*payloadBytes < len(record); part++ {
		dst = dst[:len(dst)+blockBytes]
		block := dst[len(dst)-blockBytes:]
		le.PutUint32(block[4:], sum)
		le.PutUint64(block[8:], index)
		le.PutUint64(block[16:], uint64(len(record)))
		le.PutUint32(block[24:], uint32(part))
		le.PutUint32(block[28:], uint32(fileBytes/blockBytes))
		clear(block[labelBytes+copy(block[labelBytes:], record[part*payloadBytes:]):])
		seal(block)
	}
	return dst
}

func decodeLabel(block []byte) (l label, part int) {
	return label{le.Uint32(block[4:]), le.Uint64(block[8:]), le.Uint64(block[16:]), le.Uint32(block[28:])}, int(le.Uint32(block[24:]))
}
