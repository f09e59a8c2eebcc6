package parse

import "slices"

// intervalFields are SQL's, from the longest to the shortest.
var intervalFields = []string{"year", "month", "day", "hour", "minute", "second"}

// dorisIntervalFields can only stand alone.
var dorisIntervalFields = []string{"quarter", "week"}

func (p *parser) atIntervalField() bool { return p.at(intervalFields...) }

func (t token) isIntervalUnit() bool {
	return slices.ContainsFunc(intervalFields, t.is) || slices.ContainsFunc(dorisIntervalFields, t.is)
}

// atInterval reports whether the word INTERVAL that comes next begins a value, and so is no column.
func (p *parser) atInterval() bool {
	switch next := p.peek(1); {
	case next.kind == stringToken, next.kind == paramToken, next.isNumber(), next.is("("):
		return true
	case next.is("-"), next.is("+"):
		return p.peek(3).isIntervalUnit()
	case next.isName():
		after := p.peek(2)
		return after.isIntervalUnit() || after.is(".") || after.is("(")
	default:
		return false
	}
}

// interval reads PostgreSQL's literals, and Doris's INTERVAL value UNIT.
func (p *parser) interval() Expr {
	at := p.pos()
	if p.peek(1).is("(") && p.peek(3).is(")") && p.peek(4).kind == stringToken {
		t := p.elementType()
		return &Cast{Pos: at, Operand: p.stringLiteral(), Type: t}
	}
	p.next()
	e := &Interval{Pos: at}
	if p.token.kind != stringToken {
		if e.Value = p.exprFrom(sumLevel); !p.token.isIntervalUnit() {
			p.unexpected()
		}
	} else if e.Value = p.stringLiteral(); !p.token.isIntervalUnit() {
		return &Cast{Pos: at, Operand: e.Value, Type: TypeName{Pos: at, Name: "interval"}}
	}
	return p.withFields(e)
}

// withFields reads an interval's fields, and the precision of its seconds.
func (p *parser) withFields(e *Interval) Expr {
	e.First = p.next().text
	e.Last = e.First
	if first := slices.Index(intervalFields, e.First); first >= 0 && p.accept("to") {
		if !p.at(intervalFields[first+1:]...) || p.at("month") != (e.First == "year") || e.First == "month" {
			p.unexpected()
		}
		e.Last = p.next().text
	}
	if e.Last == "second" && p.at("(") {
		return &Cast{Pos: e.Pos, Operand: e, Type: TypeName{Pos: e.Pos, Name: "interval", Modifiers: parenthesizedList(p, p.integer)}}
	}
	return e
}

// castTo reads the type of a cast, which alone may be an interval with any fields.
func (p *parser) castTo(at Pos, operand Expr) Expr {
	if !p.at("interval") || !slices.ContainsFunc(intervalFields, p.peek(1).is) {
		return &Cast{Pos: at, Operand: operand, Type: p.typeName()}
	}
	plain := TypeName{Pos: p.next().pos(), Name: "interval"}
	if literal, ok := operand.(*Literal); ok && literal.Kind == StringLiteral {
		return p.withFields(&Interval{Pos: at, Value: operand})
	}
	return p.withFields(&Interval{Pos: at, Value: &Cast{Pos: at, Operand: operand, Type: plain}, IsCast: true})
}
