package parse

import (
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// maxColumnParts allows database.schema.table.column.
const maxColumnParts = 4

// currentFunctions says of each function without parentheses whether it takes a precision.
var currentFunctions = map[string]bool{
	"current_time": true, "current_timestamp": true, "localtime": true, "localtimestamp": true,
	"current_date": false, "current_user": false, "current_role": false, "session_user": false, "user": false,
	"current_catalog": false, "current_schema": false,
}

// primary reads an expression that has no operator outside parentheses.
func (p *parser) primary() Expr {
	at := p.pos()
	switch p.token.kind {
	case integerToken:
		return &Literal{Pos: at, Kind: IntegerLiteral, Text: p.next().text}
	case decimalToken:
		return &Literal{Pos: at, Kind: DecimalLiteral, Text: p.next().text}
	case stringToken:
		return p.stringLiteral()
	case doubleQuotedToken:
		if p.inLoad {
			return &Literal{Pos: at, Kind: StringLiteral, Text: p.next().text}
		}
	case paramToken:
		digits := p.next().text
		number, err := strconv.Atoi(digits)
		if err != nil || number < 1 || number > MaxParams {
			fail(at, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%s", digits))
		}
		return p.indirection(&Param{Pos: at, Number: number})
	case wordToken:
		if e := p.keywordExpr(); e != nil {
			return e
		}
	case punctuationToken:
		return p.parenthesized()
	}
	return p.named()
}

func (p *parser) stringLiteral() *Literal {
	return &Literal{Pos: p.pos(), Kind: StringLiteral, Text: p.take(stringToken).text}
}

// keywordExpr reads an expression that begins with a keyword, or returns nil if the word is only a name.
func (p *parser) keywordExpr() Expr {
	at, word := p.pos(), p.token.text
	switch word {
	case "null":
		p.next()
		return &Literal{Pos: at, Kind: NullLiteral}
	case "true", "false":
		return &Literal{Pos: at, Kind: BoolLiteral, Text: p.next().text}
	case "default":
		p.next()
		return &Default{Pos: at}
	case "case":
		return p.caseExpr()
	case "cast":
		p.expect("cast (")
		operand := p.expr()
		p.expect("as")
		cast := p.castTo(at, operand)
		p.expect(")")
		return cast
	case "array":
		if p.next(); p.at("(") {
			return p.nested(at, ArrayQuery)
		}
		return p.array(at)
	case "exists":
		if p.peek(1).is("(") {
			p.next()
			return p.nested(at, ExistsQuery)
		}
	case "row":
		if p.peek(1).is("(") {
			return p.afterRow(p.row())
		}
	case "interval":
		if p.atInterval() {
			return p.interval()
		}
	case "operator":
		if p.at("operator (") {
			return &Unary{Pos: at, Op: p.operator(), Operand: p.exprFrom(otherLevel + 1)}
		}
	case "user":
		if p.inLoad && !p.peek(1).is("(") {
			return p.columnRef(p.qualify(p.label()))
		}
	case "collation", "try_cast":
		p.refusePhrases("collation for", "try_cast (")
	}
	if takesPrecision, ok := currentFunctions[word]; ok {
		return p.current(takesPrecision)
	}
	if p.atKeywordType() {
		typeName := p.elementType()
		return &Cast{Pos: at, Operand: p.stringLiteral(), Type: typeName}
	}
	if p.token.class() == columnOnly && p.peek(1).is("(") {
		return p.specialCall()
	}
	return nil
}

func (p *parser) current(takesPrecision bool) *Current {
	current := &Current{Pos: p.pos(), Name: p.next().text, Precision: -1}
	// Doris writes empty parentheses after any of them, and PostgreSQL after current_schema.
	if !p.accept("( )") && takesPrecision && p.accept("(") {
		current.Precision = p.integer()
		p.expect(")")
	}
	return current
}

func (p *parser) caseExpr() *Case {
	e := &Case{Pos: p.next().pos()}
	if !p.at("when") {
		e.Operand = p.expr()
	}
	for len(e.Whens) == 0 || p.at("when") {
		p.expect("when")
		condition := p.expr()
		p.expect("then")
		e.Whens = append(e.Whens, When{Condition: condition, Result: p.expr()})
	}
	if p.accept("else") {
		e.Else = p.expr()
	}
	p.expect("end")
	return e
}

// named reads a column, t.*, a call, or a literal after the name of its type.
func (p *parser) named() Expr {
	if !p.token.isName() && (p.token.class() != functionOnly || !p.peek(1).is("(")) {
		p.unexpected()
	}
	name := p.qualify(p.label())
	switch {
	case p.at("("):
		return p.call(name)
	case p.token.kind == stringToken:
		return &Cast{Pos: name.Pos, Operand: p.stringLiteral(), Type: TypeName{Pos: name.Pos, Name: builtinName(name)}}
	case len(name.Parts) < maxColumnParts && p.accept(". *"):
		return &Star{Pos: name.Pos, Table: name.Parts}
	case len(name.Parts) > maxColumnParts || p.at("."):
		failSyntax(name.Pos, "improper qualified name (too many dotted names): %s", name)
	}
	return p.columnRef(name)
}

func (p *parser) columnRef(name Name) Expr {
	column := &ColumnRef{Pos: name.Pos, Column: name.Last()}
	if p.inLoad {
		p.mentions = append(p.mentions, column.Column)
	}
	if len(name.Parts) > 1 {
		column.Table = name.Qualifiers()
	}
	return p.indirection(column)
}

// builtinName drops the schema that a built-in function or type is in.
func builtinName(name Name) string {
	if len(name.Parts) == 2 && (name.Parts[0] == "pg_catalog" || name.Parts[0] == "information_schema" && strings.HasPrefix(name.Last(), "_pg_")) {
		return name.Last()
	}
	return name.String()
}
