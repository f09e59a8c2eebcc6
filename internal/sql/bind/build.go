package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Build gives a table rollups that hold its rows, or rewrites its base, and returns when done.
// Outside a transaction block, reads and writes go on meanwhile.
type Build struct {
	Tag   string
	Table *catalog.Table
	// Rollups have no ids, planes or builders yet. A rewrite comes alone.
	Rollups []catalog.Rollup
	// Edits follow in the commit that makes them visible. They are tried before the work starts.
	Edits   []catalog.Edit
	Notices []sqlerr.Notice
	// UnderClaim keeps writers out throughout, as a transaction block does.
	UnderClaim bool
	// ByCopy, which needs that, loads a rewrite's rows as new ones. Generate is as in their Load.
	ByCopy   bool
	Generate []int
	// Checks has the Mirrors of the Rollups. Bind fills it in.
	Checks Checks
}

func (*Build) statement() {}

// finishBuild tries a build's edits, so that none fails only once the rows are converted, and binds its mirrors.
func (b *binder) finishBuild(build *Build) error {
	const trialBuilder = 1
	table, rollups := build.Table, slices.Clone(build.Rollups)
	for i := range rollups {
		rollups[i].Builder = trialBuilder
	}
	var edits []catalog.Edit
	if other := table.Building(); other != nil {
		// Only the planner can tell whether that builder is still at work.
		edits = append(edits, catalog.AbandonRollups{Table: table.ID, Builder: other.Builder})
	}
	hidden, err := b.env.Catalog.Apply(append(edits, catalog.AddRollups{Table: table.ID, Rollups: rollups}))
	if err != nil {
		return err
	}
	if _, err := hidden.Catalog.Apply(append([]catalog.Edit{catalog.RevealRollups{Table: table.ID, Builder: trialBuilder}}, build.Edits...)); err != nil {
		return err
	}
	indexes := hidden.Catalog.TableByID(table.ID).IndexTables()
	build.Checks.Clock = b.build.Clock
	build.Checks.Mirrors, err = b.bindMirrors(table, indexes[len(indexes)-len(rollups):])
	return err
}
