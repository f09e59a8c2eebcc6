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

// deletion is a delete predicate, and the table whose positions it names.
type deletion struct {
	*filter.Predicate
	table *catalog.Table
}

// columns returns those that it tests.
func (d *deletion) columns() (tested []catalog.Column) {
	for _, c := range slices.Concat(d.Match, d.Except) {
		tested = append(tested, d.table.Columns[c.Column])
	}
	return tested
}

// on returns the predicate for another version of the table, and that version with any of its columns that it lacked.
func (d *deletion) on(table *catalog.Table) (*filter.Predicate, *catalog.Table) {
	if table == d.table {
		return d.Predicate, table
	}
	table = table.Covering(d.columns())
	moved := *d.Predicate
	moved.Match, moved.Except = slices.Clone(d.Match), slices.Clone(d.Except)
	for _, conditions := range [][]filter.Condition{moved.Match, moved.Except} {
		for i, c := range conditions {
			conditions[i].Column = table.Find(d.table.Columns[c.Column].ID, c.Column)
		}
	}
	return &moved, table
}

// decodePredicate gives no predicate for one that is newer than the table, whose readers cannot see it.
func decodePredicate(table *catalog.Table, data []byte) (*deletion, error) {
	if len(data) == 0 {
		return nil, nil
	}
	var stored storedPredicate
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "a delete predicate of table %q is damaged: %w", table.Name, err)
	}
	position := func(id int) int { return table.Position(catalog.ColumnID(id)) }
	for _, c := range slices.Concat(stored.Match, stored.Except) {
		at := slices.IndexFunc(table.Dropped, func(dropped catalog.Column) bool { return dropped.ID == catalog.ColumnID(c.Column) })
		if at >= 0 {
			table = table.Covering(table.Dropped[at : at+1])
		} else if position(c.Column) < 0 {
			return nil, nil
		}
	}
	return &deletion{new(recast(filter.Predicate(stored), position, charactersAsBytes)), table}, nil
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
