package supervision

import (
	"io"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/parquet"
	"github.com/troupe-db/troupe/storage/rowset"
)

// spool keeps a load's Parquet input in the data folder, since a file is read from its end.
type spool struct {
	scratch   *rowset.Scratch
	file      *rowset.ScratchFile
	sizeBytes int64
}

func (s *spool) add(data []byte) (err error) {
	if s.file == nil {
		if err := parquet.CheckStart(data); err != nil {
			return err
		}
		if s.file, err = s.scratch.Create(); err != nil {
			return err
		}
	}
	s.sizeBytes += int64(len(data))
	_, err = s.file.Write(data)
	return err
}

// remove may be called on nil.
func (s *spool) remove() {
	if s == nil {
		return
	}
	if s.file != nil {
		s.file.Remove()
	}
	s.scratch.Close()
}

// loadParquet gives the loader a file's rows. If that fails, so does the statement.
func (e *Execution) loadParquet(in io.ReaderAt, sizeBytes int64) {
	file, err := parquet.Open(in, sizeBytes)
	if err != nil {
		e.abandon(err)
		return
	}
	fields := e.in.Fields
	if e.asRead != nil {
		if fields, err = fieldsAsRead(e.asRead, file.Columns(), fields); err != nil {
			e.abandon(err)
			return
		}
	}
	account := e.session.node.budget.NewAccount()
	defer account.Close()
	file.ChargeTo(account)
	e.listing.parquetRows = file.Rows()
	for block, err := range format.ParquetBlocks(file, fields, e.PieceBytes()) {
		if err != nil {
			e.abandon(err)
		} else if e.WriteBlock(block) != nil {
			return
		}
	}
}

// WriteParquet writes all the rows of a COPY TO as a Parquet file.
func (e *Execution) WriteParquet(out io.Writer) error {
	columns := make([]catalog.Column, len(e.Columns))
	for i, column := range e.Columns {
		columns[i] = catalog.Column{Name: column.Name, Type: column.Type}
	}
	account := e.session.node.budget.NewAccount()
	defer account.Close()
	w := parquet.NewWriter(out, columns, e.CopyOut.Compression, e.CopyOut.Clock, account)
	for {
		batch, err := e.Next()
		if err != nil {
			return err
		}
		if batch == nil {
			return w.Close()
		}
		if err := w.Write(batch); err != nil {
			return err
		}
	}
}
