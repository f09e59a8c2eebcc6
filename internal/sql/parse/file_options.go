package parse

import (
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// FileOption is one of read_csv or its kin that stands outside a statement, and so has only constants.
type FileOption struct {
	Name   string
	Values []string
	IsList bool
}

// ParseFileOptions reads a text such as "header => true, nullstr => ['-', '?']", which may be blank.
func ParseFileOptions(text string) ([]FileOption, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	options, err := run(text, func(p *parser) []FileOption { return list(p, p.fileOption) })
	if err != nil {
		cause := sqlerr.From(err)
		return nil, sqlerr.New(cause.State, "the options cannot be read: %s", cause.Message).WithHint("Write them as in header => true, delim => ';'.")
	}
	return options, nil
}

func (p *parser) fileOption() FileOption {
	option := FileOption{Name: p.label().Text}
	if !p.accept("=>", ":=", "=") {
		p.unexpected()
	}
	if option.IsList = p.accept("["); option.IsList {
		option.Values = list(p, p.optionValue)
		p.expect("]")
	} else {
		option.Values = []string{p.optionValue()}
	}
	return option
}

// SpellFileOptions undoes ParseFileOptions, with values in printable ASCII.
func SpellFileOptions(options []FileOption) string {
	spelled := make([]string, len(options))
	for i, option := range options {
		values := make([]string, len(option.Values))
		for i, value := range option.Values {
			values[i] = quoteASCII(value)
		}
		value := strings.Join(values, ", ")
		if option.IsList {
			value = "[" + value + "]"
		}
		spelled[i] = option.Name + " => " + value
	}
	return strings.Join(spelled, ", ")
}

func quoteASCII(text string) string {
	needsEscape := func(r rune) bool { return r < ' ' || r > '~' }
	if !strings.ContainsFunc(text, needsEscape) {
		return QuoteString(text)
	}
	var escaped []byte
	for _, r := range text {
		if needsEscape(r) || r == '\\' {
			escaped = fmt.Appendf(escaped, `\U%08X`, r)
		} else {
			escaped = append(escaped, byte(r))
		}
	}
	return "E" + QuoteString(string(escaped))
}
