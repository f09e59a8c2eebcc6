package filter

import "github.com/troupe-db/troupe/internal/types"

// Zone is what is known of some rows without reading them.
type Zone struct {
	// If HasValue, every value lies from Min to Max. Neither need occur.
	Min, Max          types.Value
	HasValue, HasNull bool
}

// Widen makes z cover other too.
func (z *Zone) Widen(t types.Type, other *Zone) {
	if other.HasValue && (!z.HasValue || types.Compare(t, other.Min, z.Min) < 0) {
		z.Min = other.Min
	}
	if other.HasValue && (!z.HasValue || types.Compare(t, other.Max, z.Max) > 0) {
		z.Max = other.Max
	}
	z.HasValue, z.HasNull = z.HasValue || other.HasValue, z.HasNull || other.HasNull
}

// Verdict says which rows of a zone meet a condition.
type Verdict uint8

const (
	NoRow Verdict = iota
	// SomeRows is any number: the rows must be read to tell.
	SomeRows
	EveryRow
)

// Judge returns which rows of a zone of type t meet c.
func (c *Condition) Judge(t types.Type, z *Zone) Verdict {
	var some, every bool
	switch {
	case c.Test == IsNull:
		some, every = z.HasNull, !z.HasValue
	case !z.HasValue:
	case c.Test == Member:
		some = c.Set.mayHoldWithin(z.Min, z.Max) && (len(c.Values) == 0 || c.listsWithin(t, z))
	case c.Test == In:
		some = c.listsWithin(t, z)
		every = !z.HasNull && types.Compare(t, z.Min, z.Max) == 0
	default:
		some = c.meetsLow(t, z.Max) && c.meetsHigh(t, z.Min)
		every = !z.HasNull && c.meetsLow(t, z.Min) && c.meetsHigh(t, z.Max)
	}
	switch {
	case !some:
		return NoRow
	case every:
		return EveryRow
	default:
		return SomeRows
	}
}

func (c *Condition) listsWithin(t types.Type, z *Zone) bool {
	at, _ := c.search(t, z.Min)
	return at < len(c.Values) && types.Compare(t, c.Values[at], z.Max) <= 0
}
