package variant

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
)

// role is what a column gives of the value that its path leads to.
type role uint8

const (
	asJSON role = iota + 1
	asText
	asPresence
	asCast
	asCastFailure
)

// Reading computes a path column, or with no Path whole documents, for one goroutine.
type Reading struct {
	role role
	t    types.Type
	cast types.JSONCast
	// keys lead to the value. For a test of presence they stop short of the key that is sought.
	keys   [][]byte
	sought []byte

	value, text []byte
	ends        []uint32
	// results has those of a run once each, and picks says which is each row's.
	results vector.Vector
	picks   []int32
}

// NewReading starts on a column.
func NewReading(column *catalog.Column) Reading {
	r := Reading{role: asJSON, t: column.Type, cast: column.Cast}
	for _, key := range column.Path {
		r.keys = append(r.keys, []byte(key))
	}
	switch last := len(r.keys) - 1; {
	case column.IsCast():
		r.role = asCast
	case column.Cast != types.JSONCast{}:
		r.role = asCastFailure
	case r.t.Kind == types.Text:
		r.role = asText
	case r.t.Kind == types.Bool:
		r.role, r.keys, r.sought = asPresence, r.keys[:last], r.keys[last]
	}
	return r
}

// TestsPresence reports whether the Branch to read is that of the path's parent, with no child but the path.
func (r *Reading) TestsPresence() bool { return r.role == asPresence }

// NeedsRest reports whether the rows of a page that has such strays can be read only with the rest of their documents.
func (r *Reading) NeedsRest(strays Strays) bool {
	return strays > NullStrays || strays == NullStrays && r.role == asJSON || r.role == asPresence
}

// Extract computes a path column from whole documents.
func Extract(column *catalog.Column, documents *vector.Vector) *vector.Vector {
	r, out := NewReading(column), vector.New(column.Type)
	var unsplit Branch
	for row := range documents.Len() {
		r.Append(out, &unsplit, documents, row)
	}
	return out
}

// Append adds one row's value to out. rest may be nil unless r NeedsRest.
func (r *Reading) Append(out *vector.Vector, path *Branch, rest *vector.Vector, row int) {
	if path.has(row) {
		r.value = path.Kind.appendValue(r.value[:0], path.Values, row)
		r.put(out, r.value)
		return
	}
	switch v, found := r.follow(rest, row); {
	case !found:
		out.AppendNull()
	case len(path.live) == 0 || v.Kind() != jsonb.Object:
		r.put(out, v)
	case r.role == asPresence:
		out.Append(types.BoolValue(path.live[0].has(row) || v.Has(r.sought)))
	default:
		r.value = r.appendWhole(r.value[:0], v, path, row)
		r.put(out, r.value)
	}
}

func (r *Reading) follow(rest *vector.Vector, row int) (v jsonb.Value, found bool) {
	if rest == nil || rest.IsNull(row) {
		return nil, false
	}
	v = rest.Text(row)
	for _, key := range r.keys {
		if v, found = v.Field(key); !found {
			return nil, false
		}
	}
	return v, true
}

func (r *Reading) put(out *vector.Vector, v jsonb.Value) {
	switch {
	case r.role == asJSON:
		out.AppendText(v)
	case r.role == asPresence:
		out.Append(types.BoolValue(v.Has(r.sought)))
	case v.Kind() == jsonb.Null:
		out.AppendNull()
	case r.role == asText:
		r.text = v.AppendUnquoted(r.text[:0])
		out.AppendText(r.text)
	default:
		switch cast, err := r.cast.Apply(v); {
		case r.role == asCast && err == nil:
			out.Append(cast)
		case r.role == asCastFailure && err != nil:
			out.AppendText(v)
		default:
			out.AppendNull()
		}
	}
}

// appendWhole appends an object of the rest, with the members that the columns beneath its path took from it.
func (r *Reading) appendWhole(dst []byte, object jsonb.Value, path *Branch, row int) []byte {
	tag, base, branches := len(dst), len(r.ends), path.liveIn(row)
	dst = append(dst, byte(jsonb.Object))
	for key, member := range object.Members() {
		var same *Branch
		for ; len(branches) > 0; branches = branches[1:] {
			if order := jsonb.CompareKeys(branches[0].Key, key); order > 0 {
				break
			} else if order == 0 {
				same = branches[0]
			} else {
				dst = r.appendTaken(dst, tag, branches[0], row)
			}
		}
		if dst = r.endPart(append(dst, key...), tag); same != nil && len(same.live) > 0 && member.Kind() == jsonb.Object {
			dst = r.endPart(r.appendWhole(dst, member, same, row), tag)
		} else {
			dst = r.endPart(append(dst, member...), tag)
		}
	}
	for _, b := range branches {
		dst = r.appendTaken(dst, tag, b, row)
	}
	dst, r.ends = jsonb.EndContainer(dst, tag, r.ends[base:]), r.ends[:base]
	return dst
}

// appendTaken appends a key and its value, if its column has one.
func (r *Reading) appendTaken(dst []byte, tag int, b *Branch, row int) []byte {
	if !b.has(row) {
		return dst
	}
	return r.endPart(b.Kind.appendValue(r.endPart(append(dst, b.Key...), tag), b.Values, row), tag)
}

func (r *Reading) endPart(dst []byte, tag int) []byte {
	r.ends = append(r.ends, uint32(len(dst)-tag-1))
	return dst
}
