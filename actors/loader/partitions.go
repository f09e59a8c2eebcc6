package loader

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/placement"
)

// Lacks asks for the automatic partitions of some keys. The load waits for a Partitions.
type Lacks struct {
	Writer uint64
	Keys   placement.Lacking
}

// Partitions has the load's table with more of them.
type Partitions struct{ Table *catalog.Table }

// awaitPartitions is for the first piece, whose rows lack some.
func (l *loader) awaitPartitions(p *piece, keys placement.Lacking) {
	if p.routes != l.routes {
		l.routeAgain(p)
	} else if !l.lacks {
		l.lacks = true
		l.self.Send(l.self.Parent(), Lacks{l.Writer, keys})
	}
}

func (l *loader) routeAgain(p *piece) {
	p.ready, p.err = false, nil
	preparer, turn := l.lendPreparer(p), l.nextTurn()
	l.self.Compute(func() host.Message {
		preparer.route(p, turn)
		return p
	})
}
