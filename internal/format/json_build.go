package format

import (
	"errors"
	"slices"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// flush converts the tile's rows, a column at a time. A bad row keeps its place in the builder until finish.
func (p *jsonParser) flush() {
	out, rows := p.out, len(p.tile)
	if rows == 0 || p.fatal != nil {
		p.tile = p.tile[:0]
		return
	}
	if out.readBytes = p.before + p.tile[rows-1].end; out.rows+rows > out.capacity {
		foretold := (out.rows + rows) * out.sizeBytes / out.readBytes
		p.grow(max(foretold+foretold/16, out.capacity+out.capacity/4))
	}
	for column, v := range out.vectors {
		c := cells{data: p.text, fields: p.fields[column:], stride: len(p.columns)}
		if v.Type.Class() == types.Textual {
			out.reserveText(v, c, rows)
		}
		for i := 0; i < rows; i++ {
			if len(p.wildcard(column)) <= 1 {
				i = out.addPlain(v, c, i, rows)
			}
			if i == rows {
				break
			}
			if out.isSwollen(v) {
				p.fatal = p.options.locate(grewTooLarge(p.columns[column].Name), p.table, p.tile[i].line, "")
				p.tile = p.tile[:0]
				return
			}
			if err := p.addField(column, out.rows+i, c.fields[i*c.stride]); err != nil && p.tile[i].err == nil {
				p.tile[i].err, p.tile[i].column = err, column
			}
		}
	}
	for i, r := range p.tile {
		if r.err != nil {
			p.rejectValue(r, p.fields[i*len(p.columns)+r.column])
			p.dropped = append(p.dropped, out.rows+i)
		} else if p.options.Tolerant {
			p.rows.Lines = append(p.rows.Lines, r.line)
		}
	}
	out.rows, p.tile = out.rows+rows, p.tile[:0]
}

func (p *jsonParser) wildcard(column int) jsonPath {
	if column < len(p.wildcards) {
		return p.wildcards[column]
	}
	return nil
}

// grow makes room for so many rows. Nothing short of reading a block tells how many it has.
func (p *jsonParser) grow(capacity int) {
	more := capacity - p.out.capacity
	for _, v := range p.out.vectors {
		v.Nulls, v.Ints, v.High = extended(v.Nulls, more), extended(v.Ints, more), extended(v.High, more)
		v.Scales, v.Floats, v.Offsets = extended(v.Scales, more), extended(v.Floats, more), extended(v.Offsets, more)
	}
	for i, absent := range p.rows.Absent {
		p.rows.Absent[i] = extended(absent, more)
	}
	if p.out.capacity = capacity; p.options.Tolerant {
		p.rows.Lines = slices.Grow(p.rows.Lines, capacity-len(p.rows.Lines))
	}
}

// extended adds zeros to s, unless it is nil.
func extended[T any](s []T, more int) []T {
	if s == nil {
		return nil
	}
	longer := make([]T, len(s)+more)
	copy(longer, s)
	return longer
}

// errNull stands for a NULL in a column that takes none, until the row is described.
var errNull = errors.New("null")

// addField converts a field of any form. One that is bad becomes NULL.
func (p *jsonParser) addField(column, row int, f field) error {
	v := p.out.vectors[column]
	var err error
	switch {
	case f == absentField:
		p.setAbsent(column, row)
		return nil
	case f == nullField || p.isEmpty(f, v.Type):
	default:
		if err = p.addValue(v, row, p.written(f), p.wildcard(column)); err == nil {
			return nil
		}
	}
	switch p.out.setNull(v, row); {
	case !p.columns[column].NotNull && (err == nil || p.options.Lenient):
		return nil
	case err == nil:
		return errNull
	default:
		return err
	}
}

// isEmpty reports whether a load's field is "" where that stands for NULL, as an empty field does in its CSV.
func (p *jsonParser) isEmpty(f field, t types.Type) bool {
	return p.options.Origin == ByLoad && !t.IsText() && t.Kind != types.JSON && t.Kind != types.JSONB && string(p.written(f)) == `""`
}

// written returns the JSON of a field that is present and not NULL.
func (p *jsonParser) written(f field) []byte {
	whole := jsonScanner{data: p.text}
	start, end := whole.span(f)
	return whole.data[start:end]
}

func (p *jsonParser) addValue(v *vector.Vector, row int, value []byte, wildcard jsonPath) (err error) {
	if len(wildcard) > 1 {
		if value, err = p.values.gather(value, wildcard); err != nil {
			return err
		}
	}
	converted, err := p.values.convert(v.Type, value)
	if err == nil {
		p.out.setValue(v, row, converted)
	}
	return err
}

func (p *jsonParser) setAbsent(column, row int) {
	if p.rows.Absent == nil {
		p.rows.Absent = make([][]bool, len(p.columns))
	}
	if p.rows.Absent[column] == nil {
		p.rows.Absent[column] = make([]bool, p.out.capacity)
	}
	p.rows.Absent[column][row] = true
	p.out.setNull(p.out.vectors[column], row)
}

// finish returns the block's rows without those that were dropped.
func (p *jsonParser) finish() Rows {
	rows := p.rows
	rows.Batch = withoutRows(p.out.finish(), p.dropped)
	for i, absent := range rows.Absent {
		if absent == nil {
			continue
		}
		kept, dropped := absent[:0], p.dropped
		for row, isAbsent := range absent[:p.out.rows] {
			if len(dropped) > 0 && dropped[0] == row {
				dropped = dropped[1:]
			} else {
				kept = append(kept, isAbsent)
			}
		}
		if rows.Absent[i] = kept; !slices.Contains(kept, true) {
			rows.Absent[i] = nil
		}
	}
	return rows
}
