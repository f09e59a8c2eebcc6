package parse

import (
	"slices"
	"strings"
)

// level is how tightly an operator binds. The order is PostgreSQL's.
type level uint8

const (
	notAnOperator level = iota
	orLevel
	andLevel
	notLevel
	isLevel
	comparisonLevel
	patternLevel // BETWEEN, IN, LIKE and MATCH
	otherLevel   // every operator that has no level of its own
	sumLevel
	productLevel
	powerLevel
	zoneLevel // AT TIME ZONE
	collateLevel
	signLevel
	castLevel
)

func (p *parser) expr() Expr { return p.exprFrom(orLevel) }

// exprFrom reads an expression whose operators bind at least as tightly as lowest.
func (p *parser) exprFrom(lowest level) Expr {
	defer p.ascend(p.descend())
	left := p.prefixed()
	for {
		found := p.infixLevel()
		if found < lowest {
			return left
		}
		p.deepen()
		left = p.infix(left, found)
	}
}

func (p *parser) prefixed() Expr {
	at := p.pos()
	if p.accept("not") {
		return &Not{Pos: at, Operand: p.exprFrom(notLevel)}
	}
	if p.token.kind != operatorToken {
		return p.primary()
	}
	operandLevel := signLevel
	if !p.at("+", "-") {
		if operatorLevel(p.token.text) != otherLevel {
			p.unexpected()
		}
		operandLevel = otherLevel + 1
	}
	unary := &Unary{Pos: at, Op: p.next().text}
	unary.Operand = p.exprFrom(operandLevel)
	if n, ok := unary.Operand.(*Literal); ok && unary.Op == "-" && (n.Kind == IntegerLiteral || n.Kind == DecimalLiteral) {
		text, wasNegative := strings.CutPrefix(n.Text, "-")
		if !wasNegative {
			text = "-" + text
		}
		return &Literal{Pos: at, Kind: n.Kind, Text: text}
	}
	return unary
}

func operatorLevel(operator string) level {
	switch operator {
	case "=", "<>", "<", "<=", ">", ">=":
		return comparisonLevel
	case "+", "-":
		return sumLevel
	case "*", "/", "%":
		return productLevel
	case "^":
		return powerLevel
	case "=>":
		return notAnOperator
	default:
		return otherLevel
	}
}

// infixLevel returns the level of the operator that comes next, after an operand.
func (p *parser) infixLevel() level {
	switch p.token.kind {
	case operatorToken:
		return operatorLevel(p.token.text)
	case punctuationToken:
		if p.token.text == "::" {
			return castLevel
		}
	case wordToken:
		return p.wordLevel()
	}
	return notAnOperator
}

func (p *parser) wordLevel() level {
	switch p.token.text {
	case "or":
		return orLevel
	case "and":
		return andLevel
	case "is", "isnull", "notnull":
		return isLevel
	case "between", "in", "like", "ilike":
		return patternLevel
	case "not":
		p.refusePhrases("not regexp", "not rlike")
		if p.at("not between", "not in", "not like", "not ilike", "not similar to") || p.atMatch(1) {
			return patternLevel
		}
	case "similar":
		if p.at("similar to") {
			return patternLevel
		}
	case "at":
		if p.at("at time zone", "at local") {
			return zoneLevel
		}
	case "collate":
		return collateLevel
	case "operator":
		if p.at("operator (") {
			return otherLevel
		}
	case "div", "xor", "regexp", "rlike", "match_phrase_edge":
		if p.atOperand(1) {
			p.refusePhrases(p.token.text)
		}
	default:
		if p.atMatch(0) {
			return patternLevel
		}
	}
	return notAnOperator
}

// operandKeywords are those that begin an expression and are no names.
var operandKeywords = strings.Fields(`null true false case cast array left right user current_user current_role session_user current_schema current_catalog`)

// atOperand reports whether one begins n tokens on. Without it, the name of an operator of Doris's is an alias.
func (p *parser) atOperand(n int) bool {
	next := p.peek(n)
	return next.kind == stringToken || next.kind == paramToken || next.isNumber() || next.isName() || next.is("(") || slices.ContainsFunc(operandKeywords, next.is)
}

var matchOperators = map[string]string{
	"match": "MATCH_ANY", "match_any": "MATCH_ANY", "match_all": "MATCH_ALL",
	"match_phrase": "MATCH_PHRASE", "match_phrase_prefix": "MATCH_PHRASE_PREFIX", "match_regexp": "MATCH_REGEXP",
}

func (p *parser) atMatch(n int) bool {
	word := p.peek(n)
	return word.kind == wordToken && matchOperators[word.text] != "" && p.atOperand(n+1)
}

func (p *parser) infix(left Expr, found level) Expr {
	at := p.pos()
	switch found {
	case orLevel, andLevel:
		chain := &Logical{Pos: at, And: found == andLevel, Operands: []Expr{left}}
		for word := p.token.text; p.accept(word); {
			chain.Operands = append(chain.Operands, p.exprFrom(found+1))
		}
		return chain
	case isLevel:
		return p.is(left)
	case patternLevel:
		return p.pattern(left)
	case castLevel:
		p.next()
		return p.castTo(at, left)
	case zoneLevel:
		if p.accept("at local") {
			return &Call{Pos: at, Name: "timezone", Args: []Expr{left}}
		}
		p.expect("at time zone")
		return &Call{Pos: at, Name: "timezone", Args: []Expr{p.exprFrom(collateLevel), left}}
	case collateLevel:
		p.next()
		return &Collate{Pos: at, Operand: left, Name: builtinName(p.name(2))}
	}
	operator := p.operator()
	if p.atQuantifier() {
		return p.quantified(at, left, operator)
	}
	right := p.rightOperand(found)
	switch operator {
	case "~~", "~~*", "!~~", "!~~*":
		return &Like{Pos: at, Operand: left, Pattern: right, Not: operator[0] == '!', IgnoreCase: strings.HasSuffix(operator, "*")}
	default:
		return &Binary{Pos: at, Op: operator, Left: left, Right: right}
	}
}

// operator reads one, which may be written OPERATOR(pg_catalog.+).
func (p *parser) operator() string {
	if !p.accept("operator (") {
		return p.next().text
	}
	p.accept("pg_catalog .")
	operator := p.take(operatorToken).text
	p.expect(")")
	return operator
}

func (p *parser) atQuantifier() bool {
	return p.token.kind == wordToken && p.at("any (", "some (", "all (")
}

// rightOperand reads what follows an operator. Comparisons do not chain: a < b < c is an error.
func (p *parser) rightOperand(of level) Expr {
	right := p.exprFrom(of + 1)
	if of <= patternLevel && p.infixLevel() == of {
		p.unexpected()
	}
	return right
}

func (p *parser) is(operand Expr) Expr {
	first := p.next()
	if !first.is("is") {
		return &Is{Pos: first.pos(), Operand: operand, Not: first.is("notnull"), Test: IsNull}
	}
	not := p.accept("not")
	if p.at("null", "true", "false", "unknown") {
		return &Is{Pos: first.pos(), Operand: operand, Not: not, Test: Test(strings.ToUpper(p.next().text))}
	}
	if p.accept("json") {
		test := &IsJSON{Pos: first.pos(), Operand: operand, Not: not, Sort: "value"}
		if p.at("value", "scalar", "array", "object") {
			test.Sort = p.next().text
		}
		p.refuseAfter("IS JSON ", "with unique", "without unique")
		return test
	}
	p.refuseAfter("IS ", "document", "normalized", "nfc", "nfd", "nfkc", "nfkd")
	p.expect("distinct from")
	return &IsDistinct{Pos: first.pos(), Left: operand, Right: p.rightOperand(isLevel), Not: not}
}

func (p *parser) pattern(operand Expr) Expr {
	at := p.pos()
	not := p.accept("not")
	if p.atMatch(0) {
		return &Match{Pos: at, Operand: operand, Not: not, Op: matchOperators[p.next().text], Query: p.rightOperand(patternLevel)}
	}
	switch word := p.next().text; word {
	case "in":
		items, subquery := p.listOrSubquery()
		if subquery == nil {
			return &In{Pos: at, Operand: operand, List: items, Not: not}
		}
		in := &Quantified{Pos: at, Left: operand, Op: "=", Subquery: subquery}
		if not {
			return &Not{Pos: at, Operand: in}
		}
		return in
	case "similar":
		p.expect("to")
		pattern := &Call{Pos: at, Name: "similar_to_escape", Args: []Expr{p.rightOperand(patternLevel)}}
		if p.accept("escape") {
			pattern.Args = append(pattern.Args, p.rightOperand(patternLevel))
		}
		return &Binary{Pos: at, Op: negatedOperator("~", not), Left: operand, Right: pattern}
	case "between":
		between := &Between{Pos: at, Operand: operand, Not: not, Symmetric: p.at("symmetric")}
		p.accept("symmetric", "asymmetric")
		between.Low = p.exprFrom(isLevel)
		p.expect("and")
		between.High = p.rightOperand(patternLevel)
		return between
	default:
		if p.atQuantifier() {
			operator := "~~"
			if word == "ilike" {
				operator = "~~*"
			}
			return p.quantified(at, operand, negatedOperator(operator, not))
		}
		like := &Like{Pos: at, Operand: operand, Pattern: p.rightOperand(patternLevel), Not: not, IgnoreCase: word == "ilike"}
		if p.accept("escape") {
			like.Escape = p.rightOperand(patternLevel)
		}
		return like
	}
}

func negatedOperator(operator string, not bool) string {
	if not {
		return "!" + operator
	}
	return operator
}
