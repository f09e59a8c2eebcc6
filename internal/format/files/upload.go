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
	err := t.describe()
	if err != nil && strings.Contains(sqlerr.From(err).Hint, "AS t(") {
		err = sqlerr.From(err).WithHint("") // A client cannot define the columns.
	}
	return t, err
}

// FieldsOf says which of a load's fields each of a file's columns fills: those of their names if the file has them all, or else each in turn.
func (o *Options) FieldsOf(columns, fields []catalog.Column) ([]int, error) {
	if len(columns) != len(fields) {
		return nil, sqlerr.New(sqlerr.BadCopyFormat, "the file has %d columns, but the load takes %d", len(columns), len(fields)).
			WithDetail("The file's are %.1000s.", strings.Join(namesOf(columns), ", ")).
			WithHint("Name a field for each of them, in order, in the header columns.")
	}
	names := sniff.Names(namesOf(columns), !o.keepsNames)
	positions := positionsIn(sniff.Names(namesOf(fields), !o.keepsNames), names)
	if !slices.Contains(positions, -1) {
		return positions, nil
	}
	for column, field := range positions {
		if field >= 0 && field != column {
			return nil, sqlerr.New(sqlerr.BadCopyFormat, `"%s" is column %d of the file but field %d of the load, and their other names differ`, names[column], column+1, field+1).
				WithHint("Name a field for each of the file's columns, in order, in the header columns.")
		}
		positions[column] = column
	}
	return positions, nil
}

// UploadBlocks cuts a client's CSV or JSON into blocks of about sizeBytes, which read themselves into a load's fields. An error ends the sequence.
func (o *Options) UploadBlocks(plain io.Reader, fields []catalog.Column, sizeBytes int, account *memory.Account) iter.Seq2[format.Block, error] {
	return func(yield func(format.Block, error) bool) {
		h, err := readHead(plain, account)
		var u *upload
		if err == nil {
			u, err = o.openUpload(h, fields)
		}
		if err == nil {
			err = u.cut(io.MultiReader(bytes.NewReader(h.data), plain), sizeBytes, yield)
		}
		if err != nil {
			yield(format.Block{}, err)
		}
	}
}

// upload is a format.Parser that any number of threads may share.
type upload struct {
	*Table
	file *file
	// columns has the file's column for each field.
	columns []int
	types   []types.Type
}

// openUpload declares only the types that were not inferred. An inferred one refuses a later 007 or 1,234, which a declared one would take.
func (o Options) openUpload(h head, fields []catalog.Column) (*upload, error) {
	t, err := openHead(uploadName, h, o)
	if err != nil {
		return nil, err
	}
	positions, err := o.FieldsOf(t.Columns, fields)
	if err != nil {
		return nil, err
	}
	u := &upload{columns: make([]int, len(fields)), types: typesOf(fields)}
	wanted := make([]types.Type, len(fields))
	for column, field := range positions {
		u.columns[field], wanted[column] = column, fields[field].Type
	}
	// What one column is declared as can change what another is taken for.
	for _, declaresAll := range []bool{o.allText, true} {
		if slices.Equal(typesOf(t.Columns), wanted) {
			break
		}
		o.typed = make([]catalog.Column, len(wanted))
		for column, want := range wanted {
			if declaresAll || t.Columns[column].Type != want {
				o.typed[column].Type = want
			}
		}
		if t, err = openHead(uploadName, h, o); err != nil {
			return nil, err
		}
	}
	u.Table, u.file = t, t.files[0]
	u.file.options.Tolerant = o.Function == ReadJSON // So its rows come with their lines.
	return u, nil
}

func typesOf(columns []catalog.Column) []types.Type {
	all := make([]types.Type, len(columns))
	for i, column := range columns {
		all[i] = column.Type
	}
	return all
}

func (u *upload) cut(plain io.Reader, sizeBytes int, yield func(format.Block, error) bool) error {
	if u.Function == ReadJSON || u.csv.PadsRows {
		sizeBytes = min(sizeBytes, 2*blockValues/len(u.columns))
	}
	splitter, last := format.NewSplitter(u.file.options), format.Block{}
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
			return u.file.locate(err)
		}
		if len(bytes.TrimSpace(b.Data)) > 0 {
			last = b
		}
		if b.Parser = u; b.SizeBytes() > 0 && !yield(b, nil) {
			return nil
		}
	}
	return u.checkLastRows(last)
}

// checkLastRows looks for the row of totals that the sample could not have had.
func (u *upload) checkLastRows(last format.Block) error {
	if u.Function != ReadCSV || !u.file.head.isCut {
		return nil
	}
	s := &csvSampler{file: &file{path: u.file.path, layout: u.file.layout}}
	if _, err := s.add(last, math.MaxInt, false); err != nil {
		return nil // Its parser reports that.
	}
	return u.checkTotals(s)
}

// Parse fails at the first row that it cannot read, as read_csv does.
func (u *upload) Parse(b format.Block) (format.Rows, error) {
	rows := format.Rows{Batch: vector.NewBatch(u.types)}
	for in := u.convert(u.file, u.columns, b); ; rows.Len++ {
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
	case !strings.Contains(e.Hint, "sample_size"):
		return err
	case e.State == sqlerr.BadCopyFormat:
		return e.WithHint("The keys are those of the first %d MiB. Add the column to the table, and load the file with the format json.", SampleBytes>>20)
	default:
		return e.WithHint("The first %d MiB have no such value. Give the column another type, such as text.", SampleBytes>>20)
	}
}
