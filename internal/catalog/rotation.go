package catalog

import (
	"fmt"
	"slices"
	"time"
)

// Rotation makes and drops a table's partitions as time passes: Doris's dynamic partitions, and its retention count.
// It never changes in place.
type Rotation struct {
	// Properties are as they were written, and say the Rule.
	Properties []Property
	// Zone is the one in which units begin, by a name that zone.Named knows.
	Zone string
	// Set is when the properties last changed, and Turned when the rule last did anything.
	Set, Turned time.Time
	// CreateFailure and DropFailure say what the last turn had to leave undone.
	CreateFailure, DropFailure string `json:",omitzero"`
}

// Rule reads the properties, which were checked when they were set.
func (r *Rotation) Rule() Rule {
	rule, _ := readRule(r.Properties)
	return rule
}

// SetRotation merges properties with those that a table has at commit, and adds the partitions that are then due.
type SetRotation struct {
	Table ID
	Set   []Property
	// Zone counts if the table has none yet, or Set has ZoneProperty.
	Zone string
	Now  time.Time
}

func (edit SetRotation) apply(e *editor) error {
	return e.alterTable(edit.Table, func(table *Table) error {
		added, err := edit.Prepare(table)
		if err != nil || added == nil {
			return err
		}
		return e.addPartitions(table, added)
	})
}

// Prepare sets the rotation of a table that is in no catalog, and returns the partitions to add.
func (edit SetRotation) Prepare(table *Table) (added []Partition, _ error) {
	r := &Rotation{Zone: edit.Zone, Set: edit.Now.UTC(), Turned: edit.Now.UTC()}
	if old := table.Rotation; old != nil {
		if r.Properties = slices.Clone(old.Properties); Lookup(edit.Set, ZoneProperty) == "" {
			r.Zone = old.Zone
		}
	}
	for _, p := range edit.Set {
		if at := slices.IndexFunc(r.Properties, func(old Property) bool { return old.Name == p.Name }); at >= 0 {
			r.Properties[at] = p
		} else {
			r.Properties = append(r.Properties, p)
		}
	}
	rule, err := readRule(r.Properties)
	if err == nil {
		err = rule.check(table)
	}
	if err != nil {
		return nil, err
	}
	if table.Rotation = r; !rule.Enabled && rule.Unit == "" && rule.Count < 0 {
		table.Rotation = nil
		return nil, nil
	}
	added, failure := table.scheduleAt(edit.Now).due()
	r.CreateFailure = textOf(failure)
	return added, nil
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// Rotate brings a table's partitions up to a moment. Dropped ones go to the recycle bin. Made again, it changes nothing.
type Rotate struct {
	Table ID
	Now   time.Time
	// Precommitted are tablets that loads are waiting to be published to. Their partitions stay for now.
	Precommitted []TabletID
	// Ended are makers of partitions that have ended. That of any other stays: its load would fail, and on each retry make it again.
	Ended map[uint64]bool
}

// Expired returns the partitions that the table's Rotation no longer keeps at a moment.
func (t *Table) Expired(now time.Time) []Partition { return t.scheduleAt(now).expired() }

// turn is what a Rotate does.
type turn struct {
	added                      []Partition
	dropped                    []ID
	createFailure, dropFailure string
}

func (edit Rotate) turnOf(t *Table) (next turn) {
	s := t.scheduleAt(edit.Now)
	added, failure := s.due()
	if added != nil {
		if _, err := t.Arranged(t.Partitions, added); err != nil {
			added, failure = nil, err
		}
	}
	next.added, next.createFailure = added, textOf(failure)
	for _, p := range s.expired() {
		switch {
		case t.Building() != nil:
			next.dropFailure = "partitions stay while an index of the table is being built"
		case slices.ContainsFunc(edit.Precommitted, p.Holds):
			next.dropFailure = fmt.Sprintf("partition %q has a precommitted load", p.Name)
		case p.Maker != 0 && !edit.Ended[p.Maker]:
			next.dropFailure = fmt.Sprintf("partition %q is being loaded", p.Name)
		default:
			next.dropped = append(next.dropped, p.ID)
		}
	}
	return next
}

func (next *turn) changes(r *Rotation) bool {
	return next.added != nil || next.dropped != nil || next.createFailure != r.CreateFailure || next.dropFailure != r.DropFailure
}

// Changes reports whether the edit has anything to do to a table that has a Rotation.
func (edit Rotate) Changes(t *Table) bool {
	next := edit.turnOf(t)
	return next.changes(t.Rotation)
}

func (edit Rotate) apply(e *editor) error {
	was := e.Catalog.tables[edit.Table]
	if was == nil || was.Rotation == nil || edit.Now.Before(was.Rotation.Set) {
		return nil
	}
	next := edit.turnOf(was)
	if !next.changes(was.Rotation) {
		return nil
	}
	return e.alterTable(edit.Table, func(table *Table) error {
		r := new(*was.Rotation)
		table.Rotation, r.Turned, r.CreateFailure, r.DropFailure = r, edit.Now.UTC(), next.createFailure, next.dropFailure
		taken, err := table.takePartitions(next.dropped)
		if err != nil {
			return err
		}
		e.discardPartitions(was, taken, Disposal{At: edit.Now.UnixMicro()})
		return e.addPartitions(table, next.added)
	})
}
