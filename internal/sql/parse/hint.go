package parse

import "strings"

// The hints that have an effect. Any other is kept by name, so that it can be reported.
const (
	UseMV   = "USE_MV"
	NoUseMV = "NO_USE_MV"
)

// Hint is one entry of a comment that begins with /*+. Wherever that stands, it belongs to the statement's outermost query or change.
type Hint struct {
	Pos
	// Name is in upper case.
	Name string
	// Views are those that USE_MV or NO_USE_MV names. The last part of one is "*" for any, which is also what the hint means alone.
	Views []Name
}

// span is the text between two offsets.
type span struct{ start, end int }

// placeHints gives the statement that has just ended the hints that stood in it or before it.
func (p *parser) placeHints() {
	for len(p.lexer.hints) > 0 && p.lexer.hints[0].start < p.token.start {
		for _, hint := range hintsIn(p.lexer.source, p.lexer.hints[0]) {
			if p.hinted != nil {
				*p.hinted = append(*p.hinted, hint)
			} else if hint.Views != nil {
				refuse(hint.Pos, "the hint "+hint.Name+" in a statement without a query")
			}
		}
		p.lexer.hints = p.lexer.hints[1:]
	}
	p.hinted = nil
}

// hintsIn takes each word outside parentheses for a hint. Only the arguments of those with an effect have to be SQL.
func hintsIn(source string, comment span) (hints []Hint) {
	l := lexer{source: source[:comment.end], offset: comment.start}
	for depth := 0; l.offset < comment.end; {
		start, c := l.offset, l.byteAt(l.offset)
		if l.offset++; c == '(' {
			depth++
		} else if c == ')' {
			depth = max(depth-1, 0)
		}
		if !isWordStart(c) {
			continue
		}
		l.skipWhile(isWordPart)
		switch hint := (Hint{Pos: Pos(start + 1), Name: strings.ToUpper(source[start:l.offset])}); {
		case hint.Name == "SET_VAR":
			refuse(hint.Pos, "the hint SET_VAR")
		case hint.Name == UseMV || hint.Name == NoUseMV:
			hint.Views, l.offset = hintedViews(l, hint.Pos)
			hints = append(hints, hint)
		case depth == 0:
			hints = append(hints, hint)
		}
	}
	return hints
}

// hintedViews reads the optional list that l stands before, and returns where that ends.
func hintedViews(l lexer, at Pos) (views []Name, end int) {
	if l.skipWhile(isSpace); !l.hasPrefix("(") {
		return []Name{{Pos: at, Parts: []string{"*"}}}, l.offset
	}
	p := &parser{lexer: l}
	p.next()
	p.expect("(")
	views = list(p, func() Name {
		if at := p.pos(); p.accept("*") {
			return Name{Pos: at, Parts: []string{"*"}}
		}
		const mostParts = 4
		name := p.name(mostParts)
		if p.accept(". *") {
			name.Parts = append(name.Parts, "*")
		}
		return name
	})
	// What follows the parenthesis need not be a token.
	if !p.token.is(")") {
		p.unexpected()
	}
	return views, p.token.end
}
