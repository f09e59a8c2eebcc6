package pgcatalog

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// seriesColumns takes the names of the columns for the start, the step, the least and the greatest value, the cache and CYCLE.
func seriesColumns(start, step, least, greatest, cache, cycle string) columns[*class] {
	return columns[*class]{
		start:    func(c *class) value { return number(c.sequence.Start) },
		step:     func(c *class) value { return number(c.sequence.Step) },
		least:    func(c *class) value { return number(c.sequence.Min) },
		greatest: func(c *class) value { return number(c.sequence.Max) },
		cache:    func(c *class) value { return number(c.sequence.Cache) },
		cycle:    func(c *class) value { return boolean(c.sequence.Cycle) },
	}
}

func (r *Reader) pgSequence() rows {
	return rowsOf(r.classesOf(sequenceKind), seriesColumns("seqstart", "seqincrement", "seqmin", "seqmax", "seqcache", "seqcycle"), columns[*class]{
		"seqrelid": func(c *class) value { return number(c.oid) },
		"seqtypid": func(c *class) value { return number(pgtype.OID(c.sequence.Type)) },
	})
}

func (r *Reader) pgSequences() rows {
	series := seriesColumns("start_value", "increment_by", "min_value", "max_value", "cache_size", "cycle")
	return rowsOf(r.classesOf(sequenceKind), r.listingColumns("sequencename", "sequenceowner"), series, columns[*class]{
		"data_type": func(c *class) value { return typeReference(c.sequence.Type) },
		"last_value": func(c *class) value {
			last, isCalled, err := r.SequenceState(uint32(c.oid))
			if err != nil {
				r.failure.Store(&err)
			}
			return only(isCalled == boolean(true), last)
		},
	})
}

func typeReference(t types.Type) value {
	return types.ReferenceValue(pgtype.OID(t), pgtype.Name(pgtype.OID(t)))
}

// SequenceState implements expr.Catalogs.
func (r *Reader) SequenceState(oid uint32) (last, isCalled value, err error) {
	c := r.class(catalog.ID(oid))
	if c == nil || c.sequence == nil {
		return null, null, nil
	}
	progress, err := r.Progress(c.sequence)
	if sqlerr.Is(err, sqlerr.InsufficientPrivilege) {
		return null, null, nil
	} else if err != nil {
		return null, null, err
	}
	return number(progress.Last), boolean(progress.Called), nil
}
