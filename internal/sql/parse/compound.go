package parse

import "strings"

// parenthesized reads an expression in parentheses, a row or a subquery.
func (p *parser) parenthesized() Expr {
	at := p.pos()
	p.refuseAs("an array without the word ARRAY", "[")
	switch items, subquery := p.listOrSubquery(); {
	case subquery != nil:
		return p.indirection(subquery)
	case len(items) > 1:
		return p.afterRow(&Row{Pos: at, Fields: items})
	default:
		return p.indirection(items[0])
	}
}

// listOrSubquery reads parentheses that hold either.
func (p *parser) listOrSubquery() ([]Expr, *Nested) {
	if p.atSubquery() {
		return nil, p.nested(p.pos(), ScalarQuery)
	}
	at := p.pos()
	p.expect("(")
	items := list(p, p.expr)
	// Only what follows tells a query in more parentheses from an expression that begins with one.
	if first, ok := items[0].(*Nested); ok && first.Kind == ScalarQuery && len(items) == 1 {
		query := p.queryFrom(first.Query)
		p.expect(")")
		return nil, &Nested{Pos: at, Query: query, Text: p.textFrom(at)}
	}
	p.expect(")")
	return items, nil
}

func (p *parser) nested(at Pos, kind NestedKind) *Nested {
	query := p.parenthesizedQuery()
	return &Nested{Pos: at, Kind: kind, Query: query, Text: p.textFrom(at)}
}

// textFrom returns the source up to the end of the last consumed token.
func (p *parser) textFrom(start Pos) string { return p.lexer.source[start-1 : p.previousEnd] }

// Canonical returns a text that has been parsed in a form that differs only if its tokens do.
func Canonical(text string) string {
	var tokens strings.Builder
	l := lexer{source: text}
	for t := l.scan(); t.kind != endToken; t = l.scan() {
		tokens.WriteByte(byte(t.kind))
		tokens.WriteString(t.text)
		tokens.WriteByte(0)
	}
	return tokens.String()
}

// indirection reads the subscripts and the fields that follow an expression.
func (p *parser) indirection(e Expr) Expr {
	for {
		switch {
		case p.token.kind != punctuationToken:
			return e
		case p.at("["):
			subscripted := &Subscripted{Pos: Pos(e.Position()), Operand: e}
			for p.accept("[") {
				subscripted.Subscripts = append(subscripted.Subscripts, p.subscript())
			}
			subscripted.End, e = Pos(p.previousEnd+1), subscripted
		case p.accept(". *"):
			return &Star{Pos: Pos(e.Position()), Of: e}
		case p.accept("."):
			e = &Field{Pos: Pos(e.Position()), Operand: e, Name: p.label().Text}
		default:
			return e
		}
		p.deepen()
	}
}

func (p *parser) subscript() (s Subscript) {
	if !p.at(":") {
		s.Low = p.expr()
	}
	if s.IsSlice = p.accept(":"); s.IsSlice && !p.at("]") {
		s.High = p.expr()
	}
	p.expect("]")
	return s
}

func (p *parser) row() *Row {
	row := &Row{Pos: p.pos(), Explicit: p.accept("row")}
	if !p.accept("( )") {
		row.Fields = parenthesizedList(p, p.expr)
	}
	return row
}

// afterRow reads the OVERLAPS that may follow a row.
func (p *parser) afterRow(left *Row) Expr {
	at := p.pos()
	if !p.accept("overlaps") {
		return left
	}
	right := p.row()
	if len(left.Fields) != 2 {
		failSyntax(left.Pos, "wrong number of parameters on left side of OVERLAPS expression")
	}
	if len(right.Fields) != 2 {
		failSyntax(right.Pos, "wrong number of parameters on right side of OVERLAPS expression")
	}
	return &Call{Pos: at, Name: "overlaps", Args: append(left.Fields, right.Fields...)}
}

// array reads items in brackets. Within them, further brackets need no word ARRAY.
func (p *parser) array(at Pos) *Array {
	defer p.ascend(p.descend())
	array := &Array{Pos: at}
	p.expect("[")
	if p.at("[") {
		array.Items = list(p, func() Expr { return p.array(p.pos()) })
	} else if !p.at("]") {
		array.Items = list(p, p.expr)
	}
	p.expect("]")
	return array
}

// quantified reads ANY, SOME or ALL and what follows it.
func (p *parser) quantified(at Pos, left Expr, operator string) *Quantified {
	q := &Quantified{Pos: at, Left: left, Op: operator, All: p.next().is("all")}
	items, subquery := p.listOrSubquery()
	if len(items) > 1 {
		failSyntax(Pos(items[1].Position()), "ANY and ALL take one array or a subquery")
	}
	if q.Subquery = subquery; subquery == nil {
		q.Array = items[0]
	}
	return q
}
