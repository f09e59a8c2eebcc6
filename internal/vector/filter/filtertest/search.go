package filtertest

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Analyzers has one of each sort.
var Analyzers = []search.Analyzer{
	{Parser: search.Unicode}, {Parser: search.English, KeepCase: true}, {Parser: search.Whole},
	{Parser: search.Whole, Replace: ",", With: ' '},
}

// Paths lead into Documents, or nowhere.
var Paths = [][]string{{"a"}, {"b"}, {"a", "b"}, {"a.b"}, {"b", "a", "a"}, {""}, {"c"}}

var commonWords = []string{"disk", "full", "Disk", "a", "fu", "디스크", "디스크가", "磁盘", "é", "\x01\x02", "?!", strings.Repeat("disk", 12)}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func sentence(r *rand.Rand) (text string) {
	for i := range r.IntN(7) {
		if i > 0 {
			text += oneOf(r, " ", " ", ", ")
		}
		if r.IntN(3) == 0 {
			text += "w" + strconv.Itoa(r.IntN(1<<r.IntN(20)))
		} else {
			text += commonWords[r.IntN(1+r.IntN(len(commonWords)))]
		}
	}
	return text
}

func fill(r *rand.Rand, t types.Type, rows int, held func() []byte) *vector.Vector {
	v, nullOdds := vector.New(t), oneOf(r, 0, 0.01, 0.3)
	for range rows {
		if r.Float64() < nullOdds {
			v.AppendNull()
		} else {
			v.AppendText(held())
		}
	}
	return v
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Prose returns texts of common and rare words.
func Prose(r *rand.Rand, rows int) *vector.Vector {
	return fill(r, types.Of(types.Text), rows, func() []byte { return []byte(sentence(r)) })
}

// Arrays returns arrays of the values of a column that has some rows.
func Arrays(r *rand.Rand, elements *vector.Vector, rows int) *vector.Vector {
	var b types.ArrayBuilder
	return fill(r, types.ArrayOf(elements.Type), rows, func() []byte {
		b.Reset()
		for range r.IntN(4) {
			b.Add(elements.Type, elements.Value(r.IntN(elements.Len())))
		}
		return must(b.AppendTo(nil))
	})
}

// Documents returns JSON in which a path has values of every kind.
func Documents(r *rand.Rand, rows int) *vector.Vector {
	return fill(r, types.Of(types.JSONB), rows, func() []byte { return must(jsonb.Parse(nil, []byte(document(r, 0)))) })
}

func document(r *rand.Rand, depth int) string {
	switch kind := r.IntN(10); {
	case kind == 0:
		return oneOf(r, "null", "true", "[]", `["disk full"]`, "1.50", "7")
	case kind == 2 && depth > 0:
		return fmt.Sprintf(oneOf(r, "%d", "%d", "%d", `"%d"`, "%d.0", "%de4"), int64(r.Uint64())>>oneOf(r, 0, 40, 48, 60))
	case kind > 1 && depth == 0 || kind > 6 && depth < 3:
		members := make([]string, r.IntN(4))
		for i := range members {
			members[i] = fmt.Sprintf("%q:%s", oneOf(r, "a", "a", "b", "b", "a.b", ""), document(r, depth+1))
		}
		return "{" + strings.Join(members, ",") + "}"
	default:
		return `"` + strings.ReplaceAll(sentence(r), "\x01\x02", `\u0001\u0002`) + `"`
	}
}

// Leaf returns a test whose constants mostly occur in v, which is plain or holds arrays. A Query has the given analyzer.
func Leaf(r *rand.Rand, v *vector.Vector, analyzer search.Analyzer) *filter.Leaf {
	leaf := &filter.Leaf{Not: r.IntN(4) == 0}
	switch kind := r.IntN(8); {
	case v.Type.Kind == types.Array && kind == 0:
		leaf.Test = oneOf(r, filter.IsNull, filter.Between)
	case v.Type.Kind == types.Array:
		leaf.Condition, leaf.Elements = Condition(r, someElements(v)), true
	case !v.Type.IsText() || kind < 2:
		leaf.Condition = Condition(r, v)
	case kind == 2:
		text := someText(r, v) + "k"
		from := r.IntN(len(text))
		leaf.Infix = text[from:min(from+1+r.IntN(9), len(text))]
	default:
		leaf.Query = query(r, analyzer, someText(r, v))
	}
	return leaf
}

func someElements(arrays *vector.Vector) *vector.Vector {
	elements := vector.New(arrays.Type.Element())
	for row := range min(arrays.Len(), 200) {
		if !arrays.IsNull(row) {
			for array, i := types.ReadArray(arrays.Text(row)), 0; i < array.Len(); i++ {
				elements.Append(array.Value(elements.Type, i))
			}
		}
	}
	return elements
}

func someText(r *rand.Rand, v *vector.Vector) string {
	if row := r.IntN(v.Len() + 1); row < v.Len() && !v.IsNull(row) && r.IntN(4) > 0 {
		return string(v.Text(row)[:min(len(v.Text(row)), 200)])
	}
	return sentence(r)
}

func query(r *rand.Rand, analyzer search.Analyzer, text string) *search.Query {
	words := strings.Split(text, " ")
	words = words[r.IntN(len(words)):]
	text = strings.Join(words[:min(1+r.IntN(3), len(words))], " ")
	kind := oneOf(r, search.Any, search.All, search.Phrase, search.Phrase, search.PhrasePrefix, search.Regexp)
	switch kind {
	case search.Phrase:
		text += oneOf(r, "", "", " ~1", " ~2+")
	case search.PhrasePrefix:
		letters := []rune(text)
		text = string(letters[:max(len(letters)-r.IntN(3), 0)])
	case search.Regexp:
		text = oneOf(r, "^fu", "^w1.*7$", "kd", "스", "\x02", "")
	}
	return must(search.Parse(analyzer, kind, text))
}

// Search returns leaves under AND and OR, nested to at most a depth.
func Search(r *rand.Rand, depth int, leaf func() *filter.Leaf) filter.Search {
	if depth == 0 || r.IntN(3) == 0 {
		return filter.Search{Leaf: leaf()}
	}
	parts := make([]filter.Search, 1+r.IntN(3))
	for i := range parts {
		parts[i] = Search(r, depth-1, leaf)
	}
	return oneOf(r, filter.Search{All: parts}, filter.Search{Any: parts})
}
