package simtests

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// trial names one run. All of it follows from the seed, unless shrinking has left parts out.
type trial struct {
	seed uint64
	// clustered runs that seed's workload on several nodes.
	clustered bool
	// order picks among the schedules for that seed's workload.
	order uint64
	// faults are those that may happen, and statements the numbers of those to send. Nil means the seed's own.
	faults     []string
	statements []int
	// untraced saves the time of a trace that nobody will read, and changes nothing else.
	untraced bool
}

// Each purpose has a stream of random numbers to itself, so that a change in one does not disturb the others.
const (
	planStream uint64 = iota
	chanceStream
	orderStream
	// backupStream is clear of the orders, which take the streams from theirs on.
	backupStream  = math.MaxUint64
	clusterStream = backupStream - 1
	sourceStream  = backupStream - 3
)

func (t trial) stream(purpose uint64) dice { return dice{rand.New(rand.NewPCG(t.seed, purpose))} }

// String is the first line of a trace.
func (t trial) String() string {
	line := fmt.Sprintf("seed=%d order=%d", t.seed, t.order)
	if t.clustered {
		line += " cluster"
	}
	if t.faults != nil {
		line += " faults=" + strings.Join(t.faults, ",")
	}
	if t.statements != nil {
		line += " statements=" + strings.Trim(strings.ReplaceAll(fmt.Sprint(t.statements), " ", ","), "[]")
	}
	return line
}

func parseTrial(line string) (t trial, err error) {
	for field := range strings.FieldsSeq(line) {
		name, value, _ := strings.Cut(field, "=")
		list := strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
		switch name {
		case "seed":
			t.seed, err = strconv.ParseUint(value, 10, 64)
		case "order":
			t.order, err = strconv.ParseUint(value, 10, 64)
		case "cluster":
			t.clustered = true
		case "faults":
			for _, name := range list {
				if !slices.ContainsFunc(slices.Concat(faults, clusterFaults, sourceFaults), func(f fault) bool { return f.name == name }) {
					err = fmt.Errorf("there is no fault %q", name)
				}
			}
			t.faults = list
		case "statements":
			t.statements = make([]int, len(list))
			for i := 0; i < len(list) && err == nil; i++ {
				t.statements[i], err = strconv.Atoi(list[i])
			}
		}
		if err != nil {
			return t, err
		}
	}
	if t.String() != line {
		return t, fmt.Errorf("a trace begins with a line such as %q", trial{seed: 7})
	}
	return t, nil
}

// plan is what a trial sets up and sends.
type plan struct {
	config
	tables     []*table
	statements []*statement
	// opening are sent before the faults begin, and closing once the node has come to rest. None may fail.
	opening, closing []*statement
	faults           []string
	labelled         []*labelledLoad
	// cools says that it has storage policies.
	cools bool
}

func (t trial) plan() *plan {
	d := t.stream(planStream)
	scale := 1
	if d.oneIn(100) {
		scale = 64 // For more rows than a batch holds, or than a statement claims one by one.
	}
	p := &plan{config: randomConfig(d, scale), faults: randomFaults(d, faults)}
	a := &author{dice: d}
	shape := func(t *table) {
		if t.mayDivide(d); d.oneIn(3) {
			t.chooseIndexes(d)
		}
	}
	switch workload := d.IntN(8); {
	case t.seed%5 == 1:
		a.evolve(p, mixes[t.seed/5%uint64(len(mixes))])
	case t.seed%20 == 13:
		a.keepViews(p)
	case t.seed%40 == 3:
		a.age(p)
	case t.seed%10 == 7:
		a.mirror(p)
	case t.seed%10 == 9:
		a.tables = randomTables(d, oneOf(d, 1, 1, 2), 1, shape)
		p.opening, p.statements = a.fillTables(), a.compose(labelling)
	case t.seed%10 == 4:
		a.tables = randomTables(d, oneOf(d, 1, 1, 2), 1, shape)
		p.opening, p.statements = append(a.fillTables(), a.openStreams()...), a.compose(consuming)
	case workload == 0:
		a.tables = randomTables(d, 2, 1, shape)
		p.opening, p.statements = a.openAccounts(), a.compose(banking)
	case workload <= 2:
		a.tables = randomTables(d, oneOf(d, 1, 1, 2), 1, shape)
		p.opening, p.statements = a.fillTables(), a.contend()
	default:
		a.tables = randomTables(d, oneOf(d, 1, 1, 2, 3), scale, shape)
		a.inBlocks = a.newMenu(slices.Concat(writeOperations, otherOperations, stepOperations))
		p.opening, p.statements = a.fillTables(), a.compose(slices.Concat(writeOperations, otherOperations, loneOperations))
	}
	p.tables, p.labelled, p.closing = a.tables, a.labelled, a.closing()
	p.addCooling(t)
	if p.addBackups(t.stream(backupStream)); t.clustered {
		p.distribute(t.stream(clusterStream))
	}
	for i, s := range slices.Concat(p.statements, p.closing) {
		s.number = i + 1
	}
	if t.faults != nil {
		p.faults = t.faults
	}
	if t.statements != nil {
		p.statements = slices.DeleteFunc(p.statements, func(s *statement) bool { return !slices.Contains(t.statements, s.number) })
	}
	return p
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// between includes both ends.
func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// weighted returns an index, each as often as its weight says.
func (d dice) weighted(weights []int) int {
	total := 0
	for _, weight := range weights {
		total += weight
	}
	n := d.IntN(total)
	return slices.IndexFunc(weights, func(weight int) bool {
		n -= weight
		return n < 0
	})
}
