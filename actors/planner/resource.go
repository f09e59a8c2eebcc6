package planner

import (
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/bind"
)

// tiers returns nil on a node whose store is in S3.
func (s *statement) tiers() bind.Tiers {
	if tiers := s.env.Loads.Rowsets.Tiers; tiers != nil {
		return tiers
	}
	return nil
}

// probeAndDefine creates a resource only if the node can use it.
func (s *statement) probeAndDefine(b *bind.Define) {
	tiers, probed := s.env.Loads.Rowsets.Tiers, *b
	probed.Probes = nil
	s.jobs++
	s.self.IO(func() host.Message {
		return jobEvent{s, offloaded{func() { s.define(&probed) }, tiers.Probe(b.Probes)}}
	})
}
