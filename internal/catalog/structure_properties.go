package catalog

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// defaultTermBytes is Doris's. maxTermBytes bounds what a writer holds for one term.
	defaultTermBytes = 256
	maxTermBytes     = 1 << 20
	// A page of text has thousands of different grams, which would fill Doris's default of 256 bytes.
	defaultGramSize    = 3
	defaultFilterBytes = 8 << 10
)

// NGramBy returns an n-gram filter, of no column yet, with some properties.
func NGramBy(properties []Property) (Structure, *sqlerr.Error) {
	s := Structure{Kind: NGram, GramSize: defaultGramSize, FilterBytes: defaultFilterBytes}
	for _, p := range properties {
		var err *sqlerr.Error
		switch p.Name {
		case "gram_size":
			s.GramSize, err = p.count(1, math.MaxUint8)
		case "bf_size":
			s.FilterBytes, err = p.count(64, math.MaxUint16)
		default:
			err = p.unrecognized()
		}
		if err != nil {
			return s, err
		}
	}
	return s, nil
}

func (p Property) count(low, high int64) (int, *sqlerr.Error) {
	n, err := p.Number(low, high)
	return int(n), err
}

func (p Property) unrecognized() *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized property "%s"`, p.Name)
}

// invertedDraft has the properties of an inverted index, which may come in any order.
type invertedDraft struct {
	Structure
	lowerCase, filters bool
	notices            []sqlerr.Notice
}

// InvertedBy returns an inverted index, of no column yet, with some properties. It has the given parser, which may be none, unless they name one.
func InvertedBy(properties []Property, parser search.Parser) (Structure, []sqlerr.Notice, *sqlerr.Error) {
	d := invertedDraft{lowerCase: true, Structure: Structure{Kind: Inverted, Analyzer: search.Analyzer{Parser: parser}, Positions: true, MaxTermBytes: defaultTermBytes}}
	for _, p := range properties {
		if err := d.set(p); err != nil {
			return Structure{}, nil, err
		}
	}
	a := &d.Analyzer
	if d.filters != (a.Replace != "") || a.With != 0 && !d.filters {
		return Structure{}, nil, sqlerr.New(sqlerr.InvalidParameterValue, `a character filter needs both of the properties "char_filter_type" and "char_filter_pattern"`)
	} else if d.filters {
		a.With = cmp.Or(a.With, ' ')
	}
	var idle []string
	switch a.Parser {
	case "":
		*a, d.Positions, idle = search.Analyzer{}, false, []string{"lower_case", "support_phrase", "char_filter_type"}
	case search.Whole:
		d.Positions, idle = false, []string{"lower_case", "support_phrase"}
	default:
		a.KeepCase = !d.lowerCase
	}
	for _, p := range properties {
		if slices.Contains(idle, p.Name) {
			d.notice(`property "%s" has no effect without a parser that cuts words`, p.Name)
		}
	}
	return d.Structure, d.notices, nil
}

func (d *invertedDraft) notice(format string, args ...any) {
	d.notices = append(d.notices, sqlerr.Noticef(sqlerr.Success, format, args...))
}

func (d *invertedDraft) set(p Property) (err *sqlerr.Error) {
	switch p.Name {
	case "parser":
		return d.setParser(p)
	case "support_phrase":
		d.Positions, err = p.Choice("true", "false")
	case "lower_case":
		d.lowerCase, err = p.Choice("true", "false")
	case "ignore_above":
		d.MaxTermBytes, err = p.count(1, maxTermBytes)
	case "stopwords":
		if !strings.EqualFold(p.Value, "none") {
			return p.Invalid("The only valid value is none, as every word is indexed.")
		}
	case "parser_mode":
		_, err = p.Choice("coarse_grained", "fine_grained")
		d.notice(`property "%s" has no effect in Troupe`, p.Name)
	case "dict_compression":
		_, err = p.Choice("true", "false")
		d.notice(`property "%s" has no effect in Troupe`, p.Name)
	case "char_filter_type":
		if d.filters = true; !strings.EqualFold(p.Value, "char_replace") {
			return p.Invalid("The only valid value is char_replace.")
		}
	case "char_filter_pattern":
		if d.Analyzer.Replace = p.Value; p.Value == "" || utf8.RuneCountInString(p.Value) != len(p.Value) {
			return p.Invalid("It lists the ASCII characters to replace.")
		}
	case "char_filter_replacement":
		if len(p.Value) != 1 {
			return p.Invalid("It must be one ASCII character.")
		}
		d.Analyzer.With = p.Value[0]
	case "analyzer", "built_in_analyzer", "normalizer", "field_pattern":
		return sqlerr.Unsupported(`property "%s"`, p.Name)
	default:
		return p.unrecognized()
	}
	return err
}

func (d *invertedDraft) setParser(p Property) *sqlerr.Error {
	switch parser := search.Parser(strings.ToLower(p.Value)); parser {
	case search.Whole, search.English, search.Unicode:
		d.Analyzer.Parser = parser
	case "chinese":
		d.Analyzer.Parser = search.Unicode
		d.notice(`parser "chinese" cuts as "unicode" does, into single characters; use MATCH_PHRASE to find a word`)
	default:
		return p.Invalid("Valid values are none, english, unicode and chinese.")
	}
	return nil
}
