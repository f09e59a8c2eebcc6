package exec

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/exec/exectest"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/spill/spilltest"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// nestedLoop is what a join means. Its keys are columns. It reports false for error 21000.
func nestedLoop(n *plan.Join, probe, build []row, residual func(p, b row) bool) (rows []row, ok bool) {
	matches := func(p, b row) bool {
		for _, key := range n.Keys {
			x, y := p[key.Probe.(*expr.Column).Index], b[key.Build.(*expr.Column).Index]
			if x.Null || y.Null {
				if !key.NullsEqual || x.Null != y.Null {
					return false
				}
			} else if types.Compare(key.Probe.Type(), x, y) != 0 {
				return false
			}
		}
		return n.Residual == nil || residual(p, b)
	}
	yield := func(p, b row, more ...types.Value) {
		var out row
		for side, columns := range [][]int{n.ProbeColumns, n.BuildColumns} {
			for _, c := range columns {
				if from := []row{p, b}[side]; from == nil {
					out = append(out, types.Null)
				} else {
					out = append(out, from[c])
				}
			}
		}
		rows = append(rows, append(out, more...))
	}
	buildMatched := make([]bool, len(build))
	for _, p := range probe {
		count := 0
		for i, b := range build {
			if matches(p, b) {
				if count, buildMatched[i] = count+1, true; n.Kind <= plan.Single {
					yield(p, b)
				}
			}
		}
		switch k := n.Kind; {
		case k == plan.Single && count > 1:
			return nil, false
		case k == plan.Mark:
			yield(p, nil, types.BoolValue(count > 0))
		case count > 0 && k == plan.Semi, count == 0 && (k == plan.Left || k == plan.Full || k == plan.Single || k == plan.Anti):
			yield(p, nil)
		}
	}
	for i, b := range build {
		if k := n.Kind; buildMatched[i] && k == plan.RightSemi || !buildMatched[i] && (k == plan.Right || k == plan.Full || k == plan.RightAnti) {
			yield(nil, b)
		}
	}
	return rows, true
}

func someOf(r *rand.Rand, count int) []int { return r.Perm(count)[:r.IntN(count+1)] }

// checkJoin joins two tables that have so many keys, and then a bigint for the residual.
func checkJoin(t *testing.T, r *rand.Rand, kind plan.JoinKind, probe, build *table, keys int, options Options) (yielded int) {
	t.Helper()
	scan := probe.node()
	n := &plan.Join{Kind: kind, Probe: scan, Build: probe.also(build)}
	if kind != plan.RightSemi && kind != plan.RightAnti {
		n.ProbeColumns = someOf(r, len(probe.types))
	}
	if kind != plan.Semi && kind != plan.Anti && kind != plan.Mark {
		n.BuildColumns = someOf(r, len(build.types))
	}
	for i := range keys {
		n.Keys = append(n.Keys, plan.JoinKey{Probe: column(n.Probe, i), Build: column(n.Build, i), NullsEqual: r.IntN(3) == 0})
		if kind == plan.Inner || kind == plan.Right || kind == plan.Semi || kind == plan.RightSemi || kind == plan.RightAnti {
			n.Filters = append(n.Filters, &plan.RuntimeFilter{Key: i})
			scan.Filters = append(scan.Filters, plan.ScanFilter{Filter: n.Filters[i], Column: i})
		}
	}
	comparison := []string{"<", "="}[r.IntN(2)]
	if r.IntN(2) == 0 {
		n.Residual = exectest.Must(expr.Builder{}.Operator(comparison, column(n.Probe, keys), &expr.Column{Index: len(probe.types) + keys, T: bigint}))
	}
	want, ok := nestedLoop(n, probe.rows(), build.rows(), func(p, b row) bool {
		return !p[keys].Null && !b[keys].Null && types.Compare(bigint, p[keys], b[keys]) == map[string]int{"<": -1}[comparison]
	})
	got, err := runWith(t, n, probe, options, r)
	switch {
	case !ok && !sqlerr.Is(err, sqlerr.CardinalityViolation), ok && err != nil:
		t.Fatalf("got error %v, with two matches: %v", err, !ok)
	case !ok:
	case options.Lanes == 1 && options.SpillBytes == 0:
		checkList(t, n.Types(), exectest.Ascending(len(n.Types())), got, want)
	default:
		checkBag(t, n.Types(), got, want)
	}
	return len(want)
}

// addLongText adds a column of which a few rows fill a batch.
func (t *table) addLongText(r *rand.Rand) {
	t.types = append(t.types, text)
	for _, b := range slices.Concat(t.parts...) {
		v := vector.New(text)
		for range b.Len {
			v.AppendText(make([]byte, r.IntN(100_000)*r.IntN(2)))
		}
		b.Columns = append(b.Columns, v)
	}
}

func TestJoinsAgreeWithANestedLoop(t *testing.T) {
	seed, nonEmpty, spilled := 0, 0, 0
	exectest.EachSeed(t, 1100, func(t *testing.T, r *rand.Rand) {
		seed++
		keys := []int{0, 1, 1, 1, 2, 3}[r.IntN(6)]
		sides := make([]*table, 2)
		shared := exectest.RandomDomains(r, keys)
		for i := range sides {
			domains := slices.Concat(shared, []exectest.Domain{{Type: bigint, Size: []int{3, 200}[r.IntN(2)], Nulls: true}}, exectest.RandomDomains(r, r.IntN(3)))
			for k := range keys {
				if domains[k].Nulls = r.IntN(2) == 0; domains[k].Type.IsInteger() && r.IntN(3) == 0 {
					domains[k].Type = types.Of(types.LargeInt)
				}
			}
			if sides[i] = randomTable(r, domains, r.IntN(6), []int{1, 4, 40, 40}[r.IntN(4)]); r.IntN(40) == 0 {
				sides[i].addLongText(r)
			}
		}
		options := onLanes(1 + r.IntN(3))
		options.SpillBytes = []int64{0, 0, 300, 3000}[r.IntN(4)]
		nonEmpty += min(checkJoin(t, r, plan.JoinKind(seed)%(plan.Mark+1), sides[0], sides[1], keys, options), 1)
		spilled += int(min(options.Disk.(*spilltest.Disk).Created.Load(), 1))
	})
	if nonEmpty < 400 || spilled < 150 {
		t.Errorf("only %d joins had rows, and %d spilled", nonEmpty, spilled)
	}
}

// A side of full batches meets a small one, so that chains outlast a batch and tables have many chunks.
func TestLargeJoinsAgreeWithANestedLoop(t *testing.T) {
	seed := 0
	exectest.EachSeed(t, 22, func(t *testing.T, r *rand.Rand) {
		seed++
		keys := min(r.IntN(8), 1)
		domains := []exectest.Domain{{Type: []types.Type{bigint, bigint, text}[r.IntN(3)], Size: []int{12, 300, 100_000}[r.IntN(3)], Nulls: r.IntN(2) == 0}}[:keys]
		domains = append(domains, exectest.Domain{Type: bigint, Size: 50, Nulls: true}, exectest.Domain{Type: text, Size: 50, Nulls: true})
		probe, build := randomTable(r, domains, 3, vector.BatchRows), randomTable(r, domains, 3, 2+20*keys)
		if r.IntN(3) > 0 {
			probe, build = randomTable(r, domains, 2, 1+8*keys), randomTable(r, domains, []int{4, 4, 4, 80}[r.IntN(1+3*keys)], vector.BatchRows)
		}
		options := onLanes(1 + r.IntN(3))
		options.SpillBytes = []int64{0, 0, 100_000}[r.IntN(3)]
		checkJoin(t, r, plan.JoinKind(seed)%(plan.Mark+1), probe, build, keys, options)
	})
}

func TestKeysWithTheSameTagAreToldApart(t *testing.T) {
	// A small table knows a key by the low 32 bits of its hash, and by a few of the highest.
	seen, pair := map[uint64]int64{}, []int64{}
	for n := int64(1 << 40); len(pair) == 0; n += 1 << 20 {
		hash := new(operator.Hasher).Hash(numbers(n).Rows.Columns, []int32{0})[0]
		known := hash<<32 | hash>>60
		if other, isSeen := seen[known]; isSeen {
			pair = []int64{other, n}
		}
		seen[known] = n
	}
	for _, build := range [][]int64{{pair[0], 0}, {pair[1], pair[0]}} {
		n := onFirst(plan.Inner, numbers(pair[1], pair[0], 0), numbers(build...), nil, []int{0})
		if got := firstColumn(exectest.Must(run(t, n, &table{}, 1, rand.New(rand.NewPCG(1, 1))))); !slices.Equal(got, build) {
			t.Errorf("got %v, want %v", got, build)
		}
	}
}

func TestLanesBuildAndProbeSideBySide(t *testing.T) {
	const batches = 48
	data := generated(batches, []types.Type{bigint}, rowNumber)
	for _, gap := range []int64{1, 1 << 20} {
		for _, spillBytes := range []int64{0, 1 << 20} {
			// Each key is on the build side twice, and half of those have three matches.
			build := mapped(mapped(data.node(), "/", 2), "*", gap)
			n := onFirst(plan.Right, mapped(mapped(mapped(data.node(), "/", 3), "*", 2), "*", gap), build, []int{0}, []int{0})
			options := onLanes(3)
			options.SpillBytes = spillBytes
			if rows, err := driveInParallel(New(n, options), data); rows != 2*batches*vector.BatchRows || err != nil || options.Account.Held() != 0 {
				t.Errorf("gap %d, spilling at %d: %d rows, error %v, %d bytes held", gap, spillBytes, rows, err, options.Account.Held())
			}
		}
	}
}
