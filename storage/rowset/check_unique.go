package rowset

import (
	"bytes"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/segment"
)

const (
	// runsPerGroup bounds the memory of a comparison, which has a file of each run of two groups open.
	runsPerGroup = 16
	keysPerStep  = 16 << 10
)

// repeats are the live rows of a segment whose keys are live in an older row too.
type repeats struct {
	rows *roaring.Bitmap
	// key is that of the first one found, and older has its other row.
	key   string
	older *checked
}

// startComparing looks for a key that has two live rows. It merges all the segments at
// once if few files overlap, and otherwise each two groups of them, with the small writes.
func (c *Checker) startComparing() (bool, error) {
	found := map[*checked]*repeats{}
	c.next(func() (bool, error) {
		for _, seg := range c.sound {
			if r := found[seg]; r != nil {
				c.report(repeatedKey, seg, "%d of its live rows repeat a key, such as %s, which is live in %s too", r.rows.GetCardinality(), r.key, c.name(r.older))
			}
		}
		return true, nil
	})
	small, runs := splitIntoRuns(c.sound)
	if len(small) == 0 && len(runs) < 2 {
		return true, nil
	}
	compare := func(runs ...[][]*checked) {
		m := &comparison{Checker: c, found: found, small: small, runs: runs}
		c.next(m.step)
	}
	groups := slices.Collect(slices.Chunk(runs, runsPerGroup))
	if len(groups) < 2 {
		compare(runs)
	}
	for i := range groups {
		for _, other := range groups[:i] {
			compare(groups[i], other)
		}
	}
	return true, nil
}

// splitIntoRuns puts the files into the fewest lists within which none overlap.
func splitIntoRuns(segments []*checked) (small []*checked, runs [][]*checked) {
	for _, seg := range slices.SortedStableFunc(slices.Values(segments), func(a, b *checked) int { return bytes.Compare(a.MinKey, b.MinKey) }) {
		if seg.keys != nil {
			small = append(small, seg)
		} else if at := slices.IndexFunc(runs, func(run []*checked) bool { return bytes.Compare(run[len(run)-1].MaxKey, seg.MinKey) < 0 }); at >= 0 {
			runs[at] = append(runs[at], seg)
		} else {
			runs = append(runs, []*checked{seg})
		}
	}
	return small, runs
}

// comparison merges the live keys of some segments. It opens a file only once it has come to its first key.
type comparison struct {
	*Checker
	found map[*checked]*repeats
	small []*checked
	// runs are in one or two groups.
	runs [][][]*checked

	// inputs is nil until the first step, and goes by age.
	inputs map[int32]*checked
	heap   cursorHeap
	// openBytes has the memory of each file that is being read, by age, and workBytes is their sum.
	openBytes map[int32]int64
	workBytes int64
	// previous is the last key, which was of the segment of age previousAge.
	previous    []byte
	previousAge int32
}

func (m *comparison) open() {
	m.inputs, m.openBytes = map[int32]*checked{}, map[int32]int64{}
	for _, seg := range slices.Concat(m.small, slices.Concat(slices.Concat(m.runs...)...)) {
		c := &cursor{age: seg.age, source: &oneBatch{seg.keys}}
		if seg.keys == nil {
			c.source = m.reader(seg).Scan(segment.Spec{Table: m.table, Columns: m.table.Key, Positional: true}, 0, seg.Rows, seg.dead)
			c.key, c.prefix = seg.MinKey, keys.Prefix(seg.MinKey)
		}
		m.inputs[seg.age] = seg
		m.heap.push(c)
	}
}

func (m *comparison) step() (done bool, err error) {
	if m.inputs == nil {
		m.open()
	}
	for range keysPerStep {
		if len(m.heap) == 0 {
			return true, nil
		}
		top := m.heap[0]
		if len(top.rows) == 0 {
			return false, m.refill(top)
		}
		if bytes.Equal(top.key, m.previous) {
			m.noteRepeat(top)
		} else {
			m.previous, m.previousAge = append(m.previous[:0], top.key...), top.age
		}
		// A cursor that runs out keeps its key, and so stays on top.
		if top.skip(1); len(top.rows) > 0 {
			m.heap.sink()
		}
	}
	return false, nil
}

func (m *comparison) refill(top *cursor) error {
	ended, err := top.refill(m.keyPositions())
	if err != nil {
		m.report(unreadable, m.inputs[top.age], "%v", err)
	}
	if ended {
		m.heap.pop()
	} else if len(top.rows) > 0 {
		m.heap.sink()
	}
	if file, isFile := top.source.(*segment.Source); isFile {
		size := file.SizeBytes() + top.keys.SizeBytes()
		m.workBytes, m.openBytes[top.age] = m.workBytes+size-m.openBytes[top.age], size
	}
	return m.hold(m.workBytes)
}

func (m *comparison) noteRepeat(at *cursor) {
	seg, row := m.inputs[at.age], uint32(at.rows[0])
	if m.found[seg] == nil {
		m.found[seg] = &repeats{roaring.New(), m.showKey(at.batch, int(row)), m.inputs[m.previousAge]}
	}
	if file, isFile := at.source.(*segment.Source); isFile {
		row += file.First()
	}
	m.found[seg].rows.Add(row)
}

// oneBatch is a Source that keeps its batch's Sel.
type oneBatch struct{ batch *vector.Batch }

func (s *oneBatch) Next() (batch *vector.Batch, _ error) {
	batch, s.batch = s.batch, nil
	return batch, nil
}

func (s *oneBatch) Close() {}
