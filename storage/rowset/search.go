package rowset

import (
	"bytes"
	"slices"

	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/meta"
)

// Search looks a write's keys up among older rows, to find those that it replaces.
// It only reads what never changes, a step at a time, on any one thread.
type Search struct {
	store  *Store
	tasks  []task
	losers Losers
}

// task does a step of a search, and reports whether it has finished.
type task func() (done bool, err error)

func (s *Store) newSearch() *Search { return &Search{store: s, losers: Losers{}} }

// Done reports whether there is nothing left to look up.
func (s *Search) Done() bool { return len(s.tasks) == 0 }

// Step looks up about a page of keys.
func (s *Search) Step() error {
	done, err := s.tasks[0]()
	if done {
		s.tasks = s.tasks[1:]
	}
	return err
}

// keysPerStep bounds the keys times the files of one step.
const keysPerStep = 32 << 10

// addKeys looks for keys, which wanted lists in ascending order, in older files, newest first.
func (s *Search) addKeys(block *keys.Block, wanted []int32, older []meta.Segment) {
	if len(wanted) == 0 {
		return
	}
	if older = overlapping(older, block.At(int(wanted[0])), block.At(int(wanted[len(wanted)-1]))); len(older) > 0 {
		p := &probe{block: block, wanted: wanted, older: older}
		s.tasks = append(s.tasks, func() (bool, error) { return p.step(s) })
	}
}

// addFile looks for the keys of a file in older files, newest first.
func (s *Search) addFile(file meta.Segment, older []meta.Segment) {
	if older = overlapping(older, file.MinKey, file.MaxKey); len(older) == 0 {
		return
	}
	var page keys.Block
	var next uint32
	p := &probe{block: &page}
	s.tasks = append(s.tasks, func() (bool, error) {
		if p.finished() {
			if err := s.store.reader(file).Keys(next, &page); err != nil {
				return false, err
			}
			next += uint32(page.Len())
			p.wanted, p.older = allRows(page.Len()), overlapping(older, page.At(0), page.At(page.Len()-1))
		}
		done, err := p.step(s)
		return done && next == file.Rows, err
	})
}

// addSpan looks for the keys of newer files in a span. The span is the smaller, so it is its keys that are looked up.
func (s *Search) addSpan(older *span, newer []meta.Segment) {
	var rows []int32
	s.tasks = append(s.tasks, func() (bool, error) {
		rows = older.liveRows()
		new(keys.Sorter).Sort(&older.keys, rows)
		return true, nil
	})
	for _, file := range newer {
		s.tasks = append(s.tasks, func() (bool, error) {
			return true, s.store.reader(file).Probe(&older.keys, rows, func(row int32, _ uint32) {
				s.losers.add(locate(older.writes, older.from+row))
			})
		})
	}
}

// probe takes some keys through files, newest first. The first row found for
// a key is its live one, as that row's own write marked any that is older.
type probe struct {
	block  *keys.Block
	wanted []int32
	older  []meta.Segment

	foundKeys []int32
	foundRows []uint32
}

func (p *probe) finished() bool { return len(p.wanted) == 0 || len(p.older) == 0 }

func (p *probe) step(s *Search) (done bool, err error) {
	for work := 0; work < keysPerStep && !p.finished(); p.older = p.older[1:] {
		// Reaching a file costs as much as many keys.
		work += max(len(p.wanted), keysPerStep/256)
		p.foundKeys, p.foundRows = p.foundKeys[:0], p.foundRows[:0]
		err := s.store.reader(p.older[0]).Probe(p.block, p.wanted, func(key int32, row uint32) {
			p.foundKeys, p.foundRows = append(p.foundKeys, key), append(p.foundRows, row)
		})
		if err != nil {
			return false, err
		}
		s.losers.add(p.older[0].ID, p.foundRows...)
		p.dropFound()
	}
	return p.finished(), nil
}

func (p *probe) dropFound() {
	found := p.foundKeys
	if len(found) == 0 {
		return
	}
	p.wanted = slices.DeleteFunc(p.wanted, func(key int32) bool {
		if len(found) == 0 || found[0] != key {
			return false
		}
		found = found[1:]
		return true
	})
}

// overlapping returns the files that may hold a key from low to high.
func overlapping(files []meta.Segment, low, high []byte) []meta.Segment {
	var kept []meta.Segment
	for _, file := range files {
		if bytes.Compare(file.MinKey, high) <= 0 && bytes.Compare(low, file.MaxKey) <= 0 {
			kept = append(kept, file)
		}
	}
	return kept
}

// newestFirst returns a rowset's segments in the order to search them.
func newestFirst(segments []meta.Segment) []meta.Segment {
	reversed := slices.Clone(segments)
	slices.Reverse(reversed)
	return reversed
}
