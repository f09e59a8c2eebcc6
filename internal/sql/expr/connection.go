package expr

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// Controls is what functions can do to their connection and to others.
type Controls interface {
	// Configure is set_config, where a nil value is the default. Configures reports whether
	// the statement has such a call so far, and first records that it has if now is set.
	Configure(name string, value *string, local bool) (string, error)
	Configures(now bool) bool
	PID() (int32, error)
	// Signal cancels what a connection is running, or ends it, and reports whether there is such a connection.
	Signal(pid int32, terminate bool) (bool, error)
}

func connectionFunctions() []function {
	const text, boolean = types.Text, types.Bool
	configure := define("set_config", text, sessionBody(setConfig), text, text, boolean).takingNulls()
	configure.build = buildSetConfig
	effects := []function{
		configure,
		define("pg_cancel_backend", boolean, signalBody(false), types.Int),
		define("pg_terminate_backend", boolean, signalBody(true), types.Int),
		define("pg_terminate_backend", boolean, signalBody(true), types.Int, types.BigInt),
	}
	for i := range effects {
		effects[i].volatile = true
	}
	return slices.Concat(effects, []function{
		defineCurrentSetting(text), defineCurrentSetting(text, boolean),
		define("pg_backend_pid", types.Int, sessionBody(backendPID)),
		// No connection can take such a lock, but pools call this whenever they get one back.
		define("pg_advisory_unlock_all", types.Void, constantBody(types.TextValue(""))).neverFailing(),
	})
}

// refuseAdvisoryLock names the feature that a function which does not exist belongs to, if it is that one.
func refuseAdvisoryLock(name string) error {
	if _, exists := registry[callName{name: name}]; !exists && (strings.HasPrefix(name, "pg_advisory_") || strings.HasPrefix(name, "pg_try_advisory_")) {
		return sqlerr.Unsupported("the advisory lock function %s", name).WithHint("Lock a row with SELECT ... FOR UPDATE.")
	}
	return nil
}

func buildSetConfig(b Builder, fn *function, args []Expr) (Expr, error) {
	if err := fn.coerce(b, args, false); err != nil {
		return nil, err
	}
	if b.Session != nil {
		b.Session.Configures(true)
	}
	return b.call(fn, textType, args...), nil
}

func setConfig(s *step, row int32) (types.Value, error) {
	if s.args[0].isNull(row) {
		return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "SET requires parameter name")
	}
	var value *string
	if !s.args[1].isNull(row) {
		value = new(string(s.args[1].textAt(row)))
	}
	shown, err := s.call.session.Configure(string(s.args[0].textAt(row)), value, !s.args[2].isNull(row) && s.args[2].isTrue(row))
	return types.TextValue(shown), err
}

// defineCurrentSetting makes calls that are constants, unless they follow a set_config.
func defineCurrentSetting(params ...types.Kind) function {
	fn := define("current_setting", types.Text, sessionBody(currentSetting), params...)
	changing := fn
	changing.volatile = true
	fn.build = func(b Builder, fn *function, args []Expr) (Expr, error) {
		if err := fn.coerce(b, args, false); err != nil {
			return nil, err
		}
		if b.Session != nil && b.Session.Configures(false) {
			fn = &changing
		}
		return b.call(fn, textType, args...), nil
	}
	return fn
}

func currentSetting(s *step, row int32) (types.Value, error) {
	value, err := s.call.session.Setting(string(s.args[0].textAt(row)))
	if err != nil && len(s.args) == 2 && s.args[1].isTrue(row) {
		return types.Null, nil
	}
	return types.TextValue(value), err
}

func backendPID(s *step, _ int32) (types.Value, error) {
	pid, err := s.call.session.PID()
	return types.IntValue(int64(pid)), err
}

// signalBody never runs into its timeout, as a connection is off the list as soon as it is terminated.
func signalBody(terminate bool) func(*step) error {
	return sessionBody(func(s *step, row int32) (types.Value, error) {
		if len(s.args) == 2 && s.args[1].valueAt(row).Int.Int64() < 0 {
			return types.Null, sqlerr.New(sqlerr.NumericOutOfRange, `"timeout" must not be negative`)
		}
		found, err := s.call.session.Signal(int32(s.args[0].valueAt(row).Int.Int64()), terminate)
		return types.BoolValue(found), err
	})
}
