package expr

import (
	"encoding/binary"
	"math/big"
	"math/rand/v2"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func randomFunctions() []function {
	const double = types.Double
	normal := define("random_normal", double, randomBody(normalFloat), double, double)
	normal.paramNames = []string{"mean", "stddev"}
	normal.defaults = []Expr{&Const{T: types.Of(double)}, &Const{Value: types.FloatValue(1), T: types.Of(double)}}
	all := []function{define("random", double, randomBody(uniformFloat)), normal}
	for _, kind := range []types.Kind{types.Int, types.BigInt, types.Numeric} {
		between := define("random", kind, randomBody(uniformBetween), kind, kind)
		between.paramNames = []string{"min", "max"}
		all = append(all, between)
	}
	all = append(all,
		define("gen_random_uuid", types.UUID, randomBody(randomUUID)),
		define("uuidv4", types.UUID, randomBody(randomUUID)),
		define("uuidv7", types.UUID, timedUUIDs),
	)
	for i := range all {
		all[i].volatile = true
	}
	return all
}

// chance returns a generator for one batch. It is a cryptographic one, since people take UUIDs for secrets.
func (s *step) chance() (*rand.Rand, error) {
	if s.call.session == nil {
		return nil, outsideStatement(s.call.fn)
	}
	var seed [32]byte
	for at := 0; at < len(seed); at += 8 {
		binary.LittleEndian.PutUint64(seed[at:], s.call.session.Random())
	}
	return rand.New(rand.NewChaCha8(seed)), nil
}

func randomBody(draw func(r *rand.Rand, args []*operand, row int32) (types.Value, error)) func(*step) error {
	return func(s *step) error {
		r, err := s.chance()
		if err != nil {
			return err
		}
		return s.eachValue(func(row int32) (types.Value, error) { return draw(r, s.args, row) })
	}
}

func uniformFloat(r *rand.Rand, _ []*operand, _ int32) (types.Value, error) {
	return types.FloatValue(r.Float64()), nil
}

func normalFloat(r *rand.Rand, args []*operand, row int32) (types.Value, error) {
	return types.FloatValue(args[0].floatAt(row) + args[1].floatAt(row)*r.NormFloat64()), nil
}

func uniformBetween(r *rand.Rand, args []*operand, row int32) (types.Value, error) {
	low, high := args[0].valueAt(row), args[1].valueAt(row)
	if types.Compare(args[0].Type, low, high) > 0 {
		return low, sqlerr.New(sqlerr.InvalidParameterValue, "lower bound must be less than or equal to upper bound")
	}
	if width, ok := high.Int.Sub(low.Int); ok && width.IsInt64() && low.Scale == high.Scale {
		low.Int, _ = low.Int.Add(types.Int128Of(int64(r.Uint64N(width.Low + 1))))
		return low, nil
	}
	scale := max(low.Scale, high.Scale)
	start, count, n := bigAt(low, scale), bigAt(high, scale), new(big.Int)
	count.Add(count.Sub(count, start), big.NewInt(1))
	// With 64 bits to spare, the remainder has no bias that could be seen.
	for bits := 0; bits < count.BitLen()+64; bits += 64 {
		n.Or(n.Lsh(n, 64), new(big.Int).SetUint64(r.Uint64()))
	}
	return numericOf(n.Add(start, n.Mod(n, count)), scale)
}

// uuidOf sets the version in the first half and the variant in the second, as RFC 9562 has them.
func uuidOf(version, first, second uint64) types.Value {
	var id [types.UUIDBytes]byte
	binary.BigEndian.PutUint64(id[:], first&^0xf000|version<<12)
	binary.BigEndian.PutUint64(id[8:], second>>2|1<<63)
	return types.TextValue(string(id[:]))
}

func randomUUID(r *rand.Rand, _ []*operand, _ int32) (types.Value, error) {
	return uuidOf(4, r.Uint64(), r.Uint64()), nil
}

// timedUUIDs ascend: each starts with the time, in 4,096ths of a millisecond, and is at least one of those after the last.
func timedUUIDs(s *step) error {
	r, err := s.chance()
	if err != nil {
		return err
	}
	now, ticks := s.call.session.Now(), kept[uint64](s)
	*ticks = max(*ticks, uint64(now.UnixMilli())<<12|uint64(now.Nanosecond())%1e6<<12/1e6)
	return s.eachValue(func(int32) (types.Value, error) {
		*ticks++
		return uuidOf(7, *ticks>>12<<16|*ticks&0xfff, r.Uint64()), nil
	})
}
