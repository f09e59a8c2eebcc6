// Package settings holds the variables of one connection, which clients give
// at startup, change with SET and read with SHOW.
package settings

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// maxValueBytes is all that a startup packet holds. libpq drops a connection that reports a value three times as long.
const maxValueBytes = 10000

// Setting is a variable with a value.
type Setting struct{ Name, Value string }

// Settings is a connection's user, database and variables. It never changes: SET yields a new one.
type Settings struct {
	user, database string
	// firstDatabase is the one that was connected to.
	firstDatabase string
	identity      identity
	subscription  catalog.ID
	// values has an entry for each of variables. initial holds them as they stood after startup, for RESET.
	values, initial []string
	// lasting is set inside a transaction. It is what a commit leaves.
	lasting *Settings

	searchPath, skippedFiles           []string
	location                           *time.Location
	partialUpdate, showHidden          bool
	optimizes, prunes, rewritesToViews bool
	usesIndexes, looksUp               bool
	statementTimeout                   time.Duration
	lockTimeout, maxStaleness          time.Duration
	tempFileBytes                      int64
	slowAfter                          time.Duration

	customs, initialCustoms                     customs
	timeouts                                    Timeouts
	hidesNotices, hidesWarnings, restrictsViews bool
}

// Defaults are a server's own, which replace the variables' initial values.
type Defaults []Setting

// New is that of a server with no Defaults.
func New(roles *catalog.Catalog, user, database string, startup []Setting) (*Settings, error) {
	return Defaults(nil).New(roles, user, database, startup)
}

// New applies the parameters of a startup message, `options` among them, over the user's settings and the defaults.
func (d Defaults) New(roles *catalog.Catalog, user, database string, startup []Setting) (*Settings, error) {
	s := &Settings{user: user, database: database, firstDatabase: database, optimizes: true, prunes: true, rewritesToViews: true, usesIndexes: true, looksUp: true, tempFileBytes: defaultTempFileBytes, values: make([]string, len(variables))}
	for i, v := range variables {
		s.values[i] = v.initial
	}
	s.location, s.slowAfter = time.UTC, -1
	if err := s.logIn(roles, user); err != nil {
		return nil, err
	}
	defer func() { s.identity.roles = nil }()

	given, err := expandStartup(startup)
	if err != nil {
		return nil, err
	}
	for _, setting := range d {
		if err := s.startWith(setting, s.assignAny); err != nil {
			return nil, err
		}
	}
	for _, setting := range roles.RoleByID(s.Role()).Settings {
		if err := s.startWith(Setting(setting), s.assignAny); err != nil {
			return nil, err
		}
	}
	for _, setting := range given {
		if err := s.startWith(setting, s.assign); err != nil {
			return nil, err
		}
	}
	s.initial, s.initialCustoms = s.values, s.customs
	return s, nil
}

func (s *Settings) startWith(setting Setting, assign func(int, string) error) (err error) {
	if isCustom(setting.Name) {
		s.customs, err = s.customs.with(setting.Name, setting.Value)
		return err
	}
	i, err := find(setting.Name)
	if err != nil {
		return err
	}
	return assign(i, setting.Value)
}

// User returns the name that the current role had when it became that.
func (s *Settings) User() string { return s.user }

// Database returns the current database.
func (s *Settings) Database() string { return s.database }

// SearchPath returns the schemas in which to look for a name, whether or not they exist, with "$user" replaced.
func (s *Settings) SearchPath() []string { return s.searchPath }

// Location returns the time zone.
func (s *Settings) Location() *time.Location { return s.location }

// PartialUpdate returns enable_unique_key_partial_update.
func (s *Settings) PartialUpdate() bool { return s.partialUpdate }

// ShowHidden returns show_hidden_columns.
func (s *Settings) ShowHidden() bool { return s.showHidden }

// Optimizes returns enable_optimizer.
func (s *Settings) Optimizes() bool { return s.optimizes }

// LooksUp returns enable_short_circuit_query.
func (s *Settings) LooksUp() bool { return s.looksUp }

// ReusesPlans reports whether plan_cache_mode lets a plan be kept.
func (s *Settings) ReusesPlans() bool {
	mode, _ := s.Show("plan_cache_mode")
	return mode.Value == "auto"
}

// BindsAs reports whether a statement that reads no variable means the same under both.
func (s *Settings) BindsAs(other *Settings) bool {
	return s == other || s.Role() == other.Role() && s.user == other.user && s.database == other.database && slices.Equal(s.values, other.values)
}

// Prunes returns enable_partition_pruning.
func (s *Settings) Prunes() bool { return s.prunes }

// UsesIndexes returns enable_inverted_index_query.
func (s *Settings) UsesIndexes() bool { return s.usesIndexes }

// RewritesToViews returns enable_materialized_view_rewrite.
func (s *Settings) RewritesToViews() bool { return s.rewritesToViews }

// StatementTimeout returns statement_timeout, of which 0 is no limit.
func (s *Settings) StatementTimeout() time.Duration { return s.statementTimeout }

// TempFileBytes returns temp_file_limit, which is negative if there is none.
func (s *Settings) TempFileBytes() int64 { return s.tempFileBytes }

// RestrictsViews reports whether restrict_nonsystem_relation_kind keeps statements from reading views.
func (s *Settings) RestrictsViews() bool { return s.restrictsViews }

// ChangedBytes returns about the size of what has been set since startup.
func (s *Settings) ChangedBytes() int64 {
	size := s.customs.sizeBytes()
	for i, value := range s.values {
		if value != s.initial[i] {
			size += len(value)
		}
	}
	return int64(size)
}

// Reported returns the values of the protocol's ParameterStatus messages, always in the same order.
func (s *Settings) Reported() []Setting {
	var reported []Setting
	for i, v := range variables {
		if v.reported {
			reported = append(reported, Setting{v.name, s.values[i]})
		}
	}
	return reported
}

// Show returns a variable's value under its proper name.
func (s *Settings) Show(name string) (Setting, error) {
	if custom, ok := s.customs[strings.ToLower(name)]; ok {
		return custom, nil
	}
	i, err := find(name)
	if err != nil {
		return Setting{}, err
	}
	return Setting{variables[i].name, s.values[i]}, nil
}

func (s *Settings) set(name string, values []string) (*Settings, error) {
	if isCustom(name) {
		return s.setCustom(name, values)
	}
	i, err := find(name)
	if err != nil {
		return nil, err
	}
	value := s.initial[i]
	switch v := variables[i]; {
	case len(values) == 0:
	case v.shape == nameList:
		quoted := make([]string, len(values))
		for j, value := range values {
			quoted[j] = parse.QuoteName(value)
		}
		value = strings.Join(quoted, ", ")
	case v.shape == wordList || len(values) == 1:
		value = strings.Join(values, ", ")
	default:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "SET %s takes only one argument", v.name)
	}
	changed := s.clone()
	if err := changed.assign(i, value); err != nil {
		return nil, err
	}
	return changed, nil
}

// ResetAll gives every variable but the transaction's modes and who the user is the value it had after startup.
func (s *Settings) ResetAll() (*Settings, error) { return s.Lastingly((*Settings).resetAll) }

func (s *Settings) resetAll() (*Settings, error) {
	reset := s.clone()
	reset.customs = s.customs.resetTo(s.initialCustoms)
	for i, value := range s.initial {
		if v := variables[i]; value != s.values[i] && v.set != nil && !v.identifies && !slices.Contains(modes, v.name) {
			if err := reset.assign(i, value); err != nil {
				return nil, err
			}
		}
	}
	return reset, nil
}

// Discard returns the settings that the connection started with. It is a change for Among.
func (s *Settings) Discard() (*Settings, error) {
	first, err := s.Use(s.firstDatabase).ResetAll()
	for _, name := range []string{"session_authorization", "role"} {
		if err == nil {
			first, err = first.Set(name, nil)
		}
	}
	return first, err
}

// Use changes the current database.
func (s *Settings) Use(database string) *Settings {
	changed := *s
	if changed.database = database; s.lasting != nil {
		changed.lasting = s.lasting.Use(database)
	}
	return &changed
}

func (s *Settings) clone() *Settings {
	clone := *s
	clone.values = slices.Clone(s.values)
	return &clone
}

// assign changes s, which nobody else may have seen yet.
func (s *Settings) assign(i int, value string) error {
	if s.initial == nil || value != s.initial[i] {
		if err := variables[i].checkGuard(s.identity.isSuperuser()); err != nil {
			return err
		}
	}
	return s.assignAny(i, value)
}

// assignAny takes guarded variables from anyone.
func (s *Settings) assignAny(i int, value string) error {
	v := &variables[i]
	if v.set == nil {
		return sqlerr.New(sqlerr.CantChangeSetting, `parameter "%s" cannot be changed`, v.name)
	}
	if len(value) > maxValueBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, `the value of parameter "%s" may have at most %d bytes`, v.name, maxValueBytes)
	}
	if !utf8.ValidString(value) {
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8" in parameter "%s"`, v.name)
	}
	shown, err := v.set(assignment{settings: s, variable: v, value: value})
	if err != nil {
		return err
	}
	if s.values[i] = shown; v.identifies {
		return s.followIdentity(v)
	}
	return nil
}

func find(name string) (int, error) {
	i := slices.IndexFunc(variables, func(v variable) bool { return strings.EqualFold(v.name, name) })
	if i < 0 {
		return 0, sqlerr.New(sqlerr.UndefinedObject, `unrecognized configuration parameter "%s"`, name)
	}
	return i, nil
}
