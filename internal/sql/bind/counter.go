package bind

import (
	"fmt"
	"math"
	"strconv"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// serialTypes gives the type behind each spelling of a serial column.
var serialTypes = map[string]string{
	"smallserial": "int2", "serial2": "int2", "serial": "int4", "serial4": "int4", "bigserial": "int8", "serial8": "int8",
}

// serialNames has an entry for each kind of column that may have a counter.
var serialNames = map[types.Kind]string{types.SmallInt: "smallserial", types.Int: "serial", types.BigInt: "bigserial"}

// defineCounter makes a column generate its values, if its definition says so.
func defineCounter(column *catalog.Column, def parse.ColumnDef) error {
	_, isSerial := serialTypes[def.Type.Name]
	conflict := func(what string) error {
		return sqlerr.New(sqlerr.SyntaxError, `column "%s" generates its values, so it cannot also %s`, column.Name, what).At(def.Name.Position())
	}
	switch {
	case !isSerial && def.Counter == nil:
		return nil
	case isSerial && def.Counter != nil, def.Default != nil:
		return conflict("have a default or an identity")
	case def.Nullable:
		return conflict("be declared NULL")
	case serialNames[column.Type.Kind] == "":
		return sqlerr.New(sqlerr.InvalidParameterValue, `the type of column "%s" must be smallint, integer, or bigint, since it generates its values`,
			column.Name).At(def.Type.Position())
	}
	column.NotNull, column.Counter = true, &catalog.Counter{Kind: catalog.Serial}
	column.Counter.Series, column.Counter.First = catalog.Series{Type: column.Type, Start: 1, Step: 1, Min: 1, Max: greatestOf(column.Type), Cache: 1}, 1
	if isSerial {
		return nil
	}
	return pointAt(def.Counter, applyCounterOptions(column.Counter, def.Counter))
}

func applyCounterOptions(counter *catalog.Counter, def *parse.Counter) (err error) {
	switch {
	case def.AutoIncrement:
		counter.Kind = catalog.AutoIncrement
	case def.Always:
		counter.Kind = catalog.IdentityAlways
	default:
		counter.Kind = catalog.IdentityByDefault
	}
	if counter.Step, err = counterOption(def.Step, 1); err != nil {
		return err
	}
	if counter.Step == 0 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "INCREMENT must not be zero")
	}
	if counter.Start, err = counterOption(def.Start, max(-1, min(counter.Step, 1))); err != nil {
		return err
	}
	if counter.First = counter.Start; counter.Step < 0 {
		counter.Min, counter.Max = -counter.Max-1, -1
	} else if def.AutoIncrement && counter.Start == 0 {
		counter.Min = 0
	}
	if low, high := counter.Min, counter.Max; counter.Start < low || counter.Start > high {
		return sqlerr.New(sqlerr.InvalidParameterValue, "START value (%d) must be between %d and %d", counter.Start, low, high)
	}
	return nil
}

func counterOption(literal *parse.Literal, fallback int64) (int64, error) {
	if literal == nil {
		return fallback, nil
	}
	n, err := strconv.ParseInt(literal.Text, 10, 64)
	if err != nil {
		return 0, sqlerr.New(sqlerr.NumericOutOfRange, `value "%s" is out of range for type bigint`, literal.Text).At(literal.Position())
	}
	return n, nil
}

// counterSQL returns the words that declare a column's counter. Those of a serial column stand in place of its type.
func counterSQL(column catalog.Column) string {
	counter, when := column.Counter, "BY DEFAULT"
	switch counter.Kind {
	case catalog.Serial:
		return serialNames[column.Type.Kind]
	case catalog.AutoIncrement:
		return fmt.Sprintf("AUTO_INCREMENT(%d)", counter.Start)
	case catalog.IdentityAlways:
		when = "ALWAYS"
	}
	return fmt.Sprintf("GENERATED %s AS IDENTITY (START WITH %d INCREMENT BY %d)", when, counter.Start, counter.Step)
}

// generatedAlways refuses a value for an identity column. The message has a verb for the column's name.
func generatedAlways(column *catalog.Column, message string) *sqlerr.Error {
	return sqlerr.New(sqlerr.GeneratedAlways, message, column.Name).
		WithDetail(`Column "%s" is an identity column defined as GENERATED ALWAYS.`, column.Name)
}

func greatestOf(t types.Type) int64 {
	return map[types.Kind]int64{types.SmallInt: math.MaxInt16, types.Int: math.MaxInt32, types.BigInt: math.MaxInt64}[t.Kind]
}
