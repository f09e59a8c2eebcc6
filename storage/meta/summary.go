package meta

import (
	"errors"
	"hash/crc32"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// formatVersion rises with every change that an older release would misread.
const formatVersion uint64 = 1

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// summary describes the whole state after a record. Each record
// ends with one, and the KV holds that of the last record applied.
type summary struct {
	index  uint64
	epoch  uint64
	last   CommitNumber
	nextID catalog.ID
	// digest sums the hashes of all other entries.
	digest uint64
	// identity tells a database, with its copies, from all others.
	identity uint64
	// place is set only in the KV of a replica.
	place string
}

const (
	summaryFormat = iota + 1
	summaryIndex
	summaryEpoch
	summaryLast
	summaryNextID
	summaryDigest
	summaryIdentity
	summaryPlace
)

// append ends the fields with a checksum, as the digest cannot cover itself.
func (s summary) append(dst []byte) []byte {
	start := len(dst)
	dst = appendNumber(dst, summaryFormat, formatVersion)
	dst = appendNumber(dst, summaryIndex, s.index)
	dst = appendNumber(dst, summaryEpoch, s.epoch)
	dst = appendNumber(dst, summaryLast, s.last)
	dst = appendNumber(dst, summaryNextID, s.nextID)
	dst = protowire.AppendFixed64(protowire.AppendTag(dst, summaryDigest, protowire.Fixed64Type), s.digest)
	dst = appendNumber(dst, summaryIdentity, s.identity)
	dst = appendBytes(dst, summaryPlace, []byte(s.place))
	return le.AppendUint32(dst, checksum(dst[start:]))
}

func decodeSummary(value []byte, path string) (summary, error) {
	var s summary
	end := len(value) - crc32.Size
	if end < 0 || checksum(value[:end]) != le.Uint32(value[end:]) {
		return s, damaged(path, errors.New("a summary fails its checksum"))
	}
	f := fields{rest: value[:end]}
	for f.next() {
		switch f.tag {
		case summaryFormat:
			if f.number > formatVersion {
				return s, newerFormat(path, f.number)
			}
		case summaryIndex:
			s.index = f.number
		case summaryEpoch:
			s.epoch = f.number
		case summaryLast:
			s.last = CommitNumber(f.number)
		case summaryNextID:
			s.nextID = catalog.ID(f.number)
		case summaryDigest:
			s.digest = f.number
		case summaryIdentity:
			s.identity = f.number
		case summaryPlace:
			s.place = string(f.bytes)
		}
	}
	return s, damaged(path, f.err)
}

func newerFormat(path string, version uint64) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "%q has metadata format %d, and this release reads up to %d", path, version, formatVersion).
		WithHint("Run the release that wrote it, or a later one.")
}

// damaged reports damage that has no offset. A nil reason stays nil.
func damaged(path string, reason error) error {
	if reason == nil {
		return nil
	}
	return sqlerr.New(sqlerr.DataCorrupted, "%q is damaged: %w", path, reason)
}
