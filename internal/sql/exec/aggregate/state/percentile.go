package state

import (
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// CheckFraction fails unless a percentile can be taken at a fraction.
func CheckFraction(fraction float64) error {
	if fraction >= 0 && fraction <= 1 {
		return nil
	}
	return sqlerr.New(sqlerr.NumericOutOfRange, "percentile value %s is not between 0 and 1",
		types.AppendText(nil, types.Of(types.Double), types.FloatValue(fraction)))
}

// checkConstantFraction refuses a percentile's fraction even for no rows, as PostgreSQL does.
func checkConstantFraction(call *expr.Aggregate) error {
	if call.Func == expr.PercentileCont || call.Func == expr.PercentileDisc {
		if c, ok := call.Args[0].(*expr.Const); ok && !c.Value.Null && c.T.Kind == types.Double {
			return CheckFraction(c.Value.Float)
		}
	}
	return nil
}

func varyingFraction(f expr.AggregateFunc) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "the parameters of %s must be the same for all of its rows", f)
}

// Neighbours returns the positions, among so many ordered values, that a continuous
// percentile lies between, and how far it is from the first to the second.
func Neighbours(fraction float64, count int) (first, second int, share float64) {
	position := float64(fraction * float64(count-1))
	return int(position), int(math.Ceil(position)), position - math.Floor(position)
}

// Between interpolates from low to high.
func Between(low, high, share float64) float64 {
	if share == 0 {
		return low
	}
	return low + float64(share*(high-low))
}

// addFloats takes values of the first argument, for their percentile at the second or, if there is none, their median.
func (c *collector) addFloats(args []*vector.Vector, rows []int32) error {
	for _, row := range rows {
		fraction := 0.5
		if len(args) > 1 {
			fraction = args[1].Floats[row]
		}
		if len(c.floats) == 0 {
			if err := CheckFraction(fraction); err != nil {
				return err
			}
		} else if fraction != c.fraction {
			return varyingFraction(expr.Percentile)
		}
		c.floats, c.fraction = append(c.floats, args[0].Floats[row]), fraction
	}
	return nil
}

// percentile returns the continuous percentile of the values added.
func (c *collector) percentile() float64 {
	slices.SortFunc(c.floats, compareFloats)
	first, second, share := Neighbours(c.fraction, len(c.floats))
	return Between(c.floats[first], c.floats[second], share)
}
