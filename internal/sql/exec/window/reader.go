package window

import (
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// callFuel is what one call of a source may do, in rows that are compared or aggregated.
	callFuel = 1 << 16
	// A page from disk costs as much as so many rows, and one more for so many of its bytes.
	readFuel, bytesPerFuel = 512, 16
	// minCachedPages is for the current page and the two ends of a frame, each across a border.
	minCachedPages = 6
)

// view is a page that is in memory.
type view struct {
	interval
	batch     *vector.Batch
	constants []*vector.Vector
}

func (v *view) has(row int64) bool { return row >= v.from && row < v.to }

func (v *view) column(o operand) *vector.Vector {
	if o < 0 {
		return v.constants[^o]
	}
	return v.batch.Columns[o]
}

// reader gives one source's calls the rows of the table.
type reader struct {
	*table
	// here is the page whose rows are being computed, and there the other that was last asked for.
	here, there view
	// fuel is what is left of callFuel. Work that has none makes a little headway and returns.
	fuel int64

	// cached has pages from disk, and queue their numbers, oldest first.
	cached                  map[int]*vector.Batch
	queue                   []int
	cachedBytes, limitBytes int64
	disk                    spill.Reader
}

// at returns the page that has a row. Unless that is here, it is valid until another is asked for.
func (r *reader) at(row int64) (_ *view, err error) {
	if r.here.has(row) {
		return &r.here, nil
	}
	if !r.there.has(row) {
		r.there, err = r.load(r.pageOf(row))
	}
	return &r.there, err
}

func (r *reader) load(page int) (_ view, err error) {
	v := view{r.pageRows(page), r.cached[page], r.constants}
	switch p := r.pages[page]; {
	case v.batch != nil:
	case p.IsResident():
		v.batch, err = p.Load(nil, nil)
	default:
		if v.batch, err = p.Load(&r.disk, r.evict()); err != nil {
			return view{}, err
		}
		if r.cached == nil {
			r.cached = map[int]*vector.Batch{}
		}
		r.cached[page], r.queue = v.batch, append(r.queue, page)
		r.cachedBytes += v.batch.SizeBytes()
		r.fuel -= readFuel + v.batch.SizeBytes()/bytesPerFuel
	}
	return v, err
}

// evict makes room in the cache, and returns a batch to read into.
func (r *reader) evict() (spare *vector.Batch) {
	for len(r.queue) >= minCachedPages && r.cachedBytes > r.limitBytes {
		oldest := r.queue[0]
		if r.queue = r.queue[1:]; r.cached[oldest] == r.here.batch {
			r.queue = append(r.queue, oldest)
			continue
		}
		if spare = r.cached[oldest]; spare == r.there.batch {
			r.there = view{}
		}
		r.cachedBytes -= spare.SizeBytes()
		delete(r.cached, oldest)
	}
	if spare == nil {
		return vector.NewBatch(r.types)
	}
	return spare
}
