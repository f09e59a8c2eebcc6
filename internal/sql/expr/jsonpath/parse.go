package jsonpath

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/expr/regex"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types/jsonb"
)

// maxTokens bounds the stack, both of reading a path and of following it.
const maxTokens = 10_000

// tokenPattern matches a string, a number, a word or a sign. A variable is a word or a string after $.
var tokenPattern = regexp.MustCompile(`^(?s:\$?"(?:[^"\\]|\\.)*"|\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|` +
	`[^\s?%$.\[\]{}()|&!=<>@#,*:+/\\"-]+|\$[\pL\pN_]+|[=!<>]=|<>|&&|\|\||\*\*|.)`)

var otherMethods = strings.Fields(`abs bigint boolean ceiling date datetime decimal double floor integer keyvalue number
	string time time_tz timestamp timestamp_tz`)

// parser keeps its first error, and has no more tokens after it.
type parser struct {
	token, rest     string
	tokens, filters int
	err             error
}

// term is a chain or a predicate. What follows a parenthesis tells which it had to hold.
type term struct {
	chain     *chain
	predicate predicate
}

// Parse reads a path.
func Parse(text string) (*Path, error) {
	p := parser{rest: text}
	if p.next(); p.token == "" {
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type jsonpath: "%s"`, text)
	}
	path := &Path{Strict: !p.accept("lax") && p.accept("strict")}
	whole := p.or()
	if path.chain = whole.chain; whole.chain == nil {
		path.chain = whole.predicate.asChain()
	}
	p.require(p.token == "")
	return path, p.err
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err, p.token, p.rest = err, "", ""
	}
}

func (p *parser) require(ok bool) {
	if !ok && p.token == "" {
		p.fail(sqlerr.New(sqlerr.SyntaxError, "syntax error at end of jsonpath input"))
	} else if !ok {
		p.fail(sqlerr.New(sqlerr.SyntaxError, `syntax error at or near "%s" of jsonpath input`, p.token))
	}
}

func (p *parser) refuse(what string) { p.fail(sqlerr.Unsupported("%s in a jsonpath", what)) }

func (p *parser) next() string {
	token, rest := p.token, strings.TrimLeft(p.rest, " \t\n\r\f")
	p.token = tokenPattern.FindString(rest)
	p.rest = rest[len(p.token):]
	if p.tokens++; p.tokens > maxTokens {
		p.fail(sqlerr.New(sqlerr.StatementTooComplex, "jsonpath has more than %d tokens", maxTokens))
	}
	return token
}

func (p *parser) accept(token string) bool {
	found := strings.EqualFold(p.token, token)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(token string) { p.require(p.accept(token)) }

func (p *parser) atNumber() bool { return p.token != "" && p.token[0] >= '0' && p.token[0] <= '9' }

func (p *parser) atString() bool { return len(p.token) > 1 && p.token[0] == '"' }

// literal reads a token that JSON has too.
func (p *parser) literal(text string) jsonb.Value {
	v, err := jsonb.Parse(nil, []byte(text))
	if err != nil {
		p.refuse("the literal " + text + ", which is not JSON,")
	}
	return v
}

func (p *parser) text() string {
	p.require(p.atString())
	return string(p.literal(p.next()).Scalar())
}

func (p *parser) asPredicate(t term) predicate {
	p.require(t.predicate != nil)
	return t.predicate
}

func (p *parser) asChain(t term) *chain {
	p.require(t.chain != nil)
	return t.chain
}

func (p *parser) or() term { return p.joined("||", yes, p.and) }

func (p *parser) and() term { return p.joined("&&", no, p.test) }

func (p *parser) joined(sign string, decides truth, operand func() term) term {
	first := operand()
	if p.token != sign {
		return first
	}
	operands := []predicate{p.asPredicate(first)}
	for p.accept(sign) {
		operands = append(operands, p.asPredicate(operand()))
	}
	return term{predicate: junction(operands, decides)}
}

func (p *parser) parenthesized() term {
	p.expect("(")
	defer p.expect(")")
	return p.or()
}

func (p *parser) test() term {
	switch {
	case p.accept("exists"):
		return term{predicate: exists(p.asChain(p.parenthesized()))}
	case p.accept("!"):
		operand := p.parenthesized
		if strings.EqualFold(p.token, "exists") {
			operand = p.test
		}
		return term{predicate: p.asPredicate(operand()).then(func(t truth) truth { return yes - t })}
	}
	left := p.accessors()
	switch holds, compares := comparisons[p.token]; {
	case compares:
		p.next()
		return term{predicate: anyPair(p.asChain(left), p.asChain(p.accessors()), comparing(holds))}
	case p.accept("is"):
		p.expect("unknown")
		return term{predicate: p.asPredicate(left).then(func(t truth) truth { return truthOf(t == unknown) })}
	case p.accept("starts"):
		p.expect("with")
		return term{predicate: anyPair(p.asChain(left), p.asChain(p.primary()), onStrings(bytes.HasPrefix))}
	case p.accept("like_regex"):
		pattern := p.regex()
		matches := func(text, _ []byte) bool { return pattern.Matches(text) }
		return term{predicate: anyPair(p.asChain(left), constant(scalar(jsonb.String, "")), onStrings(matches))}
	default:
		return left
	}
}

func (p *parser) regex() *regex.Regex {
	source, flags := p.text(), ""
	if p.accept("flag") {
		flags = p.text()
	}
	if strings.Trim(flags, "is") != "" {
		p.refuse(`a flag other than "i" and "s"`)
	}
	// Without s, a dot matches no newline.
	options, err := regex.ParseFlags("p" + flags)
	var pattern *regex.Regex
	if err == nil {
		pattern, err = regex.Compile(source, options)
	}
	if err != nil {
		p.fail(err)
	}
	return pattern
}

func constant(v jsonb.Value) *chain {
	return &chain{start: func(place) (jsonb.Value, error) { return v, nil }}
}

func variable(name string) *chain {
	return &chain{start: func(at place) (jsonb.Value, error) {
		if v, ok := at.variables.Field([]byte(name)); ok {
			return v, nil
		}
		return nil, sqlerr.New(sqlerr.UndefinedObject, `could not find jsonpath variable "%s"`, name)
	}}
}

func (p *parser) primary() term {
	switch {
	case p.token == "(":
		return p.parenthesized()
	case p.accept("$"):
		return term{chain: &chain{start: func(at place) (jsonb.Value, error) { return at.root, nil }}}
	case p.filters > 0 && p.accept("@"):
		return term{chain: &chain{start: func(at place) (jsonb.Value, error) { return at.current, nil }}}
	case strings.HasPrefix(p.token, `$"`):
		return term{chain: variable(string(p.literal(p.next()[1:]).Scalar()))}
	case strings.HasPrefix(p.token, "$"):
		return term{chain: variable(p.next()[1:])}
	case p.token == "-" || p.token == "+":
		sign := strings.TrimPrefix(p.next(), "+")
		if !p.atNumber() {
			p.refuse("arithmetic")
		}
		return term{chain: constant(p.literal(sign + p.next()))}
	default:
		p.require(p.atNumber() || p.atString() || p.token == "true" || p.token == "false" || p.token == "null")
		return term{chain: constant(p.literal(p.next()))}
	}
}

func (p *parser) accessors() term {
	t := p.primary()
	for p.token == "." || p.token == "[" || p.token == "?" {
		if t.chain == nil {
			t = term{chain: t.predicate.asChain()}
		}
		t.chain.steps = append(t.chain.steps, p.accessor())
	}
	if len(p.token) == 1 && strings.Contains("+-*/%", p.token) {
		p.refuse("arithmetic")
	}
	return t
}

func (p *parser) accessor() step {
	switch p.next() {
	case "?":
		p.filters++
		defer func() { p.filters-- }()
		return filter(p.asPredicate(p.parenthesized()))
	case "[":
		defer p.expect("]")
		if p.accept("*") {
			return everyElement
		}
		var ranges [][2]index
		for more := true; more; more = p.accept(",") {
			first := p.index()
			last := first
			if p.accept("to") {
				last = p.index()
			}
			ranges = append(ranges, [2]index{first, last})
		}
		return elements(ranges)
	default:
		return p.member()
	}
}

func (p *parser) index() (i index) {
	if i.fromLast = p.accept("last"); i.fromLast && p.token != "-" {
		return i
	}
	negative := p.accept("-")
	n, err := strconv.ParseInt(p.token, 10, 32)
	if p.require(p.token != "" && p.token != "]"); err != nil {
		p.refuse("a subscript other than n, last or last - n")
	}
	if p.next(); negative {
		n = -n
	}
	i.offset = int(n)
	return i
}

func (p *parser) member() step {
	switch {
	case p.accept("*"):
		return unwrapping(everyField)
	case p.accept("**"):
		if p.token == "{" {
			p.refuse("a level after .**")
		}
		return everyLevel
	case p.atString():
		return field(p.text())
	}
	p.require(p.token != "" && !p.atNumber() && !strings.ContainsAny(p.token, `?%$.[]{}()|&!=<>@#,*:+/\"-`))
	name := p.next()
	if p.token != "(" {
		return field(name)
	}
	if name = strings.ToLower(name); slices.Contains(otherMethods, name) {
		p.refuse("the method " + name + "()")
	}
	method := map[string]step{"size": size, "type": typeName}[name]
	p.require(method != nil)
	p.expect("(")
	p.expect(")")
	return method
}
