package aggregate

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/vector"
)

// stepBatches is about a millisecond of a pass.
const stepBatches = 8

// pass is the Work of giving a scan to a sink, one part on each lane.
type pass struct {
	scan    vector.Scan
	sink    operator.Sink
	sources []vector.Source
}

func (p *pass) Lanes() int { return len(p.sources) }

func (p *pass) Step(lane int) (done bool, err error) {
	if p.sources[lane] == nil {
		p.sources[lane] = p.scan.Open(lane)
	}
	for range stepBatches {
		b, err := p.sources[lane].Next()
		switch {
		case err != nil:
			return false, err
		case b == nil:
			p.close(lane)
			return true, nil
		case b.Rows() > 0:
			if pause, err := p.sink.Consume(lane, b); pause || err != nil {
				return false, err
			}
		}
	}
	return false, nil
}

func (p *pass) close(lane int) {
	if p.sources[lane] != nil {
		p.sources[lane].Close()
		p.sources[lane] = nil
	}
}
