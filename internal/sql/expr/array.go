package expr

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func arrayFunctions() []function {
	const array, element, integer, integers = anyCompatibleArray, anyCompatible, types.Int, arrayOf | types.Int
	return []function{
		define("array_length", integer, measureDim(func(d types.Dim) int32 { return d.Length }), anyArray, integer).neverFailing(),
		define("array_lower", integer, measureDim(func(d types.Dim) int32 { return d.Lower }), anyArray, integer).neverFailing(),
		define("array_upper", integer, measureDim(types.Dim.Upper), anyArray, integer).neverFailing(),
		define("array_ndims", integer, countDims, anyArray).neverFailing(),
		define("array_dims", types.Text, describeDims, anyArray).neverFailing(),
		define("cardinality", integer, cardinality, anyArray).neverFailing(),
		define("array_append", array, extendArray(0), array, element).takingNulls(),
		define("array_prepend", array, extendArray(1), element, array).takingNulls(),
		define("array_cat", array, joinArrays, array, array).takingNulls(),
		defineOperator("||", array, extendArray(0), array, element).takingNulls(),
		defineOperator("||", array, extendArray(1), element, array).takingNulls(),
		defineOperator("||", array, joinArrays, array, array).takingNulls(),
		define("array_fill", anyArray, fillArray, anyElement, integers).takingNulls(),
		define("array_fill", anyArray, fillArray, anyElement, integers, integers).takingNulls(),
		define("array_reverse", anyArray, reverseArray, anyArray).neverFailing(),
		define("trim_array", anyArray, trimArray, anyArray, integer),
	}
}

// eachArray is eachText with an empty builder for each row.
func (s *step) eachArray(appendRow func(dst []byte, row int32, b *types.ArrayBuilder) ([]byte, error)) error {
	b := kept[types.ArrayBuilder](s)
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		b.Reset()
		return appendRow(dst, row, b)
	})
}

// dimension counts from 1.
func dimension(a *types.ArrayView, n int64) (types.Dim, bool) {
	if n < 1 || n > int64(len(a.Dims())) {
		return types.Dim{}, false
	}
	return a.Dims()[n-1], true
}

// firstDim gives an empty array one too.
func firstDim(a *types.ArrayView) types.Dim {
	if a.Len() == 0 {
		return types.Dim{Lower: 1}
	}
	return a.Dims()[0]
}

// addBlock adds the elements under the nth subscript, from 0, of the first dimension.
func addBlock(b *types.ArrayBuilder, a *types.ArrayView, nth int) {
	size := a.Len() / int(firstDim(a).Length)
	b.AddRange(a, nth*size, (nth+1)*size)
}

func measureDim(measure func(types.Dim) int32) func(*step) error {
	return func(s *step) error {
		return s.eachValue(func(row int32) (types.Value, error) {
			a := s.args[0].arrayAt(row)
			if dim, ok := dimension(&a, s.args[1].intAt(row)); ok {
				return types.IntValue(int64(measure(dim))), nil
			}
			return types.Null, nil
		})
	}
}

func countDims(s *step) error {
	return s.eachValue(func(row int32) (types.Value, error) {
		if a := s.args[0].arrayAt(row); a.Len() > 0 {
			return types.IntValue(int64(len(a.Dims()))), nil
		}
		return types.Null, nil
	})
}

func describeDims(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		if a := s.args[0].arrayAt(row); a.Len() > 0 {
			return types.AppendBounds(dst, a.Dims()), nil
		}
		return s.nullText(dst, row)
	})
}

func cardinality(s *step) error {
	out := s.outInts()
	for _, row := range s.live() {
		a := s.args[0].arrayAt(row)
		out[row] = int64(a.Len())
	}
	return nil
}

// extendArray adds an element on the side of the array where it stands among the arguments.
func extendArray(arrayPosition int) func(*step) error {
	return func(s *step) error {
		return s.eachArray(func(dst []byte, row int32, b *types.ArrayBuilder) ([]byte, error) {
			a := s.args[arrayPosition].arrayAt(row)
			if len(a.Dims()) > 1 {
				return nil, sqlerr.New(sqlerr.DataException, "argument must be empty or one-dimensional array")
			}
			for i, arg := range s.args {
				if i == arrayPosition {
					b.AddRange(&a, 0, a.Len())
				} else {
					b.Add(arg.Type, arg.borrow(row))
				}
			}
			return b.AppendShaped(dst, []types.Dim{{Length: int32(b.Len()), Lower: firstDim(&a).Lower}})
		})
	}
}

func joinArrays(s *step) error {
	return s.eachArray(func(dst []byte, row int32, b *types.ArrayBuilder) ([]byte, error) {
		if s.args[0].isNull(row) && s.args[1].isNull(row) {
			return s.nullText(dst, row)
		}
		x, y := s.args[0].arrayAt(row), s.args[1].arrayAt(row)
		if x.Len()+y.Len() > types.MaxArrayElements {
			return nil, types.ArrayTooLarge()
		}
		b.AddRange(&x, 0, x.Len())
		b.AddRange(&y, 0, y.Len())
		outer, inner := x.Dims(), y.Dims()
		if len(outer) < len(inner) {
			outer, inner = inner, outer
		}
		switch {
		case len(inner) == 0:
		case slices.Equal(outer[1:], inner[1:]):
			outer[0].Length += inner[0].Length
		case slices.Equal(outer[1:], inner):
			outer[0].Length++
		default:
			return nil, sqlerr.New(sqlerr.ArraySubscriptError, "cannot concatenate incompatible arrays")
		}
		return b.AppendShaped(dst, outer)
	})
}

func fillArray(s *step) error {
	return s.eachArray(func(dst []byte, row int32, b *types.ArrayBuilder) ([]byte, error) {
		dims, err := dimsToFill(s.args[1:], row)
		if err != nil || len(dims) == 0 {
			return dst, err
		}
		count := 1
		for _, dim := range dims {
			if count *= int(dim.Length); dim.Length < 0 || count > types.MaxArrayElements {
				return nil, types.ArrayTooLarge()
			}
		}
		// The elements and their ends are in the builder, and then in the result. A number takes about 8 bytes.
		element := s.args[0].borrow(row)
		size := count * max(len(element.Text)+4, 8)
		if size <= 2*types.MaxArrayBytes {
			if err := s.pay(len(dst), 2*size); err != nil {
				return nil, err
			}
		}
		b.AddCopies(s.args[0].Type, element, count)
		return b.AppendShaped(dst, dims)
	})
}

// dimsToFill reads an array of lengths, and one of lower bounds if there is one.
func dimsToFill(args []*operand, row int32) (dims []types.Dim, _ error) {
	if slices.ContainsFunc(args, func(arg *operand) bool { return arg.isNull(row) }) {
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "dimension array or low bound array cannot be null")
	}
	for position, arg := range args {
		a := arg.arrayAt(row)
		if len(a.Dims()) > 1 || position > 0 && a.Len() != len(dims) {
			return nil, wrongSubscripts()
		}
		for i := range a.Len() {
			switch n := a.Value(arg.Type.Element(), i); {
			case n.Null:
				return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "dimension values cannot be null")
			case i == types.MaxArrayDims:
				return nil, types.TooManyDims()
			case position == 0:
				dims = append(dims, types.Dim{Length: int32(n.Int.Int64()), Lower: 1})
			default:
				dims[i].Lower = int32(n.Int.Int64())
			}
		}
	}
	return dims, nil
}

func wrongSubscripts() error {
	return sqlerr.New(sqlerr.ArraySubscriptError, "wrong number of array subscripts")
}

func reverseArray(s *step) error {
	return s.eachArray(func(dst []byte, row int32, b *types.ArrayBuilder) ([]byte, error) {
		a := s.args[0].arrayAt(row)
		for i := int(firstDim(&a).Length) - 1; i >= 0; i-- {
			addBlock(b, &a, i)
		}
		return b.AppendShaped(dst, a.Dims())
	})
}

func trimArray(s *step) error {
	return s.eachArray(func(dst []byte, row int32, b *types.ArrayBuilder) ([]byte, error) {
		a := s.args[0].arrayAt(row)
		length, trimmed := int64(firstDim(&a).Length), s.args[1].intAt(row)
		if trimmed < 0 || trimmed > length {
			return nil, sqlerr.New(sqlerr.ArraySubscriptError, "number of elements to trim must be between 0 and %d", length)
		}
		if trimmed == length {
			return dst, nil
		}
		for i := range int(length - trimmed) {
			addBlock(b, &a, i)
		}
		dims := fromOne(a.Dims())
		dims[0].Length -= int32(trimmed)
		return b.AppendShaped(dst, dims)
	})
}
