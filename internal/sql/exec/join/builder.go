package join

import (
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// builder turns a pile into a table, in jobs that run one after another.
type builder struct {
	*table
	chunks  []*vector.Batch
	surveys []survey
	finders []finder
	// phase, unless nil, returns the next job or nil, and picks the next phase.
	phase func() *job
	// indexed counts the rows that can match, and distinct their different keys.
	indexed, distinct atomic.Int64

	filters []*plan.RuntimeFilter
	// shares is that of plan.Join.
	shares int
	// keySets has one for each of filters that is worth its cost.
	keySets []*filter.KeySet
}

// survey is what is known of a column from the chunks that it has taken.
type survey struct {
	chunks    int
	low, high int64
	longest   int
}

func newBuilder(l *layout, rows pile, lanes int, filters []*plan.RuntimeFilter) *builder {
	b := &builder{table: &table{layout: l, rows: rows.rows}, chunks: rows.chunks, finders: make([]finder, lanes), filters: filters}
	b.phase = b.joinChunks
	return b
}

func (b *builder) sharing(shares int) *builder {
	b.shares = shares
	return b
}

// next returns a job, or nil once the table is whole.
func (b *builder) next() *job {
	for b.phase != nil {
		phase := b.phase
		b.phase = nil
		if j := phase(); j != nil && j.pieces > 0 {
			j.current = make([]int, min(len(b.finders), j.pieces))
			return j
		}
	}
	return nil
}

// byBatch returns a job over the rows. It starts at the last, so one lane's chains have them in order.
func (b *builder) byBatch(do func(f *finder, from, to int)) *job {
	pieces := (b.rows + vector.BatchRows - 1) / vector.BatchRows
	return &job{pieces: pieces, do: func(lane, piece int) bool {
		from := (pieces - 1 - piece) * vector.BatchRows
		do(&b.finders[lane], from, min(from+vector.BatchRows, b.rows))
		return false
	}}
}

func (b *builder) joinChunks() *job {
	if b.rows == 0 {
		standIn := vector.NewBatch(b.build.types)
		for _, v := range standIn.Columns {
			v.AppendNull()
		}
		b.chunks, standIn.Len = []*vector.Batch{standIn}, 1
	}
	count := len(b.build.types)
	b.columns, b.surveys, b.phase = make([]*vector.Vector, count), make([]survey, count), b.index
	return &job{pieces: count, do: func(lane, column int) bool { return b.takeChunk(&b.finders[lane], column) }}
}

func (b *builder) takeChunk(f *finder, column int) (more bool) {
	s := &b.surveys[column]
	if s.chunks == 0 {
		s.low, s.high, b.columns[column] = math.MaxInt64, math.MinInt64, b.roomFor(column)
	}
	chunk := b.chunks[s.chunks]
	v := chunk.Columns[column]
	if len(b.chunks) > 1 {
		b.columns[column].AppendRange(v, 0, chunk.Len)
	}
	chunk.Columns[column] = nil
	if v.Type.Class() == types.Textual {
		f.rows = operator.Sequence(f.rows, 0, chunk.Len)
		s.longest = max(s.longest, operator.LongestText(v, f.rows))
	} else if slices.Contains(b.build.keys, column) {
		low, high := s.low, s.high
		for row, n := range v.Ints {
			if !v.IsNull(row) {
				low, high = min(low, n), max(high, n)
			}
		}
		s.low, s.high = low, high
	}
	s.chunks++
	return s.chunks < len(b.chunks)
}

func (b *builder) roomFor(column int) *vector.Vector {
	if len(b.chunks) == 1 {
		return b.chunks[0].Columns[column]
	}
	textBytes, nulls, wide := 0, false, false
	for _, chunk := range b.chunks {
		v := chunk.Columns[column]
		textBytes, nulls, wide = textBytes+len(v.Bytes), nulls || v.HasNulls(), wide || v.IsWide()
	}
	v := vector.New(b.build.types[column])
	reserve(v, b.rows, textBytes, nulls, wide)
	return v
}

// bounds returns the least and the greatest value of a key, if it is an integer of 64 bits.
func (b *builder) bounds(key int) (low, high int64, ok bool) {
	s := b.surveys[b.build.keys[key]]
	return s.low, s.high, operator.IsNarrow(b.keys[key]) && s.low <= s.high
}

func (b *builder) index() *job {
	b.chunks, b.keys, b.dicts = nil, pick(nil, b.columns, b.build.keys), make([]*vector.Vector, len(b.columns))
	for i, v := range b.columns {
		if v.Type.Class() == types.Textual {
			b.dicts[i] = &vector.Vector{Type: v.Type, Offsets: v.Offsets, Bytes: v.Bytes}
			b.longest += b.surveys[i].longest
		}
	}
	if b.marksBuild() {
		b.marks = make([]uint32, b.rows/32+1)
	}
	if b.rows == 0 {
		return nil
	}
	if len(b.keys) == 0 {
		return b.chainAll()
	}
	if low, high, ok := b.bounds(0); ok && len(b.keys) == 1 && suitsDense(b.rows, uint64(high-low)) {
		b.dense, b.phase = newDenseIndex(low, uint64(high-low), b.nullsEqual[0]), b.rankDense
		return b.byBatch(func(f *finder, from, to int) { b.indexed.Add(int64(b.dense.add(f, b.keys[0].Slice(from, to)))) })
	}
	return b.hash()
}

// chainAll makes every row a candidate for every probe row, which is a nested loop.
func (b *builder) chainAll() *job {
	if b.rows == 1 || b.wantsOnlyKeys() {
		return nil
	}
	b.links = make([]int32, b.rows)
	return b.byBatch(func(_ *finder, from, to int) {
		for row := from; row < min(to, b.rows-1); row++ {
			b.links[row] = int32(row + 2)
		}
	})
}

func (b *builder) rankDense() *job {
	const turnWords = 16 * vector.BatchRows
	b.phase = b.linkDense
	left := b.dense.words
	return &job{pieces: 1, do: func(int, int) bool {
		count := min(turnWords, len(left))
		b.distinct.Store(int64(rank(left[:count], int(b.distinct.Load()))))
		left = left[count:]
		return len(left) > 0
	}}
}

func (b *builder) linkDense() *job {
	if b.phase = b.gatherKeys; b.wantsOnlyKeys() {
		return nil
	}
	b.dense.heads = make([]int32, b.distinct.Load())
	if b.distinct.Load() < b.indexed.Load() {
		b.links = make([]int32, b.rows)
	}
	return b.byBatch(func(f *finder, from, to int) { b.dense.link(f, b.keys[0].Slice(from, to), from, b.links) })
}

func (b *builder) hash() *job {
	b.hashed = newHashIndex(b.keys, b.rows)
	if !b.wantsOnlyKeys() {
		b.links = make([]int32, b.rows)
	}
	b.phase = func() *job {
		if b.distinct.Load() == b.indexed.Load() {
			b.links = nil
		}
		return b.gatherKeys()
	}
	return b.byBatch(func(f *finder, from, to int) {
		f.rows = operator.Sequence(f.rows, from, to)
		rows := b.matchable(b.keys, f.rows, &f.matchable)
		b.indexed.Add(int64(len(rows)))
		b.distinct.Add(int64(b.hashed.add(f, rows, b.links)))
	})
}

// gatherKeys fills the key sets of the run-time filters.
func (b *builder) gatherKeys() *job {
	b.keySets = make([]*filter.KeySet, len(b.filters))
	taken := make([]int, len(b.filters))
	return &job{pieces: len(b.filters), do: func(lane, i int) bool {
		if taken[i] == 0 {
			if b.keySets[i] = b.newKeySet(b.filters[i]); b.keySets[i] == nil {
				return false
			}
		}
		f, to := &b.finders[lane], min(taken[i]+vector.BatchRows, b.rows)
		f.rows, taken[i] = operator.Sequence(f.rows, taken[i], to), to
		b.keySets[i].Add(b.keys[b.filters[i].Key], f.rows)
		return to < b.rows
	}}
}

// newKeySet returns nil for a filter that would drop too little, or NULLs that can match.
func (b *builder) newKeySet(f *plan.RuntimeFilter) *filter.KeySet {
	// Past maxRows, filling a set on one lane delays the probe by more than it is likely to save.
	const maxRows, maxPassingShare = 4 << 20, 0.5
	key, rows, distinct := b.keys[f.Key], b.rows, float64(b.distinct.Load())
	if b.shares > 1 {
		// Each node's set has room for the keys of all, and is likely to be of the same size, so that they can be united.
		rows, distinct = 1<<bits.Len(uint(rows*b.shares)), distinct*float64(b.shares)
	}
	low, high := types.Null, types.Null
	if least, greatest, ok := b.bounds(f.Key); ok {
		low, high = types.IntValue(least), types.IntValue(greatest)
		distinct = min(distinct, float64(uint64(greatest-least))+1)
	}
	if rows > maxRows || f.Distinct > 0 && distinct > maxPassingShare*f.Distinct || b.nullsEqual[f.Key] && key.HasNulls() {
		return nil
	}
	return filter.NewKeySet(key.Type, rows, low, high)
}
