package loader

import (
	"cmp"
	"maps"
	"slices"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

const (
	// Large loads share a third of the memory limit, and leave the rest to queries and the cache.
	bufferShare = 3
	// maxBufferBytes bounds one load, as more makes it no faster.
	maxBufferBytes = 256 << 20
	// maxFileBytes bounds the rows behind one file, as they are held in memory.
	maxFileBytes = 64 << 20
	// maxOpenFiles bounds a load's descriptors, however many buckets it has.
	maxOpenFiles = 32
	// At least one bucket in shedShare is written out when memory is short.
	shedShare = 64
)

// buffers hold each bucket's runs until they are worth a file.
type buffers struct {
	buckets map[catalog.TabletID]*bucket
	// bufferedBytes waits in buckets, and flushingBytes is being written.
	bufferedBytes, flushingBytes int64
	// flushing counts the files that are not yet durable. Of those, writing
	// have a job on the CPU pool and unstarted wait for one.
	flushing, writing int
	unstarted         []*file
	nextSeq           uint32
	// large is set once the load is too big for a small write.
	large bool
	// flushedAll is set once the input has ended and the last rows have left the buckets.
	flushedAll bool
	// squeezed is set while the node is over its memory limit.
	squeezed bool
	joiners  map[*catalog.Table]*rowset.Router
	// inlinedBytes is what a large load leaves to its commit record.
	inlinedBytes int64
}

type bucket struct {
	tablet.Address
	mode  rowset.Mode
	runs  []*vector.Batch
	rows  int
	bytes int64
	files []*file
}

type file struct {
	bucket    *bucket
	builder   *rowset.Builder
	heldBytes int64
	segment   meta.Segment
}

type written struct {
	file *file
	err  error
}

type synced struct {
	file    *file
	segment meta.Segment
	err     error
}

func (l *loader) bucket(id catalog.TabletID) *bucket {
	if l.buckets[id] == nil {
		if l.buckets == nil {
			l.buckets = map[catalog.TabletID]*bucket{}
		}
		mode := l.modeOf(id)
		l.buckets[id] = &bucket{Address: tablet.Address{Tablet: id, Table: mode.Table}, mode: mode}
	}
	return l.buckets[id]
}

func (l *loader) buffer(id catalog.TabletID, run *vector.Batch) error {
	b := l.bucket(id)
	for rows, runBytes := run, run.SizeBytes(); rows.Len > 0; {
		part := rows.Slice(0, min(rows.Len, l.env.SegmentRows))
		rows = rows.Slice(part.Len, rows.Len)
		if b.rows+part.Len > l.env.SegmentRows {
			l.flush(b)
		}
		b.runs, b.rows = append(b.runs, part), b.rows+part.Len
		l.charge(b, runBytes*int64(part.Len)/int64(run.Len))
		if err := l.joinCrumbs(b); err != nil {
			return err
		}
	}
	if l.bufferedBytes > l.env.SmallWriteBytes {
		l.becomeLarge()
	}
	if b.bytes >= maxFileBytes {
		l.flush(b)
	}
	return nil
}

func (l *loader) charge(b *bucket, bytes int64) {
	b.bytes, l.bufferedBytes = b.bytes+bytes, l.bufferedBytes+bytes
	if bytes < 0 {
		l.account.Release(-bytes)
	} else {
		l.squeezed = !l.account.Charge(bytes)
	}
}

func (l *loader) becomeLarge() {
	if !l.large {
		l.large = true
		l.env.largeLoads.Add(1)
	}
}

// limitBytes returns how much this load may hold, buffered and being written.
func (l *loader) limitBytes() int64 {
	limit := min(l.env.Memory.Limit()/bufferShare/max(l.env.largeLoads.Load(), 1), maxBufferBytes)
	if l.squeezed {
		limit /= 8
	}
	return limit
}

// shed writes out the fullest buckets, so that half the limit can fill while the other half is written.
func (l *loader) shed() {
	limit := l.limitBytes() / 2
	if !l.large || l.bufferedBytes <= limit {
		return
	}
	buckets := l.sortedBuckets()
	slices.SortStableFunc(buckets, func(a, b *bucket) int { return cmp.Compare(b.bytes, a.bytes) })
	// Among very many, one at a time would cost a sort for each.
	for i := 0; i < len(buckets) && buckets[i].rows > 0 && (l.bufferedBytes > limit || i < len(buckets)/shedShare); i++ {
		l.flush(buckets[i])
	}
}

// hasRoom holds the input back only while a write is under way that will end the wait.
func (l *loader) hasRoom() bool {
	return l.flushingBytes == 0 || l.bufferedBytes+l.flushingBytes < l.limitBytes()
}

func (l *loader) sortedBuckets() []*bucket {
	return slices.SortedFunc(maps.Values(l.buckets), func(a, b *bucket) int { return cmp.Compare(a.Tablet, b.Tablet) })
}

func (l *loader) nextID() blob.ID {
	l.nextSeq++
	return blob.ID{Writer: l.Writer, Seq: l.nextSeq - 1}
}

func (l *loader) flushAll() {
	if l.flushedAll {
		return
	}
	l.flushedAll = true
	for _, b := range l.sortedBuckets() {
		if b.rows > 0 && !l.staysInline(b) {
			l.flush(b)
		}
	}
}

func (l *loader) flush(b *bucket) {
	l.becomeLarge()
	f := &file{bucket: b, builder: l.env.Rowsets.NewBuilder(storedBy(b.Table, l.Flexible), l.nextID(), b.runs, b.mode.MustBeNew), heldBytes: b.bytes}
	l.bufferedBytes, l.flushingBytes = l.bufferedBytes-b.bytes, l.flushingBytes+b.bytes
	b.runs, b.rows, b.bytes, b.files = nil, 0, 0, append(b.files, f)
	l.flushing++
	l.unstarted = append(l.unstarted, f)
	l.startFiles()
}

func (l *loader) startFiles() {
	for len(l.unstarted) > 0 && l.writing < l.self.Threads() && l.flushing-len(l.unstarted) < maxOpenFiles {
		f := l.unstarted[0]
		l.unstarted = l.unstarted[1:]
		l.writing++
		builder := f.builder
		indexing := builder.IndexingBytes(f.heldBytes)
		f.heldBytes, l.flushingBytes = f.heldBytes+indexing, l.flushingBytes+indexing
		l.account.Charge(indexing)
		l.self.Compute(func() host.Message {
			if done, err := builder.Step(); done || err != nil {
				return written{f, err}
			}
			return nil
		})
	}
}

func (l *loader) written(m written) error {
	if m.err != nil {
		return m.err
	}
	l.writing--
	l.flushingBytes -= m.file.heldBytes
	l.account.Release(m.file.heldBytes)
	builder := m.file.builder
	l.self.IO(func() host.Message {
		segment, err := builder.Sync()
		return synced{m.file, segment, err}
	})
	l.startFiles()
	return nil
}

func (l *loader) synced(m synced) error {
	if m.err != nil {
		return m.err
	}
	l.flushing--
	m.file.segment = m.segment
	// A partial update's files must be resolved among themselves before their rows are completed.
	if b := m.file.bucket; l.searchesAhead(b.mode) && l.Given == nil {
		l.self.Send(l.env.Tablets, tablet.Flushed{Address: b.Address, Txn: l.Txn, Writer: l.Writer, Mode: b.mode, File: m.segment})
	}
	l.startFiles()
	return nil
}

// buildSteps makes a small write for each bucket that has no file. One that only marks rows has none of its own.
func (l *loader) buildSteps() ([]publisher.Step, error) {
	for id := range l.deletes {
		l.bucket(id)
	}
	for _, write := range l.Precommitted {
		if l.modeOf(write.Tablet).Table == nil {
			continue
		}
		b := l.bucket(write.Tablet)
		for _, segment := range write.Segments {
			b.files = append(b.files, &file{segment: segment})
		}
	}
	var steps []publisher.Step
	for _, b := range l.sortedBuckets() {
		write := rowset.Write{Txn: l.Txn, Writer: l.Writer, Mode: b.mode, Deletes: l.deletes[b.Tablet]}
		// An index still has the rows that the statement marks in the base.
		write.MustBeNew = write.MustBeNew && (b.Table.Base == 0 || len(l.deletes) == 0)
		for _, f := range b.files {
			write.Segments = append(write.Segments, f.segment)
		}
		if len(b.files) == 0 {
			inline, err := rowset.Inline(storedBy(b.Table, l.Flexible), l.nextID(), b.runs, b.mode.MustBeNew)
			if err != nil {
				return nil, err
			}
			write.Segments = []meta.Segment{inline}
		}
		steps = append(steps, publisher.Step{Address: b.Address, Write: tablet.Write{Write: write}, Through: l.Through})
	}
	return steps, nil
}
