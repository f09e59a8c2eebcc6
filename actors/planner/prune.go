package planner

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/plan"
)

// isOutdated reports whether a scan would miss partitions or rows of a snapshot that the statement took after it was bound.
func (s *statement) isOutdated(scan *plan.Scan) bool {
	if s.later == nil || s.txn.repeatable {
		return false
	}
	was, now := s.catalog.TableByID(scan.Table.Root()), s.later.TableByID(scan.Table.Root())
	if was != nil && s.hasFallenBehind(scan.Table, was, now) {
		return true
	}
	if was == nil || now == nil || was.Partitioning == nil || was.SamePartitions(now) {
		return false
	}
	if scan.Table.IsNarrowed() && scan.Table.Base == 0 {
		return !now.HasAll(scan.Table)
	} else if scan.Table.WithoutPaths() != was {
		return true
	}
	current := *scan
	current.Table = was.WithPartitions(now.Partitions)
	return !slices.Equal(scan.Tablets(scan.Conditions), current.Tablets(scan.Conditions))
}

// hasFallenBehind reports whether a rollup or a view, which may stand in for a table, no longer follows it. now may be nil.
func (s *statement) hasFallenBehind(scanned, was, now *catalog.Table) bool {
	if was.View != nil {
		return s.isCurrent(was, s.catalog, s.bound) && !s.isCurrent(was, s.later, s.snapshot)
	}
	return scanned.Base != 0 && now != nil && now.InPlane(scanned.Plane) == nil
}

// reach returns, in order, the tablets in which a statement may change rows, or a MERGE must find none.
func reach(b *bind.Modify) (tablets []catalog.TabletID) {
	if b.Table.Partitioning == nil {
		return b.Table.Tablets()
	}
	for _, scan := range plan.Scans(b.Plan) {
		if scan.Table.Root() == b.Table.ID {
			for _, id := range scan.Tablets(scan.Conditions) {
				tablets = append(tablets, id.InPlane(b.Table.Plane))
			}
		}
	}
	slices.Sort(tablets)
	return slices.Compact(tablets)
}
