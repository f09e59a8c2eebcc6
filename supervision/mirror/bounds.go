package mirror

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
)

// A row here does not know its partition. Bounds tell it, and so spare a table a new copy each time that its oldest partition goes.

// conditionOf returns what only a partition's rows meet here, or "" if that cannot be said.
func conditionOf(part *catalog.SourcePart, t *catalog.SourceTable, here *catalog.Table) string {
	b := part.Bounds
	if b == nil || t.Column(b.Column) == nil || !catalog.Widens(t.Column(b.Column).Type, columnOf(here, b.Column).Type) {
		return ""
	}
	name := parse.QuoteName(b.Column)
	if b.In != nil {
		values := make([]string, len(b.In))
		for i, value := range b.In {
			values[i] = parse.QuoteString(value)
		}
		return name + " IN (" + strings.Join(values, ", ") + ")"
	}
	condition := name + " IS NOT NULL"
	if b.From != "" {
		condition += " AND " + name + " >= " + parse.QuoteString(b.From)
	}
	if b.To != "" {
		condition += " AND " + name + " < " + parse.QuoteString(b.To)
	}
	return condition
}

// isAllBounded is false of a table with a default partition, which takes the keys of one that has gone.
func isAllBounded(t *catalog.SourceTable) bool {
	return !slices.ContainsFunc(t.Parts, func(part catalog.SourcePart) bool { return part.Bounds == nil })
}

// deleteParts deletes the rows of some of a table's partitions.
func (w *writer) deleteParts(t *table, parts []catalog.SourcePart) error {
	if len(parts) == 0 {
		return nil
	}
	if err := w.settle(t); err != nil {
		return err
	}
	if err := w.local.begin(); err != nil {
		return err
	}
	c, err := w.local.Catalog()
	for i := 0; i < len(parts) && err == nil; i++ {
		condition := conditionOf(&parts[i], &t.Source, c.TableByID(t.Table))
		if condition == "" {
			return t.blame(outdated(`its partition "` + parts[i].Name + `" was emptied`))
		}
		err = w.local.runSQL("DELETE FROM " + w.local.spell(&t.Source) + " WHERE " + condition)
	}
	return t.blame(err)
}
