// Package sniff works out from a sample how a file is laid out, and what its columns are called and hold.
//
// It never picks between two readings that give different values: where the sample leaves both open, the
// error names the option that settles it. A column that fits no other type is text, which loses nothing.
package sniff

import (
	"bytes"
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

// Style is what a user has said of how values are spelled. The zero value leaves it all to be found out.
type Style struct {
	Clock types.Clock
	// Dates are tried before ISO's spelling, and in place of all others.
	Dates []Pattern
	// Point is the decimal separator, or 0.
	Point     byte
	Thousands string
	// Nulls, unless nil, are the only spellings of NULL.
	Nulls []string
	// marksText says that the format tells numbers from text, and has one notation for them.
	marksText bool
}

// missingWords stand for NULL among values that are otherwise not text.
var missingWords = []string{"", "NULL", "null", "NA", "N/A", "n/a", "#N/A", `\N`}

// isNull reports whether a field is NULL whatever its type.
func (s *Style) isNull(text []byte) bool {
	if s.Nulls == nil {
		return len(text) == 0
	}
	return isAmong(text, s.Nulls)
}

func (s *Style) isMissing(trimmed []byte) bool {
	return len(trimmed) == 0 || s.Nulls == nil && !isDigit(trimmed[0]) && isAmong(trimmed, missingWords)
}

func isAmong(text []byte, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return word == string(text) })
}

func (s *Style) notations() []notation {
	if s.marksText {
		return []notation{{point: '.'}}
	}
	var allowed []notation
	for _, w := range notations {
		if s.Thousands != "" {
			w.groups = []string{s.Thousands}
		}
		if (s.Point == 0 || s.Point == w.point) && s.Thousands != string(w.point) {
			allowed = append(allowed, w)
		}
	}
	return allowed
}

// Guess gathers what a column's values could all be.
type Guess struct {
	style *Style
	// declared, unless Unknown, is the column's type, so that only its spelling is in question.
	declared types.Type
	// hasValues is set by a value that is not missing.
	hasValues, isBool, isTime, isUUID bool
	numbers                           []numbering
	dates                             []Pattern
	hasClock, hasZone                 bool
	// doubt is the first value that was read in two ways.
	doubt Sighting
}

// Sighting is a value, and where it stands.
type Sighting struct {
	File string
	// Line is 0 if it is not known.
	Line  int64
	Value string
}

// numbering is what the values are, if they are numbers of a notation.
type numbering struct {
	notation
	hasPoint, hasGroups              bool
	notInteger, notNumeric, notFloat bool
}

// NewGuess takes the column's type, if it is known.
func NewGuess(style *Style, declared types.Type) *Guess {
	g := &Guess{style: style, declared: declared, isBool: true, isTime: true, isUUID: true}
	for _, w := range style.notations() {
		g.numbers = append(g.numbers, numbering{notation: w})
	}
	if g.dates = slices.Concat(plainDates, rivalDates); style.Dates != nil {
		g.dates = append(slices.Clone(style.Dates), isoDate)
	}
	return g
}

// isText reports whether the values so far fit no other type.
func (g *Guess) isText() bool {
	return !g.isBool && !g.isTime && !g.isUUID && len(g.numbers) == 0 && len(g.dates) == 0
}

// Add takes a field. It asks where that stands only if it may have to say so.
func (g *Guess) Add(text []byte, where func() Sighting) {
	if g.isText() || g.style.isNull(text) {
		return
	}
	if text = trim(text); g.style.isMissing(text) {
		return
	}
	g.hasValues = true
	g.isBool = g.isBool && (isWord(text, "true") || isWord(text, "false"))
	g.isUUID = g.isUUID && isUUID(text)
	if g.isTime {
		_, g.isTime = scanTime(text)
	}
	numbersDiffer, datesDiffer := g.addNumber(text), g.addDate(text)
	if (numbersDiffer || datesDiffer) && g.doubt.Value == "" {
		g.doubt = where()
		g.doubt.Value = string(text)
	}
}

// narrow keeps the readings that fit a value. Under a declared type, SQL may know a spelling that none does.
func narrow[T any](g *Guess, readings []T, fits func(*T) bool) []T {
	kept := 0
	for i := range readings {
		if fits(&readings[i]) {
			readings[kept], kept = readings[i], kept+1
		}
	}
	if kept == 0 && g.declared.Kind != types.Unknown {
		return readings
	}
	return readings[:kept]
}

func (g *Guess) addNumber(text []byte) (differs bool) {
	if len(g.numbers) == 0 || isNotFinite(text) {
		for i := range g.numbers {
			g.numbers[i].notInteger, g.numbers[i].notNumeric = true, true
		}
		return false
	}
	g.numbers = narrow(g, g.numbers, func(w *numbering) bool {
		n, ok := w.scan(text)
		if !ok || n.isCode && g.declared.Kind == types.Unknown && !g.style.marksText {
			return false
		}
		w.add(n, text)
		differs = differs || n.hasPoint
		return true
	})
	return differs && len(g.numbers) > 1
}

func (w *numbering) add(n number, text []byte) {
	const floatDigits = 17
	w.hasPoint, w.hasGroups = w.hasPoint || n.hasPoint, w.hasGroups || n.hasGroups
	if w.notInteger = w.notInteger || n.hasPoint || n.hasExponent; n.isSmall() && n.digits <= floatDigits {
		// Past 2^53 a float would make a whole number its neighbour.
		w.notFloat = w.notFloat || !n.hasPoint && int64(float64(n.value)) != n.value
		return
	}
	plain := w.plain(text)
	_, notInteger := types.ParseText(types.Of(types.BigInt), plain)
	_, notFloat := types.ParseText(types.Of(types.Double), plain)
	_, isNumeric := exactNumeric(plain)
	w.notInteger, w.notNumeric = w.notInteger || notInteger != nil, w.notNumeric || !isNumeric
	w.notFloat = w.notFloat || notFloat != nil || significantDigits(plain) > floatDigits
}

// exactNumeric refuses what a numeric would round.
func exactNumeric(plain []byte) (types.Value, bool) {
	numeric := types.Of(types.Numeric)
	value, err := types.ParseText(numeric, plain)
	return value, err == nil && significantDigits(types.AppendText(nil, numeric, value)) == significantDigits(plain)
}

func (g *Guess) addDate(text []byte) (differs bool) {
	var first moment
	fits := func(p *Pattern) bool {
		m, ok := p.scan(text)
		if ok && first.year == 0 {
			first = m
		}
		differs = differs || ok && m != first
		return ok
	}
	if g.style.Dates == nil {
		g.dates = narrow(g, g.dates, fits)
	} else if !slices.ContainsFunc(g.dates, func(p Pattern) bool { return fits(&p) }) && g.declared.Kind == types.Unknown {
		g.dates = nil
	}
	g.hasClock, g.hasZone = g.hasClock || first.hasClock, g.hasZone || first.hasZone
	return differs
}

func isUUID(text []byte) bool {
	const length = 36
	if len(text) != length || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return false
	}
	_, err := types.ParseText(types.Of(types.UUID), text)
	return err == nil
}

func trim(text []byte) []byte {
	if n := len(text); n == 0 || text[0] > ' ' && text[n-1] > ' ' {
		return text
	}
	return bytes.TrimSpace(text)
}
