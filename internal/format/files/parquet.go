package files

import (
	"cmp"
	"io"
	"math"
	"os"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/parquet"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

func (t *Table) describeParquet() error {
	for _, f := range t.files {
		if err := cmp.Or(t.checkStopped(), t.joinParquet(f)); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) joinParquet(f *file) error {
	in, err := openParquet(f)
	if err != nil {
		return err
	}
	defer in.Close()
	stored := in.Columns()
	if err := t.join(f, namesOf(stored)); err != nil {
		return err
	}
	for i, field := range f.fields {
		if field >= 0 {
			t.Columns[i].Type = cmp.Or(t.Columns[i].Type, stored[field].Type)
		}
	}
	t.Rows += int(min(in.Rows(), int64(math.MaxInt-t.Rows)))
	return t.checkTypes(in)
}

func (t *Table) checkTypes(in *parquetFile) error {
	stored := in.Columns()
	for i, field := range in.fields {
		if column := t.Columns[i]; field >= len(stored) {
			return t.otherColumns(in.file, "has no", column.Name)
		} else if field >= 0 && stored[field].Type != column.Type && t.Defined == nil {
			return sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" has type %s in file "%s", but %s in the files before it`, column.Name, stored[field].Type, in.path, column.Type).
				WithHint("Define the columns, as in AS t(id bigint, name text), and each file's values are converted.")
		}
	}
	return nil
}

// parquetFile stays open while the stream or any of its pieces uses it.
type parquetFile struct {
	*file
	*parquet.File
	handle *os.File
	users  atomic.Int64
	// read are the fields to read. newParser is set if one has another type than its column.
	read      []int
	newParser func() format.Parser
	// next is the row group to cut next, and rowsBefore counts the rows before that.
	next       int
	rowsBefore int64
}

func openParquet(f *file) (_ *parquetFile, err error) {
	in := &parquetFile{file: f}
	if in.handle, err = f.open(); err != nil {
		return nil, err
	}
	in.users.Store(1)
	if in.File, err = parquet.Open(in.handle, f.info.Size()); err != nil {
		in.Close()
		return nil, f.locate(err)
	}
	return in, nil
}

func (t *Table) streamParquet(f *file, columns []int, account *memory.Account) (vector.Stream, error) {
	in, err := openParquet(f)
	if err != nil {
		return nil, err
	}
	// It may have been written anew in its place.
	if err := t.checkTypes(in); err != nil {
		in.Close()
		return nil, err
	}
	in.ChargeTo(account)
	stored, wanted := in.Columns(), make([]catalog.Column, len(columns))
	for i, column := range columns {
		wanted[i], in.read = t.Columns[column], append(in.read, f.fields[column])
		if stored[f.fields[column]].Type != wanted[i].Type {
			in.newParser = func() format.Parser {
				return format.NewParser("", wanted, format.Options{Kind: format.Parquet, Origin: format.ByFunction, Clock: t.Clock})
			}
		}
	}
	return in, nil
}

func (in *parquetFile) Cut() (vector.Piece, error) {
	if in.next == in.Groups() {
		return nil, io.EOF
	}
	g := &rowGroup{Source: in.Read(in.next, in.read), of: in, line: in.rowsBefore + 1}
	if in.newParser != nil {
		g.parser = in.newParser()
	}
	in.next, in.rowsBefore = in.next+1, in.rowsBefore+in.GroupRows(in.next)
	in.users.Add(1)
	return g, nil
}

func (in *parquetFile) Close() {
	if in.users.Add(-1) == 0 {
		in.handle.Close()
	}
}

// rowGroup holds no memory until it is read, and then charges its pages to the account itself.
type rowGroup struct {
	vector.Source
	// of is nil once it is closed.
	of *parquetFile
	// parser, unless nil, converts values as a load would, where a cast would round or cut them. line is the next row's number.
	parser format.Parser
	line   int64
}

func (*rowGroup) Prepare()         {}
func (*rowGroup) SizeBytes() int64 { return 0 }

func (g *rowGroup) Next() (*vector.Batch, error) {
	batch, err := g.Source.Next()
	if batch == nil || g.parser == nil {
		return batch, g.of.locate(err)
	}
	rows, err := g.parser.Parse(format.Decoded(g.line, batch))
	g.line += int64(batch.Len)
	return rows.Batch, g.of.locate(err)
}

func (g *rowGroup) Close() {
	if g.of != nil {
		g.Source.Close()
		g.of.Close()
		g.of = nil
	}
}
