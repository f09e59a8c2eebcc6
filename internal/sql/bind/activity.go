package bind

import (
	"github.com/troupe-db/troupe/internal/sql/activity"
)

// Backends returns the rows of pg_stat_activity, with what the user may not see left out.
func (env Env) Backends() []activity.Backend {
	if env.Activity == nil {
		return nil
	}
	backends := env.Activity.Backends()
	for i, b := range backends {
		if backends[i].Query = activity.Shown(b.Query); !env.actsFor(b.User) {
			backends[i] = activity.Backend{PID: b.PID, Database: b.Database, User: b.User, Application: b.Application, Query: "<insufficient privilege>"}
		}
	}
	return backends
}

// PreparedStatements returns the rows of pg_prepared_statements.
func (env Env) PreparedStatements() (rows []activity.Prepared) {
	if env.Activity == nil {
		return nil
	}
	for _, p := range env.Activity.Statements() {
		row := *p
		row.SQL = activity.WithoutPassword(row.SQL)
		rows = append(rows, row)
	}
	return rows
}

// Cursors returns the rows of pg_cursors.
func (env Env) Cursors() []activity.Cursor {
	if env.Activity == nil {
		return nil
	}
	cursors := env.Activity.Cursors()
	for i := range cursors {
		cursors[i].SQL = activity.WithoutPassword(cursors[i].SQL)
	}
	return cursors
}

// actsFor reports whether the user has the privileges of a role.
func (env Env) actsFor(role string) bool { return role == env.Settings.User() }
