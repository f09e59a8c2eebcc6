package files

import (
	"bytes"
	"io"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/sniff"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// SampleBytes is how much of a client's file decides how it is read.
	SampleBytes = sampleBytes
	// uploadName is what errors call the file of a load.
	uploadName = "body"
	// blockValues bounds a block whose rows may leave most columns out.
	blockValues = 4 << 20
)

// serversOptions are about what a client's file cannot have, or what its load settles.
var serversOptions = []string{"columns", "column_types", "compression", "dtypes", "filename", "sample_size", "types", "union_by_name"}

// SetForUpload is Set for a file that a client sends.
func (o *Options) SetForUpload(name string, a Argument) error {
	if slices.Contains(serversOptions, name) {
		return sqlerr.Unsupported(`the option "%s" for a file of the client's`, name).WithHint("Values are read in the types of the table's columns.")
	}
	return o.Set(name, a)
}

// head is the start of a client's file, without its compression.
type head struct {
	data []byte
	// isCut says that more follows, so that the last row may be incomplete.
	isCut bool
}

// readHead returns what it has read even with an error. That may be a byte more than the sample.
func readHead(plain io.Reader, account *memory.Account) (head, error) {
	data, err := io.ReadAll(io.LimitReader(plain, SampleBytes+1))
	if refusal := account.Reserve(2 * int64(len(data))); refusal != nil {
		return head{}, refusal
	}
	return head{data, len(data) > SampleBytes}, err
}

// openHead infers the columns from all the rows that end in the sample.
func openHead(name string, h head, o Options) (*Table, error) {
	h.data, o.sampleRows = h.data[:min(len(h.data), SampleBytes)], -1
	t := &Table{Options: &o, files: []*file{{path: name, head: &h}}}
	if err := o.validate(); err != nil {
		return nil, err
	}
	return t, forClient(t.describe())
}

// forClient takes out of an error's hint the options that are only for a file of the server's.
func forClient(err error) error {
	if err == nil {
		return nil
	}
	switch e := sqlerr.From(err); {
	case strings.Contains(e.Hint, "AS t(") || strings.Contains(e.Hint, "sample_size"):
		return e.WithHint("")
	case strings.Contains(e.Hint, "option compression"):
		return e.WithHint("Save the file as UTF-8. If it is compressed, its extension or the header compress_type must say so.")
	default:
		return err
	}
}

// positionsByName says where each of a file's columns is among a load's fields, or -1.
func (o *Options) positionsByName(columns, fields []catalog.Column) []int {
	return positionsIn(sniff.Names(namesOf(fields), !o.keepsNames), sniff.Names(namesOf(columns), !o.keepsNames))
}

func otherWidth(columns, fields []catalog.Column) error {
	return sqlerr.New(sqlerr.BadCopyFormat, "the file has %d columns, but the load takes %d", len(columns), len(fields)).
		WithDetail("The file's are %.1000s.", strings.Join(namesOf(columns), ", ")).
		WithHint("Name a field for each of them, in order, in the header columns.")
}

// FieldsOf says which of a load's fields each of a file's columns fills: that of its name if all have one, or else each in turn.
func (o *Options) FieldsOf(columns, fields []catalog.Column) ([]int, error) {
	positions := o.positionsByName(columns, fields)
	if !slices.Contains(positions, -1) {
		return positions, nil
	} else if len(columns) != len(fields) {
		return nil, otherWidth(columns, fields)
	}
	for column, field := range positions {
		if field >= 0 && field != column {
			return nil, sqlerr.New(sqlerr.BadCopyFormat, `"%s" is column %d of the file but field %d of the load, and their other names differ`, columns[column].Name, column+1, field+1).
				WithHint("Name a field for each of the file's columns, in order, in the header columns.")
		}
		positions[column] = column
	}
	return positions, nil
}

// Upload is a client's CSV or JSON, of which the sample has been read.
type Upload struct {
	options Options
	head    head
	rest    io.Reader
	// inferred is the table that the sample makes by itself.
	inferred *Table
}

// OpenUpload keeps the sample in memory, at the account's cost.
func (o *Options) OpenUpload(plain io.Reader, account *memory.Account) (_ *Upload, err error) {
	u := &Upload{options: *o, rest: plain}
	if u.head, err = readHead(plain, account); err == nil {
		u.inferred, err = openHead(uploadName, u.head, *o)
	}
	return u, err
}

// Named returns those of a table's columns that the file's are called after, or nil unless they all are.
func (u *Upload) Named(columns []catalog.Column) (named []catalog.Column) {
	for _, position := range u.options.positionsByName(u.inferred.Columns, columns) {
		if position < 0 {
			return nil
		}
		named = append(named, columns[position])
	}
	return named
}

// Blocks cuts the whole file into those of about sizeBytes, which read themselves into a load's fields. An error ends the sequence.
func (u *Upload) Blocks(fields []catalog.Column, sizeBytes int) iter.Seq2[format.Block, error] {
	return func(yield func(format.Block, error) bool) {
		p, err := u.parserFor(fields)
		if err == nil {
			err = p.cut(io.MultiReader(bytes.NewReader(u.head.data), u.rest), sizeBytes, yield)
		}
		if err != nil {
			yield(format.Block{}, err)
		}
	}
}

// uploadParser is a format.Parser that any number of threads may share.
type uploadParser struct {
	*Table
	file *file
	// columns has the file's column for each field.
	columns []int
	types   []types.Type
}

// parserFor declares only the types that were not inferred. An inferred one refuses a later 007 or 1,234, which a declared one would take.
func (u *Upload) parserFor(fields []catalog.Column) (*uploadParser, error) {
	t, o := u.inferred, u.options
	if len(t.Columns) != len(fields) {
		return nil, otherWidth(t.Columns, fields)
	}
	positions, err := o.FieldsOf(t.Columns, fields)
	if err != nil {
		return nil, err
	}
	columns, wanted := make([]int, len(fields)), make([]types.Type, len(fields))
	for column, field := range positions {
		columns[field], wanted[column] = column, fields[field].Type
	}
	// What one column is declared as can change what another is taken for.
	for _, declaresAll := range []bool{o.allText, true} {
		if slices.Equal(catalog.TypesOf(t.Columns), wanted) {
			break
		}
		o.typed = make([]catalog.Column, len(wanted))
		for column, want := range wanted {
			if declaresAll || t.Columns[column].Type != want {
				o.typed[column].Type = want
			}
		}
		if t, err = openHead(uploadName, u.head, o); err != nil {
			return nil, err
		}
	}
	t.files[0].options.Tolerant = o.Function == ReadJSON // So its rows come with their lines.
	return &uploadParser{t, t.files[0], columns, catalog.TypesOf(fields)}, nil
}

func (p *uploadParser) cut(plain io.Reader, sizeBytes int, yield func(format.Block, error) bool) error {
	if p.Function == ReadJSON || p.csv.PadsRows {
		sizeBytes = min(sizeBytes, 2*blockValues/len(p.columns))
	}
	splitter, last := format.NewSplitter(p.file.options), format.Block{}
	for drained, ended := false, false; !ended; {
		var b format.Block
		var err error
		if ended = drained; ended {
			b, err = splitter.Finish()
		} else {
			chunk := make([]byte, sizeBytes)
			n, failure := io.ReadFull(plain, chunk)
			if drained = failure == io.EOF || failure == io.ErrUnexpectedEOF; failure != nil && !drained {
				return failure
			}
			b, err = splitter.Split(chunk[:n])
		}
		if err != nil {
			return p.file.locate(err)
		}
		if len(bytes.TrimSpace(b.Data)) > 0 {
			last = b
		}
		if b.Parser = p; b.SizeBytes() > 0 && !yield(b, nil) {
			return nil
		}
	}
	return p.checkLastRows(last)
}

// checkLastRows looks for the row of totals that the sample could not have had.
func (p *uploadParser) checkLastRows(last format.Block) error {
	if p.Function != ReadCSV || !p.file.head.isCut {
		return nil
	}
	s := &csvSampler{file: &file{path: p.file.path, layout: p.file.layout}}
	if _, err := s.add(last, math.MaxInt, false); err != nil {
		return nil // Its parser reports that.
	}
	return p.checkTotals(s)
}

// Parse fails at the first row that it cannot read, as read_csv does.
func (p *uploadParser) Parse(b format.Block) (format.Rows, error) {
	rows := format.Rows{Batch: vector.NewBatch(p.types)}
	for in := p.convert(p.file, p.columns, b); ; rows.Len++ {
		if found, err := in.appendRow(rows.Columns); err != nil {
			return format.Rows{}, unforeseen(err)
		} else if !found {
			return rows, nil
		}
		rows.Lines = append(rows.Lines, in.line())
	}
}

// unforeseen replaces a hint at a larger sample, which a client's file cannot have.
func unforeseen(err error) error {
	switch e := sqlerr.From(err); {
	case !strings.Contains(e.Hint, "sample_size") || e.State == sqlerr.UntranslatableCharacter:
		return forClient(err)
	case e.State == sqlerr.BadCopyFormat:
		return e.WithHint("The keys are those of the first %d MiB. Add the column to the table, and load the file with the format json.", SampleBytes>>20)
	default:
		return e.WithHint("The first %d MiB have no such value. Give the column another type, such as text.", SampleBytes>>20)
	}
}
