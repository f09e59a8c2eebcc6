package format

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// decodedParser gives decoded columns the types of their fields.
type decodedParser struct {
	table   string
	fields  []catalog.Column
	options Options

	json jsonConverter
	text []byte
	// faults has the first of each row of the block, or is nil if there is none.
	faults []decodedFault
}

type decodedFault struct {
	field int
	err   error
}

func newDecodedParser(table string, fields []catalog.Column, o Options) *decodedParser {
	p := &decodedParser{table: table, fields: fields, options: o}
	p.json.options = &p.options
	return p
}

func (p *decodedParser) Parse(b Block) (Rows, error) {
	in := b.decoded
	rows := Rows{Batch: &vector.Batch{Columns: make([]*vector.Vector, len(p.fields)), Len: in.Len}}
	p.faults = nil
	for field, source := range in.sources {
		if source < 0 {
			rows.Columns[field] = nulls(p.fields[field].Type, in.Len)
		} else {
			rows.Columns[field] = p.convert(field, in.Columns[source])
		}
	}
	var dropped []int
	for row := range in.Len {
		line := b.FirstLine + int64(row)
		switch isBad := p.faults != nil && p.faults[row].err != nil; {
		case isBad && !p.options.Tolerant:
			return Rows{}, p.describe(in, row, line).Err
		case isBad:
			rows.Add(func() Reject { return p.describe(in, row, line) })
			dropped = append(dropped, row)
		case p.options.Tolerant:
			rows.Lines = append(rows.Lines, line)
		}
	}
	rows.Batch = withoutRows(rows.Batch, dropped)
	if len(in.Columns) < len(p.fields) {
		rows.Absent = make([][]bool, len(p.fields))
		for field, source := range in.sources {
			if source < 0 {
				rows.Absent[field] = slices.Repeat([]bool{true}, rows.Len)
			}
		}
	}
	return rows, nil
}

func nulls(t types.Type, rows int) *vector.Vector {
	one, all := vector.New(t), vector.New(t)
	one.AppendNull()
	all.AppendRows(one, make([]int32, rows))
	return all
}

func (p *decodedParser) convert(field int, v *vector.Vector) *vector.Vector {
	column := &p.fields[field]
	if holdsAsItIs(column.Type, v) && (!column.NotNull || v.CountNulls() == 0) {
		same := *v
		same.Type = column.Type
		return &same
	}
	out := vector.New(column.Type)
	for row := range v.Len() {
		value, err := types.Null, error(nil)
		if !v.IsNull(row) {
			value, err = p.convertValue(column, v, row)
		}
		if err == nil && value.Null && column.NotNull {
			err = sqlerr.NullIn(p.table, column.Name)
		}
		if err != nil {
			if value = types.Null; p.faults == nil {
				p.faults = make([]decodedFault, v.Len())
			}
			if p.faults[row].err == nil {
				p.faults[row] = decodedFault{field, err}
			}
		}
		out.Append(value)
	}
	return out
}

// holdsAsItIs reports whether v's slices are those of the same values in the type t.
func holdsAsItIs(t types.Type, v *vector.Vector) bool {
	isExact := func(t types.Type) bool { return t.IsInteger() || t.Kind == types.Decimal }
	switch from := v.Type; {
	case (from.Kind == types.Text || from.Kind == types.Bytea) && (isVerbatim(t) || t.Kind == types.Char):
		for row := 0; t.Length > 0 && row < v.Len(); row++ {
			if text := v.Text(row); len(text) > int(t.Length) || t.Kind == types.Char && bytes.HasSuffix(text, []byte{' '}) {
				return false
			}
		}
		return v.IsValidText()
	case from == t, from.Kind == types.Real && t.Kind == types.Double:
		return true
	case isExact(from) && isExact(t) && from.Scale == t.Scale:
		least, greatest := from.IntRange()
		if !v.IsWide() {
			least, greatest = types.Int128Of(slices.Min(v.Ints)), types.Int128Of(slices.Max(v.Ints))
		}
		low, high := t.IntRange()
		return least.Cmp(low) >= 0 && greatest.Cmp(high) <= 0
	default:
		return false
	}
}

// convertValue goes by way of a value's text. What it returns lasts until the next call.
func (p *decodedParser) convertValue(column *catalog.Column, v *vector.Vector, row int) (types.Value, error) {
	from, to := v.Type, column.Type
	isJSON := func(t types.Type) bool { return t.Kind == types.JSON || t.Kind == types.JSONB }
	switch {
	case from.Kind == types.Bytea && (to.Kind == types.Bytea || to.Kind == types.UUID && len(v.Text(row)) == types.UUIDBytes):
		return types.Borrowed(v.Text(row)), nil
	case from.Kind == types.Text || from.Kind == types.Bytea:
		// Some writers do not mark strings as such.
		return p.options.parseField(column, v.Text(row))
	case from.Kind == to.Kind && to.IsTemporal():
		rounded, err := types.RoundTemporal(to, v.Int128(row))
		return types.Value{Int: rounded}, err
	case isCount(from) && isInterval(to):
		// Arrow stores a duration as a bare count, often of nanoseconds, which as text would be seconds.
		return types.Null, sqlerr.New(sqlerr.InvalidDatetimeFormat, "a number in a Parquet file does not say its unit, as an interval needs").
			WithHint("Read it as a number, and multiply that by its unit, as in interval '1 microsecond'.")
	case from.Kind == types.Bool && to.IsNumber():
		p.text = strconv.AppendInt(p.text[:0], v.Ints[row], 10)
	case from.Class() == types.Floating && to.IsInteger():
		// pandas holds integers as floats once one is missing.
		p.text = strconv.AppendFloat(p.text[:0], v.Floats[row], 'f', -1, 64)
	case from.Kind == types.Decimal && from.Scale > 0 && to.IsInteger():
		p.text = bytes.TrimSuffix(bytes.TrimRight(AppendText(p.text[:0], v, row), "0"), []byte{'.'})
	case isJSON(to), from.Kind == types.Bool:
		p.text = p.options.Clock.AppendJSON(p.text[:0], from, v.Value(row))
	default:
		p.text = AppendTextAt(p.options.Clock, p.text[:0], v, row)
		if isJSON(from) && to.Kind == types.Array && p.text[0] == '[' {
			if array, err := p.json.convert(to, p.text); err == nil || !p.options.Lenient {
				return array, err
			}
		}
	}
	return p.options.parseField(column, p.text)
}

func isCount(t types.Type) bool {
	return t.IsInteger() || t.Kind == types.Array && t.Element().IsInteger()
}

func isInterval(t types.Type) bool {
	return t.Kind == types.Interval || t.Kind == types.Array && t.Element().Kind == types.Interval
}

func (p *decodedParser) describe(in *decoded, row int, line int64) Reject {
	spell := func(v *vector.Vector) []byte {
		if v.IsNull(row) {
			return []byte("null")
		}
		return AppendTextAt(p.options.Clock, nil, v, row)
	}
	var source []byte
	for field, column := range in.sources {
		if column >= 0 && len(source) < sourceBytes {
			source = fmt.Appendf(source, "%s=%s, ", p.fields[field].Name, clipped(spell(in.Columns[column]), shownBytes))
		}
	}
	fault := p.faults[row]
	err, v, place := *sqlerr.From(fault.err), in.Columns[in.sources[fault.field]], ", column "+p.fields[fault.field].Name
	if !v.IsNull(row) {
		place += ": " + shown(spell(v))
	}
	return Reject{Line: line, Err: p.options.locate(&err, p.table, line, place), Source: clipped(bytes.TrimSuffix(source, []byte(", ")), sourceBytes)}
}
