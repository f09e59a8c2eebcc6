package change

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Tally says what has become of a load's rows.
type Tally struct {
	Loaded, Unselected int64
	format.Rejects
}

// Include adds the tally of later rows.
func (t *Tally) Include(later Tally) {
	t.Loaded, t.Unselected, t.Count = t.Loaded+later.Loaded, t.Unselected+later.Unselected, t.Count+later.Count
	t.First = append(t.First, later.First[:min(len(later.First), format.MaxRejects-len(t.First))]...)
}

// Check fails, in the words of the first bad row, if more than a share of the selected rows are bad.
func (t *Tally) Check(maxRatio float64) error {
	selected := t.Count + t.Loaded
	if t.Count == 0 || float64(t.Count)/float64(selected) <= maxRatio {
		return nil
	}
	err := *t.First[0].Err
	err.Message = fmt.Sprintf("too many filtered rows (%d of %d): %s", t.Count, selected, err.Message)
	return &err
}

// Mapper turns blocks of input into a table's rows, on one thread at a time.
type Mapper struct {
	load     *bind.CopyFrom
	parser   format.Parser
	defaults []*expr.Program
	where    *expr.Filter
	row      *expr.Program
	finish   func(*vector.Batch) (*vector.Batch, error)
}

// NewMapper takes the step that finishes and tests rows, as it does those of any other write.
func NewMapper(load *bind.CopyFrom, finish func(*vector.Batch) (*vector.Batch, error)) *Mapper {
	m := &Mapper{
		load: load, parser: format.NewParser(load.Table.Name, load.Fields, load.Options),
		defaults: make([]*expr.Program, len(load.Defaults)), row: expr.Compile(load.Row), finish: finish,
	}
	if load.Where != nil {
		m.where = expr.CompileFilter(load.Where)
	}
	return m
}

// Map returns the block's rows that are good and selected.
func (m *Mapper) Map(block format.Block) (*vector.Batch, Tally, error) {
	fields, err := cmp.Or(block.Parser, m.parser).Parse(block)
	if err != nil || fields.Len == 0 {
		return &vector.Batch{}, Tally{Rejects: fields.Rejects}, err
	}
	if err := m.fillAbsent(fields); err != nil {
		return nil, Tally{}, err
	}
	if m.load.Flexible {
		fields.Columns = append(fields.Columns, absentColumns(m.load.Fields, fields))
	}
	var tally Tally
	rows, err := m.compute(fields.Batch)
	if m.load.Options.Tolerant && isAboutRow(err) {
		rows = vector.NewBatch(expr.Types(m.load.Row))
		err = m.sift(fields, 0, fields.Len, rows, &tally.Rejects)
	}
	if err != nil {
		return nil, Tally{}, err
	}
	tally.Loaded, tally.Unselected = int64(rows.Len), int64(fields.Len-rows.Len)-tally.Count
	tally.Count, tally.First = tally.Count+fields.Count, append(tally.First, fields.First...)
	slices.SortStableFunc(tally.First, func(a, b format.Reject) int { return cmp.Compare(a.Line, b.Line) })
	return rows, tally, nil
}

func (m *Mapper) fillAbsent(fields format.Rows) error {
	for i, absent := range fields.Absent {
		if absent == nil || m.load.Defaults == nil || m.load.Defaults[i] == nil {
			continue
		}
		if m.defaults[i] == nil {
			m.defaults[i] = expr.Compile(m.load.Defaults[i : i+1])
		}
		lacks := &vector.Vector{Type: types.Of(types.Bool), Ints: make([]int64, fields.Len)}
		for row := range lacks.Ints {
			if absent[row] {
				lacks.Ints[row] = 1
			}
		}
		filled, err := m.defaults[i].Eval(&vector.Batch{Columns: []*vector.Vector{fields.Columns[i], lacks}, Len: fields.Len})
		if err != nil {
			return err
		}
		fields.Columns[i] = filled.Clone().Columns[0]
	}
	return nil
}

// batches cuts a block's rows up, since a program has scratch space for each row in each of its operations.
func batches(rows *vector.Batch) iter.Seq2[int, *vector.Batch] {
	return func(yield func(int, *vector.Batch) bool) {
		for from := 0; from < rows.Len && yield(from, rows.Slice(from, min(from+vector.BatchRows, rows.Len))); {
			from += vector.BatchRows
		}
	}
}

func (m *Mapper) selectRows(fields *vector.Batch) (*vector.Batch, error) {
	if m.where == nil {
		return fields, nil
	}
	var selected []int32
	for from, batch := range batches(fields) {
		passed, err := m.where.Select(batch)
		if err != nil {
			return nil, err
		}
		for _, row := range passed {
			selected = append(selected, int32(from)+row)
		}
	}
	if len(selected) == fields.Len {
		return fields, nil
	}
	kept := vector.NewBatch(fields.Types())
	kept.AppendRows(fields, selected)
	return kept, nil
}

func (m *Mapper) compute(fields *vector.Batch) (*vector.Batch, error) {
	fields, err := m.selectRows(fields)
	if err != nil || fields.Len == 0 {
		return &vector.Batch{}, err
	}
	// A field is already ours to keep, but any other value lives in the program's scratch space.
	rows := vector.NewBatch(expr.Types(m.load.Row))
	for _, batch := range batches(fields) {
		computed, err := m.row.Eval(batch)
		if err != nil {
			return nil, err
		}
		for i, e := range m.load.Row {
			if _, isField := e.(*expr.Column); !isField {
				rows.Columns[i].AppendRange(computed.Columns[i], 0, batch.Len)
			}
		}
		if err := checkComputed(rows); err != nil {
			return nil, err
		}
	}
	for i, e := range m.load.Row {
		if field, isField := e.(*expr.Column); isField {
			rows.Columns[i] = fields.Columns[field.Index]
		}
	}
	rows.Len = fields.Len
	return m.finish(rows)
}

// maxComputedBytes bounds the text that expressions make of one block.
const maxComputedBytes = 256 << 20

func checkComputed(rows *vector.Batch) error {
	textBytes := 0
	for _, column := range rows.Columns {
		textBytes += len(column.Bytes)
	}
	if textBytes <= maxComputedBytes {
		return nil
	}
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "the load's expressions make over %d MiB of text from one piece of its input", maxComputedBytes>>20).
		WithHint("Load the fields as they are, and compute the columns by INSERT ... SELECT.")
}

// isAboutRow reports whether an error is one of data or of a constraint, which other rows need not share.
func isAboutRow(err error) bool {
	if err == nil {
		return false
	}
	state := sqlerr.From(err).State
	return (state[:2] == "22" || state[:2] == "23") && state != sqlerr.SequenceLimitExceeded
}

// sift adds the good rows of a range to rows. Expressions fail for a whole batch, so it finds the bad ones by halving.
func (m *Mapper) sift(fields format.Rows, from, to int, rows *vector.Batch, rejects *format.Rejects) error {
	part := fields.Slice(from, to)
	computed, err := m.compute(part)
	switch {
	case err == nil && computed.Len > 0:
		rows.Append(computed)
		return checkComputed(rows)
	case !isAboutRow(err):
		return err
	case part.Len == 1:
		rejects.Add(func() format.Reject { return m.describe(part, fields.Lines[from], err) })
	default:
		middle := (from + to) / 2
		if err := m.sift(fields, from, middle, rows, rejects); err != nil {
			return err
		}
		return m.sift(fields, middle, to, rows, rejects)
	}
	return nil
}

func (m *Mapper) describe(row *vector.Batch, line int64, cause error) format.Reject {
	err, shown := *sqlerr.From(cause), make([]string, len(m.load.Fields))
	for i, field := range row.Columns[:len(shown)] {
		shown[i] = m.load.Fields[i].Name + "=" + showValue(m.load.Options.Clock, field.Type, field.Value(0))
	}
	for i := 0; err.Column == "" && i < len(m.load.Row); i++ {
		if _, isField := m.load.Row[i].(*expr.Column); !isField {
			if _, failure := expr.Compile(m.load.Row[i : i+1]).Eval(row); failure != nil && failure.Error() == cause.Error() {
				err.Column = m.load.Table.Columns[i].Name
			}
		}
	}
	if m.load.Options.Lenient && err.State == sqlerr.NotNullViolation {
		err.Hint = "With strict_mode false, a bad value becomes NULL. Set it to true to see the value."
	}
	const mostFields = 32
	source := strings.Join(shown[:min(len(shown), mostFields)], ", ")
	if err.Where = fmt.Sprintf("line %d", line); err.Column != "" {
		err.Where += ", column " + err.Column
	}
	err.Where, err.Detail = err.Where+": "+source, ""
	return format.Reject{Line: line, Err: &err, Source: source}
}
