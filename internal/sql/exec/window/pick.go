package window

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// The sources of a picker.
const (
	fromNull int32 = iota
	fromDefault
	fromHere
	fromThere
)

// picker copies the values of a call's first argument from rows anywhere in the table.
type picker struct {
	call    *call
	isText  bool
	sources [fromThere + 1]*vector.Vector
	// picks are yet to be copied to out, which will then have textBytes.
	picks     []vector.Pick
	out       *vector.Vector
	textBytes int
}

func newPicker(c *call) picker {
	p := picker{call: c, isText: c.Result.Class() == types.Textual}
	p.sources[fromNull] = vector.New(c.Result)
	p.sources[fromNull].AppendNull()
	return p
}

func (p *picker) start(r *reader, out *vector.Vector) {
	p.out, p.textBytes = out, 0
	p.sources[fromHere], p.sources[fromThere] = r.here.column(p.call.args[0]), nil
}

// hasRoom reports whether to pick another row. There is always room for one.
func (p *picker) hasRoom(r *reader) bool {
	return p.textBytes < operator.BatchBytes && (r.fuel > 0 || len(p.picks) == 0)
}

func (p *picker) add(source int32, row int64) {
	p.picks = append(p.picks, vector.Pick{Source: source, Row: int32(row)})
	if p.isText {
		p.textBytes += len(p.sources[source].Text(int(row)))
	}
}

func (p *picker) pick(r *reader, row int64) error {
	if r.here.has(row) {
		p.add(fromHere, row-r.here.from)
		return nil
	}
	if p.sources[fromThere] == nil || !r.there.has(row) {
		p.flush()
		there, err := r.at(row)
		if err != nil {
			return err
		}
		p.sources[fromThere] = there.column(p.call.args[0])
	}
	p.add(fromThere, row-r.there.from)
	return nil
}

func (p *picker) flush() {
	if len(p.picks) > 0 {
		p.out.AppendPicks(p.sources[:], p.picks)
		p.picks = p.picks[:0]
	}
}

func (p *picker) sizeBytes() int64 { return 8 * int64(cap(p.picks)) }

// shifter computes lag and lead.
type shifter struct {
	picker
	place
}

func (s *shifter) next(r *reader, rows interval, out *vector.Vector) error {
	s.start(r, out)
	var offsets *vector.Vector
	args, direction := s.call.args, int64(1)
	if len(args) > 1 {
		offsets = r.here.column(args[1])
	}
	if len(args) > 2 {
		s.sources[fromDefault] = r.here.column(args[2])
	}
	if s.call.Func == expr.Lag {
		direction = -1
	}
	for row := rows.from; row < rows.to && s.hasRoom(r); row++ {
		s.moveTo(r.table, row)
		at, target := row-r.here.from, row+direction
		if offsets != nil {
			target = row + direction*offsets.Ints[at]
		}
		switch {
		case offsets != nil && offsets.IsNull(int(at)):
			s.add(fromNull, 0)
		case target >= s.partition.from && target < s.partition.to:
			if err := s.pick(r, target); err != nil {
				return err
			}
		case len(args) > 2:
			s.add(fromDefault, at)
		default:
			s.add(fromNull, 0)
		}
	}
	s.flush()
	return nil
}

// framePicker computes first_value, last_value and nth_value.
type framePicker struct {
	picker
	framer *framer
}

func (f *framePicker) sizeBytes() int64 { return f.picker.sizeBytes() + f.framer.sizeBytes() }

func (f *framePicker) next(r *reader, rows interval, out *vector.Vector) error {
	frames, err := f.framer.frames(r, rows)
	if err != nil {
		return err
	}
	f.start(r, out)
	for i := 0; i < frames.len() && f.hasRoom(r) && err == nil; i++ {
		var target int64
		switch target, err = f.target(r, frames, i, int(rows.from-r.here.from)+i); {
		case target < 0:
			f.add(fromNull, 0)
		default:
			err = f.pick(r, target)
		}
	}
	f.flush()
	return err
}

// target returns the row to pick from frame i, which is that of a given row of the page, or -1.
func (f *framePicker) target(r *reader, frames frames, i, at int) (int64, error) {
	var before int64
	switch f.call.Func {
	case expr.LastValue:
		last := int64(-1)
		for _, piece := range frames {
			if piece[i].rows() > 0 {
				last = piece[i].to - 1
			}
		}
		return last, nil
	case expr.NthValue:
		nth := r.here.column(f.call.args[1])
		if nth.IsNull(at) {
			return -1, nil
		}
		if before = nth.Ints[at] - 1; before < 0 {
			return -1, sqlerr.New(sqlerr.InvalidNthValueArgument, "argument of nth_value must be greater than zero")
		}
	}
	for _, piece := range frames {
		if before < piece[i].rows() {
			return piece[i].from + before, nil
		}
		before -= piece[i].rows()
	}
	return -1, nil
}
