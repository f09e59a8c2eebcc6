package rowset

import (
	"bytes"
	"time"

	"github.com/troupe-db/troupe/storage/meta"
)

// RowsetSummary describes a live rowset, or a run of small writes.
type RowsetSummary struct {
	Start, End               meta.Version
	Rows, DeletedRows, Bytes int64
	Files                    int
	// Runs is how many sorted inputs it gives a merge.
	Runs int
	// Small says that it is in the tail, and has no file.
	Small bool
	// Predicate is the text of a stored delete.
	Predicate string
	Level     uint8
	Created   time.Time
	// Overlaps says that its keys may occur in an earlier rowset.
	Overlaps bool
	// Indexed is the least among its files.
	Indexed uint32
	// FirstWritten and LastWritten are when its rows reached the tablet, however they have been merged since.
	FirstWritten, LastWritten time.Time
	Placement
}

// Unwritten is the summary of a tablet that no write has reached.
func Unwritten() []RowsetSummary { return []RowsetSummary{{End: birthVersion}} }

// Summarize describes every rowset, oldest first, and counts dead rows exactly. That is work for a job.
func (v *View) Summarize() []RowsetSummary { return v.summarize(true) }

// Outline is a quick Summarize: a run of small writes is one entry, and dead rows may be overcounted.
func (v *View) Outline() []RowsetSummary { return v.summarize(false) }

func (v *View) summarize(exact bool) []RowsetSummary {
	var summaries []RowsetSummary
	if len(v.rowsets) == 0 || v.rowsets[0].Start > 0 {
		summaries = Unwritten()
	}
	var earlier keyBounds
	pieces := v.pieces
	for run := range runs(v.rowsets) {
		e := run[0]
		if e.tail == nil {
			s := summarizeFiles(e, pieces[:len(e.Segments)], exact)
			s.Overlaps, s.Placement = earlier.extend(e.Segments), v.store.placementOf(e.Segments)
			summaries, pieces = append(summaries, s), pieces[len(e.Segments):]
			continue
		}
		for size := len(run); len(run) > 0; run = run[size:] {
			if exact {
				size = 1
			}
			s := summarizeSmall(run[:size], pieces[0].span)
			s.Overlaps = s.Rows > 0 && earlier.set
			earlier.set, earlier.unknown = earlier.set || s.Rows > 0, earlier.unknown || s.Rows > 0
			// Where one tail ends depends on the columns that the table had when the tablet was loaded, and must decide no merge.
			if last := len(summaries) - 1; !exact && last >= 0 && summaries[last].Small {
				summaries[last].extend(s)
			} else {
				summaries = append(summaries, s)
			}
		}
		pieces = pieces[1:]
	}
	return summaries
}

// extend takes in the small writes that follow a run of them.
func (s *RowsetSummary) extend(next RowsetSummary) {
	s.Overlaps = s.Overlaps || s.Rows == 0 && next.Overlaps
	s.End, s.Runs, s.LastWritten = next.End, max(s.Runs, next.Runs), next.LastWritten
	s.Rows, s.DeletedRows, s.Bytes = s.Rows+next.Rows, s.DeletedRows+next.DeletedRows, s.Bytes+next.Bytes
}

func summarizeFiles(e *entry, files []piece, exact bool) RowsetSummary {
	s := RowsetSummary{Start: e.Start, End: e.End, Files: len(files), Runs: e.sortedRuns, Level: e.Level, Created: time.Unix(e.Created, 0)}
	s.FirstWritten, s.LastWritten = time.Unix(e.Created-e.FirstAge, 0), time.Unix(e.Created-e.LastAge, 0)
	if e.predicate != nil {
		s.Predicate = e.predicate.Text
	}
	for i, p := range files {
		if i == 0 || p.file.Indexed < s.Indexed {
			s.Indexed = p.file.Indexed
		}
		s.Rows += int64(p.file.Rows)
		s.Bytes += p.file.Bytes
		if exact {
			p.dead = deleteBitmap{folded: p.dead.rows()}
		}
		s.DeletedRows += min(int64(p.dead.roughCount()), int64(p.file.Rows))
	}
	return s
}

func summarizeSmall(writes []*entry, within *span) RowsetSummary {
	first, last := writes[0], writes[len(writes)-1]
	s := RowsetSummary{Start: first.Start, End: last.End, Rows: int64(last.to - first.from), Small: true, Created: time.Unix(first.Created, 0)}
	s.FirstWritten, s.LastWritten = s.Created, time.Unix(last.Created, 0)
	s.DeletedRows, s.Runs = within.countDead(first.from-within.from, last.to-within.from), int(min(s.Rows, 1))
	for _, e := range writes {
		s.Bytes += e.Segments[0].Bytes
	}
	return s
}

// keyBounds holds the keys of some rowsets between them, unless they are unknown.
type keyBounds struct {
	set, unknown bool
	low, high    []byte
}

// extend takes in a rowset's files, and reports whether one of them was within the bounds before.
func (b *keyBounds) extend(files []meta.Segment) (overlaps bool) {
	before := *b
	for _, file := range files {
		overlaps = overlaps || before.unknown ||
			before.set && len(file.MinKey) > 0 && bytes.Compare(file.MinKey, before.high) <= 0 && bytes.Compare(before.low, file.MaxKey) <= 0
		if !b.set || bytes.Compare(file.MinKey, b.low) < 0 {
			b.low = file.MinKey
		}
		if bytes.Compare(file.MaxKey, b.high) > 0 {
			b.high = file.MaxKey
		}
		b.set = true
	}
	return overlaps
}
