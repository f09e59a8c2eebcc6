package exec

import (
	"bytes"
	"sync"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

const (
	shardBits  = 8
	offsetBits = 40
)

// seenKeys is those of every row that a recursion has yielded. It holds no pointer for a key, and is in
// shards so that it grows a little at a time. A lane holds the mutex for one batch.
type seenKeys struct {
	mutex  sync.Mutex
	shards [1 << shardBits]keyShard
	meter  operator.Meter
}

// keyShard is a set of encoded keys. None is a prefix of another, so it need not keep their lengths.
//
//	slot: | the hash's high bits (24) | the key's offset in text, plus 1 (40) |
type keyShard struct {
	slots []uint64
	text  []byte
	count int
}

func (s *keyShard) sizeBytes() int64 { return int64(8*len(s.slots) + cap(s.text)) }

func (s *keyShard) add(key []byte, hash uint64) (isNew bool) {
	if 4*s.count >= 3*len(s.slots) {
		s.grow()
	}
	tag, mask := hash>>offsetBits, uint64(len(s.slots)-1)
	at := tag & mask
	for ; s.slots[at] != 0; at = (at + 1) & mask {
		if slot := s.slots[at]; slot>>offsetBits == tag && bytes.HasPrefix(s.text[slot&(1<<offsetBits-1)-1:], key) {
			return false
		}
	}
	s.slots[at], s.text, s.count = tag<<offsetBits|uint64(len(s.text)+1), append(s.text, key...), s.count+1
	return true
}

func (s *keyShard) grow() {
	old := s.slots
	s.slots = make([]uint64, max(2*len(old), 4))
	mask := uint64(len(s.slots) - 1)
	for _, slot := range old {
		if slot != 0 {
			at := slot >> offsetBits & mask
			for s.slots[at] != 0 {
				at = (at + 1) & mask
			}
			s.slots[at] = slot
		}
	}
}

// sieve is one lane's way to seenKeys.
type sieve struct {
	seen    *seenKeys
	program *expr.Program
	dense   *vector.Batch
	encoded keys.Block
	rows    []int32
}

func (s *sieve) newRows(in *vector.Batch) ([]int32, error) {
	values, err := s.program.Eval(in)
	if err != nil {
		return nil, err
	}
	if in.Rows() > 1 && sizeOf(values, operator.Rows(in)) > expr.WideBytes {
		return nil, expr.ErrTooManyRows
	}
	for i, v := range s.dense.Columns {
		operator.Gather(v, values.Columns[i], operator.Rows(in))
	}
	s.encoded.Encode(s.dense.Columns, nil, in.Rows())

	s.seen.mutex.Lock()
	defer s.seen.mutex.Unlock()
	size := s.seen.meter.HeldBytes()
	s.rows = s.rows[:0]
	for i, row := range operator.Rows(in) {
		key := s.encoded.At(i)
		hash := keys.Hash(key)
		shard := &s.seen.shards[hash%(1<<shardBits)]
		size -= shard.sizeBytes()
		if shard.add(key, hash) {
			s.rows = append(s.rows, row)
		}
		size += shard.sizeBytes()
	}
	return s.rows, s.seen.meter.Set(size)
}
