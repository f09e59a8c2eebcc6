package supervision

import (
	"bufio"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/compress"
	"github.com/troupe-db/troupe/internal/format/files"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Stream is a Stream Load.
type Stream struct {
	// Load gets its table's name from Pump.
	Load  *parse.Load
	Codec compress.Codec
	// Reader, unless empty, reads the body as it would a file, under ReaderOptions and in place of the load's format.
	Reader        files.Function
	ReaderOptions []parse.FileOption
	// ShownLabel is the load's in sys.loads, whether or not it commits under one.
	ShownLabel string
	// SizeBytes is the length of the body, and not positive if that is unknown.
	SizeBytes int64
}

// Report tells of a Stream, as far as it came.
type Report struct {
	// Txn is 0 if none began.
	Txn uint64
	Tally
	Starting, Receiving, Finishing time.Duration
}

// readBufferBytes makes few system calls, stays in a core's cache, and holds a header line of as many columns as a table can have.
const readBufferBytes = 128 << 10

// readers are shared because most loads are far smaller than one's buffer.
var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, readBufferBytes) }}

// Pump loads a body into a table. It reads none of that if the load is refused, unless the body names the columns.
// The caller's goroutine reads and decompresses while the node's threads parse what came before.
func (s *Session) Pump(stream Stream, table *catalog.Table, body io.Reader) (report Report, err error) {
	last := s.node.host.Now()
	lap := func() time.Duration {
		began := last
		last = s.node.host.Now()
		return last.Sub(began)
	}
	source := &sizedReader{Reader: body, sizeBytes: stream.SizeBytes}
	plain, err := stream.Codec.Reader(source)
	if err != nil {
		return report, err
	}
	defer plain.Close()
	buffered := readers.Get().(*bufio.Reader)
	buffered.Reset(plain)
	defer func() {
		buffered.Reset(nil)
		readers.Put(buffered)
	}()

	schema := s.node.Catalog().SchemaByID(table.Schema)
	if schema == nil {
		return report, sqlerr.New(sqlerr.UndefinedTable, "table %q has been dropped", table.Name)
	}
	stream.Load.Table = parse.Name{Parts: []string{s.settings.Database(), schema.Name, table.Name}}
	if err := s.takeHeader(stream.Load, table, buffered); err != nil {
		return report, err
	}
	account := s.node.budget.NewAccount()
	defer account.Close()
	read, err := s.startReading(stream, table, buffered, account)
	if err != nil {
		return report, err
	}
	e, err := s.Execute(stream.Load, nil)
	if report.Starting = lap(); err != nil {
		return report, err
	}
	e.listing.source = source
	e.List(activity.StreamLoad, stream.ShownLabel)
	if e.asRead = read.options; read.text != nil {
		err = e.feedText(read.text)
	} else {
		err = feed(e, buffered)
	}
	if report.Receiving = lap(); err == nil {
		_, err = e.Finish()
	}
	e.listing.cause = err
	e.Close()
	report.Txn, report.Tally, report.Finishing = e.Txn, e.Tally(), lap()
	return report, err
}

func feed(e *Execution, in *bufio.Reader) error {
	for {
		if _, err := in.Peek(1); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		data, _ := in.Peek(in.Buffered())
		if err := e.Write(data); err != nil {
			return err
		}
		in.Discard(len(data))
	}
}

func namesFields(load *parse.Load) bool {
	return slices.ContainsFunc(load.Columns, func(c parse.LoadColumn) bool { return c.Value == nil })
}

// takeHeader has the first line name the fields, unless the load does. Each must be a column, or be read by an option.
func (s *Session) takeHeader(load *parse.Load, table *catalog.Table, in *bufio.Reader) error {
	if load.Format.Header == format.NoHeader || namesFields(load) {
		return nil
	}
	// The first read asks for the whole body, which a retry need not send.
	if err := s.checkFree(load.Label); err != nil {
		return err
	}
	names, err := format.HeaderNames(in, load.Format)
	if err != nil {
		return err
	}
	var fields []parse.LoadColumn
	named := make([]bool, len(table.Columns))
	for _, name := range names {
		position := catalog.FindColumn(table.Columns, name)
		switch {
		case position < 0 && load.Mentions(name) > 0:
			fields = append(fields, parse.LoadColumn{Name: parse.Ident{Text: name}})
			continue
		case position < 0:
			return sqlerr.New(sqlerr.UndefinedColumn, "the header line names %.100q, which is no column of table %q", name, table.Name).
				WithHint("Check column_separator and enclose, or list the fields in the option columns.")
		case named[position]:
			return sqlerr.New(sqlerr.DuplicateColumn, "the header line names column %q more than once", table.Columns[position].Name)
		}
		named[position], fields = true, append(fields, parse.LoadColumn{Name: parse.Ident{Text: table.Columns[position].Name}})
	}
	load.Columns = append(fields, load.Columns...)
	return nil
}
