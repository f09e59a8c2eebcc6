package plan

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/placement"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Tablets returns, in order, those that the scan must read. The conditions are its own, and any that it has gained since.
func (n *Scan) Tablets(conditions []filter.Condition) []catalog.TabletID {
	if n.Unpruned {
		return n.Table.Tablets()
	}
	return placement.TabletsFor(cmp.Or(n.Pruned, n.Table), conditions, n.Spans)
}

// Scans returns all that a plan has.
func Scans(root Node) (scans []*Scan) {
	seen := map[Node]bool{}
	for pending := []Node{root}; len(pending) > 0; pending = pending[1:] {
		if scan, isScan := pending[0].(*Scan); isScan {
			scans = append(scans, scan)
		} else if !seen[pending[0]] {
			seen[pending[0]], pending = true, append(pending, Inputs(pending[0])...)
		}
	}
	return scans
}

// maxNamedPartitions is how many EXPLAIN lists.
const maxNamedPartitions = 5

// describePruning tells how much of a partitioned table a scan reads.
func describePruning(d *description, n *Scan) {
	if n.Table.Partitioning == nil && len(n.Table.Partitions) == 1 {
		return
	}
	tablets := n.Tablets(n.Conditions)
	var names []string
	var last *catalog.Partition
	for _, id := range tablets {
		if last == nil || !last.Holds(id) {
			last = n.Table.PartitionOf(id)
			names = append(names, last.Name)
		}
	}
	line := fmt.Sprintf("Partitions: %d of %d", len(names), len(n.Table.Partitions))
	if len(names) > 0 && len(names) <= maxNamedPartitions {
		line += " (" + strings.Join(names, ", ") + ")"
	}
	d.details = append(d.details, line, fmt.Sprintf("Tablets: %d of %d", len(tablets), n.Table.TabletCount()))
}
