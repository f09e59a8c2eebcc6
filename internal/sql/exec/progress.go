package exec

import (
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

// tableScans counts those of a plan.
func tableScans(root plan.Node) (scans int) {
	var seen map[*plan.Shared]bool
	for pending := []plan.Node{root}; len(pending) > 0; {
		node := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		switch n := node.(type) {
		case *plan.Scan:
			scans++
		case *plan.SharedScan:
			if seen[n.Shared] {
				continue
			} else if seen == nil {
				seen = map[*plan.Shared]bool{}
			}
			seen[n.Shared] = true
		}
		pending = append(pending, plan.Inputs(node)...)
	}
	return scans
}

// partRows shares the rows of a table's scan evenly among its parts.
func partRows(scan vector.Scan, part int) int64 {
	sized, isSized := scan.(vector.Sized)
	if !isSized {
		return smallRows
	}
	rows, parts := int64(sized.MaxRows), int64(scan.Parts())
	return rows*int64(part+1)/parts - rows*int64(part)/parts
}

// report tells what the lane has read of a table since it last told. The rest of a part that has ended was skipped.
func (l *lane) report(hasEnded bool) {
	progress := l.pipeline.progress
	if progress == nil || l.source == nil {
		return
	}
	var read int64
	if paged, isPaged := l.source.(vector.Paged); isPaged {
		read = max(paged.Pages().Rows-l.reportedRows, 0)
	}
	passed := min(read, l.rowsAhead)
	if hasEnded {
		passed = l.rowsAhead
	}
	l.reportedRows, l.rowsAhead = l.reportedRows+read, l.rowsAhead-passed
	progress.Read(read)
	progress.Pass(passed)
}
