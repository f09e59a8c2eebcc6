// Package parquet reads and writes Apache Parquet files as vectors.
//
//	+------+------------------------------------+--------+-------------+------+
//	| PAR1 | row groups: a chunk for each leaf, | footer | length (4B) | PAR1 |
//	|      | each a run of headers and pages    |        |             |      |
//	+------+------------------------------------+--------+-------------+------+
//
// parquet-go supplies the metadata's structures, Thrift and the encoders. Pages
// are decoded here, a batch at a time, as that library decodes them whole and
// allocates whatever a file declares.
package parquet

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerBytes   = 4 + len(magic)

	// maxFooterBytes leaves room for about half a million column chunks.
	maxFooterBytes = 64 << 20
)

// footer is the part of spec.FileMetaData that reading needs, in a tenth of the memory.
type footer struct {
	Schema []spec.SchemaElement `thrift:"2,required"`
	Groups []rowGroup           `thrift:"4,required"`
}

type rowGroup struct {
	Chunks []chunk `thrift:"1,required"`
	Rows   int64   `thrift:"3,required"`
}

type chunk struct {
	OtherFile  string                `thrift:"1,optional"`
	Meta       chunkMeta             `thrift:"3,required"`
	Encryption thrift.Null[struct{}] `thrift:"8,optional"`
}

type chunkMeta struct {
	Type              spec.Type             `thrift:"1,required"`
	Codec             spec.CompressionCodec `thrift:"4,required"`
	Entries           int64                 `thrift:"5,required"`
	UncompressedBytes int64                 `thrift:"6,required"`
	DataOffset        int64                 `thrift:"9,required"`
	DictionaryOffset  int64                 `thrift:"11,optional"`
}

// File is a Parquet file whose footer has been read. Any thread may use it.
type File struct {
	in io.ReaderAt
	// dataEnd is where the footer starts.
	dataEnd int64
	schema
	groups  []rowGroup
	rows    int64
	account *memory.Account
}

// Open reads the footer of a file of size bytes. Its errors, and those of its sources, do not name the file.
func Open(in io.ReaderAt, size int64) (*File, error) {
	f := &File{in: in}
	encoded, err := f.readFooter(size)
	if err != nil {
		return nil, err
	}
	var meta footer
	if _, err := decodeThrift(encoded, &meta); err != nil {
		return nil, damaged("its footer cannot be read: %v", err)
	}
	if f.schema, err = readSchema(meta.Schema); err != nil {
		return nil, err
	}
	f.groups = meta.Groups
	for i, group := range f.groups {
		if !f.describes(group) || group.Rows > math.MaxInt64-f.rows {
			return nil, damaged("row group %d does not match the schema", i+1)
		}
		f.rows += group.Rows
	}
	return f, nil
}

func (f *File) readFooter(size int64) ([]byte, error) {
	if size < int64(len(magic)+trailerBytes) {
		return nil, sqlerr.New(sqlerr.BadCopyFormat, "not a Parquet file: it has only %d bytes", size)
	}
	var head [len(magic)]byte
	var trailer [trailerBytes]byte
	if err := cmp.Or(f.readAt(head[:], 0), f.readAt(trailer[:], size-int64(trailerBytes))); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	f.dataEnd = size - int64(trailerBytes) - length
	switch err := CheckStart(head[:]); {
	case err != nil:
		return nil, err
	case string(trailer[4:]) != magic:
		return nil, sqlerr.New(sqlerr.BadCopyFormat, "Parquet file is cut short: it does not end with %s", magic)
	case f.dataEnd < int64(len(magic)):
		return nil, damaged("its footer is longer than the file")
	case length > maxFooterBytes:
		return nil, tooLarge("footer", length, maxFooterBytes)
	}
	encoded := make([]byte, length)
	return encoded, f.readAt(encoded, f.dataEnd)
}

// CheckStart refuses bytes that no file starts with, which spares waiting for the footer.
func CheckStart(start []byte) error {
	switch head := string(start[:min(len(start), len(magic))]); {
	case head == encryptedMagic:
		return sqlerr.Unsupported("an encrypted Parquet file")
	case !strings.HasPrefix(magic, head):
		return sqlerr.New(sqlerr.BadCopyFormat, "not a Parquet file: it does not start with %s", magic)
	}
	return nil
}

// describes reports whether a group has a chunk for each leaf, with an entry for each row.
func (s *schema) describes(group rowGroup) bool {
	if group.Rows < 0 || len(group.Chunks) != len(s.leaves) {
		return false
	}
	for i, l := range s.leaves {
		meta := group.Chunks[i].Meta
		if meta.Type != l.physical || meta.Entries < group.Rows || l.maxRepetition == 0 && meta.Entries > group.Rows {
			return false
		}
	}
	return true
}

func (f *File) readAt(dst []byte, offset int64) error {
	if n, err := f.in.ReadAt(dst, offset); n < len(dst) {
		return sqlerr.New(sqlerr.IOError, "could not read Parquet file: %w", err)
	}
	return nil
}

// Columns returns the names and types of the columns. One that Troupe cannot hold shows as text, and fails when it is read.
func (f *File) Columns() []catalog.Column {
	columns := make([]catalog.Column, len(f.columns))
	for i, n := range f.columns {
		columns[i] = catalog.Column{Name: n.name, Type: n.columnType()}
	}
	return columns
}

// ChargeTo has the sources to come reserve their pages and dictionaries in an account, until they are closed.
func (f *File) ChargeTo(account *memory.Account) { f.account = account }

// Groups returns the number of row groups.
func (f *File) Groups() int { return len(f.groups) }

// GroupRows returns the number of rows in a row group.
func (f *File) GroupRows(group int) int64 { return f.groups[group].Rows }

// Rows returns the number of rows.
func (f *File) Rows() int64 { return f.rows }

func damaged(reason string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFormat, "Parquet file is damaged: "+reason, args...)
}

func inColumn(err error, name string, group int) error {
	located := *sqlerr.From(err)
	located.Message = fmt.Sprintf(`%s (column "%s", row group %d)`, located.Message, name, group+1)
	return &located
}

func tooLarge(what string, sizeBytes, limitBytes int64) *sqlerr.Error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "Parquet %s of %d bytes exceeds the limit of %d MiB", what, sizeBytes, limitBytes>>20)
}
