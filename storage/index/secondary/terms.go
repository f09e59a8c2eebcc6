package secondary

import (
	"slices"
	"strconv"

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
//	term   | for each key of a JSON path: FF | key(s) | tag(1) | the value or word as a part of a key, for valueTag and integerTag |

// tag numbers are stored, so they never change. A term with any but the first two is a marker.
type tag byte

const (
	valueTag tag = 0
	// integerTag is for a JSON integer, which has such a term besides those of its text.
	integerTag tag = 1
	// presentTag marks a value that is not NULL, unless presentIntegerTag does, as it is such an integer.
	presentTag        tag = 2
	presentIntegerTag tag = 3
	// nullElementTag marks an array that has a NULL.
	nullElementTag tag = 4
	// overlongTag stands in for a text or a word that is longer than the index keeps.
	overlongTag tag = 5
	// containerTag marks a path that leads to an object or an array, whose text has no terms.
	containerTag tag = 6
	// unreadTag marks a row that passes maxValueBytes or maxRowTermBytes. Any other terms of it say nothing.
	unreadTag tag = 7

	keyTag = 0xFF
)

// These limits bound the terms of one row. Only maxPathBytes is known to a reader, and so belongs to the stored format.
const (
	maxValueBytes = 1 << 20
	maxPathBytes  = 256
	// maxRowTermBytes is for a document, each of whose words repeats its path.
	maxRowTermBytes = 4 * maxValueBytes
)

var textType, bigIntType = types.Of(types.Text), types.Of(types.BigInt)

func appendKey[T string | []byte](path []byte, key T) []byte {
	return encoding.AppendSized(append(path, keyTag), key)
}

func appendPath(dst []byte, path []string) []byte {
	for _, key := range path {
		dst = appendKey(dst, key)
	}
	return dst
}

func appendTerm(path []byte, tag tag, t types.Type, v types.Value) []byte {
	return keys.AppendValue(append(path, byte(tag)), t, v)
}

func appendValue(path []byte, t types.Type, v types.Value) []byte {
	return appendTerm(path, valueTag, t, v)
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
		if to.text(path, w.printed); kind == jsonb.Number && !slices.Contains(w.printed, '.') {
			if n, err := strconv.ParseInt(string(w.printed), 10, 64); err == nil {
				to.number(appendTerm(path, integerTag, bigIntType, types.IntValue(n)))
				to.mark(path, presentIntegerTag)
				return
			}
		}
	default:
		to.mark(path, containerTag)
	}
	to.mark(path, presentTag)
}
