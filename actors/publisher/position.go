package publisher

import (
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// advances reports whether a commit must wait for the round's outcome, to learn where its job stands.
func (r *round) advances(a *catalog.Advance) bool {
	return a != nil && slices.ContainsFunc(r.txns, func(t *txn) bool { return t.Advance != nil && t.Advance.Job == a.Job })
}

// checkAdvance refuses rows that may have been loaded already, or that their job no longer wants.
// The generation may also be one that the steps begin.
func (p *publisher) checkAdvance(a *catalog.Advance, steps []Step) error {
	if a == nil {
		return nil
	}
	generation := p.catalog.Generation(a.Job)
	if generation != a.Generation && slices.ContainsFunc(steps, func(s Step) bool { return s.Edit != nil }) {
		edited, err := CheckSteps(p.catalog, steps)
		if err != nil {
			return err
		}
		generation = edited.Catalog.Generation(a.Job)
	}
	if generation == 0 || generation != a.Generation {
		return sqlerr.New(sqlerr.SerializationFailure, "the job was paused, altered or stopped after its records were read")
	}
	if p.positions[a.Job].Serial != a.Serial {
		return sqlerr.New(sqlerr.SerializationFailure, "another load moved the job's position after its records were read")
	}
	return nil
}

// movePositions follows a round that is durable. Snapshots share the map, so it is replaced and never changed.
func (p *publisher) movePositions(txns []*txn) {
	if !slices.ContainsFunc(txns, func(t *txn) bool { return t.Advance != nil || t.edited != nil }) {
		return
	}
	p.positions = maps.Clone(p.positions)
	for _, t := range txns {
		if t.Advance != nil {
			p.positions[t.Advance.Job] = t.Advance.Position()
		}
		if t.edited != nil {
			for _, id := range t.edited.Diff.Removed {
				delete(p.positions, id)
			}
		}
	}
}
