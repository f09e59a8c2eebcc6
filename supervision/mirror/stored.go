package mirror

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// These are the changes that must find a stored row. All others are only loaded.

// matching names the stored rows of some identities.
func (w *writer) matching(t *table, identities []fields) (parse.Matching, error) {
	m := parse.Matching{Table: w.local.nameOf(&t.Source), Columns: t.namesAt(t.identity)}
	c, err := w.local.Catalog()
	if err != nil {
		return m, err
	}
	columnTypes, values := make([]types.Type, len(m.Columns)), make([]types.Value, len(m.Columns))
	for i, name := range m.Columns {
		columnTypes[i] = columnOf(c.TableByID(t.Table), name.Text).Type
	}
	m.Rows = vector.NewBatch(columnTypes)
	for _, identity := range identities {
		for i, position := range t.identity {
			if values[i] = types.Null; identity[position].Form == replication.Given {
				if values[i], err = types.ParseText(columnTypes[i], identity[position].Text); err != nil {
					return m, err
				}
			}
		}
		m.Rows.AppendValues(values...)
	}
	return m, nil
}

// remove deletes the rows that have gone from a table without a key.
func (w *writer) remove(t *table) error {
	m, err := w.matching(t, t.gone)
	if err != nil {
		return err
	}
	result, err := w.local.run(&parse.Remove{Matching: m})
	switch lacking := int64(len(t.gone)) - result.Rows; {
	case err != nil || lacking == 0:
		return err
	case t.IsExact():
		return unfollowable(fmt.Sprintf("%d of the rows that the source has updated or deleted are not here", lacking))
	}
	t.lackedRows = true
	return nil
}

// writeBorrowers completes the rows whose updates have left out large values. It holds few of those at a time.
func (w *writer) writeBorrowers(t *table, borrowers []row) error {
	var lenders []fields
	var wanted []int
	for _, r := range borrowers {
		lenders = append(lenders, r.lender)
		for i, field := range r.fields {
			if isUnchanged(field) && !slices.Contains(wanted, i) {
				wanted = append(wanted, i)
			}
		}
	}
	m, err := w.matching(t, lenders)
	if err != nil {
		return err
	}
	e, err := w.local.Execute(&parse.Find{Matching: m, Wanted: t.namesAt(wanted)}, nil)
	if err != nil {
		return err
	}
	defer e.Close()
	lacking := len(borrowers)
	for {
		found, err := e.Next()
		switch {
		case err != nil:
			return err
		case found == nil && lacking > 0:
			return unfollowable(fmt.Sprintf("%d of the rows that the source has updated are not here, and it has not sent their large values", lacking))
		case found == nil:
			return nil
		}
		for at := range found.Len {
			if err := w.writeLive(t, completed(borrowers[found.Columns[0].Ints[at]].fields, wanted, found.Columns[1:], at)); err != nil {
				return err
			}
		}
		lacking -= found.Len
	}
}

// completed returns a copy of a row, with the values of a stored one in its Unchanged fields.
func completed(values fields, positions []int, stored []*vector.Vector, at int) fields {
	values = slices.Clone(values)
	for i, position := range positions {
		if isUnchanged(values[position]) && !stored[i].IsNull(at) {
			values[position] = replication.Field{Text: format.AppendText(nil, stored[i], at), Form: replication.Given}
		}
	}
	return values
}
