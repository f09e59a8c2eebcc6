package loader

import (
	"github.com/troupe-db/troupe/internal/placement"
	"github.com/troupe-db/troupe/internal/sql/change"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

// preparer has the scratch space for turning pieces into runs, one at a time.
type preparer struct {
	Order
	validator *change.Validator
	mapper    *change.Mapper
	router    *rowset.Router
	modes     []rowset.Mode
	mirrors   []mirror
}

func (w *preparer) prepare(p *piece, turn uint64) {
	switch {
	case p.err != nil:
	case w.Converts != nil:
		p.err = w.mirror(p, p.stored, p.batch, w.Converts.Columns)
		return
	case p.batch == nil:
		if w.mapper == nil {
			w.mapper = change.NewMapper(w.Copy, w.finish)
		}
		p.batch, p.tally, p.err = w.mapper.Map(p.block)
	case p.batch.Len > 0:
		p.tally.Loaded = int64(p.batch.Len)
		p.batch, p.err = w.finish(p.batch)
	}
	if p.err == nil && p.batch.Len > 0 {
		w.route(p, turn)
	}
}

func (w *preparer) route(p *piece, turn uint64) {
	if w.router == nil {
		w.router = rowset.NewRouter(storedBy(w.Table, w.Flexible), w.MustBeNew)
	}
	w.router.Repartition(p.routes)
	p.runs, p.err = w.router.Route(p.batch, turn)
	for i := 0; i < len(p.runs) && p.err == nil; i++ {
		p.err = w.mirror(p, p.runs[i].Tablet, p.runs[i].Rows, nil)
	}
}

// finish generates the values that rows lack, and tests them against the constraints.
func (w *preparer) finish(rows *vector.Batch) (_ *vector.Batch, err error) {
	if len(w.Generate) > 0 {
		if rows, err = w.Sequences.Fill(w.Table, rows, w.Generate); err != nil {
			return nil, err
		}
	}
	if w.validator == nil {
		w.validator = change.NewValidator(w.Table, w.Load)
	}
	if err = w.validator.Validate(rows); err == nil && w.Copy != nil {
		err = w.checkPlaces(rows)
	}
	return rows, err
}

// checkPlaces finds a row without a partition while a tolerant load can still leave it out.
func (w *preparer) checkPlaces(rows *vector.Batch) error {
	if w.Table.Partitioning == nil || !w.Copy.Options.Tolerant {
		return nil
	}
	_, err := placement.Locate(nil, w.Table, rows.Project(w.Table.PartitionColumns()))
	if _, isLacking := err.(placement.Lacking); isLacking {
		return nil
	}
	return err
}
