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

// displace returns the ids of some partitions, whose writers the statement waits for. They must be from before it, as for committedPartition.
func (a *alteration) displace(choice *parse.PartitionChoice) (ids []catalog.ID, _ error) {
	partitions, err := chosen(a.table, choice)
	for _, p := range partitions {
		if ids = append(ids, p.ID); !a.stored.Holds(p.FirstTablet) {
			return nil, sqlerr.Unsupported("changing a partition in the statement that adds it").At(choice.Position())
		}
	}
	a.Empties = append(a.Empties, partitions...)
	return ids, err
}

// addTemporary settles where a range starts, as addPartition does.
func (a *alteration) addTemporary(edit catalog.AddPartitions) error {
	was := a.table
	if err := a.edit(catalog.AddTemporaryPartitions(edit)); err != nil {
		return err
	}
	if p := &edit.Partitions[0]; len(a.table.Temporary) > len(was.Temporary) {
		p.Low = a.table.Only(a.table.Temporary).PartitionNamed(p.Name).Low
	}
	return nil
}

func (a *alteration) dropTemporary(s *parse.DropPartition) error {
	ids, err := a.displace(&parse.PartitionChoice{Pos: s.Pos, Temporary: true, Names: []parse.Ident{s.Name}})
	if s.IfExists && sqlerr.Is(err, sqlerr.UndefinedObject) {
		a.Notices = append(a.Notices, sqlerr.Noticef(sqlerr.Success, "%s, skipping", err))
		return nil
	} else if err != nil {
		return err
	}
	return a.edit(catalog.DropTemporaryPartitions{Table: a.table.ID, Partitions: ids})
}

func (a *alteration) replacePartitions(s *parse.ReplacePartition) (err error) {
	if err := a.enterGate(s); err != nil {
		return err
	}
	edit, renames := catalog.PromotePartitions{Table: a.table.ID, Strict: true, Disposal: a.disposal(s.Force)}, false
	if edit.Old, err = a.displace(s.Old); err != nil {
		return err
	}
	if edit.Temporary, err = a.displace(s.New); err != nil {
		return err
	}
	if err := a.setSwitches(s.Properties, map[string]*bool{"strict_range": &edit.Strict, "use_temp_partition_name": &renames}); err != nil {
		return err
	}
	edit.KeepsNames = !renames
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
		// A disabled subscription lets its table be dropped, but whoever replaces one expects it to go on with the other.
		err = cmp.Or(a.refuseMirror(old, "replace", catalog.SourceHint), a.setSwitches(s.Properties, map[string]*bool{"swap": &swaps}))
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
