package sniff

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Form is a column's type, and how its values are spelled. It never changes.
//
// An inferred one takes only what its sample could have had, where SQL would
// drop the zeros of 007 or the time of a date. A declared one also takes SQL's spellings.
type Form struct {
	Type       types.Type
	style      *Style
	isDeclared bool
	notation   notation
	// The first of dates that fits a value reads it. If mustAgree, the others that do must find the same.
	dates     []Pattern
	mustAgree bool
}

// IsDeclared reports whether the user gave the type.
func (f *Form) IsDeclared() bool { return f.isDeclared }

// Append adds a field of valid text to a vector of the form's type.
func (f *Form) Append(v *vector.Vector, text []byte) error {
	if f.style.isNull(text) {
		v.AppendNull()
		return nil
	} else if f.Type.Kind == types.Text {
		v.AppendText(text)
		return nil
	}
	value, err := f.value(text)
	if err == nil {
		v.Append(value)
	}
	return err
}

// value may return text that shares the field's bytes.
func (f *Form) value(text []byte) (types.Value, error) {
	if f.Type.IsText() {
		text, err := f.Type.FitText(text)
		return types.Borrowed(text), err
	}
	if text = trim(text); f.style.isMissing(text) {
		return types.Null, nil
	}
	switch kind := f.Type.Kind; {
	case isNumber(f.Type):
		return f.number(text)
	case f.dates != nil:
		return f.date(text)
	case kind == types.Time && !f.isDeclared:
		if m, ok := scanTime(text); ok {
			return types.IntValue(m.clock()), nil
		}
	case kind == types.Bool && (isWord(text, "true") || isWord(text, "false")):
		return types.BoolValue(text[0]|0x20 == 't'), nil
	case f.isDeclared || kind == types.UUID:
		return f.style.Clock.ParseText(f.Type, text)
	}
	return types.Value{}, misfit(f.Type)
}

func misfit(t types.Type) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "value does not fit the column's type %s", t)
}

func (f *Form) number(text []byte) (types.Value, error) {
	n, ok := f.notation.scan(text)
	switch kind := f.Type.Kind; {
	case !ok && (f.isDeclared && f.notation.point == '.' || isNotFinite(text) && f.Type.Class() == types.Floating):
		return types.ParseText(f.Type, text)
	case !ok && f.isDeclared:
		return types.Value{}, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type %s with a decimal comma: "%s"`, kind, text)
	case !ok || n.isCode && !f.isDeclared && !f.style.marksText:
		return types.Value{}, misfit(f.Type)
	case n.isSmall() && (kind == types.Numeric || kind == types.BigInt && !n.hasPoint):
		return types.Value{Int: types.Int128Of(n.value), Scale: uint8(n.fraction)}, nil
	}
	plain := f.notation.plain(text)
	value, err := types.ParseText(f.Type, plain)
	if f.isDeclared {
		return value, err
	}
	w := numbering{notation: f.notation}
	if w.add(n, text); err != nil || f.Type.Kind == types.Numeric && w.notNumeric || f.Type.Kind == types.Double && w.notFloat {
		return types.Value{}, misfit(f.Type)
	}
	return value, nil
}

func (f *Form) date(text []byte) (types.Value, error) {
	fits := func(p Pattern) bool {
		_, ok := p.scan(text)
		return ok
	}
	for i, p := range f.dates {
		m, ok := p.scan(text)
		if !ok {
			continue
		}
		for _, rival := range f.dates[i+1:] {
			if other, ok := rival.scan(text); f.mustAgree && ok && other != m {
				return ambiguousDate(text, rival)
			}
		}
		return f.moment(m)
	}
	if !f.isDeclared {
		return types.Value{}, misfit(f.Type)
	} else if i := slices.IndexFunc(rivalDates, fits); i >= 0 {
		// SQL would take the month to be first.
		return ambiguousDate(text, rivalDates[i])
	} else if i := slices.IndexFunc(plainDates, fits); i >= 0 {
		m, _ := plainDates[i].scan(text)
		return f.moment(m)
	}
	return f.style.Clock.ParseText(f.Type, text)
}

func ambiguousDate(text []byte, example Pattern) (types.Value, error) {
	return types.Value{}, sqlerr.New(sqlerr.InvalidDatetimeFormat, `date "%s" is not spelled like those before it, or is ambiguous`, text).
		WithHint("Say how dates are spelled, as in dateformat => '%s'.", example)
}

func (f *Form) moment(m moment) (types.Value, error) {
	local := m.days()*types.MicrosPerDay + m.clock()
	switch kind := f.Type.Kind; {
	case !f.isDeclared && (kind == types.Date && m.hasClock || kind == types.Timestamp && m.hasZone):
		return types.Value{}, misfit(f.Type)
	case kind == types.Date:
		return types.IntValue(m.days()), nil
	case f.Type.Precision < types.MaxTimestampPrecision || kind == types.TimestampTZ && !m.hasZone:
		return f.style.Clock.ParseText(f.Type, m.iso())
	case kind == types.TimestampTZ:
		return types.IntValue(local - int64(m.eastMinutes)*types.MicrosPerMinute), nil
	default:
		return types.IntValue(local), nil
	}
}
