package placement

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Spans are values that a partition column may have. They ascend, and do not overlap.
type Spans []catalog.Span

// Anything returns the spans of a column of which nothing is known.
func Anything() Spans { return Spans{{Low: catalog.MinValue, High: catalog.MaxValue}} }

// SpansOf returns those of the values that meet a condition on a column of a type.
func SpansOf(t types.Type, c *filter.Condition) (spans Spans) {
	switch c.Test {
	case filter.IsNull:
		return Spans{{Low: catalog.MinValue, High: catalog.MinValue}}
	case filter.In:
		for _, value := range c.Values {
			spans = append(spans, catalog.Span{Low: catalog.DatumOf(value), High: catalog.DatumOf(value)})
		}
		return spans
	case filter.Between:
		span := catalog.Span{Low: inside(t, c.Low, 1, leastValue(t)), High: inside(t, c.High, -1, catalog.MaxValue)}
		if span.Low.Compare(span.High) > 0 {
			return nil
		}
		return Spans{span}
	default:
		return Anything()
	}
}

// leastValue is above NULL, and not above any value.
func leastValue(t types.Type) catalog.Datum {
	if t.IsText() {
		return catalog.Datum{}
	}
	return catalog.Datum{Int: types.Int128{High: -1 << 63}}
}

// inside returns a bound as an inclusive one. That of a text may so come to admit one value more.
func inside(t types.Type, bound filter.Bound, inward int64, unset catalog.Datum) catalog.Datum {
	if !bound.Set {
		return unset
	}
	if next, fits := bound.Value.Int.Add(types.Int128Of(inward)); fits && !bound.Inclusive && !t.IsText() {
		return catalog.Datum{Int: next}
	}
	return catalog.DatumOf(bound.Value)
}

// Intersect returns the values that are in both.
func (a Spans) Intersect(b Spans) (both Spans) {
	for len(a) > 0 && len(b) > 0 {
		if a[0].High.Compare(b[0].High) > 0 {
			a, b = b, a
		}
		if span := a[0]; span.High.Compare(b[0].Low) >= 0 {
			if span.Low.Compare(b[0].Low) < 0 {
				span.Low = b[0].Low
			}
			both = append(both, span)
		}
		a = a[1:]
	}
	return both
}

// Unite returns the values that are in any of some spans, which it reorders.
func Unite(spans []catalog.Span) (united Spans) {
	slices.SortFunc(spans, func(a, b catalog.Span) int { return a.Low.Compare(b.Low) })
	for _, span := range spans {
		switch last := len(united) - 1; {
		case span.Low.Compare(span.High) > 0:
		case last < 0 || united[last].High.Compare(span.Low) < 0:
			united = append(united, span)
		case united[last].High.Compare(span.High) < 0:
			united[last].High = span.High
		}
	}
	return united
}
