package secondary

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// subject is what a structure's terms say of a column that a scan tests.
type subject struct {
	// path starts its terms, and has no room to spare.
	path []byte
	// t is the type of the values in those, which have the tag.
	t                   types.Type
	tag                 tag
	isArray, isDocument bool
}

// subjectOf returns false if a structure of a column of the stored type has no terms for the tested one.
func subjectOf(s *catalog.Structure, stored types.Type, tested *catalog.Column) (subject, bool) {
	switch {
	case stored.Kind == types.Array:
		return subject{t: stored.Element(), isArray: true}, tested.Path == nil
	case stored.Kind != types.JSONB:
		return subject{t: stored}, tested.Path == nil
	case len(tested.Path) == 0 || !tested.Type.IsText() && !tested.Cast.To.IsInteger():
		return subject{}, false
	}
	within := subject{t: textType, isDocument: true}
	if tested.Cast.To.IsInteger() {
		within.t, within.tag = tested.Cast.To, integerTag
	}
	if len(s.Path) > 0 {
		return within, slices.Equal(s.Path, tested.Path)
	}
	within.path = slices.Clip(appendPath(nil, tested.Path))
	return within, len(within.path) <= maxPathBytes
}

func (s *subject) term(v types.Value) []byte { return appendTerm(s.path, s.tag, s.t, v) }

func (s *subject) marker(tag tag) []byte { return append(s.path, byte(tag)) }

// present returns the markers of the rows that are not NULL.
func (s *subject) present() span {
	if s.isDocument {
		return span{low: s.marker(presentTag), high: s.marker(presentIntegerTag + 1)}
	}
	return span{low: s.marker(presentTag)}
}

// every returns the terms of all values.
func (s *subject) every() span { return span{low: s.marker(s.tag), high: s.marker(s.tag + 1)} }

// between returns the terms within two bounds.
func (s *subject) between(low, high filter.Bound) span {
	within := s.every()
	// With a byte more, a term comes just before the next.
	if low.Set {
		if within.low = s.term(low.Value); !low.Inclusive {
			within.low = append(within.low, 0)
		}
	}
	if high.Set {
		if within.high = s.term(high.Value); high.Inclusive {
			within.high = append(within.high, 0)
		}
	}
	return within
}
