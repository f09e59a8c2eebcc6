package format

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/troupe-db/troupe/internal/catalog"
)

// In JSON, a field is a value's text in the data, without a string's quotes. A string that has escapes
// is the complement of that, so that it stays out of the fast paths. A JSON null is nullField.
var absentField = field{start: 2}

// jsonTarget is a place in a row that fields are taken from, or that leads to such a place.
// The targets of a row make a tree, so that one pass finds all its fields.
type jsonTarget struct {
	// fields take the value itself, and inner are all those that lie within it.
	fields, inner []int
	keys          map[string]*jsonTarget
	elements      map[int]*jsonTarget
	// folded has the keys in lower case, where they match regardless of case.
	folded map[string]*jsonTarget

	// members are those that objects at this place have had, by their leads. start comes before an object's first.
	members map[string]*jsonMember
	start   jsonMember
}

// jsonMember is a key as it is written, and what it means. Objects mostly repeat the keys
// of the one before in order, so one comparison is all that a key costs.
type jsonMember struct {
	// lead is the text from the end of the value before, or from the opening brace, up to the value.
	lead string
	// words has the start of lead, and masks tells which of their bytes it fills.
	words, masks [leadWords]uint64
	// next followed this member the last time.
	next *jsonMember
	// target is nil for a key that nothing is taken from. If the key only fills one field, that is field, which is else negative.
	target *jsonTarget
	field  int
	// inexact says that the key matches only regardless of case.
	inexact bool
}

const (
	leadWords = 3
	// These bound what a parser remembers of input whose keys keep changing.
	maxMembers   = 2048
	maxLeadBytes = 256
)

func targetsByName(fields []catalog.Column) *jsonTarget {
	row := &jsonTarget{folded: map[string]*jsonTarget{}}
	for i, f := range fields {
		target := row.add(jsonPath{{key: f.Name, index: byKey}}, i)
		if lower := strings.ToLower(f.Name); row.folded[lower] == nil {
			row.folded[lower] = target
		}
	}
	return row
}

func targetsByPath(paths ...jsonPath) *jsonTarget {
	row := &jsonTarget{}
	for i, path := range paths {
		before, _ := path.cutAtWildcard()
		row.add(before, i)
	}
	return row
}

// add has a field taken from the end of a path, and returns the target there.
func (t *jsonTarget) add(path jsonPath, field int) *jsonTarget {
	for _, step := range path {
		if t.inner = append(t.inner, field); step.index == byKey {
			t = targetIn(&t.keys, step.key)
		} else {
			t = targetIn(&t.elements, step.index)
		}
	}
	t.fields = append(t.fields, field)
	return t
}

func targetIn[K comparable](targets *map[K]*jsonTarget, key K) *jsonTarget {
	if *targets == nil {
		*targets = map[K]*jsonTarget{}
	}
	if (*targets)[key] == nil {
		(*targets)[key] = &jsonTarget{}
	}
	return (*targets)[key]
}

// jsonMatcher finds the fields of a row as it checks the row's syntax.
type jsonMatcher struct {
	jsonScanner
	// row takes the fields. Those of keys in another case wait in inexact, since an exact key wins wherever it stands.
	row     []field
	inexact []inexactField
	// passing stands for a member that is not remembered.
	passing jsonMember
	name    []byte
}

type inexactField struct {
	n     int
	value field
}

// match fills row from the value at i.
func (m *jsonMatcher) match(t *jsonTarget, row []field, i int) int {
	m.row, m.inexact = row, m.inexact[:0]
	for n := range row {
		row[n] = absentField
	}
	end := m.enter(t, i, 0)
	for _, f := range slices.Backward(m.inexact) {
		if row[f.n] == absentField {
			row[f.n] = f.value
		}
	}
	return end
}

// value is skip that takes the fields of a target, which may be nil.
func (m *jsonMatcher) value(t *jsonTarget, i, depth int) int {
	if t == nil {
		return m.skip(i, depth)
	}
	// The last of equal keys wins, whatever its value lacks.
	for _, n := range t.inner {
		m.row[n] = absentField
	}
	return m.enter(t, i, depth)
}

func (m *jsonMatcher) enter(t *jsonTarget, i, depth int) (end int) {
	switch c := m.at(i); {
	case c == '{' && t.keys != nil:
		end = m.object(t, i, depth+1)
	case c == '[' && t.elements != nil:
		end = m.array(t, i, depth+1)
	default:
		end = m.skip(i, depth)
	}
	if end >= 0 {
		for _, n := range t.fields {
			m.row[n] = m.fieldOf(i, end)
		}
	}
	return end
}

// fieldOf returns the field for a well formed value.
func (s *jsonScanner) fieldOf(start, end int) field {
	switch s.data[start] {
	case 'n':
		return nullField
	case '"':
		return stringField(start, end, bytes.IndexByte(s.data[start:end], '\\') >= 0)
	default:
		return field{int32(start), int32(end)}
	}
}

func stringField(start, end int, escaped bool) field {
	if escaped {
		return field{^int32(start + 1), ^int32(end - 1)}
	}
	return field{int32(start + 1), int32(end - 1)}
}

// span undoes fieldOf for any value but null.
func (s *jsonScanner) span(f field) (start, end int) {
	if f.start < 0 {
		f = field{^f.start, ^f.end}
	}
	if s.at(int(f.start)-1) == '"' {
		return int(f.start) - 1, int(f.end) + 1
	}
	return int(f.start), int(f.end)
}

func (m *jsonMatcher) array(t *jsonTarget, i, depth int) int {
	if i = m.space(i + 1); m.at(i) == ']' {
		return i + 1
	}
	for index := 0; ; index++ {
		if i = m.value(t.elements[index], i, depth); i < 0 {
			return i
		}
		switch i = m.space(i); m.at(i) {
		case ',':
			i = m.space(i + 1)
		case ']':
			return i + 1
		default:
			return ^i
		}
	}
}

func (m *jsonMatcher) object(t *jsonTarget, i, depth int) int {
	data, le := m.data, binary.LittleEndian
	for last := &t.start; i >= 0; {
		member, expected := last.next, false
		if member != nil && i+leadWords*8 <= len(data) && len(member.lead) <= leadWords*8 {
			text := (*[leadWords * 8]byte)(data[i:])
			expected = (le.Uint64(text[0:])^member.words[0])&member.masks[0]|(le.Uint64(text[8:])^member.words[1])&member.masks[1]|
				(le.Uint64(text[16:])^member.words[2])&member.masks[2] == 0
		} else if member != nil {
			expected = len(data)-i >= len(member.lead) && string(data[i:i+len(member.lead)]) == member.lead
		}
		if expected {
			i += len(member.lead)
		} else if member, i = m.nextMember(t, last, i); member == nil {
			return i
		}
		last = member

		var f field
		switch c := m.at(i); {
		case member.field < 0:
			i = m.memberValue(member, m.space(i), depth)
			continue
		case c == '"':
			end, escaped := m.quoted(i)
			f, i = stringField(i, end, escaped), end
		case c-'0' <= 9:
			end := m.number(i)
			f, i = field{int32(i), int32(end)}, end
		default:
			start := m.space(i)
			if i = m.skip(start, depth); i >= 0 {
				f = m.fieldOf(start, i)
			}
		}
		m.row[member.field] = f
	}
	return i
}

func (m *jsonMatcher) memberValue(member *jsonMember, i, depth int) int {
	if !member.inexact {
		return m.value(member.target, i, depth)
	}
	end := m.skip(i, depth)
	for _, n := range member.target.fields {
		if end >= 0 {
			m.inexact = append(m.inexact, inexactField{n, m.fieldOf(i, end)})
		}
	}
	return end
}

// nextMember reads a lead that was not expected. It returns nil at the object's end, and at a fault.
func (m *jsonMatcher) nextMember(t *jsonTarget, last *jsonMember, from int) (*jsonMember, int) {
	i := from
	if last == &t.start {
		i++
	}
	switch i = m.space(i); {
	case m.at(i) == '}':
		return nil, i + 1
	case last == &t.start:
	case m.at(i) == ',':
		i = m.space(i + 1)
	default:
		return nil, ^i
	}
	key, i := m.key(i)
	if i < 0 {
		return nil, i
	}
	lead := m.data[from:i]
	member := t.members[string(lead)]
	if member == nil {
		if m.passing = m.resolve(t, key); len(lead) > maxLeadBytes || len(t.members) == maxMembers {
			return &m.passing, i
		}
		member = t.remember(m.passing, lead)
	}
	// What passing stands for may be in another object by now.
	if last != &m.passing {
		last.next = member
	}
	return member, i
}

func (m *jsonMatcher) resolve(t *jsonTarget, key []byte) (member jsonMember) {
	var err error
	if m.name, err = jsontext.AppendUnquote(m.name[:0], key); err == nil {
		if member.target = t.keys[string(m.name)]; member.target == nil && t.folded != nil {
			member.target = t.folded[string(bytes.ToLower(m.name))]
			member.inexact = member.target != nil
		}
	}
	member.field = -1
	if found := member.target; found != nil && !member.inexact && len(found.fields) == 1 && found.inner == nil {
		member.field = found.fields[0]
	}
	return member
}

func (t *jsonTarget) remember(member jsonMember, lead []byte) *jsonMember {
	member.lead = string(lead)
	for i, c := range lead[:min(len(lead), leadWords*8)] {
		member.words[i/8] |= uint64(c) << (i % 8 * 8)
		member.masks[i/8] |= 0xff << (i % 8 * 8)
	}
	if t.members == nil {
		t.members = map[string]*jsonMember{}
	}
	t.members[member.lead] = &member
	return &member
}
