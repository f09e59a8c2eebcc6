package catalog

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// maxTemporary keeps a search through all of them short.
const maxTemporary = 1000

// TemporaryOf is PartitionOf for temporary partitions.
func (t *Table) TemporaryOf(tablet TabletID) *Partition {
	for i := range t.Temporary {
		if t.Temporary[i].Holds(tablet) {
			return &t.Temporary[i]
		}
	}
	return nil
}

// NoTemporaryNamed is NoPartitionNamed for temporary partitions.
func (t *Table) NoTemporaryNamed(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, "temporary partition %q of relation %q does not exist", name, t.Name)
}

// hasPartition reports whether a name is taken, which temporary partitions share with the others.
func (t *Table) hasPartition(name string) bool {
	return t.PartitionNamed(name) != nil || slices.ContainsFunc(t.Temporary, func(p Partition) bool { return strings.EqualFold(p.Name, name) })
}

// takeTemporary is takePartitions for temporary ones.
func (t *Table) takeTemporary(ids []ID) ([]Partition, error) {
	aside := &Table{Name: t.Name, Partitions: slices.Clone(t.Temporary)}
	taken, err := aside.takePartitions(ids)
	t.Temporary = append([]Partition(nil), aside.Partitions...)
	return taken, err
}

// AddTemporaryPartitions is AddPartitions for temporary ones. They may overlap the others, but not each other.
type AddTemporaryPartitions AddPartitions

func (edit AddTemporaryPartitions) apply(e *editor) error {
	return e.alterPartitions(edit.Table, func(table, was *Table) error {
		if err := was.BeingBuilt(); err != nil {
			return err
		}
		added, err := e.untaken(was, edit.Partitions, edit.IfNotExists)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(added, func(p Partition) bool { return p.IsDefault() }) {
			// It could take rows that belong elsewhere by the time that it is put in place.
			return sqlerr.Unsupported("a temporary default partition").WithHint("Use INSERT OVERWRITE.")
		}
		if len(was.Temporary)+len(added) > maxTemporary {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a table can have at most %d temporary partitions", maxTemporary)
		}
		aside := was.Only(was.Temporary)
		err = e.addPartitions(aside, added)
		table.Temporary = aside.Partitions
		return err
	})
}

// DropTemporaryPartitions frees them at once.
type DropTemporaryPartitions struct {
	Table      ID
	Partitions []ID
}

func (edit DropTemporaryPartitions) apply(e *editor) error {
	return e.alterPartitions(edit.Table, func(table, was *Table) error {
		taken, err := table.takeTemporary(edit.Partitions)
		e.discardPartitions(was, taken, Disposal{Force: true})
		return err
	})
}

// PromotePartitions puts temporary partitions in place of others.
type PromotePartitions struct {
	Table          ID
	Old, Temporary []ID
	// Strict asks that both sides hold the same keys.
	Strict bool
	// KeepsNames gives each of Temporary the name of the one at its position in Old, if they are as many.
	KeepsNames bool
	Disposal   Disposal
}

func (edit PromotePartitions) apply(e *editor) error {
	var promoted []Partition
	err := e.alterPartitions(edit.Table, func(table, was *Table) (err error) {
		var old []Partition
		for _, id := range edit.Old {
			p := was.PartitionByID(id)
			if p == nil {
				return was.partitionGone()
			}
			old = append(old, *p)
		}
		if promoted, err = table.takeTemporary(edit.Temporary); err != nil {
			return err
		}
		for i := 0; edit.KeepsNames && len(old) == len(promoted) && i < len(old); i++ {
			promoted[i].Name = old[slices.Index(edit.Temporary, promoted[i].ID)].Name
		}
		if replaced, replacing := was.extent(old), was.extent(promoted); edit.Strict && replaced != replacing {
			return sqlerr.New(sqlerr.InvalidObjectDefinition, "the temporary partitions do not hold the same values as those that they replace").
				WithDetail("They hold %.500s, in place of %.500s.", replacing, replaced).WithHint(`Set "strict_range" = "false" to allow that.`)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return ReplacePartitions{Table: edit.Table, Old: edit.Old, New: promoted, Disposal: edit.Disposal}.apply(e)
}

// extent describes the keys of some partitions, in the same words however those divide them.
func (t *Table) extent(partitions []Partition) string {
	var joined []Partition
	var listed Partition
	for _, p := range t.Only(partitions).Partitions {
		if last := len(joined) - 1; p.Values != nil {
			listed.Values = append(listed.Values, p.Values...)
		} else if last >= 0 && slices.Equal(joined[last].High, p.Low) {
			joined[last].High = p.High
		} else {
			joined = append(joined, p)
		}
	}
	if slices.SortFunc(listed.Values, PartitionKey.Compare); listed.Values != nil {
		joined = append(joined, listed)
	}
	parts := make([]string, len(joined))
	for i := range joined {
		if parts[i] = t.ValuesSQL(&joined[i]); parts[i] == "" {
			parts[i] = "the default"
		}
	}
	return strings.Join(parts, " and ")
}

// checkTemporary refuses a change that was worked out from a table's rows, as those leave out its temporary partitions.
func checkTemporary(was, now *Table) error {
	if was == nil || len(was.Temporary) == 0 || len(now.Temporary) == 0 {
		return nil
	}
	isValidated := slices.ContainsFunc(now.Checks, func(check Check) bool {
		at := was.CheckNamed(check.Name)
		return at >= 0 && was.Checks[at].NotValid && !check.NotValid
	})
	if !isValidated && was.Tightened == now.Tightened && was.Model == now.Model && was.LastPlane == now.LastPlane {
		return nil
	}
	return sqlerr.New(sqlerr.ObjectInUse, "cannot add a constraint or a rollup to %q, or rewrite it, while it has temporary partitions", now.Name).
		WithHint("Drop them, or put them in place, first.")
}
