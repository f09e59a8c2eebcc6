package sniff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// Settle gives each column its type and spelling. One whose own values leave that open follows the other columns.
// If expectsPoint, as in a file that separates its fields by commas, 1.234 needs no such proof.
func Settle(names []string, guesses []*Guess, expectsPoint bool) ([]*Form, error) {
	shown := proofs{expectsPoint: expectsPoint}
	for _, g := range guesses {
		shown.add(g)
	}
	forms := make([]*Form, len(guesses))
	for i, g := range guesses {
		forms[i] = &Form{Type: g.declared, style: g.style, isDeclared: g.declared.Kind != types.Unknown}
		if err := shown.settle(g, forms[i]); err != nil {
			err.Message = fmt.Sprintf(`column "%s" is ambiguous: %s`, names[i], err.Message)
			err.Where = g.doubt.Place(names[i])
			return nil, err
		}
	}
	return forms, nil
}

// Place is an error's Where. The column may be empty.
func (s Sighting) Place(column string) string {
	const shownRunes = 100
	place := fmt.Sprintf(`file "%s"`, s.File)
	if s.Line > 0 {
		place += fmt.Sprintf(", line %d", s.Line)
	}
	if column != "" {
		place += ", column " + column
	}
	if s.Value != "" {
		place += fmt.Sprintf(`: "%.*s"`, shownRunes, strings.ReplaceAll(strings.ToValidUTF8(s.Value, "\uFFFD"), "\x00", "\uFFFD"))
	}
	return place
}

// proofs are the spellings that some column can only have.
type proofs struct {
	expectsPoint, point, comma bool
	dates                      []Pattern
}

func (p *proofs) add(g *Guess) {
	if len(g.numbers) == 1 && g.numbers[0].hasPoint {
		p.point, p.comma = p.point || g.numbers[0].point == '.', p.comma || g.numbers[0].point == ','
	}
	if len(g.dates) == 1 {
		p.dates = append(p.dates, g.dates[0])
	}
}

func (p *proofs) settle(g *Guess, f *Form) *sqlerr.Error {
	kind := f.Type.Kind
	switch {
	case f.isDeclared && isNumber(f.Type):
		return p.settleNumber(g, f)
	case kind == types.Date || kind == types.Timestamp || kind == types.TimestampTZ:
		return p.settleDate(g, f)
	case f.isDeclared:
	case !g.hasValues || g.isText():
		f.Type = types.Of(types.Text)
	case g.isBool:
		f.Type = types.Of(types.Bool)
	case g.isTime:
		f.Type = types.Of(types.Time)
	case g.isUUID:
		f.Type = types.Of(types.UUID)
	case len(g.dates) > 0:
		return p.settleDate(g, f)
	default:
		return p.settleNumber(g, f)
	}
	return nil
}

func isNumber(t types.Type) bool { return t.Kind >= types.TinyInt && t.Kind <= types.Numeric }

func (p *proofs) settleNumber(g *Guess, f *Form) *sqlerr.Error {
	w, isTold := g.numbers[0], g.style.Point != 0 || g.style.Thousands != ""
	switch {
	case len(g.numbers) == 1:
	case p.comma && !p.point && !(p.expectsPoint && w.hasPoint):
		w = g.numbers[1]
	case g.doubt.Value == "", p.point && !p.comma, p.expectsPoint && w.hasPoint, g.style.Thousands != "" && w.hasPoint:
	default:
		return sqlerr.New(sqlerr.InvalidTextRepresentation, `"%s" may have a decimal separator or one of thousands`, g.doubt.Value).
			WithHint("Add the option decimal_separator => '.' or decimal_separator => ','.")
	}
	if f.notation = w.notation; !w.hasGroups && !isTold && !p.comma {
		// A later 1,234 would be a guess.
		f.notation.groups = nil
	}
	switch {
	case f.isDeclared:
	case w.point == ',' && !isTold && (!p.comma || p.point && p.expectsPoint):
		// 192.168.100.200 is no number, and neither is 1,2 beside 1.5.
		f.Type = types.Of(types.Text)
	case !w.notInteger:
		f.Type = types.Of(types.BigInt)
	case !w.notNumeric:
		f.Type = types.Of(types.Numeric)
	case !w.notFloat:
		f.Type = types.Of(types.Double)
	default:
		f.Type = types.Of(types.Text)
	}
	return nil
}

func (p *proofs) settleDate(g *Guess, f *Form) *sqlerr.Error {
	switch {
	case f.isDeclared:
	case g.hasZone:
		f.Type = types.Of(types.TimestampTZ)
	case g.hasClock:
		f.Type = types.Of(types.Timestamp)
	default:
		f.Type = types.Of(types.Date)
	}
	if f.dates = g.dates; g.style.Dates != nil || len(g.dates) == 1 {
		return nil
	}
	f.dates = slices.DeleteFunc(slices.Clone(g.dates), func(d Pattern) bool { return !slices.Contains(p.dates, d) })
	switch {
	case len(f.dates) == 1:
	case g.doubt.Value == "":
		// The sample's days are the same either way. A later one must be too.
		f.dates, f.mustAgree = g.dates, true
	default:
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, `"%s" may be a date as %s or as %s`, g.doubt.Value, g.dates[0], g.dates[1]).
			WithHint("Add the option dateformat => '%s' or dateformat => '%s'.", g.dates[0], g.dates[1])
	}
	return nil
}
