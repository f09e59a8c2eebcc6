package expr

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func (g generator) dictionary() *vector.Vector {
	dict := vector.New(types.Of(types.Text))
	for range 1 + g.IntN(20) {
		dict.Append(g.value(dict.Type, 1))
	}
	return dict
}

// expected returns the rows that count, the oracle's value for each, and whether any of them fails.
func expected(s sample, in *vector.Batch) (rows []int32, values []datum, failed bool) {
	for row := range in.Len {
		if in.Sel != nil && !slices.Contains(in.Sel, int32(row)) {
			continue
		}
		r := make(record, len(in.Columns))
		for i, column := range in.Columns {
			r[i] = datumOf(column.Type, column.Value(row))
		}
		value, err := s.eval(r)
		rows, values, failed = append(rows, int32(row)), append(values, value), failed || err != nil
	}
	return rows, values, failed
}

func show(e Expr) string { return Format(e, strings.Fields("tiny i big large p q wide n s t f b d")) }

func TestProgramAgreesWithOracle(t *testing.T) {
	compared := 0
	for seed := range uint64(1500) {
		g := generator{rand.New(rand.NewPCG(seed, 1))}
		s := pick(g, g.number, g.text, g.boolean)(1 + g.IntN(3))
		program, dict := Compile([]Expr{s.Expr, s.Expr}), g.dictionary()
		for range 5 {
			in := g.batch(pick(g, dict, dict, g.dictionary()))
			rows, want, failed := expected(s, in)
			out, err := program.Eval(in)
			if failed != (err != nil) {
				t.Fatalf("seed %d: %s: error %v, but the oracle's failure is %v", seed, show(s.Expr), err, failed)
			}
			if failed {
				continue
			}
			column := out.Columns[1]
			if column.Len() != in.Len || column.Type != s.Type() {
				t.Fatalf("seed %d: %s: %d rows of %s", seed, show(s.Expr), column.Len(), column.Type)
			}
			for i, row := range rows {
				got := datumOf(column.Type, column.Value(int(row)))
				if (got == nil) != (want[i] == nil) || got != nil && order(got, want[i]) != 0 {
					t.Fatalf("seed %d: %s: row %d is %v, want %v", seed, show(s.Expr), row, got, want[i])
				}
			}
			compared += len(rows)
		}
	}
	if compared < 30_000 {
		t.Errorf("only %d rows were compared", compared)
	}
}

func TestFiltersAndConditionsAgreeWithOracle(t *testing.T) {
	conditions := 0
	for seed := range uint64(2500) {
		g := generator{rand.New(rand.NewPCG(seed, 2))}
		s := g.boolean(g.IntN(3))
		f := CompileFilter(s.Expr)
		for range 3 {
			in := g.batch(g.dictionary())
			rows, verdicts, failed := expected(s, in)
			if failed {
				continue
			}
			var want []int32
			for i, row := range rows {
				if verdicts[i] == true {
					want = append(want, row)
				}
			}
			if got, err := f.Select(in); err != nil || got == nil || !slices.Equal(got, want) {
				t.Fatalf("seed %d: %s selects %v, %v; want %v", seed, show(s.Expr), got, err, want)
			}
			if c, ok := AsCondition(s.Expr); ok {
				conditions++
				if got := c.Select(in.Columns[c.Column], in.Sel, nil); !slices.Equal(got, want) {
					t.Fatalf("seed %d: %s as %+v selects %v, want %v", seed, show(s.Expr), c, got, want)
				}
			}
		}
	}
	if conditions < 1000 {
		t.Errorf("only %d conditions were compared", conditions)
	}
}

func quoted(text string) Expr { return &Const{Value: types.TextValue(text)} }

func op(a Expr, name string, b Expr) Expr { return must(Builder{}.Operator(name, a, b)) }

func TestScansTakeOverEverydayConditions(t *testing.T) {
	i, price, text := column(intColumn).Expr, column(priceColumn).Expr, column(textColumn).Expr
	numeric := must(Builder{}.Cast(quoted("0.055"), types.Of(types.Numeric), Explicit))
	noon := must(Builder{}.Cast(quoted("2031-05-01 12:00"), types.Of(types.Timestamp), Explicit))
	for _, e := range []Expr{
		op(price, "<", Number("24")), op(price, ">=", Number("0.05")), op(numeric, "<", price), op(i, "=", numeric),
		op(i, ">", Number("2.5")), op(i, "=", Number("5000000000")), op(column(dateColumn).Expr, "<", noon),
		must(Builder{}.In(price, []Expr{Number("1"), numeric, Null(types.Type{})})), Not(Is(text, IsNull)),
		op(text, likeName, quoted("ab")), op(text, likeName, quoted("ab%")), column(boolColumn).Expr,
	} {
		if _, ok := AsCondition(e); !ok {
			t.Errorf("%s is no condition", show(e))
		}
	}
}

func TestDictionaryEntriesThatNoRowReadsRaiseNothing(t *testing.T) {
	dict := vector.New(types.Of(types.Text))
	dict.AppendText([]byte("oops"))
	dict.AppendText([]byte("7"))
	in := &vector.Batch{Columns: []*vector.Vector{{Type: dict.Type, Dict: dict, Ints: []int64{0, 1}}}, Len: 2}
	program := Compile([]Expr{must(Builder{}.Cast(&Column{T: dict.Type}, types.Of(types.Int), Explicit))})
	if _, err := program.Eval(in); !sqlerr.Is(err, sqlerr.InvalidTextRepresentation) {
		t.Fatalf("every row gives %v", err)
	}
	in.Sel = []int32{1}
	if out, err := program.Eval(in); err != nil || out.Columns[0].Ints[1] != 7 {
		t.Fatalf("the second row gives %v, %v", out, err)
	}
}

func TestTextPastTheLimitFails(t *testing.T) {
	long := quoted(strings.Repeat("a", 1<<15))
	if _, err := Evaluate(must(Builder{}.Function("replace", long, quoted("a"), long))); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
		t.Errorf("replace gives %v", err)
	}
	if _, err := Compile([]Expr{long}).Eval(&vector.Batch{Len: 1 << 15}); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
		t.Errorf("a repeated constant gives %v", err)
	}
}

func TestTooManyIntermediateResultsFail(t *testing.T) {
	var sums []Expr
	for n := range maxVectors + 1 {
		sums = append(sums, op(column(intColumn).Expr, "+", Number(strconv.Itoa(n))))
	}
	if _, err := Compile(sums).Eval(vector.NewBatch(testColumns)); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
		t.Errorf("the sums give %v", err)
	}
}

func TestLongListsNeedFewBuffers(t *testing.T) {
	var items, equalities []Expr
	for n := range 100_000 {
		items = append(items, Number(strconv.Itoa(2*n)))
	}
	for _, item := range items[:1000] {
		equalities = append(equalities, op(column(intColumn).Expr, "=", item))
	}
	in := fullBatch()
	program := Compile([]Expr{must(Builder{}.In(column(intColumn).Expr, items)), Or(equalities)})
	if out := must(program.Eval(in)); !slices.Equal(out.Columns[0].Ints, out.Columns[1].Ints) {
		t.Error("IN and OR disagree")
	}
	// One each for IN, OR and its first operand, and one that all the others share.
	if buffers := len(program.machine.vectors); buffers > 4 {
		t.Errorf("%d vectors were taken", buffers)
	}
}

func fullBatch() *vector.Batch {
	g := generator{rand.New(rand.NewPCG(1, 3))}
	in := vector.NewBatch(testColumns)
	for in.Len = 0; in.Len < vector.BatchRows; in.Len++ {
		for _, column := range in.Columns {
			column.Append(g.value(column.Type, 1<<30))
		}
	}
	return in
}

// charge is the costliest expression of TPC-H's first query.
func charge() Expr {
	price, rate := column(priceColumn).Expr, column(priceColumn+1).Expr
	return op(op(price, "*", op(Number("1"), "-", rate)), "*", op(Number("1"), "+", rate))
}

func TestEvaluationAllocatesNothing(t *testing.T) {
	in := fullBatch()
	i, text, date := column(intColumn).Expr, column(textColumn).Expr, column(dateColumn).Expr
	in.Columns[textColumn] = &vector.Vector{Type: text.Type(), Dict: in.Columns[textColumn], Ints: make([]int64, in.Len)}
	test := And([]Expr{op(i, ">", Number("2.5")), op(column(textColumn+1).Expr, likeName+"*", quoted("%A_"))})
	program, f := Compile([]Expr{
		charge(), test, Number("1"), op(charge(), "*", Number("100000000000000000000")), op(charge(), "/", Number("3")),
		Case([]Expr{test}, []Expr{op(text, "||", i)}, must(Builder{}.Function("btrim", text))), must(Builder{}.NullIf(i, Number("1"))),
		must(Builder{}.In(text, []Expr{quoted("a"), quoted("b")})), must(Builder{}.Function("extract", quoted("year"), date)),
		must(Builder{}.Cast(must(Builder{}.Cast(date, text.Type(), Explicit)), date.Type(), Explicit)), Least([]Expr{i, Number("0")}),
	}), CompileFilter(test)
	if allocations := testing.AllocsPerRun(5, func() { must(program.Eval(in)); must(f.Select(in)) }); allocations > 0 {
		t.Errorf("a batch takes %v allocations", allocations)
	}
}

func BenchmarkDecimalArithmetic(b *testing.B) {
	in, program := fullBatch(), Compile([]Expr{charge()})
	for b.Loop() {
		must(program.Eval(in))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*in.Len), "ns/row")
}
