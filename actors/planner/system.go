package planner

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/compactor"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

// knownSummaries has nil for each tablet that must be asked for its own.
func (s *statement) knownSummaries(tablets []tablet.Address) [][]rowset.RowsetSummary {
	summaries, unwritten := make([][]rowset.RowsetSummary, len(tablets)), rowset.Unwritten()
	for i, address := range tablets {
		if !s.env.Meta.IsWritten(address.Tablet) {
			summaries[i] = unwritten
		}
	}
	return summaries
}

// tabletsPerPart keeps a listing of very many from costing a batch each.
const tabletsPerPart = 256

// systemView has a part for every few tablets, whose rows are made when a lane opens it.
type systemView struct {
	*plan.SystemScan
	catalog   *catalog.Catalog
	env       *Env
	ownerOf   func(catalog.TabletID) string
	tablets   []tablet.Address
	summaries [][]rowset.RowsetSummary
	paths     [][]rowset.StoredPath
}

func (s *statement) systemView(scan *plan.SystemScan) vector.Scan {
	// With no rows to its name it runs on one lane, and so lists tablets and versions in order.
	return vector.Sized{Scan: systemView{scan, s.catalog, s.env, s.env.placement(), s.query.tablets, s.query.summaries, s.query.paths}}
}

func (v systemView) Parts() int { return (len(v.tablets) + tabletsPerPart - 1) / tabletsPerPart }

func (v systemView) Open(part int) vector.Source {
	rows := vector.NewBatch(v.Types())
	for at := part * tabletsPerPart; at < min((part+1)*tabletsPerPart, len(v.tablets)); at++ {
		v.appendRows(rows, at)
	}
	return vector.Held{Batch: rows}.Open(0)
}

func (v systemView) appendRows(rows *vector.Batch, at int) {
	address, rowsets := v.tablets[at], v.summaries[at]
	switch v.View {
	case plan.SysPartitions:
		v.appendPartitionRow(rows, at)
	case plan.SysTablets:
		appendTabletRow(rows, v.catalog, address, textOrNull(v.ownerOf(address.Tablet)), number(rowsets[len(rowsets)-1].End),
			number(compactor.Point(rowsets)), number(v.env.Compaction.Score(address.Table, rowsets)))
	case plan.SysVariantPaths:
		for _, p := range v.paths[at] {
			appendTabletRow(rows, v.catalog, address, types.TextValue(p.Column), textArray(p.Keys),
				types.TextValue(p.Kind.Type().String()), number(p.Values), number(p.Bytes))
		}
	case plan.SysRowsets:
		for _, r := range rowsets {
			indexed := types.BoolValue(!r.MayLack(address.Table))
			indexed.Null = !rowset.HasStructures(address.Table)
			resource := types.Null
			if r.Resource != nil {
				resource = types.TextValue(r.Resource.Name)
			}
			appendTabletRow(rows, v.catalog, address, number(r.Start), number(r.End),
				number(r.Rows), number(r.DeletedRows), number(r.Files), number(r.Bytes), textOrNull(r.Predicate), indexed, resource, number(r.RemoteBytes))
		}
	}
}

// listCompactions feeds the pipeline what the compactors remember of the visible tables.
func (s *statement) listCompactions(scan *plan.SystemScan) {
	c := &canvass[compactor.Listed]{s: s, name: compactor.Name, alone: s.env.Compactor}
	c.build = func(id uint64, to cluster.Post) host.Message {
		return compactor.List{ID: id, Post: to, ReplyTo: s.self.PID()}
	}
	c.then = func(answers []compactor.Listed) {
		rows, visible := vector.NewBatch(scan.Types()), map[catalog.ID]*catalog.Table{}
		for _, table := range catalog.WithIndexes(s.visibleTables()...) {
			visible[table.ID] = table
		}
		for _, a := range c.asked {
			listed := answers[slices.IndexFunc(answers, func(l compactor.Listed) bool { return l.Node == a.node })]
			for _, job := range listed.Jobs {
				if table := visible[job.Table]; table != nil {
					appendTabletRow(rows, s.catalog, tablet.Address{Tablet: job.Tablet, Table: table}, append(jobValues(job), types.TextValue(a.address))...)
				}
			}
		}
		s.query.pipeline.Feed(0, vector.Sized{Scan: vector.Held{Batch: rows}})
		s.startLanes()
	}
	c.start()
}

func jobValues(job compactor.Job) []types.Value {
	failure := types.Null
	if job.Err != nil {
		failure = types.TextValue(job.Err.Error())
	}
	return []types.Value{
		types.TextValue(job.Kind), types.TextValue(job.State), number(job.Start), number(job.End),
		number(job.InputRowsets), number(job.InputRows), number(job.InputBytes),
		types.FloatValue(job.Done), number(job.Rows), number(job.Bytes), number(job.LinkedBytes),
		number(types.TimestampOf(job.Started.UTC())), types.FloatValue(job.Elapsed.Seconds()), failure,
	}
}

func appendTabletRow(rows *vector.Batch, c *catalog.Catalog, address tablet.Address, rest ...types.Value) {
	table, partition, index := address.Table, types.Null, address.Table.Name // The base index has its table's name.
	if table.Rollup != nil {
		index = table.Rollup.Name
	}
	if p := cmp.Or(table.PartitionOf(address.Tablet), table.TemporaryOf(address.Tablet)); p != nil {
		partition = types.TextValue(p.Name)
	}
	rows.AppendValues(append([]types.Value{
		types.TextValue(c.SchemaByID(table.Schema).Name),
		types.TextValue(table.Name),
		partition,
		types.TextValue(index),
		number(address.Tablet),
	}, rest...)...)
}

func textArray(texts []string) types.Value {
	var array types.ArrayBuilder
	for _, text := range texts {
		array.AddText([]byte(text))
	}
	held, _ := array.AppendTo(nil) // A path is far below an array's limits.
	return types.TextValue(string(held))
}

func textOrNull(text string) types.Value {
	if text == "" {
		return types.Null
	}
	return types.TextValue(text)
}

func number[N ~int | ~int64 | ~uint64](n N) types.Value { return types.IntValue(int64(n)) }
