package window

import "github.com/troupe-db/troupe/internal/sql/expr"

// frames are those of consecutive rows. An exclusion cuts each into pieces: what comes before the
// rows left out, the current row if that stays, and what comes after. Element [k][i] is piece k of
// frame i. From one frame to the next, neither end of a piece that has rows moves back.
type frames [][]interval

const maxPieces = 3

func (f frames) len() int { return len(f[0]) }

// repeats reports whether frame i is the one before it again.
func (f frames) repeats(i int) bool {
	for _, piece := range f {
		if i == 0 || piece[i] != piece[i-1] {
			return false
		}
	}
	return true
}

// framer finds the frames of a part's rows, in order.
type framer struct {
	unit    expr.FrameUnit
	exclude expr.Exclusion
	place
	start, end edge
	// found are the frames of the rows in known.
	found, rest frames
	known       interval
}

// edge follows one end of the frame through a partition.
type edge struct {
	bound
	// row is the first in the frame, or the first after it.
	row int64
	// distance is the offset of ROWS or GROUPS, which is negative if it precedes.
	distance int64
	// groupNumber is that of row, for GROUPS.
	groupNumber int64
	// settledFor is the end of the group for which row is right, for RANGE.
	settledFor int64
	// isFar says that the part has started within a partition, and the edge has yet to catch up, for RANGE.
	isFar bool
}

func newFramer(c *call) *framer {
	pieces := 1
	switch c.Frame.Exclude {
	case expr.ExcludeCurrentRow, expr.ExcludeGroup:
		pieces = 2
	case expr.ExcludeTies:
		pieces = maxPieces
	}
	return &framer{
		unit: c.Frame.Unit, exclude: c.Frame.Exclude, start: edge{bound: c.start}, end: edge{bound: c.end},
		found: make(frames, pieces), rest: make(frames, pieces),
	}
}

func (f *framer) sizeBytes() int64 { return int64(16 * len(f.found) * cap(f.found[0])) }

// frames returns those of some of rows, from the first on. There may be none if fuel runs out.
func (f *framer) frames(r *reader, rows interval) (frames, error) {
	if rows.from >= f.known.to {
		if err := f.find(r, rows); err != nil {
			return nil, err
		}
	}
	for k, piece := range f.found {
		f.rest[k] = piece[rows.from-f.known.from:]
	}
	return f.rest, nil
}

func (f *framer) find(r *reader, rows interval) (err error) {
	for k := range f.found {
		f.found[k] = f.found[k][:0]
	}
	f.known = interval{rows.from, rows.from}
	for row := rows.from; row < rows.to; row++ {
		entered := f.moveTo(r.table, row)
		if entered {
			if err := f.enter(r, &f.start, row); err != nil {
				return err
			}
			if err := f.enter(r, &f.end, row); err != nil {
				return err
			}
		}
		if settled, err := f.follow(r, &f.start, row); !settled {
			return err
		}
		if settled, err := f.follow(r, &f.end, row); !settled {
			return err
		}
		f.add(interval{f.start.row, f.end.row}, row)
		f.known.to++
	}
	return nil
}

// enter puts an edge at the start of the partition of a row in r.here. All its rows have the same offset.
func (f *framer) enter(r *reader, e *edge, row int64) error {
	e.row, e.groupNumber, e.distance, e.isFar = f.partition.from, 0, 0, row > f.partition.from
	if e.kind != expr.Preceding && e.kind != expr.Following {
		return nil
	}
	offset := r.here.column(e.offset).Value(int(row - r.here.from))
	if e.distance = min(offset.Int.Int64(), f.partition.rows()); e.kind == expr.Preceding {
		e.distance = -e.distance
	}
	return e.check(offset, f.unit)
}

// follow moves an edge to where it belongs for a row, and reports whether it got there.
func (f *framer) follow(r *reader, e *edge, row int64) (settled bool, err error) {
	var past int64
	if e.isEnd {
		past = 1
	}
	switch {
	case e.kind == expr.UnboundedPreceding:
	case e.kind == expr.UnboundedFollowing:
		e.row = f.partition.to
	case f.unit == expr.Rows:
		e.row = min(max(row+e.distance+past, f.partition.from), f.partition.to)
	case e.kind == expr.CurrentRow && e.isEnd:
		e.row = f.group.to
	case e.kind == expr.CurrentRow:
		e.row = f.group.from
	case f.unit == expr.Groups:
		if number := f.groupNumber + e.distance + past; number > e.groupNumber {
			e.row, e.groupNumber = r.groups.skip(e.row, number-e.groupNumber, f.partition.to), number
		}
	case e.settledFor != f.group.to:
		if settled, err := e.seek(r, row, f.partition.to); !settled {
			return false, err
		}
		e.settledFor = f.group.to
	}
	return true, nil
}

func (f *framer) add(frame interval, row int64) {
	if f.exclude == expr.ExcludeNoOthers {
		f.found[0] = append(f.found[0], frame)
		return
	}
	hole, last := f.group, len(f.found)-1
	if f.exclude == expr.ExcludeCurrentRow {
		hole = interval{row, row + 1}
	}
	f.found[0] = append(f.found[0], interval{frame.from, min(frame.to, hole.from)})
	if f.exclude == expr.ExcludeTies {
		f.found[1] = append(f.found[1], interval{max(frame.from, row), min(frame.to, row+1)})
	}
	f.found[last] = append(f.found[last], interval{max(frame.from, hole.to), frame.to})
}
