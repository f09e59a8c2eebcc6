package jsonb

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// tokenizer reads JSON text whose encoding is already checked.
type tokenizer struct {
	decoder jsontext.Decoder
	input   bytes.Buffer
}

// Lone surrogates count as invalid UTF-8. They are valid json, and fail only when unquoted.
var tokenizerOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

var tokenizers = sync.Pool{New: func() any { return new(tokenizer) }}

// token is a bracket, a key or a scalar.
type token struct {
	// text is as written, and ends at end.
	text  []byte
	end   int
	isKey bool
}

func (t token) closes() bool { return t.text[0] == ']' || t.text[0] == '}' }

// kindOf returns the kind of the value that text starts with.
func kindOf(text []byte) Kind {
	switch text[0] {
	case 'n':
		return Null
	case '"':
		return String
	case 'f':
		return False
	case 't':
		return True
	case '[':
		return Array
	case '{':
		return Object
	default:
		return Number
	}
}

// tokenize visits the tokens of text, which must be one value.
func tokenize(text []byte, visit func(token) error) error {
	z := tokenizers.Get().(*tokenizer)
	defer tokenizers.Put(z)
	z.input = *bytes.NewBuffer(text)
	d := &z.decoder
	d.Reset(&z.input, tokenizerOptions...)
	for {
		var t token
		var err error
		switch d.PeekKind() {
		case '[', '{', ']', '}':
			if _, err = d.ReadToken(); err == nil {
				t.text = text[d.InputOffset()-1 : d.InputOffset()]
			}
		default:
			within, before := d.StackIndex(d.StackDepth())
			t.isKey = within == '{' && before%2 == 0
			t.text, err = d.ReadValue()
		}
		if err != nil {
			return syntaxError(text, err)
		}
		if d.StackDepth() > MaxDepth {
			return tooDeep()
		}
		t.end = int(d.InputOffset())
		if err := visit(t); err != nil {
			return err
		}
		if d.StackDepth() > 0 {
			continue
		}
		if more := bytes.TrimLeft(text[t.end:], " \t\r\n"); len(more) > 0 {
			return faultAfter(text[:len(text)-len(more)], "expected the end of the input")
		}
		return nil
	}
}

func invalidSyntax() *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json")
}

func syntaxError(text []byte, err error) error {
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !errors.Is(err, io.ErrUnexpectedEOF) {
		return faultAfter(text[:e.ByteOffset], e.Err.Error())
	}
	return faultAfter(text, "the input ended unexpectedly")
}

// faultAfter names the line and the character that follow the sound start of a text.
func faultAfter(sound []byte, reason string) error {
	line, position := bytes.Count(sound, []byte("\n"))+1, utf8.RuneCount(sound[bytes.LastIndexByte(sound, '\n')+1:])+1
	return invalidSyntax().WithDetail("At line %d, position %d of the JSON text: %s.", line, position, reason)
}

// Unquote returns the characters of a string token. They are in it or in scratch.
func Unquote(quoted []byte, scratch *[]byte) (text []byte, err error) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1], nil
	}
	if *scratch, err = jsontext.AppendUnquote((*scratch)[:0], quoted); err != nil {
		return nil, invalidSyntax().WithDetail("Unicode surrogates must come in pairs.")
	}
	if bytes.IndexByte(*scratch, 0) >= 0 {
		return nil, sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
			WithDetail(`\u0000 cannot be converted to text.`)
	}
	return *scratch, nil
}

// Validate checks that UTF-8 text is JSON.
func Validate(text []byte) error {
	return tokenize(text, func(token) error { return nil })
}
