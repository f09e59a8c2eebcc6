package parse

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// maxNamedArguments is PostgreSQL's limit on all arguments.
const maxNamedArguments = 100

// standardJSONFunctions are those of SQL/JSON, whose arguments have a syntax of their own.
var standardJSONFunctions = strings.Fields("json_array json_arrayagg json_exists json_objectagg json_query json_scalar json_serialize json_value")

// call reads the arguments of an ordinary function or an aggregate, and the clauses after them.
func (p *parser) call(name Name) *Call {
	call := &Call{Pos: name.Pos, Name: builtinName(name)}
	if slices.Contains(standardJSONFunctions, call.Name) {
		refuse(name.Pos, strings.ToUpper(call.Name))
	}
	p.expect("(")
	if call.Star = p.accept("*"); !call.Star && !p.at(")") {
		if call.Distinct = p.accept("distinct"); !call.Distinct {
			p.accept("all")
		}
		for more := true; more; more = p.accept(",") {
			p.argument(call)
		}
		if call.Name == "json_object" && p.at(":", "value") {
			refuse(name.Pos, "JSON_OBJECT with keys and values in pairs")
		}
		call.OrderBy = p.orderBy()
	}
	p.expect(")")
	if at := p.pos(); p.accept("within group") {
		p.withinGroup(at, call)
	}
	if p.accept("filter (") {
		p.expect("where")
		call.Filter = p.expr()
		p.expect(")")
	}
	p.refusePhrases("ignore nulls", "respect nulls")
	if p.accept("over") {
		call.Over = p.over()
	}
	return call
}

func (p *parser) argument(call *Call) {
	p.refusePhrases("variadic")
	readsFiles := ReadsFiles(call.Name)
	if p.token.isLabel() && (p.peek(1).is("=>") || p.peek(1).is(":=") || readsFiles && p.peek(1).is("=")) {
		name := p.label()
		p.next()
		if len(call.Args) >= maxNamedArguments {
			fail(name.Pos, sqlerr.New(sqlerr.ProgramLimitExceeded, "cannot pass more than %d arguments with names", maxNamedArguments))
		}
		if slices.Contains(call.Names, name.Text) {
			failSyntax(name.Pos, `argument name "%s" used more than once`, name.Text)
		}
		if call.Names == nil {
			call.Names = make([]string, len(call.Args))
		}
		call.Names = append(call.Names, name.Text)
	} else if call.Names != nil {
		failSyntax(p.pos(), "positional argument cannot follow named argument")
	}
	if readsFiles {
		call.Args = append(call.Args, p.fileArgument())
	} else {
		call.Args = append(call.Args, p.expr())
	}
}

func (p *parser) withinGroup(at Pos, call *Call) {
	if call.OrderBy != nil {
		failSyntax(at, "cannot use multiple ORDER BY clauses with WITHIN GROUP")
	}
	if call.Distinct {
		failSyntax(at, "cannot use DISTINCT with WITHIN GROUP")
	}
	p.expect("( order by")
	call.OrderBy, call.WithinGroup = list(p, p.orderItem), true
	p.expect(")")
}

// specialCall reads a function whose name is a keyword, and whose arguments have a syntax of their own.
func (p *parser) specialCall() *Call {
	if strings.HasPrefix(p.token.text, "xml") {
		p.refusePhrases(p.token.text)
	}
	p.refusePhrases("normalize", "treat")
	call := &Call{Pos: p.pos(), Name: p.next().text}
	arguments := map[string]func(*Call){
		"coalesce": p.plainArguments, "greatest": p.plainArguments, "least": p.plainArguments, "nullif": p.nullifArguments,
		"extract": p.extractArguments, "overlay": p.overlayArguments, "position": p.positionArguments,
		"grouping": p.plainArguments, "substring": p.substringArguments, "trim": p.trimArguments,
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
	switch at := p.pos(); {
	case p.at("similar"):
		p.argumentAfter(call, "similar")
		p.argumentAfter(call, "escape")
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
