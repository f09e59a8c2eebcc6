package publisher

import (
	"math"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/stats"
	"github.com/troupe-db/troupe/storage/meta"
)

// ageStatistics tells the cache of a committed round.
func (p *publisher) ageStatistics(r *round, before *catalog.Catalog) {
	cache := &p.env.Snapshots.Statistics
	for _, s := range r.shares {
		cache.Note(s.Table.ID, countRows(p.last, s.changes))
	}
	if r.editsCatalog() {
		for _, was := range r.txns[0].edited.Diff.Superseded {
			// A new partition has only the rows that commits have been seen to add. One that is recovered has others.
			if now := p.catalog.TableByID(was.ID); now != nil && now.Version == was.Version && now.HasAll(was) &&
				len(now.Partitions) == len(was.Partitions)+len(p.catalog.PartitionsSince(before, was.ID)) {
				cache.Carry(was, now)
			}
		}
		indexes := map[catalog.ID]bool{}
		for _, table := range p.catalog.TablesWithRollups() {
			for _, rollup := range table.Rollups {
				indexes[rollup.ID] = true
			}
		}
		cache.Retain(func(id catalog.ID) bool { return indexes[id] || p.catalog.TableByID(id) != nil })
	}
}

func countRows(commit meta.CommitNumber, changes []meta.Change) stats.Change {
	count := stats.Change{Commit: uint64(commit)}
	for _, change := range changes {
		for _, segment := range change.Add.Segments {
			count.Added += int64(segment.Rows)
		}
		for _, marks := range change.Marks {
			count.Removed += int64(marks.Rows.GetCardinality())
		}
		if len(change.Add.Predicate) > 0 {
			count.Removed += math.MaxUint32 // It may have taken any number.
		}
	}
	return count
}
