// Package files reads CSV, JSON and Parquet files of the server's as a table: it is read_csv and its kin.
package files

import (
	"cmp"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/sniff"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// maxColumns is as many as a query can have.
const maxColumns = 10_000

// Table is the rows of some files. It never changes, and keeps none of them open.
type Table struct {
	Columns []catalog.Column
	// Rows is an estimate.
	Rows int

	*Options
	files []*file
	// stored counts the columns before that of the file's name.
	stored int
	// start begins to read some of the stored columns of a file, all of which it has.
	start func(f *file, columns []int, account *memory.Account) (vector.Stream, error)
	// convert reads such columns from a block of a text file.
	convert func(f *file, columns []int, b format.Block) converter
}

type file struct {
	path string
	info fs.FileInfo
	// head is set, in place of info, for a file of a client's.
	head *head
	// fields has each column's position in the file, or -1. It is nil if rows name their fields.
	fields []int
	// options and layout are for text.
	options format.Options
	layout  *sniff.Layout
}

// Open finds the files that some paths and globs name, and reads enough of them to know their columns.
func Open(patterns []string, o *Options) (_ *Table, err error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	t := &Table{Options: o, Columns: slices.Clone(o.Defined)}
	if t.files, err = o.list(patterns); err != nil {
		return nil, err
	}
	if err := t.describe(); err != nil {
		return nil, err
	}
	t.Columns, err = o.WithFilename(t.Columns)
	return t, err
}

func (t *Table) describe() (err error) {
	switch t.style.Clock = t.Clock; t.Function {
	case ReadCSV:
		t.start, err = t.streamText, t.describeCSV()
	case ReadJSON:
		t.start, err = t.streamText, t.describeJSON()
	case ReadParquet:
		t.start, err = t.streamParquet, t.describeParquet()
	}
	t.stored = len(t.Columns)
	return err
}

// WithFilename adds the column of the file's name, if that was asked for.
func (o *Options) WithFilename(columns []catalog.Column) ([]catalog.Column, error) {
	if o.filename == "" {
		return columns, nil
	} else if slices.Contains(namesOf(columns), o.filename) {
		return nil, sqlerr.New(sqlerr.DuplicateColumn, `the file has a column "%s" of its own`, o.filename).
			WithHint("Give the added one another name, as in filename => 'source'.")
	}
	return append(columns, catalog.Column{Name: o.filename, Type: types.Of(types.Text)}), nil
}

func (o *Options) checkStopped() error {
	if o.Stopped != nil && o.Stopped() {
		return sqlerr.New(sqlerr.QueryCanceled, "planning was canceled")
	}
	return nil
}

func namesOf(columns []catalog.Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

// positionsIn returns where each of some names is among others, or -1.
func positionsIn(others, names []string) []int {
	after := make(map[string]int, len(others))
	for i, name := range others {
		after[name] = i + 1
	}
	positions := make([]int, len(names))
	for i, name := range names {
		positions[i] = after[name] - 1
	}
	return positions
}

// join takes the names that a file has, and finds the table's columns among them. The first file's make the table's.
func (t *Table) join(f *file, written []string) error {
	names, known := sniff.Names(written, !t.keepsNames), namesOf(t.Columns)
	if t.Defined != nil {
		for i, name := range known {
			known[i] = t.folded(name)
		}
	} else {
		for i, position := range positionsIn(known, names) {
			if position < 0 && len(known) > 0 && !t.unites {
				return t.otherColumns(f, "has a", names[i])
			} else if position < 0 {
				t.Columns = append(t.Columns, catalog.Column{Name: names[i]})
			}
		}
		known = namesOf(t.Columns)
	}
	if len(t.Columns) > maxColumns {
		return tooManyColumns(f)
	}
	f.fields = positionsIn(names, known)
	if lacking := slices.Index(f.fields, -1); lacking >= 0 && !t.unites {
		return t.otherColumns(f, "has no", known[lacking])
	}
	return nil
}

func (t *Table) otherColumns(f *file, has, name string) error {
	err := sqlerr.New(sqlerr.BadCopyFormat, `file "%s" %s column "%s"`, f.path, has, name)
	if t.Defined == nil {
		err.Message += ", unlike the files before it"
	}
	return err.WithHint("With union_by_name => true, a column that a file lacks is NULL.")
}

func tooManyColumns(f *file) *sqlerr.Error {
	return sqlerr.New(sqlerr.TooManyColumns, `file "%s" makes more than %d columns`, f.path, maxColumns)
}

// field returns a stored column's position in the file, or -1.
func (f *file) field(column int) int {
	if column >= len(f.fields) {
		return -1
	}
	return f.fields[column]
}

// declare gives the columns the types of the options, and leaves the others Unknown.
func (t *Table) declare() error {
	if len(t.Columns) == 0 {
		return sqlerr.New(sqlerr.BadCopyFormat, `file "%s" is empty, and so has no columns`, t.files[0].path).
			WithHint("Define them, as in AS t(id bigint, name text).")
	}
	names := namesOf(t.Columns)
	for i := range t.Columns {
		if t.allText {
			t.Columns[i].Type = types.Of(types.Text)
		}
	}
	for position, typed := range t.typed {
		if typed.Name != "" {
			position = slices.Index(names, typed.Name)
		}
		if position < 0 || position >= len(names) {
			return sqlerr.New(sqlerr.UndefinedColumn, `types names a column "%s" that the file does not have`, cmp.Or(typed.Name, strconv.Itoa(position+1))).
				WithDetail("Its columns are %s.", strings.Join(names, ", "))
		}
		t.Columns[position].Type = typed.Type
	}
	return nil
}
