package bind

import (
	"cmp"
	"math"
	"strconv"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// greatestValues has an entry for each type that a sequence may have.
var greatestValues = map[types.Kind]int64{types.SmallInt: math.MaxInt16, types.Int: math.MaxInt32, types.BigInt: math.MaxInt64}

// byDefault is what NO MINVALUE and its kin parse as.
var byDefault = &parse.Literal{Kind: parse.NullLiteral}

func invalidOption(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

// newSequence returns one with no name or place. Its type is t, unless the options have one.
func newSequence(t types.Type, o parse.SequenceOptions) (catalog.Sequence, error) {
	o.Min, o.Max, o.Start = cmp.Or(o.Min, byDefault), cmp.Or(o.Max, byDefault), cmp.Or(o.Start, byDefault)
	o.Restart = cmp.Or(o.Restart, byDefault)
	series, first, err := alteredSeries(catalog.Series{Type: t, Step: 1, Cache: 1}, 0, o)
	return catalog.Sequence{Series: series, First: first}, err
}

// alteredSeries applies options to a sequence that has come to a value, and returns the value that it is at then.
func alteredSeries(s catalog.Series, value int64, o parse.SequenceOptions) (_ catalog.Series, _ int64, err error) {
	if o.Type != nil {
		if s, err = retyped(s, *o.Type); err != nil {
			return s, 0, err
		}
	}
	set := func(option *int64, literal *parse.Literal, fallback int64) {
		switch {
		case literal == nil || err != nil:
		case literal.Kind == parse.NullLiteral:
			*option = fallback
		default:
			if *option, err = strconv.ParseInt(literal.Text, 10, 64); err != nil {
				err = sqlerr.New(sqlerr.NumericOutOfRange, `value "%s" is out of range for type bigint`, literal.Text).At(literal.Position())
			}
		}
	}
	set(&s.Step, o.Step, 1)
	set(&s.Cache, o.Cache, 1)
	least, greatest := defaultBounds(s)
	set(&s.Min, o.Min, least)
	set(&s.Max, o.Max, greatest)
	if s.Step >= 0 {
		set(&s.Start, o.Start, s.Min)
	} else {
		set(&s.Start, o.Start, s.Max)
	}
	if set(&value, o.Restart, s.Start); o.Cycle != nil {
		s.Cycle = *o.Cycle
	}
	return s, value, cmp.Or(err, checkSeries(s, value))
}

func defaultBounds(s catalog.Series) (least, greatest int64) {
	if s.Step < 0 {
		return -greatestValues[s.Type.Kind] - 1, -1
	}
	return 1, greatestValues[s.Type.Kind]
}

// retyped moves the bounds that were those of the old type.
func retyped(s catalog.Series, name parse.TypeName) (catalog.Series, error) {
	t, err := resolveType(name)
	if err != nil {
		return s, err
	}
	was, now := greatestValues[s.Type.Kind], greatestValues[t.Kind]
	if s.Type = t; now == 0 {
		return s, invalidOption("sequence type must be smallint, integer, or bigint")
	}
	if s.Max == was {
		s.Max = now
	}
	if s.Min == -was-1 {
		s.Min = -now - 1
	}
	return s, nil
}

func checkSeries(s catalog.Series, value int64) error {
	switch greatest := greatestValues[s.Type.Kind]; {
	case s.Step == 0:
		return invalidOption("INCREMENT must not be zero")
	case s.Max > greatest || s.Max < -greatest-1:
		return invalidOption("MAXVALUE (%d) is out of range for sequence data type %s", s.Max, s.Type)
	case s.Min > greatest || s.Min < -greatest-1:
		return invalidOption("MINVALUE (%d) is out of range for sequence data type %s", s.Min, s.Type)
	case s.Min >= s.Max:
		return invalidOption("MINVALUE (%d) must be less than MAXVALUE (%d)", s.Min, s.Max)
	case s.Cache < 1:
		return invalidOption("CACHE (%d) must be greater than zero", s.Cache)
	}
	return cmp.Or(checkWithin(s, "START", s.Start), checkWithin(s, "RESTART", value))
}

func checkWithin(s catalog.Series, option string, value int64) error {
	switch {
	case value < s.Min:
		return invalidOption("%s value (%d) cannot be less than MINVALUE (%d)", option, value, s.Min)
	case value > s.Max:
		return invalidOption("%s value (%d) cannot be greater than MAXVALUE (%d)", option, value, s.Max)
	}
	return nil
}
