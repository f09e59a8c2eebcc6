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

// DescribeTablets returns the lines that tell how much of a partitioned table is read.
func DescribeTablets(table *catalog.Table, tablets []catalog.TabletID) []string {
	if table.Partitioning == nil && len(table.Partitions) == 1 {
		return nil
	}
	var names []string
	var last *catalog.Partition
	for _, id := range tablets {
		if last == nil || !last.Holds(id) {
			last = table.PartitionOf(id)
			names = append(names, last.Name)
		}
	}
	line := fmt.Sprintf("Partitions: %d of %d", len(names), len(table.Partitions))
	if len(names) > 0 && len(names) <= maxNamedPartitions {
		line += " (" + strings.Join(names, ", ") + ")"
	}
	return []string{line, fmt.Sprintf("Tablets: %d of %d", len(tablets), table.TabletCount())}
}
