package rowset

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/segment"
)

// replay is a Source of some value columns, in the order that a tape gives. It compares nothing.
type replay struct {
	store  *Store
	pieces []piece
	spec   segment.Spec
	tape   tapeReader
	// entries are those of the frame that are still to be played.
	entries []int64

	// sources has a scan of each input that is being read.
	sources []*segment.Source
	places  []place
	// picks may end in part of a group, which waits for an input's next batch.
	picks picks
	assembler
}

// place is the next row of an input, and the rows of its batch, counted from the batch's row 0.
type place struct{ first, next, end int64 }

func newReplay(store *Store, table *catalog.Table, pieces []piece, t *tape) *replay {
	return &replay{
		store: store, pieces: pieces, spec: segment.Spec{Table: table}, tape: tapeReader{tape: t},
		sources: make([]*segment.Source, len(pieces)), places: make([]place, len(pieces)),
		assembler: newAssembler(newRule(table, nil), len(pieces)),
	}
}

// start goes to the beginning of the tape, for a group of columns. The group before must be closed.
func (r *replay) start(columns []int) {
	r.spec.Columns = columns
	r.setRule(newRule(r.spec.Table, columns))
	for i, start := range r.tape.tape.starts {
		r.places[i] = place{first: int64(start)}
	}
	r.tape.rewind()
}

func (r *replay) Next() (_ *vector.Batch, err error) {
	if len(r.entries) == 0 {
		if r.entries, err = r.tape.next(); len(r.entries) == 0 {
			return nil, err
		}
		r.closeSpent()
	}
	for range refillsPerCall {
		if r.play(); len(r.picks.ends) > 0 {
			break
		}
		if err := r.refill(r.entries[0]); err != nil {
			return nil, err
		}
	}
	whole := 0
	if groups := len(r.picks.ends); groups > 0 {
		whole = int(r.picks.ends[groups-1])
	}
	batch := r.assemble(picks{r.picks.rows[:whole], r.picks.ends})
	r.picks = picks{slices.Delete(r.picks.rows, 0, whole), r.picks.ends[:0]}
	return batch, nil
}

func (r *replay) decode(entry int64) (input, skipped int64) {
	inputBits := r.tape.tape.inputBits & 63
	return entry >> 1 & (1<<inputBits - 1), entry >> 1 >> inputBits
}

// play turns entries into picks, up to one whose row is not in its input's batch.
func (r *replay) play() {
	entries, places, picked, groups := r.entries, r.places, len(r.picks.rows), 0
	rows := slices.Grow(r.picks.rows, len(entries))[:picked+len(entries)]
	ends := slices.Grow(r.picks.ends, len(entries))[:len(entries)]
	for _, entry := range entries {
		input, skipped := r.decode(entry)
		at := &places[input]
		row := at.next + skipped
		if row >= at.end {
			break
		}
		at.next, rows[picked] = row+1, vector.Pick{Source: int32(input), Row: int32(row)}
		picked++
		ends[groups] = int32(picked)
		groups += int(^entry & 1)
	}
	r.entries, r.picks = entries[picked-len(r.picks.rows):], picks{rows[:picked], ends[:groups]}
}

// refill reads the batch that starts with an entry's row.
func (r *replay) refill(entry int64) error {
	input, skipped := r.decode(entry)
	at, file := &r.places[input], r.pieces[input].file
	row := at.first + at.next + skipped
	if r.sources[input] == nil {
		r.sources[input] = r.store.reader(file).Uncached().Scan(r.spec, 0, r.tape.tape.ends[input], nil)
	}
	r.sources[input].SkipTo(uint32(row))
	batch, err := r.sources[input].Next()
	if err != nil {
		return err
	} else if batch == nil {
		return sqlerr.Damaged(r.store.files.Path(file.ID), file.Bytes, "its columns differ in their rows")
	}
	r.batches[input], *at = batch, place{first: row, next: -skipped, end: int64(batch.Len)}
	return nil
}

// closeSpent frees the inputs that the tape is done with.
func (r *replay) closeSpent() {
	for i, source := range r.sources {
		if at := r.places[i]; source != nil && at.first+at.next == int64(r.tape.tape.ends[i]) {
			source.Close()
			r.sources[i], r.batches[i] = nil, nil
		}
	}
}

func (r *replay) Close() {
	for _, source := range r.sources {
		if source != nil {
			source.Close()
		}
	}
	clear(r.sources)
	clear(r.batches)
}

func (r *replay) sizeBytes() int64 {
	return r.assembler.sizeBytes() + r.tape.sizeBytes() + sizeOfScans(r.sources)
}

func sizeOfScans(sources []*segment.Source) (size int64) {
	for _, source := range sources {
		if source != nil {
			size += source.SizeBytes()
		}
	}
	return size
}
