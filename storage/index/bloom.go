package index

import (
	"encoding/binary"
	"errors"
)

// Bloom is a split-block Bloom filter, laid out as in Parquet.
//
//	| for each block: eight words of 4 bytes |
//
// A hash's upper half times the number of blocks, over 2^32, picks the block. In
// word i it sets the bit named by the top five bits of its lower half times salt i.
type Bloom []byte

const (
	bloomBlockBytes = 32
	// bloomBitsPerKey gives about one false positive in a hundred.
	bloomBitsPerKey = 11
)

var bloomSalts = [8]uint32{0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31}

// BloomBytes returns the size of the least filter that has more than so many bits.
func BloomBytes(bits int) int { return (bits/8/bloomBlockBytes + 1) * bloomBlockBytes }

// appendBloom appends the filter of some keys' hashes.
func appendBloom(dst []byte, hashes []uint64) []byte {
	return AppendBloom(dst, hashes, BloomBytes(len(hashes)*bloomBitsPerKey))
}

// AppendBloom appends a filter of some hashes, whose size is one that BloomBytes gives.
func AppendBloom(dst []byte, hashes []uint64, sizeBytes int) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, sizeBytes)...)
	for _, hash := range hashes {
		block := Bloom(dst[start:]).block(hash)
		set := func(pair int) {
			binary.LittleEndian.PutUint64(block[8*pair:], binary.LittleEndian.Uint64(block[8*pair:])|pairBits(hash, pair))
		}
		set(0)
		set(1)
		set(2)
		set(3)
	}
	return dst
}

// ParseBloom checks a stored filter.
func ParseBloom(data []byte) (Bloom, error) {
	if len(data) == 0 || len(data)%bloomBlockBytes != 0 {
		return nil, errors.New("a Bloom filter is not whole blocks")
	}
	return data, nil
}

// MayHold reports false only if the filter was built without hash.
func (b Bloom) MayHold(hash uint64) bool {
	block := b.block(hash)
	missing := func(pair int) uint64 { return pairBits(hash, pair) &^ binary.LittleEndian.Uint64(block[8*pair:]) }
	return missing(0)|missing(1)|missing(2)|missing(3) == 0
}

func (b Bloom) block(hash uint64) *[bloomBlockBytes]byte {
	return (*[bloomBlockBytes]byte)(b[hash>>32*uint64(len(b)/bloomBlockBytes)>>32*bloomBlockBytes:])
}

// pairBits returns a hash's bits in two neighbouring words.
func pairBits(hash uint64, pair int) uint64 {
	return 1<<(uint32(hash)*bloomSalts[2*pair]>>27) | 1<<32<<(uint32(hash)*bloomSalts[2*pair+1]>>27)
}

// SizeBytes returns the memory that b takes.
func (b Bloom) SizeBytes() int64 { return int64(cap(b)) }
