package expr

import (
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

var (
	arrayForm       = &function{name: "ARRAY", body: arrayBody, seesNulls: true, total: true}
	nestedArrayForm = &function{name: "ARRAY", body: nestedArrayBody, seesNulls: true}
	subscriptForm   = &function{name: "subscript", body: subscriptBody, total: true}
	// sliceForm's arguments are the array and each dimension's first and last subscript.
	sliceForm = &function{name: "slice", body: sliceBody, total: true}
)

// Array builds ARRAY[items]. Unless it is Unknown, wanted is the type that a cast around it asks for.
func (b Builder) Array(items []Expr, wanted types.Type) (_ Expr, err error) {
	items = slices.Clone(items)
	nested := slices.ContainsFunc(items, func(item Expr) bool { return item.Type().Kind == types.Array })
	switch {
	case wanted.Kind == types.Array:
		itemType := wanted
		if !nested {
			itemType = wanted.Element()
		}
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = b.Cast(items[i], itemType, Explicit)
		}
	case len(items) == 0:
		err = sqlerr.New(sqlerr.IndeterminateDatatype, "cannot determine type of empty array").
			WithHint("Cast it to the type that you want, as in ARRAY[]::integer[].")
	default:
		_, err = b.Unify("ARRAY", items)
	}
	switch {
	case err != nil:
		return nil, err
	case len(items) == 0:
		return &Const{T: wanted}, nil
	case nested:
		return newCall(nestedArrayForm, items[0].Type(), items...), nil
	default:
		return newCall(arrayForm, types.ArrayOf(items[0].Type()), items...), nil
	}
}

func arrayBody(s *step) error {
	return s.eachArray(func(dst []byte, row int32, b *types.ArrayBuilder) ([]byte, error) {
		for _, arg := range s.args {
			b.Add(arg.Type, arg.borrow(row))
		}
		return b.AppendTo(dst)
	})
}

func nestedArrayBody(s *step) error {
	return s.eachArray(func(dst []byte, row int32, b *types.ArrayBuilder) ([]byte, error) {
		first := s.args[0].arrayAt(row)
		for _, arg := range s.args {
			a := arg.arrayAt(row)
			if !slices.Equal(a.Dims(), first.Dims()) {
				return nil, sqlerr.New(sqlerr.ArraySubscriptError, "multidimensional arrays must have array expressions with matching dimensions")
			}
			b.AddRange(&a, 0, a.Len())
		}
		dims := [types.MaxArrayDims + 1]types.Dim{{Length: int32(len(s.args)), Lower: 1}}
		return b.AppendShaped(dst, append(dims[:1], first.Dims()...))
	})
}

// Subscript is [Low] or, if it IsSlice, [Low:High], where either may be nil.
type Subscript struct {
	Low, High Expr
	IsSlice   bool
}

func isSlice(s Subscript) bool { return s.IsSlice }

// Subscripts builds e[…][…], of an array, a name or jsonb.
func (b Builder) Subscripts(e Expr, subscripts []Subscript) (_ Expr, err error) {
	t := e.Type().AsArray()
	switch e = b.convert(e, t); {
	case t.Kind == types.JSONB:
		return b.jsonbSubscripts(e, subscripts)
	case t.Kind == types.Name && (len(subscripts) > 1 || subscripts[0].IsSlice):
		return nil, sqlerr.Unsupported("a slice or a second subscript of a name")
	case t.Kind != types.Array && t.Kind != types.Name:
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", t.Name())
	case len(subscripts) > types.MaxArrayDims:
		return nil, types.TooManyDims()
	}
	integer, slicing, args := types.Of(types.Int), slices.ContainsFunc(subscripts, isSlice), []Expr{e}
	or := func(given Expr, otherwise int64) Expr {
		if given == nil {
			return &Const{Value: types.IntValue(otherwise), T: integer}
		}
		return given
	}
	for _, s := range subscripts {
		switch {
		case s.IsSlice:
			args = append(args, or(s.Low, math.MinInt32), or(s.High, math.MaxInt32))
		case slicing:
			args = append(args, or(nil, 1), s.Low)
		default:
			args = append(args, s.Low)
		}
	}
	for i := 1; i < len(args); i++ {
		if !CanCast(args[i].Type(), integer, Assignment) {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "array subscript must have type integer")
		}
		if args[i], err = b.Cast(args[i], integer, Assignment); err != nil {
			return nil, err
		}
	}
	if t.Kind == types.Name {
		return newCall(nameSubscript, types.Of(types.InternalChar), args...), nil
	}
	if slicing {
		return newCall(sliceForm, t, args...), nil
	}
	return newCall(subscriptForm, t.Element(), args...), nil
}

func subscriptBody(s *step) error {
	return s.eachValue(func(row int32) (types.Value, error) {
		a, position := s.args[0].arrayAt(row), int64(0)
		if len(a.Dims()) != len(s.args)-1 {
			return types.Null, nil
		}
		for i, dim := range a.Dims() {
			offset := s.args[i+1].intAt(row) - int64(dim.Lower)
			if offset < 0 || offset >= int64(dim.Length) {
				return types.Null, nil
			}
			position = position*int64(dim.Length) + offset
		}
		return a.Value(s.call.t, int(position)), nil
	})
}

func sliceBody(s *step) error {
	return s.eachArray(func(dst []byte, row int32, b *types.ArrayBuilder) ([]byte, error) {
		a, bounds := s.args[0].arrayAt(row), s.args[1:]
		if len(bounds) > 2*len(a.Dims()) {
			return dst, nil
		}
		var buffer [types.MaxArrayDims]types.Dim
		cut := append(buffer[:0], a.Dims()...)
		for i := range len(bounds) / 2 {
			first, last := max(int32(bounds[2*i].intAt(row)), cut[i].Lower), min(int32(bounds[2*i+1].intAt(row)), cut[i].Upper())
			if first > last {
				return dst, nil
			}
			cut[i] = types.Dim{Length: last - first + 1, Lower: first}
		}
		addSlice(b, &a, cut, 0, 0)
		return b.AppendShaped(dst, fromOne(cut))
	})
}

// addSlice adds what cut keeps of the nth block at a level.
func addSlice(b *types.ArrayBuilder, a *types.ArrayView, cut []types.Dim, level, nth int) {
	dim := a.Dims()[level]
	from := nth*int(dim.Length) + int(cut[level].Lower-dim.Lower)
	to := from + int(cut[level].Length)
	if level == len(cut)-1 {
		b.AddRange(a, from, to)
		return
	}
	for block := from; block < to; block++ {
		addSlice(b, a, cut, level+1, block)
	}
}

// fromOne sets every lower bound to 1, in place.
func fromOne(dims []types.Dim) []types.Dim {
	for i := range dims {
		dims[i].Lower = 1
	}
	return dims
}
