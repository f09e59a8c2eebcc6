package settings

import (
	"slices"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// modes are the variables that describe the current transaction. Each has a default, which it follows outside of one.
var modes = []string{"transaction_isolation", "transaction_read_only", "transaction_deferrable"}

// places has that of each mode among the variables, and then that of its default.
var places map[string][2]int

func init() {
	places = map[string][2]int{}
	for _, mode := range modes {
		own, _ := find(mode)
		byDefault, _ := find("default_" + mode)
		places[mode] = [2]int{own, byDefault}
	}
}

func (s *Settings) mode(name string) string { return s.values[places[name][0]] }

// RepeatableRead reports whether the transaction's statements all read one snapshot.
func (s *Settings) RepeatableRead() bool { return s.mode("transaction_isolation") == "repeatable read" }

// ReadOnly returns transaction_read_only.
func (s *Settings) ReadOnly() bool { return s.mode("transaction_read_only") == "on" }

// LockTimeout returns lock_timeout, of which 0 is no limit.
func (s *Settings) LockTimeout() time.Duration { return s.lockTimeout }

// Begin returns the settings inside a transaction, where a new default no longer changes its mode.
func (s *Settings) Begin() *Settings {
	if s.lasting != nil {
		return s
	}
	inside := *s
	inside.lasting = s
	return &inside
}

// Concluded returns the settings after a commit: without the modes, and without what SetLocal did.
func (s *Settings) Concluded() *Settings {
	if s.lasting != nil {
		return s.lasting
	}
	return s
}

// Chained returns the settings inside a transaction that has the modes of another.
func (s *Settings) Chained(other *Settings) *Settings {
	chained := s.Begin().clone()
	for _, at := range places {
		chained.values[at[0]] = other.values[at[0]]
	}
	return chained
}

// Set gives a variable the values of a SET statement or, if there are none, the value it had after startup.
func (s *Settings) Set(name string, values []string) (*Settings, error) {
	if slices.Contains(modes, strings.ToLower(name)) {
		return s.SetLocal(name, values)
	}
	return s.Lastingly(func(s *Settings) (*Settings, error) { return s.set(name, values) })
}

// SetLocal is Set until the transaction ends.
func (s *Settings) SetLocal(name string, values []string) (*Settings, error) {
	return s.Begin().set(name, values)
}

// Lastingly makes a change that outlives the transaction, if that commits. The change returns a copy.
func (s *Settings) Lastingly(change func(*Settings) (*Settings, error)) (*Settings, error) {
	changed, err := change(s)
	if err == nil && s.lasting != nil {
		changed.lasting, err = change(s.lasting)
	}
	return changed, err
}

// CheckModes refuses changed modes that a transaction can no longer take, since it has read or is within a savepoint.
func (s *Settings) CheckModes(changed *Settings, hasRead, inSavepoint bool) error {
	var what string
	switch {
	case !hasRead && !inSavepoint || changed.lasting == nil:
		return nil
	case s.mode("transaction_isolation") != changed.mode("transaction_isolation"):
		what = "SET TRANSACTION ISOLATION LEVEL"
	case s.ReadOnly() && !changed.ReadOnly():
		what = "SET TRANSACTION READ WRITE"
	default:
		return nil
	}
	if hasRead {
		return sqlerr.New(sqlerr.ActiveTransaction, "%s must be called before any query", what)
	}
	return sqlerr.New(sqlerr.ActiveTransaction, "%s must not be called in a subtransaction", what)
}

func setIsolation(a assignment) (string, error) {
	switch level := strings.ToLower(a.value); level {
	case "read uncommitted", "read committed", "repeatable read":
		return level, nil
	case "serializable":
		return "", sqlerr.Unsupported("the isolation level SERIALIZABLE").WithHint("Use REPEATABLE READ, with SELECT ... FOR UPDATE on the rows that a write depends on.")
	default:
		return "", a.invalid()
	}
}

// setDefault also sets the mode itself, outside a transaction.
func setDefault(set func(assignment) (string, error)) func(assignment) (string, error) {
	return func(a assignment) (string, error) {
		value, err := set(a)
		if a.settings.lasting == nil {
			a.settings.values[places[strings.TrimPrefix(a.variable.name, "default_")][0]] = value
		}
		return value, err
	}
}

// MaxStaleness returns max_staleness.
func (s *Settings) MaxStaleness() time.Duration { return s.maxStaleness }

func setMaxStaleness(a assignment) (string, error) {
	bound, err := a.duration()
	a.settings.maxStaleness = bound
	return showDuration(bound), err
}

func setLockTimeout(a assignment) (string, error) {
	timeout, err := a.duration()
	a.settings.lockTimeout = timeout
	return showDuration(timeout), err
}
