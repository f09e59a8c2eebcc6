package meta

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/internal/disk"
)

// LoadImage writes an image, which messages call path, to an empty KV. An Open with a new log then finds the image's commit.
func LoadImage(image io.Reader, path string, into KV) error {
	in := bufio.NewReaderSize(image, 32<<10)
	var digest uint64
	for {
		part, isLast, err := readFields(in)
		if _, isWorded := errors.AsType[*sqlerr.Error](err); isWorded {
			return err
		} else if err != nil {
			return damaged(path, errMalformed)
		}
		var entries []Entry
		encoded, err := decodeRecord(part, func(op operation) { entries = append(entries, op.Entry) })
		if err != nil || slices.ContainsFunc(entries, func(e Entry) bool { return e.Value == nil }) {
			return damaged(path, errMalformed)
		}
		if digest += digestOf(entries); isLast {
			if whole, err := decodeSummary(encoded, path); err != nil {
				return err
			} else if whole.digest != digest {
				return damaged(path, errDigest)
			}
			entries = append(entries, Entry{summaryKey(), encoded})
		}
		if err := into.Write(entries); err != nil || isLast {
			return disk.Fault(err, "write to", into.Path())
		}
	}
}

// readFields returns about a part's worth of a record's whole fields, each of which is bytes.
func readFields(in *bufio.Reader) (part []byte, isLast bool, err error) {
	for len(part) < imagePartBytes && !isLast {
		tag, err := binary.ReadUvarint(in)
		if err != nil {
			return nil, false, err
		}
		size, err := binary.ReadUvarint(in)
		if err != nil {
			return nil, false, err
		} else if size > 1+maxKeyBytes+maxValueBytes {
			return nil, false, errMalformed
		}
		part = append(protowire.AppendVarint(protowire.AppendVarint(part, tag), size), make([]byte, size)...)
		if _, err := io.ReadFull(in, part[len(part)-int(size):]); err != nil {
			return nil, false, err
		}
		if _, err = in.Peek(1); err != nil && err != io.EOF {
			return nil, false, err
		}
		isLast = err == io.EOF
	}
	return part, isLast, nil
}
