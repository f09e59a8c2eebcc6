package rowset

import (
	"slices"

	"github.com/troupe-db/troupe/internal/vector"
)

// picks are rows of a merge's inputs, in a group for each row of its output.
// Group i ends before rows[ends[i]]. Only an Aggregate table's have more than one row.
type picks struct {
	rows []vector.Pick
	ends []int32
}

func (p *picks) reset() { p.rows, p.ends = p.rows[:0], p.ends[:0] }

func (p *picks) endGroup() { p.ends = append(p.ends, int32(len(p.rows))) }

// addEach adds rows of one input, each as a group.
func (p *picks) addEach(source int32, rows []int32) {
	for _, row := range rows {
		p.rows = append(p.rows, vector.Pick{Source: source, Row: row})
		p.endGroup()
	}
}

// assembler copies picked rows into a batch, and combines those of a group.
type assembler struct {
	rule *rule
	// batches has the present batch of each input, or nil.
	batches        []*vector.Batch
	columns        []*vector.Vector
	picked, merged *vector.Batch
	// order counts up from 0.
	order []int32
}

func newAssembler(r *rule, inputs int) assembler {
	return assembler{r, make([]*vector.Batch, inputs), make([]*vector.Vector, inputs), vector.NewBatch(r.types), vector.NewBatch(r.types), nil}
}

// setRule turns to other columns, and keeps the buffers.
func (a *assembler) setRule(r *rule) {
	a.rule = r
	for _, batch := range []*vector.Batch{a.picked, a.merged} {
		batch.Columns = slices.Grow(batch.Columns[:0], len(r.types))[:len(r.types)]
		for i, t := range r.types {
			if batch.Columns[i] == nil {
				batch.Columns[i] = new(vector.Vector)
			}
			batch.Columns[i].Type = t
		}
	}
}

// assemble returns a batch that is valid until the next call. If each row is a group, p needs no ends.
func (a *assembler) assemble(p picks) *vector.Batch {
	if a.picked.Reset(); len(p.rows) == 0 {
		return a.picked
	}
	for i, column := range a.picked.Columns {
		for source, batch := range a.batches {
			if a.columns[source] = nil; batch != nil {
				a.columns[source] = batch.Columns[i]
			}
		}
		column.AppendPicks(a.columns, p.rows)
	}
	if a.picked.Len = len(p.rows); len(p.ends) == 0 || len(p.ends) == len(p.rows) {
		return a.picked
	}
	if a.merged.Reset(); len(a.order) < len(p.rows) {
		a.order = allRows(2 * len(p.rows))
	}
	a.rule.reduce(a.merged, a.picked, groups{a.order[:len(p.rows)], p.ends})
	return a.merged
}

func (a *assembler) sizeBytes() int64 { return a.picked.SizeBytes() + a.merged.SizeBytes() }
