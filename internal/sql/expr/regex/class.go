package regex

import (
	"fmt"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// member is a character or, if class is set, many, as they are written within Go's brackets.
type member struct {
	char  rune
	class string
}

func (m member) String() string {
	if m.class != "" {
		return m.class
	}
	return fmt.Sprintf(`\x{%x}`, m.char)
}

const (
	letters    = `\pL\p{Nl}`
	wordChars  = letters + `0-9_`
	spaceChars = `\t-\r\x{85}\pZ`
)

func isWordChar(char rune) bool {
	return char == '_' || char >= '0' && char <= '9' || unicode.IsLetter(char) || unicode.Is(unicode.Nl, char)
}

var namedClasses = map[string]string{
	"alpha": letters, "alnum": letters + "0-9", "word": wordChars, "digit": "0-9", "xdigit": "0-9A-Fa-f",
	"lower": `\p{Ll}`, "upper": `\p{Lu}`, "space": spaceChars, "blank": ` \t`, "punct": `\pP\pS`, "cntrl": `\p{Cc}`,
	"graph": `\pL\pM\pN\pP\pS\p{Cf}\p{Co}`, "print": `\pL\pM\pN\pP\pS\p{Cf}\p{Co}\pZ`, "ascii": `\x00-\x7f`,
}

var notWordChars, notSpaceChars = complement(wordChars), complement(spaceChars)

// complement lists the characters outside a class, since brackets cannot nest.
func complement(class string) func() string {
	return sync.OnceValue(func() string {
		parsed, err := syntax.Parse("[^"+class+"]", syntax.Perl)
		if err != nil {
			panic(err)
		}
		var listed strings.Builder
		for i := 0; i < len(parsed.Rune); i += 2 {
			listed.WriteString(member{char: parsed.Rune[i]}.String() + "-" + member{char: parsed.Rune[i+1]}.String())
		}
		return listed.String()
	})
}

const badEscape = `invalid escape \ sequence`

// escape reads what follows a backslash.
func (t *translator) escape() member {
	if t.rest == "" {
		t.fail(invalid(badEscape))
		return member{}
	}
	if t.rest[0]-'0' <= 9 {
		return member{char: t.octal()}
	}
	char := t.next()
	if at := strings.IndexRune("abBefnrtv", char); at >= 0 {
		return member{char: rune("\a\b\\\x1b\f\n\r\t\v"[at])}
	}
	switch char {
	case 'd':
		return member{class: "0-9"}
	case 'D':
		return member{class: `\D`}
	case 's':
		return member{class: spaceChars}
	case 'S':
		return member{class: notSpaceChars()}
	case 'w':
		return member{class: wordChars}
	case 'W':
		return member{class: notWordChars()}
	case 'u':
		return member{char: t.hexadecimal(4, 4)}
	case 'U':
		return member{char: t.hexadecimal(8, 8)}
	case 'x':
		return member{char: t.hexadecimal(1, len(t.rest))}
	}
	if char == 'c' && t.rest != "" {
		return member{char: t.next() & 0x1f}
	}
	if char <= unicode.MaxASCII && unicode.IsLetter(char) {
		t.fail(invalid(badEscape))
	}
	return member{char: char}
}

func (t *translator) hexadecimal(fewest, most int) rune {
	char, digits := t.number(16, most)
	if digits < fewest || char > unicode.MaxRune {
		t.fail(invalid(badEscape))
	}
	return char
}

// octal reads digits, which refer back to a group if there is just one or there are so many groups.
func (t *translator) octal() rune {
	before := t.rest
	switch n, digits := t.number(10, len(t.rest)); {
	case before[0] == '0':
	case int(n) <= t.groups:
		t.fail(sqlerr.Unsupported("a back-reference in a regular expression"))
		return 0
	case digits == 1:
		t.fail(invalid("invalid backreference number"))
		return 0
	}
	t.rest = before
	char, digits := t.number(8, 3)
	if digits == 0 {
		t.fail(invalid(badEscape))
	} else if char > unicode.MaxLatin1 {
		char, t.rest = char>>3, before[2:]
	}
	return char
}

// bracket translates what follows [.
func (t *translator) bracket() {
	t.write("[")
	if t.accept("^") {
		if t.write("^"); t.stopsAtNewline {
			t.write(`\n`)
		}
	}
	for first := true; t.err == nil && (first || !t.accept("]")); first = false {
		low := t.member()
		if t.write(low.String()); t.acceptRange() {
			high := t.member()
			if low.class != "" || high.class != "" || low.char > high.char || t.acceptRange() {
				t.fail(invalid("invalid character range"))
			}
			t.write("-" + high.String())
		}
	}
	t.write("]")
}

func (t *translator) acceptRange() bool { return !strings.HasPrefix(t.rest, "-]") && t.accept("-") }

func (t *translator) member() member {
	switch {
	case t.accept(`\`):
		return t.escape()
	case t.accept("[:"):
		name := t.through(":]")
		if t.IgnoreCase && (name == "lower" || name == "upper") {
			name = "alpha"
		}
		if namedClasses[name] == "" {
			t.fail(invalid("invalid character class"))
		}
		return member{class: namedClasses[name]}
	case t.accept("[."):
		return t.collatingElement(".]")
	case t.accept("[="):
		return t.collatingElement("=]")
	case t.rest == "":
		t.through("]")
	}
	return member{char: t.next()}
}

func (t *translator) through(end string) string {
	name, rest, found := strings.Cut(t.rest, end)
	if t.rest = rest; !found {
		t.fail(invalid("brackets [] not balanced"))
	}
	return name
}

func (t *translator) collatingElement(end string) member {
	name := []rune(t.through(end))
	if len(name) != 1 {
		t.fail(sqlerr.Unsupported("a named collating element in a regular expression"))
		return member{}
	}
	return member{char: name[0]}
}
