package meta

import (
	"bytes"
	"cmp"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// The fields of a record, which take effect in order.
const (
	recordSummary = iota + 1
	recordPut     // the key's length (1 byte), the key, the value
	recordDelete  // the key
	recordClear   // a tablet, all of whose entries go
)

const (
	// maxValueBytes is the most that Badger takes: a larger value would block every checkpoint.
	maxValueBytes = valueLogBytes
	// keptBufferBytes keeps one large record from pinning its buffers.
	keptBufferBytes = 1 << 20
)

// batch builds a record.
type batch struct {
	record  []byte
	summary summary
	err     error

	// The maps hold what the batch has changed so far. A removed value is nil, and a removed counter zero.
	tablets    map[catalog.TabletID]tabletState
	values     map[valueName][]byte
	counters   map[catalog.ID]catalog.Progress
	unlabelled map[TxnID]bool

	key     [maxKeyBytes]byte
	rowsets rowsetEncoder
}

// start begins the record that follows a summary.
func (b *batch) start(previous summary) {
	if b.tablets == nil || cap(b.record) > keptBufferBytes {
		*b = batch{unlabelled: map[TxnID]bool{}, tablets: map[catalog.TabletID]tabletState{}, values: map[valueName][]byte{}, counters: map[catalog.ID]catalog.Progress{}}
	}
	clear(b.tablets)
	clear(b.values)
	clear(b.counters)
	clear(b.unlabelled)
	b.record, b.summary, b.err = b.record[:0], previous, nil
	b.summary.index, b.summary.place = previous.index+1, ""
}

func (b *batch) fail(err error) { b.err = cmp.Or(b.err, err) }

// put adds an entry. One that it replaces must be removed first, for the digest's sake.
func (b *batch) put(e Entry) {
	if len(e.Value) > maxValueBytes {
		b.fail(sqlerr.New(sqlerr.ProgramLimitExceeded, "the metadata of one table or rowset takes %d bytes, and the limit is %d", len(e.Value), maxValueBytes))
		return
	}
	b.summary.digest += e.hash()
	b.record = protowire.AppendTag(b.record, recordPut, protowire.BytesType)
	b.record = protowire.AppendVarint(b.record, uint64(1+len(e.Key)+len(e.Value)))
	b.record = append(append(append(b.record, byte(len(e.Key))), e.Key...), e.Value...)
}

func (b *batch) remove(e Entry) { b.removeHashed(e.Key, e.hash()) }

func (b *batch) removeHashed(key []byte, hash uint64) {
	b.summary.digest -= hash
	b.record = appendBytes(b.record, recordDelete, key)
}

func (b *batch) clearTablet(id catalog.TabletID, digest uint64) {
	b.summary.digest -= digest
	b.record = appendNumber(b.record, recordClear, id)
}

// include adds the operations of a batch that was built aside, from no summary.
func (b *batch) include(other *batch) {
	b.fail(other.err)
	b.summary.digest += other.summary.digest
	b.record = append(b.record, other.record...)
}

// finish returns a record that is the caller's to keep.
func (b *batch) finish() []byte {
	b.rowsets.value = b.summary.append(b.rowsets.value[:0])
	b.record = appendBytes(b.record, recordSummary, b.rowsets.value)
	return bytes.Clone(b.record)
}

// operation is a put, or a delete if it has no Value, or a clear if it has no Key either.
type operation struct {
	owner catalog.TabletID
	Entry
}

// decodeRecord visits operations that point into the record, and returns its summary, still encoded.
func decodeRecord(record []byte, visit func(operation)) (summary []byte, err error) {
	f := fields{rest: record}
	for f.next() {
		var e Entry
		switch f.tag {
		case recordSummary:
			summary = f.bytes
			continue
		case recordClear:
			visit(operation{owner: catalog.TabletID(f.number)})
			continue
		case recordDelete:
			e.Key = f.bytes
		case recordPut:
			if len(f.bytes) > 0 && len(f.bytes) > 1+int(f.bytes[0]) {
				end := 1 + int(f.bytes[0])
				e = Entry{f.bytes[1:end], f.bytes[end:]}
			}
		}
		if !validKey(e.Key) {
			// Read on: the summary may say that this is a newer format.
			err = errMalformed
			continue
		}
		visit(operation{ownerOf(e.Key), e})
	}
	return summary, cmp.Or(f.err, err)
}
