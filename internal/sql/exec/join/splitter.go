package join

import (
	"math/bits"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// A lane's buffers take about a quarter of its share of memory. It has as
	// many as it can while their blocks are still worth a write each.
	buffersShare         = 4
	minFanOut, maxFanOut = 4, 64
	minBlockBytes        = 8 << 10
	maxBlockBytes        = 256 << 10
)

// laneBytes returns how much one lane may hold of a partition.
func laneBytes(env *operator.Env) int64 {
	return min(env.PartBytes()/int64(env.Lanes), maxTableBytes/2)
}

func (l *layout) fanOutFor(env *operator.Env) int {
	if len(l.build.keys) == 0 {
		return 1
	}
	return int(min(max(laneBytes(env)/buffersShare/minBlockBytes, minFanOut), maxFanOut))
}

// splitter deals one side's rows out to partitions in a file, by their keys, on one lane.
type splitter struct {
	side *side
	// level counts the splits that the rows have been through. Each uses another hash.
	level      int
	blockBytes int64
	file       *spill.File
	// blocks, buffers and dealt are by partition.
	blocks  [][]spill.Block
	buffers []*vector.Batch
	dealt   [][]int32

	hasher operator.Hasher
	keys   []*vector.Vector
	meter  operator.Meter
}

func newSplitter(s *side, env *operator.Env, fanOut, level int) *splitter {
	return &splitter{
		side: s, level: level, blockBytes: min(laneBytes(env)/buffersShare/int64(fanOut), maxBlockBytes), file: env.Spill.NewFile(),
		blocks: make([][]spill.Block, fanOut), buffers: make([]*vector.Batch, fanOut), dealt: make([][]int32, fanOut),
		meter: operator.Meter{Account: env.Account},
	}
}

func (s *splitter) add(b *vector.Batch, rows []int32) error {
	s.keys = pick(s.keys, b.Columns, s.side.keys)
	for i, hash := range s.hasher.Hash(s.keys, rows) {
		// A partition's table is addressed by the hash itself, so this must not follow from its high bits.
		partition, _ := bits.Mul64(operator.Mix(hash+uint64(s.level)), uint64(len(s.dealt)))
		s.dealt[partition] = append(s.dealt[partition], rows[i])
	}
	var size int64
	for partition, dealt := range s.dealt {
		if len(dealt) > 0 {
			if err := s.buffer(partition, b, dealt); err != nil {
				return err
			}
			s.dealt[partition] = dealt[:0]
		}
		if s.buffers[partition] != nil {
			size += s.buffers[partition].SizeBytes()
		}
	}
	return s.meter.Set(size)
}

func (s *splitter) buffer(partition int, b *vector.Batch, rows []int32) error {
	if s.buffers[partition] == nil {
		s.buffers[partition] = vector.NewBatch(s.side.types)
	}
	buffer := s.buffers[partition]
	if buffer.Len+len(rows) > vector.BatchRows {
		if err := s.write(partition); err != nil {
			return err
		}
	}
	if buffer.AppendRows(b, rows); usedBytes(buffer) <= s.blockBytes {
		return nil
	}
	err := s.write(partition)
	if buffer.SizeBytes() > 4*s.blockBytes {
		// Long rows would otherwise leave every partition with a large buffer.
		s.buffers[partition] = nil
	}
	return err
}

func (s *splitter) write(partition int) error {
	block, err := s.file.Append(s.buffers[partition])
	s.blocks[partition] = append(s.blocks[partition], block)
	s.buffers[partition].Reset()
	return err
}

// flush writes some of what is buffered, and is called until it is done.
func (s *splitter) flush() (done bool, err error) {
	var written int64
	for partition, buffer := range s.buffers {
		if buffer != nil && buffer.Len > 0 {
			if written += usedBytes(buffer); written > operator.BatchBytes {
				return false, s.write(partition)
			}
			if err := s.write(partition); err != nil {
				return false, err
			}
		}
		s.buffers[partition] = nil
	}
	s.meter.Release()
	return true, nil
}

func (s *splitter) close() {
	s.meter.Release()
	s.file.Remove()
}
