package bind

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/pgcatalog"
	"github.com/troupe-db/troupe/internal/types"
)

// session answers the functions that ask about the connection.
type session struct {
	env Env
	// configures is set once a call of set_config has been bound.
	configures atomic.Bool
	unsteady   bool
	openReader sync.Once
	opened     *pgcatalog.Reader
}

func (env Env) builder() expr.Builder {
	s := &session{env: env}
	return expr.Builder{Clock: types.Clock{Zone: env.Settings.Location(), Now: env.Now, Names: s}, StatementBegan: env.StatementBegan, Session: s, Unsteady: &s.unsteady, TypeNamed: typeNamed}
}

func (s *session) Database() string { return s.env.Settings.Database() }

func (s *session) Schemas() (existing []string) {
	database := s.env.Catalog.Database(s.Database())
	for _, name := range s.env.Settings.SearchPath() {
		if pgcatalog.SchemaNamed(name) != 0 || database != nil && s.env.mayUse(s.env.Catalog.Schema(database.ID, name)) {
			existing = append(existing, name)
		}
	}
	return existing
}

func (s *session) Setting(name string) (string, error) {
	current := s.env.Settings
	if s.env.Activity != nil {
		current = s.env.Activity.Changes().Current(current)
	}
	setting, err := current.Show(name)
	return setting.Value, err
}

func (s *session) Now() time.Time { return s.env.Host.Now() }

func (s *session) Sleep(d time.Duration) { s.env.Host.Sleep(d) }

func (s *session) Random() uint64 { return s.env.Host.Random() }
