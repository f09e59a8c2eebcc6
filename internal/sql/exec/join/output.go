package join

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// sparseShare is the part of a batch below which its rows are cheaper to copy than to select.
const sparseShare = 4

// output makes the batches that a prober yields. Each is valid until the next.
type output struct {
	shape                    *layout
	probeCopies, buildCopies []*vector.Vector
	out                      vector.Batch

	withMisses pairs
	// hasMisses says that some of the pairs about to be joined have no build row.
	hasMisses bool
	rows      []int32
	missing   []bool
	mark      vector.Vector
}

func newOutput(l *layout) output {
	return output{
		shape: l, probeCopies: l.probe.newVectors(l.probe.yielded), buildCopies: l.build.newVectors(l.build.yielded),
		mark: vector.Vector{Type: types.Of(types.Bool)},
	}
}

func (s *side) newVectors(positions []int) []*vector.Vector {
	vectors := make([]*vector.Vector, len(positions))
	for i, position := range positions {
		vectors[i] = vector.New(s.types[position])
	}
	return vectors
}

// selecting makes out some rows of the probe side's own vectors.
func (o *output) selecting(in *vector.Batch, rows []int32) {
	columns := pick(o.out.Columns, in.Columns, o.shape.probe.yielded)
	o.out = operator.Narrowed(in, rows)
	o.out.Columns = columns
}

// verdicts yields the result of a join that judges probe rows.
func (o *output) verdicts(in *vector.Batch, matched []bool) *vector.Batch {
	rows := operator.Rows(in)
	if o.shape.kind == plan.Mark {
		o.mark.Ints = operator.Resized(o.mark.Ints, in.Len)
		for row, isMatched := range matched[:in.Len] {
			o.mark.Ints[row] = int64(oneIf(isMatched))
		}
		o.selecting(in, rows)
		o.out.Columns = append(o.out.Columns, &o.mark)
		return &o.out
	}
	o.rows = operator.Resized(o.rows, len(rows))
	kept, count, wanted := o.rows, 0, o.shape.kind == plan.Semi
	for _, row := range rows {
		kept[count] = row
		count += oneIf(matched[row] == wanted)
	}
	o.selecting(in, kept[:count])
	return &o.out
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// padded adds to matches, in order, a pair with none for each finished row that has had no match.
func (o *output) padded(matches pairs, finished []int32, matched []bool) pairs {
	misses := 0
	for _, row := range finished {
		misses += oneIf(!matched[row])
	}
	if o.hasMisses = misses > 0; !o.hasMisses {
		return matches
	}
	o.withMisses.resize(len(matches.probe) + misses)
	all, taken, count := o.withMisses, 0, 0
	for _, row := range finished {
		for ; taken < len(matches.probe) && matches.probe[taken] == row; taken, count = taken+1, count+1 {
			all.probe[count], all.build[count] = row, matches.build[taken]
		}
		if !matched[row] {
			all.probe[count], all.build[count] = row, none
			count++
		}
	}
	copy(all.probe[count:], matches.probe[taken:])
	copy(all.build[count:], matches.build[taken:])
	return all
}

// joined yields a row for each pair. If no probe row repeats, the probe side's vectors can pass through as they are.
func (o *output) joined(t *table, in *vector.Batch, matches pairs, isDirect bool) *vector.Batch {
	count, buildRows := len(matches.probe), matches.build
	switch {
	case count == 0:
		return nil
	case isDirect && len(o.buildCopies) == 0 || isDirect && count == in.Len:
		o.selecting(in, matches.probe)
	case isDirect && count*sparseShare >= in.Len:
		o.selecting(in, matches.probe)
		o.rows = operator.Resized(o.rows, in.Len)
		buildRows = o.rows
		clear(buildRows)
		for i, row := range matches.probe {
			buildRows[row] = matches.build[i]
		}
	default:
		for i, column := range o.shape.probe.yielded {
			operator.Gather(o.probeCopies[i], in.Columns[column], matches.probe)
		}
		o.out = vector.Batch{Columns: append(o.out.Columns[:0], o.probeCopies...), Len: count}
	}
	o.gatherBuild(t, buildRows)
	o.out.Columns = append(o.out.Columns, o.buildCopies...)
	return &o.out
}

// gatherBuild may change rows.
func (o *output) gatherBuild(t *table, rows []int32) {
	hasMisses := o.hasMisses && len(o.buildCopies) > 0
	if o.hasMisses = false; hasMisses {
		o.missing = operator.Resized(o.missing, len(rows))
		for i, row := range rows {
			o.missing[i], rows[i] = row == none, row&^(row>>31)
		}
	}
	for i, column := range o.shape.build.yielded {
		v := o.buildCopies[i]
		t.gather(v, column, rows)
		if hasMisses && v.HasNulls() {
			for row, isMissing := range o.missing {
				v.Nulls[row] = v.Nulls[row] || isMissing
			}
		} else if hasMisses {
			v.Nulls = append(v.Nulls, o.missing...)
		}
	}
}
