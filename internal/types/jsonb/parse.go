package jsonb

import (
	"bytes"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

var builders = sync.Pool{New: func() any { return new(Builder) }}

// Parse appends the Value that UTF-8 text spells.
func Parse(dst, text []byte) ([]byte, error) {
	b := builders.Get().(*Builder)
	defer builders.Put(b)
	b.Text(text)
	return b.Finish(dst)
}

// ParseValid is Parse for text whose syntax has been checked.
func ParseValid(dst, text []byte) ([]byte, error) {
	b := builders.Get().(*Builder)
	defer builders.Put(b)
	b.validText(text)
	return b.Finish(dst)
}

// Text adds the value that UTF-8 text spells.
func (b *Builder) Text(text []byte) {
	// Checking it whole and then reading it is quicker than taking it token by token.
	if !jsontext.Value(text).IsValid(tokenizerOptions...) {
		b.Fail(Validate(text))
	}
	b.validText(text)
}

func (b *Builder) validText(text []byte) {
	expansion := 0
	for i := 0; i < len(text) && b.err == nil; {
		start, c := i, text[i]
		switch i++; c {
		case ' ', '\t', '\r', '\n', ',', ':':
		case '{':
			b.Begin(Object)
		case '[':
			b.Begin(Array)
		case '}', ']':
			b.End()
		case 'n', 't':
			b.Scalar(kindOf(text[start:]), nil)
			i = start + len("true")
		case 'f':
			b.Scalar(False, nil)
			i = start + len("false")
		case '"':
			i = b.validString(text, start)
		default:
			for i < len(text) && inNumber(text[i]) {
				i++
			}
			body, err := plainNumber(text[start:i], &b.scratch)
			if expansion += len(body) - (i - start); expansion > len(text)+maxExpansion {
				err = sqlerr.New(sqlerr.ProgramLimitExceeded, "exponents in a jsonb value spell more than %d MiB of zeros", maxExpansion>>20)
			}
			b.Fail(err)
			b.Scalar(Number, body)
		}
	}
}

func inNumber(c byte) bool { return c-'0' <= 9 || c == '.' || c|0x20 == 'e' || c == '+' || c == '-' }

// validString adds the key or the string that starts at an offset, and returns its end.
func (b *Builder) validString(text []byte, start int) (end int) {
	for end = start + 1; ; {
		end += bytes.IndexByte(text[end:], '"') + 1
		backslashes := 0
		for text[end-2-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			break
		}
	}
	body, err := Unquote(text[start:end], &b.scratch)
	b.Fail(err)
	next := end
	for next < len(text) && text[next] <= ' ' {
		next++
	}
	if next < len(text) && text[next] == ':' {
		b.Key(body)
	} else {
		b.Scalar(String, body)
	}
	return end
}
