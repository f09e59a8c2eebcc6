package exec

import "github.com/troupe-db/troupe/internal/sql/plan"

// share is the state of a plan.Shared.
type share struct {
	// rows is nil unless they are there to be read.
	rows *buffer
	// readers counts the scans that have yet to run, or may run again.
	readers int
}

func (s *share) drop() {
	if s.rows != nil {
		s.rows.clear()
		s.rows = nil
	}
}

func (s *scheduler) readShared(node *plan.SharedScan, out *outlet, tally *tally) {
	if s.shares == nil {
		s.shares = map[*plan.Shared]*share{}
		s.countReaders(s.root)
	}
	shared := s.shares[node.Shared]
	s.then(func() {
		s.read(shared.rows.scan(), heldCallWork, out.behind(nil, s.streamers(node, picking(node.Columns))), tally)
	}, func() {
		if s.recursion == nil {
			if shared.readers--; shared.readers == 0 {
				shared.drop()
			}
		}
	})
	if shared.rows != nil {
		return
	}
	input := node.Shared.Input
	shared.rows = newBuffer(input.Types(), s.envFor(tally))
	for r := s.recursion; r != nil; r = r.outer {
		if s.readsWork(input, r.node.Table) {
			r.dependents = append(r.dependents, shared)
			break
		}
	}
	s.produceToKeep(input, &outlet{sink: shared.rows, tally: tally})
}

func (s *scheduler) countReaders(node plan.Node) {
	if scan, isShared := node.(*plan.SharedScan); isShared {
		if known := s.shares[scan.Shared]; known != nil {
			known.readers++
			return
		}
		s.shares[scan.Shared] = &share{readers: 1}
		s.allShares = append(s.allShares, s.shares[scan.Shared])
	}
	for _, input := range plan.Inputs(node) {
		s.countReaders(input)
	}
}

// dropShares frees those that have readers which never ran, or ran in a recursion.
func (s *scheduler) dropShares() {
	for _, shared := range s.allShares {
		shared.drop()
	}
}
