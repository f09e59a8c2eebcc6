package parse

import "strings"

// call reads the arguments of an ordinary function or an aggregate.
func (p *parser) call(name Name) *Call {
	call := &Call{Pos: name.Pos, Name: builtinName(name)}
	p.expect("(")
	if call.Star = p.accept("*"); !call.Star && !p.at(")") {
		if call.Distinct = p.accept("distinct"); !call.Distinct {
			p.accept("all")
		}
		call.Args = list(p, p.argument)
	}
	p.refuseAs("ORDER BY in an aggregate", "order by")
	p.expect(")")
	p.refusePhrases("within group", "filter (")
	p.refuseAs("a window function", "over")
	return call
}

func (p *parser) argument() Expr {
	p.refusePhrases("variadic")
	argument := p.expr()
	p.refuseAs("a named argument", "=>", ":=")
	return argument
}

// specialCall reads a function whose name is a keyword, and whose arguments have a syntax of their own.
func (p *parser) specialCall() *Call {
	if strings.HasPrefix(p.token.text, "xml") {
		p.refusePhrases(p.token.text)
	}
	p.refusePhrases("exists", "grouping", "normalize", "row", "treat")
	call := &Call{Pos: p.pos(), Name: p.next().text}
	arguments := map[string]func(*Call){
		"coalesce": p.plainArguments, "greatest": p.plainArguments, "least": p.plainArguments, "nullif": p.nullifArguments,
		"extract": p.extractArguments, "overlay": p.overlayArguments, "position": p.positionArguments,
		"substring": p.substringArguments, "trim": p.trimArguments,
	}[call.Name]
	if arguments == nil {
		p.unexpected()
	}
	p.expect("(")
	arguments(call)
	p.expect(")")
	return call
}

func (p *parser) plainArguments(call *Call) { call.Args = append(call.Args, list(p, p.expr)...) }

// argumentAfter adds the argument that follows a keyword or a comma.
func (p *parser) argumentAfter(call *Call, separator string) {
	p.expect(separator)
	call.Args = append(call.Args, p.expr())
}

func (p *parser) nullifArguments(call *Call) {
	call.Args = []Expr{p.expr()}
	p.argumentAfter(call, ",")
}

func (p *parser) extractArguments(call *Call) {
	if p.token.kind == stringToken {
		call.Args = []Expr{p.stringLiteral()}
	} else {
		field := p.ident()
		call.Args = []Expr{&Literal{Pos: field.Pos, Kind: StringLiteral, Text: field.Text}}
	}
	p.argumentAfter(call, "from")
}

func (p *parser) overlayArguments(call *Call) {
	call.Args = []Expr{p.expr()}
	if p.accept(",") {
		p.plainArguments(call)
		return
	}
	p.argumentAfter(call, "placing")
	p.argumentAfter(call, "from")
	if p.at("for") {
		p.argumentAfter(call, "for")
	}
}

func (p *parser) positionArguments(call *Call) {
	needle := p.exprFrom(otherLevel)
	p.expect("in")
	call.Args = []Expr{p.exprFrom(otherLevel), needle}
}

func (p *parser) substringArguments(call *Call) {
	call.Args = []Expr{p.expr()}
	p.refuseAfter("SUBSTRING ... ", "similar")
	switch at := p.pos(); {
	case p.accept(","):
		p.plainArguments(call)
	case p.accept("for"):
		length := p.expr()
		var start Expr = &Literal{Pos: at, Kind: IntegerLiteral, Text: "1"}
		if p.accept("from") {
			start = p.expr()
		}
		call.Args = append(call.Args, start, length)
	case p.at("from"):
		p.argumentAfter(call, "from")
		if p.at("for") {
			p.argumentAfter(call, "for")
		}
	}
}

func (p *parser) trimArguments(call *Call) {
	switch {
	case p.accept("leading"):
		call.Name = "ltrim"
	case p.accept("trailing"):
		call.Name = "rtrim"
	default:
		p.accept("both")
		call.Name = "btrim"
	}
	if p.accept("from") {
		p.plainArguments(call)
		return
	}
	p.plainArguments(call)
	if len(call.Args) == 1 && p.accept("from") {
		characters := call.Args[0]
		call.Args = append(list(p, p.expr), characters)
	}
}
