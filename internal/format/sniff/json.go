package sniff

import (
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
)

// ForJSON returns the style for values that JSON holds, where only null is NULL.
func (s Style) ForJSON() *Style {
	s.marksText, s.Nulls = true, []string{}
	return &s
}

// kinds is a set of JSON's kinds of value.
type kinds uint8

const (
	boolKind kinds = 1 << iota
	numberKind
	stringKind
	arrayKind
	objectKind
)

// kindOf returns none for null.
func kindOf(value []byte) kinds {
	switch value[0] {
	case 'n':
		return 0
	case 't', 'f':
		return boolKind
	case '"':
		return stringKind
	case '[':
		return arrayKind
	case '{':
		return objectKind
	default:
		return numberKind
	}
}

func (k kinds) isOneScalar() bool { return k == boolKind || k == numberKind || k == stringKind }

// JSONGuess is a Guess for the values of a key. Those that are neither scalars of one kind nor lists of such are jsonb.
type JSONGuess struct {
	// scalars takes those in lists too.
	scalars          *Guess
	declared         types.Type
	values, elements kinds
	scratch          []byte
}

// NewJSONGuess takes a style that is ForJSON, and the column's type if that is known.
func NewJSONGuess(style *Style, declared types.Type) *JSONGuess {
	scalar := declared
	if declared.Kind == types.Array {
		scalar = declared.Element()
	}
	return &JSONGuess{scalars: NewGuess(style, scalar), declared: declared}
}

// Add takes a value that is well formed.
func (g *JSONGuess) Add(value []byte, where func() Sighting) {
	if g.values |= kindOf(value); kindOf(value) != arrayKind {
		g.addScalar(value, where)
		return
	}
	for _, element := range format.Members(value) {
		g.elements |= kindOf(element)
		g.addScalar(element, where)
	}
}

func (g *JSONGuess) addScalar(value []byte, where func() Sighting) {
	switch kindOf(value) {
	case stringKind:
		if g.declared.Kind == types.Unknown {
			g.scalars.isBool, g.scalars.numbers = false, nil
		}
		// A bad escape is reported when its row is read.
		text, _ := jsonb.Unquote(value, &g.scratch)
		g.scalars.Add(text, where)
	case boolKind, numberKind:
		g.scalars.Add(value, where)
	}
}

// JSONForm is a Form for the values of a key.
type JSONForm struct {
	Type   types.Type
	scalar *Form
	// kind, unless it is none, is what the scalars must be.
	kind kinds
}

// SettleJSON is Settle.
func SettleJSON(names []string, guesses []*JSONGuess) ([]*JSONForm, error) {
	forms, scalars := make([]*JSONForm, len(guesses)), make([]*Guess, len(guesses))
	for i, g := range guesses {
		forms[i], scalars[i] = &JSONForm{}, g.scalars
		switch {
		case g.declared.Kind != types.Unknown:
			forms[i].Type = g.declared
		case g.values == 0 || g.values.isOneScalar():
			forms[i].kind = g.values
		case g.values == arrayKind && g.elements.isOneScalar():
			forms[i].Type.Kind, forms[i].kind = types.Array, g.elements
		default:
			scalars[i] = NewGuess(g.scalars.style, types.Of(types.JSONB))
		}
	}
	settled, err := Settle(names, scalars, true)
	for i, scalar := range settled {
		if f := forms[i]; f.Type.Kind == types.Array {
			f.Type, f.scalar = types.ArrayOf(scalar.Type), scalar
		} else {
			f.Type, f.scalar = scalar.Type, scalar
		}
	}
	return forms, err
}

// IsDeclared reports whether the type is the user's, or takes any value.
func (f *JSONForm) IsDeclared() bool { return f.scalar.isDeclared }

// Scratch is the room that one thread needs to read JSON's values.
type Scratch struct {
	text, held []byte
	array      types.ArrayBuilder
}

// Append adds a value that is well formed, or nil for one that is absent.
func (f *JSONForm) Append(v *vector.Vector, value []byte, scratch *Scratch) (err error) {
	var read types.Value
	switch {
	case value == nil || kindOf(value) == 0:
		read = types.Null
	case f.Type.Kind != types.Array:
		read, err = f.scalarOf(value, scratch)
	case kindOf(value) == arrayKind:
		read, err = f.arrayOf(value, scratch)
	default:
		err = misfit(f.Type)
	}
	if err == nil {
		v.Append(read)
	}
	return err
}

func (f *JSONForm) scalarOf(value []byte, scratch *Scratch) (_ types.Value, err error) {
	switch kind, t := kindOf(value), f.scalar.Type; {
	case kind == 0:
		return types.Null, nil
	case t.Kind == types.JSON || t.Kind == types.JSONB:
	case f.kind != 0 && kind != f.kind:
		return types.Value{}, misfit(f.Type)
	case kind == stringKind:
		if value, err = jsonb.Unquote(value, &scratch.text); err != nil {
			return types.Value{}, err
		}
	}
	return f.scalar.value(value)
}

func (f *JSONForm) arrayOf(value []byte, scratch *Scratch) (_ types.Value, err error) {
	scratch.array.Reset()
	for _, element := range format.Members(value) {
		read, err := f.scalarOf(element, scratch)
		if err != nil {
			return read, err
		}
		scratch.array.Add(f.scalar.Type, read)
	}
	scratch.held, err = scratch.array.AppendTo(scratch.held[:0])
	return types.Borrowed(scratch.held), err
}
