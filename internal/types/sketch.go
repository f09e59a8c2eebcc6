package types

import (
	"bytes"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types/sketch"
)

// IsSketch reports whether t's values stand for many rows, and can be united: BITMAP, HLL and AGG_STATE.
func (t Type) IsSketch() bool { return t.Kind >= Bitmap && t.Kind <= AggState }

// NewUnion returns an empty one for the values of a kind of sketch.
func NewUnion(kind Kind) sketch.Union {
	switch kind {
	case Bitmap:
		return &sketch.Merger{}
	case HLL:
		return &sketch.Counter{}
	default:
		return &State{}
	}
}

// Admits reports whether any bytes are a value of t, which is a sketch's type.
func (t Type) Admits(held []byte) bool {
	switch t.Kind {
	case Bitmap:
		return sketch.IsBitmap(held)
	case HLL:
		return sketch.IsHLL(held)
	default:
		return t.Signature.admits(held)
	}
}

var sketchMakers = map[Kind]string{Bitmap: "to_bitmap or bitmap_from_string", HLL: "hll_hash", AggState: "a function such as sum_state"}

// parseSketch reads the stored bytes, written as a bytea is. The error does not quote them, as they may be many.
func parseSketch(t Type, text []byte) (Value, error) {
	if digits, found := bytes.CutPrefix(text, []byte(`\x`)); found {
		if held, err := AppendFromHex(nil, digits); err == nil && t.Admits(held) {
			return Borrowed(held), nil
		}
	}
	return Value{}, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type %s", t).
		WithHint("Give a value as it is printed, or make one with %s.", sketchMakers[t.Kind])
}
