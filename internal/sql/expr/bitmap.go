package expr

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"strconv"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/sketch"
	"github.com/troupe-db/troupe/internal/vector"
)

func bitmapFunctions() []function {
	const bitmap, text, bigint, number = types.Bitmap, types.Text, types.BigInt, types.Numeric
	fromText := define("to_bitmap", bitmap, orEmpty(sketch.EmptyBitmap, appendParsedSingle), text).takingNulls()
	fromText.typedOnly = true
	all := []function{
		define("bitmap_empty", bitmap, constantBody(types.TextValue(sketch.EmptyBitmap))).neverFailing(),
		define("to_bitmap", bitmap, orEmpty(sketch.EmptyBitmap, appendSingle), number).takingNulls().takingAnyExact(),
		fromText,
		define("bitmap_hash", bitmap, orEmpty(sketch.EmptyBitmap, appendHashed(dorisHash32)), anyAsText).takingNulls().neverFailing(),
		define("bitmap_hash64", bitmap, orEmpty(sketch.EmptyBitmap, appendHashed(dorisHash64)), anyAsText).takingNulls().neverFailing(),
		define("bitmap_from_string", bitmap, bitmapFromString, text),
		define("bitmap_from_array", bitmap, bitmapFromArray, arrayOf|bigint),
		define("bitmap_from_base64", bitmap, bitmapFromBase64, text),
		define("bitmap_to_string", text, bitmapToString, bitmap),
		define("bitmap_to_array", arrayOf|bigint, bitmapToArray, bitmap),
		define("bitmap_to_base64", text, bitmapToBase64, bitmap),
		define("bitmap_count", bigint, countOrZero(sketch.Bitmap.Count), bitmap).takingNulls().neverFailing(),
		define("bitmap_min", bigint, memberOfRank(func(sketch.Bitmap) int64 { return 0 }), bitmap),
		define("bitmap_max", bigint, memberOfRank(func(b sketch.Bitmap) int64 { return max(b.Count()-1, 0) }), bitmap),
		define("bitmap_contains", types.Bool, bitmapContains, bitmap, number).takingAnyExact(),
		define("bitmap_has_any", types.Bool, bitmapHasAny, bitmap, bitmap).neverFailing(),
		define("bitmap_has_all", types.Bool, bitmapHasAll, bitmap, bitmap).neverFailing(),
		define("bitmap_remove", bitmap, bitmapRemove, bitmap, number).takingAnyExact(),
		define("sub_bitmap", bitmap, sliceBitmap(byOffset), bitmap, bigint, bigint),
		define("bitmap_subset_limit", bitmap, sliceBitmap(fromMember), bitmap, number, bigint).takingAnyExact(),
		define("bitmap_subset_in_range", bitmap, sliceBitmap(betweenMembers), bitmap, number, number).takingAnyExact(),
		define("bitmap_not", bitmap, combineBitmaps(sketch.AndNot), bitmap, bitmap).neverFailing(),
	}
	for _, fn := range []function{
		define("bitmap_and", bitmap, combineBitmaps(sketch.And), bitmap, bitmap).repeatingLast(),
		define("bitmap_or", bitmap, combineBitmaps(sketch.Or), bitmap, bitmap).repeatingLast().takingNulls(),
		define("bitmap_xor", bitmap, combineBitmaps(sketch.Xor), bitmap, bitmap).repeatingLast(),
		define("bitmap_and_not", bitmap, combineBitmaps(sketch.AndNot), bitmap, bitmap),
	} {
		counting := defineForm(fn.name+"_count", bigint, func(b Builder, args []Expr) (Expr, error) {
			combined, err := b.Function(fn.name, args...)
			if err != nil {
				return nil, err
			}
			return b.Function("bitmap_count", combined)
		}, fn.params...).takingNulls()
		counting.variadic = fn.variadic
		all = append(all, fn.neverFailing(), counting)
	}
	return all
}

// takingAnyExact spares integers and Decimals their cast to Numeric.
func (fn function) takingAnyExact() function {
	fn.specialize = func(fn *function, args []Expr) Expr { return newCall(fn, declaredType(fn.result), args...) }
	return fn
}

// MemberAt returns a row of an exact type as a bitmap's member.
func MemberAt(v *vector.Vector, row int) (sketch.Member, error) {
	if v.Type.IsInteger() && !v.IsWide() {
		return sketch.Signed(v.Ints[row]), nil
	}
	value := v.Value(row)
	scale := int(max(value.Scale, v.Type.Scale))
	whole, _ := types.Rescale(value.Int, scale, 0)
	switch back, _ := types.Rescale(whole, 0, scale); {
	case back == value.Int && whole.High == 0:
		return sketch.Unsigned(whole.Low), nil
	case back == value.Int && whole.IsInt64():
		return sketch.Signed(whole.Int64()), nil
	default:
		return sketch.Member{}, noMember(sqlerr.NumericOutOfRange, types.AppendText(nil, v.Type, value))
	}
}

func (o *operand) memberAt(row int32) (sketch.Member, error) {
	return MemberAt(o.Vector, int(row&o.mask))
}

func noMember(state sqlerr.State, text []byte) error {
	return sqlerr.New(state, `a bitmap cannot hold "%.60s"`, text).
		WithDetail("Its members are integers from %d to %d.", int64(math.MinInt64), uint64(math.MaxUint64))
}

func parseMember(text []byte) (sketch.Member, error) {
	digits := string(bytes.TrimSpace(text))
	signed, err := strconv.ParseInt(digits, 10, 64)
	if err == nil {
		return sketch.Signed(signed), nil
	}
	if errors.Is(err, strconv.ErrSyntax) {
		return sketch.Member{}, noMember(sqlerr.InvalidTextRepresentation, text)
	}
	unsigned, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return sketch.Member{}, noMember(sqlerr.NumericOutOfRange, text)
	}
	return sketch.Unsigned(unsigned), nil
}

// orEmpty is the body of a function that makes a sketch of one value, and an empty one of NULL.
func orEmpty(empty string, appendSketch func(s *step, dst []byte, row int32) ([]byte, error)) func(*step) error {
	return func(s *step) error {
		return s.eachText(func(dst []byte, row int32) ([]byte, error) {
			if s.args[0].isNull(row) {
				return append(dst, empty...), nil
			}
			return appendSketch(s, dst, row)
		})
	}
}

// countOrZero is the body of a function that counts a sketch, and takes NULL for an empty one.
func countOrZero[Sketch ~[]byte](count func(Sketch) int64) func(*step) error {
	return func(s *step) error {
		return s.eachValue(func(row int32) (types.Value, error) {
			if s.args[0].isNull(row) {
				return types.IntValue(0), nil
			}
			return types.IntValue(count(s.args[0].textAt(row))), nil
		})
	}
}

func appendSingle(s *step, dst []byte, row int32) ([]byte, error) {
	member, err := s.args[0].memberAt(row)
	return sketch.AppendSingle(dst, member), err
}

func appendParsedSingle(s *step, dst []byte, row int32) ([]byte, error) {
	text := s.args[0].textAt(row)
	if len(text) == 0 {
		return append(dst, sketch.EmptyBitmap...), nil
	}
	member, err := parseMember(text)
	return sketch.AppendSingle(dst, member), err
}

func appendHashed(hash func([]byte) uint64) func(*step, []byte, int32) ([]byte, error) {
	return func(s *step, dst []byte, row int32) ([]byte, error) {
		return sketch.AppendSingle(dst, sketch.Unsigned(hash(s.args[0].textAt(row)))), nil
	}
}

// gatherBitmaps is the body of a function whose members come in any order.
func (s *step) gatherBitmaps(gather func(held []byte, insert func(sketch.Member) error) error) error {
	var set sketch.Set
	insert := func(m sketch.Member) error {
		set.Insert(m)
		return s.pay(len(s.out.Bytes), 2*set.SizeBytes())
	}
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		set.Reset()
		if err := gather(s.args[0].textAt(row), insert); err != nil {
			return nil, err
		}
		return set.AppendTo(dst), nil
	})
}

func bitmapFromString(s *step) error {
	return s.gatherBitmaps(func(text []byte, insert func(sketch.Member) error) error {
		if len(bytes.TrimSpace(text)) == 0 {
			return nil
		}
		for digits := range bytes.SplitSeq(text, []byte{','}) {
			member, err := parseMember(digits)
			if err := cmp.Or(err, insert(member)); err != nil {
				return err
			}
		}
		return nil
	})
}

func bitmapFromArray(s *step) error {
	return s.gatherBitmaps(func(held []byte, insert func(sketch.Member) error) (err error) {
		array := types.ReadArray(held)
		for i := 0; i < array.Len() && err == nil; i++ {
			if element := array.Value(types.Of(types.BigInt), i); !element.Null {
				err = insert(sketch.Signed(element.Int.Int64()))
			}
		}
		return err
	})
}

func bitmapToString(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		start := len(dst)
		for member := range sketch.Bitmap(s.args[0].textAt(row)).Members {
			if err := s.afford(len(dst)); err != nil {
				return nil, err
			}
			if len(dst) > start {
				dst = append(dst, ',')
			}
			dst = member.AppendDecimal(dst)
		}
		return dst, nil
	})
}

func bigintOf(m sketch.Member) (types.Value, error) {
	if !m.IsNegative() && m.Bits() > math.MaxInt64 {
		return types.Null, sqlerr.From(types.Of(types.BigInt).RangeError()).
			WithDetail("The bitmap has the member %d.", m.Bits()).WithHint("Read it with bitmap_to_string.")
	}
	return types.IntValue(int64(m.Bits())), nil
}

func bitmapToArray(s *step) error {
	// An element is there while the builder grows, and again in the result.
	const elementBytes = 3 * (4 + 8)
	var array types.ArrayBuilder
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		bitmap := sketch.Bitmap(s.args[0].textAt(row))
		count := bitmap.Count()
		if count > types.MaxArrayElements {
			return nil, types.ArrayTooLarge()
		}
		if err := s.pay(len(dst), int(count)*elementBytes); err != nil {
			return nil, err
		}
		array.Reset()
		for member := range bitmap.Members {
			element, err := bigintOf(member)
			if err != nil {
				return nil, err
			}
			array.Add(types.Of(types.BigInt), element)
		}
		return array.AppendTo(dst)
	})
}

func memberOfRank(rank func(sketch.Bitmap) int64) func(*step) error {
	return func(s *step) error {
		return s.eachValue(func(row int32) (types.Value, error) {
			bitmap := sketch.Bitmap(s.args[0].textAt(row))
			s.text = bitmap.AppendSlice(s.text[:0], rank(bitmap), 1)
			for member := range sketch.Bitmap(s.text).Members {
				return bigintOf(member)
			}
			return types.Null, nil
		})
	}
}

// searchedBytes is the length up to which a bitmap is read from its start for each row.
const searchedBytes = 64

// finders serve the bitmaps that many rows share: a constant, or the entries of a dictionary, as a join yields them.
type finders struct {
	// source never changes. byRow is by its rows.
	source    *vector.Vector
	byRow     map[int64]*sketch.Finder
	paidBytes int
}

// of returns nil for a bitmap that is short or that one row has to itself.
func (f *finders) of(s *step, row int32) (*sketch.Finder, error) {
	arg := s.args[0]
	source, at, bitmap := arg.Vector, int64(0), arg.textAt(row)
	switch {
	case len(bitmap) <= searchedBytes || arg.Dict == nil && !arg.isConst():
		return nil, nil
	case arg.Dict != nil:
		source, at = arg.Dict, arg.intAt(row)
	}
	if f.source == nil {
		s.keepers = append(s.keepers, s)
	}
	if f.source != source {
		s.keptBytes -= f.paidBytes
		*f = finders{source: source, byRow: map[int64]*sketch.Finder{}}
	}
	finder := f.byRow[at]
	if finder == nil {
		size := sketch.FinderBytes(bitmap)
		s.keptBytes, f.paidBytes = s.keptBytes+size, f.paidBytes+size
		if err := s.pay(0, 0); err != nil {
			return nil, err
		}
		finder = sketch.NewFinder(bitmap)
		f.byRow[at] = finder
	}
	return finder, nil
}

func bitmapContains(s *step) error {
	shared := kept[finders](s)
	return s.eachValue(func(row int32) (types.Value, error) {
		member, err := s.args[1].memberAt(row)
		if err != nil {
			return types.Null, err
		}
		finder, err := shared.of(s, row)
		if finder != nil {
			return types.BoolValue(finder.Has(member)), nil
		}
		_, found := sketch.Bitmap(s.args[0].textAt(row)).Rank(member)
		return types.BoolValue(found), err
	})
}

func bitmapHasAny(s *step) error {
	return s.eachValue(func(row int32) (types.Value, error) {
		s.text = sketch.And.Append(s.text[:0], s.args[0].textAt(row), s.args[1].textAt(row))
		return types.BoolValue(string(s.text) != sketch.EmptyBitmap), s.interruption()
	})
}

func bitmapHasAll(s *step) error {
	return s.eachValue(func(row int32) (types.Value, error) {
		s.text = sketch.AndNot.Append(s.text[:0], s.args[1].textAt(row), s.args[0].textAt(row))
		return types.BoolValue(string(s.text) == sketch.EmptyBitmap), s.interruption()
	})
}

func bitmapRemove(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		member, err := s.args[1].memberAt(row)
		s.text = sketch.AppendSingle(s.text[:0], member)
		return sketch.AndNot.Append(dst, s.args[0].textAt(row), s.text), err
	})
}

// combineBitmaps passes over any NULLs that it is shown, and yields NULL if there is nothing else.
func combineBitmaps(operation sketch.Operation) func(*step) error {
	return func(s *step) error {
		return s.eachText(func(dst []byte, row int32) ([]byte, error) {
			start := len(dst)
			for _, arg := range s.args {
				switch {
				case arg.isNull(row):
				case len(dst) == start:
					dst = append(dst, arg.textAt(row)...)
				default:
					s.text = append(s.text[:0], dst[start:]...)
					dst = operation.Append(dst[:start], s.text, arg.textAt(row))
				}
			}
			if len(dst) == start {
				s.setNull(row)
			}
			return dst, s.interruption()
		})
	}
}

// sliceBitmap is the body of a function that keeps at most limit members, after the least skipped ones.
func sliceBitmap(bounds func(b sketch.Bitmap, args []*operand, row int32) (skipped, limit int64, err error)) func(*step) error {
	return func(s *step) error {
		return s.eachText(func(dst []byte, row int32) ([]byte, error) {
			bitmap := sketch.Bitmap(s.args[0].textAt(row))
			skipped, limit, err := bounds(bitmap, s.args[1:], row)
			if err == nil && limit < 0 {
				err = badArgument("the limit of %s must not be negative", s.call.fn.name)
			}
			return bitmap.AppendSlice(dst, skipped, limit), cmp.Or(err, s.interruption())
		})
	}
}

// byOffset counts a negative one from the end. One that lies outside the bitmap gives no members.
func byOffset(b sketch.Bitmap, args []*operand, row int32) (skipped, limit int64, _ error) {
	if skipped, limit = args[0].intAt(row), args[1].intAt(row); skipped < 0 {
		if skipped += b.Count(); skipped < 0 {
			return 0, min(limit, 0), nil
		}
	}
	return skipped, limit, nil
}

func fromMember(b sketch.Bitmap, args []*operand, row int32) (skipped, limit int64, _ error) {
	first, err := args[0].memberAt(row)
	skipped, _ = b.Rank(first)
	return skipped, args[1].intAt(row), err
}

func betweenMembers(b sketch.Bitmap, args []*operand, row int32) (skipped, limit int64, _ error) {
	first, firstErr := args[0].memberAt(row)
	end, endErr := args[1].memberAt(row)
	skipped, _ = b.Rank(first)
	below, _ := b.Rank(end)
	return skipped, max(below-skipped, 0), cmp.Or(firstErr, endErr)
}
