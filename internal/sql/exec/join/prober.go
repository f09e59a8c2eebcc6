package join

import (
	"errors"
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

// rowWork is the cost of looking a row up, or of trying a pair, beside that of their columns.
const rowWork = 4

// pairs lists rows of the probe side, which never descend, and of the build side.
type pairs struct{ probe, build []int32 }

func (p *pairs) resize(length int) {
	p.probe, p.build = operator.Resized(p.probe, length), operator.Resized(p.build, length)
}

func (p pairs) first(count int) pairs { return pairs{p.probe[:count], p.build[:count]} }

// keep drops, in place, all but the pairs at some ascending positions.
func (p pairs) keep(positions []int32) pairs {
	if len(positions) < len(p.probe) {
		for i, position := range positions {
			p.probe[i], p.build[i] = p.probe[position], p.build[position]
		}
	}
	return p.first(len(positions))
}

// keepIf drops pairs in place. It is small enough to be inlined, along with its test.
func (p pairs) keepIf(test func(probe, build int32) bool) pairs {
	kept := 0
	for i, probe := range p.probe {
		if build := p.build[i]; test(probe, build) {
			p.probe[kept], p.build[kept] = probe, build
			kept++
		}
	}
	return pairs{p.probe[:kept], p.build[:kept]}
}

// prober matches batches against a table, on one lane.
type prober struct {
	*layout
	output
	table *table
	in    *vector.Batch
	// matched says of each row whether it has had a match, if the join needs to know.
	matched []bool
	// isLast is unset if the batch will meet another table, which holds more of the build side.
	isLast bool

	// cursors has rows of the batch, each with its next candidate. Those before at are done with for this round.
	cursors pairs
	at      int
	// quota is how many candidates a row tries in one round.
	quota int
	// isDirect says that the cursors are all the pairs there are, and isLong that a pair may have much text.
	isDirect, isLong bool

	finder       finder
	keys         []*vector.Vector
	all, tried   pairs
	residualTest *expr.Filter
	tested       *vector.Batch
}

func newProber(l *layout, space *expr.Workspace) *prober {
	p := &prober{layout: l, output: newOutput(l)}
	if l.residual != nil {
		p.residualTest = space.CompileFilter(l.residual)
		p.tested = &vector.Batch{Columns: append(l.probe.newVectors(l.probe.tested), l.build.newVectors(l.build.tested)...)}
	}
	return p
}

// tracksProbe reports whether start needs matched.
func (l *layout) tracksProbe() bool { return l.padsProbe() || l.judgesProbe() }

// start takes up a batch of the probe side's columns.
func (p *prober) start(t *table, in *vector.Batch, matched []bool, isLast bool) {
	p.table, p.in, p.matched, p.isLast, p.at, p.quota = t, in, matched, isLast, 0, math.MaxInt
	rows := operator.Rows(in)
	p.keys = pick(p.keys, in.Columns, p.probe.keys)
	p.cursors.probe, p.cursors.build = t.find(&p.finder, p.keys, rows)

	longest := t.longest
	if t.links != nil {
		for _, v := range in.Columns {
			longest += operator.LongestText(v, p.cursors.probe)
		}
	}
	p.isLong = longest > operator.ShortRowBytes
	p.isDirect = t.links == nil && (!p.isLong || p.wantsOnlyKeys())
	switch {
	case p.isDirect:
	case p.judgesProbe():
		p.quota = 1
	case p.judgesBuild() && p.residual == nil:
		// The first to reach a chain marks all of it.
		p.cursors = p.cursors.keepIf(func(_, head int32) bool { return t.mark(head) })
	case p.padsProbe():
		p.addCursorsForMisses(rows)
	}
}

// addCursorsForMisses keeps a place in the output for each row that has no candidate.
func (p *prober) addCursorsForMisses(rows []int32) {
	p.all.resize(len(rows))
	found := 0
	for i, row := range rows {
		p.all.probe[i], p.all.build[i] = row, none
		if found < len(p.cursors.probe) && p.cursors.probe[found] == row {
			p.all.build[i] = p.cursors.build[found]
			found++
		}
	}
	p.cursors = p.all
}

func (p *prober) next() (operator.Yield, error) {
	candidates, finished := p.cursors, operator.Rows(p.in)
	y := operator.Yield{Work: rowWork * len(finished)}
	if !p.isDirect {
		from := p.at
		candidates = p.walkChains()
		finished, y.More = p.cursors.probe[from:p.at], p.at < len(p.cursors.probe)
	}
	y.Work += len(candidates.probe) * (rowWork + 2*len(p.build.types) + len(p.probe.types))
	if p.isLong {
		y.Work += operator.BatchBytes / 16
	}
	matches, err := p.test(candidates)
	if err == nil {
		err = p.note(matches)
	}
	switch {
	case err != nil || p.judgesBuild():
	case p.judgesProbe():
		if y.More = y.More || !p.isDirect && p.startRound(); !y.More && p.isLast {
			y.Batch = p.verdicts(p.in, p.matched)
		}
	case p.padsProbe() && p.isLast:
		y.Batch = p.joined(p.table, p.in, p.padded(matches, finished, p.matched), p.isDirect)
	default:
		y.Batch = p.joined(p.table, p.in, matches, p.isDirect)
	}
	return y, err
}

// walkChains lists the next pairs whose keys are equal: at most a batch, in rows and in bytes.
func (p *prober) walkChains() pairs {
	p.tried.resize(vector.BatchRows)
	probe, build := (*[vector.BatchRows]int32)(p.tried.probe), (*[vector.BatchRows]int32)(p.tried.build)
	links, isLong, stopsEarly := p.table.links, p.isLong, p.judgesProbe()
	count, room := 0, vector.BatchRows
	for ; p.at < len(p.cursors.probe) && room > 0; p.at++ {
		row, candidate := p.cursors.probe[p.at], p.cursors.build[p.at]
		if candidate == none || stopsEarly && p.matched[row] {
			room--
			continue
		}
		for left := p.quota; candidate != none && left > 0 && room > 0; left-- {
			probe[count], build[count] = row, candidate
			count, room = count+1, room-1
			if isLong {
				room -= (operator.TextBytes(p.in.Columns, row) + operator.TextBytes(p.table.columns, candidate)) / operator.ShortRowBytes
			}
			if links == nil {
				candidate = none
			} else {
				candidate = links[candidate] - 1
			}
		}
		if p.cursors.build[p.at] = candidate; candidate != none && room <= 0 {
			break
		}
	}
	return p.tried.first(count)
}

// startRound gives twice as many candidates to each row that still has no match, if there are any.
func (p *prober) startRound() (more bool) {
	p.cursors = p.cursors.keepIf(func(row, candidate int32) bool { return candidate != none && !p.matched[row] })
	p.at, p.quota = 0, min(2*p.quota, vector.BatchRows)
	return len(p.cursors.probe) > 0
}

// test keeps the candidates that pass the residual.
func (p *prober) test(candidates pairs) (pairs, error) {
	if p.residual == nil {
		return candidates, nil
	}
	if p.judgesBuild() {
		candidates = candidates.keepIf(func(_, build int32) bool { return !p.table.isMarked(build) })
	}
	if p.tested.Len = len(candidates.probe); p.tested.Len == 0 {
		return candidates, nil
	}
	for i, column := range p.probe.tested {
		operator.Gather(p.tested.Columns[i], p.in.Columns[column], candidates.probe)
	}
	for i, column := range p.build.tested {
		p.table.gather(p.tested.Columns[len(p.probe.tested)+i], column, candidates.build)
	}
	passed, err := p.residualTest.Select(p.tested)
	if errors.Is(err, expr.ErrTooManyRows) {
		passed, err = p.testInPieces(nil, operator.Rows(p.tested))
	}
	return candidates.keep(passed), err
}

// testInPieces appends those that pass of some rows of tested, which are too many to test at once.
func (p *prober) testInPieces(passed, rows []int32) ([]int32, error) {
	for piece := range slices.Chunk(rows, max(len(rows)/8, 1)) {
		found, err := p.residualTest.Select(new(operator.Narrowed(p.tested, piece)))
		if passed = append(passed, found...); errors.Is(err, expr.ErrTooManyRows) {
			passed, err = p.testInPieces(passed, piece)
		}
		if err != nil {
			return nil, err
		}
	}
	return passed, nil
}

// note remembers which rows of either side have had a match.
func (p *prober) note(matches pairs) error {
	if p.marksBuild() {
		for _, row := range matches.build {
			p.table.mark(row)
		}
	}
	if p.tracksProbe() {
		isSingle := p.kind == plan.Single
		for _, row := range matches.probe {
			if isSingle && p.matched[row] {
				return sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")
			}
			p.matched[row] = true
		}
	}
	return nil
}

// stream is a prober as an operator.Streamer of the probe side's rows.
type stream struct {
	join    *Join
	program *expr.Program
	prober  *prober
	// waiting is the batch that the prober has yet to start on.
	waiting *vector.Batch
	matched []bool
}

func (s *stream) Start(in *vector.Batch) { s.waiting = in }

func (s *stream) Next() (operator.Yield, error) {
	if s.waiting != nil {
		in, err := s.program.Eval(s.waiting)
		if s.waiting = nil; err != nil {
			return operator.Yield{}, err
		}
		if s.join.tracksProbe() {
			s.matched = operator.Resized(s.matched, in.Len)
			clear(s.matched)
		}
		s.prober.start(s.join.builder.table, in, s.matched, true)
	}
	return s.prober.next()
}
