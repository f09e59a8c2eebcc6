package expr

import (
	"bytes"
	"sort"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func arraySearchFunctions() []function {
	const array, element, integer, boolean = anyCompatibleArray, anyCompatible, types.Int, types.Bool
	sortParams := []string{"array", "descending", "nulls_first"}
	all := []function{
		defineOperator("@>", boolean, seekElements(1, false), anyArray, anyArray).neverFailing(),
		defineOperator("<@", boolean, seekElements(0, false), anyArray, anyArray).neverFailing(),
		defineOperator("&&", boolean, seekElements(1, true), anyArray, anyArray).neverFailing(),
		define(arrayContainsName, boolean, arrayContains, array, element).takingNulls().neverFailing(),
		define("array_position", integer, arrayPosition, array, element).takingNulls(),
		define("array_position", integer, arrayPosition, array, element, integer).takingNulls(),
		define("array_positions", arrayOf|integer, arrayPositions, array, element).takingNulls(),
		define("width_bucket", integer, bucketAmong, element, array),
		define("array_remove", array, replaceElements, array, element).takingNulls(),
		define("array_replace", array, replaceElements, array, element, element).takingNulls().neverFailing(),
		define("array_sort", anyArray, sortArray, anyArray).neverFailing(),
		define("array_sort", anyArray, sortArray, anyArray, boolean).neverFailing().withParams(sortParams[:2]),
		define("array_sort", anyArray, sortArray, anyArray, boolean, boolean).neverFailing().withParams(sortParams),
	}
	for i := range all {
		all[i].build = buildOnComparable
	}
	return all
}

func buildOnComparable(b Builder, fn *function, args []Expr) (Expr, error) {
	result := args[0].Type()
	if !result.IsComparable() {
		return nil, checkEquality(result.Element())
	}
	if !isPolymorphic(fn.result) {
		result = declaredType(fn.result)
	}
	if err := fn.coerce(b, args, false); err != nil {
		return nil, err
	}
	return newCall(fn, result, args...), nil
}

// bucketAmong counts the ascending thresholds that a value has reached.
func bucketAmong(s *step) error {
	t, key := s.args[0].Type, []byte(nil)
	return s.eachValue(func(row int32) (types.Value, error) {
		thresholds := s.args[1].arrayAt(row)
		if len(thresholds.Dims()) > 1 {
			return types.Null, sqlerr.New(sqlerr.ArraySubscriptError, "thresholds must be one-dimensional array")
		}
		for i := range thresholds.Len() {
			if thresholds.IsNull(i) {
				return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "thresholds array must not contain NULLs")
			}
		}
		key = appendOrderKey(key[:0], t, s.args[0].borrow(row))
		return types.IntValue(int64(sort.Search(thresholds.Len(), func(i int) bool {
			s.text = appendOrderKey(s.text[:0], t, thresholds.Value(t, i))
			return bytes.Compare(key, s.text) < 0
		}))), nil
	})
}

// seekElements looks for the elements of the argument at a position in the
// other argument, until one is found or, unless any will do, one is missing.
func seekElements(sought int, anyWillDo bool) func(*step) error {
	return func(s *step) error {
		t, out, haystack, keys := s.args[0].Type.Element(), s.outInts(), s.args[1-sought], kept[keyList](s)
		for _, row := range s.live() {
			if !haystack.isConst() || len(keys.spans) == 0 {
				keys.reset()
				for a, i := haystack.arrayAt(row), 0; i < a.Len(); i++ {
					keys.bytes = appendOrderKey(keys.bytes, t, a.Value(t, i))
					keys.endKey()
				}
			}
			needles, verdict := s.args[sought].arrayAt(row), !anyWillDo
			keys.expect(needles.Len() + len(s.rows)*oneIf(haystack.isConst()))
			for i := 0; i < needles.Len() && verdict != anyWillDo; i++ {
				s.text = appendOrderKey(s.text[:0], t, needles.Value(t, i))
				verdict = !needles.IsNull(i) && keys.has(s.text)
			}
			out[row] = int64(oneIf(verdict))
		}
		return nil
	}
}

// finder tells which elements of the first argument are not distinct from the second.
type finder struct {
	array       types.ArrayView
	t           types.Type
	wanted, key []byte
}

func (f *finder) start(s *step, row int32) {
	f.array, f.t = s.args[0].arrayAt(row), s.args[1].Type
	f.wanted = appendOrderKey(f.wanted[:0], f.t, s.args[1].borrow(row))
}

func (f *finder) matches(i int) bool {
	f.key = appendOrderKey(f.key[:0], f.t, f.array.Value(f.t, i))
	return bytes.Equal(f.key, f.wanted)
}

func (f *finder) needOneDim(doing string) error {
	if len(f.array.Dims()) > 1 {
		return sqlerr.Unsupported("%s multidimensional arrays", doing)
	}
	return nil
}

const arrayContainsName = "array_contains"

// arrayContains finds a NULL too, as in Doris.
func arrayContains(s *step) error {
	f := kept[finder](s)
	return s.eachValue(func(row int32) (types.Value, error) {
		if s.args[0].isNull(row) {
			return types.Null, nil
		}
		f.start(s, row)
		for i := range f.array.Len() {
			if f.matches(i) {
				return types.BoolValue(true), nil
			}
		}
		return types.BoolValue(false), nil
	})
}

func arrayPosition(s *step) error {
	f := kept[finder](s)
	return s.eachValue(func(row int32) (types.Value, error) {
		f.start(s, row)
		if err := f.needOneDim("searching for elements in"); err != nil || f.array.Len() == 0 {
			return types.Null, err
		}
		lower, from := int64(firstDim(&f.array).Lower), int64(0)
		if len(s.args) == 3 {
			if s.args[2].isNull(row) {
				return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "initial position must not be null")
			}
			from = max(s.args[2].intAt(row)-lower, 0)
		}
		for i := int(from); i < f.array.Len(); i++ {
			if f.matches(i) {
				return types.IntValue(lower + int64(i)), nil
			}
		}
		return types.Null, nil
	})
}

func arrayPositions(s *step) error {
	var f finder
	return s.eachArray(func(dst []byte, row int32, b *types.ArrayBuilder) ([]byte, error) {
		if s.args[0].isNull(row) {
			return s.nullText(dst, row)
		}
		f.start(s, row)
		if err := f.needOneDim("searching for elements in"); err != nil {
			return nil, err
		}
		for i := range f.array.Len() {
			if f.matches(i) {
				b.Add(s.call.t.Element(), types.IntValue(int64(firstDim(&f.array).Lower)+int64(i)))
			}
		}
		return b.AppendTo(dst)
	})
}

// replaceElements puts the third argument in place of the second, or nothing if there is no third.
func replaceElements(s *step) error {
	var f finder
	removing := len(s.args) == 2
	return s.eachArray(func(dst []byte, row int32, b *types.ArrayBuilder) ([]byte, error) {
		if s.args[0].isNull(row) {
			return s.nullText(dst, row)
		}
		if f.start(s, row); removing {
			if err := f.needOneDim("removing elements from"); err != nil {
				return nil, err
			}
		}
		for i := range f.array.Len() {
			if !f.matches(i) {
				b.AddRange(&f.array, i, i+1)
			} else if !removing {
				b.Add(f.t, s.args[2].borrow(row))
			}
		}
		if removing {
			return b.AppendShaped(dst, []types.Dim{{Length: int32(b.Len()), Lower: firstDim(&f.array).Lower}})
		}
		return b.AppendShaped(dst, f.array.Dims())
	})
}

func sortArray(s *step) error {
	var keys keyList
	t := s.call.t.Element()
	return s.eachArray(func(dst []byte, row int32, b *types.ArrayBuilder) ([]byte, error) {
		a, descending := s.args[0].arrayAt(row), len(s.args) > 1 && s.args[1].isTrue(row)
		nullsBelow := len(s.args) > 2 && s.args[2].isTrue(row) != descending && len(a.Dims()) == 1
		blockSize := a.Len() / max(int(firstDim(&a).Length), 1)
		keys.reset()
		for i := range a.Len() {
			if !a.IsNull(i) || !nullsBelow {
				keys.bytes = appendOrderKey(keys.bytes, t, a.Value(t, i))
			}
			if (i+1)%blockSize == 0 {
				keys.endKey()
			}
		}
		keys.sort(1 - 2*oneIf(descending))
		for _, span := range keys.spans {
			addBlock(b, &a, int(span.place))
		}
		return b.AppendShaped(dst, a.Dims())
	})
}
