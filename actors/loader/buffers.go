package loader

import (
	"cmp"
	"maps"
	"slices"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/memory"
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
	// A frugal load's small write has one frugalShare of the bytes: about what is kept in memory of a file.
	frugalShare = 32
)

// buffers hold each bucket's runs until they are worth a file. A loader has them, and so has each of its deputies.
type buffers struct {
	self    *host.Self
	env     *Env
	account *memory.Account
	// next names the next file.
	next blob.ID
	// hasCrumbs is set for a table with partitions.
	hasCrumbs bool
	// isFrugal is that of the Order.
	isFrugal bool
	// consigns, unless nil, takes the rows of a bucket whose files another node writes, and reports whether it did.
	consigns func(*bucket) bool

	buckets map[catalog.TabletID]*bucket
	// bufferedBytes waits in buckets, and flushingBytes is being written or sent.
	bufferedBytes, flushingBytes int64
	// flushing counts the files that are not yet durable. Of those, writing
	// have a job on the CPU pool and unstarted wait for one.
	flushing, writing int
	unstarted         []*file
	// large is set once the load is too big for a small write.
	large bool
	// flushedAll is set once the input has ended and the last rows have left the buckets.
	flushedAll bool
	// squeezed is set while the node is over its memory limit.
	squeezed bool
	joiners  map[*catalog.Table]*rowset.Router
}

type bucket struct {
	tablet.Address
	mode  rowset.Mode
	runs  []*vector.Batch
	rows  int
	bytes int64
	files []*file
	// post, unless nil, has the deputy that writes its files. isPlaced says that this has been decided.
	post     *post
	isPlaced bool
}

// file has only its segment if it was written by a deputy or an earlier load.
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

func (s *buffers) addBucket(id catalog.TabletID, mode rowset.Mode) *bucket {
	if s.buckets == nil {
		s.buckets = map[catalog.TabletID]*bucket{}
	}
	b := &bucket{Address: tablet.Address{Tablet: id, Table: mode.Table}, mode: mode}
	s.buckets[id] = b
	return b
}

// storedBy returns the table that its rows are sorted and written by.
func (b *bucket) storedBy() *catalog.Table { return storedBy(b.Table, b.mode.Flexible) }

func (s *buffers) buffer(b *bucket, run *vector.Batch) error {
	return s.bufferSized(b, run, run.SizeBytes())
}

func (s *buffers) bufferSized(b *bucket, run *vector.Batch, runBytes int64) error {
	for rows := run; rows.Len > 0; {
		part := rows.Slice(0, min(rows.Len, s.env.SegmentRows))
		rows = rows.Slice(part.Len, rows.Len)
		if b.rows+part.Len > s.env.SegmentRows {
			s.flush(b)
		}
		b.runs, b.rows = append(b.runs, part), b.rows+part.Len
		s.charge(b, runBytes*int64(part.Len)/int64(run.Len))
		if err := s.joinCrumbs(b); err != nil {
			return err
		}
	}
	if s.bufferedBytes > s.smallWriteBytes() {
		s.becomeLarge()
	}
	if b.bytes >= maxFileBytes {
		s.flush(b)
	} else if s.consigns != nil && s.large && b.bytes >= parcelBytes {
		s.consigns(b)
	}
	return nil
}

func (s *buffers) smallWriteBytes() int64 {
	if s.isFrugal {
		return s.env.SmallWriteBytes / frugalShare
	}
	return s.env.SmallWriteBytes
}

func (s *buffers) charge(b *bucket, bytes int64) {
	b.bytes, s.bufferedBytes = b.bytes+bytes, s.bufferedBytes+bytes
	if bytes < 0 {
		s.account.Release(-bytes)
	} else {
		s.squeezed = !s.account.Charge(bytes)
	}
}

func (s *buffers) becomeLarge() {
	if !s.large {
		s.large = true
		s.env.largeLoads.Add(1)
	}
}

// limitBytes returns how much this load may hold, buffered and being written.
func (s *buffers) limitBytes() int64 {
	limit := min(s.env.Memory.Limit()/bufferShare/max(s.env.largeLoads.Load(), 1), maxBufferBytes)
	if s.squeezed {
		limit /= 8
	}
	return limit
}

// shed writes out the fullest buckets, so that half the limit can fill while the other half is written.
func (s *buffers) shed() {
	limit := s.limitBytes() / 2
	if !s.large || s.bufferedBytes <= limit {
		return
	}
	buckets := s.sortedBuckets()
	slices.SortStableFunc(buckets, func(a, b *bucket) int { return cmp.Compare(b.bytes, a.bytes) })
	// Among very many, one at a time would cost a sort for each.
	for i := 0; i < len(buckets) && buckets[i].rows > 0 && (s.bufferedBytes > limit || i < len(buckets)/shedShare); i++ {
		s.flush(buckets[i])
	}
}

// hasRoom holds the input back only while a write is under way that will end the wait.
func (s *buffers) hasRoom() bool {
	return s.flushingBytes == 0 || s.bufferedBytes+s.flushingBytes < s.limitBytes()
}

func (s *buffers) sortedBuckets() []*bucket {
	return slices.SortedFunc(maps.Values(s.buckets), func(a, b *bucket) int { return cmp.Compare(a.Tablet, b.Tablet) })
}

func (s *buffers) nextID() blob.ID {
	id := s.next
	s.next.Seq++
	return id
}

// flushAll takes a test for the buckets to leave as they are.
func (s *buffers) flushAll(stays func(*bucket) bool) {
	if s.flushedAll {
		return
	}
	s.flushedAll = true
	for _, b := range s.sortedBuckets() {
		if b.rows > 0 && !stays(b) {
			s.flush(b)
		}
	}
}

func (s *buffers) flush(b *bucket) {
	if s.becomeLarge(); s.consigns != nil && s.consigns(b) {
		return
	}
	runs, bytes := s.empty(b)
	f := &file{bucket: b, builder: s.env.Rowsets.NewBuilder(b.storedBy(), s.nextID(), runs, b.mode.MustBeNew), heldBytes: bytes}
	b.files = append(b.files, f)
	s.flushing++
	s.unstarted = append(s.unstarted, f)
	s.startFiles()
}

// empty takes a bucket's runs, whose bytes stay charged until they are released.
func (s *buffers) empty(b *bucket) (runs []*vector.Batch, bytes int64) {
	runs, bytes = b.runs, b.bytes
	s.bufferedBytes, s.flushingBytes = s.bufferedBytes-bytes, s.flushingBytes+bytes
	b.runs, b.rows, b.bytes = nil, 0, 0
	return runs, bytes
}

func (s *buffers) release(bytes int64) {
	s.flushingBytes -= bytes
	s.account.Release(bytes)
}

func (s *buffers) startFiles() {
	for len(s.unstarted) > 0 && s.writing < s.self.Threads() && s.flushing-len(s.unstarted) < maxOpenFiles {
		f := s.unstarted[0]
		s.unstarted = s.unstarted[1:]
		s.writing++
		builder := f.builder
		indexing := builder.IndexingBytes(f.heldBytes)
		f.heldBytes, s.flushingBytes = f.heldBytes+indexing, s.flushingBytes+indexing
		s.account.Charge(indexing)
		s.self.Compute(func() host.Message {
			if done, err := builder.Step(); done || err != nil {
				return written{f, err}
			}
			return nil
		})
	}
}

func (s *buffers) written(m written) error {
	if m.err != nil {
		return m.err
	}
	s.writing--
	s.release(m.file.heldBytes)
	builder := m.file.builder
	s.self.IO(func() host.Message {
		segment, err := builder.Sync()
		return synced{m.file, segment, err}
	})
	s.startFiles()
	return nil
}

func (s *buffers) synced(m synced) error {
	if m.err != nil {
		return m.err
	}
	s.flushing--
	m.file.segment = m.segment
	s.startFiles()
	return nil
}

// close gives the memory back, and removes the files that are not to be kept.
func (s *buffers) close(keeps func(*file) bool) {
	s.account.Close()
	if s.large {
		s.env.largeLoads.Add(-1)
	}
	for _, b := range s.sortedBuckets() {
		for _, f := range b.files {
			if f.builder != nil && !keeps(f) {
				s.self.Afterwards(f.builder.Discard)
			}
		}
	}
}
