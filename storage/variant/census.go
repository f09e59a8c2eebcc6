package variant

import (
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// A path is frequent if it has one kind of value in minCount of the sampledRows of a chunk.
	sampledRows, minCount = 128, 6
	// maxCounted bounds the paths that a census remembers. A frequent one is likely to come before it is full.
	maxCounted = 16 << 10

	// MaxDepth and maxPathBytes bound the keys of a path that has a column.
	MaxDepth     = 16
	maxPathBytes = 512
)

// census counts the paths of some documents, whose bytes it borrows.
type census struct {
	paths []counted
	// places finds a path by its hash. Two that share one are miscounted, which loses nothing.
	places   map[uint64]int32
	frequent []*counted
}

type counted struct {
	key []byte
	// parent is -1 at the top.
	parent int32
	counts [Kinds + 1]uint16
}

var censuses = sync.Pool{New: func() any { return &census{places: map[uint64]int32{}} }}

// commonest returns the kind that a path has most often.
func (p *counted) commonest() Kind {
	return Kind(slices.Index(p.counts[:], slices.Max(p.counts[:Kinds])))
}

func (p *counted) count() int { return int(p.counts[p.commonest()]) }

// take returns the frequent paths of a chunk, the most frequent first.
func (c *census) take(documents *vector.Vector) []*counted {
	rows := documents.Len()
	samples := min(rows, sampledRows)
	for i := range samples {
		// An even stride would miss what comes every so many rows.
		const goldenRatio = 0x9e3779b9
		from, to := i*rows/samples, (i+1)*rows/samples
		if row := from + int(uint32(i)*goldenRatio>>16)%(to-from); !documents.IsNull(row) {
			c.count(documents.Text(row), -1, 0, 0)
		}
	}
	for i := range c.paths {
		if c.paths[i].count() >= minCount {
			c.frequent = append(c.frequent, &c.paths[i])
		}
	}
	slices.SortStableFunc(c.frequent, func(a, b *counted) int { return b.count() - a.count() })
	return c.frequent
}

func (c *census) count(object jsonb.Value, parent int32, depth, pathBytes int) {
	if object.Kind() != jsonb.Object || depth == MaxDepth {
		return
	}
	for key, member := range object.Members() {
		if pathBytes+len(key) > maxPathBytes {
			return // Keys ascend by length.
		}
		hash := xxh3.HashSeed(key, uint64(parent+1))
		at, known := c.places[hash]
		if !known {
			if len(c.paths) == maxCounted {
				continue
			}
			at = int32(len(c.paths))
			c.places[hash], c.paths = at, append(c.paths, counted{key: key, parent: parent})
		}
		kind, _, _ := classify(member)
		c.paths[at].counts[kind]++
		c.count(member, at, depth+1, pathBytes+len(key))
	}
}

// appendKeys appends those of a path, from the top.
func (c *census) appendKeys(dst [][]byte, p *counted) [][]byte {
	if p.parent >= 0 {
		dst = c.appendKeys(dst, &c.paths[p.parent])
	}
	return append(dst, p.key)
}

func (c *census) release() {
	clear(c.paths)
	clear(c.places)
	clear(c.frequent)
	c.paths, c.frequent = c.paths[:0], c.frequent[:0]
	censuses.Put(c)
}
