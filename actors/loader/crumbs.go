package loader

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

// A piece that is spread over many partitions leaves a crumb, a run of a few rows, in each of their tablets.
const (
	crumbRows = 64
	// mostCrumbs are joined into one run, as each takes crumbColumnBytes for a column beside its values.
	mostCrumbs       = 8
	crumbColumnBytes = 256
	// A large load's tablet gets no file for less than a small write's bytes over inlineShare,
	// until inlineWrites small writes' worth travels in the commit record. Each takes inlineBytes more.
	inlineShare  = 4
	inlineWrites = 128
	inlineBytes  = 256
)

// joinCrumbs follows the addition of a run to a bucket.
func (s *buffers) joinCrumbs(b *bucket) error {
	if !s.hasCrumbs || len(b.runs) == 0 || b.runs[len(b.runs)-1].Len >= crumbRows {
		return nil
	}
	width := len(b.runs[len(b.runs)-1].Columns)
	overhead := int64(width) * crumbColumnBytes
	s.charge(b, overhead)
	first := len(b.runs) - mostCrumbs
	if first < 0 || slices.ContainsFunc(b.runs[first:], func(run *vector.Batch) bool { return run.Len >= crumbRows || len(run.Columns) != width }) {
		return nil
	}
	if s.joiners[b.Table] == nil {
		if s.joiners == nil {
			s.joiners = map[*catalog.Table]*rowset.Router{}
		}
		s.joiners[b.Table] = rowset.NewRouter(b.storedBy(), b.mode.MustBeNew)
	}
	joined, err := s.joiners[b.Table].Join(b.runs[first:])
	b.runs = append(slices.Delete(b.runs, first, len(b.runs)), joined)
	s.charge(b, -(mostCrumbs-1)*overhead)
	return err
}

// staysInline reports whether a large load's last rows for a tablet are too few for a file. A tail cannot take rows that are older than its own.
func (l *loader) staysInline(b *bucket) bool {
	if !l.hasCrumbs || len(b.files) > 0 || b.post != nil || b.mode.Oldest {
		return false
	}
	bytes := int64(inlineBytes)
	for _, run := range b.runs {
		for _, column := range run.Columns {
			bytes += column.UsedBytes()
		}
	}
	if bytes > l.smallWriteBytes()/inlineShare || l.inlinedBytes+bytes > l.smallWriteBytes()*inlineWrites {
		return false
	}
	l.inlinedBytes += bytes
	return true
}
