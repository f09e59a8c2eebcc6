package rowset

import (
	"encoding/json"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// storedPredicate is a filter.Predicate in which each condition's Column is a column's id, not its position.
// Each byte of a value's Text is the character of that number, since JSON holds only Unicode.
type storedPredicate filter.Predicate

func encodePredicate(table *catalog.Table, p *filter.Predicate) ([]byte, error) {
	if p == nil {
		return nil, nil
	}
	id := func(position int) int { return int(table.Columns[position].ID) }
	return json.Marshal(storedPredicate(recast(*p, id, bytesAsCharacters)))
}

func decodePredicate(table *catalog.Table, data []byte) (*filter.Predicate, error) {
	if len(data) == 0 {
		return nil, nil
	}
	var stored storedPredicate
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "a delete predicate of table %q is damaged: %w", table.Name, err)
	}
	position := func(id int) int { return table.Position(catalog.ColumnID(id)) }
	return new(recast(filter.Predicate(stored), position, charactersAsBytes)), nil
}

func recast(p filter.Predicate, column func(int) int, text func(string) string) filter.Predicate {
	p.Match, p.Except = slices.Clone(p.Match), slices.Clone(p.Except)
	for _, conditions := range [][]filter.Condition{p.Match, p.Except} {
		for i := range conditions {
			c := &conditions[i]
			c.Column, c.Values = column(c.Column), slices.Clone(c.Values)
			c.Low.Value.Text, c.High.Value.Text = text(c.Low.Value.Text), text(c.High.Value.Text)
			for j := range c.Values {
				c.Values[j].Text = text(c.Values[j].Text)
			}
		}
	}
	return p
}

func bytesAsCharacters(text string) string {
	characters := make([]rune, len(text))
	for i := range characters {
		characters[i] = rune(text[i])
	}
	return string(characters)
}

func charactersAsBytes(text string) string {
	var held []byte
	for _, character := range text {
		held = append(held, byte(character))
	}
	return string(held)
}
