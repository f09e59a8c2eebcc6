package planner

import (
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

func addresses(table *catalog.Table) []tablet.Address {
	var all []tablet.Address
	for _, id := range table.Tablets() {
		all = append(all, tablet.Address{Tablet: id, Table: table})
	}
	return all
}

// allTablets returns the tablets of the current database.
func (s *statement) allTablets() []tablet.Address {
	c := s.snapshot.Catalog
	database := c.Database(s.settings.Database())
	if database == nil {
		return nil
	}
	var all []tablet.Address
	for _, schema := range c.Schemas(database.ID) {
		for _, table := range c.Tables(schema.ID) {
			all = append(all, addresses(table)...)
		}
	}
	return all
}

// systemView has a part for each tablet, whose rows are made when a lane opens it.
type systemView struct {
	*plan.SystemScan
	catalog   *catalog.Catalog
	node      string
	tablets   []tablet.Address
	summaries []rowset.Summary
}

func (s *statement) systemView(scan *plan.SystemScan) vector.Scan {
	// With no rows to its name it runs on one lane, and so lists tablets and versions in order.
	return vector.Sized{Scan: systemView{scan, s.snapshot.Catalog, s.env.Node, s.query.tablets, s.query.summaries}}
}

func (v systemView) Parts() int { return len(v.tablets) }

func (v systemView) Open(part int) vector.Source {
	address, summary := v.tablets[part], v.summaries[part]
	table := address.Table
	rows := vector.NewBatch(v.Types())
	add := func(rest ...types.Value) {
		rows.AppendValues(append([]types.Value{
			types.TextValue(v.catalog.SchemaByID(table.Schema).Name),
			types.TextValue(table.Name),
			types.TextValue(table.Partitions[0].Name),
			types.TextValue(table.Name), // The base index has its table's name.
			number(address.Tablet),
		}, rest...)...)
	}
	switch v.View {
	case plan.SysTablets:
		add(types.TextValue(v.node), number(summary.Version), number(summary.CumulativePoint), number(summary.Score))
	case plan.SysRowsets:
		for _, r := range summary.Rowsets {
			add(number(r.Start), number(r.End), number(r.Rows), number(r.DeletedRows), number(r.Files), number(r.Bytes), types.Null)
		}
	}
	return vector.Held{Batch: rows}.Open(0)
}

func number[N ~int | ~int64 | ~uint64](n N) types.Value { return types.IntValue(int64(n)) }
