package bind

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// unifyingForms look like functions, but give all their arguments one type.
var unifyingForms = map[string]func([]expr.Expr) expr.Expr{
	"coalesce": expr.Coalesce, "greatest": expr.Greatest, "least": expr.Least,
}

// sessionFunctions take no argument, and yield what sessionValue does.
var sessionFunctions = []string{
	"now", "transaction_timestamp", "statement_timestamp", "current_database", "current_schema", "version",
}

func (s scope) call(n *parse.Call) (expr.Expr, error) {
	if expr.IsAggregate(n.Name) {
		return s.aggregate(n)
	}
	e, err := s.function(n)
	switch {
	case err != nil:
		return nil, err
	case n.Star:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%s(*) specified, but %[1]s is not an aggregate function", n.Name)
	case n.Distinct:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "DISTINCT specified, but %s is not an aggregate function", n.Name)
	default:
		return e, nil
	}
}

func (s scope) function(n *parse.Call) (expr.Expr, error) {
	if form := unifyingForms[n.Name]; form != nil && len(n.Args) > 0 {
		args, err := s.unified(strings.ToUpper(n.Name), n.Args)
		if err != nil {
			return nil, err
		}
		return form(args), nil
	}
	if n.Name == "nullif" && len(n.Args) == 2 {
		return s.pair(s.build.NullIf, n.Args[0], n.Args[1])
	}
	args, err := s.scalars(n.Args...)
	if err != nil {
		return nil, err
	}
	e, err := s.build.NamedFunction(n.Name, args, n.Names)
	switch {
	case !sqlerr.Is(err, sqlerr.UndefinedFunction):
	case len(args) == 0 && slices.Contains(sessionFunctions, n.Name):
		return s.sessionValue(n.Name, -1)
	case n.Name == "pg_typeof" && len(args) == 1:
		return textConst(args[0].Type().Name()), nil
	case n.Name == "current_setting" && matchesSignature(args, types.Text, types.Bool):
		return s.currentSetting(args)
	}
	return e, blame(err, n.Args...)
}

func (s scope) current(n *parse.Current) (expr.Expr, error) {
	var args []expr.Expr
	if n.Precision >= 0 {
		args = append(args, intConst(n.Precision))
	}
	e, err := s.build.Function(n.Name, args...)
	if sqlerr.Is(err, sqlerr.UndefinedFunction) {
		return s.sessionValue(n.Name, n.Precision)
	}
	return e, err
}

func intConst(n int) expr.Expr {
	return &expr.Const{Value: types.IntValue(int64(n)), T: types.Of(types.Int)}
}

// matchesSignature reports whether there are arguments, and they suit the first so many parameters.
func matchesSignature(args []expr.Expr, params ...types.Kind) bool {
	return len(args) > 0 && slices.EqualFunc(args, params[:min(len(args), len(params))], func(arg expr.Expr, param types.Kind) bool {
		return expr.CanCast(arg.Type(), types.Of(param), expr.Implicit)
	})
}

func textConst(text string) expr.Expr {
	return &expr.Const{Value: types.TextValue(text), T: types.Of(types.Text)}
}

// sessionValue binds a function that is constant throughout a statement. Precision is -1 if none was given.
func (b *binder) sessionValue(name string, precision int) (expr.Expr, error) {
	switch name {
	case "now", "transaction_timestamp", "statement_timestamp", "current_timestamp", "localtimestamp":
		t := types.Of(types.Timestamp)
		if precision >= 0 {
			t.Precision = uint8(min(precision, types.MaxTimestampPrecision))
		}
		return b.nowAs(t)
	case "current_date":
		return b.nowAs(types.Of(types.Date))
	case "current_user", "current_role", "session_user", "user":
		return textConst(b.env.Settings.User()), nil
	case "current_database", "current_catalog":
		return textConst(b.env.Settings.Database()), nil
	case "current_schema":
		if schema, err := b.currentSchema(); err == nil {
			return textConst(schema.Name), nil
		}
		return expr.Null(types.Of(types.Text)), nil
	case "version":
		version, err := b.env.Settings.Show("server_version")
		return textConst(fmt.Sprintf("PostgreSQL %s on %s-%s, compiled by %s, 64-bit",
			version.Value, runtime.GOARCH, runtime.GOOS, runtime.Version())), err
	default:
		return nil, sqlerr.Unsupported("%s", strings.ToUpper(name))
	}
}

func (b *binder) nowAs(t types.Type) (expr.Expr, error) {
	now := types.TimestampOf(b.env.Now.In(b.env.Settings.Location()))
	return b.build.Cast(&expr.Const{Value: types.IntValue(now), T: types.Of(types.Timestamp)}, t, expr.Assignment)
}

// currentSetting binds current_setting(name [, missing_ok]).
func (b *binder) currentSetting(args []expr.Expr) (expr.Expr, error) {
	var values [2]types.Value
	for i, arg := range args {
		arg, err := b.build.Cast(arg, types.Of([]types.Kind{types.Text, types.Bool}[i]), expr.Implicit)
		if err != nil {
			return nil, err
		}
		if expr.FirstColumn(arg) != nil {
			return nil, sqlerr.Unsupported("current_setting of a column")
		}
		if values[i], err = b.params.evaluate(arg); err != nil {
			return nil, err
		}
	}
	null := expr.Null(types.Of(types.Text))
	if values[0].Null || values[1].Null {
		return null, nil
	}
	setting, err := b.env.Settings.Show(values[0].Text)
	if err != nil && values[1] == types.BoolValue(true) {
		return null, nil
	}
	return textConst(setting.Value), err
}
