package files

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/sniff"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

// maxHeadBytes bounds the search for a file's first rows.
const maxHeadBytes = 32 << 20

func (t *Table) describeCSV() (err error) {
	renames := t.csv.Names
	if t.Defined != nil {
		t.csv.Names = namesOf(t.Defined)
	}
	for _, f := range t.files {
		if err := cmp.Or(t.checkStopped(), t.layOut(f)); err != nil {
			return err
		}
	}
	if err := t.rename(renames); err != nil {
		return err
	} else if err := t.declare(); err != nil {
		return err
	}
	t.files = slices.DeleteFunc(t.files, func(f *file) bool { return f.layout.Width == 0 })
	forms, err := t.inferCSV()
	if err != nil {
		return err
	}
	for i, form := range forms {
		t.Columns[i].Type = form.Type
	}
	t.convert = func(f *file, columns []int, b format.Block) converter {
		return &csvRows{t, f, forms, columns, f.layout.Rows(b)}
	}
	return nil
}

// layOut finds a file's dialect, its header and the columns that it has.
func (t *Table) layOut(f *file) error {
	in, err := t.openText(f)
	if err != nil {
		return err
	}
	defer in.Close()
	for head := []byte(nil); f.layout == nil; {
		if len(head) >= maxHeadBytes || in.drained {
			return f.tooFewRows("a quote that is never closed, and a file that is not CSV")
		}
		more, err := in.read(max(3*len(head), leastBytes))
		if err != nil {
			return err
		}
		head = append(head, more...)
		if f.layout, err = t.csv.Layout(f.path, head, in.drained && !f.isCut(), &t.style); err != nil {
			return err
		}
	}
	switch f.options = f.layout.Options; {
	case f.layout.Width == 0:
		return nil
	case t.Defined != nil && !t.goesByName(f.layout.Header):
		return t.joinByPosition(f)
	case f.layout.Header == nil:
		return t.join(f, make([]string, f.layout.Width))
	default:
		return t.join(f, f.layout.Header)
	}
}

// goesByName reports whether the defined columns are to be looked up in a header: if it has them all, or has one in another place.
func (t *Table) goesByName(header []string) bool {
	names := namesOf(t.Defined)
	for i, name := range names {
		names[i] = t.folded(name)
	}
	positions := positionsIn(sniff.Names(header, !t.keepsNames), names)
	for i, position := range positions {
		if position >= 0 && (position != i || t.unites) {
			return true
		}
	}
	return !slices.Contains(positions, -1)
}

func (t *Table) joinByPosition(f *file) error {
	if f.layout.Width != len(t.Defined) {
		return sqlerr.New(sqlerr.BadCopyFormat, `file "%s" has %d columns, but %d are defined`, f.path, f.layout.Width, len(t.Defined)).
			WithHint("Define one for each of the file's, or call them as its header does.")
	}
	for i := range t.Defined {
		f.fields = append(f.fields, i)
	}
	return nil
}

// rename gives the first columns the user's names.
func (t *Table) rename(names []string) error {
	if names == nil {
		return nil
	} else if len(t.Columns) > 0 && len(names) > len(t.Columns) {
		return sqlerr.New(sqlerr.InvalidColumnReference, `file "%s" has %d columns, but names has %d`, t.files[0].path, len(t.Columns), len(names))
	} else if len(t.Columns) == 0 {
		t.Columns = make([]catalog.Column, len(names))
	}
	all := namesOf(t.Columns)
	copy(all, names)
	for i, name := range sniff.Names(all, !t.keepsNames) {
		t.Columns[i].Name = name
	}
	return nil
}

func (t *Table) inferCSV() ([]*sniff.Form, error) {
	guesses, byCommas := make([]*sniff.Guess, len(t.Columns)), true
	for i, column := range t.Columns {
		guesses[i] = sniff.NewGuess(&t.style, column.Type)
	}
	err := t.sampleEach(func(f *file) error {
		byCommas = byCommas && f.layout.Delimiter[0] == ','
		s := &csvSampler{file: f, guesses: guesses}
		if sawEnd, err := t.sample(f, s); !sawEnd {
			return err
		}
		return t.checkTotals(s)
	})
	if err != nil {
		return nil, err
	}
	return sniff.Settle(namesOf(t.Columns), guesses, byCommas)
}

// checkTotals takes a sample that ends with its file.
func (t *Table) checkTotals(s *csvSampler) error {
	if s.total == nil || s.totals > 1 || s.layout.Width == 1 || t.csv.SkipsTotals != nil {
		return nil
	}
	err := sqlerr.New(sqlerr.BadCopyFormat, "the last row may be one of totals, which a sum would count twice").
		WithHint("Add skip_totals => true to leave it out, or skip_totals => false to keep it.")
	err.Where = s.total.Place("")
	return err
}

type csvSampler struct {
	*file
	guesses []*sniff.Guess
	// totals counts the rows that start with Total. total is set while the last is one.
	totals int
	total  *sniff.Sighting
}

func (s *csvSampler) add(b format.Block, most int, isSpot bool) (rows int, _ error) {
	for row, more := s.layout.Rows(b), isSpot; more; {
		var err error
		if more, err = s.layout.Next(row); err != nil {
			return 0, nil
		}
	}
	row := s.layout.Rows(b)
	where := func() sniff.Sighting {
		if isSpot {
			return sniff.Sighting{File: s.path}
		}
		return sniff.Sighting{File: s.path, Line: row.Line()}
	}
	for ; rows < most; rows++ {
		if found, err := s.layout.Next(row); !found {
			return rows, err
		}
		for column, field := range s.fields {
			if field >= 0 && field < row.Len() {
				s.guesses[column].Add(s.layout.Field(row, field), where)
			}
		}
		if s.total = nil; sniff.IsTotal(row) {
			s.total, s.totals = new(where()), s.totals+1
		}
	}
	return rows, nil
}

type csvRows struct {
	table *Table
	*file
	forms   []*sniff.Form
	columns []int
	row     *format.FieldReader
}

func (r *csvRows) line() int64 { return r.row.Line() }

func (r *csvRows) appendRow(out []*vector.Vector) (found bool, err error) {
	if found, err = r.layout.Next(r.row); !found {
		return false, err
	}
	for i, column := range r.columns {
		field, form := r.fields[column], r.forms[column]
		if field >= r.row.Len() {
			out[i].AppendNull()
		} else if err := form.Append(out[i], r.layout.Field(r.row, field)); err != nil {
			at := sniff.Sighting{File: r.path, Line: r.row.Line(), Value: string(r.row.Field(field))}
			return false, badValue(err, at, r.table.Columns[column].Name, form.IsDeclared())
		}
	}
	return true, nil
}
