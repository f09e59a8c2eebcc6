package expr

import (
	"strings"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func systemSetFunctions() []function {
	const text = types.Text
	return []function{
		defineSet("_pg_expandarray", anyElement, eachElement(expandedRow), anyArray).
			withColumns([]string{"x", "n"}, anyElement, types.Int),
		defineSet("pg_options_to_table", text, eachElement(optionRow), textArray).
			withColumns([]string{"option_name", "option_value"}, text, text),
		defineSet("pg_get_keywords", text, func(SetCall) Generator { return new(keywordLister) }).
			withColumns([]string{"word", "catcode", "barelabel", "catdesc", "baredesc"}, text, types.InternalChar, types.Bool, text, text),
	}
}

// elementRows yields a row for each element of an array.
type elementRows struct {
	appendRow func(out []*vector.Vector, element types.Value, position int)
	element   types.Type
	array     types.ArrayView
	next      int
}

func eachElement(appendRow func(out []*vector.Vector, element types.Value, position int)) func(SetCall) Generator {
	return func(SetCall) Generator { return &elementRows{appendRow: appendRow} }
}

func (g *elementRows) Start(args []*vector.Vector, row int) error {
	g.element, g.array, g.next = args[0].Type.Element(), types.ReadArray(args[0].Text(row)), 0
	return nil
}

func (g *elementRows) Append(out []*vector.Vector, limit int) (int, error) {
	rows := min(limit, g.array.Len()-g.next)
	for range rows {
		g.appendRow(out, g.array.Value(g.element, g.next), g.next+1)
		g.next++
	}
	return rows, nil
}

func expandedRow(out []*vector.Vector, element types.Value, position int) {
	out[0].Append(element)
	out[1].Append(types.IntValue(int64(position)))
}

func optionRow(out []*vector.Vector, option types.Value, _ int) {
	name, value, hasValue := strings.Cut(option.Text, "=")
	out[0].Append(types.Value{Text: name, Null: option.Null})
	out[1].Append(types.Value{Text: value, Null: !hasValue})
}

var (
	keywordCategories = map[byte]string{
		'U': "unreserved", 'C': "unreserved (cannot be function or type name)",
		'T': "reserved (can be function or type name)", 'R': "reserved",
	}
	labelDescriptions = map[bool]string{true: "can be bare label", false: "requires AS"}
)

type keywordLister struct{ left []parse.Keyword }

func (g *keywordLister) Start([]*vector.Vector, int) error {
	g.left = parse.Keywords()
	return nil
}

func (g *keywordLister) Append(out []*vector.Vector, limit int) (int, error) {
	rows := min(limit, len(g.left))
	for _, k := range g.left[:rows] {
		for i, v := range [...]types.Value{
			types.TextValue(k.Word), types.InternalCharValue(k.Category), types.BoolValue(k.IsBareLabel),
			types.TextValue(keywordCategories[k.Category]), types.TextValue(labelDescriptions[k.IsBareLabel]),
		} {
			out[i].Append(v)
		}
	}
	g.left = g.left[rows:]
	return rows, nil
}
