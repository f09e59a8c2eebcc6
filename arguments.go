package troupe

import (
	"database/sql/driver"
	"encoding/hex"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// constants converts arguments by way of their text, so that each is held to its type by the rules of SQL.
func constants(clock types.Clock, params []types.Type, args []driver.NamedValue) ([]expr.Const, error) {
	out := make([]expr.Const, len(args))
	for i, arg := range args {
		if arg.Name != "" {
			return nil, sqlerr.Unsupported("the named argument %q", arg.Name).WithHint("Write $1, $2 and so on.")
		}
		out[i] = expr.Const{Value: types.Null, T: params[i]}
		text, isNull, err := appendArgument(nil, params[i], arg.Value, 0)
		if err == nil && !isNull {
			out[i].Value, err = clock.ParseText(params[i], text)
		}
		if err != nil {
			e := *sqlerr.From(err)
			e.Where = fmt.Sprintf("parameter $%d", i+1)
			return nil, &e
		}
	}
	return out, nil
}

// appendArgument appends the text of a value of type t that lies so deep in an array.
func appendArgument(dst []byte, t types.Type, arg any, depth int) (_ []byte, isNull bool, err error) {
	if _, isValuer := arg.(driver.Valuer); !isValuer {
		v := reflect.Indirect(reflect.ValueOf(arg))
		switch {
		case !v.IsValid() || v.Kind() == reflect.Slice && v.IsNil():
			return dst, true, nil
		case v.Type() == reflect.TypeFor[time.Duration]() && t.Kind == types.Interval:
			return fmt.Appendf(dst, "%d microseconds", time.Duration(v.Int()).Microseconds()), false, nil
		case isList(v.Type()) && (t.Kind == types.Array || depth > 0):
			dst, err = appendArray(dst, t, v, depth)
			return dst, false, err
		}
	}
	value, err := driver.DefaultParameterConverter.ConvertValue(arg)
	if err != nil {
		return nil, false, sqlerr.New(sqlerr.DatatypeMismatch, "cannot give a %T as %s: %w", arg, t.Name(), err)
	}
	return appendScalar(dst, t, value), value == nil, nil
}

func isList(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8
}

func appendArray(dst []byte, t types.Type, list reflect.Value, depth int) ([]byte, error) {
	if depth == types.MaxArrayDims {
		return nil, types.TooManyDims()
	}
	if depth == 0 {
		t = t.Element()
	}
	dst = append(dst, '{')
	for i := range list.Len() {
		if i > 0 {
			dst = append(dst, ',')
		}
		element, start := list.Index(i).Interface(), len(dst)
		_, isValuer := element.(driver.Valuer)
		text, isNull, err := appendArgument(dst, t, element, depth+1)
		switch {
		case err != nil:
			return nil, err
		case isNull:
			dst = append(text, "NULL"...)
		case !isValuer && isList(reflect.Indirect(reflect.ValueOf(element)).Type()):
			dst = text
		default:
			dst = types.QuoteElement(text, start)
		}
	}
	return append(dst, '}'), nil
}

func appendScalar(dst []byte, t types.Type, value driver.Value) []byte {
	switch v := value.(type) {
	case bool:
		return strconv.AppendBool(dst, v)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case float64:
		if v == math.Trunc(v) && t.Class() != types.Floating {
			// An integer type takes no exponent.
			return strconv.AppendFloat(dst, v, 'f', -1, 64)
		}
		return strconv.AppendFloat(dst, v, 'g', -1, 64)
	case string:
		return appendScalar(dst, t, []byte(v))
	case []byte:
		if t.Kind == types.Bytea {
			return hex.AppendEncode(append(dst, `\x`...), v)
		}
		return append(dst, v...)
	case time.Time:
		year, era := v.Year(), ""
		if year < 1 {
			year, era = 1-year, " BC"
		}
		return fmt.Appendf(dst, "%04d-%s%s", year, v.Format("01-02 15:04:05.999999999-07:00:00"), era)
	default:
		return dst
	}
}
