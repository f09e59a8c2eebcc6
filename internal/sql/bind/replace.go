package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// setSwitches reads properties that are true or false into the variables of their names.
func (a *alteration) setSwitches(written []parse.Property, switches map[string]*bool) error {
	properties, notices, err := effectiveProperties(written, func(name string) bool { return switches[name] != nil })
	for _, p := range properties {
		on, invalid := p.Choice("true", "false")
		if *switches[p.Name] = on; invalid != nil {
			return invalid.At(p.Position())
		}
	}
	a.Notices = append(a.Notices, notices...)
	return err
}

func chosenIDs(table *catalog.Table, choice *parse.PartitionChoice) (ids []catalog.ID, _ error) {
	partitions, err := chosen(table, choice)
	for _, p := range partitions {
		ids = append(ids, p.ID)
	}
	return ids, err
}

func (a *alteration) replacePartitions(s *parse.ReplacePartition) (err error) {
	edit, renames := catalog.PromotePartitions{Table: a.table.ID, Strict: true, Disposal: a.disposal(s.Force)}, false
	if edit.Temporary, err = chosenIDs(a.table, s.New); err != nil {
		return err
	}
	if edit.Old, err = chosenIDs(a.table, s.Old); err != nil {
		return err
	}
	if err := a.setSwitches(s.Properties, map[string]*bool{"strict_range": &edit.Strict, "use_temp_partition_name": &renames}); err != nil {
		return err
	}
	edit.KeepsNames, a.Excludes = !renames, []*catalog.Table{a.stored}
	return a.edit(edit)
}

// replaceTable changes names, as RENAME does. So what refers to either table goes on referring to the same rows.
func (a *alteration) replaceTable(s *parse.ReplaceTable) (*Define, error) {
	old, swaps := a.table, true
	name := s.With
	if schema := a.env.Catalog.SchemaByID(old.Schema); len(name.Parts) == 1 && schema.Owner == 0 {
		name.Parts = []string{a.env.Catalog.DatabaseByID(schema.Database).Name, schema.Name, name.Last()}
	}
	next, err := a.resolveTable(name)
	if err == nil {
		err = a.setSwitches(s.Properties, map[string]*bool{"swap": &swaps})
	}
	switch {
	case err != nil:
		return nil, err
	case next == old || next.Schema != old.Schema:
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "a table can be replaced only with another of the same schema").At(name.Position())
	case swaps && s.Force:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `FORCE needs "swap" = "false", since a swap drops nothing`).At(s.Position())
	case swaps:
		a.Edits = []catalog.Edit{catalog.SwapNames{A: old.ID, B: next.ID}}
		if a.env.Catalog.IsReferredTo(old.ID) {
			a.Notices = append(a.Notices, sqlerr.Noticef(sqlerr.Success, "the views, jobs and grants of %q stay with its rows, which are now those of %q", old.Name, next.Name))
		}
	default:
		drop := catalog.DropRelations{Kind: catalog.TableKind, Paths: []catalog.Path{{Parent: old.Schema, Name: old.Name}}, Disposal: a.disposal(s.Force)}
		a.Edits = []catalog.Edit{drop, catalog.Rename{ID: next.ID, Name: old.Name}}
	}
	a.Excludes = slices.SortedFunc(slices.Values([]*catalog.Table{old, next}), func(a, b *catalog.Table) int { return cmp.Compare(a.ID, b.ID) })
	return &a.Define, nil
}
