package segment

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// deletion is a delete predicate at work in a scan. It removes the rows that pass all its terms.
type deletion []term

// term is a check that a row must meet or, if negated, must not.
type term struct {
	check
	negated bool
}

func (t *term) outcome(verdict filter.Verdict) filter.Verdict {
	if t.negated {
		return filter.EveryRow - verdict
	}
	return verdict
}

// plan returns the terms of a predicate that the segment's zone maps leave open, and their verdict on the whole.
func (s opened) plan(table *catalog.Table, p *filter.Predicate) (deletion, filter.Verdict, error) {
	var open deletion
	conditions := slices.Concat(p.Match, p.Except)
	for i := range conditions {
		t := term{check{condition: &conditions[i]}, i >= len(p.Match)}
		column := &table.Columns[t.condition.Column]
		ordinal, err := s.ordinal(column)
		if err != nil {
			return nil, filter.NoRow, err
		}
		switch t.outcome(t.condition.Judge(column.StoredType(), &ordinal.Zone)) {
		case filter.NoRow:
			return nil, filter.NoRow, nil
		case filter.SomeRows:
			open = append(open, t)
		}
	}
	if len(open) == 0 {
		return nil, filter.EveryRow, nil
	}
	return open, filter.SomeRows, nil
}

// Judge returns for which of the segment's rows a predicate holds, as far as its zone maps tell.
func (r Reader) Judge(table *catalog.Table, p *filter.Predicate) (filter.Verdict, error) {
	s, err := r.open()
	if err != nil {
		return filter.NoRow, err
	}
	_, verdict, err := s.plan(table, p)
	return verdict, err
}

func (s *scanner) openDeletions(segment opened) error {
	for _, predicate := range s.spec.Deletes {
		d, verdict, err := segment.plan(s.spec.Table, predicate)
		if err != nil || verdict == filter.EveryRow {
			s.end = s.row
			return err
		}
		for i := range d {
			if d[i].cursor, err = s.cursorOn(segment, d[i].condition.Column); err != nil {
				return err
			}
		}
		if verdict == filter.SomeRows {
			s.deletions = append(s.deletions, d)
		}
	}
	return nil
}

// apply removes the deleted rows from a batch's mask, which has count rows. It returns how many are left.
func (d deletion) apply(s *scanner, mask []uint64, from, n, count int) (int, error) {
	for i := range d {
		if d[i].outcome(d[i].judge(from)) == filter.NoRow {
			return count, nil
		}
	}
	var buffers [2][vector.BatchRows / 64]uint64
	doomed, left := append(buffers[0][:0], mask...), count
	for i := 0; i < len(d) && left > 0; i++ {
		t := &d[i]
		if t.verdict != filter.SomeRows {
			continue
		}
		// The column's other users need other rows decoded.
		t.cursor.decodedFrom = -1
		met := append(buffers[1][:0], doomed...)
		if _, err := t.apply(s.reader, met, from, n, left, s.sel[:]); err != nil {
			return 0, err
		}
		if t.cursor.decodedFrom = -1; t.negated {
			subtract(doomed, met)
		} else {
			copy(doomed, met)
		}
		left = kernel.CountMask(doomed)
	}
	subtract(mask, doomed)
	return count - left, nil
}

func subtract(mask, other []uint64) {
	for i := range mask {
		mask[i] &^= other[i]
	}
}
