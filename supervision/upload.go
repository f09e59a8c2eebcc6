package supervision

import (
	"io"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/files"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/parse"
)

// bodyCopies is how many times a body is held while it grows and is decoded.
const bodyCopies = 3

// Hold reads the body of a request that has no session yet. Its memory is taken as it arrives, and is counted until release.
func (n *Node) Hold(body io.Reader) (data []byte, release func(), err error) {
	account := n.budget.NewAccount()
	if data, err = io.ReadAll(paidReader{body, account}); err != nil {
		account.Close()
		return nil, nil, err
	}
	return data, account.Close, nil
}

type paidReader struct {
	io.Reader
	account *memory.Account
}

func (r paidReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if refusal := r.account.Reserve(bodyCopies * int64(n)); refusal != nil {
		return 0, refusal
	}
	return n, err
}

// Infer says what table a file of the client's makes. It reads nothing of the server's, and so needs no privilege.
func (s *Session) Infer(sample files.Sample, options []parse.FileOption) (*files.Preview, error) {
	account := s.node.budget.NewAccount()
	defer account.Close()
	return sample.Preview(func(f files.Function) (*files.Options, error) { return s.fileOptions(f, options) }, account)
}

func (s *Session) fileOptions(function files.Function, given []parse.FileOption) (*files.Options, error) {
	o := &files.Options{Function: function, Stopped: s.isCanceled, Clock: s.Clock()}
	for _, option := range given {
		argument := files.Argument{Values: option.Values}
		if option.IsList {
			argument.Dimensions = 1
		}
		if err := o.SetForUpload(option.Name, argument); err != nil {
			return nil, err
		}
	}
	return o, nil
}

// reading is how a load's body is read in place of Doris's formats. It is zero for those.
type reading struct {
	options *files.Options
	// text is nil for Parquet.
	text *files.Upload
}

// startReading has the columns of a text name the load's fields, if they are all the table's and the load names none.
func (s *Session) startReading(stream Stream, table *catalog.Table, body io.Reader, account *memory.Account) (r reading, err error) {
	load := stream.Load
	if stream.Reader == "" {
		return r, nil
	} else if r.options, err = s.fileOptions(stream.Reader, stream.ReaderOptions); err != nil {
		return r, err
	} else if stream.Reader == files.ReadParquet {
		load.Format.Kind = format.Parquet
		return r, nil
	} else if err := s.checkFree(load.Label); err != nil {
		return r, err
	}
	if r.text, err = r.options.OpenUpload(body, account); err != nil || namesFields(load) {
		return r, err
	}
	var fields []parse.LoadColumn
	for _, column := range r.text.Named(table.Visible()) {
		fields = append(fields, parse.LoadColumn{Name: parse.Ident{Text: column.Name}})
	}
	load.Columns = append(fields, load.Columns...)
	return r, nil
}

// feedText gives a load the rows that read_csv or read_json would find.
func (e *Execution) feedText(text *files.Upload) error {
	for block, err := range text.Blocks(e.in.Fields, e.PieceBytes()) {
		if err != nil {
			return err
		}
		e.listing.row.Bytes += block.SizeBytes()
		if err := e.WriteBlock(block); err != nil {
			return err
		}
	}
	return nil
}

// fieldsAsRead gives a load's fields the names of the columns of a Parquet file that are to fill them.
func fieldsAsRead(o *files.Options, columns, fields []catalog.Column) ([]catalog.Column, error) {
	positions, err := o.FieldsOf(columns, fields)
	fields = slices.Clone(fields)
	for column, field := range positions {
		fields[field].Name = columns[column].Name
	}
	return fields, err
}
