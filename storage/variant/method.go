package variant

import (
	"math"
	"strconv"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Method is how the rows of a stored page become those of a path column.
type Method uint8

const (
	// Assembled rows are computed as they are asked for.
	Assembled Method = iota
	// Converted ones are computed for the whole page, which is then as quick to scan as a stored one.
	Converted
	// AsStored ones are the page's own.
	AsStored
)

// FormBits is the width of a Form.
const FormBits = 20

// Form is a number above 0 that two readings share only if they make the same of every value.
func (r *Reading) Form() int {
	to := r.cast.To
	form := int(r.role) | int(to.Kind)<<4 | int(to.Precision)<<8 | int(to.Scale)<<14
	if r.cast.ViaText {
		form |= 1 << 3
	}
	return form
}

// Plan returns how to read the rows of a page, and what is known of them unread.
func (r *Reading) Plan(kind Kind, strays Strays, stored filter.Zone) (Method, filter.Zone) {
	needsRest := r.NeedsRest(strays)
	switch {
	case r.role == asPresence && !stored.HasNull:
		return Converted, filter.Zone{Min: types.BoolValue(true), Max: types.BoolValue(true), HasValue: true}
	case needsRest && (!stored.HasValue || strays == AnyStrays && r.t.Class() == types.Textual):
		return Assembled, r.AnyZone()
	case needsRest:
		return Converted, r.AnyZone()
	case !stored.HasValue:
		return AsStored, stored
	case r.role == asCast || r.role == asCastFailure:
		return r.planCast(kind, stored)
	case kind.Type() == r.t:
		return AsStored, stored
	}
	zone := r.AnyZone()
	if zone.HasNull = stored.HasNull; kind == Integer && r.role == asText {
		// Numbers of one length sort as their digits do.
		low, high := strconv.FormatInt(stored.Min.Int.Int64(), 10), strconv.FormatInt(stored.Max.Int.Int64(), 10)
		if low[0] != '-' && len(low) == len(high) {
			zone.Min, zone.Max = types.TextValue(low), types.TextValue(high)
		}
	}
	return Converted, zone
}

func (r *Reading) planCast(kind Kind, stored filter.Zone) (Method, filter.Zone) {
	switch zone, allFit := r.castZone(kind, stored); {
	case !allFit:
		return Converted, r.AnyZone()
	case r.role == asCastFailure:
		return AsStored, filter.Zone{HasNull: true}
	case kind.Type() == r.t || kind == Integer && r.t.IsInteger():
		return AsStored, zone
	default:
		return Converted, zone
	}
}

// castZone casts a zone's bounds, and reports whether every value between them is sure to survive that too.
func (r *Reading) castZone(kind Kind, zone filter.Zone) (_ filter.Zone, allFit bool) {
	to := r.cast.To
	if kind == Boolean {
		return zone, to.Kind == types.Bool
	}
	// The text of a fraction is no integer's, though its number rounds to one.
	if !to.IsNumber() || kind != Integer && (kind != Decimal || r.cast.ViaText && to.IsInteger()) {
		return zone, false
	}
	for _, bound := range []*types.Value{&zone.Min, &zone.Max} {
		var err error
		r.value = appendNumber(r.value[:0], bound.Int.Int64(), bound.Scale)
		if *bound, err = r.cast.Apply(r.value); err != nil {
			return zone, false
		}
	}
	return zone, true
}

// AnyZone returns a zone that rules out nothing.
func (r *Reading) AnyZone() filter.Zone {
	zone := filter.Zone{HasValue: true, HasNull: true}
	switch {
	case r.t.Class() == types.Textual:
		zone.Max.Text = "\xff" // Neither UTF-8 nor jsonb starts so.
	case r.t.Class() == types.Floating:
		zone.Min.Float, zone.Max.Float = math.Inf(-1), math.NaN()
	default:
		zone.Min.Int, zone.Max.Int = types.Of(types.LargeInt).IntRange()
	}
	return zone
}
