package sniff

import (
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const (
	// titleLines is how many lines that are as wide as the table may stand above its header.
	titleLines = 16
	// witnessRows are those below a line that show whether it is a header.
	witnessRows = 32
)

// table finds the header among the lines at the head of a file.
type table struct {
	*Layout
	lines []line
	style *Style
}

// verdict says whether a line is a header.
type verdict uint8

const (
	isRow verdict = iota
	// mayBeHeader has only text, but so have the rows.
	mayBeHeader
	isHeader
	// isMixed has both names and values.
	isMixed
)

// findTop returns the first line of the table. Lines above it are passed only if it is plain that they are no rows.
func (t table) findTop() (top int, hasHeader bool, err error) {
	if t.told.Skip == nil {
		top = max(slices.IndexFunc(t.lines, t.fits), 0)
		top = t.belowTitles(top)
	}
	verdict := t.judge(top)
	if err := t.lines[0].err; err != nil && (top == 0 || verdict != isHeader || sqlerr.Is(err, sqlerr.CharacterNotInRepertoire)) {
		return 0, false, t.fault(t.lines[0].number, err)
	} else if !t.fits(t.lines[top]) || top > 0 && verdict != isHeader && !t.isSetApart(top) {
		return 0, false, t.wrongWidth(t.lines[0].number, len(t.lines[0].fields), []byte(t.lines[0].fields[0]))
	}
	switch {
	case t.told.Header != nil:
		return top, *t.told.Header, nil
	case verdict == isMixed:
		return 0, false, t.fault(t.lines[top].number, sqlerr.New(sqlerr.BadCopyFormat, "the first line may be a header or a row").
			WithHint("Add the option header => true or header => false."))
	case verdict != isRow && top+3 < len(t.lines) && t.judge(top+1) == isHeader && !t.hasValue(t.lines[top+1]):
		return 0, false, t.fault(t.lines[top+1].number, sqlerr.New(sqlerr.BadCopyFormat, "the header may have a second line, such as one of units").
			WithHint("If so, add the options skip => %d and names => [...]. If that line is a row, add header => true.", t.lines[top+1].number))
	case verdict == mayBeHeader && t.told.Names != nil:
		isGiven := func(field string) bool {
			return slices.ContainsFunc(t.told.Names, func(name string) bool { return Fold(name) == Fold(field) })
		}
		return top, slices.ContainsFunc(t.lines[top].fields, isGiven), nil
	}
	return top, verdict != isRow, nil
}

func (t table) fits(l line) bool {
	_, reach := l.extent()
	return l.err == nil && reach <= t.Width && (len(l.fields) >= t.Width || t.told.PadsRows)
}

func isComment(l line) bool { return strings.HasPrefix(l.fields[0], "#") }

// belowTitles passes those that a spreadsheet has padded to the table's width.
func (t table) belowTitles(top int) int {
	fullest := 0
	for i := top; i+1 < min(len(t.lines), top+titleLines); i++ {
		if filled, _ := t.lines[i].extent(); !isComment(t.lines[i]) {
			fullest = max(fullest, filled)
		}
		next := t.lines[i+1]
		if fullest == t.Width {
			break
		} else if filled, _ := next.extent(); filled <= fullest || !t.fits(next) || t.hasValue(next) || isComment(next) {
			continue
		}
		if verdict := t.judge(i + 1); verdict == isHeader || verdict == mayBeHeader && fullest <= 1 && t.isSetApart(i+1) {
			return i + 1
		}
	}
	return top
}

func (t table) isSetApart(i int) bool { return t.lines[i].afterBlank || isComment(t.lines[i-1]) }

func (t table) guess(column int, lines ...line) *Guess {
	g := NewGuess(t.style, types.Type{})
	for _, l := range lines {
		if column < len(l.fields) && l.err == nil {
			g.Add([]byte(l.fields[column]), func() Sighting { return Sighting{} })
		}
	}
	return g
}

func (g *Guess) isTyped() bool { return g.hasValues && !g.isText() }

// hasValue reports whether a line has a field that is not text, other than a run of years.
func (t table) hasValue(l line) bool {
	for column := range l.fields {
		if t.guess(column, l).isTyped() {
			return !hasYears(l)
		}
	}
	return false
}

// hasYears finds a header such as country,2023,2024.
func hasYears(l line) bool {
	last, count := 0, 0
	for _, field := range l.fields {
		if year, err := strconv.Atoi(strings.TrimSpace(field)); err == nil {
			if year < 1800 || year > 2200 || count > 0 && year != last+1 {
				return false
			}
			last, count = year, count+1
		}
	}
	return count > 1
}

// judge compares a line with those below it.
func (t table) judge(i int) verdict {
	l, below := t.lines[i], t.lines[i+1:min(len(t.lines), i+1+witnessRows)]
	if hasYears(l) && !slices.ContainsFunc(below, hasYears) {
		return isHeader
	}
	names, values := 0, 0
	for column := range min(len(l.fields), t.Width) {
		own := t.guess(column, l)
		if own.isTyped() {
			values++
		} else if own.hasValues && t.guess(column, below...).isTyped() {
			names++
		}
	}
	switch {
	case names > values:
		return isHeader
	case names > 0:
		return isMixed
	case values > 0:
		return isRow
	default:
		return mayBeHeader
	}
}
