package catalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// A mirror has its source's rows under its source's names, so edits refuse here what would change either.
// Writes are refused as they are bound, and by Tightened if they were bound before the table became a mirror.

// Mirroring makes an edit for a subscription, whose own tables then refuse nothing.
type Mirroring struct {
	Subscription ID
	Edit         Edit
}

func (edit Mirroring) apply(e *editor) error {
	outer := e.mirroring
	e.mirroring = edit.Subscription
	err := edit.Edit.apply(e)
	e.mirroring = outer
	return err
}

const (
	// SourceHint is for a refused change of a mirror's rows.
	SourceHint = "Change the rows at the source, or DROP SUBSCRIPTION to make this an ordinary table."
	shapeHint  = "A mirror keeps the names, the key and the values that its source has. DROP SUBSCRIPTION makes it an ordinary table."
)

// RefuseMirror fails an action on a table if that is a mirror of any subscription but the one that acts, which may be 0.
func (c *Catalog) RefuseMirror(table, acting ID, action, hint string) error {
	if s, _ := c.MirrorOf(table); s != nil && s.ID != acting {
		return s.refusal(c.tables[table].Name, action).WithHint("%s", hint)
	}
	return nil
}

func (s *Subscription) refusal(table, action string) *sqlerr.Error {
	return sqlerr.New(sqlerr.ObjectNotInState, `cannot %s table "%s", which is a mirror of subscription "%s"`, action, table, s.Name)
}

// keepMirroredRows is for an edit that takes rows from a table, or brings it some.
func (e *editor) keepMirroredRows(table ID, action string) error {
	return e.Catalog.RefuseMirror(table, e.mirroring, action, SourceHint)
}

// keepMirroredShape sees that a table's next definition can still follow its source.
func (e *editor) keepMirroredShape(was, now *Table) error {
	s, m := e.Catalog.MirrorOf(was.ID)
	if s == nil || s.ID == e.mirroring {
		return nil
	}
	var action string
	switch {
	case now.Name != was.Name:
		action = "rename"
	case now.Schema != was.Schema:
		action = "move"
	case !sameKey(was, now):
		action = "change the key of"
	case now.Rotation.drops():
		action = "rotate partitions out of"
	case len(now.Temporary) > 0:
		action = "add a temporary partition to"
	default:
		return s.keepColumns(m, was, now)
	}
	return s.refusal(was.Name, action).WithHint(shapeHint)
}

// sameKey reports whether two versions of a table would keep the same rows. A Duplicate table's key only sorts them.
func sameKey(a, b *Table) bool {
	sameColumn := func(i, j int) bool { return a.Columns[i].ID == b.Columns[j].ID }
	return a.Model == b.Model && (a.Model == Duplicate || slices.EqualFunc(a.Key, b.Key, sameColumn))
}

func (r *Rotation) drops() bool {
	if r == nil {
		return false
	}
	rule := r.Rule()
	return rule.Count > 0 || rule.Enabled && rule.Start != KeepsAll
}

func (s *Subscription) keepColumns(m *Mirror, was, now *Table) error {
	next := make(map[ColumnID]*Column, len(now.Columns))
	for i := range now.Columns {
		next[now.Columns[i].ID] = &now.Columns[i]
	}
	for _, old := range was.Visible() {
		column := next[old.ID]
		if column != nil && column.Name == old.Name && column.Type == old.Type {
			continue
		}
		switch source := m.Source.Column(old.Name); {
		case source == nil:
		case column == nil:
			return s.refusal(was.Name, `drop column "`+old.Name+`" of`).WithHint("Drop it at the source, or leave it out of the publication's column list.")
		case column.Name != old.Name:
			return s.refusal(was.Name, `rename column "`+old.Name+`" of`).WithHint("Rename it at the source, or give it another name in a view.")
		case !source.FitsIn(column.Type):
			return s.refusal(was.Name, `change the type of column "`+old.Name+`" of`).
				WithDetail("Type %s does not hold every value of the source's %s as it is.", column.Type, source.Type).WithHint("Type text does.")
		}
	}
	return nil
}

// keepMirroredValues refuses a USING for a column that the source fills.
func (e *editor) keepMirroredValues(table *Table, column *Column) error {
	if _, m := e.Catalog.MirrorOf(table.ID); m == nil || m.Source.Column(column.Name) == nil {
		return nil
	}
	return e.Catalog.RefuseMirror(table.ID, e.mirroring, `compute column "`+column.Name+`" of`, "The source's later rows would not be converted. Compute it in a view.")
}

func (e *editor) keepMirroredSchema(schema ID) error {
	for _, table := range e.Catalog.Tables(schema) {
		if err := e.Catalog.RefuseMirror(table.ID, e.mirroring, "rename the schema of", shapeHint); err != nil {
			return err
		}
	}
	return nil
}

// releaseDropped takes the tables that have just left the catalog from their subscriptions.
func (e *editor) releaseDropped() error {
	for _, s := range e.Catalog.Subscriptions() {
		edit := s.Altered()
		for _, m := range s.Mirrors {
			if e.Catalog.tables[m.Table] != nil {
				continue
			} else if s.Runs() && s.ID != e.mirroring {
				return s.refusal(m.Source.Name, "drop").WithHint("Run ALTER SUBSCRIPTION ... DISABLE, or DROP SUBSCRIPTION, first.")
			}
			if edit.Release = append(edit.Release, m.Table); s.Pause != nil && s.Pause.Table == m.Table {
				edit.Pause = &Pause{Reason: s.Pause.Reason, At: s.Pause.At}
			}
			e.warn(sqlerr.Success, `subscription "%s" no longer mirrors table "%s"`, s.Name, &m.Source)
		}
		if edit.Release == nil {
			continue
		}
		if err := edit.apply(e); err != nil {
			return err
		}
	}
	return nil
}

// checkAdoptable refuses a table whose rows something else would go on changing.
func (c *Catalog) checkAdoptable(table *Table) error {
	refusal := sqlerr.New(sqlerr.ObjectNotInState, `table "%s" cannot become a mirror`, table.Name)
	jobs := matching(c.jobs, func(j *Job) bool { return j.Table == table.ID && !j.HasEnded() })
	switch {
	case table.View != nil:
		return refusal.WithDetail("It is a materialized view.").WithHint("Drop it, or rename it.")
	case table.Rotation.drops():
		return refusal.WithDetail("It drops its old partitions, whose rows the source may still have.").
			WithHint("Turn off its dynamic partitions or its retention count.")
	case len(table.Temporary) > 0:
		return refusal.WithDetail("It has temporary partitions.").WithHint("Drop them, or put them in place, first.")
	case len(jobs) > 0:
		return refusal.WithDetail(`Routine load "%s" writes to it.`, jobs[0].Name).WithHint("Run STOP ROUTINE LOAD first.")
	}
	return nil
}

func (c *Catalog) checkUnsubscribed(database *Database) error {
	held := matching(c.subscriptions, func(s *Subscription) bool { return s.Database == database.ID })
	if len(held) == 0 {
		return nil
	}
	return sqlerr.New(sqlerr.ObjectInUse, `database "%s" is being used by subscription "%s"`, database.Name, held[0].Name).
		WithHint("Run DROP SUBSCRIPTION in it first, which also drops the slot at the source.")
}

// checkOwnsNoSubscription is for a role that is to be a superuser no more. Its subscriber could not even pause.
func (c *Catalog) checkOwnsNoSubscription(role *Role) error {
	owned := matching(c.subscriptions, func(s *Subscription) bool { return s.Owner == role.ID })
	if len(owned) == 0 {
		return nil
	}
	return sqlerr.New(sqlerr.DependentObjectsExist, `role "%s" must stay a superuser, since it owns subscription "%s"`, role.Name, owned[0].Name).
		WithHint(`First give that to another superuser, by REASSIGN OWNED in database "%s".`, c.databases[owned[0].Database].Name)
}

// reassignSubscriptions begins a generation of each, since its subscriber acts as its owner.
func (e *editor) reassignSubscriptions(database ID, owners []ID, heir *Role) error {
	c := e.Catalog
	for _, old := range matching(c.subscriptions, func(s *Subscription) bool { return s.Database == database && slices.Contains(owners, s.Owner) }) {
		if !heir.Superuser {
			return denied(`change owner of subscription "` + old.Name + `"`).WithHint("The owner of a subscription must be a superuser.")
		} else if err := c.RequireBecoming(e.actor, heir); err != nil {
			return err
		}
		s := *old
		s.Owner, s.Generation = heir.ID, s.Generation+1
		e.putSubscription(&s)
	}
	return nil
}
