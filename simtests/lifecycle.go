package simtests

import (
	"slices"
	"time"

	"github.com/troupe-db/troupe/simtests/model"
)

// themes are the sorts of DDL that a run is about.
type themes struct{ partitions, bin, columns, rewrites, rollups, labels, homes, swaps, structures, documents bool }

var mixes = []themes{
	{partitions: true}, {partitions: true, bin: true}, {bin: true, columns: true},
	{columns: true}, {columns: true, labels: true}, {columns: true, rewrites: true}, {rewrites: true},
	{rollups: true}, {rollups: true}, {rollups: true, partitions: true}, {rollups: true, labels: true, rewrites: true},
	{partitions: true, bin: true, columns: true, rewrites: true, rollups: true},
	{homes: true}, {homes: true, partitions: true, rewrites: true}, {swaps: true}, {swaps: true, partitions: true, columns: true},
	{structures: true}, {structures: true, labels: true}, {structures: true, partitions: true, bin: true}, {structures: true, columns: true, rewrites: true, rollups: true},
	{structures: true, columns: true}, {documents: true}, {documents: true, structures: true}, {documents: true, columns: true, rewrites: true},
}

func when[T any](wanted bool, list ...T) []T {
	if wanted {
		return list
	}
	return nil
}

// evolve has clients change tables' definitions while they write to them.
func (a *author) evolve(p *plan, about themes) {
	if a.tables = a.evolvingTables(about); about.swaps {
		// A load that has lost its claim follows its table to the other name, and the model cannot.
		p.faults = slices.DeleteFunc(p.faults, func(name string) bool { return name == "panic" })
	}
	p.opening = a.fillTables()
	for _, a.table = range when(about.columns, a.tables...) {
		p.opening = append(p.opening, a.on(a.addingColumn(model.AddedNames[0])))
	}
	operations := slices.Concat(writeOperations, []operation{{weight: 5, always: true, write: (*author).read}, {weight: 3, write: (*author).lookUp}},
		when(about.partitions, partitionOperations...), when(about.bin, operation{weight: 3, always: true, write: (*author).undo}), when(about.columns, columnOperations...),
		when(about.rewrites, rewriteOperations...), when(about.rollups, rollupOperations...), when(about.structures, structureOperations...),
		when(about.documents, documentOperations...), when(about.structures && about.columns, operation{weight: 3, always: true, write: (*author).indexAdded}),
		when(!about.partitions, operation{weight: 1, write: (*author).overwriteWritten}),
		when(about.homes, operation{weight: 3, always: true, write: (*author).undoHome}))
	a.inBlocks = a.newMenu(slices.Concat(operations, when(about.partitions, operation{weight: 1, write: (*author).borrowPartition}),
		[]operation{{weight: 2, write: (*author).lock}, {weight: 2, write: (*author).declare}}))
	p.statements = a.compose(slices.Concat(operations, when(about.labels, labelOperations...),
		when(!about.labels, operation{weight: 6, write: (*author).transaction}),
		when(about.swaps, operation{weight: 4, always: true, write: (*author).swap}),
		when(about.structures, operation{weight: 1, write: (*author).buildIndexes}, operation{weight: 2, write: (*author).tune}),
		[]operation{{weight: 3, write: (*author).compact}, {weight: 3, write: (*author).streamLoad}}))
}

func (a *author) evolvingTables(about themes) []*table {
	count := oneOf(a.dice, 1, 1, 1, 2)
	if about.homes || about.swaps {
		count = 1
	}
	tables := randomTables(a.dice, count, 1, func(t *table) {
		t.hasDocuments = about.documents
		if t.addsColumns, t.hasWideValues = about.columns, about.rewrites && a.oneIn(2); about.partitions {
			t.divide(a.dice, true)
			t.renamesLast = t.Count > 2 && a.oneIn(2)
		} else {
			t.mayDivide(a.dice)
		}
		if about.rollups {
			t.chooseIndexes(a.dice)
		}
		if about.homes {
			t.moveTo(oneOf(a.dice, ownSchema, ownDatabase))
		}
	})
	if about.swaps {
		twin := *tables[0]
		twin.place, twin.name = 1, "t2"
		twin.create, tables = twin.definition(a.dice), append(tables, &twin)
	}
	return tables
}

// age has clients write to a table that sheds its old hours.
func (a *author) age(p *plan) {
	a.tables = randomTables(a.dice, 1, 1, func(t *table) { t.keepHours(a.dice) })
	p.limits.Bin = min(p.limits.Bin, time.Second) // To wait a day for it would put more there.
	p.opening, p.statements = a.fillTables(), a.compose(ageing)
}

// keepViews has clients change tables, and refresh and read the views of them.
func (a *author) keepViews(p *plan) {
	isDivided := a.oneIn(2)
	a.tables = randomTables(a.dice, oneOf(a.dice, 1, 2), 1, func(t *table) {
		if isDivided {
			t.divide(a.dice, true)
		}
	})
	a.inBlocks = a.newMenu(slices.Concat(writeOperations, []operation{{weight: 4, write: (*author).readRewritten}}))
	p.opening = append(a.fillTables(), a.openViews()...)
	p.statements = a.compose(slices.Concat(writeOperations, viewOperations, when(isDivided && a.oneIn(2), partitionOperations...),
		[]operation{{weight: 1, write: (*author).truncate}, {weight: 2, write: (*author).transaction}, {weight: 2, write: (*author).compact}}))
}

// checkUpkeep sees that a healed node catches up with the clock and the commits.
func (c *client) checkUpkeep() {
	for _, t := range c.tables {
		if t.Keeps > 0 {
			c.awaitRest()
			c.checkHoursKept(t)
		}
		if t.kept != nil && !t.kept.isManual {
			c.awaitRest()
			c.passTime(time.Hour) // A view rests after a refresh that has failed, or seemed to take minutes.
			c.awaitRest()
			if c.refreshed(t.kept, c.world.Tick()); t.kept.awaitsCommit {
				c.beginDeferral(t.kept.create)
			}
			c.perform(readingView(t))
		}
	}
	c.disconnect()
}
