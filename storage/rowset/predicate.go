package rowset

import (
	"encoding/json"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// storedPredicate is a filter.Predicate in which each condition's Column is a column's id, not its position.
type storedPredicate filter.Predicate

func encodePredicate(table *catalog.Table, p *filter.Predicate) ([]byte, error) {
	if p == nil {
		return nil, nil
	}
	id := func(position int) int { return int(table.Columns[position].ID) }
	return json.Marshal(storedPredicate(renumber(*p, id)))
}

func decodePredicate(table *catalog.Table, data []byte) (*filter.Predicate, error) {
	if len(data) == 0 {
		return nil, nil
	}
	var stored storedPredicate
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "a delete predicate of table %q is damaged: %w", table.Name, err)
	}
	return new(renumber(filter.Predicate(stored), func(id int) int { return table.Position(catalog.ColumnID(id)) })), nil
}

func renumber(p filter.Predicate, column func(int) int) filter.Predicate {
	p.Match, p.Except = slices.Clone(p.Match), slices.Clone(p.Except)
	for _, conditions := range [][]filter.Condition{p.Match, p.Except} {
		for i := range conditions {
			conditions[i].Column = column(conditions[i].Column)
		}
	}
	return p
}
