package bind

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Backends returns the rows of pg_stat_activity, with what the user may not see left out.
func (env Env) Backends() []activity.Backend {
	if env.Activity == nil {
		return nil
	}
	backends := env.Activity.Backends()
	for i, b := range backends {
		if backends[i].Query = activity.Shown(b.Query); !env.actsFor(b.Role) {
			backends[i] = activity.Backend{PID: b.PID, Database: b.Database, User: b.User, Role: b.Role, Application: b.Application, Query: "<insufficient privilege>"}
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

var errNoConnection = sqlerr.Unsupported("a function of the connection, outside of one,")

func (s *session) Configures(now bool) bool {
	if now {
		s.configures.Store(true)
	}
	return s.configures.Load()
}

func (s *session) Configure(name string, value *string, local bool) (string, error) {
	if s.env.Activity == nil {
		return "", errNoConnection
	} else if s.env.Settings.Subscription() != 0 {
		return "", sqlerr.New(sqlerr.InsufficientPrivilege, "a mirrored table's expression may not change the settings of its subscription")
	}
	return s.env.Activity.Changes().Configure(s.env.Catalog, s.env.Settings, name, value, local)
}

func (s *session) PID() (int32, error) {
	if s.env.Activity == nil {
		return 0, errNoConnection
	}
	return s.env.Activity.PID(), nil
}

func (s *session) Signal(pid int32, terminate bool) (bool, error) {
	own := s.env.Activity
	if own == nil {
		return false, errNoConnection
	}
	backends := own.Backends()
	i := slices.IndexFunc(backends, func(b activity.Backend) bool { return b.PID == pid })
	if i < 0 {
		own.Warn(fmt.Sprintf("PID %d is not a PostgreSQL backend process", pid))
		return false, nil
	}
	signal, action := own.Cancel, "cancel query"
	if terminate {
		signal, action = own.Terminate, "terminate process"
	}
	if role := backends[i].Role; !s.env.actsFor(role) || s.env.Catalog.IsSuperuser(role) && !s.env.IsSuperuser() {
		return false, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to %s", action).
			WithDetail("That takes the privileges of the connection's user, and a superuser if that is one.")
	}
	signal(pid)
	return true, nil
}
