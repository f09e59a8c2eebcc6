package janitor

import (
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/catalog"
)

// hiddenRollups are those that the last catalog seen was building, as the edits that would remove them.
type hiddenRollups struct {
	seen  *catalog.Catalog
	edits []catalog.AbandonRollups
}

// abandonedRollups returns the steps that remove the hidden rollups whose builders have ended.
func (j *janitor) abandonedRollups(now *catalog.Catalog) (steps []publisher.Step) {
	h := &j.hidden
	if h.seen != now {
		h.seen, h.edits = now, nil
		for _, table := range now.TablesWithRollups() {
			if r := table.Building(); r != nil {
				h.edits = append(h.edits, catalog.AbandonRollups{Table: table.ID, Builder: r.Builder})
			}
		}
	}
	for _, edit := range h.edits {
		if !j.env.Rowsets.Writing(edit.Builder) {
			steps = append(steps, publisher.Step{Edit: edit})
		}
	}
	return steps
}
