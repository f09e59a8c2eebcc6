package secondary

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/encoding"
)

// Terms sort as their values do, whatever the column's width, and none is a prefix of another.
//
//	term   | for each key of a JSON path: FF | key(s) | tag(1) | the value or word as a part of a key, for valueTag |

// tag numbers are stored, so they never change. A term with any but valueTag is a marker.
type tag byte

const (
	valueTag tag = 0
	// presentTag marks a value that is not NULL.
	presentTag tag = 1
	// nullElementTag marks an array that has a NULL.
	nullElementTag tag = 2
	// overlongTag stands in for a text or a word that is longer than the index keeps.
	overlongTag tag = 3
	// containerTag marks a path that leads to an object or an array, whose text has no terms.
	containerTag tag = 4
	// unreadTag is the only term of a row that passes maxValueBytes.
	unreadTag tag = 5

	keyTag = 0xFF
)

// These limits belong to the stored format. They keep the terms of one row within a few tens of times its size.
const (
	maxValueBytes = 1 << 20
	maxPathBytes  = 256
)

var textType = types.Of(types.Text)

func appendKey[T string | []byte](path []byte, key T) []byte {
	return encoding.AppendSized(append(path, keyTag), key)
}

func appendPath(dst []byte, path []string) []byte {
	for _, key := range path {
		dst = appendKey(dst, key)
	}
	return dst
}

func appendValue(path []byte, t types.Type, v types.Value) []byte {
	return keys.AppendValue(append(path, byte(valueTag)), t, v)
}

func appendText(path, text []byte) []byte { return appendValue(path, textType, types.Borrowed(text)) }

// appendWord appends the text that a part of a key holds.
func appendWord(dst, part []byte) []byte {
	const lowEscape, highEscape = 0x02, 0xFE
	for i := 0; i < len(part)-1; i++ {
		if part[i] == lowEscape || part[i] == highEscape {
			i++
		}
		dst = append(dst, part[i])
	}
	return dst
}

// cutsWords reports whether an inverted index of a column of type t holds words, and not values.
func cutsWords(s *catalog.Structure, t types.Type) bool {
	isWhole := s.Analyzer.Parser == search.Whole && s.Analyzer.Replace == ""
	return s.Analyzer != search.Analyzer{} && !isWhole && (t.IsText() || t.Kind == types.JSONB)
}

// sink takes the contents of a row. It may append to a path, and keeps none of the bytes.
type sink interface {
	text(path, text []byte)
	number(term []byte)
	mark(path []byte, tag tag)
}

// walker takes apart the rows of a column of type t: plain values, arrays or JSON documents.
type walker struct {
	t types.Type
	// only is the one path of a document to walk, which its terms then leave out.
	only          []string
	path, printed []byte
}

func (w *walker) walk(to sink, v *vector.Vector, row int) {
	if v.IsNull(row) {
		return
	}
	if w.path == nil {
		w.path = make([]byte, 0, 4*maxPathBytes)
	}
	if w.t.Class() != types.Textual {
		to.number(appendValue(w.path, w.t, v.Value(row)))
		to.mark(w.path, presentTag)
		return
	}
	switch held := v.Text(row); {
	case len(held) > maxValueBytes:
		to.mark(w.path, unreadTag)
	case w.t.Kind == types.JSONB:
		w.walkDocument(to, held)
	case w.t.Kind == types.Array:
		w.walkArray(to, types.ReadArray(held))
	default:
		to.text(w.path, held)
		to.mark(w.path, presentTag)
	}
}

func (w *walker) walkArray(to sink, array types.ArrayView) {
	t := w.t.Element()
	for i := range array.Len() {
		switch {
		case array.IsNull(i):
			to.mark(w.path, nullElementTag)
		case t.Class() == types.Textual:
			to.text(w.path, array.Text(i))
		default:
			to.number(appendValue(w.path, t, array.Value(t, i)))
		}
	}
	to.mark(w.path, presentTag)
}

func (w *walker) walkDocument(to sink, value jsonb.Value) {
	if len(w.only) == 0 {
		w.walkMembers(to, w.path, value)
		return
	}
	for _, key := range w.only {
		value, _ = value.Field([]byte(key))
	}
	w.walkMember(to, w.path, value)
}

func (w *walker) walkMembers(to sink, path []byte, object jsonb.Value) {
	if object.Kind() != jsonb.Object {
		return
	}
	for key, member := range object.Members() {
		if longer := appendKey(path, key); len(longer) <= maxPathBytes {
			w.walkMember(to, longer, member)
			w.walkMembers(to, longer, member)
		}
	}
}

// walkMember takes a value as ->> gives it.
func (w *walker) walkMember(to sink, path []byte, value jsonb.Value) {
	switch kind := value.Kind(); {
	case kind == jsonb.Null:
		return
	case kind.IsScalar():
		w.printed = value.AppendUnquoted(w.printed[:0])
		to.text(path, w.printed)
	default:
		to.mark(path, containerTag)
	}
	to.mark(path, presentTag)
}

// subject is what a structure's terms say of a column that a scan tests.
type subject struct {
	// path starts its terms, and has no room to spare.
	path []byte
	// t is the type of the values in those.
	t                   types.Type
	isArray, isDocument bool
}

// subjectOf returns false if a structure of a column of the stored type has no terms for the tested one.
func subjectOf(s *catalog.Structure, stored types.Type, tested *catalog.Column) (subject, bool) {
	switch {
	case stored.Kind == types.Array:
		return subject{t: stored.Element(), isArray: true}, tested.Path == nil
	case stored.Kind != types.JSONB:
		return subject{t: stored}, tested.Path == nil
	case len(tested.Path) == 0 || !tested.Type.IsText():
		return subject{}, false
	case len(s.Path) > 0:
		return subject{t: textType, isDocument: true}, slices.Equal(s.Path, tested.Path)
	}
	path := slices.Clip(appendPath(nil, tested.Path))
	return subject{path: path, t: textType, isDocument: true}, len(path) <= maxPathBytes
}

func (s *subject) term(v types.Value) []byte { return appendValue(s.path, s.t, v) }

func (s *subject) marker(tag tag) []byte { return append(s.path, byte(tag)) }
