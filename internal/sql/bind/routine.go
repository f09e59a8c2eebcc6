package bind

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/routine"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// The errors of CREATE and ALTER have no position, by which a client would print a line that may hold a password.

func (b *binder) bindCreateRoutineLoad(s *parse.CreateRoutineLoad) (*Define, error) {
	database, err := b.resolveDatabase(s.Name.Qualifiers())
	if err := cmp.Or(b.requireSuperuser("create a routine load"), err, checkNameLength(s.Name.Last(), parse.Pos(0))); err != nil {
		return nil, err
	}
	c, name := b.env.Catalog, s.Table
	if database.Name != b.env.Settings.Database() && len(name.Parts) < 3 {
		name.Parts = []string{database.Name, cmp.Or(strings.Join(name.Qualifiers(), ""), catalog.PublicSchema), name.Last()}
	}
	table, err := b.resolveTableFor(name, catalog.Insert)
	if err != nil {
		return nil, unplaced(err)
	}
	switch schema := c.SchemaByID(table.Schema); {
	case schema.Owner != 0:
		return nil, sqlerr.Unsupported("a routine load into a temporary table")
	case schema.Database != database.ID:
		return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "a routine load must be in the database of its table").
			WithHint("Call it %s.%s.", parse.QuoteName(c.DatabaseByID(schema.Database).Name), parse.QuoteName(s.Name.Last()))
	}
	job := catalog.Job{Name: s.Name.Last(), Comment: s.Comment, Table: table.ID, Created: b.env.StatementBegan}
	job.Properties = []catalog.Property{{Name: "timezone", Value: b.zoneName()}}
	for _, clause := range s.Clauses {
		job.Clauses = append(job.Clauses, catalog.Property{Name: clause.Name, Value: clause.Value})
	}
	define := &Define{Tag: "CREATE ROUTINE LOAD"}
	if job.JobOptions, err = b.jobOptions(&job, s.Properties, s.Source, define); err != nil {
		return nil, unplaced(err)
	}
	define.Edits = []catalog.Edit{catalog.CreateJob{Job: job}}
	return define, nil
}

// zoneName names the connection's zone so that Doris's reading of it is the same: there the sign of an offset is the opposite.
func (b *binder) zoneName() string {
	zone := b.env.Settings.Location()
	if settings.DorisZone(zone.String()) != zone.String() {
		return b.env.StatementBegan.In(zone).Format("-07:00")
	}
	return zone.String()
}

func (b *binder) bindAlterRoutineLoad(s *parse.AlterRoutineLoad) (*Define, error) {
	job, err := b.resolveJob(s.Name)
	if err := cmp.Or(b.requireSuperuser("alter a routine load"), err); err != nil {
		return nil, err
	}
	if job.State != catalog.JobPaused {
		return nil, sqlerr.New(sqlerr.ObjectNotInState, `routine load "%s" is not paused`, job.Name).
			WithHint("Run PAUSE ROUTINE LOAD FOR %s first.", parse.QuoteName(job.Name))
	}
	define := &Define{Tag: "ALTER ROUTINE LOAD"}
	options, err := b.jobOptions(job, s.Properties, s.Source, define)
	if err != nil {
		return nil, unplaced(err)
	}
	if routine.MovesDefault(job.JobOptions, options) {
		notice := sqlerr.Noticef(sqlerr.Success, "the default offset applies only to a topic that the routine load has not begun to read")
		notice.Detail = "To move within a topic, give kafka_partitions and kafka_offsets."
		define.Notices = append(define.Notices, notice)
	}
	define.Edits = []catalog.Edit{catalog.AlterJob{ID: job.ID, Generation: job.Generation, Options: options}}
	return define, nil
}

// jobOptions returns those that a statement leaves a job with, once a load by them has been bound.
func (b *binder) jobOptions(job *catalog.Job, properties, source []parse.Property, define *Define) (options catalog.JobOptions, _ error) {
	effective, repeated := define.effective(properties, routine.IsIdle)
	effectiveSource, err := define.effective(source, routine.IsIdleSetting)
	if err := cmp.Or(repeated, err); err != nil {
		return options, err
	}
	if options, err = routine.Alter(job.JobOptions, effective, effectiveSource, job.Generation+1); err != nil {
		return options, err
	}
	spec, err := routine.Read(options)
	if err != nil {
		return options, err
	}
	for _, name := range spec.Unused(options) {
		define.Notices = append(define.Notices, idleNotice(name))
	}
	spec.Load.Table = routine.TableOf(b.env.Catalog, job)
	_, err = Bind(&spec.Load, b.env, nil)
	return options, err
}

// effective leaves out the idle properties, and gives a notice of each.
func (d *Define) effective(written []parse.Property, isIdle func(name string) bool) (properties []catalog.Property, _ error) {
	seen := map[string]bool{}
	for _, p := range written {
		name := strings.ToLower(p.Name)
		switch {
		case seen[name]:
			return nil, repeatedProperty(name)
		case isIdle(name):
			d.Notices = append(d.Notices, idleNotice(name))
		default:
			properties = append(properties, catalog.Property{Name: name, Value: p.Value})
		}
		seen[name] = true
	}
	return properties, nil
}

func (b *binder) bindControlRoutineLoad(s *parse.ControlRoutineLoad) (*Define, error) {
	define := b.checkedByEdits(s.Verb + " ROUTINE LOAD")
	if s.Failure != nil {
		define.Edits = []catalog.Edit{*s.Failure}
		return define, b.requireSuperuser("fail a routine load")
	}
	change := catalog.SetJobState{State: catalog.JobRunning, At: b.env.StatementBegan}
	switch s.Verb {
	case "PAUSE":
		change.State, change.Reason = catalog.JobPaused, fmt.Sprintf("paused by %s", b.env.Settings.User())
	case "STOP":
		change.State, change.Reason = catalog.JobStopped, fmt.Sprintf("stopped by %s", b.env.Settings.User())
	}
	jobs, err := b.jobsNamed(s.Name, false)
	for _, job := range jobs {
		if change.ID = job.ID; job.State != change.State {
			define.Edits = append(define.Edits, change)
		} else if s.Name.Parts != nil {
			define.Notices = append(define.Notices, sqlerr.Noticef(sqlerr.Success, `routine load "%s" is %s already`, job.Name, strings.ToLower(string(job.State))))
		}
	}
	return define, err
}

// jobWarnings are for a change of the names or the places of a table's columns, by which its jobs fill them.
func (b *binder) jobWarnings(table catalog.ID) (warnings []sqlerr.Notice) {
	for _, job := range b.env.Catalog.Jobs() {
		if job.Table == table && !job.HasEnded() {
			warning := sqlerr.Noticef(sqlerr.Warning, `routine load "%s" does not follow this change of its table's columns`, job.Name)
			warning.Warning, warning.Detail = true, "It fills them by their new names and places, and leaves out a named field that matches none."
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func (b *binder) resolveJob(name parse.Name) (*catalog.Job, error) {
	jobs, err := b.jobsNamed(name, false)
	if err != nil {
		return nil, err
	}
	return jobs[0], nil
}

// jobsNamed returns the jobs that the role controls: at least one of a name or, if that has no Parts, any of the current database.
func (b *binder) jobsNamed(name parse.Name, endedToo bool) ([]*catalog.Job, error) {
	var qualifiers []string
	if name.Parts != nil {
		qualifiers = name.Qualifiers()
	}
	database, err := b.resolveDatabase(qualifiers)
	if err != nil {
		return nil, err
	}
	jobs := slices.DeleteFunc(b.env.Catalog.Jobs(), func(job *catalog.Job) bool {
		return job.Database != database.ID || job.HasEnded() && !endedToo || name.Parts != nil && job.Name != name.Last()
	})
	found := len(jobs)
	switch jobs = slices.DeleteFunc(jobs, func(job *catalog.Job) bool { return !b.env.Controls(job) }); {
	case name.Parts == nil || len(jobs) > 0:
		return jobs, nil
	case found > 0:
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "must be owner of routine load %s or of its table", name.Last())
	default:
		return nil, sqlerr.New(sqlerr.UndefinedObject, `routine load "%s" does not exist`, name)
	}
}

// Controls reports whether the current role may see, pause, resume and stop a job.
func (env Env) Controls(job *catalog.Job) bool {
	return env.stillHolds(func(c *catalog.Catalog) bool { return c.Controls(env.Settings.Role(), job) })
}
