package parquet

import (
	"encoding/binary"
	"io"
	"strings"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/gzip"
	"github.com/parquet-go/parquet-go/compress/snappy"
	"github.com/parquet-go/parquet-go/compress/uncompressed"
	"github.com/parquet-go/parquet-go/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// A row group is held until it has groupRows rows, or takes groupBytes or its share of the memory limit.
const (
	groupRows  = 1 << 17
	groupBytes = 64 << 20
	groupShare = 16
)

// Compression is how pages are written.
type Compression uint8

const (
	Snappy Compression = iota
	Zstd
	Gzip
	Uncompressed
)

var compressors = [...]compress.Codec{
	Snappy: &quickSnappy{}, Zstd: &zstd.Codec{}, Gzip: &gzip.Codec{Level: gzip.DefaultCompression}, Uncompressed: &uncompressed.Codec{},
}

// quickSnappy spares the search for longer matches that the library's codec makes.
type quickSnappy struct{ snappy.Codec }

func (*quickSnappy) Encode(dst, src []byte) ([]byte, error) { return s2.EncodeSnappy(dst, src), nil }

var compressionNames = map[string]Compression{"snappy": Snappy, "zstd": Zstd, "gzip": Gzip, "none": Uncompressed, "uncompressed": Uncompressed}

// CompressionNamed returns the compression of a name, in any letter case.
func CompressionNamed(name string) (Compression, error) {
	c, known := compressionNames[strings.ToLower(name)]
	if !known {
		return c, sqlerr.Unsupported(`writing Parquet with the compression "%s"`, name).WithHint("Use snappy, zstd, gzip or none.")
	}
	return c, nil
}

// Writer writes a file from start to end. It is for one thread.
type Writer struct {
	out     io.Writer
	offset  int64
	clock   types.Clock
	codec   compress.Codec
	columns []outColumn
	groups  []spec.RowGroup

	held          *vector.Batch
	account       *memory.Account
	reservedBytes int64
	encoder       chunkEncoder
}

// NewWriter returns a Writer of at least one column. The rows that it holds count towards the account until that is closed.
func NewWriter(out io.Writer, columns []catalog.Column, c Compression, clock types.Clock, account *memory.Account) *Writer {
	// Thrift leaves out a list that is nil.
	w := &Writer{out: out, clock: clock, codec: compressors[c], groups: []spec.RowGroup{}, held: &vector.Batch{}, account: account}
	for _, column := range columns {
		w.columns = append(w.columns, outColumn{name: column.Name, isList: column.Type.Kind == types.Array})
		w.held.Columns = append(w.held.Columns, vector.New(column.Type))
	}
	return w
}

// Write adds a copy of some rows.
func (w *Writer) Write(batch *vector.Batch) error {
	if w.held.Len >= groupRows || w.heldBytes() >= min(groupBytes, w.account.Limit()/groupShare) {
		if err := w.writeGroup(false); err != nil {
			return err
		}
	}
	w.held.Append(batch)
	// Encoding a column takes about as much again.
	if more := 2*w.held.SizeBytes() - w.reservedBytes; more > 0 {
		w.reservedBytes += more
		return w.account.Reserve(more)
	}
	return nil
}

func (w *Writer) heldBytes() (sizeBytes int64) {
	for _, v := range w.held.Columns {
		sizeBytes += v.UsedBytes()
	}
	return sizeBytes
}

// Close writes the last rows and the footer. It leaves the output open.
func (w *Writer) Close() error {
	if err := w.writeGroup(true); err != nil {
		return err
	}
	root := spec.SchemaElement{Name: "schema", NumChildren: thrift.New(int32(len(w.columns)))}
	meta := spec.FileMetaData{Version: 1, Schema: []spec.SchemaElement{root}, RowGroups: w.groups, CreatedBy: "Troupe"}
	for _, c := range w.columns {
		meta.Schema = append(meta.Schema, c.schema()...)
		meta.ColumnOrders = append(meta.ColumnOrders, spec.ColumnOrder{Value: &spec.TypeDefinedOrder{}})
	}
	for _, group := range w.groups {
		meta.NumRows += group.NumRows
	}
	encoded, err := thrift.Marshal(&compact, &meta)
	if err != nil {
		return err
	}
	return w.write(append(binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded))), magic...))
}

func (w *Writer) writeGroup(isLast bool) error {
	if w.offset == 0 {
		if err := w.write([]byte(magic)); err != nil {
			return err
		}
	}
	group := spec.RowGroup{NumRows: int64(w.held.Len), FileOffset: w.offset, Ordinal: int16(len(w.groups))}
	for i, rows := range w.held.Columns {
		c := &w.columns[i]
		e, err := c.entries(rows, w.clock, isLast)
		if err != nil {
			return inColumn(err, c.name, len(w.groups))
		}
		if w.held.Len == 0 {
			continue
		}
		encoded, meta, err := w.encoder.encode(c, e, w.codec, w.offset)
		if err != nil {
			return inColumn(err, c.name, len(w.groups))
		}
		if err := w.write(encoded); err != nil {
			return err
		}
		group.Columns = append(group.Columns, spec.ColumnChunk{MetaData: meta})
		group.TotalByteSize += meta.TotalUncompressedSize
		group.TotalCompressedSize += meta.TotalCompressedSize
	}
	if w.held.Len > 0 {
		w.groups = append(w.groups, group)
	}
	w.held.Reset()
	return nil
}

func (w *Writer) write(data []byte) error {
	w.offset += int64(len(data))
	_, err := w.out.Write(data)
	return err
}
