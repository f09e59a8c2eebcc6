package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// pageBytes is where a page ends, and the most that a dictionary takes.
	pageBytes = 1 << 20
	// A dictionary pays if each of its values is used this often, on average.
	dictionaryUses = 8
	// maxBoundBytes keeps long values out of the footer.
	maxBoundBytes = 256
)

// chunkEncoder has the buffers for encoding one chunk after another.
type chunkEncoder struct {
	codec compress.Codec
	meta  spec.ColumnMetaData
	// Value i is plain[starts[i]:starts[i+1]] in the PLAIN encoding, except that a boolean has a byte.
	plain  []byte
	starts []int
	// codes is empty if the chunk has no dictionary.
	codes []int32

	part, page, compressed, out []byte
}

// encode returns a chunk that is to start at offset. Its bytes are valid until the next call.
func (e *chunkEncoder) encode(c *outColumn, in entries, codec compress.Codec, offset int64) (_ []byte, _ spec.ColumnMetaData, err error) {
	e.codec, e.out = codec, e.out[:0]
	e.meta = spec.ColumnMetaData{
		Type: c.form().physical, Codec: codec.CompressionCodec(), NumValues: int64(len(in.definitions)), Encoding: []spec.Encoding{spec.Plain, spec.RLE},
	}
	for _, element := range c.schema() {
		e.meta.PathInSchema = append(e.meta.PathInSchema, element.Name)
	}
	e.encodePlain(in.values)
	e.meta.Statistics = e.statistics(in)
	if count := e.encodeDictionary(); count > 0 {
		e.meta.DictionaryPageOffset, e.meta.Encoding = offset, append(e.meta.Encoding, spec.RLEDictionary)
		err = e.addPage(spec.PageHeader{Type: spec.DictionaryPage, DictionaryPageHeader: thrift.New(spec.DictionaryPageHeader{NumValues: int32(count)})})
	}
	e.meta.DataPageOffset = offset + int64(len(e.out))
	present := uint8(scalarLevel)
	if c.isList {
		present = elementLevel
	}
	for entry, value := 0, 0; err == nil && entry < len(in.definitions); {
		firstEntry, firstValue := entry, value
		// Some readers need a page to start a row.
		for ; entry < len(in.definitions) && (e.starts[value]-e.starts[firstValue] < pageBytes || c.isList && in.repetitions[entry] > 0); entry++ {
			if in.definitions[entry] == present {
				value++
			}
		}
		if e.page = e.page[:0]; c.isList {
			e.addLevels(in.repetitions[firstEntry:entry], 1)
		}
		e.addLevels(in.definitions[firstEntry:entry], present)
		header := spec.DataPageHeader{
			NumValues: int32(entry - firstEntry), Encoding: e.addValues(firstValue, value), DefinitionLevelEncoding: spec.RLE, RepetitionLevelEncoding: spec.RLE,
			Statistics: spec.Statistics{NullCount: int64(entry - firstEntry - (value - firstValue))},
		}
		err = e.addPage(spec.PageHeader{Type: spec.DataPage, DataPageHeader: thrift.New(header)})
	}
	e.meta.TotalCompressedSize = int64(len(e.out))
	return e.out, e.meta, err
}

func (e *chunkEncoder) encodePlain(v *vector.Vector) {
	plain, le := e.plain[:0], binary.LittleEndian
	e.starts = resized(e.starts, v.Len()+1)
	for row := range len(e.starts) - 1 {
		switch e.starts[row] = len(plain); e.meta.Type {
		case spec.Boolean:
			plain = append(plain, byte(v.Ints[row]))
		case spec.Int32:
			plain = le.AppendUint32(plain, uint32(v.Ints[row]))
		case spec.Int64:
			plain = le.AppendUint64(plain, uint64(v.Ints[row]))
		case spec.Float:
			plain = le.AppendUint32(plain, math.Float32bits(float32(v.Floats[row])))
		case spec.Double:
			plain = le.AppendUint64(plain, math.Float64bits(v.Floats[row]))
		case spec.ByteArray:
			text := v.Text(row)
			plain = append(le.AppendUint32(plain, uint32(len(text))), text...)
		case spec.FixedLenByteArray:
			if v.Type.Kind == types.UUID {
				plain = append(plain, v.Text(row)...)
			} else {
				n := v.Int128(row)
				plain = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(plain, uint64(n.High)), n.Low)
			}
		}
	}
	e.plain, e.starts[len(e.starts)-1] = plain, len(plain)
}

func (e *chunkEncoder) value(i int) []byte { return e.plain[e.starts[i]:e.starts[i+1]] }

// statistics has no bounds if there is a NaN, which readers order in different ways.
func (e *chunkEncoder) statistics(in entries) spec.Statistics {
	v := in.values
	s := spec.Statistics{NullCount: int64(len(in.definitions) - v.Len())}
	if v.Len() == 0 || slices.ContainsFunc(v.Floats, math.IsNaN) {
		return s
	}
	less := func(a, b int) bool { return v.Ints[a] < v.Ints[b] }
	switch {
	case v.Type.Class() == types.Floating:
		less = func(a, b int) bool { return v.Floats[a] < v.Floats[b] }
	case v.Type.Class() == types.Textual:
		less = func(a, b int) bool { return bytes.Compare(v.Text(a), v.Text(b)) < 0 }
	case v.IsWide():
		less = func(a, b int) bool { return v.Int128(a).Cmp(v.Int128(b)) < 0 }
	}
	least, greatest := 0, 0
	for row := range v.Len() {
		if less(greatest, row) {
			greatest = row
		} else if less(row, least) {
			least = row
		}
	}
	low, high := e.value(least), e.value(greatest)
	if e.meta.Type == spec.ByteArray {
		low, high = low[4:], high[4:]
	}
	if max(len(low), len(high)) > maxBoundBytes {
		return s
	}
	s.MinValue, s.MaxValue = bytes.Clone(low), bytes.Clone(high)
	// The bounds must cover both zeros.
	const sign = 0x80
	if len(v.Floats) > 0 && v.Floats[least] == 0 {
		s.MinValue[len(low)-1] = sign
	}
	if len(v.Floats) > 0 && v.Floats[greatest] == 0 {
		clear(s.MaxValue)
	}
	return s
}

// encodeDictionary makes the page a dictionary and returns its length, or returns 0 if none would pay.
func (e *chunkEncoder) encodeDictionary() int {
	count, known := len(e.starts)-1, map[string]int32{}
	e.page, e.codes = e.page[:0], e.codes[:0]
	for i := 0; i < count && e.meta.Type != spec.Boolean; i++ {
		value := e.value(i)
		code, isKnown := known[string(value)]
		if !isKnown {
			if len(known) >= count/dictionaryUses || len(e.page)+len(value) > pageBytes {
				e.codes = e.codes[:0]
				return 0
			}
			code, e.page = int32(len(known)), append(e.page, value...)
			known[types.Borrowed(value).Text] = code
		}
		e.codes = append(e.codes, code)
	}
	return len(known)
}

// The encoders fail only for a width that the values exceed.
func mustEncode(encoded []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return encoded
}

func (e *chunkEncoder) addLevels(levels []uint8, greatest uint8) {
	e.part = mustEncode((&rle.Encoding{BitWidth: levelWidth(int32(greatest))}).EncodeLevels(e.part, levels))
	e.page = append(binary.LittleEndian.AppendUint32(e.page, uint32(len(e.part))), e.part...)
}

func (e *chunkEncoder) addValues(from, to int) spec.Encoding {
	switch {
	case len(e.codes) > 0:
		e.part = mustEncode(new(rle.DictionaryEncoding).EncodeInt32(e.part, e.codes[from:to]))
		e.page = append(e.page, e.part...)
		return spec.RLEDictionary
	case e.meta.Type == spec.Boolean:
		for i, bit := range e.plain[from:to] {
			if i%8 == 0 {
				e.page = append(e.page, 0)
			}
			e.page[len(e.page)-1] |= bit << (i % 8)
		}
	default:
		e.page = append(e.page, e.plain[e.starts[from]:e.starts[to]]...)
	}
	return spec.Plain
}

func (e *chunkEncoder) addPage(h spec.PageHeader) (err error) {
	if len(e.page) > maxPageBytes {
		return tooLarge("page", int64(len(e.page)), maxPageBytes)
	}
	if e.compressed, err = e.codec.Encode(e.compressed, e.page); err != nil {
		return err
	}
	h.UncompressedPageSize, h.CompressedPageSize, h.CRC = int32(len(e.page)), int32(len(e.compressed)), int32(crc32.ChecksumIEEE(e.compressed))
	header, err := thrift.Marshal(&compact, &h)
	e.out = append(append(e.out, header...), e.compressed...)
	e.meta.TotalUncompressedSize += int64(len(header) + len(e.page))
	return err
}
