package catalog

import (
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Materialized makes a table an asynchronous view, whose rows only a refresh writes. It never changes in place.
type Materialized struct {
	// Definition has no id, name or columns: Table.Definition adds the table's.
	Definition View
	// Unit, unless empty, is that of PARTITION BY (date_trunc(c, unit)).
	Unit   string `json:",omitzero"`
	Policy RefreshPolicy
	// Paused keeps the Policy from starting refreshes.
	Paused bool `json:",omitzero"`
	// GraceSeconds is how old its rows may be, and still answer queries on tables that have changed.
	GraceSeconds int64 `json:",omitzero"`
	Built        Built
}

// RefreshTrigger is what starts a refresh, besides the statement.
type RefreshTrigger string

const (
	OnManual   RefreshTrigger = "MANUAL"
	OnCommit   RefreshTrigger = "COMMIT"
	OnSchedule RefreshTrigger = "SCHEDULE"
)

// RefreshPolicy is when and how a view is refreshed.
type RefreshPolicy struct {
	// Complete redoes every partition, changed or not.
	Complete bool `json:",omitzero"`
	Trigger  RefreshTrigger
	// A schedule has a refresh at Starts, and after every so many of Unit from then on.
	Every  int64     `json:",omitzero"`
	Unit   string    `json:",omitzero"`
	Starts time.Time `json:",omitzero"`
}

// ScheduleUnits has the length of each Unit.
var ScheduleUnits = map[string]time.Duration{
	"SECOND": time.Second, "MINUTE": time.Minute, "HOUR": time.Hour, "DAY": 24 * time.Hour, "WEEK": 7 * 24 * time.Hour,
}

// NextRefresh returns the first time of the schedule after the last refresh.
func (m *Materialized) NextRefresh() time.Time {
	starts, last := m.Policy.Starts, m.Built.At
	if last.Before(starts) {
		return starts
	}
	// In seconds, as a Duration holds only three centuries.
	period := m.Policy.Every * int64(ScheduleUnits[m.Policy.Unit]/time.Second)
	passed := time.Unix(last.Unix(), int64(last.Nanosecond()-starts.Nanosecond())).Unix() - starts.Unix()
	return time.Unix(starts.Unix()+(passed/period+1)*period, int64(starts.Nanosecond())).UTC()
}

// Basis is what some rows were computed from: the snapshot at Commit, in which their Origin had a Digest. The zero Basis is of no rows.
type Basis struct{ Commit, Digest uint64 }

// Built is what the last refresh left.
type Built struct {
	// Serial counts the refreshes, the last of which began At and redid so many partitions.
	Serial uint64    `json:",omitzero"`
	At     time.Time `json:",omitzero"`
	Redone int       `json:",omitzero"`
	// Populated is unset after WITH NO DATA. After BUILD DEFERRED it is set, with Deferred, and the view reads as empty.
	Populated, Deferred bool `json:",omitzero"`
	// Unsteady says that the query reads more than tables, such as the clock, so that its rows are never known to be fresh.
	Unsteady bool `json:",omitzero"`
	// Whole is zero unless all rows have one basis. They are at least as new as Since.
	Whole Basis     `json:",omitzero"`
	Since time.Time `json:",omitzero"`
	// Texts is that of the Origin. Rows from before it changed are another query's, and so answer none however young they are.
	Texts uint64 `json:",omitzero"`
	// Partitions has, by name, the basis of each that can be redone by itself.
	Partitions map[string]Basis `json:",omitzero"`
}

// Definition returns the query of an asynchronous view, as a view of its own id, name and columns.
func (t *Table) Definition() *View {
	view := t.View.Definition
	view.ID, view.Schema, view.Name, view.Columns = t.ID, t.Schema, t.Name, t.Visible()
	return &view
}

// queries returns the plain views, and then the definitions of the asynchronous ones.
func (c *Catalog) queries() []*View {
	all := matching(c.views, func(*View) bool { return true })
	for _, table := range matching(c.tables, func(t *Table) bool { return t.View != nil }) {
		all = append(all, table.Definition())
	}
	return all
}

// QueryOf returns that of a plain or an asynchronous view, or nil.
func (c *Catalog) QueryOf(id ID) *View {
	if table := c.tables[id]; table != nil && table.View != nil {
		return table.Definition()
	}
	return c.views[id]
}

func (e *editor) alterMaterialized(id ID, change func(*Table) error) error {
	return e.alterTable(id, func(table *Table) error {
		table.View = new(*table.View)
		return change(table)
	})
}

// RecordRefresh commits with a view's new rows. It fails if another refresh has come between, whose rows may be newer.
type RecordRefresh struct {
	View  ID
	Built Built
	// Proven are the unique indexes that the rows were tested against.
	Proven []ID
}

func (edit RecordRefresh) apply(e *editor) error {
	return e.alterMaterialized(edit.View, func(table *Table) error {
		if table.View.Built.Serial+1 != edit.Built.Serial {
			return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access: materialized view %q was refreshed by another transaction", table.Name)
		}
		if slices.ContainsFunc(table.Indexes, func(index Index) bool { return index.Unique && !slices.Contains(edit.Proven, index.ID) }) {
			return table.alteredMeanwhile()
		}
		table.View.Built = edit.Built
		return nil
	})
}

// AlterMaterialized sets those of a view's fields that are not nil.
type AlterMaterialized struct {
	View     ID
	Complete *bool
	// Timing's own Complete is not taken.
	Timing       *RefreshPolicy
	Paused       *bool
	GraceSeconds *int64
}

func (edit AlterMaterialized) apply(e *editor) error {
	return e.alterMaterialized(edit.View, func(table *Table) error {
		edit.ApplyTo(table.View)
		return nil
	})
}

// ApplyTo is for a view that no one else sees yet.
func (edit AlterMaterialized) ApplyTo(view *Materialized) {
	complete := view.Policy.Complete
	setIfGiven(&complete, edit.Complete)
	setIfGiven(&view.Policy, edit.Timing)
	view.Policy.Complete = complete
	setIfGiven(&view.Paused, edit.Paused)
	setIfGiven(&view.GraceSeconds, edit.GraceSeconds)
}

func setIfGiven[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}
