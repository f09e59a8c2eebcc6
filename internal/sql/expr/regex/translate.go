package regex

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// maxRepeat is PostgreSQL's limit on a bound.
	maxRepeat = 255
	// maxDepth is how deep parentheses may nest, and maxTranslatedBytes bounds the time to compile.
	maxDepth           = 400
	maxTranslatedBytes = 256 << 10
)

// preference is the length that a pattern wants its match to have. The first part that has one decides for all.
type preference uint8

const (
	indifferent preference = iota
	longest
	shortest
)

// translator rewrites a pattern in Go's syntax. Its first error ends the input.
type translator struct {
	Options
	rest string
	out  []byte
	err  error

	groups, depth            int
	hasWordEdge, looksBehind bool
}

func (t *translator) fail(err error) {
	if t.rest = ""; t.err == nil {
		t.err = err
	}
}

func (t *translator) accept(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) next() rune {
	char, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return char
}

func (t *translator) write(text string) {
	if t.out = append(t.out, text...); len(t.out) > maxTranslatedBytes {
		t.fail(invalid(tooComplex))
	}
}

func (t *translator) translate() (preference, error) {
	if !t.literal {
		t.readOptions()
	}
	if t.IgnoreCase {
		t.write("(?i)")
	}
	if t.literal {
		t.write(regexp.QuoteMeta(t.rest))
		return indifferent, t.err
	}
	wanted := t.alternatives()
	if t.rest != "" {
		t.fail(invalid("parentheses () not balanced"))
	}
	return wanted, t.err
}

func (t *translator) readOptions() {
	if t.literal = t.accept("***="); t.literal {
		return
	}
	t.accept("***:")
	if len(t.rest) < 3 || !strings.HasPrefix(t.rest, "(?") || !unicode.IsLetter(rune(t.rest[2])) {
		return
	}
	for t.accept("(?"); t.err == nil && !t.accept(")"); {
		if known, err := t.set(t.next()); err != nil {
			t.fail(err)
		} else if !known {
			t.fail(invalid("invalid embedded option"))
		}
	}
}

// more skips comments, and reports whether anything follows.
func (t *translator) more() bool {
	for {
		switch {
		case t.accept("(?#"):
			_, t.rest, _ = strings.Cut(t.rest, ")")
		case t.expanded && t.accept("#"):
			_, t.rest, _ = strings.Cut(t.rest, "\n")
		case t.expanded && t.rest != strings.TrimLeftFunc(t.rest, unicode.IsSpace):
			t.rest = strings.TrimLeftFunc(t.rest, unicode.IsSpace)
		default:
			return t.rest != ""
		}
	}
}

func (t *translator) alternatives() (wanted preference) {
	for t.more() && t.rest[0] != ')' {
		if t.accept("|") {
			t.write("|")
			wanted = longest
		} else if part := t.piece(); wanted == indifferent {
			wanted = part
		}
	}
	return wanted
}

// piece translates a constraint, or an atom and its quantifier.
func (t *translator) piece() preference {
	if t.atQuantifier() {
		t.fail(invalid("quantifier operand invalid"))
	}
	if t.constraint() {
		return indifferent
	}
	start := len(t.out)
	wanted := t.atom()
	if !t.more() || !t.atQuantifier() {
		return wanted
	}
	quantifier := t.quantifier()
	lazy := t.accept("?")
	switch t.write(quantifier); {
	case quantifier[0] == '{' && !strings.Contains(quantifier, ","):
		return wanted
	case !lazy:
		return longest
	case quantifier == "{1,1}" && wanted == longest:
		// This is the idiom that makes a greedy part take as little as it can.
		t.out = append(slices.Insert(t.out, start, []byte("(?U:")...), ')')
	default:
		t.write("?")
	}
	return shortest
}

func (t *translator) atQuantifier() bool {
	return strings.IndexByte("*+?", t.rest[0]) >= 0 || len(t.rest) > 1 && t.rest[0] == '{' && t.rest[1]-'0' <= 9
}

func (t *translator) quantifier() string {
	if !t.accept("{") {
		return string(t.next())
	}
	low, _ := t.number(10, len(t.rest))
	high, text := low, fmt.Sprintf("{%d}", low)
	if t.accept(",") {
		text = fmt.Sprintf("{%d,}", low)
		if n, digits := t.number(10, len(t.rest)); digits > 0 {
			high, text = n, fmt.Sprintf("{%d,%d}", low, n)
		}
	}
	if t.rest == "" {
		t.fail(invalid("braces {} not balanced"))
	} else if !t.accept("}") || low > high || high > maxRepeat {
		t.fail(invalid("invalid repetition count(s)"))
	}
	return text
}

// number reads up to most digits. One that is too large for a character stays so.
func (t *translator) number(base, most int) (n rune, digits int) {
	for ; digits < most && t.rest != ""; digits++ {
		digit, err := strconv.ParseUint(t.rest[:1], base, 8)
		if err != nil {
			break
		}
		n, t.rest = min(n*rune(base)+rune(digit), unicode.MaxRune+1), t.rest[1:]
	}
	return n, digits
}

var wordEdges = [...]struct{ written, name string }{
	{`\m`, wordStart}, {"[[:<:]]", wordStart}, {`\M`, wordEnd}, {"[[:>:]]", wordEnd}, {`\y`, wordEdge}, {`\Y`, noWordEdge},
}

func (t *translator) constraint() bool {
	for _, edge := range wordEdges {
		if t.accept(edge.written) {
			t.write("(?P<" + edge.name + ">)")
			t.hasWordEdge = true
			return true
		}
	}
	switch {
	case t.anchorsAtNewline && t.accept("^"):
		t.write("(?m:^)")
		t.looksBehind = true
	case t.anchorsAtNewline && t.accept("$"):
		t.write("(?m:$)")
	case t.accept("^") || t.accept(`\A`):
		t.write("^")
		t.looksBehind = true
	case t.accept("$") || t.accept(`\Z`):
		t.write("$")
	default:
		return t.err != nil
	}
	return true
}

func (t *translator) atom() preference {
	switch char := t.next(); {
	case char == '(':
		return t.group()
	case char == '[':
		t.bracket()
	case char == '.' && t.stopsAtNewline:
		t.write(".")
	case char == '.':
		t.write("(?s:.)")
	case char == '\\':
		t.write("[" + t.escape().String() + "]")
	default:
		t.write(regexp.QuoteMeta(string(char)))
	}
	return indifferent
}

func (t *translator) group() preference {
	switch t.depth++; {
	case t.depth > maxDepth:
		t.fail(invalid(tooComplex))
	case t.accept("?=") || t.accept("?!") || t.accept("?<=") || t.accept("?<!"):
		t.fail(sqlerr.Unsupported("lookahead or lookbehind in a regular expression"))
	case t.accept("?:"):
		t.write("(?:")
	default:
		t.write("(")
		t.groups++
	}
	wanted := t.alternatives()
	if !t.accept(")") {
		t.fail(invalid("parentheses () not balanced"))
	}
	t.write(")")
	t.depth--
	return wanted
}
