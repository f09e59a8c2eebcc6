package format

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/troupe-db/troupe/internal/format/pgbinary"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// The binary format, with integers in network order:
//
//	+----------------+-----------+------------+-----------+---------+---------+
//	| signature(11B) | flags(4B) | length(4B) | extension | rows... | -1 (2B) |
//	+----------------+-----------+------------+-----------+---------+---------+
//
// A row is its number of fields (2B), and each field after its length (4B), which is -1
// for NULL. The stream may end after any row: pgx sends no -1. Errors call a row a line.
const (
	signature         = "PGCOPY\n\xff\r\n\x00"
	binaryHeaderBytes = len(signature) + 8
	binaryTrailer     = "\xff\xff"
	// oidsFlag is the lowest of the flags that a reader may not ignore.
	oidsFlag   = 1 << 16
	nullLength = -1
)

func badBinary(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFormat, format, args...)
}

func int32At(data []byte) int { return int(int32(binary.BigEndian.Uint32(data))) }

// splitBinary returns the rows before a fault, and the fault at the next call, so that the first error is the one reported.
func (s *textSplitter) splitBinary(chunk []byte) (Block, error) {
	if s.fault != nil {
		return Block{}, s.fault
	}
	data := chunk
	if len(s.carry) > 0 {
		data = append(s.carry, chunk...)
	}
	if !s.started {
		size, err := binaryHeaderSize(data)
		if s.carry, s.fault = data, err; size == 0 {
			return Block{}, err
		}
		s.started, data = true, data[size:]
	}
	b, end := Block{FirstLine: s.line}, 0
	for !s.ended {
		size, err := s.binaryRowSize(data[end:])
		if err != nil {
			s.fault = s.locate(err)
		}
		if size == 0 {
			break
		}
		end, b.rows, s.line = end+size, b.rows+1, s.line+1
	}
	if b.Data, s.carry = data[:end], data[end:]; end > 0 {
		s.carry = bytes.Clone(s.carry)
	}
	if s.ended && len(s.carry) > len(binaryTrailer) {
		s.fault = s.locate(badBinary("received copy data after EOF marker"))
	}
	return b, nil
}

func (s *textSplitter) finishBinary() error {
	switch {
	case s.fault != nil:
		return s.fault
	case !s.started && len(s.carry) < len(signature):
		return errSignature
	case !s.started:
		return badBinary("invalid COPY file header (wrong length)")
	case !s.ended && len(s.carry) > 0:
		return s.locate(badBinary("unexpected EOF in COPY data"))
	default:
		return nil
	}
}

var errSignature = badBinary("COPY file signature not recognized")

// binaryHeaderSize returns 0 if the header has not all arrived.
func binaryHeaderSize(data []byte) (int, error) {
	if n := min(len(data), len(signature)); string(data[:n]) != signature[:n] {
		return 0, errSignature
	}
	if len(data) < binaryHeaderBytes {
		return 0, nil
	}
	switch flags, extension := binary.BigEndian.Uint32(data[len(signature):]), int32At(data[len(signature)+4:]); {
	case flags&oidsFlag != 0:
		return 0, badBinary("invalid COPY file header (WITH OIDS)")
	case flags > oidsFlag:
		return 0, badBinary("unrecognized critical flags in COPY file header")
	case extension < 0 || extension > maxRowBytes:
		return 0, badBinary("invalid COPY file header (wrong length)")
	case len(data) < binaryHeaderBytes+extension:
		return 0, nil
	default:
		return binaryHeaderBytes + extension, nil
	}
}

// binaryRowSize returns 0 if the row has not all arrived, or is the trailer.
func (s *textSplitter) binaryRowSize(data []byte) (int, *sqlerr.Error) {
	if len(data) < 2 {
		return 0, nil
	}
	if s.ended = string(data[:2]) == binaryTrailer; s.ended {
		return 0, nil
	}
	if count := int(int16(binary.BigEndian.Uint16(data))); count != s.options.Fields {
		return 0, badBinary("row field count is %d, expected %d", count, s.options.Fields)
	}
	size := 2
	for range s.options.Fields {
		if len(data) < size+4 {
			return 0, nil
		}
		length := int32At(data[size:])
		if length < nullLength {
			return 0, badBinary("invalid field size")
		}
		if size += 4 + max(length, 0); size > maxRowBytes {
			return 0, rowTooLong(nil, false)
		}
	}
	if len(data) < size {
		return 0, nil
	}
	return size, nil
}

// parseBinary relies on the Splitter for the lengths.
func (p *textParser) parseBinary(b Block) (*vector.Batch, error) {
	out, data := newBuilder(p.columns, b.rows, len(b.Data)), b.Data
	for ; out.rows < b.rows; out.rows++ {
		data = data[2:]
		for column := range p.columns {
			var field []byte
			length := int32At(data)
			if data = data[4:]; length != nullLength {
				field, data = data[:length:length], data[length:]
			}
			if err := p.addBinary(out, column, field); err != nil {
				located := *sqlerr.From(err)
				return nil, p.locate(&located, b.FirstLine+int64(out.rows), fmt.Sprintf(", column %s", p.columns[column].Name))
			}
		}
	}
	return out.finish(), nil
}

// addBinary takes nil for NULL.
func (p *textParser) addBinary(out *builder, column int, field []byte) error {
	v := out.vectors[column]
	switch {
	case field == nil && p.columns[column].NotNull:
		return p.nullViolation(column)
	case field == nil:
		out.setNull(v, out.rows)
		return nil
	case isVerbatim(v.Type):
		return out.setText(v, out.rows, field)
	default:
		value, err := pgbinary.Decode(v.Type, field)
		out.setValue(v, out.rows, value)
		return err
	}
}

func appendBinaryRow(dst []byte, batch *vector.Batch, row int) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(batch.Columns)))
	for _, v := range batch.Columns {
		value := types.Null
		if !v.IsNull(row) {
			value = borrow(v, row)
		}
		dst = pgbinary.AppendSized(dst, v.Type, value)
	}
	return dst
}

func borrow(v *vector.Vector, row int) types.Value {
	if v.Type.Class() == types.Textual {
		return types.Borrowed(v.Text(row))
	}
	return v.Value(row)
}
