package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// wideColumns is where binding all of a table's columns starts to cost more than looking through the query for those that it names.
const wideColumns = 200

// naming is what a statement that is a query may read of a wide table.
type naming struct {
	query *parse.Select
	// names is nil until a wide table is met. lengths has a bit for the length of each, which rules out most columns at once.
	names      map[string]bool
	lengths    uint64
	isComplete bool
}

// namedPositions returns those of a wide table's columns that the statement can need, or nil for all.
func (s scope) namedPositions(table *catalog.Table, n *parse.TableRef) (positions []int) {
	w := &s.naming
	if len(table.Columns) < wideColumns || w.query == nil || s.views.reading != nil || s.views.references != nil {
		return nil
	}
	if w.names == nil {
		w.names, w.isComplete = w.query.NamedColumns()
		for name := range w.names {
			w.lengths |= 1 << (len(name) % 64)
		}
	}
	// The table's own name stands for its whole row.
	if !w.isComplete || w.names[n.Name.Last()] || w.names[n.Alias.Text] {
		return nil
	}
	positions = append([]int{0}, table.Key...)
	for i := range table.Columns {
		c := &table.Columns[i]
		if w.lengths>>(len(c.Name)%64)&1 != 0 && w.names[c.Name] || c.Hidden() || c.ID == table.Sequence {
			positions = append(positions, i)
		}
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

// partialItem is the item of a table that has only the columns at some positions.
func (s scope) partialItem(table *catalog.Table, positions []int, n *parse.TableRef, showsHidden bool) (*fromItem, error) {
	part := &catalog.Table{Model: table.Model, Sequence: table.Sequence, Indexes: table.Indexes}
	for _, position := range positions {
		part.Columns = append(part.Columns, table.Columns[position])
	}
	scan := &logical.Scan{Table: table, Alias: n.Alias.Text, Positions: positions, Columns: s.tableColumns(part), ShowDeleted: showsHidden}
	source := s.tableSource(part, scan.Columns, showsHidden)
	source.name, source.relation, source.stored = n.Name.Last(), relation{}, make([]logical.ID, slices.Max(append([]int{0}, table.Key...))+1)
	item, err := s.item(scan, source, n.Alias)
	source.table = table
	for i, position := range positions {
		if position < len(source.stored) {
			source.stored[position] = scan.Columns[i]
		}
		if !part.Columns[i].Hidden() {
			s.origins[scan.Columns[i]].base = Base{Relation: table.ID, Number: int16(position + 1)}
		}
	}
	return item, err
}
