package filter

import "github.com/troupe-db/troupe/internal/types"

// Zone is what is known of some rows without reading them.
type Zone struct {
	// If HasValue, every value lies from Min to Max. Neither need occur.
	Min, Max          types.Value
	HasValue, HasNull bool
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
	case c.Test == In:
		at, _ := c.search(t, z.Min)
		some = at < len(c.Values) && types.Compare(t, c.Values[at], z.Max) <= 0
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
