package expr

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

var (
	money                              = types.DecimalOf(15, 2)
	comment, phone, mode               = &Column{0, textType}, &Column{1, textType}, &Column{2, textType}
	committed, received, price, amount = &Column{3, types.Of(types.Date)}, &Column{4, types.Of(types.Date)}, &Column{5, money}, &Column{6, money}
)

// orderLines is a batch in the manner of TPC-H.
func orderLines() *vector.Batch {
	r := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("special requests furiously final deposits sleep pending packages among the ironic accounts express quickly bold")
	in := vector.NewBatch(Types([]Expr{comment, phone, mode, committed, received, price, amount}))
	for range vector.BatchRows {
		var text []string
		for range r.IntN(12) {
			text = append(text, words[r.IntN(len(words))])
		}
		in.AppendValues(types.TextValue(strings.Join(text, " ")), types.TextValue(fmt.Sprint(10+r.IntN(25), "-555-0100")), types.Value{},
			types.IntValue(r.Int64N(90)), types.IntValue(r.Int64N(90)), types.IntValue(r.Int64N(1e7)), types.IntValue(r.Int64N(5000)))
	}
	modes := &vector.Vector{Type: textType, Dict: vector.New(textType)}
	for name := range strings.FieldsSeq("AIR MAIL SHIP RAIL TRUCK FOB") {
		modes.Dict.AppendText([]byte(name))
	}
	for range in.Len {
		modes.Ints = append(modes.Ints, r.Int64N(int64(modes.Dict.Len())))
	}
	in.Columns[mode.Index] = modes
	return in
}

func TestLikeOverOneBufferKeepsRowsApart(t *testing.T) {
	in := orderLines()
	in = in.Slice(5, in.Len)
	// The last two are often made of the end of one row and the start of the next.
	for _, runs := range [][]string{{"special", "requests"}, {"furiously final deposits"}, {"absent"}, {"ss"}, {"sb", "e"}} {
		var want []int32
		for row := range in.Len {
			rest, found := string(in.Columns[comment.Index].Text(row)), true
			for i := 0; found && i < len(runs); i++ {
				_, rest, found = strings.Cut(rest, runs[i])
			}
			if found {
				want = append(want, int32(row))
			}
		}
		like := op(comment, likeName, quoted("%"+strings.Join(runs, "%")+"%"))
		if got := must(CompileFilter(like).Select(in)); !slices.Equal(got, want) {
			t.Errorf("%q: got %d rows, want %d", runs, len(got), len(want))
		}
	}
}

func among(e Expr, texts string) Expr {
	var items []Expr
	for text := range strings.FieldsSeq(texts) {
		items = append(items, quoted(text))
	}
	return must(Builder{}.In(e, items))
}

func BenchmarkFilters(b *testing.B) {
	band := func(modes, low, high string) Expr {
		return And([]Expr{among(mode, modes), op(amount, ">=", Number(low)), op(amount, "<=", Number(high))})
	}
	results := []Expr{op(price, "*", op(Number("1"), "-", amount)), Number("0")}
	must(Builder{}.Unify("CASE", results))
	for _, c := range []struct {
		name string
		test Expr
	}{
		{"NotLike", Not(op(comment, likeName, quoted("%special%requests%")))},
		{"Columns", op(committed, "<", received)},
		{"OrOfAnds", Or([]Expr{band("AIR FOB", "1", "11"), band("MAIL SHIP", "10", "20"), band("RAIL AIR", "20", "30")})},
		{"DictionaryIn", among(mode, "MAIL SHIP")},
		{"DictionaryUnequal", op(mode, "<>", quoted("AIR"))},
		{"SubstringIn", among(must(Builder{}.Function("substring", phone, Number("1"), Number("2"))), "13 31 23 29 30 18 17")},
		{"Case", Is(Case([]Expr{op(mode, likeName, quoted("MA%"))}, results[:1], results[1]), IsNull)},
	} {
		b.Run(c.name, func(b *testing.B) {
			in, filter := orderLines(), CompileFilter(c.test)
			for b.Loop() {
				must(filter.Select(in))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*in.Len), "ns/row")
		})
	}
}
