package parse

import (
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// MaxDepth bounds nesting and chains such as 1+1+..., and with them the stack of every later pass.
	MaxDepth = 1000
	// MaxParams is as many parameters as the protocol can count.
	MaxParams = 65535
)

// Parse reads the statements of a text, which may hold none.
func Parse(sql string) ([]Statement, error) {
	statements, _, err := ParseWithin(sql, nil)
	return statements, err
}

// Span is where a statement stands in a text, as the bounds of a slice.
type Span struct{ From, To int }

const (
	// tokenBytes is about the most that a token takes as a part of a tree and of its plan.
	tokenBytes = 96
	// tokensPerReservation is more than any ordinary text has, which so reserves nothing.
	tokensPerReservation = 1 << 14
)

// ParseWithin is Parse that reserves memory as the tree of a long text grows, and fails if it gets none.
// If there are several statements, it also says where each stands.
func ParseWithin(sql string, reserve func(bytes int64) error) ([]Statement, []Span, error) {
	var spans []Span
	statements, err := run(sql, func(p *parser) (statements []Statement) {
		p.reserve = reserve
		statements, spans = p.statements()
		return statements
	})
	if err == nil {
		return statements, spans, nil
	}
	if _, isCut := BeforePassword(sql); isCut {
		err = discreet(*sqlerr.From(err))
	}
	return nil, nil, err
}

// ParseExpr reads a text that holds one expression.
func ParseExpr(sql string) (Expr, error) { return run(sql, (*parser).expr) }

// ParseType reads a text that holds the name of one type.
func ParseType(sql string) (TypeName, error) { return run(sql, (*parser).typeName) }

// parser descends recursively. It looks a few tokens ahead and never goes back, so its time is linear.
type parser struct {
	lexer lexer
	token token
	ahead []token
	// previousEnd is where the last consumed token ended.
	previousEnd int
	// depth is how far below the root the node being read lies. deepest is the
	// same for the lowest node so far of the innermost unfinished expression.
	depth, deepest int
	// into is set once the current statement has had an INTO clause.
	into *selectInto
	// hinted is where the current statement keeps its hints: in the last query or change to have ended, or nowhere.
	hinted *[]Hint
	// reserve, unless nil, pays for the tokens that are consumed.
	reserve  func(bytes int64) error
	consumed int
	// inLoad is set in a load's expressions, where as in Doris "x" is a string and user is a name.
	inLoad bool
	// mentions are the names that those expressions read.
	mentions []string
}

// failure unwinds the parser's stack, as far as run.
type failure struct{ err *sqlerr.Error }

func run[T any](sql string, rule func(*parser) T) (result T, err error) {
	if offset := invalidByte(sql); offset >= 0 {
		return result, encodingError(sql[offset]).At(offset + 1)
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r.err
		default:
			panic(r)
		}
	}()
	p := &parser{lexer: lexer{source: sql}}
	p.next()
	parsed := rule(p)
	if p.token.kind != endToken {
		p.unexpected()
	}
	if p.into != nil {
		misplacedInto(p.into.create)
	}
	return parsed, nil
}

func fail(at Pos, err *sqlerr.Error) { panic(failure{err.At(at.Position())}) }

func failSyntax(at Pos, format string, args ...any) {
	fail(at, sqlerr.New(sqlerr.SyntaxError, format, args...))
}

// refuse reports SQL that is valid in PostgreSQL or Doris but not here.
func refuse(at Pos, feature string) { fail(at, sqlerr.Unsupported("%s", feature)) }

func (p *parser) unexpected() { p.failHere("syntax error") }

func (p *parser) failHere(problem string) {
	fail(p.pos(), nearError(problem, p.lexer.source[p.token.start:p.token.end]))
}

// refusePhrases refuses, in its own words, the first of the phrases that comes next.
func (p *parser) refusePhrases(phrases ...string) { p.refuseAfter("", phrases...) }

// refuseAfter is refusePhrases with a prefix to the feature's name.
func (p *parser) refuseAfter(prefix string, phrases ...string) {
	for _, phrase := range phrases {
		if p.at(phrase) {
			refuse(p.pos(), prefix+strings.ToUpper(strings.TrimSuffix(phrase, " (")))
		}
	}
}

// refuseAs refuses a feature if any of the phrases comes next.
func (p *parser) refuseAs(feature string, phrases ...string) {
	if p.at(phrases...) {
		refuse(p.pos(), feature)
	}
}

func (p *parser) pos() Pos { return p.token.pos() }

// next consumes the current token and returns it.
func (p *parser) next() token {
	if p.consumed++; p.consumed%tokensPerReservation == 0 && p.reserve != nil {
		if err := p.reserve(tokensPerReservation * tokenBytes); err != nil {
			panic(failure{sqlerr.From(err)})
		}
	}
	consumed := p.token
	p.previousEnd = consumed.end
	if len(p.ahead) == 0 {
		p.token = p.lexer.scan()
	} else {
		p.token = p.ahead[0]
		p.ahead = p.ahead[:copy(p.ahead, p.ahead[1:])]
	}
	return consumed
}

// peek returns the token n after the current one.
func (p *parser) peek(n int) token {
	if n == 0 {
		return p.token
	}
	for len(p.ahead) < n {
		p.ahead = append(p.ahead, p.lexer.scan())
	}
	return p.ahead[n-1]
}

// match returns the number of tokens in a phrase if it comes next, and otherwise 0.
// A phrase is keywords and symbols with a space between each two.
func (p *parser) match(phrase string) int {
	if !strings.HasPrefix(phrase, p.token.text) {
		return 0
	}
	n := 0
	for part := range strings.SplitSeq(phrase, " ") {
		if !p.peek(n).is(part) {
			return 0
		}
		n++
	}
	return n
}

// at reports whether any of the phrases comes next.
func (p *parser) at(phrases ...string) bool {
	for _, phrase := range phrases {
		if p.match(phrase) > 0 {
			return true
		}
	}
	return false
}

// accept consumes the first of the phrases that comes next, if any does.
func (p *parser) accept(phrases ...string) bool {
	for _, phrase := range phrases {
		if n := p.match(phrase); n > 0 {
			for range n {
				p.next()
			}
			return true
		}
	}
	return false
}

// expect consumes a phrase, and fails at the first token that departs from it.
func (p *parser) expect(phrase string) {
	for part := range strings.SplitSeq(phrase, " ") {
		if !p.token.is(part) {
			p.unexpected()
		}
		p.next()
	}
}

func (p *parser) take(kind tokenKind) token {
	if p.token.kind != kind {
		p.unexpected()
	}
	return p.next()
}

func (p *parser) atStatementEnd() bool { return p.token.kind == endToken || p.at(";") }

// descend begins a nested node. Its result goes to ascend when the node is finished.
func (p *parser) descend() (outerDeepest int) {
	outerDeepest = p.deepest
	p.deepest = p.depth
	p.depth++
	p.deepen()
	return outerDeepest
}

func (p *parser) ascend(outerDeepest int) {
	p.depth--
	p.deepest = max(p.deepest, outerDeepest)
}

// deepen notes that all of the current expression so far is about to get a parent.
func (p *parser) deepen() {
	if p.deepest++; p.deepest > MaxDepth {
		fail(p.pos(), sqlerr.New(sqlerr.StatementTooComplex, "statement is nested or chained more than %d levels deep", MaxDepth))
	}
}

// list reads one or more items with commas between them.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

func parenthesizedList[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := list(p, item)
	p.expect(")")
	return items
}

// label reads a name that may be any keyword.
func (p *parser) label() Ident {
	if !p.token.isLabel() {
		p.unexpected()
	}
	if p.token.text == "" {
		p.failHere("zero-length delimited identifier")
	}
	return Ident{Pos: p.pos(), Text: p.next().text}
}

func (p *parser) ident() Ident {
	if !p.token.isName() {
		p.unexpected()
	}
	return p.label()
}

// name reads a name of at most maxParts identifiers.
func (p *parser) name(maxParts int) Name {
	name := p.qualify(p.ident())
	if len(name.Parts) > maxParts {
		failSyntax(name.Pos, "improper qualified name (too many dotted names): %s", name)
	}
	return name
}

// qualify reads the dotted parts that follow first, but no ".*".
func (p *parser) qualify(first Ident) Name {
	name := Name{Pos: first.Pos, Parts: []string{first.Text}}
	for p.at(".") && !p.at(". *") {
		p.next()
		name.Parts = append(name.Parts, p.label().Text)
	}
	return name
}

func (p *parser) tableName() Name  { return p.name(3) }
func (p *parser) schemaName() Name { return p.name(2) }

// dorisString reads a string in a place where Doris allows either kind of quote.
func (p *parser) dorisString() string {
	if p.token.kind == doubleQuotedToken {
		return p.next().text
	}
	return p.take(stringToken).text
}
