package expr

import (
	"math"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

var (
	// randomSample's argument is the percentage.
	randomSample = &function{name: "sample", body: randomSampleBody, seesNulls: true, volatile: true}
	// repeatableSample's are the percentage, the seed, and the values that tell rows apart.
	repeatableSample = &function{name: "sample", body: repeatableSampleBody, seesNulls: true}
)

// Sample builds a test that holds for a percentage of rows. With a seed, it depends only on that and on a row's identity.
func (b Builder) Sample(percentage, seed Expr, identity []Expr) Expr {
	// A refresh or a merge gives a row another identity.
	if b.noteUnsteady(); seed == nil {
		return b.call(randomSample, boolType, percentage)
	}
	return b.call(repeatableSample, boolType, append([]Expr{percentage, seed}, identity...)...)
}

// CheckSample refuses the arguments of TABLESAMPLE unless a sample can be taken by them.
func CheckSample(percentage, seed types.Value) error {
	switch {
	case percentage.Null:
		return sqlerr.New(sqlerr.InvalidTablesampleArgument, "TABLESAMPLE parameter cannot be null")
	case !(percentage.Float >= 0 && percentage.Float <= 100):
		return sqlerr.New(sqlerr.InvalidTablesampleArgument, "sample percentage must be between 0 and 100")
	case seed.Null:
		return sqlerr.New(sqlerr.InvalidTablesampleRepeat, "TABLESAMPLE REPEATABLE parameter cannot be null")
	default:
		return nil
	}
}

// isSampled takes 64 random bits for a number that is at least 0 and below 100.
func isSampled(bits uint64, percentage types.Value) types.Value {
	return types.BoolValue(math.Ldexp(float64(bits>>11), -53) < percentage.Float/100)
}

func randomSampleBody(s *step) error {
	r, err := s.chance()
	if err != nil {
		return err
	}
	return s.eachValue(func(row int32) (types.Value, error) {
		percentage := s.args[0].valueAt(row)
		return isSampled(r.Uint64(), percentage), CheckSample(percentage, types.Value{})
	})
}

func repeatableSampleBody(s *step) error {
	return s.eachValue(func(row int32) (types.Value, error) {
		s.text = s.text[:0]
		for _, arg := range s.args[1:] {
			s.text = appendOrderKey(s.text, arg.Type, arg.borrow(row))
		}
		percentage := s.args[0].valueAt(row)
		return isSampled(xxh3.Hash(s.text), percentage), CheckSample(percentage, s.args[1].valueAt(row))
	})
}
