package exec

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const chunksPerPart = 16

// buffer is a sink whose rows can be read any number of times. Those that came on one lane keep their order.
type buffer struct {
	env   *operator.Env
	types []types.Type
	lanes []bufferLane
}

type bufferLane struct {
	chunks []chunk
	rows   int
	// open is the batch after chunks, which has room. It may be nil or empty.
	open *vector.Batch
	// The chunks before spilled are in file, and the others take heldBytes.
	spilled   int
	heldBytes int64
	file      *spill.File
	meter     operator.Meter
}

// chunk is a batch or, if that is nil, a block.
type chunk struct {
	batch *vector.Batch
	block spill.Block
}

func newBuffer(columns []types.Type, env *operator.Env) *buffer {
	b := &buffer{env: env, types: columns, lanes: make([]bufferLane, env.Lanes)}
	for i := range b.lanes {
		b.lanes[i].meter.Account = env.Account
	}
	return b
}

func (b *buffer) Consume(lane int, in *vector.Batch) (pause bool, err error) {
	l := &b.lanes[lane]
	if l.open != nil && l.open.Len > 0 && (l.open.Len+in.Rows() > vector.BatchRows || l.open.SizeBytes() > b.chunkBytes()) {
		l.chunks, l.heldBytes, l.open = append(l.chunks, chunk{batch: l.open}), l.heldBytes+l.open.SizeBytes(), nil
	}
	if l.open == nil {
		l.open = vector.NewBatch(b.types)
	}
	l.open.Append(in)
	l.rows += in.Rows()
	// Two chunks leave for each that comes, and so a call stays short.
	for range 2 {
		if l.spilled < len(l.chunks) && b.env.ShouldSpill(l.heldBytes) && err == nil {
			err = l.spillChunk(b.env.Spill)
		}
	}
	if err != nil {
		return false, err
	}
	return false, l.meter.Set(l.heldBytes + l.open.SizeBytes() + chunkOverheadBytes*int64(len(l.chunks)))
}

// chunkOverheadBytes is what is kept of a chunk even on disk.
const chunkOverheadBytes = 64

func (b *buffer) chunkBytes() int64 { return min(operator.BatchBytes/2, b.env.PartBytes()) }

func (l *bufferLane) spillChunk(store *spill.Store) (err error) {
	if l.file == nil {
		l.file = store.NewFile()
	}
	c := &l.chunks[l.spilled]
	c.block, err = l.file.Append(c.batch)
	l.spilled, l.heldBytes, c.batch = l.spilled+1, l.heldBytes-c.batch.SizeBytes(), nil
	return err
}

func (b *buffer) rows() (rows int) {
	for i := range b.lanes {
		rows += b.lanes[i].rows
	}
	return rows
}

// clear frees the rows. It keeps a small batch for the next, as a recursion may have many rounds of few.
func (b *buffer) clear() {
	const keptBytes = 4 << 10
	for i := range b.lanes {
		l := &b.lanes[i]
		if l.meter.Release(); l.file != nil {
			l.file.Remove()
		}
		open := l.open
		if *l = (bufferLane{meter: l.meter}); open != nil && open.SizeBytes() <= keptBytes {
			open.Reset()
			l.open = open
		}
	}
}

// scan returns the rows. No more may be added until it has been read.
func (b *buffer) scan() vector.Scan {
	s, writers := &bufferScan{types: b.types, partChunks: chunksPerPart}, 0
	for i := range b.lanes {
		if l := &b.lanes[i]; l.rows > 0 {
			s.chunks = append(append(s.chunks, l.chunks...), chunk{batch: l.open})
			writers++
		}
	}
	if writers == 1 {
		s.partChunks = len(s.chunks)
	}
	return vector.Sized{Scan: s, MaxRows: b.rows()}
}

type bufferScan struct {
	types      []types.Type
	chunks     []chunk
	partChunks int
}

func (s *bufferScan) Parts() int { return (len(s.chunks) + s.partChunks - 1) / s.partChunks }

func (s *bufferScan) Open(part int) vector.Source {
	return &bufferSource{types: s.types, left: s.chunks[part*s.partChunks : min((part+1)*s.partChunks, len(s.chunks))]}
}

type bufferSource struct {
	types  []types.Type
	left   []chunk
	reader spill.Reader
	read   *vector.Batch
}

func (s *bufferSource) Next() (*vector.Batch, error) {
	if len(s.left) == 0 {
		return nil, nil
	}
	c := s.left[0]
	if s.left = s.left[1:]; c.batch != nil {
		return c.batch, nil
	}
	if s.read == nil {
		s.read = vector.NewBatch(s.types)
	}
	return s.read, s.reader.Read(c.block, s.read)
}

func (s *bufferSource) Close() {}
