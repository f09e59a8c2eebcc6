package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	spec "github.com/parquet-go/parquet-go/format"
)

const (
	// maxListEntries bounds a file's row groups and its schema.
	maxListEntries = 1 << 18
	// maxThriftDepth is twice what Parquet's metadata needs.
	maxThriftDepth = 20
)

var compact thrift.CompactProtocol

// decodeThrift decodes the structure that data starts with, and returns its length. The result shares data's bytes.
func decodeThrift[T footer | spec.PageHeader](data []byte, into *T) (int, error) {
	// The decoder trusts the lengths of lists and recurses without limit, so it gets only what has been walked.
	r := compact.NewReaderFromBytes(data)
	if err := walk(r, thrift.STRUCT, 0); err != nil {
		return 0, err
	}
	length := r.BytesRead()
	r.ResetBytes(data[:length])
	return length, thrift.NewDecoder(r).Decode(into)
}

// walk passes over one value.
func walk(r thrift.Reader, t thrift.Type, depth int) (err error) {
	if depth > maxThriftDepth {
		return errors.New("it nests too deeply")
	}
	switch t {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = r.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = r.ReadInt64()
	case thrift.DOUBLE:
		_, err = r.ReadFloat64()
	case thrift.BINARY:
		_, err = r.ReadBytes()
	case thrift.LIST:
		var list thrift.List
		if list, err = r.ReadList(); list.Size > maxListEntries {
			return fmt.Errorf("a list has more than %d entries", maxListEntries)
		}
		for ; err == nil && list.Size > 0; list.Size-- {
			err = walk(r, list.Type, depth+1)
		}
	case thrift.STRUCT:
		for err == nil {
			var field thrift.Field
			if field, err = r.ReadField(); err != nil || field.Type == thrift.STOP {
				break
			}
			// A field's header holds a boolean's value.
			if field.Type != thrift.TRUE && field.Type != thrift.FALSE {
				err = walk(r, field.Type, depth+1)
			}
		}
	default:
		err = fmt.Errorf("a value has the unknown type %d", t)
	}
	return err
}
