package meta

import (
	"bytes"
	"slices"
)

// The fields of a rowset's value. Its id is in the key.
const (
	rowsetAdded = iota + 1
	rowsetStart
	rowsetEnd
	rowsetSchemaVersion
	rowsetSegment
	// A rowset names those that it retired, as pairs of a first and a last id: they never
	// outlive it, and so a swap writes one entry however many rowsets it replaces.
	rowsetRetiredFirst
	rowsetRetiredLast
	rowsetPredicate
	rowsetLevel
	rowsetCreated
	// rowsetUnchangedFor is how many commits before its own the tablet's rows last changed.
	rowsetUnchangedFor
	rowsetFirstAge
	rowsetLastAge
)

const (
	segmentWriter = iota + 1
	segmentSeq
	segmentRows
	segmentBytes
	segmentMinKey
	segmentMaxKey
	segmentInline
	segmentIndexed
	segmentChecksum
)

// revisions is the ids from first to last.
type revisions struct{ first, last Revision }

// rowsetEncoder keeps its buffers from one rowset to the next.
type rowsetEncoder struct{ value, segment []byte }

// encode returns a value that is valid until the next call.
func (e *rowsetEncoder) encode(change *Change, added, changed CommitNumber) []byte {
	v := appendNumber(e.value[:0], rowsetAdded, added)
	v = appendNumber(v, rowsetStart, change.Add.Start)
	v = appendNumber(v, rowsetEnd, change.Add.End)
	v = appendNumber(v, rowsetSchemaVersion, change.Add.SchemaVersion)
	for i := range change.Add.Segments {
		e.segment = appendSegment(e.segment[:0], &change.Add.Segments[i])
		v = appendBytes(v, rowsetSegment, e.segment)
	}
	ids := slices.Clone(change.Retire)
	slices.Sort(ids)
	for len(ids) > 0 {
		run := 1
		for run < len(ids) && ids[run] <= ids[run-1]+1 {
			run++
		}
		v = appendNumber(appendNumber(v, rowsetRetiredFirst, ids[0]), rowsetRetiredLast, ids[run-1])
		ids = ids[run:]
	}
	v = appendBytes(v, rowsetPredicate, change.Add.Predicate)
	v = appendNumber(v, rowsetLevel, change.Add.Level)
	v = appendNumber(v, rowsetCreated, change.Add.Created)
	v = appendNumber(v, rowsetUnchangedFor, added-changed)
	v = appendNumber(appendNumber(v, rowsetFirstAge, change.Add.FirstAge), rowsetLastAge, change.Add.LastAge)
	e.value = v
	return v
}

func appendSegment(dst []byte, s *Segment) []byte {
	dst = appendNumber(dst, segmentWriter, s.ID.Writer)
	dst = appendNumber(dst, segmentSeq, s.ID.Seq)
	dst = appendNumber(dst, segmentRows, s.Rows)
	dst = appendNumber(dst, segmentBytes, s.Bytes)
	dst = appendBytes(dst, segmentMinKey, s.MinKey)
	dst = appendBytes(dst, segmentMaxKey, s.MaxKey)
	dst = appendBytes(dst, segmentInline, s.Inline)
	dst = appendNumber(dst, segmentIndexed, s.Indexed)
	return appendNumber(dst, segmentChecksum, s.Checksum)
}

// decodeSegment returns a segment that points into value.
func decodeSegment(value []byte) (Segment, error) {
	var s Segment
	f := fields{rest: value}
	for f.next() {
		switch f.tag {
		case segmentWriter:
			s.ID.Writer = f.number
		case segmentSeq:
			s.ID.Seq = uint32(f.number)
		case segmentRows:
			s.Rows = uint32(f.number)
		case segmentBytes:
			s.Bytes = int64(f.number)
		case segmentMinKey:
			s.MinKey = f.bytes
		case segmentMaxKey:
			s.MaxKey = f.bytes
		case segmentInline:
			s.Inline = f.bytes
		case segmentIndexed:
			s.Indexed = uint32(f.number)
		case segmentChecksum:
			s.Checksum = f.number
		}
	}
	return s, f.err
}

// decodeRowset returns a rowset that shares nothing with e, and the rowsets that it retired.
func decodeRowset(e Entry) (r StoredRowset, retired []revisions, err error) {
	r.ID = Revision(numberOf(e.Key))
	var first Revision
	f := fields{rest: e.Value}
	for f.next() {
		switch f.tag {
		case rowsetAdded:
			r.Added = CommitNumber(f.number)
		case rowsetStart:
			r.Start = Version(f.number)
		case rowsetEnd:
			r.End = Version(f.number)
		case rowsetSchemaVersion:
			r.SchemaVersion = uint32(f.number)
		case rowsetSegment:
			var s Segment
			s, f.err = decodeSegment(bytes.Clone(f.bytes))
			r.Segments = append(r.Segments, s)
		case rowsetRetiredFirst:
			first = Revision(f.number)
		case rowsetRetiredLast:
			retired = append(retired, revisions{first, Revision(f.number)})
		case rowsetPredicate:
			r.Predicate = bytes.Clone(f.bytes)
		case rowsetLevel:
			r.Level = uint8(f.number)
		case rowsetCreated:
			r.Created = int64(f.number)
		case rowsetFirstAge:
			r.FirstAge = int64(f.number)
		case rowsetLastAge:
			r.LastAge = int64(f.number)
		}
	}
	return r, retired, f.err
}

// eachFile visits the files that a rowset's value lists, and allocates nothing.
func eachFile(value []byte, visit func(Segment)) error {
	f := fields{rest: value}
	for f.next() {
		if f.tag != rowsetSegment {
			continue
		}
		var s Segment
		if s, f.err = decodeSegment(f.bytes); f.err == nil && s.Inline == nil {
			visit(s)
		}
	}
	return f.err
}
