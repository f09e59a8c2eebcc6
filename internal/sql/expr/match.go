package expr

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	fulltext "github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const (
	// splitWork is the cost of a byte that is cut into terms, and parseWork that of a byte of a search.
	splitWork = 4
	parseWork = 64
)

var matchKinds = []fulltext.Kind{fulltext.Any, fulltext.All, fulltext.Phrase, fulltext.PhrasePrefix, fulltext.Regexp}

// matchForms has each operator for a search that may be invalid, and for one that is not.
// The arguments are the text, the search, and the analyzer as a constant.
var matchForms = func() map[fulltext.Kind]*[2]function {
	forms := map[fulltext.Kind]*[2]function{}
	for _, kind := range matchKinds {
		form := function{name: string(kind), syntax: infix, body: searchBody}
		forms[kind] = &[2]function{form, form.neverFailing()}
	}
	return forms
}()

func matchFunctions() []function {
	all := []function{
		define("tokenize", textArray, tokenize, types.Text).neverFailing(),
		define("tokenize", textArray, tokenize, types.Text, types.Text),
	}
	for _, kind := range matchKinds {
		all = append(all, defineForm(string(kind), types.Bool, func(b Builder, args []Expr) (Expr, error) {
			return b.Match(kind, catalog.DefaultAnalyzer, args[0], args[1])
		}, types.Text, types.Text).asOperator(string(kind)))
	}
	return all
}

// Match builds a search of a text, or of JSON as ->> gives it.
func (b Builder) Match(kind fulltext.Kind, analyzer fulltext.Analyzer, text, query Expr) (_ Expr, err error) {
	// Doris has its users cast a path before they search it.
	if cast, ok := text.(*Call); ok && cast.fn.name == castName && cast.t == textType && cast.args[0].Type().Kind == types.JSONB {
		text = cast.args[0]
	}
	if k := text.Type().Kind; k == types.JSON || k == types.JSONB {
		if text, err = b.Unquoted(text); err != nil {
			return nil, err
		}
	}
	c, err := b.choose(scalarClass, callName{string(kind), true}, []Expr{text, query}, nil)
	if err == nil {
		err = c.fn.coerce(b, c.args, false)
	}
	if err != nil {
		return nil, err
	}
	constant, isConstant := c.args[1].(*Const)
	if isConstant {
		if _, err := fulltext.Parse(analyzer, kind, constant.Value.Text); err != nil {
			return nil, err
		}
	}
	held, err := json.Marshal(analyzer)
	return newCall(&matchForms[kind][oneIf(isConstant)], boolType, c.args[0], c.args[1], &Const{Value: types.TextValue(string(held)), T: textType}), err
}

// Unquoted returns JSON as ->> gives it. It keeps a path one call, so that a scan can read it.
func (b Builder) Unquoted(document Expr) (Expr, error) {
	if call, ok := document.(*Call); ok && (call.fn.name == "->" || call.fn.name == "#>") {
		return b.Operator(call.fn.name+">", call.args...)
	}
	return b.followPath("#>>", document, nil)
}

func isMatch(e *Call) bool { return matchForms[fulltext.Kind(e.fn.name)] != nil }

func (e *Call) parseSearch(text string) (*fulltext.Query, error) {
	var analyzer fulltext.Analyzer
	if err := json.Unmarshal([]byte(e.args[2].(*Const).Value.Text), &analyzer); err != nil {
		return nil, err
	}
	return fulltext.Parse(analyzer, fulltext.Kind(e.fn.name), text)
}

// AsMatch takes apart a MATCH whose search is a valid constant. The query is nil if e is none.
func AsMatch(e Expr) (text Expr, query *fulltext.Query) {
	if call, ok := e.(*Call); ok && isMatch(call) && isConst(call.args[1]) {
		if query, err := call.parseSearch(call.args[1].(*Const).Value.Text); err == nil {
			return call.args[0], query
		}
	}
	return nil, nil
}

// searchBody reads a search only if that differs from the last.
func searchBody(s *step) (err error) {
	state, out := kept[struct {
		fulltext.Matcher
		query *fulltext.Query
	}](s), s.outInts()
	for _, row := range s.live() {
		text, written := s.args[0].textAt(row), s.args[1].textAt(row)
		work := textRowWork + splitWork*len(text)
		switch last := state.query; {
		case last == nil:
			state.query, err = s.call.parseSearch(string(written))
		case !s.args[1].isConst() && last.Text != string(written):
			state.query, err = fulltext.Parse(last.Analyzer, last.Kind, string(written))
			work += parseWork * len(written)
		}
		if err != nil {
			state.query = nil
			return err
		}
		if err := s.spend(work); err != nil {
			return err
		}
		out[row] = int64(oneIf(state.Matches(state.query, text)))
	}
	return nil
}

func tokenize(s *step) error {
	var terms fulltext.Terms
	analyzer, properties := catalog.DefaultAnalyzer, ""
	return s.eachArray(func(dst []byte, row int32, b *types.ArrayBuilder) (_ []byte, err error) {
		if len(s.args) > 1 && properties != string(s.args[1].textAt(row)) {
			properties = string(s.args[1].textAt(row))
			if analyzer, err = analyzerBy(properties); err != nil {
				return nil, err
			}
		}
		analyzer.Split(s.args[0].textAt(row), &terms)
		for i := 0; i < terms.Len() && b.Err() == nil; i++ {
			b.AddText(terms.At(i))
		}
		return b.AppendTo(dst)
	})
}

// maxProperties is more than an index has.
const maxProperties = 32

const propertyWord = `\s*("[^"]*"|'[^']*'|[\w.]+)\s*`

var firstProperty = regexp.MustCompile(`^` + propertyWord + `=` + propertyWord + `(?:,|$)`)

// analyzerBy reads what would stand within an index's PROPERTIES (...).
func analyzerBy(text string) (fulltext.Analyzer, error) {
	unquote := func(word string) string {
		if word[0] == '"' || word[0] == '\'' {
			return word[1 : len(word)-1]
		}
		return word
	}
	var properties []catalog.Property
	for rest := strings.TrimSpace(text); rest != ""; {
		found := firstProperty.FindStringSubmatch(rest)
		if found == nil || len(properties) == maxProperties {
			return fulltext.Analyzer{}, sqlerr.New(sqlerr.InvalidParameterValue, "invalid properties for tokenize").
				WithHint(`Write them as in '"parser" = "english", "lower_case" = "false"'.`)
		}
		name := strings.ToLower(unquote(found[1]))
		if slices.ContainsFunc(properties, func(p catalog.Property) bool { return p.Name == name }) {
			return fulltext.Analyzer{}, sqlerr.New(sqlerr.InvalidParameterValue, `property "%s" specified more than once`, name)
		}
		properties, rest = append(properties, catalog.Property{Name: name, Value: unquote(found[2])}), rest[len(found[0]):]
	}
	structure, _, err := catalog.InvertedBy(properties, catalog.DefaultAnalyzer.Parser)
	if err != nil {
		return fulltext.Analyzer{}, err
	}
	return structure.Analyzer, nil
}

// Beneath returns what e takes its text from, through casts to text and JSON paths of constant keys, with those keys.
func Beneath(e Expr) (whole Expr, keys []string) {
	call, ok := e.(*Call)
	if !ok || len(call.args) == 0 {
		return e, nil
	}
	if (call.fn == relabel || call.fn.name == castName) && (call.t.IsText() || call.t.Kind == call.args[0].Type().Kind) {
		return Beneath(call.args[0])
	}
	step, isConstant := call.args[len(call.args)-1].(*Const)
	var steps []string
	switch name := call.fn.name; {
	case !isConstant:
		return e, nil
	case (name == "->" || name == "->>") && step.T.IsText():
		steps = []string{step.Value.Text}
	case name == "#>" || name == "#>>":
		for path, i := types.ReadArray(step.Value.Bytes()), 0; i < path.Len(); i++ {
			steps = append(steps, string(path.Text(i)))
		}
	default:
		return e, nil
	}
	whole, keys = Beneath(call.args[0])
	return whole, append(keys, steps...)
}

// HasMatch reports whether a MATCH stands anywhere in e.
func HasMatch(e Expr) bool {
	call, ok := e.(*Call)
	return ok && (isMatch(call) || slices.ContainsFunc(call.args, HasMatch))
}
