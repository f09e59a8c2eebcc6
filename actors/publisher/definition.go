package publisher

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// definitionAfter returns the table by which a tablet is to keep its rows once the round has committed.
func (p *publisher) definitionAfter(s *share) *catalog.Table {
	newest := p.catalog.Holder(s.Table, s.Tablet)
	if p.round.editsCatalog() {
		if edited := p.round.txns[0].edited.Catalog.Holder(s.Table, s.Tablet); edited != nil {
			return edited
		}
	} else if newest != nil {
		return newest
	}
	// The tablet is leaving its table, or has yet to join it.
	if newest == nil {
		newest = s.Table
	}
	for _, write := range s.writes {
		if write.Table != nil && write.Table.Version > newest.Version {
			newest = write.Table
		}
	}
	return newest
}

// checkPredicate refuses a delete by a column that has been dropped, whose values compaction may have removed.
func checkPredicate(c *catalog.Catalog, step Step) error {
	if step.Predicate == nil {
		return nil
	}
	table := c.Holder(step.Table, step.Tablet)
	for _, condition := range slices.Concat(step.Predicate.Match, step.Predicate.Except) {
		if column := &step.Table.Columns[condition.Column]; table != nil && table.Position(column.ID) < 0 {
			return sqlerr.New(sqlerr.SerializationFailure, "column %q of relation %q was dropped by another transaction", column.Name, table.Name).
				WithHint("Run the transaction again.")
		}
	}
	return nil
}
