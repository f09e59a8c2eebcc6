package aggregate

import "github.com/troupe-db/troupe/internal/vector"

const (
	// A lane's table is full once it is about to outgrow the CPU's cache, or
	// at mostGroups where its keys come back. Growing more would take too long a step.
	runGroups  = 1 << 15
	mostGroups = 1 << 20
	// groupBytes makes a table of long keys or states full sooner.
	groupBytes = 512

	// bypassedTables is how many tables are filled without a lookup, after one in which few found anything.
	bypassedTables = 31

	// A sample has one key in sampleRate, chosen by bits of its hash that pick neither partition nor slot.
	sampleRate  = 256
	sampleShift = 24
)

// policy decides how a lane aggregates before the merge. The zero policy looks keys up in a small table.
type policy struct {
	// groups is the size of a full table, if that is more than runGroups.
	groups int
	// lookups counts those in the present table.
	lookups int
	// bypassing counts the tables still to be filled with a group for each row, or each stretch of rows.
	bypassing int
	// staysSmall is set once a large table has filled without halving its rows, which does not pay for its cache misses.
	staysSmall bool
}

func (p *policy) bypasses() bool { return p.bypassing > 0 }

func (p *policy) tableGroups() int {
	if p.bypasses() {
		return runGroups
	}
	return max(p.groups, runGroups)
}

func (p *policy) tableBytes() int64 { return groupBytes * int64(min(p.tableGroups(), 4*runGroups)) }

// isFull reports whether a table should take no further batch. One of dense keys is soon complete, so it may grow.
func (p *policy) isFull(count int, sizeBytes int64, dense bool) bool {
	limit := *p
	if dense {
		limit.groups = mostGroups
	}
	return count > limit.tableGroups()-vector.BatchRows || sizeBytes >= limit.tableBytes()
}

// review plans the next table after one of so many groups.
func (p *policy) review(count int, s *sample) {
	switch different := sampleRate * len(s.hashes); {
	case !p.bypasses() && p.groups > runGroups && count > runGroups && 2*count > p.lookups:
		p.groups, p.staysSmall = 0, true
	case !p.staysSmall && s.recurs() && different < mostGroups && 2*different > p.groups:
		p.groups, p.bypassing = min(2*different, mostGroups), 0
		*s = sample{}
	case p.bypasses():
		p.bypassing--
	case 5*count > 4*p.lookups:
		p.bypassing = bypassedTables
	}
	p.lookups = 0
}

// sample tells whether the same keys are shelved again and again, which a larger table would save.
type sample struct {
	hashes map[uint64]struct{}
	seen   int
}

func (s *sample) add(hashes []uint64) {
	if len(s.hashes) > mostGroups/sampleRate {
		return
	}
	if s.hashes == nil {
		s.hashes = map[uint64]struct{}{}
	}
	for _, hash := range hashes {
		if hash>>sampleShift%sampleRate == 0 {
			s.hashes[hash] = struct{}{}
			s.seen++
		}
	}
}

func (s *sample) recurs() bool { return 2*s.seen > 3*len(s.hashes) }
