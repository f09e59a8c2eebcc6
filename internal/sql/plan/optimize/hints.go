package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
)

// Hints say which rollups and materialized views a statement may read in place of its tables. The zero Hints allow all.
type Hints struct {
	// Off excludes all that are not demanded.
	Off bool
	// Excluded are rollups, asynchronous views, and tables that stand for all their rollups.
	Excluded []catalog.ID
	Demands  []*Demand
}

// Demand is for a rollup or an asynchronous view to be read. Whoever plans the statement notes what came of it.
type Demand struct {
	ID  catalog.ID
	Met bool
	// Obstacle is a sentence on why it could not be read, if the statement came as far as trying.
	Obstacle string
}

// Demand returns the one for a rollup or a view, or nil.
func (h Hints) Demand(id catalog.ID) *Demand {
	if at := slices.IndexFunc(h.Demands, func(d *Demand) bool { return d.ID == id }); at >= 0 {
		return h.Demands[at]
	}
	return nil
}

// Allows reports whether a rollup or a view may be read.
func (h Hints) Allows(id catalog.ID) bool {
	return h.Demand(id) != nil || !h.Off && !slices.Contains(h.Excluded, id)
}
